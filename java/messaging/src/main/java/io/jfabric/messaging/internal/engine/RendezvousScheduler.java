package io.jfabric.messaging.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.messaging.internal.local.Ranges;
import java.util.ArrayDeque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Fetches a peer's announced messages in pieces. Each connection gets a new piece when one of its
 * own has arrived, of a size that fits its measured speed; so each carries what it can.
 */
final class RendezvousScheduler {
  /** A rest below this goes with the piece before it. */
  private static final long SLIVER = 4 << 10;

  /** How many more pieces than the depth a connection takes, if they are small. */
  private static final int SMALL_PIECES = 8;

  private final Session peer;
  private final Limits limits;
  private final ArrayDeque<Incoming> active = new ArrayDeque<>();

  /** Bytes of an arrival. */
  record Range(long offset, long length) {}

  RendezvousScheduler(Session peer) {
    this.peer = peer;
    limits = peer.engine.limits;
  }

  void add(Incoming arrival) {
    active.add(arrival);
    peer.needsService();
  }

  /**
   * These bytes were on a connection that has ended. They go first, as later messages wait for
   * them.
   */
  void again(Incoming arrival, long offset, long length) {
    if (!arrival.isAbandoned()) {
      if (arrival.again == null) {
        arrival.again = new ArrayDeque<>();
      }
      arrival.again.add(new Range(offset, length));
      active.addFirst(arrival);
    }
  }

  void schedule() {
    while (!active.isEmpty()) {
      Incoming arrival = active.element();
      ArrayDeque<Range> again = arrival.again;
      Range lost = again == null ? null : again.peek();
      long offset = lost == null ? arrival.pulled : lost.offset();
      long left = lost == null ? arrival.size - offset : lost.length();
      if (left == 0 || arrival.isAbandoned()) {
        active.remove();
        continue;
      }
      Borrower borrower = peer.inbox.borrower;
      boolean borrows = lost == null && borrower.serves(arrival);
      RailConnection connection = borrows ? null : leastLoaded();
      if (borrows ? !borrower.hasRoom(arrival) : connection == null) {
        return;
      }
      if (!arrival.hasPlace()) {
        ((Call) Objects.requireNonNull(arrival.receiver)).allocate(arrival);
        continue;
      }
      long length =
          connection == null
              ? Math.min(left, limits.piece)
              : lengthFor(connection, arrival.size, left);
      if (arrival.starts != null) {
        length = Ranges.cut(arrival.starts, offset, length, limits.rendezvous);
      }
      try {
        if (connection == null) {
          borrower.ask(arrival, offset, length);
        } else if (!connection.pull(arrival, offset, length)) {
          peer.needsRoom();
          return;
        }
      } catch (IllegalStateException | FabricException unusable) {
        arrival.loseDestination(unusable);
        continue;
      }
      if (again == null || lost == null) {
        arrival.pulled += length;
      } else {
        again.remove();
        if (length < left) {
          again.addFirst(new Range(offset + length, left - length));
        }
      }
    }
  }

  void clear() {
    active.clear();
  }

  private @Nullable RailConnection leastLoaded() {
    RailConnection best = null;
    double bestWait = Double.MAX_VALUE;
    for (RailConnection connection : peer.routes.up) {
      double wait =
          (double) (connection.pulledBytesInFlight + 1) / (double) connection.inbound.speed();
      if (wait < bestWait
          && connection.pullsInFlight < SMALL_PIECES * limits.depth
          && connection.pulledBytesInFlight <= (limits.depth - 1) * pieceSize(connection)) {
        best = connection;
        bestWait = wait;
      }
    }
    return best;
  }

  private long pieceSize(RailConnection connection) {
    return connection instanceof SelfConnection
        ? limits.piece
        : Math.min(limits.piece, connection.inbound.pieceSize());
  }

  /** No connection takes more of a message at once than its share of the connections' speed. */
  private long lengthFor(RailConnection connection, long size, long left) {
    double all = 0;
    for (RailConnection each : peer.routes.up) {
      all += (double) each.inbound.speed();
    }
    long share = (long) Math.ceil((double) size * ((double) connection.inbound.speed() / all));
    long length = Math.min(pieceSize(connection), Math.max(share, SLIVER));
    return left - length < SLIVER ? Math.min(left, limits.piece) : length;
  }
}
