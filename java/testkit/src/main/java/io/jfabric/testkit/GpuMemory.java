package io.jfabric.testkit;

/**
 * Memory of a {@link MemoryNetwork}'s simulated GPU. Any access by the CPU to its addresses is a
 * segmentation fault: only the network and these methods reach its bytes.
 *
 * <p>Any thread may call it. It owns its bytes until it is closed.
 */
public interface GpuMemory extends AutoCloseable {
  /** The address to pass to {@link io.jfabric.unsafe.RawMemory}. */
  long address();

  /** Copies bytes in, as {@code cudaMemcpy} would. */
  void write(int offset, byte[] bytes);

  /** Copies all bytes out. */
  byte[] read();

  /**
   * Frees it, which is a violation while it is registered. A later allocation gets its address.
   * Idempotent.
   */
  @Override
  void close();
}
