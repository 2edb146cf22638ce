package io.jfabric.internal.memory;

import io.jfabric.spi.Registration;
import java.util.BitSet;

/** One registered mapping of the pool. {@link Slabs} guards what changes in it. */
final class Slab extends Chain.Link<Slab> {
  /** Slabs are cut in multiples of this. */
  static final int UNIT = 4096;

  final Mapping mapping;
  final Registration registration;
  final long address;
  final long size;

  /** What a lost peer may still reach, and is never given out again. */
  long retiredBytes;

  private final BitSet usedUnits = new BitSet(0);
  private long freeBytes;

  /** {@code address} is the library's, and may differ from the mapping's. */
  Slab(Mapping mapping, Registration registration, long address, long size) {
    this.mapping = mapping;
    this.registration = registration;
    this.address = address;
    this.size = size;
    this.freeBytes = size;
  }

  long freeBytes() {
    return freeBytes;
  }

  /** Takes the first gap that is large enough, and returns its position; -1 if there is none. */
  long take(long bytes) {
    if (bytes > freeBytes) {
      return -1;
    }
    if (bytes == size) {
      freeBytes = 0;
      return 0;
    }
    int units = (int) (bytes / UNIT);
    int gap = usedUnits.nextClearBit(0);
    for (int end = usedUnits.nextSetBit(gap); end >= 0 && end - gap < units; ) {
      gap = usedUnits.nextClearBit(end);
      end = usedUnits.nextSetBit(gap);
    }
    if (gap + units > size / UNIT) {
      return -1;
    }
    usedUnits.set(gap, gap + units);
    freeBytes -= bytes;
    return (long) gap * UNIT;
  }

  void giveBack(long position, long bytes) {
    if (bytes != size) {
      usedUnits.clear((int) (position / UNIT), (int) ((position + bytes) / UNIT));
    }
    freeBytes += bytes;
  }
}
