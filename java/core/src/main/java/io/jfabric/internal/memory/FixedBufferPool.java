package io.jfabric.internal.memory;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;

/** Registered buffers of one size, for the engine's headers and frames. It grows on demand. */
public final class FixedBufferPool {
  private final MemoryManager memory;
  private final int bufferBytes;
  private final int chunkBytes;
  private final List<MemorySlice> chunks = new ArrayList<>();
  private final ArrayDeque<FixedBuffer> free = new ArrayDeque<>();

  FixedBufferPool(MemoryManager memory, int bufferBytes, int chunkBytes) {
    this.memory = memory;
    this.bufferBytes = bufferBytes;
    this.chunkBytes = chunkBytes;
  }

  public FixedBuffer take() {
    if (free.isEmpty()) {
      MemorySlice chunk = memory.allocateInternal(chunkBytes);
      chunks.add(chunk);
      for (int offset = 0; offset + bufferBytes <= chunkBytes; offset += bufferBytes) {
        free.add(new FixedBuffer(this, chunk.address() + offset, chunk.lease().registration()));
      }
    }
    return free.pop();
  }

  void release(FixedBuffer buffer) {
    free.push(buffer);
  }

  /** After the port has closed. */
  void close() {
    chunks.forEach(chunk -> chunk.lease().close());
    chunks.clear();
    free.clear();
  }
}
