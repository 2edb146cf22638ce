package io.jfabric.collectives.internal.data;

import io.jfabric.Slice;
import io.jfabric.unsafe.RawMemory;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;

/** The ranges of memory that two shapes take, to find out whether they overlap. */
public final class Extents {
  /** Slices are compared by address, since different ones may show the same memory. */
  private static final Object NATIVE = new Object();

  private final IdentityHashMap<Object, List<Extent>> byMemory = new IdentityHashMap<>(2);
  private int side;

  private record Extent(long start, long end, int side) {}

  private Extents() {}

  static boolean overlap(Shape one, Shape other, boolean exact) {
    Extents extents = new Extents();
    try {
      one.addTo(extents, exact);
      extents.side = 1;
      other.addTo(extents, exact);
    } catch (IllegalStateException closed) {
      // The collective meets that too, and then fails on the other ranks as well.
      return false;
    }
    return extents.byMemory.values().stream().anyMatch(Extents::sidesMeet);
  }

  void add(Object memory, long offset, long length) {
    if (length > 0) {
      boolean isArray = Bytes.isArray(memory);
      long start = isArray ? offset : RawMemory.addressOf((Slice) memory) + offset;
      byMemory
          .computeIfAbsent(isArray ? memory : NATIVE, unused -> new ArrayList<>(2))
          .add(new Extent(start, start + length, side));
    }
  }

  private static boolean sidesMeet(List<Extent> extents) {
    extents.sort(Comparator.comparingLong(Extent::start));
    long[] ends = {Long.MIN_VALUE, Long.MIN_VALUE};
    for (Extent each : extents) {
      if (each.start < ends[1 - each.side]) {
        return true;
      }
      ends[each.side] = Math.max(ends[each.side], each.end);
    }
    return false;
  }
}
