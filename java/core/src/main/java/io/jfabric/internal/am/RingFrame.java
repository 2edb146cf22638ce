package io.jfabric.internal.am;

import io.jfabric.ActiveMessage;

/**
 * The layout of the ring's frames. After the fixed head, an offer has a cookie, a length, a remote
 * address and a key; a fetch notice has the cookie. Then come the message's header and, at the next
 * multiple of 8, an inline payload.
 */
final class RingFrame {
  static final int VERSION = 1;

  static final int INLINE = 1;
  static final int OFFER = 2;

  /** These two are not numbered, and need no credit. */
  static final int FETCHED = 3;

  static final int CREDIT = 4;

  static final int TYPE_AT = 1;
  static final int ID_AT = 2;
  static final int HEADER_LENGTH_AT = 4;
  static final int KEY_LENGTH_AT = 6;
  static final int LINK_AT = 8;
  static final int NUMBER_AT = 16;
  static final int TAKEN_AT = 20;
  static final int HEAD = 24;

  static final int COOKIE_AT = HEAD;
  static final int LENGTH_AT = HEAD + 8;
  static final int REMOTE_AT = HEAD + 16;
  static final int KEY_AT = HEAD + 24;

  /** Rounded up to whole cache lines. */
  static final int LARGEST =
      (HEAD + ActiveMessage.MAX_HEADER + ActiveMessageTransport.LARGEST_INLINE + 63) & -64;

  private RingFrame() {}

  static int payloadAt(int headerLength) {
    return (HEAD + headerLength + 7) & -8;
  }

  static long firstWord(int type, int id, int headerLength, int keyLength) {
    return VERSION
        | (long) type << (8 * TYPE_AT)
        | (long) id << (8 * ID_AT)
        | (long) headerLength << (8 * HEADER_LENGTH_AT)
        | (long) keyLength << (8 * KEY_LENGTH_AT);
  }
}
