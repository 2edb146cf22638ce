package io.jfabric.unsafe;

import io.jfabric.MemoryType;
import io.jfabric.Slice;
import io.jfabric.internal.memory.Lease;
import io.jfabric.internal.memory.MemorySlice;

/**
 * Cross-memory attach: one copy between a slice and another process on this host. Linux allows it
 * where it would allow a debugger. Any thread may call it. It borrows the slice during the call.
 */
public final class ProcessMemory {
  private ProcessMemory() {}

  /**
   * Fills a slice from a process, with {@code process_vm_readv}.
   *
   * @return 0, or the errno; then any part of the slice may have been written
   */
  public static int read(int pid, long address, Slice target) {
    return copy(pid, address, target, false);
  }

  /**
   * Copies a slice into a process, with {@code process_vm_writev}.
   *
   * @return 0, or the errno; then any part may have been copied
   */
  public static int write(int pid, long address, Slice source) {
    return copy(pid, address, source, true);
  }

  /**
   * Keeps the memory of a slice's region from ever serving something else, because a process that
   * was told its address may still write there. The pool's pages go back all the same, and only
   * their addresses stay reserved. A buffer or raw memory is held until the fabric closes.
   */
  public static void neverReuse(Slice slice) {
    MemorySlice.of(slice).lease().neverReuse();
  }

  private static int copy(int pid, long address, Slice local, boolean write) {
    MemorySlice own = MemorySlice.of(local);
    if (own.memoryType() != MemoryType.HOST || (!write && own.isReadOnly())) {
      throw new IllegalArgumentException(
          "A copy between processes takes host memory, and reads into writable memory alone.");
    }
    Lease lease = own.lease();
    lease.retain();
    try {
      return lease.owner().host().copyProcess(pid, address, own.address(), own.length(), write);
    } finally {
      lease.release();
    }
  }
}
