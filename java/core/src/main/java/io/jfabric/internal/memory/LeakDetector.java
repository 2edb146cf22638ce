package io.jfabric.internal.memory;

import io.jfabric.LeakDetection;
import io.jfabric.Option;
import io.jfabric.internal.support.Log;
import io.jfabric.internal.text.Units;
import java.lang.ref.Cleaner;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.LongAdder;

/**
 * Reports regions that became unreachable while open. It frees nothing, since a peer or native code
 * may still know the address. Thread-safe.
 */
final class LeakDetector {
  /** A stack trace costs as much as a few hundred allocations from the pool. */
  private static final int SAMPLE_EVERY = 4096;

  /** A region of this size is always tracked: few of them make a large leak. */
  private static final long LARGE = 2 << 20;

  private final MemoryManager owner;
  private final LeakDetection mode;
  private final LongAdder leaks = new LongAdder();

  LeakDetector(MemoryManager owner, LeakDetection mode) {
    this.owner = owner;
    this.mode = mode;
  }

  void consider(Lease lease, boolean costly) {
    if (mode != LeakDetection.OFF
        && (mode == LeakDetection.ALL
            || costly
            || lease.length >= LARGE
            || ThreadLocalRandom.current().nextInt(SAMPLE_EVERY) == 0)) {
      track(lease);
    }
  }

  long leaks() {
    return leaks.sum();
  }

  private void track(Lease lease) {
    Report report = new Report(lease.length);
    Cleaner.Cleanable tracking = Garbage.whenUnreachable(lease, report);
    lease.addCloseListener(
        () -> {
          report.closed = true;
          tracking.clean();
        });
  }

  private final class Report implements Runnable {
    private final Throwable origin = new Throwable("The region was made here.");
    private final long length;
    private volatile boolean closed;

    Report(long length) {
      this.length = length;
    }

    @Override
    public void run() {
      if (closed || owner.isClosed()) {
        return;
      }
      Log.warnOfMemory(
          "A region of "
              + Units.size(length)
              + " was never closed. Its memory is lost until its fabric closes."
              + (mode == LeakDetection.ALL
                  ? ""
                  : " To see every such region, set the option "
                      + Option.LEAK_DETECTION
                      + " to all."),
          origin);
      leaks.increment();
    }
  }
}
