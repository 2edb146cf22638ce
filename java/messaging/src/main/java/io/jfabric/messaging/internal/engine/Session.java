package io.jfabric.messaging.internal.engine;

import io.jfabric.Atomic;
import io.jfabric.CancelledException;
import io.jfabric.FabricException;
import io.jfabric.PeerLostException;
import io.jfabric.Slice;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.PeerStream;
import io.jfabric.messaging.Rail;
import io.jfabric.messaging.TrafficStats;
import io.jfabric.messaging.internal.engine.Pool.Chunk;
import io.jfabric.messaging.internal.wire.AtomicCode;
import io.jfabric.messaging.internal.wire.Card;
import io.jfabric.messaging.internal.wire.Greeting;
import io.jfabric.messaging.internal.wire.Kind;
import io.jfabric.messaging.internal.wire.MalformedException;
import io.jfabric.messaging.internal.wire.Wire;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A peer: the parts that talk to it, and its life from connecting to ending. */
final class Session implements Peer {
  final Engine engine;
  final Tally tally = new Tally();
  final Credit credit;
  final Routes routes;
  final Channel channel;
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

  private final Op connection;
  private final SessionStream stream;
  private final List<Consumer<? super PeerLostException>> onLost = new ArrayList<>();
  private Card card;
  private @Nullable Object attachment;
  private @Nullable FabricException ending;
  private boolean connected;
  private boolean closing;
  private long closeBy;
  private boolean saidBye;
  private boolean inOrder;

  @SuppressWarnings("NullAway") // The parts keep this object, and use it only later.
  Session(Engine engine, Card card, long number) {
    this.engine = engine;
    this.card = card;
    this.number = number;
    credit = new Credit(engine.limits.window, card.window());
    routes = new Routes(this);
    channel = new Channel(this, routes.up);
    outbox = new Outbox(this, channel);
    inbox = new Inbox(this);
    stream = new SessionStream(this);
    connection = new Op(engine, this, "connection");
  }

  Card card() {
    return card;
  }

  /** A greeting brings the ports that the peer has now. */
  void greeted(Greeting greeting) {
    theirNumber = greeting.session();
    if (greeting.card().rails().size() == card.rails().size()) {
      card = greeting.card();
    }
  }

  Greeting greeting(int step, OpenRail rail, int lane) {
    return new Greeting(
        step, rail.index, lane, number, card.id(), theirNumber, engine.switchboard.card());
  }

  boolean isSelf() {
    return card.id() == engine.switchboard.id;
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

  boolean hasEndedInOrder() {
    return inOrder;
  }

  FabricException ending() {
    return Objects.requireNonNull(ending);
  }

  void laneUp() {
    if (!connected) {
      connected = true;
      connection.end(null);
      engine.switchboard.announce(this);
    }
    needsService();
  }

  void onFrame(Lane lane, Chunk chunk, int length) {
    if (hasEnded()) {
      return;
    }
    lane.heard();
    try {
      channel.receive(chunk, length);
    } catch (MalformedException broken) {
      fail(new PeerLostException(this + " sent " + broken.getMessage() + ".", false));
    } catch (FabricException noMemory) {
      fail(
          new PeerLostException("Dropped " + this + ": " + noMemory.getMessage(), "", 0, noMemory));
    }
    needsService();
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
    inbox.deliver(inPoll);
    if (hasEnded()) {
      return;
    }
    channel.transmit();
    routes.sendPieces();
    inbox.makeRoom();
    inbox.puller.schedule();
    outbox.pump();
    if (closing && !saidBye && outbox.size() == 0 && !hasEnded()) {
      saidBye = true;
      Outgoing bye = new Outgoing(this, Kind.BYE, "close");
      bye.flags = Wire.WANTS_DONE;
      outbox.add(bye);
      outbox.pump();
    }
    channel.flush();
  }

  void tick(long elapsed) {
    if (closing && engine.now() - closeBy >= 0) {
      abort();
    } else if (!hasEnded()) {
      routes.tick(elapsed);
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
      engine.checkRoom(outbox.size(), "operations towards " + this);
    }
    outbox.add(send);
    outbox.pump();
    if (!send.isEnding()) {
      engine.handlers.detach(send);
    }
    return send;
  }

  void checkUsable() {
    engine.checkOpen();
    if (closing) {
      throw new IllegalStateException("This side has closed " + this + ".");
    }
  }

  /** Starts a graceful close. */
  void startClose() {
    if (!closing) {
      closing = true;
      closeBy = System.nanoTime() + Limits.nanos(engine.limits.closeTimeout);
      if (hasEnded() || (!connected && outbox.size() == 0)) {
        abort();
      }
      needsService();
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

  private void end(FabricException why, boolean gracefully) {
    if (hasEnded()) {
      return;
    }
    ending = why;
    engine.switchboard.remove(this);
    routes.retire(gracefully);
    connection.end(why);
    outbox.failAll(why);
    inbox.failAll(why, !closing);
    channel.release();
    engine.noteProgress();
    if (!closing) {
      onLost.forEach(this::reportLoss);
    }
    onLost.clear();
  }

  private void reportLoss(Consumer<? super PeerLostException> callback) {
    PeerLostException lost =
        ending() instanceof PeerLostException known
            ? known
            : new PeerLostException(String.valueOf(ending().getMessage()), "", 0, ending());
    engine.callBack(() -> callback.accept(lost));
  }

  private CancelledException cancellation() {
    return new CancelledException("This side has closed " + this + ".");
  }

  private Outgoing outgoing(Kind kind, String name, int flags, long first, long second) {
    checkUsable();
    Outgoing send = new Outgoing(this, kind, name);
    send.flags = flags;
    send.first = first;
    send.second = second;
    return send;
  }

  private Outgoing message(String name, int flags, int type) {
    Outgoing send = outgoing(Kind.MESSAGE, name, flags, 0, 0);
    send.type = Handlers.checkType(type);
    return send;
  }

  private Operation tagged(Slice message, long tag, int flags) {
    Outgoing send = outgoing(Kind.TAGGED, "send", flags, tag, 0).from(Engine.readable(message));
    send.tag = tag;
    return submit(send);
  }

  private Operation atomic(int code, long key, long offset, long operand, long expected) {
    Outgoing send = outgoing(Kind.ATOMIC, "atomic operation", Wire.WANTS_DONE, key, offset);
    send.type = code;
    ByteBuffer operands = ByteBuffer.allocate(AtomicCode.PAYLOAD).order(ByteOrder.LITTLE_ENDIAN);
    return submit(send.from(operands.putLong(operand).putLong(expected).array()));
  }

  @Override
  public byte[] address() {
    engine.checkThread();
    return card.toBytes();
  }

  @Override
  public Operation connected() {
    return connection;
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
        .filter(rail -> routes.up.stream().anyMatch(lane -> rail.equals(lane.rail())))
        .map(Rail.class::cast)
        .toList();
  }

  @Override
  public Operation sendMessage(int type, Slice message) {
    return submit(message("send", 0, type).from(Engine.readable(message)));
  }

  @Override
  public Operation sendMessage(int type, byte[] message) {
    return submit(message("send", 0, type).from(message));
  }

  @Override
  public boolean trySendMessage(int type, Slice message, long offset, long length) {
    checkUsable();
    Handlers.checkType(type);
    Objects.checkFromIndexSize(offset, length, message.length());
    if (length > outbox.eagerLimit()) {
      throw new IllegalArgumentException(
          "trySendMessage takes up to %d bytes (%s), not %d. Call sendMessage instead."
              .formatted(outbox.eagerLimit(), MessengerOptions.EAGER_LIMIT, length));
    }
    if (ending != null) {
      throw ending;
    }
    return outbox.tryShort(type, message, offset, (int) length);
  }

  @Override
  public Operation send(Slice message, long tag) {
    return tagged(message, tag, 0);
  }

  @Override
  public Operation sendMatched(Slice message, long tag) {
    return tagged(message, tag, Wire.WANTS_DONE);
  }

  @Override
  public Operation receive(Slice buffer, long tag, long mask) {
    checkUsable();
    return engine.matcher.receive(this, buffer, tag, mask);
  }

  @Override
  public Operation request(int type, Slice message, Slice reply, Duration deadline) {
    Objects.requireNonNull(deadline, "deadline");
    Outgoing send = message("request", Wire.WANTS_REPLY, type).from(Engine.readable(message));
    send.target = Engine.writable(reply);
    return submit(send).deadline(deadline);
  }

  @Override
  public Operation put(Slice source, long windowKey, long offset) {
    return submit(
        outgoing(Kind.PUT, "put", Wire.WANTS_DONE, windowKey, offset)
            .from(Engine.readable(source)));
  }

  @Override
  public Operation get(Slice target, long windowKey, long offset) {
    Outgoing send = outgoing(Kind.GET, "get", Wire.WANTS_REPLY, windowKey, offset);
    send.target = Engine.writable(target);
    return submit(send);
  }

  @Override
  public Operation atomicLong(Atomic operation, long windowKey, long offset, long operand) {
    return atomic(AtomicCode.of(operation), windowKey, offset, operand, 0);
  }

  @Override
  public Operation compareAndSwapLong(long windowKey, long offset, long expected, long value) {
    return atomic(AtomicCode.COMPARE_AND_SWAP, windowKey, offset, value, expected);
  }

  @Override
  public PeerStream stream() {
    return stream;
  }

  @Override
  public Operation flush() {
    return submit(outgoing(Kind.FLUSH, "flush", Wire.WANTS_DONE, 0, 0));
  }

  @Override
  public void restart() {
    checkUsable();
    routes.restart(NetworkLane::isUp, "the peer was restarted");
  }

  @Override
  public TrafficStats stats() {
    engine.checkThread();
    return tally.snapshot();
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
    String host =
        card.rails().isEmpty()
            ? ""
            : " at " + card.rails().get(0).addresses().get(0).getHostAddress();
    return "peer " + String.format("%08x", card.id() >>> 32) + host;
  }
}
