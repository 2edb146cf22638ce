package io.jfabric.benchmarks.netty;

import java.util.concurrent.locks.LockSupport;

/**
 * An application's other work: a thread that computes from one count on the input until the next.
 */
public final class BusyCore {
  private static volatile boolean busy;

  private BusyCore() {}

  /** Runs until its input ends. */
  public static void main(String[] arguments) throws Exception {
    Thread thread = new Thread(BusyCore::compute, "busy");
    thread.setDaemon(true);
    thread.start();
    Counts.serve(
        count -> {
          boolean was = busy;
          busy = !was;
          LockSupport.unpark(thread);
          return 0;
        });
  }

  /** Without {@code onSpinWait}, which a hypervisor takes as a reason to take the core away. */
  private static void compute() {
    while (true) {
      if (!busy) {
        LockSupport.park();
      }
    }
  }
}
