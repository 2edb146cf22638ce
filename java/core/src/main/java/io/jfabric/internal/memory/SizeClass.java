package io.jfabric.internal.memory;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The pool's blocks of one size. Sizes are multiples of a cache line, four to each doubling, so at
 * most a fifth of a larger block is wasted. Thread-safe.
 */
final class SizeClass {
  private static final int CACHE_LINE = 64;
  private static final int LEAST_RUN = 32 << 10;

  /** How much a class keeps in runs that are not used, so that it rarely needs the slabs' lock. */
  private static final int IDLE_BYTES = 1 << 20;

  /** How much of a slab one run takes. */
  final long runBytes;

  private final MemoryManager owner;
  private final Slabs slabs;
  private final int blockBytes;
  private final long mostIdleRuns;

  /** The runs that have a free block. */
  private final Chain<Run> available = new Chain<>();

  private int idleRuns;

  SizeClass(MemoryManager owner, Slabs slabs, int index) {
    this.owner = owner;
    this.slabs = slabs;
    blockBytes = (int) blockBytes(index);
    long blocks = (LEAST_RUN - 1L + blockBytes) / blockBytes;
    runBytes = (blocks * blockBytes + Slab.UNIT - 1) & -Slab.UNIT;
    mostIdleRuns = Math.max(1, IDLE_BYTES / runBytes);
  }

  /** The index of the smallest class that holds a length. */
  static int indexOf(long length) {
    long last = Math.max(length, 1) - 1;
    if (last < 4 * CACHE_LINE) {
      return (int) last / CACHE_LINE;
    }
    int log = 63 - Long.numberOfLeadingZeros(last);
    return 4 * (log - 8) + (int) (last >>> (log - 2));
  }

  static long blockBytes(int index) {
    return index < 4 ? (index + 1L) * CACHE_LINE : (5L + index % 4) << (index / 4 + 5);
  }

  /** Returns null if no run has a free block. */
  @Nullable Lease take(long length, boolean counted) {
    Run run;
    int position;
    synchronized (this) {
      run = available.first();
      if (run == null) {
        return null;
      }
      position = takeFrom(run);
    }
    return new Lease(owner, run, position, length, counted);
  }

  /** Makes a run of {@link #runBytes} bytes, and takes its first block. */
  Lease takeFromNew(Slabs.Extent extent, long length, boolean counted) {
    Run run = new Run(extent);
    int position;
    synchronized (this) {
      available.addFirst(run);
      idleRuns++;
      position = takeFrom(run);
    }
    return new Lease(owner, run, position, length, counted);
  }

  /** Gives the runs that are not used back to their slabs. */
  void trim() {
    List<Run> unused = new ArrayList<>();
    synchronized (this) {
      for (Run run = available.first(); run != null && idleRuns > 0; run = run.next) {
        if (run.isIdle()) {
          unused.add(run);
          idleRuns--;
        }
      }
      unused.forEach(available::remove);
    }
    unused.forEach(run -> slabs.giveBack(run.extent, false));
  }

  private int takeFrom(Run run) {
    if (run.isIdle()) {
      idleRuns--;
    }
    if (--run.freeCount == 0) {
      available.remove(run);
    }
    return run.free[run.freeCount];
  }

  /** Returns whether the run has left this class. */
  private synchronized boolean giveBack(Run run, int position) {
    if (run.freeCount == 0) {
      available.addFirst(run);
    }
    run.free[run.freeCount++] = position;
    if (!run.isIdle()) {
      return run.retiredCount > 0 && leavesRetired(run);
    }
    if (idleRuns < mostIdleRuns) {
      idleRuns++;
      return false;
    }
    return available.remove(run);
  }

  /** Returns whether the run has left this class. */
  private synchronized boolean retire(Run run) {
    run.retiredCount++;
    return leavesRetired(run);
  }

  private boolean leavesRetired(Run run) {
    boolean unused = run.freeCount + run.retiredCount == run.free.length;
    if (unused) {
      available.remove(run);
    }
    return unused;
  }

  /** A piece of a slab, cut into blocks. */
  private final class Run extends Backing<Run> {
    final Slabs.Extent extent;

    /** A stack of the free blocks' positions. */
    final int[] free;

    int freeCount;
    int retiredCount;

    Run(Slabs.Extent extent) {
      super(extent.slab());
      this.extent = extent;
      free = new int[(int) (runBytes / blockBytes)];
      for (int block = free.length - 1; block >= 0; block--) {
        free[freeCount++] = (int) extent.position() + block * blockBytes;
      }
    }

    boolean isIdle() {
      return freeCount == free.length;
    }

    @Override
    void release(long position) {
      if (giveBack(this, (int) position)) {
        slabs.giveBack(extent, retiredCount > 0);
      }
    }

    @Override
    void retire(long position) {
      if (SizeClass.this.retire(this)) {
        slabs.giveBack(extent, true);
      }
    }
  }
}
