package io.jfabric.tests.wire;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HexFormat;

/** Writes the formats of docs/contributing/protocols.md from that page alone. */
final class Bytes {
  static final int LINK_ID = 1023;
  static final int INTRODUCE = 1;
  static final int INTRODUCED = 2;
  static final int CLOSE = 3;
  static final int CLOSED = 4;
  static final int REVOKE = 5;
  static final int RELEASED = 6;
  static final int STREAM_DATA = 7;
  static final int STREAM_CREDIT = 8;
  static final int STREAM_END = 9;
  static final int TAG_REQUEST = 14;
  static final int TAG_CREDIT = 16;
  static final int PACKED_GET = 18;
  static final int PACKED_PUT = 19;
  static final int PACK_DONE = 20;

  static final int INLINE = 1;
  static final int OFFER = 2;
  static final int FETCHED = 3;
  static final int CREDIT = 4;
  static final int RING_HEAD = 24;

  private final ByteArrayOutputStream out = new ByteArrayOutputStream();

  /** Reads hexadecimal digits, with any white space. */
  static byte[] hex(String digits) {
    return HexFormat.of().parseHex(digits.replaceAll("\\s", ""));
  }

  /** The digits of a little-endian number of 8 bytes. */
  static String hex(long value) {
    return HexFormat.of().toHexDigits(Long.reverseBytes(value));
  }

  static ByteBuffer reading(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  static byte[] linkHeader(int type, long link, long value) {
    return new Bytes().add(2, 1).add(type, 1).add(0, 6).add(link, 8).add(value, 8).toArray();
  }

  /** A pack's table, from the grant's number, the count, and each range's offset and length. */
  static Bytes table(long... fields) {
    Bytes table = new Bytes();
    for (long field : fields) {
      table.add(field, 8);
    }
    return table;
  }

  /** The number by which a receiver knows a connection by address. */
  static long linkNumber(long receiver, long sender, int ordinal) {
    return mix(mix(mix(receiver) + sender) + ordinal);
  }

  Bytes add(long value, int width) {
    for (int index = 0; index < width; index++) {
      out.write((int) (value >>> 8 * index));
    }
    return this;
  }

  Bytes add(byte[] bytes) {
    out.writeBytes(bytes);
    return this;
  }

  Bytes align() {
    return add(0, -out.size() & 7);
  }

  byte[] toArray() {
    return out.toByteArray();
  }

  private static long mix(long value) {
    long mixed = (value ^ value >>> 30) * 0xbf58476d1ce4e5b9L;
    mixed = (mixed ^ mixed >>> 27) * 0x94d049bb133111ebL;
    return mixed ^ mixed >>> 31;
  }
}
