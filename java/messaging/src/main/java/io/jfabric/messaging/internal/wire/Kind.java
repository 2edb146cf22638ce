package io.jfabric.messaging.internal.wire;

/** What a record is. The order is the wire's, from 1. Immutable. */
public enum Kind {
  /** A whole message for a handler, with a short header. */
  SHORT,
  /** A message or request for a handler. */
  MESSAGE,
  TAGGED,
  /** The answer to a request or a get. */
  REPLY,
  STREAM,
  /** The end of the stream. */
  END,
  PUT,
  GET,
  ATOMIC,
  FLUSH,
  /** The sender closes. */
  BYE,
  /** More bytes of the last message, with a short header. */
  FRAGMENT,
  /** Asks for a piece of an announced message. */
  PULL,
  /** Says how a message completed. */
  DONE,
  /** The sender gives a message up. */
  WITHDRAW,
  /** Describes the blocks of the next reply, or the ranges of the next put or get. */
  RANGES,
  /** Asks where a piece of an announced message lies in its sender's process. */
  BORROW,
  /** Answers the oldest such question. */
  LEND,
  /** Ends the oldest loan. */
  RETURN;

  private static final Kind[] ALL = values();

  static Kind of(int code) {
    if (code < 1 || code > ALL.length) {
      throw new MalformedException("a record of unknown kind " + code);
    }
    return ALL[code - 1];
  }

  @SuppressWarnings("EnumOrdinal") // The order is the wire's.
  int code() {
    return ordinal() + 1;
  }

  /** Whether the bytes of such a message are the application's, and may be many. */
  public boolean carriesData() {
    return this == MESSAGE || this == TAGGED || this == REPLY || this == STREAM || this == PUT;
  }

  /** Whether a peer's counters take it for a message. */
  public boolean isCounted() {
    return this != END && this != FLUSH && this != BYE;
  }

  /** The size of the record's header. */
  public int header() {
    return this == SHORT || this == FRAGMENT || this == RANGES
        ? Wire.SHORT_HEADER
        : Wire.LONG_HEADER;
  }

  /**
   * The credit that a message takes, of which this many bytes come unasked. What takes no room at
   * the receiver is free, so that answers never wait for the credit that their questions hold.
   */
  public long cost(long pushedBytes) {
    return this == REPLY || this == FLUSH || this == BYE ? 0 : Wire.MESSAGE_COST + pushedBytes;
  }
}
