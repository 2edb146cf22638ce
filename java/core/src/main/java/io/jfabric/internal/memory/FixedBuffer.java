package io.jfabric.internal.memory;

import io.jfabric.internal.support.FixedBufferPool;
import io.jfabric.spi.Registration;

/** One buffer of a {@link FixedBufferPool}, which owns the memory. It is confined as that is. */
public record FixedBuffer(
    FixedBufferPool<FixedBuffer> home, long address, Registration registration) {
  public void release() {
    home.release(this);
  }
}
