package io.jfabric.collectives.internal.data;

import io.jfabric.collectives.ElementType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Shapes of any lengths, one after another. */
final class Joined extends Shape {
  /** Those that are not empty. */
  private final Shape[] parts;

  /** Where each part starts in the sequence, and then where the last ends. */
  private final long[] starts;

  /** The ranks' blocks; null if it is to be divided evenly. */
  private final @Nullable List<Shape> blocks;

  private Joined(Shape[] parts, long[] starts, @Nullable List<Shape> blocks) {
    super(starts[parts.length]);
    this.parts = parts;
    this.starts = starts;
    this.blocks = blocks;
  }

  static Joined of(List<Shape> all, boolean perRank) {
    Shape[] parts = all.stream().filter(part -> part.length() > 0).toArray(Shape[]::new);
    long[] starts = new long[parts.length + 1];
    for (int index = 0; index < parts.length; index++) {
      starts[index + 1] = Math.addExact(starts[index], parts[index].length());
    }
    return new Joined(parts, starts, perRank ? all : null);
  }

  @Override
  public void copy(long from, long length, Object buffer, long at, boolean pack) {
    int index = partAt(from);
    for (long done = 0; done < length; index++) {
      long run = Math.min(starts[index + 1] - from, length) - done;
      parts[index].copy(from + done - starts[index], run, buffer, at + done, pack);
      done += run;
    }
  }

  @Override
  public Shape range(long from, long length) {
    List<Shape> cut = new ArrayList<>();
    int index = partAt(from);
    for (long done = 0; done < length; index++) {
      long run = Math.min(starts[index + 1] - from, length) - done;
      cut.add(parts[index].range(from + done - starts[index], run));
      done += run;
    }
    return join(cut);
  }

  @Override
  public void copyTo(Shape target) {
    for (int index = 0; index < parts.length; index++) {
      parts[index].copyTo(target.range(starts[index], parts[index].length()));
    }
  }

  @Override
  public boolean dividesInto(int ranks) {
    return blocks == null ? super.dividesInto(ranks) : blocks.size() == ranks;
  }

  @Override
  public List<Shape> blocks(int ranks) {
    return blocks == null ? super.blocks(ranks) : blocks;
  }

  @Override
  protected void addTo(Extents extents, boolean exact) {
    for (Shape part : parts) {
      part.addTo(extents, exact);
    }
  }

  @Override
  public long grain() {
    return Stream.of(parts).mapToLong(Shape::grain).sum() / Math.max(1, parts.length);
  }

  @Override
  public boolean isReadOnly() {
    return Stream.of(parts).anyMatch(Shape::isReadOnly);
  }

  @Override
  public boolean mayHold(ElementType type) {
    return Stream.of(parts).allMatch(part -> part.mayHold(type));
  }

  private int partAt(long position) {
    int found = Arrays.binarySearch(starts, position);
    return found >= 0 ? found : -found - 2;
  }
}
