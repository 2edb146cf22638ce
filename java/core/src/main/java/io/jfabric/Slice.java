package io.jfabric;

import java.nio.ByteBuffer;

/**
 * Borrowed registered memory: a {@link Region}, or part of one. It is usable until that region is
 * closed.
 *
 * <p>Any thread may call it, under the rules of an array: concurrent access needs synchronization,
 * or the acquire and release forms. Offsets are in bytes from the slice's start, and are checked.
 * Values are little-endian, and need no alignment except in the acquire and release forms, which
 * need their own size. While an operation uses the memory, do not write what it sends or read what
 * it receives.
 */
public interface Slice {
  /** The size in bytes. */
  long length();

  /** Where the memory is. Accessors work on {@link MemoryType#HOST} alone. */
  MemoryType memoryType();

  /** Whether writing, and receiving into it, are refused. */
  boolean isReadOnly();

  /** A part of this slice, sharing its memory. */
  Slice slice(long offset, long length);

  /** Reads a byte. */
  byte getByte(long offset);

  /** Writes a byte. */
  void putByte(long offset, byte value);

  /** Reads 2 bytes. */
  short getShort(long offset);

  /** Writes 2 bytes. */
  void putShort(long offset, short value);

  /** Reads 4 bytes. */
  int getInt(long offset);

  /** Writes 4 bytes. */
  void putInt(long offset, int value);

  /** Reads 8 bytes. */
  long getLong(long offset);

  /** Writes 8 bytes. */
  void putLong(long offset, long value);

  /** Reads a float. */
  float getFloat(long offset);

  /** Writes a float. */
  void putFloat(long offset, float value);

  /** Reads a double. */
  double getDouble(long offset);

  /** Writes a double. */
  void putDouble(long offset, double value);

  /** Reads 4 aligned bytes; no later access moves before it. */
  int getIntAcquire(long offset);

  /** Writes 4 aligned bytes; no earlier access moves after it. */
  void putIntRelease(long offset, int value);

  /** Reads 8 aligned bytes; no later access moves before it. */
  long getLongAcquire(long offset);

  /** Writes 8 aligned bytes; no earlier access moves after it. */
  void putLongRelease(long offset, long value);

  /** Copies bytes out, into part of an array. */
  void getBytes(long offset, byte[] target, int targetOffset, int length);

  /** Copies bytes out, filling what remains of a buffer, and advances its position. */
  void getBytes(long offset, ByteBuffer target);

  /** Copies a whole array in. */
  void putBytes(long offset, byte[] source);

  /** Copies part of an array in. */
  void putBytes(long offset, byte[] source, int sourceOffset, int length);

  /** Copies what remains of a buffer in, and advances its position. */
  void putBytes(long offset, ByteBuffer source);

  /** Copies part of a slice in. The two ranges may overlap. */
  void putBytes(long offset, Slice source, long sourceOffset, long length);

  /** Copies booleans out, into part of an array, one byte each; any but 0 is true. */
  void getBooleans(long offset, boolean[] target, int targetIndex, int count);

  /** Copies part of an array in, as bytes of 0 and 1. */
  void putBooleans(long offset, boolean[] source, int sourceIndex, int count);

  /** Copies shorts out, into part of an array. */
  void getShorts(long offset, short[] target, int targetIndex, int count);

  /** Copies part of an array in. */
  void putShorts(long offset, short[] source, int sourceIndex, int count);

  /** Copies chars out, into part of an array. */
  void getChars(long offset, char[] target, int targetIndex, int count);

  /** Copies part of an array in. */
  void putChars(long offset, char[] source, int sourceIndex, int count);

  /** Copies ints out, into part of an array. */
  void getInts(long offset, int[] target, int targetIndex, int count);

  /** Copies part of an array in. */
  void putInts(long offset, int[] source, int sourceIndex, int count);

  /** Copies longs out, into part of an array. */
  void getLongs(long offset, long[] target, int targetIndex, int count);

  /** Copies part of an array in. */
  void putLongs(long offset, long[] source, int sourceIndex, int count);

  /** Copies floats out, into part of an array. */
  void getFloats(long offset, float[] target, int targetIndex, int count);

  /** Copies part of an array in. */
  void putFloats(long offset, float[] source, int sourceIndex, int count);

  /** Copies doubles out, into part of an array. */
  void getDoubles(long offset, double[] target, int targetIndex, int count);

  /** Copies part of an array in. */
  void putDoubles(long offset, double[] source, int sourceIndex, int count);

  /** Sets every byte. */
  void fill(byte value);

  /** Copies the whole slice into a new array. */
  byte[] toByteArray();

  /**
   * A little-endian direct buffer over the whole slice, which must be under 2 GiB. The buffer stays
   * safe to use after the region is closed: the memory is not reused until the buffer is collected.
   */
  ByteBuffer asByteBuffer();

  /**
   * Lets one peer use this slice until the grant is revoked. Only the thread that owns the
   * endpoint's worker may call it.
   */
  Grant grant(Endpoint holder, Access access);
}
