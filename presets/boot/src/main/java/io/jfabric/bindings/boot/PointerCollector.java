package io.jfabric.bindings.boot;

import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import org.bytedeco.javacpp.Pointer;

/**
 * Frees JavaCPP's unreachable pointers after each collection, in place of its own thread. That
 * thread never ends, and would keep an application's class loader for ever. Thread-safe.
 */
final class PointerCollector implements Runnable {
  /** Only this class holds it strongly, so it goes with the class loader, and its thread ends. */
  private static final PointerCollector INSTANCE = new PointerCollector();

  private final Cleaner cleaner = Cleaner.create();
  private final Runnable weakSelf = weakly(this);

  private PointerCollector() {}

  static void takeOver() {
    INSTANCE.run();
    Pointer.interruptDeallocatorThread();
  }

  @Override
  public void run() {
    cleaner.register(new Object(), weakSelf);
    Pointer.deallocateReferences();
  }

  /**
   * An action that is made of the JDK's classes alone, since any of ours would hold the loader.
   * Once the target is gone it throws, which a cleaner ignores.
   */
  private static Runnable weakly(Runnable target) {
    Thread thread = Thread.currentThread();
    ClassLoader context = thread.getContextClassLoader();
    try {
      MethodHandles.Lookup lookup = MethodHandles.publicLookup();
      MethodHandle get =
          lookup
              .findVirtual(Reference.class, "get", methodType(Object.class))
              .bindTo(new WeakReference<>(target))
              .asType(methodType(Runnable.class));
      MethodHandle run = lookup.findVirtual(Runnable.class, "run", methodType(void.class));
      // The proxy's class would be defined in the context's loader.
      thread.setContextClassLoader(null);
      return MethodHandleProxies.asInterfaceInstance(
          Runnable.class, MethodHandles.filterReturnValue(get, run));
    } catch (ReflectiveOperationException impossible) {
      throw new LinkageError("The JDK lacks a public method", impossible);
    } finally {
      thread.setContextClassLoader(context);
    }
  }
}
