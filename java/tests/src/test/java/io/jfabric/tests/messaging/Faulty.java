package io.jfabric.tests.messaging;

import io.jfabric.Fabric;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.function.LongPredicate;

/** A real fabric that runs out of memory for the sizes that a test chooses. */
public final class Faulty {
  private Faulty() {}

  /** Wraps a fabric, whose {@code allocate} then throws where the test holds. */
  public static Fabric of(Fabric real, LongPredicate fails) {
    return (Fabric)
        Proxy.newProxyInstance(
            Fabric.class.getClassLoader(),
            new Class<?>[] {Fabric.class},
            (proxy, method, arguments) -> {
              if (method.getName().equals("equals")) {
                return proxy == arguments[0];
              }
              if (method.getName().equals("allocate") && fails.test((Long) arguments[0])) {
                throw new OutOfMemoryError("Java heap space");
              }
              try {
                return method.invoke(real, arguments);
              } catch (InvocationTargetException thrown) {
                throw thrown.getCause();
              }
            });
  }
}
