package io.jfabric.collectives.internal.data;

import io.jfabric.MemoryType;
import io.jfabric.Slice;
import io.jfabric.collectives.ElementType;
import io.jfabric.collectives.Layout;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A layout as a sequence of bytes, of which any range can be copied. Immutable; it borrows its
 * memory.
 */
public abstract class Shape implements Layout {
  /** No bytes. */
  public static final Shape EMPTY = array(new byte[0]);

  private static final int BOUNCE = 16 << 10;

  private final long size;

  /** Of so many bytes. */
  protected Shape(long size) {
    this.size = size;
  }

  /** Refuses a layout that jfabric did not make. */
  public static Shape from(@Nullable Layout layout) {
    if (Objects.requireNonNull(layout, "layout") instanceof Shape shape) {
      return shape;
    }
    throw new IllegalArgumentException("A collective takes only what Layout's own methods make.");
  }

  /** See {@link Layout#of(Slice)}. */
  public static Shape whole(Slice memory) {
    return new Whole(onHost(memory), 0, memory.length());
  }

  /** A whole array of bytes, shorts, ints, longs, floats or doubles. */
  public static Shape array(Object array) {
    return new Whole(array, 0, (long) Array.getLength(array) << Bytes.shift(array));
  }

  /** See {@link Layout#of(List)}. */
  public static Shape parts(List<? extends Slice> parts) {
    return join(parts.stream().map(Shape::whole).toList());
  }

  /** Shapes, one after another. */
  public static Shape join(List<Shape> parts) {
    return parts.size() == 1 ? parts.get(0).range(0, parts.get(0).size) : Joined.of(parts, false);
  }

  /** See {@link Layout#perRank}. */
  public static Shape perRank(List<? extends Layout> blocks) {
    return Joined.of(blocks.stream().map(Shape::from).toList(), true);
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
        ? whole(span)
        : new Strided(span, 0, blocks * length, length, stride);
  }

  @Override
  public final long length() {
    return size;
  }

  @Override
  public final Layout slice(long offset, long length) {
    return range(Objects.checkFromIndexSize(offset, length, size), length);
  }

  @Override
  public final Layout split(long... lengths) {
    List<Layout> blocks = new ArrayList<>(lengths.length);
    long end = 0;
    for (long length : lengths) {
      blocks.add(slice(end, length));
      end += length;
    }
    return perRank(blocks);
  }

  /** Packs a range into a buffer, or unpacks it from there. The buffer is a slice or an array. */
  public abstract void copy(long from, long length, Object buffer, long at, boolean pack);

  /** Part of it. The caller has checked the bounds. */
  public abstract Shape range(long from, long length);

  /** Copies all its bytes to a shape of the same length. */
  public void copyTo(Shape target) {
    if (target instanceof Whole whole) {
      copy(0, size, whole.memory, whole.offset, true);
      return;
    }
    byte[] bounce = new byte[(int) Math.min(BOUNCE, size)];
    for (long done = 0; done < size; done += BOUNCE) {
      copy(done, Math.min(BOUNCE, size - done), bounce, 0, true);
      target.copy(done, Math.min(BOUNCE, size - done), bounce, 0, false);
    }
  }

  /** Whether it has a block for each of so many ranks. */
  public boolean dividesInto(int ranks) {
    return size % ranks == 0;
  }

  /** Each rank's block, if it {@link #dividesInto} so many. It takes time for every piece. */
  public List<Shape> blocks(int ranks) {
    List<Shape> blocks = new ArrayList<>(ranks);
    for (int rank = 0; rank < ranks; rank++) {
      blocks.add(range(size / ranks * rank, size / ranks));
    }
    return blocks;
  }

  /** Whether the two have a byte of memory in common. */
  public final boolean overlaps(Shape other) {
    return Extents.overlap(this, other, false) && Extents.overlap(this, other, true);
  }

  /** Lists where its bytes lie. Unless that must be exact, it may include the gaps. */
  protected abstract void addTo(Extents extents, boolean exact);

  /** Its bytes in place; null if they are not in one piece of registered memory. */
  public @Nullable Slice view() {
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

  /** False if it lies in an array of another type, which is surely a mistake. */
  public boolean mayHold(ElementType type) {
    return true;
  }

  private static Slice onHost(Slice memory) {
    if (memory.memoryType() != MemoryType.HOST) {
      throw new IllegalArgumentException(
          "A group takes host memory only. Use an Endpoint for " + memory.memoryType() + ".");
    }
    return memory;
  }

  /** One piece of a slice or an array. */
  private static final class Whole extends Shape {
    private final Object memory;
    private final long offset;

    Whole(Object memory, long offset, long length) {
      super(length);
      this.memory = memory;
      this.offset = offset;
    }

    @Override
    public void copy(long from, long length, Object buffer, long at, boolean pack) {
      if (pack) {
        Bytes.copy(memory, offset + from, buffer, at, length);
      } else {
        Bytes.copy(buffer, at, memory, offset + from, length);
      }
    }

    @Override
    public Shape range(long from, long length) {
      return length == length() ? this : new Whole(memory, offset + from, length);
    }

    @Override
    public void copyTo(Shape target) {
      if (!(target instanceof Whole other && other.memory == memory && other.offset == offset)) {
        target.copy(0, length(), memory, offset, false);
      }
    }

    @Override
    protected void addTo(Extents extents, boolean exact) {
      extents.add(memory, offset, length());
    }

    @Override
    public @Nullable Slice view() {
      return Bytes.isArray(memory) ? null : ((Slice) memory).slice(offset, length());
    }

    @Override
    public long grain() {
      return Bytes.isArray(memory) ? 0 : length();
    }

    @Override
    public boolean isReadOnly() {
      return !Bytes.isArray(memory) && ((Slice) memory).isReadOnly();
    }

    @Override
    public boolean mayHold(ElementType type) {
      return !Bytes.isArray(memory)
          || memory instanceof byte[]
          || switch (type) {
            case INT -> memory instanceof int[];
            case LONG -> memory instanceof long[];
            case FLOAT -> memory instanceof float[];
            case DOUBLE -> memory instanceof double[];
          };
    }
  }
}
