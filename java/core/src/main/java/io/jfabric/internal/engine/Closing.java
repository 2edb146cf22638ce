package io.jfabric.internal.engine;

import io.jfabric.CancelledException;
import io.jfabric.FabricException;
import io.jfabric.PeerLostException;
import io.jfabric.TimedOutException;
import org.jspecify.annotations.Nullable;

/**
 * The graceful close of a connection: operations finish, grants come back, writes are flushed, and
 * the peer confirms a last frame, which follows all else.
 *
 * <p>When its time is up, the application's operations are cancelled. If the peer has yet to
 * confirm some that were reported done, the connection lingers for it, as a socket does.
 */
final class Closing extends Driver {
  final EndpointImpl endpoint;
  private Stage stage = Stage.DRAINING;
  private @Nullable RequestImpl request;
  private @Nullable Op op;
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

  Closing(Engine engine, EndpointImpl endpoint) {
    super(engine);
    this.endpoint = endpoint;
  }

  RequestImpl start(long nanos) {
    if (request != null) {
      return request;
    }
    RequestImpl started = new RequestImpl(engine, false);
    request = started;
    Op close = engine.operations.begin(Kind.CLOSE, this, started, endpoint);
    endpoint.life.closeHere();
    if (endpoint.life.isDown()) {
      engine.operations.end(close, outcome);
    } else {
      op = close;
      engine.timers.schedule(close, nanos);
      engine.endpoints.closingBegan(this);
      endpoint.life.bePatient();
      endpoint.grants.revokeAll();
      advance();
    }
    return started;
  }

  /** The request, for a caller that comes after the worker's close. */
  RequestImpl afterWorker() {
    if (request == null) {
      throw engine.guard.closed();
    }
    return request;
  }

  void closeAndWait() {
    start(engine.closeNanos);
    if (engine.progress.isPolling()) {
      return;
    }
    try {
      if (op != null) {
        engine.waiting.until(() -> op == null, engine.closeNanos);
      }
      force();
      // Receives that watch this endpoint end a poll later, and so do the callbacks of all.
      RequestImpl close = afterWorker();
      engine.waiting.until(
          () -> endpoint.waiting == 0 && close.getAsBoolean(), 2 * Receives.CANCEL_NANOS);
    } catch (CancelledException interrupted) {
      force();
    }
  }

  /** Takes the steps that are possible now, and counts them. */
  int advance() {
    Life life = endpoint.life;
    Confirmation confirmation = endpoint.confirmation;
    if (stage == Stage.BROKEN_OFF) {
      if (confirmation.isPending()) {
        return 0;
      }
      life.tearDown(life.cancellation("closed"), false);
      return 1;
    }
    if (stage == Stage.DRAINING && !isQuiet() && !life.isDoomed()) {
      // The close may time out, and then need not linger for what is confirmed by then.
      confirmation.askUnlessPending();
    }
    int steps = 0;
    while (!life.isReleased() && isQuiet() && (stage != Stage.CONFIRMING || confirmed)) {
      steps++;
      if (stage == Stage.DRAINING) {
        stage = Stage.FLUSHING;
        if (endpoint.used) {
          endpoint.oneSided.flushQuietly(endpoint.origin == EndpointImpl.Origin.FOREIGN, null);
        }
      } else if (stage == Stage.FLUSHING) {
        stage = Stage.CONFIRMING;
        askPeer();
      } else {
        life.tearDown(life.cancellation("closed"), true);
      }
    }
    return steps;
  }

  /** The peer has finished, and asks whether all has arrived. */
  void peerCloses() {
    peerAsked = true;
    // If both sides close, this one first finishes its own operations, and answers then.
    if (request == null || stage == Stage.CONFIRMING || stage == Stage.BROKEN_OFF) {
      endpoint.link.sendUrgent(Link.CLOSED, 0);
    }
    if (request == null) {
      endpoint.life.doom(
          new PeerLostException("The peer " + endpoint.name + " closed its end.", true),
          Life.GOODBYE_LINGER);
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
      engine.timers.cancel(linger);
    }
    if (op != null || linger != null) {
      engine.endpoints.closingEnded(this);
    }
    endRequest();
  }

  /** Ends the application's part now, and the connection once the peer has what was done. */
  void stop(FabricException cause) {
    Life life = endpoint.life;
    life.closeHere();
    if (op == null || life.isDoomed() || !endpoint.confirmation.isNeeded()) {
      life.tearDown(cause, life.peerClosed());
      return;
    }
    boolean whole = !hasUnfinished();
    outcome = outcome == null ? cause : outcome;
    life.endForApplication(cause, false);
    endRequest();
    linger = new Linger(endpoint, () -> life.tearDown(cause, false));
    // Now, since it needs the pool, which closes with the fabric.
    endpoint.link.introduceIfUnknown();
    if (!whole) {
      stage = Stage.BROKEN_OFF;
      endpoint.confirmation.ask();
      // With this the peer sees the loss, even if this worker is not polled again.
      endpoint.oneSided.flushQuietly(false, (flush, failure) -> endpoint.link.announceEnd());
    }
  }

  @Override
  void interrupt(Op close, FabricException cause) {
    force();
  }

  private void force() {
    Life life = endpoint.life;
    if (life.isDown()) {
      return;
    }
    if (life.isDoomed()) {
      life.expire();
    } else {
      outcome =
          new TimedOutException(
              "Closing the endpoint to %s timed out with %d operations unfinished, and was forced. The peer's worker must poll for a graceful close."
                  .formatted(endpoint.name, endpoint.outgoing));
      stop(life.cancellation("closed"));
    }
  }

  private void endRequest() {
    Op close = op;
    op = null;
    if (close != null) {
      engine.operations.end(close, outcome);
    }
  }

  /** Whether the application has an operation or a grant that the peer would miss. */
  private boolean hasUnfinished() {
    boolean[] found = {!endpoint.grants.isEmpty()};
    engine.operations.forEach(
        other ->
            found[0] |=
                other.endpoint == endpoint
                    && other.kind.role == Kind.Role.OUTGOING
                    && !other.isOwn());
    return found[0];
  }

  private boolean isQuiet() {
    return endpoint.outgoing == 0 && endpoint.grants.isEmpty() && !endpoint.life.isDoomed();
  }

  private void askPeer() {
    Link link = endpoint.link;
    // Without a control connection, this frame is the only way to say goodbye.
    boolean needed =
        endpoint.used
            || endpoint.confirmation.isPending()
            || peerAsked
            || (endpoint.origin == EndpointImpl.Origin.ADDRESS && link.isKnown());
    confirmed = !needed || !link.exists() || link.isLoop();
    if (!confirmed) {
      endpoint.credit.report();
      link.sendUrgent(Link.CLOSE, 0);
      if (peerAsked) {
        link.sendUrgent(Link.CLOSED, 0);
      }
    }
  }
}
