package io.jfabric.messaging.internal.local;

import io.jfabric.BackPressureException;
import io.jfabric.Fabric;
import io.jfabric.Region;
import org.jspecify.annotations.Nullable;

/**
 * The buffers in which one user packs small {@link Ranges}: a connection in one direction, or the
 * parcels of a messenger. For the thread that owns the messenger. The user closes each buffer.
 */
public final class Packing {
  /** Enough to keep a link busy, and few enough to stay in the processor's cache. */
  public static final long MOST_BYTES = 4 * Ranges.MOST_PACKED;

  private final Fabric fabric;
  private final Budget budget;
  private long bytes;

  /** What several users may hold together. */
  public static final class Budget {
    private final long limit;
    private long used;

    public Budget(long limit) {
      this.limit = limit;
    }
  }

  public Packing(Budget budget, Fabric fabric) {
    this.budget = budget;
    this.fabric = fabric;
  }

  /**
   * Null if it has to wait for one to come back. It may always have one, so that peers which take
   * nothing cannot starve it.
   */
  public @Nullable Region take(long length) {
    if (bytes > 0 && (bytes + length > MOST_BYTES || length > budget.limit - budget.used)) {
      return null;
    }
    return allocate(length, budget.used == 0);
  }

  /** For a user that can do without: null if the budget or the pool has no room. */
  public @Nullable Region tryTake(long length) {
    return length > budget.limit - budget.used ? null : allocate(length, false);
  }

  public void giveBack(long length) {
    bytes -= length;
    budget.used -= length;
  }

  private @Nullable Region allocate(long length, boolean needed) {
    try {
      Region buffer = fabric.allocate(length);
      bytes += length;
      budget.used += length;
      return buffer;
    } catch (BackPressureException full) {
      if (needed) {
        throw full;
      }
      return null;
    }
  }
}
