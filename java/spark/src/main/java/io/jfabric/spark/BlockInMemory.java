package io.jfabric.spark;

import io.jfabric.Slice;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.buffer.NioManagedBuffer;
import org.apache.spark.network.shuffle.BlockFetchingListener;

/** A block that Spark reads where it landed, in one or more replies. Any thread may release it. */
final class BlockInMemory extends ManagedBuffer implements Landing {
  private final List<Slice> parts = new ArrayList<>(1);
  private final List<SharedReply> replies = new ArrayList<>(1);
  private final AtomicInteger users = new AtomicInteger(1);
  private long size;

  @Override
  public void append(Slice part, SharedReply reply) {
    reply.retain();
    replies.add(reply);
    parts.add(part);
    size += part.length();
  }

  @Override
  public void deliver(String name, BlockFetchingListener listener) {
    listener.onBlockFetchSuccess(name, this);
    release();
  }

  @Override
  public void discard() {
    release();
  }

  @Override
  public long size() {
    return size;
  }

  @Override
  public InputStream createInputStream() {
    return new Reader();
  }

  @Override
  public ManagedBuffer retain() {
    users.incrementAndGet();
    return this;
  }

  @Override
  public ManagedBuffer release() {
    if (users.decrementAndGet() == 0) {
      replies.forEach(SharedReply::release);
    }
    return this;
  }

  @Override
  public ByteBuffer nioByteBuffer() {
    ByteBuffer copy = ByteBuffer.allocate(Math.toIntExact(size));
    for (Slice part : parts) {
      part.getBytes(0, copy.limit(copy.position() + (int) part.length()));
    }
    return copy.flip();
  }

  @Override
  public Object convertToNetty() throws IOException {
    return new NioManagedBuffer(nioByteBuffer()).convertToNetty();
  }

  @Override
  public Object convertToNettyForSsl() throws IOException {
    return convertToNetty();
  }

  private final class Reader extends InputStream {
    private int part;
    private long offset;
    private long left = size;

    @Override
    public int read() {
      if (left == 0) {
        return -1;
      }
      left--;
      return current().getByte(offset++) & 0xff;
    }

    /** It fills the array across parts, as the stream of Spark's own buffer would. */
    @Override
    public int read(byte[] into, int from, int length) {
      Objects.checkFromIndexSize(from, length, into.length);
      int count = (int) Math.min(length, left);
      for (int done = 0; done < count; ) {
        Slice source = current();
        int step = (int) Math.min(count - done, source.length() - offset);
        source.getBytes(offset, into, from + done, step);
        offset += step;
        done += step;
      }
      left -= count;
      return count == 0 && length > 0 ? -1 : count;
    }

    @Override
    public int available() {
      return (int) Math.min(left, Integer.MAX_VALUE);
    }

    private Slice current() {
      while (offset == parts.get(part).length()) {
        part++;
        offset = 0;
      }
      return parts.get(part);
    }
  }
}
