package io.jfabric.spark;

import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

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

  /** A pool whose threads end when there is no work, so that it needs no shutdown. */
  static ExecutorService pool(String job, int threads) {
    ThreadPoolExecutor pool =
        new ThreadPoolExecutor(
            threads, threads, 30, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), named(job));
    pool.allowCoreThreadTimeOut(true);
    return pool;
  }
}
