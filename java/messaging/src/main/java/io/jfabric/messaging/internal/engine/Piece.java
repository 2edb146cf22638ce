package io.jfabric.messaging.internal.engine;

import io.jfabric.Access;
import io.jfabric.FabricException;
import io.jfabric.Match;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.unsafe.RawMemory;
import org.jspecify.annotations.Nullable;

/**
 * Part of a rendezvous on one lane, at its sink or at its source. It registers just its own bytes
 * with the rail, while earlier pieces move, and holds its operation until the library has let go.
 */
final class Piece implements Runnable, Reclaimer.Held {
  private static final byte[] NO_GRANT = {};

  private final NetworkLane lane;
  private final Region memory;
  private final int tag;
  private final Request request;
  private final @Nullable Op holder;
  private final long askedAt;
  private @Nullable Arrival sink;
  private long offset;
  private byte[] grant = NO_GRANT;
  private @Nullable RemoteRegion target;
  private boolean submitted;
  private boolean orphaned;

  private Piece(NetworkLane lane, Slice bytes, int tag, @Nullable Op holder) {
    this.lane = lane;
    this.tag = tag;
    this.holder = holder;
    memory = lane.rail().fabric().register(bytes);
    askedAt = lane.peer.engine.now();
    request = lane.station.worker.newRequest();
  }

  /** Prepares to receive, and asks the peer to send; false if the worker has no room. */
  static boolean pull(NetworkLane lane, Arrival arrival, long offset, long length) {
    Slice bytes = arrival.destination().slice(arrival.intoOffset + offset, length);
    Piece piece = new Piece(lane, bytes, lane.rail().nextTag(), arrival.receiver);
    boolean put = lane.rail().takesPuts() && lane.endpoint.isOpen();
    try {
      if (put) {
        piece.grant = piece.memory.grant(lane.endpoint, Access.WRITE).toBytes();
      }
      Match match = Match.tag(piece.tag).unlessLost(lane.endpoint);
      piece.submitted =
          lane.station.worker.tryReceive(piece.request, piece.memory, 0, put ? 0 : length, match);
    } finally {
      if (!piece.submitted) {
        piece.memory.close();
      }
    }
    if (!piece.submitted) {
      lane.rail().tally.stalls++;
      return false;
    }
    piece.sink = arrival;
    piece.offset = offset;
    piece.enlist();
    arrival.pieces++;
    lane.pullsInFlight++;
    lane.pulledBytesInFlight += length;
    lane.peer.outbox.pull(arrival.id, arrival.base + offset, length, lane, piece.tag, piece.grant);
    return true;
  }

  /** Answers a pull. */
  static void serve(
      NetworkLane lane, Outgoing send, long offset, long length, int tag, byte[] grant) {
    Piece piece = new Piece(lane, send.source().slice(offset, length), tag, send);
    piece.grant = grant;
    piece.enlist();
    lane.serve(piece);
  }

  boolean belongsTo(Op operation) {
    return operation.equals(holder);
  }

  boolean belongsTo(Arrival arrival) {
    return arrival.equals(sink);
  }

  /** False if the worker has no room. */
  boolean trySend() {
    long length = memory.length();
    try {
      if (grant.length == 0) {
        submitted = lane.endpoint.trySend(request, memory, 0, length, tag);
      } else {
        if (target == null) {
          target = lane.endpoint.remoteRegion(grant);
        }
        submitted = lane.endpoint.tryPutAndNotify(request, memory, 0, length, target, 0, tag);
      }
      return submitted;
    } catch (FabricException | IllegalArgumentException | IndexOutOfBoundsException refused) {
      lane.fail(new FabricException("The peer's grant is of no use: " + refused.getMessage()));
      return true;
    }
  }

  /** The lane has ended, and whatever becomes of the piece no longer counts. */
  void orphan() {
    orphaned = true;
    memory.close();
    if (sink != null && request.state() != Request.State.DONE) {
      lane.station.reclaimer.discard(tag);
    }
    lane.station.reclaimer.add(this);
  }

  /** The region's release covers a grant too, of which the request knows nothing. */
  @Override
  public boolean releaseIfFree() {
    if (!RawMemory.isReleased(memory)) {
      return false;
    }
    try {
      if (!lane.peer.hasEnded()) {
        lane.rail().tally.retries++;
        lane.peer.tally.retries++;
      }
      if (sink != null) {
        lane.peer.inbox.puller.again(sink, offset, length());
      }
    } catch (RuntimeException | Error thrown) {
      lane.peer.drop(thrown);
    }
    letGo();
    return true;
  }

  /** The request has ended. */
  @Override
  public void run() {
    try {
      if (!orphaned) {
        complete();
      }
    } catch (RuntimeException | Error thrown) {
      lane.peer.drop(thrown);
    }
  }

  private void complete() {
    FabricException failure = request.failure();
    if (failure == null && sink != null && grant.length == 0 && request.length() != length()) {
      failure = new FabricException("A piece came short.");
    }
    if (failure != null) {
      lane.fail(failure);
      return;
    }
    Tally tally = lane.rail().tally;
    tally.pieces++;
    lane.peer.tally.pieces++;
    if (sink != null) {
      tally.received(length());
      lane.inbound.arrived(length(), askedAt, lane.peer.engine.now());
      lane.pieceArrived();
      sink.landed(length());
    } else if (holder instanceof Outgoing send) {
      tally.sent(length());
      send.served(length());
    }
    letGo();
  }

  private long length() {
    return memory.length();
  }

  private void enlist() {
    request.onComplete(ended -> lane.peer.engine.post(this));
    lane.pieces.add(this);
    if (holder != null) {
      holder.hold();
    }
  }

  private void letGo() {
    lane.pieces.remove(this);
    if (sink != null) {
      lane.pullsInFlight--;
      lane.pulledBytesInFlight -= length();
    }
    lane.peer.needsService();
    if (target != null && !lane.isDead()) {
      target.close();
    }
    memory.close();
    if (sink != null) {
      sink.pieceEnded();
    }
    if (holder != null) {
      holder.unhold();
    }
  }
}
