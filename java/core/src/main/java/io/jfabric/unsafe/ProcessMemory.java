package io.jfabric.unsafe;

import io.jfabric.Slice;
import io.jfabric.internal.worker.RawAccess;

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
    return RawAccess.copyProcess(pid, address, target, false);
  }

  /**
   * Copies a slice into a process, with {@code process_vm_writev}.
   *
   * @return 0, or the errno; then any part may have been copied
   */
  public static int write(int pid, long address, Slice source) {
    return RawAccess.copyProcess(pid, address, source, true);
  }

  /**
   * Keeps the memory of a slice's region from ever serving something else, because a process that
   * was told its address may still write there. The pool's pages go back all the same, and only
   * their addresses stay reserved. A buffer or raw memory is held until the fabric closes.
   */
  public static void neverReuse(Slice slice) {
    RawAccess.neverReuse(slice);
  }
}
