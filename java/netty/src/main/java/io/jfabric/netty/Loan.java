package io.jfabric.netty;

import io.jfabric.Fabric;
import io.jfabric.FabricException;
import io.jfabric.MemoryType;
import io.jfabric.Region;
import io.jfabric.unsafe.RawMemory;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.CompositeByteBuf;
import io.netty.buffer.WrappedByteBuf;
import org.jspecify.annotations.Nullable;

/**
 * A range of a buffer's own memory that the library sends from or receives into. It is part of a
 * block, or else is registered for the purpose. The worker's lock guards it.
 */
final class Loan {
  final Region region;
  final int offset;

  private final @Nullable Block block;

  private Loan(Region region, int offset, @Nullable Block block) {
    this.region = region;
    this.offset = offset;
    this.block = block;
  }

  /** Lends a range of a buffer that lies in a block. */
  static Loan ofBlock(Block block, ByteBuf bytes, int index) {
    int offset = (int) (bytes.memoryAddress() - block.address) + index;
    return new Loan(block.retain().region, offset, block);
  }

  /**
   * Registers a range of any other buffer; null if the fabric refuses, as at the locked-memory
   * limit.
   *
   * @param owner keeps the memory, and is retained until the library has let go
   */
  static @Nullable Loan register(
      Fabric fabric, ByteBuf owner, ByteBuf bytes, int index, int length) {
    long address = bytes.memoryAddress() + index;
    Region region = null;
    // A composite may let go of a component meanwhile.
    owner.retain();
    bytes.retain();
    Runnable release =
        () -> {
          bytes.release();
          owner.release();
        };
    try {
      region = RawMemory.register(fabric, address, length, MemoryType.HOST, release);
    } catch (FabricException refused) {
      return null;
    } finally {
      if (region == null) {
        release.run();
      }
    }
    return new Loan(region, 0, null);
  }

  /**
   * Without the cache, an adapter would lock the pages each time, which is no faster than a copy.
   */
  static boolean registersCheaply(Fabric fabric) {
    return !fabric.transport().isRdma() || fabric.memoryStats().cacheDisabledReason().isEmpty();
  }

  /** Whether it is one run of writable native memory, and no block's. */
  static boolean isRegistrable(ByteBuf bytes) {
    ByteBuf root = rootOf(bytes);
    return bytes.hasMemoryAddress()
        && !bytes.isReadOnly()
        && !(root instanceof CompositeByteBuf || root instanceof RegisteredByteBuf);
  }

  /** A buffer that grows frees its old memory, whoever is still reading it. */
  static boolean cannotGrow(ByteBuf bytes) {
    ByteBuf root = rootOf(bytes);
    return root.capacity() == root.maxCapacity();
  }

  /** Whether it is no view of another buffer, and has one holder. */
  static boolean isUnshared(ByteBuf bytes) {
    ByteBuf inner = bytes;
    while (inner instanceof WrappedByteBuf) {
      inner = inner.unwrap();
    }
    if (inner.unwrap() != null || inner.refCnt() != 1) {
      return false;
    }
    // An unreleasable buffer has holders that it does not count.
    boolean counts = bytes.retain().refCnt() == 2;
    bytes.release();
    return counts;
  }

  static ByteBuf rootOf(ByteBuf bytes) {
    ByteBuf root = bytes;
    while (root.unwrap() != null) {
      root = root.unwrap();
    }
    return root;
  }

  /** If it is not {@code safe}, the library may still use the memory. */
  void end(boolean safe) {
    if (block == null) {
      region.close();
    } else {
      block.release(safe);
    }
  }
}
