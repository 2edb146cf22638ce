package io.jfabric.messaging.internal.engine;

import io.jfabric.BackPressureException;
import io.jfabric.Fabric;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.internal.support.FixedBufferPool;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Buffers of one frame each, which every rail can send from and receive into. */
final class FramePool {
  private final Fabric home;
  private final Limits limits;
  private final int rails;
  private final FixedBufferPool<Chunk> chunks;
  private final List<Region> registrations = new ArrayList<>();
  private final List<@Nullable Slice[]> slabViews = new ArrayList<>();
  private int sending;

  /** One buffer: a range of a slab, shared by counting references. */
  final class Chunk {
    final Slice memory;
    final long base;
    private final @Nullable Slice[] views;
    private int references;
    private boolean forSending;

    private Chunk(Slice memory, long base, @Nullable Slice[] views) {
      this.memory = memory;
      this.base = base;
      this.views = views;
    }

    /** The slab as this rail's fabric knows it; registered on first use. */
    Slice on(RailImpl rail) {
      Slice view = views[rail.index];
      if (view == null) {
        view = rail.fabric().equals(home) ? memory : keep(rail.fabric().register(memory));
        views[rail.index] = view;
      }
      return view;
    }

    Chunk retain() {
      references++;
      return this;
    }

    boolean isShared() {
      return references > 1;
    }

    void release() {
      assert references > 0 : "released more often than retained";
      if (--references == 0) {
        sending -= forSending ? 1 : 0;
        chunks.release(this);
      }
    }
  }

  FramePool(Fabric home, Limits limits, int rails) {
    this.home = home;
    this.limits = limits;
    this.rails = rails;
    chunks =
        new FixedBufferPool<>(limits.frameBytes, limits.poolStep, (pool, bytes) -> newSlab(bytes));
  }

  /** A buffer outside the limit: posted receives and the frame window bound their number. */
  Chunk take() {
    Chunk chunk = chunks.take();
    assert chunk.references == 0 : "a free buffer is in use";
    chunk.forSending = false;
    return chunk.retain();
  }

  /** As {@link #take}; null while the fabric's pool is at its limit. */
  @Nullable Chunk tryTake() {
    try {
      return take();
    } catch (BackPressureException full) {
      return null;
    }
  }

  /**
   * A buffer for outgoing messages; null at a limit.
   *
   * @param regardless whether {@code messenger.pool.max} does not count
   */
  @Nullable Chunk takeForSending(boolean regardless) {
    Chunk chunk = sending >= limits.poolMax && !regardless ? null : tryTake();
    if (chunk == null) {
      return null;
    }
    chunk.forSending = true;
    sending++;
    return chunk;
  }

  /** Whether senders should ask for prompt acknowledgements. */
  boolean isScarce() {
    return 2 * sending >= limits.poolMax;
  }

  /** The rail could not be opened, and another will take its place. */
  void forget(int railIndex) {
    slabViews.forEach(views -> views[railIndex] = null);
  }

  void close() {
    chunks.close();
    registrations.forEach(Region::close);
    registrations.clear();
  }

  @Override
  public String toString() {
    return "pool: " + chunks + ", " + sending + " sending";
  }

  private FixedBufferPool.Slab<Chunk> newSlab(long bytes) {
    Region slab = home.allocate(bytes);
    @Nullable Slice[] views = new Slice[rails];
    slabViews.add(views);
    return new FixedBufferPool.Slab<>(base -> new Chunk(slab, base, views), slab::close);
  }

  private Region keep(Region region) {
    registrations.add(region);
    return region;
  }
}
