package io.jfabric.messaging.internal.wire;

import io.jfabric.Slice;

/**
 * The layout of frames and of the records in them, little-endian. A frame is one tagged message.
 * docs/contributing/messenger-formats.md explains the fields. Thread-safe.
 */
public final class Wire {
  /** The version of frames, records, greetings and addresses. */
  public static final int VERSION = 2;

  /** The tag of every frame. Each piece has another. */
  public static final long FRAME_TAG = 0;

  /** The active-message id of greetings. */
  public static final int GREETING_ID = 0;

  public static final int FRAME_HEADER = 24;
  public static final int SHORT_HEADER = 8;
  public static final int LONG_HEADER = 40;

  /** How far the frames that were sent may be ahead of those that were acknowledged. */
  public static final int FRAME_WINDOW = 256;

  /** The credit that a message takes besides its bytes, for the receiver's bookkeeping. */
  public static final int MESSAGE_COST = 256;

  /** A frame's flag: acknowledge without delay. */
  public static final int ACK_NOW = 1;

  /** A record's flag: the bytes stay with the sender until they are pulled. */
  public static final int ANNOUNCED = 1;

  /** A record's flag: the sender waits for {@link Kind#DONE}. */
  public static final int WANTS_DONE = 2;

  /** A record's flag: the sender waits for {@link Kind#REPLY}. */
  public static final int WANTS_REPLY = 4;

  /** The type of a reply, put or get that follows its {@link Kind#RANGES}. */
  public static final int LISTED = 1;

  /** The type of a {@link Kind#RANGES} record that is not its message's first. */
  public static final int CONTINUED = 1;

  /** The most bytes in the text of an error. They fit the smallest frame. */
  public static final int LONGEST_TEXT = 1024;

  private Wire() {}

  /** Records start at multiples of 8. */
  public static int padded(int bytes) {
    return (bytes + 7) & -8;
  }

  /** Writes a frame's header. */
  public static void putFrame(
      Slice memory, long at, int flags, int connection, int sequence, int ack, long credit) {
    memory.putLong(at, VERSION | flags << 8 | (long) connection << 32);
    memory.putLong(at + 8, Integer.toUnsignedLong(sequence) | (long) ack << 32);
    memory.putLong(at + 16, credit);
  }

  public static int frameVersion(Slice memory, long at) {
    return memory.getByte(at) & 0xff;
  }

  public static int frameFlags(Slice memory, long at) {
    return memory.getByte(at + 1) & 0xff;
  }

  /** The number that the receiver gave to the connection. */
  public static int frameConnection(Slice memory, long at) {
    return memory.getInt(at + 4);
  }

  public static int frameSequence(Slice memory, long at) {
    return memory.getInt(at + 8);
  }

  /** The sequence number of the first frame that has not been processed. */
  public static int frameAck(Slice memory, long at) {
    return memory.getInt(at + 12);
  }

  /** All the credit that was ever given back. */
  public static long frameCredit(Slice memory, long at) {
    return memory.getLong(at + 16);
  }

  /** Writes the word that every record starts with. */
  public static void putHead(Slice memory, long at, Kind kind, int flags, int type, int inline) {
    memory.putLong(at, kind.code() | flags << 8 | (long) type << 16 | (long) inline << 32);
  }

  /** Writes the rest of a long header. */
  public static void putFields(
      Slice memory, long at, long id, long length, long first, long second) {
    memory.putLong(at + 8, id);
    memory.putLong(at + 16, length);
    memory.putLong(at + 24, first);
    memory.putLong(at + 32, second);
  }

  public static Kind kind(long head) {
    return Kind.of((int) head & 0xff);
  }

  public static int flags(long head) {
    return (int) head >>> 8 & 0xff;
  }

  public static int type(long head) {
    return (int) head >>> 16;
  }

  /** The bytes that follow the record's header. */
  public static int inline(long head) {
    return (int) (head >>> 32);
  }

  public static long id(Slice memory, long at) {
    return memory.getLong(at + 8);
  }

  public static long length(Slice memory, long at) {
    return memory.getLong(at + 16);
  }

  public static long first(Slice memory, long at) {
    return memory.getLong(at + 24);
  }

  public static long second(Slice memory, long at) {
    return memory.getLong(at + 32);
  }
}
