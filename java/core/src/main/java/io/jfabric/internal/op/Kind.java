package io.jfabric.internal.op;

import java.util.Locale;

/** What an operation does. */
public enum Kind {
  SEND(Role.OUTGOING),
  MATCHED_SEND(Role.OUTGOING),
  RECEIVE(Role.WAITING),
  PROBED_RECEIVE(Role.WAITING),
  PUT(Role.OUTGOING),
  PUT_AND_NOTIFY(Role.OUTGOING),
  GET(Role.OUTGOING),
  GET_AND_NOTIFY(Role.OUTGOING),
  ATOMIC(Role.OUTGOING),
  FLUSH(Role.OUTGOING),
  FENCE(Role.OUTGOING),
  ACTIVE_MESSAGE_SEND(Role.OUTGOING),
  ACTIVE_MESSAGE_RECEIVE(Role.OUTGOING),
  STREAM_SEND(Role.OUTGOING),
  STREAM_END(Role.OUTGOING),
  STREAM_RECEIVE(Role.WAITING),
  NATIVE_STREAM_SEND(Role.OUTGOING),
  NATIVE_STREAM_RECEIVE(Role.WAITING),
  /** The engine's own traffic to a peer. */
  LINK_FRAME(Role.OUTGOING),
  /** One of the engine's own posted buffers. */
  RING_RECEIVE(Role.WAITING),
  /** Cuts the library's connection to a lost peer. */
  SEVER(Role.WAITING),
  CONNECT(Role.MILESTONE),
  CLOSE(Role.MILESTONE),
  REVOKE(Role.MILESTONE);

  public final Role role;

  /** What a close does with it. */
  public enum Role {
    /** A graceful close waits for it. */
    OUTGOING,
    /** It completes when the peer sends something, so a close cancels it. */
    WAITING,
    /** A step in the life of an endpoint or grant. No bound refuses it, and no counter has it. */
    MILESTONE
  }

  Kind(Role role) {
    this.role = role;
  }

  /** Whether it is a put or get that acts as a fence, and then sends a tagged message. */
  public boolean notifies() {
    return this == PUT_AND_NOTIFY || this == GET_AND_NOTIFY;
  }

  /** Whether its success promises the peer something, which may still be on its way. */
  boolean isDelivered() {
    return role == Role.OUTGOING
        && this != GET
        && this != ACTIVE_MESSAGE_RECEIVE
        && this != FLUSH
        && this != FENCE;
  }

  @SuppressWarnings("EnumOrdinal") // For a table, which an EnumMap would box.
  int index() {
    return ordinal();
  }

  String words() {
    return name().toLowerCase(Locale.ROOT).replace('_', ' ');
  }
}
