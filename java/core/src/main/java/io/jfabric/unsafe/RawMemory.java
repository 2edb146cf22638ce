package io.jfabric.unsafe;

import io.jfabric.Fabric;
import io.jfabric.MemoryType;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.worker.RawAccess;

/**
 * Memory that the application frees by hand: a {@code MemorySegment}, an Arrow or Netty buffer, a
 * GPU's memory. Any thread may call it.
 */
public final class RawMemory {
  private RawMemory() {}

  /**
   * Registers writable host memory that outlives the fabric. To learn when memory may be freed, use
   * {@link #register(Fabric, long, long, MemoryType, Runnable)}.
   */
  public static Region register(Fabric fabric, long address, long length) {
    return register(fabric, address, length, MemoryType.HOST, () -> {});
  }

  /**
   * Registers writable memory, which must stay valid until {@code onRelease} has run.
   *
   * @param onRelease runs once, on any thread, when the region is closed and no operation or grant
   *     uses it any more. It must neither block nor call a worker. Views from {@link
   *     Slice#asByteBuffer} do not delay it
   * @throws UnsupportedOperationException if the option {@code gpu} names no GPU of that type, or
   *     the library lacks it
   */
  public static Region register(
      Fabric fabric, long address, long length, MemoryType type, Runnable onRelease) {
    return RawAccess.register(fabric, address, length, type, onRelease);
  }

  /** Whether a region is closed, and no operation or grant uses its memory any more. */
  public static boolean isReleased(Region region) {
    return MemorySlice.of(region).lease().isReleased();
  }

  /** The address of a slice's first byte, valid until its region is closed. */
  public static long addressOf(Slice slice) {
    MemorySlice own = MemorySlice.of(slice);
    own.checkRange(0, 0);
    return own.lastingAddress();
  }
}
