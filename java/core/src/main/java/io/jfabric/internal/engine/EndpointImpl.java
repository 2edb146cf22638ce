package io.jfabric.internal.engine;

import io.jfabric.Access;
import io.jfabric.Atomic;
import io.jfabric.ByteStream;
import io.jfabric.Capability;
import io.jfabric.Endpoint;
import io.jfabric.Grant;
import io.jfabric.NativeStream;
import io.jfabric.PeerLostException;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.Worker;
import io.jfabric.internal.memory.GrantTarget;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.text.Units;
import io.jfabric.spi.AtomicKind;
import io.jfabric.spi.Events;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The application's side of a connection: it enters the guard, and calls the connection's parts.
 */
final class EndpointImpl implements Endpoint, GrantTarget {
  final Engine engine;
  final Origin origin;

  /** The peer, safe to print. */
  final String name;

  final Lane lane;
  final Life life;
  final Closing closing;
  final Confirmation confirmation = new Confirmation(this);
  final SendCredit credit;
  final Link link;
  final OneSided oneSided;
  final Grants grants;
  final RemoteRegions regions;

  /** The library's handle, once it has one. */
  long handle = Events.NO_PEER;

  long peerWorkerId;

  /** Until the peer of a handshake is ready: its address, if the handle may have to be renewed. */
  byte @Nullable [] peerAddress;

  /** Whether anything was submitted or has completed since the last {@link Confirmation}. */
  boolean used;

  /** Requests and own frames that have not ended, by their role. */
  int outgoing;

  int waiting;

  /** Requests that have ended, while the library still has their operations. */
  int abandoned;

  @Nullable RingLink ring;
  ReceiveCredits.@Nullable Sender sender;

  private final @Nullable InetSocketAddress remoteAddress;
  private @Nullable StreamImpl stream;
  private @Nullable NativeStream nativeStream;
  private @Nullable Object attachment;

  /** How a connection came about. */
  enum Origin {
    /** By a handshake, whose control connection stays. */
    HANDSHAKE,
    /** By a worker's address. */
    ADDRESS,
    /** By the library's own address or listener; the peer may not be jfabric. */
    FOREIGN
  }

  EndpointImpl(Engine engine, Origin origin, String name, @Nullable InetSocketAddress remote) {
    this.engine = engine;
    this.origin = origin;
    this.name = name;
    remoteAddress = remote;
    lane = new Lane(engine, false);
    link = new Link(engine, this);
    credit = new SendCredit(engine, this);
    oneSided = new OneSided(engine, this);
    grants = new Grants(engine, this);
    regions = new RemoteRegions(engine, this);
    closing = new Closing(engine, this);
    life = new Life(engine, this);
  }

  static EndpointImpl of(Endpoint endpoint) {
    if (Objects.requireNonNull(endpoint, "endpoint") instanceof EndpointImpl own) {
      return own;
    }
    throw new IllegalArgumentException("The endpoint is not from a jfabric worker.");
  }

  static EndpointImpl of(Engine engine, Endpoint endpoint) {
    EndpointImpl own = of(endpoint);
    if (own.engine != engine) {
      throw new IllegalArgumentException(
          "The endpoint is of another worker. Use one of worker " + engine.label + ".");
    }
    return own;
  }

  /** Enters the guard, for a call that needs this side open. */
  int enter() {
    return ifOpen(engine.guard.enter());
  }

  private int enterToGather() {
    return ifOpen(engine.guard.enterToGather());
  }

  private int ifOpen(int entry) {
    if (life.isClosedHere()) {
      engine.guard.exit(entry);
      throw new IllegalStateException("The endpoint to " + name + " is closed. Connect again.");
    }
    return entry;
  }

  <T> T call(Supplier<T> action) {
    int entry = enter();
    try {
      return action.get();
    } finally {
      engine.guard.exit(entry);
    }
  }

  void count(Kind kind, int change) {
    if (kind.role == Kind.Role.OUTGOING) {
      outgoing += change;
    } else if (kind.role == Kind.Role.WAITING) {
      waiting += change;
    }
  }

  StreamImpl ownStream() {
    if (stream == null) {
      stream = new StreamImpl(this);
    }
    return stream;
  }

  @Nullable StreamImpl streamIfUsed() {
    return stream;
  }

  @Override
  public Worker worker() {
    return engine.worker;
  }

  @Override
  public @Nullable InetSocketAddress remoteAddress() {
    return remoteAddress;
  }

  @Override
  public @Nullable InetSocketAddress localAddress() {
    engine.guard.checkThread();
    return life.control == null ? null : life.control.localAddress();
  }

  @Override
  public Endpoint onAdmitted(Runnable callback) {
    Objects.requireNonNull(callback, "callback");
    return call(
        () -> {
          life.onAdmitted(callback);
          return this;
        });
  }

  @Override
  public Request connected() {
    engine.guard.checkThread();
    return life.connected;
  }

  @Override
  public boolean isOpen() {
    engine.guard.checkThread();
    return life.isOpen();
  }

  @Override
  public Request send(Slice message, long tag) {
    Request request = engine.newRequest();
    return engine.admitted(trySend(request, message, 0, message.length(), tag), request);
  }

  @Override
  public Request send(List<? extends Slice> parts, long tag) {
    return submit(request -> engine.sends.gather(this, request, parts, tag));
  }

  @Override
  public Request send(byte[] message, long tag) {
    return send(ByteBuffer.wrap(message), tag);
  }

  @Override
  public Request send(ByteBuffer message, long tag) {
    ByteBuffer bytes = message.duplicate();
    int length = bytes.remaining();
    Request sent = submitCopy(bytes, (request, copy) -> trySend(request, copy, 0, length, tag));
    message.position(bytes.limit());
    return sent;
  }

  @Override
  public boolean trySend(Request request, Slice message, long offset, long length, long tag) {
    int entry = enterToGather();
    try {
      return engine.sends.send(Kind.SEND, this, request, message, offset, length, tag);
    } finally {
      engine.guard.exit(entry);
    }
  }

  @Override
  public Request sendMatched(Slice message, long tag) {
    return submit(request -> trySendMatched(request, message, 0, message.length(), tag));
  }

  @Override
  public boolean trySendMatched(
      Request request, Slice message, long offset, long length, long tag) {
    int entry = enter();
    try {
      engine.abilities.require(Capability.MATCHED_SEND);
      return engine.sends.send(Kind.MATCHED_SEND, this, request, message, offset, length, tag);
    } finally {
      engine.guard.exit(entry);
    }
  }

  @Override
  public Request sendActiveMessage(int id, byte[] header, Slice payload) {
    return submit(
        request -> trySendActiveMessage(request, id, header, payload, 0, payload.length()));
  }

  @Override
  public Request sendActiveMessage(int id, byte[] header, byte[] payload) {
    return submitCopy(
        ByteBuffer.wrap(payload),
        (request, copy) -> trySendActiveMessage(request, id, header, copy, 0, payload.length));
  }

  @Override
  public boolean trySendActiveMessage(
      Request request, int id, byte[] header, Slice payload, long offset, long length) {
    int entry = enterToGather();
    try {
      return engine.messages.send(this, request, id, header, payload, offset, length);
    } finally {
      engine.guard.exit(entry);
    }
  }

  @Override
  public Grant grant(MemorySlice slice, Access access) {
    return call(() -> grants.grant(slice, access));
  }

  @Override
  public RemoteRegion remoteRegion(byte[] grant) {
    return call(() -> regions.open(grant));
  }

  @Override
  public Request put(Slice source, RemoteRegion target, long targetOffset) {
    return submit(request -> tryPut(request, source, 0, source.length(), target, targetOffset));
  }

  @Override
  public boolean tryPut(
      Request request, Slice source, long offset, long length, RemoteRegion target, long at) {
    return transfer(Kind.PUT, request, source, offset, length, target, at, 0);
  }

  @Override
  public Request putAndNotify(Slice source, RemoteRegion target, long at, long tag) {
    return submit(request -> tryPutAndNotify(request, source, 0, source.length(), target, at, tag));
  }

  @Override
  public boolean tryPutAndNotify(
      Request request,
      Slice source,
      long offset,
      long length,
      RemoteRegion target,
      long at,
      long tag) {
    return transfer(Kind.PUT_AND_NOTIFY, request, source, offset, length, target, at, tag);
  }

  @Override
  public Request get(Slice target, RemoteRegion source, long sourceOffset) {
    return submit(request -> tryGet(request, target, 0, target.length(), source, sourceOffset));
  }

  @Override
  public boolean tryGet(
      Request request, Slice target, long offset, long length, RemoteRegion source, long at) {
    return transfer(Kind.GET, request, target, offset, length, source, at, 0);
  }

  @Override
  public Request atomicLong(Atomic operation, RemoteRegion target, long offset, long operand) {
    return submit(request -> tryAtomicLong(request, operation, target, offset, operand));
  }

  @Override
  public boolean tryAtomicLong(
      Request request, Atomic operation, RemoteRegion target, long offset, long operand) {
    return atomic(
        request, kindOf(operation), fetches(operation), Long.BYTES, target, offset, operand, 0);
  }

  @Override
  public Request atomicInt(Atomic operation, RemoteRegion target, long offset, int operand) {
    return submit(request -> tryAtomicInt(request, operation, target, offset, operand));
  }

  @Override
  public boolean tryAtomicInt(
      Request request, Atomic operation, RemoteRegion target, long offset, int operand) {
    return atomic(
        request, kindOf(operation), fetches(operation), Integer.BYTES, target, offset, operand, 0);
  }

  @Override
  public Request compareAndSwapLong(RemoteRegion target, long offset, long expected, long value) {
    return submit(request -> tryCompareAndSwapLong(request, target, offset, expected, value));
  }

  @Override
  public boolean tryCompareAndSwapLong(
      Request request, RemoteRegion target, long offset, long expected, long value) {
    return atomic(
        request, AtomicKind.COMPARE_AND_SWAP, true, Long.BYTES, target, offset, value, expected);
  }

  @Override
  public Request compareAndSwapInt(RemoteRegion target, long offset, int expected, int value) {
    return submit(request -> tryCompareAndSwapInt(request, target, offset, expected, value));
  }

  @Override
  public boolean tryCompareAndSwapInt(
      Request request, RemoteRegion target, long offset, int expected, int value) {
    return atomic(
        request, AtomicKind.COMPARE_AND_SWAP, true, Integer.BYTES, target, offset, value, expected);
  }

  @Override
  public Request flush() {
    return submit(this::tryFlush);
  }

  @Override
  public boolean tryFlush(Request request) {
    return barrier(Kind.FLUSH, request);
  }

  @Override
  public Request fence() {
    return submit(this::tryFence);
  }

  @Override
  public boolean tryFence(Request request) {
    return barrier(Kind.FENCE, request);
  }

  @Override
  public ByteStream stream() {
    engine.guard.checkThread();
    if (stream != null) {
      return stream;
    }
    return call(
        () -> {
          engine.abilities.require(Capability.STREAM);
          link.require("A stream");
          return ownStream();
        });
  }

  @Override
  public NativeStream nativeStream() {
    return call(
        () -> {
          engine.abilities.require(Capability.NATIVE_STREAM);
          if (nativeStream == null) {
            nativeStream = new NativeStreamImpl(this);
          }
          return nativeStream;
        });
  }

  @Override
  public Endpoint onLost(Consumer<? super PeerLostException> callback) {
    Objects.requireNonNull(callback, "callback");
    return engine.guard.call(
        () -> {
          life.onLost(callback);
          return this;
        });
  }

  @Override
  public Endpoint attach(@Nullable Object newAttachment) {
    engine.guard.checkThread();
    attachment = newAttachment;
    return this;
  }

  @Override
  public @Nullable Object attachment() {
    engine.guard.checkThread();
    return attachment;
  }

  @Override
  public String describe() {
    return engine.guard.read(
        () -> {
          boolean known = handle != Events.NO_PEER && !life.isDown();
          String path =
              known ? engine.port.describePeer(handle).strip().replaceAll("\\s+", " ") : "";
          return "%s, %s, %s, %d operations unfinished%s"
              .formatted(
                  this,
                  life.words(),
                  engine.fabric.transport(),
                  outgoing,
                  path.isEmpty() ? "" : "; " + path);
        });
  }

  @Override
  public Request startClose(Duration timeout) {
    long nanos = Units.nanos(timeout);
    int entry = engine.guard.tryEnter();
    try {
      return entry == Guard.GONE ? engine.guard.read(closing::afterWorker) : closing.start(nanos);
    } finally {
      engine.guard.exit(entry);
    }
  }

  @Override
  public void abort() {
    engine.guard.runUnlessGone(life::abort);
  }

  @Override
  public void close() {
    engine.guard.runUnlessGone(closing::closeAndWait);
  }

  @Override
  public String toString() {
    return "Endpoint to " + name;
  }

  private interface CopySubmit {
    boolean submit(RequestImpl request, MemorySlice copy);
  }

  private Request submit(Predicate<RequestImpl> operation) {
    RequestImpl request = engine.newRequest();
    int entry = enter();
    try {
      return engine.admitted(operation.test(request), request);
    } finally {
      engine.guard.exit(entry);
    }
  }

  private Request submitCopy(ByteBuffer bytes, CopySubmit operation) {
    return submit(
        request ->
            engine.borrowing.withCopy(
                bytes.remaining(),
                copy -> {
                  copy.putBytes(0, bytes);
                  return operation.submit(request, copy);
                }));
  }

  private boolean transfer(
      Kind kind,
      Request request,
      Slice local,
      long offset,
      long length,
      RemoteRegion remote,
      long at,
      long tag) {
    int entry = enterToGather();
    try {
      return oneSided.transfer(kind, request, local, offset, length, remote, at, tag);
    } finally {
      engine.guard.exit(entry);
    }
  }

  private boolean atomic(
      Request request,
      AtomicKind kind,
      boolean fetch,
      int width,
      RemoteRegion target,
      long at,
      long operand,
      long expected) {
    int entry = enter();
    try {
      return oneSided.atomic(request, kind, fetch, width, target, at, operand, expected);
    } finally {
      engine.guard.exit(entry);
    }
  }

  private boolean barrier(Kind kind, Request request) {
    int entry = enter();
    try {
      return oneSided.barrier(kind, request);
    } finally {
      engine.guard.exit(entry);
    }
  }

  private static AtomicKind kindOf(Atomic operation) {
    return switch (operation) {
      case ADD, FETCH_ADD -> AtomicKind.ADD;
      case AND, FETCH_AND -> AtomicKind.AND;
      case OR, FETCH_OR -> AtomicKind.OR;
      case XOR, FETCH_XOR -> AtomicKind.XOR;
      case SWAP -> AtomicKind.SWAP;
    };
  }

  private static boolean fetches(Atomic operation) {
    return switch (operation) {
      case ADD, AND, OR, XOR -> false;
      case FETCH_ADD, FETCH_AND, FETCH_OR, FETCH_XOR, SWAP -> true;
    };
  }
}
