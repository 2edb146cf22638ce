package io.jfabric.messaging.internal.engine;

import io.jfabric.CancelledException;
import io.jfabric.FabricException;
import io.jfabric.PeerLostException;
import io.jfabric.Slice;
import io.jfabric.internal.text.Units;
import io.jfabric.messaging.Message;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.PeerStream;
import io.jfabric.messaging.Rail;
import io.jfabric.messaging.TrafficStats;
import io.jfabric.messaging.internal.engine.FramePool.Chunk;
import io.jfabric.messaging.internal.layers.Layers;
import io.jfabric.messaging.internal.wire.Greeting;
import io.jfabric.messaging.internal.wire.Kind;
import io.jfabric.messaging.internal.wire.MalformedException;
import io.jfabric.messaging.internal.wire.MessengerAddress;
import io.jfabric.messaging.internal.wire.Wire;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A peer: the parts that talk to it, and its state. Only the messenger's owner may call it. */
public final class Session extends PeerOperations {
  /** No messenger has more operations pending, and a peer is owed one answer for each. */
  private static final int MOST_OWED = 1 << 20;

  private static final long DRAIN_TICK = 1_000_000;

  final Engine engine;
  final TrafficCounters counters = new TrafficCounters();
  final Credit credit;
  final Routes routes;
  final ReliableChannel channel;
  final Outbox outbox;
  final Inbox inbox;

  /** This side's number for the session, and the peer's, which is 0 until it has greeted. */
  final long number;

  long theirNumber;

  /** Whether the application asked for this peer, or has been told of it. */
  boolean known;

  /** Whether it is in the engine's queue of peers to serve, and in that of peers to try again. */
  boolean queued;

  boolean waitsForRoom;

  /** Whether the two copy each other's fragments of collectives, whatever rail joins them. */
  boolean inGroupOnThisHost;

  /** The peer's process, as its group knows it. */
  int rankPid;

  private final Op connecting;
  private final SessionStream stream;
  private final List<Consumer<? super PeerLostException>> onLost = new ArrayList<>();
  private final List<Consumer<? super FabricException>> onEnd = new ArrayList<>();
  private final MessengerAddress remoteAddress;
  private @Nullable Object attachment;
  private @Nullable FabricException ending;

  /** Why the peer is lost, from which turn of the engine, and when it was last heard since. */
  private @Nullable FabricException loss;

  private long lostInTurn;
  private long lostAt;
  private long lastFrame;

  /** What this side's own code has thrown, until the peer is dropped for it. */
  private @Nullable Throwable internalError;

  private boolean connected;
  private boolean closing;
  private long closeBy;
  private boolean saidBye;
  private boolean inOrder;

  @SuppressWarnings("NullAway") // The parts keep this object, and use it only later.
  Session(Engine engine, MessengerAddress remoteAddress, long number) {
    this.engine = engine;
    this.remoteAddress = remoteAddress;
    this.number = number;
    credit = new Credit(engine.limits.window, remoteAddress.window());
    routes = new Routes(this);
    channel = new ReliableChannel(this, routes.up);
    outbox = new Outbox(this, channel);
    inbox = new Inbox(this);
    stream = new SessionStream(this);
    connecting = new Op(engine, this, "connection");
  }

  MessengerAddress remoteAddress() {
    return remoteAddress;
  }

  void greeted(Greeting greeting) {
    theirNumber = greeting.session();
  }

  Greeting greeting(int step, RailImpl rail, int connection) {
    return new Greeting(
        step,
        rail.index,
        connection,
        number,
        remoteAddress.id(),
        theirNumber,
        engine.registry.address());
  }

  boolean isSelf() {
    return remoteAddress.id() == engine.registry.id;
  }

  boolean wasConnected() {
    return connected;
  }

  boolean hasSaidBye() {
    return saidBye;
  }

  boolean hasEnded() {
    return ending != null;
  }

  /** Whether it only waits for the frames that the peer has left here. */
  boolean isLost() {
    return loss != null;
  }

  boolean hasEndedInOrder() {
    return inOrder;
  }

  FabricException ending() {
    return Objects.requireNonNull(ending);
  }

  void connectionUp() {
    if (!connected) {
      connected = true;
      connecting.end(null);
      engine.registry.announce(this);
    }
    needsService();
  }

  void onFrame(RailConnection connection, Chunk chunk, int length) {
    if (hasEnded()) {
      return;
    }
    lastFrame = engine.clock();
    try {
      connection.heard();
      channel.receive(chunk, length);
      if (inbox.size() + outbox.size() - engine.limits.maxPending
              > MOST_OWED + credit.held() / Wire.MESSAGE_COST
          || channel.unsentBytes() > 2L * MOST_OWED * Wire.LONG_HEADER) {
        throw new MalformedException("questions without end, and takes no answers");
      }
    } catch (MalformedException broken) {
      fail(new PeerLostException(this + " sent " + broken.getMessage() + ".", false));
    } catch (RuntimeException | Error thrown) {
      drop(thrown);
    }
    needsService();
  }

  void readHeldFrames() {
    try {
      channel.readHeld();
    } catch (RuntimeException | Error thrown) {
      drop(thrown);
    }
    needsService();
  }

  /** Whether a living peer may yet miss a message that was reported done. */
  boolean holdsUpExit() {
    return channel.owes() && !isLost();
  }

  /** Queues what a callback of the core has reported about this peer. */
  void post(Runnable event) {
    engine.post(
        () -> {
          try {
            event.run();
          } catch (RuntimeException | Error thrown) {
            drop(thrown);
          }
        });
  }

  /** Has {@link #service} called in this poll or the next. */
  void needsService() {
    if (!queued) {
      queued = true;
      engine.toServe.add(this);
    }
  }

  /** Has {@link #service} called in later polls, without keeping the thread awake. */
  void needsRoom() {
    if (!waitsForRoom) {
      waitsForRoom = true;
      engine.toRetry.add(this);
    }
  }

  /** After a call of the application's. Inside a poll, the records of many calls share a frame. */
  void serviceNow() {
    if (engine.isPolling()) {
      inbox.deliver(false);
      needsService();
    } else {
      service(false);
    }
  }

  /** Moves whatever can move. */
  void service(boolean inPoll) {
    try {
      if (internalError == null || hasEnded()) {
        advance(inPoll);
      }
    } catch (RuntimeException | Error thrown) {
      internalError = thrown;
    }
    if (internalError != null) {
      drop(internalError);
    }
  }

  private void advance(boolean inPoll) {
    inbox.deliver(inPoll);
    if (hasEnded()) {
      return;
    }
    channel.transmit();
    inbox.makeRoom();
    inbox.rendezvous.schedule();
    outbox.pump();
    if (closing && !saidBye && outbox.size() == 0 && !hasEnded()) {
      saidBye = true;
      Outgoing bye = new Outgoing(this, Kind.BYE, "close");
      bye.flags = Wire.WANTS_DONE;
      outbox.add(bye);
      outbox.pump();
    }
    channel.flush();
    // The bulk comes last: the peer may need one of those records to start its own.
    routes.sendPieces();
    inbox.borrower.copyNext();
    outbox.completeSent();
  }

  void tick(long elapsed) {
    try {
      if (internalError != null) {
        drop(internalError);
      } else if (hasEnded()) {
        release(false); // The first try has thrown.
      } else if (closing && isCloseOverdue()) {
        forceClose();
      } else if (loss != null) {
        endIfDrained(loss);
      } else {
        routes.tick(elapsed);
      }
      if (closing && closeBy - engine.now() > 0) {
        engine.tickBy(engine.clock() + closeBy - engine.now());
      }
    } catch (RuntimeException | Error thrown) {
      drop(thrown);
    }
  }

  Operation submit(Outgoing send) {
    if (ending != null) {
      send.end(ending);
      return send;
    }
    // Replies are as many as the peer's requests, which its own limit bounds.
    if (send.kind != Kind.REPLY && outbox.size() >= engine.limits.maxPending) {
      send.onFinished();
      throw engine.noRoom(outbox.size(), "operations towards " + this);
    }
    try {
      outbox.add(send);
      outbox.pump();
      if (!send.isCompleting() && !send.framed) {
        keepSource(send);
      }
    } catch (RuntimeException | Error thrown) {
      drop(thrown);
      send.end(ending());
    }
    return send;
  }

  private void keepSource(Outgoing send) {
    try {
      engine.handlers.detach(send);
    } catch (FabricException | IllegalStateException noMemory) {
      outbox.loseSource(send, noMemory);
    }
  }

  @Override
  Session usable() {
    engine.checkOpen();
    if (closing) {
      throw new IllegalStateException("This side has closed " + this + ".");
    }
    return this;
  }

  /** Whether this side has closed it. */
  public boolean isClosing() {
    return closing;
  }

  /** Whether a rail reaches the peer now. */
  public boolean isConnected() {
    return isOpen() && !isLost() && !routes.up.isEmpty();
  }

  /** Whether the peer has missed a heartbeat. */
  public boolean isSilent() {
    return routes.isSilent();
  }

  /** Whether an address is the peer's, or that of another thread of the same service. */
  public boolean isOf(MessengerAddress address) {
    return (address.id() ^ remoteAddress.id()) >>> Openers.SIBLING_BITS == 0;
  }

  /**
   * Counts a kept message as unanswered, until what this returns has run.
   *
   * @param cancelled runs if the peer gives the request up or ends
   */
  public Runnable awaitAnswer(Message kept, Runnable cancelled) {
    return inbox.unanswered.add(Handlers.requestOf(kept), kept.length(), cancelled);
  }

  /** Counts the reply to such a message, until it has finished. */
  public void awaitDeparture(Operation reply) {
    inbox.unanswered.add((Outgoing) reply);
  }

  /** See {@link Layers#copyFragments}. */
  public void copyFragments(int pid) {
    rankPid = pid;
    inGroupOnThisHost = true;
  }

  /** See {@link Layers#sendFragment}. */
  public Operation sendFragment(Slice fragment, long tag) {
    return tagged(fragment, tag, Wire.WANTS_DONE | Wire.ANNOUNCED);
  }

  /** See {@link Layers#bytesCopied}. */
  public static long bytesCopied(Operation receive) {
    return ((Op) receive).borrowed;
  }

  /** Starts a graceful close. */
  void startClose() {
    if (!closing) {
      closing = true;
      closeBy = System.nanoTime() + Units.nanos(engine.limits.closeTimeout);
      engine.tickBy(engine.clock() + Units.nanos(engine.limits.closeTimeout));
      if (hasEnded() || (!connected && outbox.size() == 0)) {
        abort();
      }
      needsService();
    }
  }

  /** A close goes on past its time while a living peer would otherwise miss what was done. */
  private boolean isCloseOverdue() {
    long late = engine.now() - closeBy;
    return late >= 0 && (late >= engine.limits.livenessTimeout || !channel.owesFromOwnBuffers());
  }

  /** Ends a close that the peer has not confirmed. The core lingers for what it has completed. */
  void forceClose() {
    if (hasEnded()) {
      abort();
    } else {
      end(cancellation(), channel.owes());
    }
  }

  /** The peer has all that this side sent. */
  void closed() {
    inOrder = true;
    abort();
  }

  /** The peer closes, and all that it sent is here. */
  void onBye() {
    inOrder = true;
    channel.send();
    end(closing ? cancellation() : new PeerLostException(this + " has closed.", true), true);
  }

  /** A stream operation was given up part of the way. */
  void breakStream() {
    fail(
        new PeerLostException(
            "Dropped " + this + ", since a stream operation failed and left a gap.", false));
  }

  void fail(FabricException why) {
    end(why, false);
  }

  /** Fails the peer, once the frames that the libraries hold for this side have been read. */
  void lose(FabricException why) {
    if (theirNumber == 0) {
      fail(why);
    } else if (loss == null) {
      loss = why;
      lostInTurn = engine.turns();
      lostAt = engine.clock();
      engine.tickBy(lostAt);
    }
  }

  /**
   * This side's own code has thrown, and may have left a gap in either direction. Ending the peer
   * fails all that waits on both sides.
   */
  public void drop(Throwable thrown) {
    internalError =
        thrown; // If the heap is full, the rest throws too, and the next tick tries again.
    if (!hasEnded()) {
      String why = thrown instanceof FabricException ? thrown.getMessage() : thrown.toString();
      fail(new PeerLostException("Dropped " + this + ": " + why, "", 0, thrown));
      Engine.LOG.log(Level.WARNING, "Dropped " + this + ".", thrown);
    }
    internalError = null;
  }

  /** As {@link #drop}, from a place where this peer's state must not change. */
  void dropLater(Throwable thrown) {
    internalError = thrown;
    needsService();
  }

  /** Adds what runs, from a poll, however the peer ends. */
  public void onEnd(Consumer<? super FabricException> callback) {
    if (hasEnded()) {
      engine.later(() -> callback.accept(ending()));
    } else {
      onEnd.add(callback);
    }
  }

  private void endIfDrained(FabricException why) {
    if (engine.isBorrowed()) {
      return;
    }
    // A worker that is never idle gives no proof; then the peer's silence has to do.
    long timeout = engine.limits.railTimeout;
    boolean drained =
        (routes.up.isEmpty() || engine.clock() - lostAt > timeout / 4)
            && engine.confirmDrainedSince(lostInTurn);
    if (drained || engine.clock() - Math.max(lostAt, lastFrame) > timeout) {
      inbox.deliverRest(why);
      fail(why);
    } else {
      engine.tickBy(engine.clock() + DRAIN_TICK);
    }
  }

  private void end(FabricException why, boolean gracefully) {
    if (!hasEnded()) {
      ending = why;
      release(gracefully);
    }
  }

  /** Each step may be repeated. */
  private void release(boolean gracefully) {
    FabricException why = ending();
    routes.retire(gracefully);
    connecting.end(why);
    outbox.failAll(why);
    inbox.failAll(why, !closing);
    channel.release();
    engine.noteProgress();
    onEnd.forEach(this::onEnd);
    onEnd.clear();
    if (!closing) {
      onLost.forEach(this::reportLoss);
    }
    onLost.clear();
    engine.registry.remove(this);
  }

  private void reportLoss(Consumer<? super PeerLostException> callback) {
    PeerLostException lost =
        ending() instanceof PeerLostException known
            ? known
            : new PeerLostException(String.valueOf(ending().getMessage()), "", 0, ending());
    engine.later(() -> callback.accept(lost));
  }

  private CancelledException cancellation() {
    return new CancelledException("This side has closed " + this + ".");
  }

  @Override
  public byte[] address() {
    engine.checkThread();
    return remoteAddress.toBytes();
  }

  @Override
  public Operation connected() {
    return connecting;
  }

  @Override
  public boolean isOpen() {
    engine.checkThread();
    return !hasEnded() && !closing;
  }

  @Override
  public List<Rail> rails() {
    engine.checkThread();
    return engine.rails.stream()
        .filter(rail -> routes.up.stream().anyMatch(connection -> rail.equals(connection.rail())))
        .map(Rail.class::cast)
        .toList();
  }

  @Override
  public boolean trySendMessage(int type, Slice message, long offset, long length) {
    usable();
    Checks.anyType(type);
    Objects.checkFromIndexSize(offset, length, Checks.onHost(message).length());
    if (length > outbox.eagerLimit()) {
      throw new IllegalArgumentException(
          "trySendMessage takes up to %s bytes (%s), not %s. Call sendMessage instead."
              .formatted(outbox.eagerLimit(), MessengerOptions.EAGER_LIMIT, length));
    }
    if (ending != null) {
      throw ending;
    }
    return outbox.tryShort(type, message, offset, (int) length);
  }

  @Override
  public Operation receive(Slice buffer, long tag, long mask) {
    usable();
    return engine.matcher.receive(this, buffer, tag, mask);
  }

  @Override
  public PeerStream stream() {
    return stream;
  }

  @Override
  public void restart() {
    usable();
    routes.restart(NetworkConnection::isUp, "the peer was restarted");
  }

  @Override
  public TrafficStats stats() {
    engine.checkThread();
    return counters.snapshot();
  }

  @Override
  public long bufferedBytes() {
    engine.checkThread();
    return credit.held();
  }

  @Override
  public Peer onLost(Consumer<? super PeerLostException> callback) {
    engine.checkThread();
    Objects.requireNonNull(callback, "callback");
    if (!hasEnded()) {
      onLost.add(callback);
    } else if (!(ending instanceof CancelledException)) {
      reportLoss(callback);
    }
    return this;
  }

  @Override
  public Peer attach(@Nullable Object object) {
    engine.checkThread();
    attachment = object;
    return this;
  }

  @Override
  public @Nullable Object attachment() {
    engine.checkThread();
    return attachment;
  }

  @Override
  public String describe() {
    engine.checkThread();
    StringBuilder text = new StringBuilder(toString()).append(": ");
    if (ending != null) {
      return text.append("ended. ").append(ending.getMessage()).toString();
    }
    text.append(closing ? "closing" : routes.up.isEmpty() ? "connecting" : "connected");
    routes.describe(text);
    for (Object part : List.of(outbox, inbox, channel, credit)) {
      text.append("\n  ").append(part);
    }
    return text.toString();
  }

  @Override
  public void abort() {
    engine.checkThread();
    closing = true;
    if (hasEnded()) {
      inbox.failAll(ending(), false);
    }
    end(cancellation(), false);
  }

  @Override
  public void close() {
    engine.checkThread();
    startClose();
    if (!engine.isPolling()) {
      engine.closePeers(List.of(this));
    }
  }

  @Override
  public String toString() {
    return remoteAddress.name();
  }
}
