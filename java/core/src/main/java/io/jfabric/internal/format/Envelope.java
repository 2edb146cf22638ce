package io.jfabric.internal.format;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.function.Function;
import java.util.zip.CRC32C;

/**
 * Wraps bytes that would abort a native library if they were damaged: "JF", a kind, a version, the
 * body, and a CRC-32C of all that. Immutable.
 */
enum Envelope {
  ADDRESS('A', "a worker's address", "Worker.address()"),
  GRANT('G', "a grant", "Grant.toBytes()");

  private static final int VERSION = 2;
  private static final int HEAD = 4;
  private static final int CHECKSUM = 4;

  private final char kind;
  private final String what;
  private final String source;

  Envelope(char kind, String what, String source) {
    this.kind = kind;
    this.what = what;
    this.source = source;
  }

  byte[] seal(byte[] body) {
    ByteBuffer out = ByteBuffer.allocate(HEAD + body.length + CHECKSUM);
    out.order(ByteOrder.LITTLE_ENDIAN).put((byte) 'J').put((byte) 'F');
    out.put((byte) kind).put((byte) VERSION).put(body);
    return out.putInt(checksum(out.array(), out.position())).array();
  }

  <T> T open(byte[] sealed, Function<ByteBuffer, T> readBody) {
    // A copy, so that no other thread changes what was checked.
    byte[] bytes = sealed.clone();
    int end = bytes.length - CHECKSUM;
    if (end < HEAD || bytes[0] != 'J' || bytes[1] != 'F' || bytes[2] != kind) {
      throw damaged("they do not start as one");
    }
    ByteBuffer in = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    if (in.getInt(end) != checksum(bytes, end)) {
      throw damaged("the checksum is wrong, so they are cut short, padded or damaged");
    }
    if (bytes[3] != VERSION) {
      throw new IllegalArgumentException(
          "These bytes are %s of format version %d, and this jfabric reads version %d. Use the same release on both sides."
              .formatted(what, bytes[3] & 0xff, VERSION));
    }
    try {
      return readBody.apply(in.position(HEAD).limit(end));
    } catch (BufferUnderflowException | IllegalArgumentException malformed) {
      throw damaged("a field is missing or out of range");
    }
  }

  private IllegalArgumentException damaged(String why) {
    return new IllegalArgumentException(
        "These bytes are not %s: %s. Pass what %s gave, whole.".formatted(what, why, source));
  }

  private static int checksum(byte[] bytes, int length) {
    CRC32C sum = new CRC32C();
    sum.update(bytes, 0, length);
    return (int) sum.getValue();
  }
}
