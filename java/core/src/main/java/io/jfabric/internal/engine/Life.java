package io.jfabric.internal.engine;

import io.jfabric.CancelledException;
import io.jfabric.FabricException;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.UnavailableException;
import io.jfabric.internal.control.ControlConnection;
import io.jfabric.internal.events.ConnectEvent;
import io.jfabric.internal.events.PeerLostEvent;
import io.jfabric.internal.events.Recorder;
import io.jfabric.internal.support.Log;
import io.jfabric.internal.support.Timer;
import io.jfabric.internal.text.Units;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Where a connection stands, and how it ends. A loss first dooms it, and takes effect a moment
 * later: news comes over two paths, and what the peer sent last may be on the slower.
 */
final class Life extends Timer {
  /** For data that is a little behind the bad news. */
  static final long DATA_LINGER = TimeUnit.MILLISECONDS.toNanos(20);

  /** For a goodbye, which the control thread may bring late on a busy machine. */
  static final long GOODBYE_LINGER = TimeUnit.MILLISECONDS.toNanos(250);

  final RequestImpl connected;

  @Nullable ControlConnection control;

  private final Engine engine;
  private final EndpointImpl endpoint;
  private final List<Consumer<? super PeerLostException>> onLost = new ArrayList<>(0);
  private final List<Runnable> onAdmitted = new ArrayList<>(0);
  private final @Nullable ConnectEvent event = Recorder.isStarted() ? ConnectEvent.start() : null;
  private @Nullable Op connecting;
  private boolean admitted;
  private boolean closedHere;
  private boolean lostFirst;
  private boolean released;
  private long refusals;
  private long complainAt;
  private boolean complained;
  private @Nullable PeerLostException loss;
  private @Nullable FabricException endCause;

  Life(Engine engine, EndpointImpl endpoint) {
    this.engine = engine;
    this.endpoint = endpoint;
    connected = new RequestImpl(engine, false);
    Driver driver =
        new Driver(engine) {
          @Override
          void interrupt(Op op, FabricException cause) {
            connectFailed(cause);
          }
        };
    connecting = engine.operations.begin(Kind.CONNECT, driver, connected, endpoint);
  }

  boolean isOpen() {
    return !closedHere && loss == null && endCause == null;
  }

  boolean isClosedHere() {
    return closedHere;
  }

  boolean isConnecting() {
    return connecting != null;
  }

  boolean isDoomed() {
    return loss != null;
  }

  boolean isDown() {
    return endCause != null;
  }

  /** Whether it is down for the application, while what was reported done is still on its way. */
  boolean isLingering() {
    return endCause != null && !released;
  }

  /** Whether the library's connection is given up too. */
  boolean isReleased() {
    return released;
  }

  /** What operations fail with, once the connection is down. */
  @Nullable FabricException endCause() {
    return endCause;
  }

  /** Whether the peer closed in order, and so has flushed and sent all that it will. */
  boolean peerClosed() {
    return loss != null && loss.isGraceful();
  }

  /** Whether the peer's process or worker has ended the connection, and so starts nothing more. */
  boolean peerHasStopped() {
    return control != null && control.peerHasStopped();
  }

  /** Lets the peer pause for the whole liveness timeout from now, whenever it last was heard. */
  void bePatient() {
    if (control != null) {
      control.bePatient();
    }
  }

  void onAdmitted(Runnable callback) {
    onAdmitted.add(callback);
    if (admitted) {
      admit();
    }
  }

  void admit() {
    admitted = true;
    onAdmitted.forEach(engine.callbacks::later);
    onAdmitted.clear();
  }

  void connectSucceeded() {
    admit();
    endConnecting(null);
  }

  void connectFailed(FabricException cause) {
    if (!isDown()) {
      lostFirst = !closedHere;
      loss = Failures.lost(endpoint, "it was never reached.", cause);
      tearDown(cause, false);
    }
  }

  /**
   * The library still asks to retry the first operation, and would for ever. That is no loss, since
   * a peer that is too busy to poll looks the same as one behind a firewall.
   */
  void firstContactRefused() {
    long now = engine.control.coarseNanos();
    if (refusals++ == 0) {
      complainAt = now + Units.nanos(engine.fabric.option(Option.CONNECT_TIMEOUT));
    } else if (!complained && now - complainAt >= 0) {
      complained = true;
      Log.warn(
          "No data has reached the peer %s in %s. Either its worker does not poll, or its data address cannot be reached: check firewalls, and the option device on both sides. %s"
              .formatted(
                  endpoint.name,
                  Units.duration(engine.fabric.option(Option.CONNECT_TIMEOUT)),
                  endpoint.describe()));
    }
  }

  void onLost(Consumer<? super PeerLostException> callback) {
    if (isDown()) {
      report(callback);
    } else {
      onLost.add(callback);
    }
  }

  /** The control connection has ended. */
  void controlEnded(FabricException cause) {
    if (isConnecting()) {
      connectFailed(cause);
    } else if (endCause != null) {
      tearDown(endCause, cause instanceof PeerLostException lost && lost.isGraceful());
    } else if (cause instanceof PeerLostException lost) {
      // After a goodbye, only confirmations of this side's own operations can be on their way.
      boolean awaited = endpoint.outgoing > 0;
      doom(lost, lost.isGraceful() ? (awaited ? GOODBYE_LINGER : 0) : DATA_LINGER);
    }
  }

  /** The library reports a loss; returns what the operation that met it fails with. */
  FabricException libraryFailed(PeerLostException cause) {
    if (endCause != null) {
      if (!released) {
        engine.timers.scheduleByLatest(this, 0);
      }
      return endCause;
    }
    doom(cause, control == null ? DATA_LINGER : GOODBYE_LINGER);
    return loss != null && loss.isGraceful() ? loss : cause;
  }

  /** Starts no more operations, and ends the connection from a poll, within the given time. */
  void doom(PeerLostException cause, long lingerNanos) {
    if (isDown()) {
      return;
    }
    if (loss == null) {
      lostFirst = !closedHere;
    }
    // Only the control connection's own goodbye can explain away what the library reported.
    if (loss == null || (cause.isGraceful() && !loss.nativeCall().isEmpty())) {
      loss = cause;
    }
    endpoint.lane.suspend();
    engine.timers.scheduleByLatest(this, lingerNanos);
  }

  /** Refuses further operations, and gives up unread bytes. */
  void closeHere() {
    closedHere = true;
    StreamImpl stream = endpoint.streamIfUsed();
    if (stream != null && isDown()) {
      stream.receiver.discard();
    }
  }

  void abort() {
    closeHere();
    if (!isDown()) {
      tearDown(cancellation("aborted"), false);
    }
  }

  CancelledException cancellation(String how) {
    return new CancelledException(
        "Cancelled, because the endpoint to " + endpoint.name + " was " + how + ".");
  }

  @Override
  public void expire() {
    PeerLostException cause = loss;
    if (endCause != null) {
      tearDown(endCause, false);
      return;
    }
    if (cause == null) {
      return;
    }
    if (isConnecting()) {
      String why = "Cannot connect to %s. Check that it listens there. %s";
      connectFailed(
          new UnavailableException(
              why.formatted(endpoint.name, cause.getMessage()),
              cause.nativeCall(),
              cause.nativeCode(),
              cause));
    } else {
      if (!cause.isGraceful()) {
        countLoss(cause);
      }
      tearDown(cause, cause.isGraceful());
    }
  }

  /**
   * Ends the connection and all that is on it. Never called from inside a driver.
   *
   * @param orderly whether both sides are done with each other's memory
   */
  void tearDown(FabricException cause, boolean orderly) {
    if (released) {
      return;
    }
    if (!orderly && !isDown() && endpoint.origin == EndpointImpl.Origin.ADDRESS) {
      endpoint.link.announceEnd();
    }
    released = true;
    engine.timers.cancel(this);
    endpoint.lane.fail(cause);
    if (!isDown()) {
      endForApplication(cause, orderly);
    }
    interrupt(Op::isOwn, cause);
    endpoint.regions.connectionEnded();
    engine.carrier.connectionEnded(endpoint, orderly);
    engine.credits.connectionEnded(endpoint);
    engine.endpoints.remove(endpoint);
    // The goodbye goes first, so that it is there when the peer's library notices.
    if (control != null) {
      control.close(orderly);
    }
    engine.quarantine.letGo(endpoint, orderly);
    endpoint.closing.connectionEnded(cause, orderly);
    onLost.forEach(this::report);
    onLost.clear();
  }

  /** Ends the application's operations, and leaves the connection to the engine's own frames. */
  void endForApplication(FabricException cause, boolean orderly) {
    endCause = cause;
    endpoint.lane.suspend();
    endConnecting(cause);
    StreamImpl stream = endpoint.streamIfUsed();
    if (stream != null) {
      stream.receiver.connectionEnded();
    }
    endpoint.grants.connectionEnded(cause, orderly);
    interrupt(op -> !op.isOwn(), cause);
    endpoint.oneSided.connectionEnded(cause);
    engine.endpoints.hide(endpoint);
  }

  String words() {
    if (loss != null && lostFirst) {
      return "lost (" + loss.getMessage() + ")";
    }
    if (closedHere) {
      return isDown() ? "closed" : "closing";
    }
    return isConnecting() ? "connecting" : "open";
  }

  private void interrupt(Predicate<Op> chosen, FabricException cause) {
    engine.operations.forEach(
        op -> {
          if (op.endpoint == endpoint && op.kind.role != Kind.Role.MILESTONE && chosen.test(op)) {
            op.driver.interrupt(op, cause);
          }
        });
  }

  private void countLoss(PeerLostException cause) {
    engine.counters.peersLost++;
    if (Recorder.isStarted()) {
      PeerLostEvent.emit(engine.fabric.transport(), engine.name, endpoint.name, cause);
    }
  }

  private void report(Consumer<? super PeerLostException> callback) {
    PeerLostException cause = loss;
    if (cause != null && lostFirst) {
      engine.callbacks.later(() -> callback.accept(cause));
    }
  }

  private void endConnecting(@Nullable FabricException failure) {
    Op op = connecting;
    connecting = null;
    if (op != null) {
      engine.operations.end(op, failure);
      if (event != null) {
        event.finish(engine.fabric.transport(), engine.name, endpoint.name, failure);
      }
    }
  }
}
