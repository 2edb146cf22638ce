package io.jfabric.messaging;

import io.jfabric.Slice;
import io.jfabric.TruncatedException;
import java.util.List;

/**
 * The blocks that answer a call. It owns them if they came into pooled memory: they are valid until
 * it is closed, or its messenger is. Any thread may call it.
 */
public interface Reply extends AutoCloseable {
  /** The most blocks in one reply. */
  int MAX_BLOCKS = 1 << 20;

  /** Chooses where a reply lands. It runs on the messenger's thread, and must not wait. */
  @FunctionalInterface
  interface Placer {
    /**
     * Returns a slice for each block, or one that takes them all, end to end. A slice may be longer
     * than is needed; a shorter one fails the call with a {@link TruncatedException}. What it
     * throws fails the call too.
     */
    List<? extends Slice> place(long[] lengths);
  }

  /** The blocks in the order of the answer, each of exactly its length. */
  List<Slice> blocks();

  /** The bytes of all blocks. */
  long length();

  /** Gives pooled memory back. Idempotent. */
  @Override
  void close();
}
