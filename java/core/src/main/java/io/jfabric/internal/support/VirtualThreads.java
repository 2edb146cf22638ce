package io.jfabric.internal.support;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Keeps a virtual thread that waits from holding its carrier. Thread-safe. */
public final class VirtualThreads {
  private static final Class<?> VIRTUAL = virtualThreadClass();

  private static final Executor SLEEPERS =
      new ThreadPoolExecutor(
          0,
          Integer.MAX_VALUE,
          1,
          TimeUnit.SECONDS,
          new SynchronousQueue<>(),
          task -> {
            Thread thread = new Thread(task, "jfabric-sleep");
            thread.setDaemon(true);
            return thread;
          });

  private VirtualThreads() {}

  /** Whether the calling thread is virtual. */
  public static boolean isCurrent() {
    return VIRTUAL.isInstance(Thread.currentThread());
  }

  /** Parks, whatever interrupts it, while a platform thread makes a native call that blocks. */
  public static void offload(Runnable call) {
    CompletableFuture.runAsync(call, SLEEPERS).join();
  }

  /** Java 17 has no {@code Thread.isVirtual} to compile against, and no such threads. */
  private static Class<?> virtualThreadClass() {
    try {
      return Class.forName("java.lang.VirtualThread", false, null);
    } catch (ClassNotFoundException beforeJava21) {
      return Void.class;
    }
  }
}
