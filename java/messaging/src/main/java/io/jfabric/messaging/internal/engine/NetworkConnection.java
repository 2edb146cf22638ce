package io.jfabric.messaging.internal.engine;

import io.jfabric.CancelledException;
import io.jfabric.Endpoint;
import io.jfabric.FabricException;
import io.jfabric.PeerLostException;
import io.jfabric.TimedOutException;
import io.jfabric.internal.text.Units;
import io.jfabric.messaging.internal.engine.FramePool.Chunk;
import io.jfabric.messaging.internal.local.Packing;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.LinkedHashSet;
import java.util.Set;

/** One connection over a rail. It is never revived: a restart makes a new one. */
final class NetworkConnection extends RailConnection {
  /** A piece takes longer than a heartbeat, so it gets this many times the rail's timeout. */
  private static final int PIECE_PATIENCE = 5;

  final RailImpl rail;
  final Endpoint endpoint;
  final Routes.Route route;
  final boolean dialled;
  final Set<Piece> pieces = new LinkedHashSet<>();
  final Packing packing;
  final Packing unpacking;

  /** Whether the core's handshake has ended, so that the peer's process is known to be there. */
  boolean reached;

  private final ArrayDeque<Piece> unsentPieces = new ArrayDeque<>();
  private boolean up;
  private boolean dead;
  private long age;
  private long silence;
  private long pieceWait;

  NetworkConnection(Session peer, Endpoint endpoint, Routes.Route route, boolean dialled) {
    super(peer, route.rail.mbitPerSecond());
    rail = route.rail;
    this.endpoint = endpoint;
    this.route = route;
    this.dialled = dialled;
    reached = !dialled;
    packing = new Packing(peer.engine.packingBudget, rail.fabric());
    unpacking = new Packing(peer.engine.packingBudget, rail.fabric());
  }

  /** Enters the connection wherever events look for it. */
  NetworkConnection enlist() {
    peer.engine.registry.add(this);
    endpoint.attach(this).onLost(lost -> peer.post(() -> fail(lost)));
    return this;
  }

  boolean isUp() {
    return up && !dead;
  }

  boolean isDead() {
    return dead;
  }

  /** Sends this side's greeting. */
  void greet(int step) {
    try {
      rail.greet(endpoint, peer.greeting(step, rail, number));
    } catch (FabricException refused) {
      fail(refused);
    }
  }

  @Override
  RailImpl rail() {
    return rail;
  }

  @Override
  long latencyNanos() {
    return rail.device.latencyNanos();
  }

  @Override
  boolean transmit(Chunk chunk, long at, int length, long sequence, boolean now) {
    return rail.send(this, chunk, at, length, sequence, now);
  }

  /** The first thing heard proves both directions, since it answers a greeting. */
  @Override
  void heard() {
    if (dead) {
      // It did work, if this is the first that was heard of it.
      route.proven = true;
      peer.connectionUp();
      return;
    }
    silence = 0;
    peer.routes.heard();
    if (!up) {
      up = true;
      peer.routes.connectionUp(this);
    }
  }

  @Override
  boolean pull(Incoming arrival, long offset, long length) {
    return Piece.pull(this, arrival, offset, length);
  }

  void pieceArrived() {
    pieceWait = 0;
    heard();
  }

  /** Sends a piece that the peer has pulled, at the end of this turn or when there is room. */
  void serve(Piece piece) {
    unsentPieces.add(piece);
    peer.needsService();
  }

  void sendPieces() {
    while (!unsentPieces.isEmpty()) {
      Piece piece = unsentPieces.remove();
      if (!piece.trySend()) {
        unsentPieces.addFirst(piece);
        rail.counters.stalls++;
        peer.needsRoom();
        return;
      }
    }
  }

  /**
   * Watches the connection's health. A peer that is heard on no connection may only be busy, and
   * the core's own heartbeat tells whether it lives. So silence counts only while the peer is
   * heard.
   */
  void tick(long elapsed, boolean peerIsHeard) {
    Limits limits = peer.engine.limits;
    age += elapsed;
    if (peerIsHeard) {
      silence += elapsed;
      pieceWait = pullsInFlight == 0 ? 0 : pieceWait + elapsed;
    }
    if (!up) {
      long patience = Units.nanos(limits.connectTimeout);
      if (age > patience || silence > Math.max(limits.railTimeout, patience / 5)) {
        fail(new TimedOutException("The peer's messenger did not answer on this rail."));
      }
    } else if (silence > limits.railTimeout) {
      fail(new TimedOutException("The rail fell silent."));
    } else if (pieceWait / PIECE_PATIENCE > limits.railTimeout) {
      fail(new TimedOutException("A piece did not arrive."));
    }
  }

  void fail(FabricException cause) {
    if (dead) {
      return;
    }
    if (cause instanceof PeerLostException lost && lost.isGraceful() && peer.hasSaidBye()) {
      peer.closed();
      return;
    }
    if (up) {
      String text = "Rail " + rail().name() + " to " + peer + " failed: " + cause.getMessage();
      Engine.LOG.log(cause instanceof TimedOutException ? Level.WARNING : Level.DEBUG, text);
    }
    end(cause, false);
  }

  /** Ends the connection on purpose. */
  void restart(String why) {
    if (!dead) {
      end(new CancelledException("The connection was dropped, as " + why + "."), false);
    }
  }

  /** Ends the connection of a peer that has ended; gracefully, to let its last frames out. */
  void retire(boolean gracefully) {
    if (!dead) {
      end(new CancelledException("The peer has ended."), gracefully);
    }
  }

  private void end(FabricException cause, boolean gracefully) {
    dead = true;
    unsentPieces.clear();
    if (gracefully) {
      // A close that was forced has had its time. The core lingers for the frames all the same.
      endpoint.startClose(peer.hasEndedInOrder() ? peer.engine.limits.closeTimeout : Duration.ZERO);
    } else {
      endpoint.abort();
    }
    pieces.forEach(Piece::orphan);
    if (up && !peer.hasEndedInOrder()) {
      rail.receives.cancelAll();
    }
    peer.routes.connectionEnded(this, up, cause);
  }

  @Override
  public String toString() {
    return "%s: %s, %s Mbit/s in, %s Mbit/s out, %s pieces in flight"
        .formatted(
            rail(),
            up ? "up" : "connecting",
            inbound.speed() / 125_000,
            outboundSpeed / 125_000,
            pieces.size());
  }
}
