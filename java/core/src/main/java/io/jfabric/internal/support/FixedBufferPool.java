package io.jfabric.internal.support;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongFunction;

/**
 * Buffers of one size, cut from slabs of registered memory. It grows on demand, and keeps its slabs
 * until it is closed. One thread uses it at a time.
 *
 * @param <B> what its user keeps for each buffer
 */
public final class FixedBufferPool<B> {
  private final int bufferBytes;
  private final int buffersPerSlab;
  private final Allocator<B> allocator;
  private final List<Slab<B>> slabs = new ArrayList<>();
  private final ArrayDeque<B> free = new ArrayDeque<>();

  /** Memory for the pool: how to make the buffer at an offset, and how to free them all. */
  public record Slab<B>(LongFunction<B> bufferAt, Runnable release) {}

  /** Gets memory of so many bytes for a pool. */
  public interface Allocator<B> {
    Slab<B> allocate(FixedBufferPool<B> pool, long bytes);
  }

  public FixedBufferPool(int bufferBytes, int buffersPerSlab, Allocator<B> allocator) {
    this.bufferBytes = bufferBytes;
    this.buffersPerSlab = buffersPerSlab;
    this.allocator = allocator;
  }

  public B take() {
    if (free.isEmpty()) {
      Slab<B> slab = allocator.allocate(this, (long) buffersPerSlab * bufferBytes);
      slabs.add(slab);
      for (long index = 0; index < buffersPerSlab; index++) {
        free.add(slab.bufferAt.apply(index * bufferBytes));
      }
    }
    return free.pop();
  }

  public void release(B buffer) {
    free.push(buffer);
  }

  /** How many buffers are in use. */
  public int taken() {
    return slabs.size() * buffersPerSlab - free.size();
  }

  /** Frees the slabs. */
  public void close() {
    slabs.forEach(slab -> slab.release.run());
    slabs.clear();
    free.clear();
  }

  @Override
  public String toString() {
    return "%s buffers of %s bytes, %s free"
        .formatted(slabs.size() * buffersPerSlab, bufferBytes, free.size());
  }
}
