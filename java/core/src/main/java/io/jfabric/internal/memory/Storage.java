package io.jfabric.internal.memory;

import io.jfabric.internal.support.Log;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Bytes, apart from any registration. They are freed when their last holder lets go, which may be
 * after their fabric has closed. The maker is the first holder. Thread-safe.
 */
class Storage {
  final Windows windows;

  /** Whether a buffer view has to hold it; if not, a view is a piece of the windows. */
  final boolean heldByViews;

  private final Runnable onFree;
  private final AtomicInteger holders = new AtomicInteger(1);

  Storage(Windows windows, boolean heldByViews, Runnable onFree) {
    this.windows = windows;
    this.heldByViews = heldByViews;
    this.onFree = onFree;
  }

  /** Returns false if it has been freed. */
  final boolean hold() {
    return holders.getAndUpdate(count -> count == 0 ? 0 : count + 1) != 0;
  }

  final void letGo() {
    if (holders.decrementAndGet() == 0) {
      Log.guarded("Releasing a region's memory", onFree);
    }
  }

  /** Reserves its addresses for good, also once it is freed; false if that is not possible. */
  boolean keepAddresses() {
    return false;
  }

  /** The lease whose memory this is, if it is borrowed. */
  @Nullable Lease lender() {
    return null;
  }

  /** What it costs to keep so many of its bytes until the collector runs. */
  long cost(long bytes) {
    return bytes;
  }
}
