package io.jfabric.messaging.internal.engine;

import io.jfabric.Slice;
import io.jfabric.messaging.Reply;
import io.jfabric.messaging.internal.wire.Kind;
import io.jfabric.messaging.internal.wire.MalformedException;
import java.util.Arrays;

/** Collects the records that describe the ranges of a peer's next message. */
final class RangeTable {
  private static final long[] EMPTY = {};

  private long[] words = EMPTY;
  private int size;

  void read(Slice frame, long at, int bytes, boolean continues) {
    int count = bytes / Long.BYTES;
    size = continues ? size : 0;
    if (count > Reply.MAX_BLOCKS - size) {
      throw new MalformedException("more ranges than a message may have");
    }
    if (size + count > words.length) {
      words = Arrays.copyOf(words, Math.max(size + count, 2 * size));
    }
    frame.getLongs(at, words, size, count);
    size += count;
  }

  /** Gives a message its ranges: lengths for a reply, and else offsets and lengths in turn. */
  void describe(Incoming arrival) {
    int stride = arrival.kind == Kind.REPLY ? 1 : 2;
    long[] starts = new long[size / stride + 1];
    long[] offsets = new long[stride == 1 ? 0 : size / stride];
    for (int index = 1; index < starts.length; index++) {
      long length = words[index * stride - 1];
      if (length < 0 || length > arrival.wanted - starts[index - 1]) {
        throw new MalformedException("ranges that are longer than their message");
      }
      starts[index] = starts[index - 1] + length;
    }
    if (starts[starts.length - 1] != arrival.wanted) {
      throw new MalformedException("ranges that are shorter than their message");
    }
    Arrays.setAll(offsets, index -> words[2 * index]);
    arrival.starts = starts;
    arrival.offsets = offsets;
    words = EMPTY;
    size = 0;
  }
}
