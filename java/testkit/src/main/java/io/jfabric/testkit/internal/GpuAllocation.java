package io.jfabric.testkit.internal;

import io.jfabric.testkit.GpuMemory;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** An array that stands behind addresses which no process can map. Guarded by its wire. */
public final class GpuAllocation implements GpuMemory {
  /** Beyond the 52 bits of arm64, and what Linux gives out unasked on x86-64. */
  private static final long FIRST_ADDRESS = 1L << 54;

  private static final long SPACING = 1L << 32;

  int registrations;

  private final Wire wire;
  private final long address;
  private final byte[] bytes;

  /** Takes the lowest free address. */
  public GpuAllocation(Wire wire, int length) {
    this.wire = wire;
    bytes = new byte[length];
    long free = FIRST_ADDRESS;
    while (wire.gpuMemory.containsKey(free)) {
      free += SPACING;
    }
    address = free;
    wire.gpuMemory.put(address, this);
  }

  static boolean isGpuAddress(long address) {
    return address >= FIRST_ADDRESS;
  }

  /** The allocation that holds all of a range. */
  static @Nullable GpuAllocation holding(Wire wire, long address, long length) {
    GpuAllocation found = wire.gpuMemory.get(address & -SPACING);
    return found != null && length <= found.bytes.length - (address - found.address) ? found : null;
  }

  ByteBuffer window(long start, int length) {
    return ByteBuffer.wrap(bytes, (int) (start - address), length).slice();
  }

  @Override
  public long address() {
    return address;
  }

  @Override
  public void write(int offset, byte[] source) {
    synchronized (wire) {
      System.arraycopy(source, 0, bytes, offset, source.length);
    }
  }

  @Override
  public byte[] read() {
    synchronized (wire) {
      return bytes.clone();
    }
  }

  @Override
  public void close() {
    synchronized (wire) {
      if (wire.gpuMemory.remove(address, this) && registrations > 0) {
        wire.violate("GPU memory was freed while it was registered");
      }
    }
  }
}
