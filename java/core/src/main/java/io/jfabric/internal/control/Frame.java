package io.jfabric.internal.control;

import io.jfabric.internal.format.Fields;
import org.jspecify.annotations.Nullable;

/** The kinds of frame. Each is "JF", the version, the kind, a 4-byte length and a body. */
enum Frame {
  HELLO(1),
  CHALLENGE(2),
  JOIN(3),
  WELCOME(4),
  REFUSE(5),
  READY(6),
  HEARTBEAT(7),
  BYE(8),
  /** From a shared listener, for a WELCOME. A second CHALLENGE follows when a worker accepts. */
  HOLD(9),
  /** The sender's control thread closes the socket, and its worker may not know yet. */
  GIVE_UP(10);

  static final int VERSION = 2;
  static final int MAGIC = 'J' | 'F' << 8;
  static final int HEAD = 8;

  /** The most that a stranger can make a listener hold before it has said hello. */
  static final int LARGEST_HELLO = 1024;

  static final int LARGEST = 32 << 10;

  /** The first byte of a refusal. */
  static final int OTHER_VERSION = 1;

  static final int OTHER_DIALECT = 2;
  static final int WRONG_KEY = 3;
  static final int NEEDS_KEY = 4;
  static final int HAS_NO_KEY = 5;
  static final int FULL = 6;
  static final int REJECTED = 7;
  static final int ON_LOOPBACK = 8;

  private final int code;

  Frame(int code) {
    this.code = code;
  }

  static @Nullable Frame of(int code) {
    for (Frame frame : values()) {
      if (frame.code == code) {
        return frame;
      }
    }
    return null;
  }

  static String otherVersion(int version) {
    return "speaks protocol version %s, and this side %s. Upgrade the older jfabric."
        .formatted(version, VERSION);
  }

  byte[] with(byte[] body) {
    Fields head = new Fields().number(MAGIC, 2).number(VERSION, 1).number(code, 1);
    return head.number(body.length, 4).raw(body).toBytes();
  }
}
