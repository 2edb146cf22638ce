package io.jfabric.collectives.internal.data;

import io.jfabric.Slice;

/**
 * Copies between any two memories, each a {@link Slice} or a primitive array. All offsets are in
 * bytes, and an array counts as its elements' little-endian bytes.
 */
final class Bytes {
  /** Up to here, single elements are quicker than a bulk copy's start. */
  private static final int FEW = 32;

  private Bytes() {}

  static boolean isArray(Object memory) {
    return memory.getClass().isArray();
  }

  static void copy(Object source, long from, Object target, long to, long length) {
    if (!isArray(source) && !isArray(target)) {
      ((Slice) target).putBytes(to, (Slice) source, from, length);
    } else if (!isArray(target)) {
      move(source, from, (Slice) target, to, length, true);
    } else if (!isArray(source)) {
      move(target, to, (Slice) source, from, length, false);
    } else {
      int shift = shift(source);
      if (source.getClass() == target.getClass() && isAligned(from | to | length, shift)) {
        System.arraycopy(
            source, (int) (from >> shift), target, (int) (to >> shift), (int) (length >> shift));
      } else {
        convert(source, from, target, to, length);
      }
    }
  }

  /** The logarithm of an element's size. */
  static int shift(Object array) {
    if (array instanceof long[] || array instanceof double[]) {
      return 3;
    }
    return array instanceof int[] || array instanceof float[]
        ? 2
        : array instanceof short[] ? 1 : 0;
  }

  private static boolean isAligned(long offset, int shift) {
    return (offset & ((1 << shift) - 1)) == 0;
  }

  private static void move(
      Object array, long from, Slice slice, long at, long length, boolean out) {
    int shift = shift(array);
    long done = 0;
    while (done < length) {
      long next = from + done;
      int count = isAligned(next, shift) ? (int) ((length - done) >> shift) : 0;
      if (count == 0) {
        if (out) {
          slice.putByte(at + done, getByte(array, next));
        } else {
          setByte(array, next, slice.getByte(at + done));
        }
        done++;
      } else if (shift >= 2 && length <= FEW) {
        moveOne(array, (int) (next >> shift), slice, at + done, shift, out);
        done += 1L << shift;
      } else {
        moveMany(array, (int) (next >> shift), count, slice, at + done, out);
        done += (long) count << shift;
      }
    }
  }

  private static void moveOne(
      Object array, int index, Slice slice, long at, int shift, boolean out) {
    if (!out) {
      setBits(array, index, shift == 3 ? slice.getLong(at) : slice.getInt(at));
    } else if (shift == 3) {
      slice.putLong(at, getBits(array, index));
    } else {
      slice.putInt(at, (int) getBits(array, index));
    }
  }

  private static void moveMany(
      Object array, int index, int count, Slice slice, long at, boolean out) {
    if (out) {
      if (array instanceof float[] floats) {
        slice.putFloats(at, floats, index, count);
      } else if (array instanceof double[] doubles) {
        slice.putDoubles(at, doubles, index, count);
      } else if (array instanceof int[] ints) {
        slice.putInts(at, ints, index, count);
      } else if (array instanceof long[] longs) {
        slice.putLongs(at, longs, index, count);
      } else if (array instanceof short[] shorts) {
        slice.putShorts(at, shorts, index, count);
      } else {
        slice.putBytes(at, (byte[]) array, index, count);
      }
    } else if (array instanceof float[] floats) {
      slice.getFloats(at, floats, index, count);
    } else if (array instanceof double[] doubles) {
      slice.getDoubles(at, doubles, index, count);
    } else if (array instanceof int[] ints) {
      slice.getInts(at, ints, index, count);
    } else if (array instanceof long[] longs) {
      slice.getLongs(at, longs, index, count);
    } else if (array instanceof short[] shorts) {
      slice.getShorts(at, shorts, index, count);
    } else {
      slice.getBytes(at, (byte[]) array, index, count);
    }
  }

  /** Between arrays of different types, or parts of elements: 8 bytes at a time where it can. */
  private static void convert(Object source, long from, Object target, long to, long length) {
    int in = shift(source);
    int out = shift(target);
    long done = 0;
    for (; isAligned(from, in) && isAligned(to, out) && done + 8 <= length; done += Long.BYTES) {
      long word = 0;
      for (int at = 0; at < Long.BYTES; at += 1 << in) {
        long bits = getBits(source, (int) ((from + done + at) >> in));
        word |= (bits & (-1L >>> (Long.SIZE - (Byte.SIZE << in)))) << (Byte.SIZE * at);
      }
      for (int at = 0; at < Long.BYTES; at += 1 << out) {
        setBits(target, (int) ((to + done + at) >> out), word >> (Byte.SIZE * at));
      }
    }
    for (; done < length; done++) {
      setByte(target, to + done, getByte(source, from + done));
    }
  }

  private static byte getByte(Object array, long at) {
    int shift = shift(array);
    return (byte) (getBits(array, (int) (at >> shift)) >> (Byte.SIZE * (at & ((1 << shift) - 1))));
  }

  private static void setByte(Object array, long at, byte value) {
    int shift = shift(array);
    int index = (int) (at >> shift);
    long place = Byte.SIZE * (at & ((1 << shift) - 1));
    setBits(array, index, (getBits(array, index) & ~(0xffL << place)) | (value & 0xffL) << place);
  }

  private static long getBits(Object array, int index) {
    if (array instanceof long[] longs) {
      return longs[index];
    } else if (array instanceof double[] doubles) {
      return Double.doubleToRawLongBits(doubles[index]);
    } else if (array instanceof int[] ints) {
      return ints[index];
    } else if (array instanceof float[] floats) {
      return Float.floatToRawIntBits(floats[index]);
    }
    return array instanceof short[] shorts ? shorts[index] : ((byte[]) array)[index];
  }

  private static void setBits(Object array, int index, long bits) {
    if (array instanceof long[] longs) {
      longs[index] = bits;
    } else if (array instanceof double[] doubles) {
      doubles[index] = Double.longBitsToDouble(bits);
    } else if (array instanceof int[] ints) {
      ints[index] = (int) bits;
    } else if (array instanceof float[] floats) {
      floats[index] = Float.intBitsToFloat((int) bits);
    } else if (array instanceof short[] shorts) {
      shorts[index] = (short) bits;
    } else {
      ((byte[]) array)[index] = (byte) bits;
    }
  }
}
