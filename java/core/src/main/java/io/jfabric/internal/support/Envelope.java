package io.jfabric.internal.support;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.zip.CRC32C;

/**
 * Wraps bytes that are stored or passed on by hand: a magic text, a one-byte version, the body, and
 * a CRC-32C of all that. Numbers are little-endian. Immutable.
 *
 * @param what such as "a grant", for error messages
 * @param source the call that gives such bytes
 */
public record Envelope(String magic, int version, String what, String source) {
  private static final int CHECKSUM = Integer.BYTES;

  /** Wraps a body of at most so many bytes. */
  public byte[] seal(int mostBytes, Consumer<ByteBuffer> writeBody) {
    ByteBuffer out = ByteBuffer.allocate(magic.length() + 1 + mostBytes + CHECKSUM);
    out.order(ByteOrder.LITTLE_ENDIAN).put(magic.getBytes(StandardCharsets.US_ASCII));
    writeBody.accept(out.put((byte) version));
    out.putInt(checksum(out.array(), out.position()));
    return Arrays.copyOf(out.array(), out.position());
  }

  public byte[] seal(byte[] body) {
    return seal(body.length, out -> out.put(body));
  }

  /**
   * Checks the bytes, and reads the body. The reader may run off its end, or call {@link #require}.
   *
   * @throws IllegalArgumentException if they are damaged, or of another kind or version
   */
  public <T> T open(byte[] sealed, Function<ByteBuffer, T> readBody) {
    // A copy, so that no other thread changes what was checked.
    byte[] bytes = sealed.clone();
    int head = magic.length();
    int end = bytes.length - CHECKSUM;
    if (end <= head || !magic.equals(new String(bytes, 0, head, StandardCharsets.US_ASCII))) {
      throw damaged("they do not start as one");
    }
    if (bytes[head] != version) {
      throw new IllegalArgumentException(
          "These bytes are %s of format version %s, and this jfabric reads version %s. Use the same release on both sides."
              .formatted(what, bytes[head] & 0xff, version));
    }
    ByteBuffer in = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    if (in.getInt(end) != checksum(bytes, end)) {
      throw damaged("the checksum is wrong, so they are cut short, padded or damaged");
    }
    try {
      return readBody.apply(in.position(head + 1).limit(end));
    } catch (BufferUnderflowException | IllegalArgumentException malformed) {
      throw damaged("a field is missing or out of range");
    }
  }

  /** For the reader of a body: refuses it unless its fields are in range. */
  public static void require(boolean inRange) {
    if (!inRange) {
      throw new IllegalArgumentException("A field is out of range.");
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
