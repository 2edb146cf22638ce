package io.jfabric.spark;

import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/** The plugin's threads. */
final class Daemons {
  private Daemons() {}

  static ThreadFactory named(String job) {
    return work -> {
      // Spark's inheritable thread-locals would keep a task's state alive.
      Thread thread = new Thread(null, work, "jfabric-shuffle-" + job, 0, false);
      thread.setDaemon(true);
      return thread;
    };
  }

  /**
   * A pool whose threads end when there is no work, so that it needs no shutdown. If it cannot
   * start one, the caller does the work, since a task of Spark's would wait for it for ever.
   */
  static Executor pool(String job, int threads) {
    ThreadPoolExecutor pool =
        new ThreadPoolExecutor(
            threads, threads, 30, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), named(job));
    pool.allowCoreThreadTimeOut(true);
    return work -> {
      // A pool that throws may have queued it all the same.
      AtomicBoolean taken = new AtomicBoolean();
      Runnable once =
          () -> {
            if (!taken.getAndSet(true)) {
              work.run();
            }
          };
      try {
        pool.execute(once);
      } catch (OutOfMemoryError noThread) {
        once.run();
      }
    };
  }
}
