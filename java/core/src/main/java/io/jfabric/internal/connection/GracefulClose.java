package io.jfabric.internal.connection;

import io.jfabric.CancelledException;
import io.jfabric.FabricException;
import io.jfabric.PeerLostException;
import io.jfabric.TimedOutException;
import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.op.Driver;
import io.jfabric.internal.op.Kind;
import io.jfabric.internal.op.Operation;
import io.jfabric.internal.op.Operations;
import io.jfabric.internal.op.RequestImpl;
import io.jfabric.internal.poll.Poller;
import io.jfabric.internal.poll.Waiting;
import io.jfabric.internal.support.Timers;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The graceful close of a connection: operations finish, grants come back, writes are flushed, and
 * the peer confirms a last frame, which follows all else.
 *
 * <p>When its time is up, the application's operations are cancelled. If the peer has yet to
 * confirm some that were reported done, the connection lingers for it, as a socket does.
 */
public final class GracefulClose extends Driver {

  private final WorkerConfig config;
  private final Poller poller;
  private final Timers timers;
  private final Connection connection;
  private final IntSupplier step = this::advance;
  private Stage stage = Stage.DRAINING;
  private @Nullable RequestImpl request;
  private @Nullable Operation op;
  private @Nullable FabricException outcome;
  private @Nullable Linger linger;
  private boolean peerAsked;
  private boolean confirmed;

  private enum Stage {
    DRAINING,
    FLUSHING,
    CONFIRMING,
    /** Operations or grants were given up, so the peer will see a loss. */
    BROKEN_OFF
  }

  GracefulClose(WorkerConfig config, Poller poller, Operations operations, Connection connection) {
    super(operations);
    this.config = config;
    this.poller = poller;
    timers = poller.timers;
    this.connection = connection;
  }

  public RequestImpl start(long nanos) {
    if (request != null) {
      return request;
    }
    RequestImpl started = operations.newSingleUseRequest();
    request = started;
    Operation close = operations.begin(Kind.CLOSE, this, started, connection);
    connection.closeLocally();
    if (connection.isDown()) {
      operations.complete(close, outcome);
    } else {
      op = close;
      timers.schedule(close, nanos);

      connection.bePatient();
      connection.tell(ConnectionListener::closing);
      advance();
    }
    return started;
  }

  /** The request, for a caller that comes after the worker's close. */
  public RequestImpl afterWorker() {
    if (request == null) {
      throw poller.guard.closed();
    }
    return request;
  }

  public void closeAndWait(Waiting waiting) {
    start(config.closeNanos);
    if (poller.isPolling()) {
      return;
    }
    try {
      if (op != null) {
        waiting.until(() -> op == null, config.closeNanos);
      }
      force();
      // Receives that watch this endpoint end a poll later, and so do the callbacks of all.
      RequestImpl close = afterWorker();
      waiting.until(() -> connection.waiting == 0 && close.getAsBoolean(), 2 * Driver.CANCEL_NANOS);
    } catch (CancelledException interrupted) {
      force();
    }
  }

  /** Takes the steps that are possible now, and counts them. Each poll does so until the end. */
  private int advance() {
    int steps = connection.isClosed() ? 0 : takeSteps();
    if (!connection.isClosed()) {
      poller.retryLater(step);
    }
    return steps;
  }

  private int takeSteps() {
    Confirmation confirmation = connection.confirmation;
    if (stage == Stage.BROKEN_OFF) {
      if (confirmation.isPending()) {
        return 0;
      }
      connection.tearDown(connection.cancellation("closed"), false);
      return 1;
    }
    if (stage == Stage.DRAINING && !isQuiet() && !connection.hasFailed()) {
      // The close may time out, and then need not linger for what is confirmed by then.
      confirmation.askUnlessPending();
    }
    int steps = 0;
    while (!connection.isClosed() && isQuiet() && (stage != Stage.CONFIRMING || confirmed)) {
      steps++;
      if (stage == Stage.DRAINING) {
        stage = Stage.FLUSHING;
        if (connection.used) {
          connection.protocols.flushQuietly(connection.origin == Connection.Origin.FOREIGN, null);
        }
      } else if (stage == Stage.FLUSHING) {
        stage = Stage.CONFIRMING;
        askPeer();
      } else {
        connection.tearDown(connection.cancellation("closed"), true);
      }
    }
    return steps;
  }

  /** The peer has finished, and asks whether all has arrived. */
  void peerCloses() {
    peerAsked = true;
    // If both sides close, this one first finishes its own operations, and answers then.
    if (request == null || stage == Stage.CONFIRMING || stage == Stage.BROKEN_OFF) {
      connection.link.send(Link.CLOSED, 0);
    }
    if (request == null) {
      connection.markFailed(
          new PeerLostException("The peer " + connection.name + " closed its end.", true),
          Connection.GOODBYE_LINGER);
    }
  }

  void peerConfirmed() {
    confirmed = stage == Stage.CONFIRMING;
  }

  void connectionEnded(FabricException cause, boolean orderly) {
    // A peer that had asked to close, and was answered, may go without a further word.
    boolean bothDone = peerAsked && stage == Stage.CONFIRMING && cause instanceof PeerLostException;
    if (outcome == null && !orderly && !bothDone) {
      outcome = cause;
    }
    if (linger != null) {
      timers.cancel(linger);
    }

    completeRequest();
  }

  /** Ends the application's part now, and the connection once the peer has what was done. */
  void stop(FabricException cause) {
    connection.closeLocally();
    if (op == null || connection.hasFailed() || !connection.confirmation.isNeeded()) {
      connection.tearDown(cause, connection.peerClosed());
      return;
    }
    boolean whole = !hasUnfinished();
    outcome = outcome == null ? cause : outcome;
    connection.linger(cause);
    completeRequest();
    linger = new Linger(config, timers, connection, () -> connection.tearDown(cause, false));
    // Now, since it needs the pool, which closes with the fabric.
    connection.link.introduceIfUnknown();
    if (!whole) {
      stage = Stage.BROKEN_OFF;
      connection.confirmation.ask();
      // With this the peer sees the loss, even if this worker is not polled again.
      connection.protocols.flushQuietly(false, (flush, failure) -> connection.link.announceEnd());
    }
  }

  @Override
  public void interrupt(Operation close, FabricException cause) {
    force();
  }

  private void force() {
    if (connection.isDown()) {
      return;
    }
    if (connection.hasFailed()) {
      connection.failNow();
    } else {
      outcome =
          new TimedOutException(
              "Closing the endpoint to %s timed out with %s operations unfinished, and was forced. The peer's worker must poll for a graceful close."
                  .formatted(connection.name, connection.outgoing));
      stop(connection.cancellation("closed"));
    }
  }

  private void completeRequest() {
    Operation close = op;
    op = null;
    if (close != null) {
      operations.complete(close, outcome);
    }
  }

  /** Whether the application has an operation or a grant that the peer would miss. */
  private boolean hasUnfinished() {
    boolean[] found = {connection.isCloseDelayed()};
    operations.forEach(
        connection, other -> found[0] |= other.kind.role == Kind.Role.OUTGOING && !other.isOwn());
    return found[0];
  }

  private boolean isQuiet() {
    return connection.outgoing == 0 && !connection.isCloseDelayed() && !connection.hasFailed();
  }

  private void askPeer() {
    Link link = connection.link;
    // Without a control connection, this frame is the only way to say goodbye.
    boolean needed =
        connection.used
            || connection.confirmation.isPending()
            || peerAsked
            || (connection.origin == Connection.Origin.ADDRESS && link.isKnown());
    confirmed = !needed || !link.exists() || link.isLoop();
    if (!confirmed) {
      connection.credit.report();
      link.send(Link.CLOSE, 0);
      if (peerAsked) {
        link.send(Link.CLOSED, 0);
      }
    }
  }
}
