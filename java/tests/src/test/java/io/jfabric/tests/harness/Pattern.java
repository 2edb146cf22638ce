package io.jfabric.tests.harness;

import io.jfabric.Slice;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** Bytes that depend on a seed and on their position, so that a shifted or stale one shows. */
public final class Pattern {
  private static final int CHUNK = 1 << 16;

  private Pattern() {}

  /** The start of a pattern. */
  public static byte[] bytes(int length, long seed) {
    return bytes(length, seed, 0);
  }

  /** The part of a pattern that starts at a position. */
  public static byte[] bytes(int length, long seed, long position) {
    int skipped = (int) (position & 7);
    ByteBuffer words =
        ByteBuffer.allocate((skipped + length + 7) & -8).order(ByteOrder.LITTLE_ENDIAN);
    for (long index = position >>> 3; words.hasRemaining(); index++) {
      words.putLong(word(seed, index));
    }
    return words.capacity() == length
        ? words.array()
        : Arrays.copyOfRange(words.array(), skipped, skipped + length);
  }

  /** Fills a slice with the start of a pattern, and returns it. */
  public static <S extends Slice> S fill(S slice, long seed) {
    return fill(slice, seed, 0);
  }

  /** Fills a slice with the part of a pattern that starts at a position, and returns it. */
  public static <S extends Slice> S fill(S slice, long seed, long position) {
    for (long at = 0; at < slice.length(); at += CHUNK) {
      slice.putBytes(at, bytes((int) Math.min(CHUNK, slice.length() - at), seed, position + at));
    }
    return slice;
  }

  /** Asserts that a slice holds the start of a pattern. */
  public static void assertHolds(Slice slice, long seed) {
    assertHolds(slice, seed, 0);
  }

  /** Asserts that a slice holds the part of a pattern that starts at a position. */
  public static void assertHolds(Slice slice, long seed, long position) {
    for (long at = 0; at < slice.length(); at += CHUNK) {
      int length = (int) Math.min(CHUNK, slice.length() - at);
      assertChunk(slice, at, bytes(length, seed, position + at));
    }
  }

  /** Asserts that every byte of a slice has one value. */
  public static void assertAll(Slice slice, byte value) {
    for (long at = 0; at < slice.length(); at += CHUNK) {
      byte[] expected = new byte[(int) Math.min(CHUNK, slice.length() - at)];
      Arrays.fill(expected, value);
      assertChunk(slice, at, expected);
    }
  }

  private static void assertChunk(Slice slice, long at, byte[] expected) {
    byte[] actual = new byte[expected.length];
    slice.getBytes(at, actual, 0, actual.length);
    int wrong = Arrays.mismatch(expected, actual);
    if (wrong >= 0) {
      throw new AssertionError(
          "Byte %d of %d is %02x, not %02x."
              .formatted(at + wrong, slice.length(), actual[wrong], expected[wrong]));
    }
  }

  private static long word(long seed, long index) {
    long mixed = (index + 1) * 0x9e3779b97f4a7c15L + seed * 0xd1342543de82ef95L;
    mixed = (mixed ^ (mixed >>> 32)) * 0xbf58476d1ce4e5b9L;
    return mixed ^ (mixed >>> 29);
  }
}
