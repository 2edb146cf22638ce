package io.jfabric.benchmarks.blocks;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.SplittableRandom;

/** What is served, what is asked for, and the check of every byte. One thread uses an instance. */
final class Store {
  static final int BYTES = 64 << 20;

  /** The most bytes in a request, and in its blocks. */
  static final int MOST_REQUEST = 500 * 8;

  static final int MOST_REPLY = 16 << 22;

  private static final VarHandle WORDS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
  private static final long STEP = 0x9e3779b97f4a7c15L;
  private static final int SMALL = 2 << 10;

  private final boolean mixed;
  private final SplittableRandom random;
  private final byte[] chunk = new byte[16 << 10];

  /** Copies bytes of a reply's block out. */
  interface Reader {
    void read(int offset, byte[] target, int length);
  }

  Store(boolean mixed, long seed) {
    this.mixed = mixed;
    random = new SplittableRandom(seed);
  }

  static ByteBuffer content() {
    ByteBuffer content = littleEndian(BYTES);
    for (int at = 0; at < BYTES; at += Long.BYTES) {
      content.putLong(at, at / Long.BYTES * STEP);
    }
    return content;
  }

  @SuppressWarnings("ByteBufferBackingArray") // A request has a whole array of its own.
  static byte[] bytesOf(ByteBuffer request) {
    return request.array();
  }

  static ByteBuffer littleEndian(int bytes) {
    return ByteBuffer.allocateDirect(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  /** Offsets and lengths in turn: 500 of 2 KiB, or 16 whose logarithms are even up to 4 MiB. */
  ByteBuffer nextRequest() {
    ByteBuffer request = ByteBuffer.allocate(mixed ? 16 * 8 : MOST_REQUEST);
    request.order(ByteOrder.LITTLE_ENDIAN);
    for (int at = 0; at < request.limit(); at += 8) {
      int length = mixed ? (int) (SMALL * Math.pow(2048, random.nextDouble())) & -8 : SMALL;
      request.putInt(at, random.nextInt((BYTES - length) / SMALL) * SMALL).putInt(at + 4, length);
    }
    return request;
  }

  /** Checks one block of the reply to a request, and returns its length. */
  int verify(ByteBuffer request, int block, long length, Reader reader) {
    int wanted = request.getInt(8 * block + 4);
    long expected = request.getInt(8 * block) / Long.BYTES * STEP;
    long wrong = length ^ wanted;
    for (int done = 0; done < wanted && wrong == 0; done += chunk.length) {
      int bytes = Math.min(chunk.length, wanted - done);
      reader.read(done, chunk, bytes);
      for (int at = 0; at < bytes; at += Long.BYTES, expected += STEP) {
        wrong |= (long) WORDS.get(chunk, at) ^ expected;
      }
    }
    if (wrong != 0) {
      throw new IllegalStateException("Block " + block + " is wrong.");
    }
    return wanted;
  }
}
