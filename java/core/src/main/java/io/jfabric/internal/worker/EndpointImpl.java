package io.jfabric.internal.worker;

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
import io.jfabric.TransferList;
import io.jfabric.Worker;
import io.jfabric.internal.connection.Connection;
import io.jfabric.internal.memory.GrantTarget;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.op.Kind;
import io.jfabric.internal.op.RequestImpl;
import io.jfabric.internal.poll.ThreadGuard;
import io.jfabric.internal.rma.RmaOperations;
import io.jfabric.internal.stream.NativeStreamImpl;
import io.jfabric.internal.tag.TaggedSends;
import io.jfabric.internal.text.Units;
import io.jfabric.spi.AtomicKind;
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
  final Connection connection;

  private final ThreadGuard guard;
  private final TaggedSends sends;
  private final EndpointProtocols protocols;
  private final RmaOperations rma;
  private @Nullable NativeStream nativeStream;
  private @Nullable Object attachment;

  EndpointImpl(Engine engine, Connection connection, EndpointProtocols protocols) {
    this.engine = engine;
    this.connection = connection;
    this.protocols = protocols;
    guard = engine.guard;
    sends = engine.sends;
    rma = protocols.rma;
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
          "The endpoint is of another worker. Use one of worker " + engine.config.label + ".");
    }
    return own;
  }

  <T> T call(Supplier<T> action) {
    return connection.call(guard, action);
  }

  @Override
  public Worker worker() {
    return engine.worker;
  }

  @Override
  public @Nullable InetSocketAddress remoteAddress() {
    return connection.remoteAddress;
  }

  @Override
  public @Nullable InetSocketAddress localAddress() {
    guard.checkThread();
    return connection.localAddress();
  }

  @Override
  public Endpoint onAdmitted(Runnable callback) {
    Objects.requireNonNull(callback, "callback");
    return call(
        () -> {
          connection.onAdmitted(callback);
          return this;
        });
  }

  @Override
  public Request connected() {
    guard.checkThread();
    return connection.connected;
  }

  @Override
  public boolean isOpen() {
    guard.checkThread();
    return connection.isOpen();
  }

  @Override
  public Request send(Slice message, long tag) {
    Request request = engine.operations.newRequest();
    return engine.operations.admitted(trySend(request, message, 0, message.length(), tag), request);
  }

  @Override
  public Request send(List<? extends Slice> parts, long tag) {
    return submit(request -> sends.gather(connection, request, parts, tag));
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
    int entry = connection.enter(guard);
    try {
      return (request instanceof RequestImpl own
              && message instanceof MemorySlice memory
              && sends.repeat(connection, own, memory, offset, length, tag))
          || sends.send(false, connection, request, message, offset, length, tag);
    } finally {
      guard.exit(entry);
    }
  }

  @Override
  public Request sendMatched(Slice message, long tag) {
    return submit(request -> trySendMatched(request, message, 0, message.length(), tag));
  }

  @Override
  public boolean trySendMatched(
      Request request, Slice message, long offset, long length, long tag) {
    int entry = connection.enter(guard);
    try {
      engine.config.limits.require(Capability.MATCHED_SEND);
      return sends.send(true, connection, request, message, offset, length, tag);
    } finally {
      guard.exit(entry);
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
    int entry = connection.enter(guard);
    try {
      return engine.messages.send(connection, request, id, header, payload, offset, length);
    } finally {
      guard.exit(entry);
    }
  }

  @Override
  public Grant grant(MemorySlice slice, Access access) {
    return call(() -> protocols.grants.grant(slice, access));
  }

  @Override
  public RemoteRegion remoteRegion(byte[] grant) {
    return call(() -> rma.regions.open(grant));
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
  public Request getAndNotify(Slice target, RemoteRegion source, long at, long tag) {
    return submit(request -> tryGetAndNotify(request, target, 0, target.length(), source, at, tag));
  }

  @Override
  public boolean tryGetAndNotify(
      Request request,
      Slice target,
      long offset,
      long length,
      RemoteRegion source,
      long at,
      long tag) {
    return transfer(Kind.GET_AND_NOTIFY, request, target, offset, length, source, at, tag);
  }

  @Override
  public Request put(TransferList list, RemoteRegion target) {
    return submit(request -> tryPut(request, list, target));
  }

  @Override
  public boolean tryPut(Request request, TransferList list, RemoteRegion target) {
    return transfer(Kind.PUT, request, list, target, 0);
  }

  @Override
  public Request putAndNotify(TransferList list, RemoteRegion target, long tag) {
    return submit(request -> tryPutAndNotify(request, list, target, tag));
  }

  @Override
  public boolean tryPutAndNotify(
      Request request, TransferList list, RemoteRegion target, long tag) {
    return transfer(Kind.PUT_AND_NOTIFY, request, list, target, tag);
  }

  @Override
  public Request get(TransferList list, RemoteRegion source) {
    return submit(request -> tryGet(request, list, source));
  }

  @Override
  public boolean tryGet(Request request, TransferList list, RemoteRegion source) {
    return transfer(Kind.GET, request, list, source, 0);
  }

  @Override
  public Request getAndNotify(TransferList list, RemoteRegion source, long tag) {
    return submit(request -> tryGetAndNotify(request, list, source, tag));
  }

  @Override
  public boolean tryGetAndNotify(
      Request request, TransferList list, RemoteRegion source, long tag) {
    return transfer(Kind.GET_AND_NOTIFY, request, list, source, tag);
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
    guard.checkThread();
    if (protocols.hasStream()) {
      return protocols.stream();
    }
    return call(
        () -> {
          engine.config.limits.require(Capability.STREAM);
          connection.link.require("A stream");
          return protocols.stream();
        });
  }

  @Override
  public NativeStream nativeStream() {
    return call(
        () -> {
          engine.config.limits.require(Capability.NATIVE_STREAM);
          if (nativeStream == null) {
            nativeStream =
                new NativeStreamImpl(
                    engine.port, guard, engine.operations, engine.buffers, connection);
          }
          return nativeStream;
        });
  }

  @Override
  public Endpoint onLost(Consumer<? super PeerLostException> callback) {
    Objects.requireNonNull(callback, "callback");
    return guard.call(
        () -> {
          connection.onLost(callback);
          return this;
        });
  }

  @Override
  public Endpoint attach(@Nullable Object newAttachment) {
    guard.checkThread();
    attachment = newAttachment;
    return this;
  }

  @Override
  public @Nullable Object attachment() {
    guard.checkThread();
    return attachment;
  }

  @Override
  public String describe() {
    return guard.read(() -> connection.describe(engine.port));
  }

  @Override
  public Request startClose(Duration timeout) {
    long nanos = Units.nanos(timeout);
    int entry = guard.tryEnter();
    try {
      return entry == ThreadGuard.GONE
          ? guard.read(connection.closing::afterWorker)
          : connection.closing.start(nanos);
    } finally {
      guard.exit(entry);
    }
  }

  @Override
  public void abort() {
    guard.runUnlessGone(connection::abort);
  }

  @Override
  public void close() {
    guard.runUnlessGone(() -> connection.closing.closeAndWait(engine.waiting));
  }

  @Override
  public String toString() {
    return "Endpoint to " + connection.name;
  }

  private interface CopySubmit {
    boolean submit(RequestImpl request, MemorySlice copy);
  }

  private Request submit(Predicate<RequestImpl> operation) {
    RequestImpl request = engine.operations.newRequest();
    int entry = connection.enter(guard);
    try {
      return engine.operations.admitted(operation.test(request), request);
    } finally {
      guard.exit(entry);
    }
  }

  private Request submitCopy(ByteBuffer bytes, CopySubmit operation) {
    return submit(
        request ->
            engine.buffers.withCopy(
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
    int entry = connection.enter(guard);
    try {
      return rma.transfer(kind, request, local, offset, length, remote, at, tag);
    } finally {
      guard.exit(entry);
    }
  }

  private boolean transfer(
      Kind kind, Request request, TransferList list, RemoteRegion remote, long tag) {
    int entry = connection.enter(guard);
    try {
      return rma.transfer(kind, request, list, remote, tag);
    } finally {
      guard.exit(entry);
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
    int entry = connection.enter(guard);
    try {
      return rma.atomic(request, kind, fetch, width, target, at, operand, expected);
    } finally {
      guard.exit(entry);
    }
  }

  private boolean barrier(Kind kind, Request request) {
    int entry = connection.enter(guard);
    try {
      return rma.barrier(kind, request);
    } finally {
      guard.exit(entry);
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
