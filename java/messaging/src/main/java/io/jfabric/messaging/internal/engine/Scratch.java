package io.jfabric.messaging.internal.engine;

import io.jfabric.messaging.internal.engine.FramePool.Chunk;

/** Room for frames that are sent once and not kept: bare headers, and copies. */
final class Scratch {
  private final FramePool pool;
  private final int chunkBytes;
  private Chunk chunk;
  private int used;

  Scratch(FramePool pool, int chunkBytes) {
    this.pool = pool;
    this.chunkBytes = chunkBytes;
    chunk = pool.take();
  }

  /**
   * A position in the memory of {@link #chunk}, valid until the next call or its send's end; or
   * {@link ReliableChannel#NO_ROOM}.
   */
  long claim(int bytes) {
    if (!chunk.isShared()) {
      used = 0;
    } else if (used + bytes > chunkBytes) {
      Chunk fresh = pool.tryTake();
      if (fresh == null) {
        return ReliableChannel.NO_ROOM;
      }
      chunk.release();
      chunk = fresh;
      used = 0;
    }
    used += bytes;
    return chunk.base + used - bytes;
  }

  Chunk chunk() {
    return chunk;
  }
}
