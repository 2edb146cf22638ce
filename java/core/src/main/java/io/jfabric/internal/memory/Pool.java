package io.jfabric.internal.memory;

import io.jfabric.BackPressureException;
import io.jfabric.spi.RegistrationLimitException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Allocates registered memory: up to half a slab from a size class, and more as a slab of its own.
 * Thread-safe.
 */
final class Pool {
  private final MemoryManager owner;
  private final Slabs slabs;
  private final Views views;
  private final SizeClass[] classes;
  private final long largestBlock;

  Pool(MemoryManager owner, Slabs slabs, Views views) {
    this.owner = owner;
    this.slabs = slabs;
    this.views = views;
    classes = new SizeClass[SizeClass.indexOf(slabs.slabBytes / 2 + 1)];
    Arrays.setAll(classes, index -> new SizeClass(owner, slabs, index));
    largestBlock = SizeClass.blockBytes(classes.length - 1);
  }

  Lease take(long length, boolean counted) {
    Lease lease = takeFreeBlock(length, counted);
    return lease != null ? lease : takeSlowly(length, counted);
  }

  /** Unmaps all that is not used. Returns whether there was any. */
  boolean shrink() {
    trimClasses();
    return slabs.freeIdle();
  }

  private @Nullable Lease takeFreeBlock(long length, boolean counted) {
    return length <= largestBlock ? classes[SizeClass.indexOf(length)].take(length, counted) : null;
  }

  private Lease takeSlowly(long length, boolean counted) {
    slabs.checkPossible(length);
    try {
      return takeExtent(length, counted);
    } catch (BackPressureException | RegistrationLimitException full) {
      // Making room may have freed blocks without freeing a whole slab.
      views.collect();
      MemoryManager.shrinkAllPools();
      Lease lease = takeFreeBlock(length, counted);
      return lease != null ? lease : takeExtent(length, counted);
    }
  }

  private Lease takeExtent(long length, boolean counted) {
    if (length > largestBlock) {
      Slabs.Extent slab = extent(slabs.mappable(length), true);
      return new Lease(owner, new WholeSlab(slab), 0, length, counted);
    }
    SizeClass sizeClass = classes[SizeClass.indexOf(length)];
    return sizeClass.takeFromNew(extent(sizeClass.runBytes, false), length, counted);
  }

  private Slabs.Extent extent(long bytes, boolean whole) {
    Slabs.Extent extent = slabs.take(bytes, whole);
    if (extent == null) {
      views.collectIfDue();
      trimClasses();
      extent = slabs.take(bytes, whole);
    }
    if (extent != null) {
      return extent;
    }
    try {
      return slabs.grow(whole ? bytes : slabs.slabBytes, bytes);
    } catch (BackPressureException | RegistrationLimitException full) {
      // Near a limit, map no more than is needed.
      if (!shrink() && whole) {
        throw full;
      }
      return slabs.grow(slabs.mappable(bytes), bytes);
    }
  }

  private void trimClasses() {
    for (SizeClass sizeClass : classes) {
      sizeClass.trim();
    }
  }

  private final class WholeSlab extends Backing<WholeSlab> {
    private final Slabs.Extent extent;

    WholeSlab(Slabs.Extent extent) {
      super(extent.slab());
      this.extent = extent;
    }

    @Override
    void release(long position) {
      slabs.giveBack(extent, false);
    }

    @Override
    void retire(long position) {
      slabs.giveBack(extent, true);
    }
  }
}
