package io.jfabric.spi;

import java.nio.ByteBuffer;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * What the engine needs from the operating system and Java 17 lacks. Thread-safe. A failure is a
 * {@link io.jfabric.FabricException} that names the system call.
 */
public interface Host {
  /** The size of a page. */
  long pageSize();

  /** The bytes that this process may use: the machine's memory, or its cgroup's lower limit. */
  long memoryLimit();

  /**
   * Maps zeroed, private memory. Huge pages are used if asked for, if the length is a multiple of
   * their size, and if the system has some.
   */
  long map(long length, boolean hugePages);

  /** Maps part of a file, shared; {@code offset} is a multiple of the page size. */
  long mapFile(Path file, long offset, long length, boolean writable);

  /** Maps the pages of a shared mapping a second time; 0 if the mapping is private. */
  long alias(long address, long length);

  /** Gives a mapping's pages back in one step, and leaves its addresses readable and writable. */
  void discard(long address, long length);

  /** Unmaps. */
  void unmap(long address, long length);

  /** A buffer in native byte order over any addresses, which owns nothing and checks nothing. */
  ByteBuffer window(long address, int length);

  /** The address of a direct buffer's byte 0. */
  long addressOf(ByteBuffer direct);

  /** Copies from another process, or to it, and returns 0 or the errno. */
  int copyProcess(int pid, long remote, long local, long length, boolean write);

  /** The limit on locked memory in bytes; {@link Long#MAX_VALUE} if there is none. */
  long lockedMemoryLimit();

  /** Whether the system allows {@link #fenceAllThreads}. */
  boolean canFenceAllThreads();

  /** Makes every thread of the process pass a full memory barrier, so that they need none. */
  void fenceAllThreads();

  /** Opens a sleeper. */
  Sleeper newSleeper();

  /** The process's one memory monitor, or null if the system does not allow it. */
  @Nullable MemoryMonitor monitor();

  /** Why there is no monitor; empty if there is one. */
  String monitorUnavailable();
}
