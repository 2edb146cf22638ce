package io.jfabric.cli.transfer;

import io.jfabric.cli.files.Label;
import io.jfabric.cli.shell.Failure;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.List;

/**
 * A message between the two commands, besides the blocks. docs/contributing/messenger-formats.md
 * has the format.
 */
record Note(Note.Step step, long first, long second, int third, String text) {
  private static final int MAGIC = 0x464d464a; // "JFMF"
  private static final int VERSION = 2;
  private static final int HEADER = 28;
  private static final int LONGEST_TEXT = 2048;

  /** In the order of their codes. */
  enum Step {
    /** From the sender: the size, the time of modification, the block size and the label. */
    OFFER,
    /** From the receiver: how many bytes it has, and their checksum. */
    HAVE,
    /** From the sender: those bytes are the source's, and the rest follows. */
    GO,
    /** From the sender: the checksum of the whole. */
    SENT,
    /** From the receiver: the file is in place. */
    STORED,
    /** From the sender: the source has changed, so what was received is worthless. */
    CHANGED,
    /** From either: why it gives up. */
    FAILED
  }

  private static final List<Step> STEPS = List.of(Step.values());

  static Note of(Step step, long bytes, int checksum) {
    return new Note(step, bytes, 0, checksum, "");
  }

  static Note of(Offer offer, Label label) {
    return new Note(Step.OFFER, offer.size(), offer.modified(), offer.blockBytes(), label.toText());
  }

  static Note of(Step step, String text) {
    return new Note(step, 0, 0, 0, text);
  }

  static Note parse(byte[] bytes) {
    ByteBuffer in = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    if (bytes.length < HEADER
        || in.getInt() != MAGIC
        || in.getShort() != VERSION
        || Short.toUnsignedInt(in.getShort(in.position())) >= STEPS.size()) {
      throw foreign();
    }
    Step step = STEPS.get(in.getShort());
    int length = Math.min(LONGEST_TEXT, bytes.length - HEADER);
    String text = new String(bytes, HEADER, length, StandardCharsets.UTF_8);
    return new Note(step, in.getLong(), in.getLong(), in.getInt(), text);
  }

  static Failure foreign() {
    return Failure.running(
        "The peer does not speak version %s of the file transfer. Run one release on both sides."
            .formatted(VERSION));
  }

  Offer offer() {
    return new Offer(first, second, third);
  }

  byte[] toBytes() {
    byte[] words = text.getBytes(StandardCharsets.UTF_8);
    return ByteBuffer.allocate(HEADER + words.length)
        .order(ByteOrder.LITTLE_ENDIAN)
        .putInt(MAGIC)
        .putShort((short) VERSION)
        .putShort((short) STEPS.indexOf(step))
        .putLong(first)
        .putLong(second)
        .putInt(third)
        .put(words)
        .array();
  }
}
