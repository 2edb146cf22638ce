package io.jfabric.messaging.internal.local;

import io.jfabric.Slice;
import io.jfabric.TransferList;
import io.jfabric.internal.support.Overlaps;
import io.jfabric.unsafe.RawMemory;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Ranges of memory, taken end to end: where a message's bytes come from, or where they land. For
 * one thread; it borrows the memory.
 */
public final class Ranges {
  /** The most bytes of small ranges that are packed into one piece. */
  public static final long MOST_PACKED = 1 << 20;

  /** Where each range starts in the message, and where the last ends. */
  public final long[] starts;

  private final Slice[] memory;
  private final long[] offsets;

  public Ranges(Slice[] memory, long[] offsets, long[] starts) {
    this.memory = memory;
    this.offsets = offsets;
    this.starts = starts;
  }

  public static Ranges of(Slice memory) {
    return of(memory, 0, memory.length());
  }

  public static Ranges of(Slice memory, long offset, long length) {
    return new Ranges(new Slice[] {memory}, new long[] {offset}, new long[] {0, length});
  }

  /** Ranges of one slice. */
  public static Ranges of(Slice memory, long[] offsets, long[] starts) {
    Slice[] all = new Slice[offsets.length];
    Arrays.fill(all, memory);
    return new Ranges(all, offsets, starts);
  }

  /** The first bytes of each slice. */
  public static Ranges of(List<? extends Slice> parts, long[] starts) {
    return new Ranges(parts.toArray(new Slice[0]), new long[parts.size()], starts);
  }

  /** Whole slices, each of which passes a check. */
  public static Ranges of(List<? extends Slice> parts, UnaryOperator<Slice> check) {
    return whole(parts.toArray(new Slice[0]), check);
  }

  public static Ranges of(TransferList list, UnaryOperator<Slice> check) {
    Slice[] parts = new Slice[list.size()];
    Arrays.setAll(parts, list::local);
    return whole(parts, check);
  }

  /**
   * The length of the piece at an offset: part of one large range, which moves without a copy, or a
   * run of small ones, which are packed.
   */
  public static long cut(long[] starts, long offset, long most, long large) {
    int index = indexAt(starts, offset);
    long bytes = starts[index + 1] - starts[index] >= large ? most : Math.min(most, MOST_PACKED);
    return Math.min(bytes, starts[endOfRun(starts, index, offset + bytes, large)] - offset);
  }

  /** The index after a large range, or after the small ones from here that start before a limit. */
  public static int endOfRun(long[] starts, int first, long limit, long large) {
    int end = first + 1;
    while (starts[first + 1] - starts[first] < large
        && end + 1 < starts.length
        && starts[end] < limit
        && starts[end + 1] - starts[end] < large) {
      end++;
    }
    return end;
  }

  /** Some bytes of a single range. */
  public Ranges part(long offset, long length) {
    return of(memory[0], offsets[0] + offset, length);
  }

  public int count() {
    return memory.length;
  }

  public long length() {
    return starts[memory.length];
  }

  public Slice slice(int index) {
    return memory[index].slice(offsets[index], lengthOf(index));
  }

  /** These bytes as one slice; null if they lie in several ranges. */
  public @Nullable Slice contiguous(long offset, long length) {
    int index = indexAt(starts, offset);
    return offset + length > starts[index + 1]
        ? null
        : memory[index].slice(offsets[index] + offset - starts[index], length);
  }

  public void gather(long offset, Slice to, long at, long length) {
    forEach(offset, length, (part, from, done, bytes) -> to.putBytes(at + done, part, from, bytes));
  }

  public void scatter(long offset, Slice from, long at, long length) {
    forEach(offset, length, (part, to, done, bytes) -> part.putBytes(to, from, at + done, bytes));
  }

  public void scatter(long offset, Ranges from, long at, long length) {
    forEach(offset, length, (part, to, done, bytes) -> from.gather(at + done, part, to, bytes));
  }

  /** Whether two ranges share a byte. */
  public boolean overlap() {
    int[] used = IntStream.range(0, count()).filter(index -> lengthOf(index) > 0).toArray();
    return Overlaps.any(
        IntStream.of(used).mapToLong(this::addressOf).toArray(),
        IntStream.of(used).mapToLong(index -> addressOf(index) + lengthOf(index)).toArray());
  }

  /** Points the ranges that lie in some memory at its replacement, which is asked for once. */
  public void move(long address, long length, Supplier<Slice> replacement) {
    Slice moved = null;
    for (int index = 0; index < memory.length; index++) {
      long bytes = lengthOf(index);
      long offset = bytes == 0 ? -1 : addressOf(index) - address;
      if (offset >= 0 && offset + bytes <= length) {
        moved = moved == null ? replacement.get() : moved;
        memory[index] = moved;
        offsets[index] = offset;
      }
    }
  }

  public long lengthOf(int index) {
    return starts[index + 1] - starts[index];
  }

  private long addressOf(int index) {
    return RawMemory.addressOf(memory[index]) + offsets[index];
  }

  private static Ranges whole(Slice[] parts, UnaryOperator<Slice> check) {
    long[] starts = new long[parts.length + 1];
    for (int index = 0; index < parts.length; index++) {
      starts[index + 1] = starts[index] + check.apply(parts[index]).length();
    }
    return new Ranges(parts, new long[parts.length], starts);
  }

  /** The last range that starts at or before an offset, so never an empty one before the end. */
  private static int indexAt(long[] starts, long offset) {
    int low = 0;
    int high = starts.length - 1;
    while (high - low > 1) {
      int middle = (low + high) >>> 1;
      if (starts[middle] <= offset) {
        low = middle;
      } else {
        high = middle;
      }
    }
    return low;
  }

  private interface Step {
    void take(Slice part, long offsetInPart, long done, long bytes);
  }

  private void forEach(long offset, long length, Step step) {
    long done = 0;
    for (int index = indexAt(starts, offset); done < length; index++) {
      long bytes = Math.min(length - done, starts[index + 1] - offset - done);
      if (bytes > 0) {
        step.take(memory[index], offsets[index] + offset + done - starts[index], done, bytes);
      }
      done += bytes;
    }
  }
}
