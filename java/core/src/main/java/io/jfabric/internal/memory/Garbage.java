package io.jfabric.internal.memory;

import java.lang.ref.Cleaner;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Native resources that wait for the collector, which cannot see their size. Like the JDK's direct
 * buffers, they cause a collection once they amount to the size of the heap. Thread-safe.
 */
final class Garbage {
  /** The JDK's own thread: one of ours would inherit the class loader, and keep it for ever. */
  private static final Cleaner CLEANER = Cleaner.create();

  private static final long ALLOWANCE = Math.min(Runtime.getRuntime().maxMemory(), 1L << 40);

  /** An eighth of the usual {@code vm.max_map_count}, at which the JVM dies. */
  private static final int MOST_MAPPINGS = 8192;

  /** The cost of what has come to wait since the last forced collection. */
  private static final AtomicLong WAITING = new AtomicLong();

  private Garbage() {}

  static Cleaner.Cleanable whenUnreachable(Object object, Runnable action) {
    return CLEANER.register(object, action);
  }

  /** Addresses without pages are scarce too: each 2 GiB of them counts as one more mapping. */
  static long costOfAddresses(long length) {
    return ALLOWANCE / MOST_MAPPINGS * (1 + (length >>> 31));
  }

  static void incur(long cost) {
    WAITING.addAndGet(cost);
  }

  static void repay(long cost) {
    WAITING.updateAndGet(waiting -> Math.max(0, waiting - cost));
  }

  static boolean isCollectionDue() {
    return WAITING.get() > ALLOWANCE;
  }

  static void collect() {
    WAITING.set(0);
    System.gc();
  }
}
