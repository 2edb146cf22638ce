package io.jfabric.tests.gpu;

import io.jfabric.testkit.GpuMemory;

/**
 * Memory of GPU 0, from CUDA's driver. Each call leaves its thread without a context, so that
 * jfabric has to provide one. Any thread may call it.
 */
final class Cuda implements GpuMemory {
  /** The property by which {@code ci/test-gpu} names the library that it built from cuda.c. */
  static final String LIBRARY = "jfabric.test.cuda";

  static {
    System.load(System.getProperty(LIBRARY));
  }

  private final long address;
  private final int length;

  Cuda(int length) {
    this.length = length;
    address = malloc(length);
  }

  /** Whether anything in this process has made GPU 0's primary context. */
  static native boolean hasContext();

  /** Gives this thread the context, as CUDA's runtime does to an application's threads. */
  static native void bind();

  static native void unbind();

  @Override
  public long address() {
    return address;
  }

  @Override
  public void write(int offset, byte[] bytes) {
    copy(address + offset, bytes, true);
  }

  @Override
  public byte[] read() {
    byte[] bytes = new byte[length];
    copy(address, bytes, false);
    return bytes;
  }

  @Override
  public void close() {
    free(address);
  }

  private static native long malloc(int length);

  private static native void free(long address);

  private static native void copy(long address, byte[] bytes, boolean toGpu);
}
