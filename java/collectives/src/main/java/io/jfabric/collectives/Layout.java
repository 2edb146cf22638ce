package io.jfabric.collectives;

import io.jfabric.Slice;
import io.jfabric.collectives.internal.data.Shape;
import java.util.List;

/**
 * Where the bytes of a collective are, and in which order. It borrows its memory, and is immutable.
 * Arrays count as their elements' little-endian bytes.
 *
 * <p>Where a collective needs a block for each rank, it divides a layout evenly, unless that came
 * from {@link #split} or {@link #perRank}.
 */
public interface Layout {
  /** A whole slice. */
  static Layout of(Slice memory) {
    return Shape.whole(memory);
  }

  /** Slices, one after another. */
  static Layout of(List<? extends Slice> parts) {
    return Shape.parts(parts);
  }

  /** A whole array. */
  static Layout of(byte[] array) {
    return Shape.array(array);
  }

  /** A whole array. */
  static Layout of(short[] array) {
    return Shape.array(array);
  }

  /** A whole array. */
  static Layout of(int[] array) {
    return Shape.array(array);
  }

  /** A whole array. */
  static Layout of(long[] array) {
    return Shape.array(array);
  }

  /** A whole array. */
  static Layout of(float[] array) {
    return Shape.array(array);
  }

  /** A whole array. */
  static Layout of(double[] array) {
    return Shape.array(array);
  }

  /**
   * Blocks of one length that start at an offset and then every {@code stride} bytes.
   *
   * @throws IllegalArgumentException if the blocks overlap
   * @throws IndexOutOfBoundsException if one does not lie in the slice
   */
  static Layout strided(Slice memory, long offset, long blocks, long blockLength, long stride) {
    return Shape.strided(memory, offset, blocks, blockLength, stride);
  }

  /**
   * Blocks at any offsets, in the arrays' order. A receiver's must not overlap.
   *
   * @throws IndexOutOfBoundsException if one does not lie in the slice
   */
  static Layout indexed(Slice memory, long[] offsets, long[] lengths) {
    return Shape.indexed(memory, offsets, lengths);
  }

  /** A block for each rank, in the order of the ranks. Their sizes and kinds may differ. */
  static Layout perRank(List<? extends Layout> blocks) {
    return Shape.perRank(blocks);
  }

  /** The number of bytes, without the gaps. */
  long length();

  /**
   * Some of its bytes.
   *
   * @throws IndexOutOfBoundsException if they do not lie in it
   */
  Layout slice(long offset, long length);

  /**
   * Its first bytes as a block for each rank, of so many bytes each.
   *
   * @throws IndexOutOfBoundsException if they add up to more than it has
   */
  Layout split(long... lengths);
}
