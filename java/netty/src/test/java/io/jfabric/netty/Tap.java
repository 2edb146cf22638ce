package io.jfabric.netty;

import io.jfabric.Fabric;
import io.jfabric.Slice;
import io.jfabric.unsafe.RawMemory;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;

/** A real fabric that also notes what its streams were given to send, and to receive into. */
final class Tap {
  private static final Set<String> MAKERS = Set.of("newWorker", "startConnect", "accept", "stream");

  final Fabric fabric;
  final Queue<Range> sends = new ConcurrentLinkedQueue<>();
  final Queue<Range> receives = new ConcurrentLinkedQueue<>();

  record Range(long address, long length) {}

  Tap(Fabric real) {
    fabric = tapped(Fabric.class, real);
  }

  long sentBytes() {
    return sends.stream().mapToLong(Range::length).sum();
  }

  private <T> T tapped(Class<T> type, Object real) {
    InvocationHandler handler =
        (proxy, method, arguments) -> {
          String name = method.getName();
          Object result;
          try {
            result = method.invoke(real, arguments);
          } catch (InvocationTargetException thrown) {
            throw thrown.getCause();
          }
          if ((name.equals("trySend") || name.equals("tryReceive")) && (Boolean) result) {
            long address = RawMemory.addressOf((Slice) arguments[1]) + (Long) arguments[2];
            (name.equals("trySend") ? sends : receives)
                .add(new Range(address, (Long) arguments[3]));
          }
          return MAKERS.contains(name) ? tapped(method.getReturnType(), result) : result;
        };
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
  }
}
