package io.jfabric.internal.connection;

import io.jfabric.CancelledException;
import io.jfabric.FabricException;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.UnavailableException;
import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.control.ControlConnection;
import io.jfabric.internal.events.ConnectEvent;
import io.jfabric.internal.events.PeerLostEvent;
import io.jfabric.internal.memory.WorkerMemory;
import io.jfabric.internal.op.Driver;
import io.jfabric.internal.op.Failures;
import io.jfabric.internal.op.Kind;
import io.jfabric.internal.op.Operation;
import io.jfabric.internal.op.Operations;
import io.jfabric.internal.op.Peer;
import io.jfabric.internal.op.RequestImpl;
import io.jfabric.internal.poll.Poller;
import io.jfabric.internal.poll.ThreadGuard;
import io.jfabric.internal.support.Log;
import io.jfabric.internal.support.Recorder;
import io.jfabric.internal.support.Timer;
import io.jfabric.internal.text.Units;
import io.jfabric.spi.Events;
import io.jfabric.spi.Port;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One connection: its {@link ConnectionState}, and every transition. */
public final class Connection extends Peer {
  /** For data that is a little behind the bad news. */
  static final long DATA_LINGER = TimeUnit.MILLISECONDS.toNanos(20);

  /** For a goodbye, which the control thread may bring late on a busy machine. */
  static final long GOODBYE_LINGER = TimeUnit.MILLISECONDS.toNanos(250);

  final Origin origin;
  public final @Nullable InetSocketAddress remoteAddress;
  public final RequestImpl connected;
  public final Link link;
  public final SendCredit credit;
  public final Confirmation confirmation = new Confirmation(this);
  public final GracefulClose closing;
  public final Protocols protocols;
  public long peerWorkerId;

  /** What the transport of active messages keeps for this connection. */
  public @Nullable Object messageState;

  @Nullable ControlConnection control;

  /** Until the peer of a handshake is ready: its address, if the handle may have to be renewed. */
  byte @Nullable [] peerAddress;

  private final WorkerConfig config;
  private final Poller poller;
  private final Operations operations;
  private final ConnectionTable connections;
  private final Quarantine quarantine;
  private final List<ConnectionListener> listeners = new ArrayList<>();
  private final List<Consumer<? super PeerLostException>> onLost = new ArrayList<>(0);
  private final List<Runnable> onAdmitted = new ArrayList<>(0);
  private final @Nullable ConnectEvent event = Recorder.isStarted() ? ConnectEvent.start() : null;
  private final Timer failureTimer =
      new Timer() {
        @Override
        public void expire() {
          failNow();
        }
      };

  private ConnectionState state = ConnectionState.CONNECTING;
  private @Nullable Operation connecting;
  private @Nullable PeerLostException loss;
  private @Nullable FabricException endCause;

  // What the application has seen and done, whatever the state.
  private boolean admitted;
  private boolean closedLocally;
  private boolean lostFirst;

  private long refusals;
  private long complainAt;
  private boolean complained;

  /** How a connection came about. */
  public enum Origin {
    /** By a handshake, whose control connection stays. */
    HANDSHAKE,
    /** By a worker's address. */
    ADDRESS,
    /** By the library's own address or listener; the peer may not be jfabric. */
    FOREIGN
  }

  @SuppressWarnings("NullAway") // The parts use this object only once it is whole.
  Connection(
      WorkerConfig config,
      Poller poller,
      Operations operations,
      WorkerMemory buffers,
      ConnectionTable connections,
      Quarantine quarantine,
      Origin origin,
      String name,
      @Nullable InetSocketAddress remoteAddress,
      Function<Connection, Protocols> wire) {
    super(name, operations);
    this.config = config;
    this.poller = poller;
    this.operations = operations;
    this.connections = connections;
    this.quarantine = quarantine;
    this.origin = origin;
    this.remoteAddress = remoteAddress;
    link = new Link(config, operations, buffers, quarantine, this);
    credit = new SendCredit(config, this);
    closing = new GracefulClose(config, poller, operations, this);
    connected = operations.newSingleUseRequest();
    Driver driver =
        new Driver(operations) {
          @Override
          public void interrupt(Operation op, FabricException cause) {
            connectFailed(cause);
          }
        };
    connecting = operations.begin(Kind.CONNECT, driver, connected, this);
    protocols = wire.apply(this);
  }

  /** The connection of an operation that has one. */
  public static Connection of(Operation op) {
    return (Connection) Objects.requireNonNull(op.peer);
  }

  /** Enters the worker's guard, for a call that needs this side open. */
  public int enter(ThreadGuard guard) {
    int entry = guard.enter();
    if (closedLocally) {
      guard.exit(entry);
      throw new IllegalStateException("The endpoint to " + name + " is closed. Connect again.");
    }
    return entry;
  }

  public <T> T call(ThreadGuard guard, Supplier<T> action) {
    int entry = enter(guard);
    try {
      return action.get();
    } finally {
      guard.exit(entry);
    }
  }

  public void addListener(ConnectionListener listener) {
    listeners.add(listener);
  }

  public boolean isOpen() {
    return state.precedes(ConnectionState.CLOSING);
  }

  public boolean isClosedLocally() {
    return closedLocally;
  }

  public boolean isConnecting() {
    return connecting != null;
  }

  /** Whether the peer is lost, even if that has yet to take effect. */
  public boolean hasFailed() {
    return loss != null;
  }

  public boolean isDown() {
    return endCause != null;
  }

  public boolean isClosed() {
    return state == ConnectionState.CLOSED;
  }

  @Override
  public @Nullable FabricException endCause() {
    return endCause;
  }

  /** Whether the peer closed in order, and so has flushed and sent all that it will. */
  public boolean peerClosed() {
    return loss != null && loss.isGraceful();
  }

  /** Whether the peer's process or worker has ended the connection, and so starts nothing more. */
  public boolean peerHasStopped() {
    return control != null && control.peerHasStopped();
  }

  public @Nullable InetSocketAddress localAddress() {
    return control == null ? null : control.localAddress();
  }

  /** Lets the peer pause for the whole liveness timeout from now, whenever it last was heard. */
  public void bePatient() {
    if (control != null) {
      control.bePatient();
    }
  }

  public void onAdmitted(Runnable callback) {
    onAdmitted.add(callback);
    if (admitted) {
      admit();
    }
  }

  public void onLost(Consumer<? super PeerLostException> callback) {
    if (isDown()) {
      report(callback);
    } else {
      onLost.add(callback);
    }
  }

  @Override
  public FabricException libraryFailed(PeerLostException cause) {
    if (endCause != null) {
      if (!isClosed()) {
        poller.timers.scheduleByLatest(failureTimer, 0);
      }
      return endCause;
    }
    markFailed(cause, control == null ? DATA_LINGER : GOODBYE_LINGER);
    return loss != null && loss.isGraceful() ? loss : cause;
  }

  /** Starts no more operations, and ends the connection from a poll, within the given time. */
  public void markFailed(PeerLostException cause, long lingerNanos) {
    if (isDown()) {
      return;
    }
    if (loss == null) {
      lostFirst = !closedLocally;
    }
    // Only the control connection's own goodbye can explain away what the library reported.
    if (loss == null || (cause.isGraceful() && !loss.nativeCall().isEmpty())) {
      loss = cause;
    }
    advanceTo(ConnectionState.FAILING);
    poller.timers.scheduleByLatest(failureTimer, lingerNanos);
  }

  public void abort() {
    closeLocally();
    if (!isDown()) {
      tearDown(cancellation("aborted"), false);
    }
  }

  /** For messages: the name, the state, and the library's account. */
  public String describe(Port port) {
    boolean known = handle != Events.NO_PEER && !isDown();
    String path = known ? port.describePeer(handle).strip().replaceAll("\\s+", " ") : "";
    return "Endpoint to %s, %s, %s, %s operations unfinished%s"
        .formatted(name, words(), config.transport, outgoing, path.isEmpty() ? "" : "; " + path);
  }

  /**
   * The library still asks to retry the first operation, and would for ever. That is no loss, since
   * a peer that is too busy to poll looks the same as one behind a firewall.
   */
  @Override
  protected void firstContactRefused() {
    long now = poller.clock.coarseNanos();
    if (refusals++ == 0) {
      complainAt = now + Units.nanos(config.option(Option.CONNECT_TIMEOUT));
    } else if (!complained && now - complainAt >= 0) {
      complained = true;
      Log.warn(
          "No data has reached the peer %s in %s. Either its worker does not poll, or its data address cannot be reached: check firewalls, and the option device on both sides. %s"
              .formatted(
                  name,
                  Units.duration(config.option(Option.CONNECT_TIMEOUT)),
                  protocols.endpoint().describe()));
    }
  }

  void admit() {
    admitted = true;
    onAdmitted.forEach(poller.callbacks::later);
    onAdmitted.clear();
  }

  void connectSucceeded() {
    advanceTo(ConnectionState.OPEN);
    admit();
    completeConnecting(null);
  }

  void connectFailed(FabricException cause) {
    if (!isDown()) {
      lostFirst = !closedLocally;
      loss = Failures.lost(this, "it was never reached.", cause);
      tearDown(cause, false);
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
      markFailed(lost, lost.isGraceful() ? (outgoing > 0 ? GOODBYE_LINGER : 0) : DATA_LINGER);
    }
  }

  /** Refuses further calls. */
  void closeLocally() {
    closedLocally = true;
    advanceTo(ConnectionState.CLOSING);
    tell(ConnectionListener::closedLocally);
  }

  void tell(Consumer<ConnectionListener> news) {
    List.copyOf(listeners).forEach(news);
  }

  boolean isCloseDelayed() {
    for (int index = 0; index < listeners.size(); index++) {
      if (listeners.get(index).delaysClose()) {
        return true;
      }
    }
    return false;
  }

  CancelledException cancellation(String how) {
    return new CancelledException(
        "Cancelled, because the endpoint to " + name + " was " + how + ".");
  }

  /** Lets a loss take effect. */
  void failNow() {
    if (endCause != null) {
      tearDown(endCause, false);
      return;
    }
    PeerLostException cause = Objects.requireNonNull(loss);
    if (isConnecting()) {
      String why = "Cannot connect to %s. Check that it listens there. %s";
      connectFailed(
          new UnavailableException(
              why.formatted(name, cause.getMessage()),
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

  /** Fails the application's operations, and leaves the connection to the link's own frames. */
  void linger(FabricException cause) {
    advanceTo(ConnectionState.LINGERING);
    goDown(cause, false);
  }

  /**
   * Ends the connection and all that is on it. Never called from inside a driver.
   *
   * @param orderly whether both sides are done with each other's memory
   */
  void tearDown(FabricException cause, boolean orderly) {
    if (isClosed()) {
      return;
    }
    if (!orderly && !isDown() && origin == Origin.ADDRESS) {
      link.announceEnd();
    }
    advanceTo(ConnectionState.CLOSED);
    poller.timers.cancel(failureTimer);
    queue.fail(cause);
    if (!isDown()) {
      goDown(cause, orderly);
    }
    interrupt(true, cause);
    tell(listener -> listener.closed(cause, orderly));
    connections.remove(this);
    // The goodbye goes first, so that it is there when the peer's library notices.
    if (control != null) {
      control.close(orderly);
    }
    quarantine.letGo(this, orderly);
    closing.connectionEnded(cause, orderly);
    operations.connectionClosed();
    onLost.forEach(this::report);
    onLost.clear();
  }

  /** Moves on, unless it is further already. */
  private void advanceTo(ConnectionState next) {
    if (state.precedes(next)) {
      assert (next != ConnectionState.FAILING || loss != null)
          && (next != ConnectionState.LINGERING || state == ConnectionState.CLOSING);
      state = next;
      if (ConnectionState.CLOSING.precedes(next)) {
        queue.suspend();
      }
    }
  }

  private void goDown(FabricException cause, boolean orderly) {
    assert endCause == null && ConnectionState.FAILING.precedes(state);
    endCause = cause;
    completeConnecting(cause);
    tell(listener -> listener.down(cause, orderly));
    interrupt(false, cause);
    connections.hide(this);
  }

  private void interrupt(boolean own, FabricException cause) {
    operations.forEach(
        this,
        op -> {
          if (op.kind.role != Kind.Role.MILESTONE && op.isOwn() == own) {
            op.driver.interrupt(op, cause);
          }
        });
  }

  private String words() {
    if (loss != null && lostFirst) {
      return "lost (" + loss.getMessage() + ")";
    }
    if (closedLocally) {
      return isDown() ? "closed" : "closing";
    }
    return isConnecting() ? "connecting" : "open";
  }

  private void countLoss(PeerLostException cause) {
    poller.counters.peersLost++;
    if (Recorder.isStarted()) {
      PeerLostEvent.emit(config.transport, config.name, name, cause);
    }
  }

  private void report(Consumer<? super PeerLostException> callback) {
    PeerLostException cause = loss;
    if (cause != null && lostFirst) {
      poller.callbacks.later(() -> callback.accept(cause));
    }
  }

  private void completeConnecting(@Nullable FabricException failure) {
    Operation op = connecting;
    connecting = null;
    if (op != null) {
      operations.complete(op, failure);
      if (event != null) {
        event.finish(config.transport, config.name, name, failure);
      }
    }
  }
}
