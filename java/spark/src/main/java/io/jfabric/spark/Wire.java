package io.jfabric.spark;

import io.jfabric.Slice;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * The one call between executors. A request names blocks, and how many bytes of the first to skip.
 * Its reply has their bytes, end to end, up to {@link #MOST_DATA}. After those come the whole size
 * of each block that it reached, and the count of those. So the server keeps nothing between calls.
 */
final class Wire {
  /** The call's type, which another layout would change. */
  static final int FETCH = 1;

  static final int MOST_BLOCKS = 1023;

  /** A call costs about as much as copying a MiB, so smaller replies are markedly slower. */
  static final int MOST_REPLY = 4 << 20;

  static final int MOST_DATA = MOST_REPLY - (MOST_BLOCKS + 1) * Long.BYTES;

  private static final int BLOCK_BYTES = 20;

  private Wire() {}

  record Request(long skip, List<Block> blocks) {
    static Request read(Slice bytes) {
      long count = (bytes.length() - Long.BYTES) / BLOCK_BYTES;
      if (count < 1
          || count > MOST_BLOCKS
          || bytes.length() != Long.BYTES + count * BLOCK_BYTES
          || bytes.getLong(0) < 0) {
        throw new IllegalArgumentException("A request is malformed.");
      }
      List<Block> blocks = new ArrayList<>();
      for (long at = Long.BYTES; at < bytes.length(); at += BLOCK_BYTES) {
        blocks.add(
            new Block(
                bytes.getInt(at),
                bytes.getLong(at + 4),
                bytes.getInt(at + 12),
                bytes.getInt(at + 16)));
      }
      return new Request(bytes.getLong(0), blocks);
    }

    byte[] toBytes() {
      ByteBuffer out = ByteBuffer.allocate(Long.BYTES + blocks.size() * BLOCK_BYTES);
      out.order(ByteOrder.LITTLE_ENDIAN).putLong(skip);
      for (Block block : blocks) {
        out.putInt(block.shuffle()).putLong(block.map());
        out.putInt(block.startPartition()).putInt(block.endPartition());
      }
      return out.array();
    }
  }

  /** Ends a reply whose data lies before the buffer's position. */
  static void putSizes(ByteBuffer reply, long[] sizes, int count) {
    for (int index = 0; index < count; index++) {
      reply.putLong(sizes[index]);
    }
    reply.putLong(count);
  }

  /** The sizes at the end of a reply, checked against its data and its request. */
  static long[] sizes(Slice reply, Request request) {
    long count = reply.getLong(reply.length() - Long.BYTES);
    if (count < 1 || count > request.blocks.size()) {
      throw new IllegalArgumentException("A reply has " + count + " blocks.");
    }
    long data = reply.length() - (count + 1) * Long.BYTES;
    long[] sizes = new long[(int) count];
    reply.getLongs(data, sizes, 0, sizes.length);
    long rest = Arrays.stream(sizes).reduce(-request.skip, Math::addExact);
    if (Arrays.stream(sizes).anyMatch(size -> size < 0)
        || data != Math.min(rest, MOST_DATA)
        || rest - sizes[sizes.length - 1] >= MOST_DATA) {
      throw new IllegalArgumentException("A reply's sizes do not fit its data.");
    }
    return sizes;
  }
}
