package io.jfabric.collectives.internal.data;

import io.jfabric.Slice;

/** Blocks of one length, at one distance; or a range of their bytes. */
final class Strided extends Shape {
  private final Slice memory;
  private final long skipped;
  private final long block;
  private final long stride;

  Strided(Slice memory, long skipped, long length, long block, long stride) {
    super(length);
    this.memory = memory;
    this.skipped = skipped;
    this.block = block;
    this.stride = stride;
  }

  @Override
  public void copy(long from, long length, Object buffer, long at, boolean pack) {
    for (long done = 0; done < length; ) {
      long next = skipped + from + done;
      long run = Math.min(block - next % block, length - done);
      if (pack) {
        Bytes.copy(memory, offsetOf(next), buffer, at + done, run);
      } else {
        Bytes.copy(buffer, at + done, memory, offsetOf(next), run);
      }
      done += run;
    }
  }

  @Override
  public Shape range(long from, long length) {
    if (length == 0) {
      return EMPTY;
    }
    return (skipped + from) % block + length <= block
        ? whole(memory).range(offsetOf(skipped + from), length)
        : new Strided(memory, skipped + from, length, block, stride);
  }

  @Override
  protected void addTo(Extents extents, boolean exact) {
    long end = skipped + length();
    for (long next = skipped; next < end; ) {
      long last = (exact ? Math.min(end, next - next % block + block) : end) - 1;
      extents.add(memory, offsetOf(next), offsetOf(last) + 1 - offsetOf(next));
      next = last + 1;
    }
  }

  @Override
  public long grain() {
    return block;
  }

  @Override
  public boolean isReadOnly() {
    return memory.isReadOnly();
  }

  private long offsetOf(long position) {
    return position / block * stride + position % block;
  }
}
