package io.jfabric.collectives.internal.engine;

import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.collectives.internal.data.Shape;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.internal.layers.Layers;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One message between two ranks. A frame that was read is valid until its handler returns. */
final class Frame {
  static final int TYPE = Layers.GROUPS;
  static final int HEADER = 48;

  /** The largest payload. */
  static final int MOST_PAYLOAD = 256 << 20;

  /** A flag of {@link Kind#OPEN}: the sender waits for something in return. */
  static final int WAITS = 1;

  /** Flags of a broadcast's {@link Kind#OPEN}, which holds the data if it has neither. */
  static final int PIPELINED = 2;

  static final int ZERO_COPY = 4;

  /** In {@link Kind#READY} and {@link Kind#DATA}: the bytes take the shared staging buffer. */
  static final int STAGED = 8;

  private static final byte VERSION = 2;
  private static final Kind[] KINDS = Kind.values();

  /** The order is the wire's. The first four are about the link, the others about a collective. */
  enum Kind {
    /** The first frame; {@link #size} names the sender's ring, or is 0. */
    HELLO,
    BYE,
    /** Wakes a rank that has something in its ring. */
    DOORBELL,
    /** A {@link #slot} of the sender's staging buffer may be written again. */
    FREE,
    /** A hop of the opening. {@link #key} names the call, and {@link #number} its fragment size. */
    OPEN,
    /** The receive {@link #key} has begun. */
    READY,
    /** Bytes from offset {@link #number} of the transfer {@link #key}. */
    DATA,
    /** The collective has failed because of rank {@link #number}; the payload says how. */
    FAIL
  }

  Kind kind = Kind.DOORBELL;
  int flags;
  int slot;

  /** The sender's rank in the group that was joined. */
  int from;

  long group;
  long sequence;

  /** The size that the two ranks must agree on. */
  long size;

  long key;
  int number;

  /** A broadcast's rounds so far, a digest of the blocks' sizes, or the bytes in a slot. */
  int detail;

  /** The payload of a frame that is to be written. */
  Shape outgoing = Shape.EMPTY;

  /** Where the payload of a frame that was read starts in its {@link #memory}, and its size. */
  long start;

  long length;

  private @Nullable Slice memory;

  Frame reset(Kind newKind, long newGroup, long newSequence) {
    kind = newKind;
    group = newGroup;
    sequence = newSequence;
    flags = 0;
    slot = 0;
    size = 0;
    key = 0;
    number = 0;
    detail = 0;
    outgoing = Shape.EMPTY;
    return this;
  }

  boolean has(int flag) {
    return (flags & flag) != 0;
  }

  /** Whether its payload lies in a slot, which is only lent to its handler. */
  boolean isInSlot() {
    return kind == Kind.DATA && has(STAGED);
  }

  @SuppressWarnings("EnumOrdinal") // A golden test pins the order.
  void write(Slice to, long at) {
    to.putLong(at, pair(VERSION | kind.ordinal() << 8 | flags << 16 | slot << 24, from));
    to.putLong(at + 8, group);
    to.putLong(at + 16, sequence);
    to.putLong(at + 24, size);
    to.putLong(at + 32, key);
    to.putLong(at + 40, pair(number, detail));
    if (outgoing != Shape.EMPTY) {
      outgoing.copy(0, outgoing.length(), to, at + HEADER, true);
    }
  }

  /** False if the bytes are no frame of this version. */
  boolean read(Slice source, long at, long bytes) {
    long head = bytes < HEADER || bytes - HEADER > MOST_PAYLOAD ? 0 : source.getLong(at);
    int code = (int) (head >> 8) & 0xff;
    if ((byte) head != VERSION || code >= KINDS.length) {
      return false;
    }
    kind = KINDS[code];
    flags = (int) (head >> 16) & 0xff;
    slot = (int) (head >> 24) & 0xff;
    from = (int) (head >> 32);
    group = source.getLong(at + 8);
    sequence = source.getLong(at + 16);
    size = source.getLong(at + 24);
    key = source.getLong(at + 32);
    long last = source.getLong(at + 40);
    number = (int) last;
    detail = (int) (last >> 32);
    pointAt(source, at + HEADER, bytes - HEADER);
    return true;
  }

  /** Says where the payload is. */
  void pointAt(Slice source, long at, long bytes) {
    memory = source;
    start = at;
    length = bytes;
  }

  Slice memory() {
    return Objects.requireNonNull(memory);
  }

  /** Unpacks the whole payload. */
  void copyTo(Shape target) {
    target.copy(0, length, memory(), start, false);
  }

  byte[] payload() {
    byte[] bytes = new byte[(int) length];
    copyTo(Shape.array(bytes));
    return bytes;
  }

  /** The bytes of a frame that was read, in memory that the caller closes. */
  Region keep(Messenger pool) {
    assert !isInSlot() : "a slot is not kept";
    Region copy = pool.allocate(HEADER + length);
    copy.putBytes(0, memory(), start - HEADER, HEADER + length);
    return copy;
  }

  private static long pair(int low, int high) {
    return Integer.toUnsignedLong(low) | (long) high << 32;
  }
}
