package io.jfabric.internal.op;

import io.jfabric.AccessDeniedException;
import io.jfabric.CancelledException;
import io.jfabric.FabricException;
import io.jfabric.PeerLostException;
import io.jfabric.TimedOutException;
import io.jfabric.TruncatedException;
import io.jfabric.spi.Call;
import io.jfabric.spi.Port;
import io.jfabric.spi.Status;

/** Words for the ways in which operations fail. */
public final class Failures {
  private Failures() {}

  static FabricException of(Port port, Operation op, int status, long length) {
    String call = port.nativeCall(op.call);
    int code = Status.code(status);
    String detail = " (" + call + ": " + port.errorText(code) + ")";
    int kind = Status.kind(status);
    // Libraries cancel by themselves what a dead connection leaves behind.
    if (kind == Status.PEER_LOST || (kind == Status.CANCELLED && !op.cancelSent)) {
      String who = op.peer == null || op.kind == Kind.RECEIVE ? "The sender" : who(op.peer);
      return new PeerLostException(who + " is lost" + detail + ".", call, code, null);
    }
    return switch (kind) {
      case Status.CANCELLED ->
          new CancelledException(subject(op) + " was cancelled.", call, code, null);
      case Status.TRUNCATED ->
          new TruncatedException(
              "The message%s was truncated: the buffer has %s bytes%s. Receive into a larger one, or probe for the size."
                  .formatted(
                      length > op.length ? " of " + length + " bytes" : "", op.length, detail),
              call,
              code,
              null);
      case Status.ACCESS_DENIED ->
          new AccessDeniedException(
              subject(op) + " was refused" + detail + ". Check the key, the range and the rights.",
              call,
              code,
              null);
      default -> new FabricException(subject(op) + " failed" + detail + ".", call, code, null);
    };
  }

  public static PeerLostException connectionFailed(Port port, Peer peer, int status) {
    String call = port.nativeCall(Call.CONNECTION);
    int code = Status.code(status);
    return new PeerLostException(
        who(peer) + " is lost (" + call + ": " + port.errorText(code) + ").", call, code, null);
  }

  public static PeerLostException lost(Peer peer, String why, FabricException cause) {
    return new PeerLostException(
        who(peer) + " is lost: " + why + " " + cause.getMessage(),
        cause.nativeCall(),
        cause.nativeCode(),
        cause);
  }

  public static PeerLostException misbehaved(Peer peer, String how) {
    return new PeerLostException(who(peer) + " is dropped: " + how + ".", false);
  }

  /** What a flush says of a failed write. The flush itself was neither late nor cancelled. */
  public static FabricException earlierWrite(FabricException cause) {
    if (!(cause instanceof TimedOutException || cause instanceof CancelledException)) {
      return cause;
    }
    return new FabricException(
        "An earlier write may not have reached the peer. " + cause.getMessage(),
        cause.nativeCall(),
        cause.nativeCode(),
        cause);
  }

  static CancelledException cancelled(Operation op) {
    return new CancelledException(subject(op) + " was cancelled.");
  }

  static TimedOutException timedOut(Operation op) {
    return new TimedOutException(subject(op) + " timed out: it did not end by its deadline.");
  }

  private static String subject(Operation op) {
    Peer peer = op.kind == Kind.RECEIVE ? null : op.peer;
    return "The " + op.kind.words() + (peer == null ? "" : " with peer " + peer.name);
  }

  private static String who(Peer peer) {
    return "The peer " + peer.name;
  }
}
