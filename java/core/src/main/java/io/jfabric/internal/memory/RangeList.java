package io.jfabric.internal.memory;

import io.jfabric.MemoryType;
import io.jfabric.Slice;
import io.jfabric.TransferList;
import io.jfabric.internal.support.Overlaps;
import io.jfabric.internal.text.Units;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.ToLongFunction;

/** The one implementation of {@link TransferList}. Immutable; the slices' leases own the memory. */
public final class RangeList implements TransferList {
  private static final Comparator<Range> BY_OFFSET = Comparator.comparingLong(Range::remote);

  /** Up to here, two copies of a range cost less than a message for it. */
  private static final long LONGEST_SHORT = 16 << 10;

  /** One slice of each region, which is read-only if any of that region's is. Nobody changes it. */
  public final List<MemorySlice> regions;

  private final Range[] ranges;

  /** The same ranges, the short ones in host memory first. */
  private final Range[] steps;

  private final int shortSteps;
  private final long length;
  private final long remoteEnd;
  private final boolean overlapsLocally;
  private final boolean overlapsRemotely;

  /** Local memory, and its offset in the peer's. */
  public record Range(MemorySlice local, long remote) {}

  private RangeList(Range[] ranges, boolean overlapsRemotely) {
    this.ranges = ranges;
    this.overlapsRemotely = overlapsRemotely;
    overlapsLocally = overlap(ranges, range -> range.local.address);
    long total = 0;
    long end = 0;
    List<Range> first = new ArrayList<>(ranges.length);
    List<Range> rest = new ArrayList<>();
    Map<Lease, MemorySlice> byLease = new LinkedHashMap<>();
    for (Range range : ranges) {
      MemorySlice local = range.local;
      boolean isShort = local.length <= LONGEST_SHORT && local.memoryType() == MemoryType.HOST;
      (isShort ? first : rest).add(range);
      byLease.merge(local.lease(), local, (known, next) -> next.isReadOnly() ? next : known);
      total = Math.addExact(total, range.local.length);
      end = Math.max(end, range.remote + range.local.length);
    }
    length = total;
    remoteEnd = end;
    regions = List.copyOf(byLease.values());
    shortSteps = first.size();
    first.addAll(rest);
    steps = first.toArray(Range[]::new);
  }

  /** Refuses a list that the builder did not make. */
  public static RangeList of(TransferList list) {
    if (Objects.requireNonNull(list, "list") instanceof RangeList own) {
      return own;
    }
    throw new IllegalArgumentException(
        "Only a list from TransferList.builder() can be used here, not a "
            + list.getClass().getName()
            + ".");
  }

  /** A range, in the order in which the engine takes them. */
  public Range step(int index) {
    return steps[index];
  }

  /** How many of the first steps are worth copying. */
  public int shortSteps() {
    return shortSteps;
  }

  @Override
  public int size() {
    return ranges.length;
  }

  @Override
  public Slice local(int index) {
    return ranges[index].local;
  }

  @Override
  public long remoteOffset(int index) {
    return ranges[index].remote;
  }

  @Override
  public long length() {
    return length;
  }

  @Override
  public long remoteEnd() {
    return remoteEnd;
  }

  @Override
  public boolean overlapsLocally() {
    return overlapsLocally;
  }

  @Override
  public boolean overlapsRemotely() {
    return overlapsRemotely;
  }

  @Override
  public String toString() {
    return "TransferList[" + ranges.length + " ranges, " + Units.size(length) + "]";
  }

  private static boolean overlap(Range[] ranges, ToLongFunction<Range> start) {
    long[] starts = new long[ranges.length];
    long[] ends = new long[ranges.length];
    Arrays.setAll(starts, index -> start.applyAsLong(ranges[index]));
    Arrays.setAll(ends, index -> starts[index] + ranges[index].local.length);
    return Overlaps.any(starts, ends);
  }

  /** The one implementation of {@link TransferList.Builder}. */
  public static final class Builder implements TransferList.Builder {
    private final List<Range> added = new ArrayList<>();

    @Override
    public Builder add(Slice local, long remoteOffset) {
      MemorySlice own = MemorySlice.of(local);
      own.lease().checkOpen();
      if (remoteOffset < 0 || remoteOffset > Long.MAX_VALUE - own.length) {
        throw new IllegalArgumentException(
            "No remote memory has %s bytes at offset %s. Count offsets from its first byte."
                .formatted(own.length, remoteOffset));
      }
      if (own.length > 0) {
        added.add(new Range(own, remoteOffset));
      }
      return this;
    }

    @Override
    public TransferList build() {
      Range[] ranges = added.toArray(Range[]::new);
      boolean overlapsRemotely = overlap(ranges, Range::remote);
      if (overlapsRemotely) {
        // By offset alone, a third range could stand between two neighbours.
        Comparator<Range> byDistance =
            Comparator.comparingLong(range -> range.local.address - range.remote);
        ranges = merged(ranges, byDistance.thenComparing(BY_OFFSET));
      }
      ranges = merged(ranges, BY_OFFSET);
      if (ranges.length > MAX_SIZE) {
        throw new IllegalArgumentException(
            "A list has at most %s ranges after merging, not %s. Split it into several."
                .formatted(MAX_SIZE, ranges.length));
      }
      return new RangeList(ranges, overlapsRemotely);
    }

    private static Range[] merged(Range[] ranges, Comparator<Range> order) {
      Arrays.sort(ranges, order);
      int count = 0;
      for (Range next : ranges) {
        if (count > 0 && continues(ranges[count - 1], next)) {
          Range last = ranges[count - 1];
          ranges[count - 1] = new Range(extended(last.local, next.local.length), last.remote);
        } else {
          ranges[count++] = next;
        }
      }
      return Arrays.copyOf(ranges, count);
    }

    private static boolean continues(Range last, Range next) {
      return next.remote == last.remote + last.local.length
          && next.local.address == last.local.address + last.local.length
          && next.local.lease() == last.local.lease()
          && next.local.isReadOnly() == last.local.isReadOnly();
    }

    private static MemorySlice extended(MemorySlice slice, long more) {
      return new MemorySlice(
          slice.lease(),
          slice.windows,
          slice.position,
          slice.address,
          slice.length + more,
          slice.isReadOnly());
    }
  }
}
