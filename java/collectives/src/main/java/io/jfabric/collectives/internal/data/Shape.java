package io.jfabric.collectives.internal.data;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.jfabric.MemoryType;
import io.jfabric.Slice;
import io.jfabric.collectives.Layout;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A layout as a sequence of bytes, of which any range can be copied. Ranges start at a multiple of
 * 8, and end at one or at the end. Immutable; it borrows its memory.
 */
public abstract class Shape implements Layout {
  /** No bytes. */
  public static final Shape EMPTY = bytes(new byte[0]);

  private final long size;

  /** Copies elements between a buffer's start and an array. */
  @FunctionalInterface
  public interface Elements {
    /** Copies so many, from or to this index of the array. */
    void copy(ByteBuffer buffer, int index, int count);
  }

  Shape(long size) {
    this.size = size;
  }

  /** Refuses a layout that jfabric did not make. */
  public static Shape from(Layout layout) {
    if (Objects.requireNonNull(layout, "layout") instanceof Shape shape) {
      return shape;
    }
    throw new IllegalArgumentException("Only what Layout's own methods make can be broadcast.");
  }

  /** See {@link Layout#of(Slice)}. */
  public static Shape whole(Slice memory) {
    return new Whole(onHost(memory));
  }

  /** See {@link Layout#of(List)}. */
  public static Shape parts(List<? extends Slice> parts) {
    Slice[] blocks = parts.stream().map(Shape::onHost).toArray(Slice[]::new);
    return blocks.length == 1 ? new Whole(blocks[0]) : Blocks.of(blocks);
  }

  /** See {@link Layout#indexed}. */
  public static Shape indexed(Slice memory, long[] offsets, long[] lengths) {
    if (offsets.length != lengths.length) {
      throw new IllegalArgumentException(
          "There are %s offsets, but %s lengths.".formatted(offsets.length, lengths.length));
    }
    return parts(
        IntStream.range(0, offsets.length)
            .mapToObj(block -> memory.slice(offsets[block], lengths[block]))
            .toList());
  }

  /** See {@link Layout#strided}. */
  public static Shape strided(Slice memory, long offset, long blocks, long length, long stride) {
    if (blocks < 0 || length < 0 || stride < length) {
      throw new IllegalArgumentException(
          "%s blocks of %s bytes cannot lie %s bytes apart.".formatted(blocks, length, stride));
    }
    if (blocks > 1 && stride > memory.length() / (blocks - 1)) {
      throw new IndexOutOfBoundsException(
          "%s blocks, %s bytes apart, do not lie in a slice of %s."
              .formatted(blocks, stride, memory.length()));
    }
    Slice span = onHost(memory).slice(offset, blocks == 0 ? 0 : (blocks - 1) * stride + length);
    return span.length() == blocks * length
        ? new Whole(span)
        : new Strided(span, blocks, length, stride);
  }

  /** See {@link Layout#of(byte[])}. */
  public static Shape bytes(byte[] array) {
    return new Shape(array.length) {
      @Override
      public void copy(long from, long length, Slice buffer, long at, boolean pack) {
        if (pack) {
          buffer.putBytes(at, array, (int) from, (int) length);
        } else {
          buffer.getBytes(at, array, (int) from, (int) length);
        }
      }
    };
  }

  /** An array of wider elements. */
  public static Shape array(int count, int width, Elements packer, Elements unpacker) {
    return new Shape((long) count * width) {
      private static final int STEP = 8 << 10;

      @Override
      public void copy(long from, long length, Slice buffer, long at, boolean pack) {
        ByteBuffer step = ByteBuffer.allocate((int) Math.min(STEP, length)).order(LITTLE_ENDIAN);
        for (long done = 0; done < length; done += STEP) {
          int bytes = (int) Math.min(STEP, length - done);
          int index = (int) ((from + done) / width);
          if (pack) {
            packer.copy(step, index, bytes / width);
            buffer.putBytes(at + done, step.array(), 0, bytes);
          } else {
            buffer.getBytes(at + done, step.array(), 0, bytes);
            unpacker.copy(step, index, bytes / width);
          }
        }
      }
    };
  }

  @Override
  public final long length() {
    return size;
  }

  /** Packs a range into a buffer, or unpacks it from there. */
  public abstract void copy(long from, long length, Slice buffer, long at, boolean pack);

  /** A range in place; null if it is not in one piece of registered memory. */
  public @Nullable Slice view(long from, long length) {
    return null;
  }

  /** The mean size of its pieces of registered memory; 0 if it has none. */
  public long grain() {
    return 0;
  }

  /** Whether receiving into it would fail. */
  public boolean isReadOnly() {
    return false;
  }

  private static Slice onHost(Slice memory) {
    if (memory.memoryType() != MemoryType.HOST) {
      throw new IllegalArgumentException(
          "A group takes host memory only. Use an Endpoint for " + memory.memoryType() + ".");
    }
    return memory;
  }

  static void copyBlock(Slice block, long from, long length, Slice buffer, long at, boolean pack) {
    if (pack) {
      buffer.putBytes(at, block, from, length);
    } else {
      block.putBytes(from, buffer, at, length);
    }
  }

  private static final class Whole extends Shape {
    private final Slice memory;

    Whole(Slice memory) {
      super(memory.length());
      this.memory = memory;
    }

    @Override
    public void copy(long from, long length, Slice buffer, long at, boolean pack) {
      copyBlock(memory, from, length, buffer, at, pack);
    }

    @Override
    public Slice view(long from, long length) {
      return memory.slice(from, length);
    }

    @Override
    public long grain() {
      return length();
    }

    @Override
    public boolean isReadOnly() {
      return memory.isReadOnly();
    }
  }
}
