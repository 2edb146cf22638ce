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

  /** Flags of {@link Kind#START}: the child answers with {@link Kind#ACK}. */
  static final int ACKED = 1;

  /** Fragments are offered for the child to copy, and not sent. */
  static final int DIRECT = 2;

  /** Fragments wait for the child's {@link Kind#READY}. */
  static final int ASKS = 4;

  static final int PIPELINED = 8;
  static final int ZERO_COPY = 16;

  private static final byte VERSION = 1;
  private static final Kind[] KINDS = Kind.values();

  /** The order is the wire's. The first three are about the link, the others about a collective. */
  enum Kind {
    /** The first frame; {@link #size} names the sender's ring, or is 0. */
    HELLO,
    BYE,
    /** Wakes a rank that has something in its ring. */
    DOORBELL,
    /** Begins a broadcast, and holds the data of an eager one; {@link #number} names its tags. */
    START,
    READY,
    /**
     * Fragment {@link #number} can be copied from the address in the payload, or from shared
     * staging.
     */
    OFFER,
    TAKEN,
    /** The fragment cannot be copied, and must be sent. */
    WANT,
    /** The sender and all below it have the data. */
    ACK,
    /** What the sender and all below it contribute to the combination {@link #number}. */
    UP,
    DOWN,
    /** The collective has failed because of rank {@link #number}; the payload says how. */
    FAIL
  }

  Kind kind = Kind.DOORBELL;
  int flags;
  int depth;

  /** The sender's rank in the group that was joined. */
  int from;

  long group;
  long sequence;
  long size;
  int root;
  int number;
  int fragment;
  int rounds;

  /** The payload of a frame that is to be written. */
  Shape outgoing = Shape.EMPTY;

  /** The size of the payload of a frame that was read. */
  long length;

  private @Nullable Slice memory;
  private long start;

  Frame reset(Kind newKind, long newGroup, long newSequence) {
    kind = newKind;
    group = newGroup;
    sequence = newSequence;
    flags = 0;
    depth = 0;
    size = 0;
    root = 0;
    number = 0;
    fragment = 0;
    rounds = 0;
    outgoing = Shape.EMPTY;
    return this;
  }

  boolean has(int flag) {
    return (flags & flag) != 0;
  }

  @SuppressWarnings("EnumOrdinal") // A golden test pins the order.
  void write(Slice to, long at) {
    to.putLong(at, pair(VERSION | kind.ordinal() << 8 | flags << 16 | depth << 24, from));
    to.putLong(at + 8, group);
    to.putLong(at + 16, sequence);
    to.putLong(at + 24, size);
    to.putLong(at + 32, pair(root, number));
    to.putLong(at + 40, pair(fragment, rounds));
    outgoing.copy(0, outgoing.length(), to, at + HEADER, true);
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
    depth = (int) (head >> 24) & 0xff;
    from = (int) (head >> 32);
    group = source.getLong(at + 8);
    sequence = source.getLong(at + 16);
    size = source.getLong(at + 24);
    root = source.getInt(at + 32);
    number = source.getInt(at + 36);
    fragment = source.getInt(at + 40);
    rounds = source.getInt(at + 44);
    memory = source;
    start = at;
    length = bytes - HEADER;
    return true;
  }

  /** Unpacks the whole payload. */
  void copyTo(Shape target) {
    target.copy(0, length, Objects.requireNonNull(memory), start + HEADER, false);
  }

  byte[] payload() {
    byte[] bytes = new byte[(int) length];
    copyTo(Shape.bytes(bytes));
    return bytes;
  }

  /** The bytes of a frame that was read, in memory that the caller closes. */
  Region keep(Messenger pool) {
    Region copy = pool.allocate(HEADER + length);
    copy.putBytes(0, Objects.requireNonNull(memory), start, HEADER + length);
    return copy;
  }

  private static long pair(int low, int high) {
    return Integer.toUnsignedLong(low) | (long) high << 32;
  }
}
