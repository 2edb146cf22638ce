package io.jfabric.messaging.internal.engine;

import io.jfabric.Access;
import io.jfabric.FabricException;
import io.jfabric.Match;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.messaging.internal.local.Packing;
import io.jfabric.messaging.internal.local.Ranges;
import io.jfabric.messaging.internal.wire.MalformedException;
import io.jfabric.unsafe.RawMemory;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Part of a rendezvous on one connection, at its sink or at its source. It registers just its own
 * bytes with the rail, while earlier pieces move, and holds its operation until the library has let
 * go. Bytes that lie in several ranges go through a buffer.
 */
final class Piece implements Reclaimer.Held {
  private static final byte[] NO_GRANT = {};

  private final NetworkConnection connection;
  private final int tag;
  private final long offset;
  private final long length;
  private final Request request;
  private final @Nullable Op holder;
  private final long askedAt;

  /** Null while it waits for a buffer. */
  private @Nullable Region memory;

  private boolean packed;
  private @Nullable Incoming sink;
  private byte[] grant = NO_GRANT;
  private @Nullable RemoteRegion target;
  private boolean submitted;
  private boolean orphaned;

  private Piece(
      NetworkConnection connection, long offset, long length, int tag, @Nullable Op holder) {
    this.connection = connection;
    this.offset = offset;
    this.length = length;
    this.tag = tag;
    this.holder = holder;
    askedAt = connection.peer.engine.now();
    request = connection.rail.worker.newRequest();
  }

  /** Prepares to receive, and asks the peer to send; false if there is no room. */
  static boolean pull(NetworkConnection connection, Incoming arrival, long offset, long length) {
    Piece piece =
        new Piece(connection, offset, length, connection.rail.nextTag(), arrival.receiver);
    Region memory = piece.take(arrival.destination(), connection.unpacking);
    if (memory == null) {
      return false;
    }
    boolean put = connection.rail.takesPuts() && connection.endpoint.isOpen();
    try {
      if (put) {
        piece.grant = memory.grant(connection.endpoint, Access.WRITE).toBytes();
      }
      Match match = Match.tag(piece.tag).unlessLost(connection.endpoint);
      piece.submitted =
          connection.rail.worker.tryReceive(piece.request, memory, 0, put ? 0 : length, match);
    } finally {
      if (!piece.submitted) {
        memory.close();
        piece.giveBack(connection.unpacking);
      }
    }
    if (!piece.submitted) {
      connection.rail.counters.stalls++;
      return false;
    }
    piece.sink = arrival;
    piece.enlist();
    arrival.pieces++;
    connection.pullsInFlight++;
    connection.pulledBytesInFlight += length;
    connection.peer.outbox.pull(
        arrival.id, arrival.base + offset, length, connection, piece.tag, piece.grant);
    return true;
  }

  /** Answers a pull. */
  static void serve(
      NetworkConnection connection,
      Outgoing send,
      long offset,
      long length,
      int tag,
      byte[] grant) {
    if (length > Ranges.MOST_PACKED && send.source().contiguous(offset, length) == null) {
      throw new MalformedException("a pull of more ranges than a piece may have");
    }
    Piece piece = new Piece(connection, offset, length, tag, send);
    piece.grant = grant;
    piece.enlist();
    connection.serve(piece);
  }

  boolean belongsTo(Op operation) {
    return operation.equals(holder);
  }

  boolean belongsTo(Incoming arrival) {
    return arrival.equals(sink);
  }

  /** False if the worker has no room, or there is no buffer. */
  boolean trySend() {
    Outgoing send = (Outgoing) Objects.requireNonNull(holder);
    try {
      if (memory == null) {
        memory = take(send.source(), connection.packing);
        if (memory == null) {
          return false;
        }
        if (packed) {
          send.source().gather(offset, memory, 0, length);
        }
      }
    } catch (IllegalStateException | FabricException unusable) {
      connection.peer.outbox.loseSource(send, unusable);
      connection.restart("a piece has no memory");
      return true;
    }
    try {
      if (grant.length == 0) {
        submitted = connection.endpoint.trySend(request, memory, 0, length, tag);
      } else {
        if (target == null) {
          target = connection.endpoint.remoteRegion(grant);
        }
        submitted = connection.endpoint.tryPutAndNotify(request, memory, 0, length, target, 0, tag);
      }
      return submitted;
    } catch (FabricException | IllegalArgumentException | IndexOutOfBoundsException refused) {
      connection.fail(
          new FabricException("The peer's grant is of no use: " + refused.getMessage()));
      return true;
    }
  }

  /** The connection has ended, and whatever becomes of the piece no longer counts. */
  void orphan() {
    orphaned = true;
    if (memory != null) {
      memory.close();
    }
    if (sink != null && request.state() != Request.State.DONE) {
      connection.rail.reclaimer.discard(tag);
    }
    connection.rail.reclaimer.add(this);
  }

  /** The region's release covers a grant too, of which the request knows nothing. */
  @Override
  public boolean releaseIfFree() {
    if (memory != null && !RawMemory.isReleased(memory)) {
      return false;
    }
    try {
      if (!connection.peer.hasEnded()) {
        connection.rail.counters.retries++;
        connection.peer.counters.retries++;
      }
      if (sink != null) {
        connection.peer.inbox.rendezvous.again(sink, offset, length);
      }
    } catch (RuntimeException | Error thrown) {
      connection.peer.drop(thrown);
    }
    letGo();
    return true;
  }

  private void complete() {
    if (orphaned) {
      return;
    }
    FabricException failure = request.failure();
    if (failure == null && sink != null && grant.length == 0 && request.length() != length) {
      failure = new FabricException("A piece came short.");
    }
    if (failure != null) {
      connection.fail(failure);
      return;
    }
    TrafficCounters counters = connection.rail.counters;
    counters.pieces++;
    connection.peer.counters.pieces++;
    if (sink != null) {
      counters.received(length);
      connection.inbound.arrived(length, askedAt, connection.peer.engine.now());
      connection.pieceArrived();
      connection.pieces.remove(this); // It has arrived, so nothing that follows shuts it out.
      unpack(sink);
      sink.landed(length);
    } else if (holder instanceof Outgoing send) {
      counters.sent(length);
      send.served(length);
    }
    letGo();
  }

  /** Registers its bytes, or takes a buffer for them; null if that has to wait. */
  private @Nullable Region take(Ranges ranges, Packing buffers) {
    Slice direct = ranges.contiguous(offset, length);
    memory = direct == null ? buffers.take(length) : connection.rail.fabric().register(direct);
    packed = direct == null && memory != null;
    return memory;
  }

  private void giveBack(Packing buffers) {
    if (packed) {
      buffers.giveBack(length);
    }
  }

  private void unpack(Incoming arrival) {
    try {
      if (packed && !arrival.isAbandoned()) {
        arrival.destination().scatter(offset, Objects.requireNonNull(memory), 0, length);
      }
    } catch (IllegalStateException closed) {
      arrival.loseDestination(closed);
    }
  }

  private void enlist() {
    request.onComplete(ended -> connection.peer.post(this::complete));
    connection.pieces.add(this);
    if (holder != null) {
      holder.hold();
    }
  }

  private void letGo() {
    connection.pieces.remove(this);
    if (sink != null) {
      connection.pullsInFlight--;
      connection.pulledBytesInFlight -= length;
    }
    connection.peer.needsService();
    if (target != null && !connection.isDead()) {
      target.close();
    }
    if (memory != null) {
      memory.close();
    }
    giveBack(sink == null ? connection.packing : connection.unpacking);
    if (sink != null) {
      sink.pieceEnded();
    }
    if (holder != null) {
      holder.unhold();
    }
  }
}
