package io.jfabric.netty;

import io.jfabric.Fabric;
import io.netty.buffer.AbstractByteBufAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.util.Objects;

/**
 * Takes direct buffers of 16 KiB or more from a fabric's registered memory, so that its channels
 * send them without a copy; such a write completes when it has been sent. Smaller buffers, which
 * are cheaper to copy, and heap buffers come from {@link ByteBufAllocator#DEFAULT}.
 *
 * <p>Any thread may call it. A buffer owns its memory until it is released, and stays usable after
 * this allocator or the fabric has closed.
 */
public final class FabricByteBufAllocator extends AbstractByteBufAllocator
    implements AutoCloseable {
  static final int SMALLEST_BLOCK = 16 << 10;

  private static final long KEPT_BYTES = 64 << 20;

  final BlockPool pool;

  /** An allocator that keeps up to 64 MiB of released buffers for reuse. */
  public FabricByteBufAllocator(Fabric fabric) {
    this(fabric, KEPT_BYTES);
  }

  /**
   * An allocator that keeps up to {@code keptBytes} of released buffers for reuse. Memory beyond
   * that goes back to the fabric after a garbage collection.
   */
  public FabricByteBufAllocator(Fabric fabric, long keptBytes) {
    super(true);
    if (keptBytes < 0) {
      throw new IllegalArgumentException("keptBytes is " + keptBytes + ". It cannot be negative.");
    }
    pool = new BlockPool(Objects.requireNonNull(fabric, "fabric"), keptBytes);
  }

  @Override
  public boolean isDirectBufferPooled() {
    return true;
  }

  /** Gives up the buffers kept for reuse, and keeps none from now on. Idempotent. */
  @Override
  public void close() {
    pool.close();
  }

  @Override
  protected ByteBuf newHeapBuffer(int initialCapacity, int maxCapacity) {
    return ByteBufAllocator.DEFAULT.heapBuffer(initialCapacity, maxCapacity);
  }

  @Override
  protected ByteBuf newDirectBuffer(int initialCapacity, int maxCapacity) {
    return initialCapacity < SMALLEST_BLOCK
        ? ByteBufAllocator.DEFAULT.directBuffer(initialCapacity, maxCapacity)
        : toLeakAwareBuffer(new RegisteredByteBuf(this, initialCapacity, maxCapacity));
  }
}
