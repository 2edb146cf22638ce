package io.jfabric.messaging.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.internal.support.Timer;
import io.jfabric.messaging.internal.local.Ranges;
import io.jfabric.messaging.internal.wire.Kind;
import io.jfabric.messaging.internal.wire.MalformedException;
import io.jfabric.messaging.internal.wire.Status;
import io.jfabric.messaging.internal.wire.Wire;
import java.util.ArrayDeque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A message from a peer on its way to where it belongs; or part of one, for a stream's reader. */
final class Incoming {
  final Session from;
  final Kind kind;
  final int flags;
  final int type;
  final long id;
  final long first;
  final long second;

  /** The bytes that are to land. */
  final long size;

  long arrived;
  long cost;

  /** Its size, or the bytes that a get asks for. */
  long wanted;

  /** Where its blocks or ranges start, if it has a table; and where a list's are in the window. */
  long @Nullable [] starts;

  long @Nullable [] offsets;

  /** The bytes so far, while no buffer is known. */
  byte @Nullable [] staged;

  @Nullable Op receiver;
  @Nullable WindowImpl window;

  /** Memory that was allocated for a handler. */
  @Nullable Region owned;

  /** For a stream's part: its message, where in that it starts, and whether its read then ends. */
  @Nullable Incoming whole;

  long base;
  boolean endsRead;

  /** For a stream's message: the bytes that reads have claimed, and those that they have got. */
  long claimed;

  long read;

  /**
   * The bytes that were asked for, those of dead connections that must be again, and pieces in
   * flight.
   */
  long pulled;

  @Nullable ArrayDeque<RendezvousScheduler.Range> again;
  int pieces;

  Status status = Status.OK;
  private @Nullable Ranges into;
  private boolean abandoned;
  private boolean withdrawn;
  private boolean retired;

  Incoming(Session from, long head, long id, long size, long first, long second) {
    this(from, Wire.kind(head), Wire.flags(head), Wire.type(head), id, size, first, second);
  }

  private Incoming(
      Session from, Kind kind, int flags, int type, long id, long size, long first, long second) {
    this.from = from;
    this.kind = kind;
    this.flags = flags;
    this.type = type;
    this.id = id;
    this.size = size;
    this.first = first;
    this.second = second;
  }

  /** The next bytes of a stream's message. */
  Incoming claim(long bytes) {
    Incoming part = new Incoming(from, kind, flags, 0, id, bytes, 0, 0);
    part.whole = this;
    part.base = claimed;
    claimed += bytes;
    return part;
  }

  boolean has(int flag) {
    return (flags & flag) != 0;
  }

  boolean isAnnounced() {
    return has(Wire.ANNOUNCED);
  }

  boolean isAbandoned() {
    return abandoned;
  }

  boolean isWithdrawn() {
    return withdrawn;
  }

  /** Whether all its bytes are on this side. */
  boolean isWhole() {
    return arrived == size;
  }

  /** Whether nothing more will be written for it. Unwanted fragments are still read past. */
  boolean isSettled() {
    return pieces == 0 && (isWhole() || withdrawn || (abandoned && isAnnounced()));
  }

  boolean hasPlace() {
    return into != null;
  }

  Ranges destination() {
    return Objects.requireNonNull(into);
  }

  /** Names its place, and moves there what has come. */
  void landIn(Ranges memory) {
    into = memory;
    byte[] bytes = staged;
    if (bytes != null) {
      staged = null;
      long count = arrived;
      arrived = 0;
      try {
        memory
            .slice(0)
            .putBytes(0, bytes, (int) base, (int) count); // Only replies and puts have several.
      } catch (IllegalStateException closed) {
        loseDestination(closed);
      }
      landed(count);
    } else if (isAnnounced()) {
      from.inbox.rendezvous.add(this);
    }
  }

  /** Takes bytes from a frame. */
  void append(Slice frame, long at, int length) {
    if (length > size - arrived) {
      throw new MalformedException("more bytes than its message has");
    }
    if (staged != null) {
      frame.getBytes(at, staged, (int) arrived, length);
    } else if (into != null && !abandoned) {
      try {
        into.scatter(arrived, frame, at, length);
      } catch (IllegalStateException closed) {
        loseDestination(closed);
      }
    }
    landed(length);
  }

  void landed(long bytes) {
    arrived += bytes;
    assert arrived <= size : "more bytes than the message has";
    if (receiver != null && whole == null && !abandoned) {
      receiver.moved = arrived;
    }
  }

  void loseDestination(RuntimeException cause) {
    abandon(Status.MEMORY_GONE);
    if (receiver != null) {
      receiver.giveUp(Checks.unusableMemory(receiver, cause));
    }
  }

  /** Writes nothing more, and shuts out the pieces that are on their way. */
  void abandon(Status why) {
    if (!abandoned) {
      abandoned = true;
      status = why;
      staged = null;
      if (pieces > 0 && receiver instanceof Call && !withdrawn) {
        // Calls are given up often, and a cut would hold up all the others to this peer.
        from.engine.deadlines.schedule(new Grace(), from.engine.limits.railTimeout / 4);
      } else if (pieces > 0) {
        shutOutPieces();
      }
      from.needsService();
    }
  }

  /** Its sender has given it up, or is lost. */
  void withdraw(FabricException why) {
    withdrawn = true;
    if (receiver != null) {
      receiver.end(why);
    }
    abandon(Status.OK);
  }

  /** Lets go of its memory, once no piece writes there. */
  void retire() {
    retired = true;
    releaseIfFree();
  }

  void pieceEnded() {
    assert pieces > 0 : "no piece is in flight";
    pieces--;
    releaseIfFree();
  }

  private void shutOutPieces() {
    from.routes.restart(
        connection -> connection.pieces.stream().anyMatch(piece -> piece.belongsTo(this)),
        "an operation was given up");
  }

  /** The time that its pieces get to arrive by themselves. */
  private final class Grace extends Timer {
    @Override
    public void expire() {
      shutOutPieces();
    }
  }

  private void releaseIfFree() {
    if (retired && pieces == 0) {
      if (owned != null) {
        owned.close();
        owned = null;
      }
      if (window != null) {
        window.release();
        window = null;
      }
    }
  }
}
