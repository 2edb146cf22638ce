package io.jfabric.internal.worker;

import io.jfabric.ActiveMessage;
import io.jfabric.ConnectionRequest;
import io.jfabric.Endpoint;
import io.jfabric.Fabric;
import io.jfabric.FabricException;
import io.jfabric.Listener;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.ProbedMessage;
import io.jfabric.Request;
import io.jfabric.SharedListener;
import io.jfabric.Slice;
import io.jfabric.Worker;
import io.jfabric.WorkerStats;
import io.jfabric.internal.connection.Connection;
import io.jfabric.internal.format.WorkerAddress;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.op.RequestImpl;
import io.jfabric.internal.poll.JointWait;
import io.jfabric.internal.poll.Poller;
import io.jfabric.internal.poll.ThreadGuard;
import io.jfabric.internal.tag.TaggedReceives;
import io.jfabric.internal.text.SocketAddresses;
import io.jfabric.internal.text.Units;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The application's side of a worker: it enters the guard, and calls the engine's parts. */
public final class WorkerImpl implements Worker {
  private static final int DESCRIBED_AT_MOST = 100;

  final Engine engine;

  private final ThreadGuard guard;
  private final Poller poller;
  private final TaggedReceives receives;

  /** Lets a loop that asks {@link #isClosed} and then polls survive a close in between. */
  private boolean ownerSawOpen;

  WorkerImpl(Engine engine) {
    this.engine = engine;
    guard = engine.guard;
    poller = engine.poller;
    receives = engine.receives;
  }

  /** See {@link Worker#waitForAny}. */
  public static boolean waitForAny(List<? extends Worker> workers, Duration timeout) {
    return JointWait.forAny(workers, worker -> engineOf(worker).waiting, timeout);
  }

  static Engine engineOf(Worker worker) {
    if (Objects.requireNonNull(worker, "worker") instanceof WorkerImpl own) {
      return own.engine;
    }
    throw new IllegalArgumentException("The worker is not from Fabric.newWorker().");
  }

  @Override
  public Fabric fabric() {
    return engine.fabric;
  }

  @Override
  public String name() {
    return engine.config.name;
  }

  @Override
  public byte[] address() {
    return engine.config.address.toBytes();
  }

  @Override
  public Listener listen(String address) {
    return listen(SocketAddresses.parse(address));
  }

  @Override
  public Listener listen(InetSocketAddress address) {
    return guard.call(() -> engine.listeners.listen(address));
  }

  @Override
  public SharedListener listenShared(
      InetSocketAddress address, Consumer<? super ConnectionRequest> callback) {
    Objects.requireNonNull(callback, "callback");
    return guard.call(() -> engine.listeners.listenShared(address, callback));
  }

  @Override
  public Endpoint accept(ConnectionRequest request) {
    return guard.call(() -> engine.connector.accept(request).protocols.endpoint());
  }

  @Override
  public Listener listenNative(InetSocketAddress address) {
    return guard.call(() -> engine.listeners.listenNative(address));
  }

  @Override
  public Endpoint connect(String address) {
    return connect(SocketAddresses.parse(address));
  }

  @Override
  public Endpoint connect(InetSocketAddress address) {
    return guard.call(
        () -> {
          poller.refuseInCallback("A blocking connect");
          Endpoint endpoint = engine.connector.startConnect(address, null).protocols.endpoint();
          try {
            // The handshake has a deadline of its own.
            endpoint.connected().await(Duration.ofSeconds(Long.MAX_VALUE));
            return endpoint;
          } catch (FabricException failure) {
            endpoint.abort();
            throw here(failure);
          }
        });
  }

  @Override
  public Endpoint connect(byte[] address) {
    return guard.call(
        () -> engine.connector.connect(WorkerAddress.parse(address)).protocols.endpoint());
  }

  @Override
  public Endpoint startConnect(String address) {
    return startConnect(SocketAddresses.parse(address));
  }

  @Override
  public Endpoint startConnect(InetSocketAddress address) {
    return guard.call(() -> engine.connector.startConnect(address, null).protocols.endpoint());
  }

  @Override
  public Endpoint startConnect(InetSocketAddress address, InetSocketAddress from) {
    InetSocketAddress local = SocketAddresses.resolve(Objects.requireNonNull(from, "from"));
    return guard.call(() -> engine.connector.startConnect(address, local).protocols.endpoint());
  }

  @Override
  public Endpoint startConnectNative(InetSocketAddress address) {
    return guard.call(() -> engine.connector.startConnectNative(address).protocols.endpoint());
  }

  @Override
  public Request newRequest() {
    guard.exit(guard.enter());
    return engine.operations.newRequest();
  }

  @Override
  public Request receive(Slice buffer, Match match) {
    Request request = engine.operations.newRequest();
    return engine.operations.admitted(
        tryReceive(request, buffer, 0, buffer.length(), match), request);
  }

  @Override
  public Request receive(List<? extends Slice> parts, Match match) {
    return submit(request -> receives.scatter(request, parts, match, watchedBy(match)));
  }

  @Override
  public Request receive(byte[] buffer, Match match) {
    return receive(ByteBuffer.wrap(buffer), match);
  }

  @Override
  public Request receive(ByteBuffer buffer, Match match) {
    return submit(request -> receives.receive(request, buffer, match, watchedBy(match)));
  }

  @Override
  public boolean tryReceive(Request request, Slice buffer, long offset, long length, Match match) {
    int entry = guard.enter();
    try {
      Connection watched = watchedBy(match);
      return (request instanceof RequestImpl own
              && buffer instanceof MemorySlice memory
              && receives.repeat(own, memory, offset, length, match, watched))
          || receives.receive(request, buffer, offset, length, match, watched);
    } finally {
      guard.exit(entry);
    }
  }

  @Override
  public void batch(Runnable submits) {
    Objects.requireNonNull(submits, "submits");
    int entry = guard.enter();
    try {
      poller.runAsCallback(submits);
    } finally {
      guard.exit(entry);
    }
  }

  @Override
  public @Nullable ProbedMessage probe(Match match) {
    int entry = guard.enter();
    try {
      watchedBy(match);
      return engine.probes.probe(match);
    } finally {
      guard.exit(entry);
    }
  }

  @Override
  public void onActiveMessage(int id, ActiveMessage.@Nullable Handler handler) {
    // Removing a handler is tidying up, which must also work while the worker closes.
    int entry = handler == null ? guard.tryEnter() : guard.enter();
    try {
      if (entry != ThreadGuard.GONE) {
        engine.messages.dispatcher.setHandler(id, handler);
      }
    } finally {
      guard.exit(entry);
    }
  }

  @Override
  public Request flush() {
    return submit(
        request ->
            engine.flushes.start(
                request,
                engine.connections.all().stream()
                    .map(each -> EndpointProtocols.of(each).rma)
                    .toList()));
  }

  @Override
  public int poll() {
    int entry = guard.tryEnter();
    try {
      if (entry == ThreadGuard.GONE) {
        closedMeanwhile();
        return 0;
      }
      poller.refuseInCallback("Polling");
      return poller.poll();
    } finally {
      guard.exit(entry);
    }
  }

  @Override
  public boolean waitForEvent(Duration timeout) {
    long nanos = Units.nanos(timeout);
    int entry = guard.tryEnter();
    try {
      if (entry == ThreadGuard.GONE) {
        closedMeanwhile();
        return true;
      }
      return engine.waiting.forEvent(nanos);
    } finally {
      guard.exit(entry);
    }
  }

  @Override
  public void wakeUp() {
    poller.inbox.wakeUp();
  }

  @Override
  public void handOver(Thread newOwner) {
    Objects.requireNonNull(newOwner, "newOwner");
    int entry = guard.enter();
    try {
      poller.refuseInCallback("Handing a worker over");
      // This thread would go on polling it after the callback.
      if (entry == ThreadGuard.NESTED) {
        throw new IllegalStateException(
            "Handing over a worker of waitForAny is not allowed inside a callback. Do it after the wait.");
      }
    } finally {
      guard.exit(entry);
    }
    ownerSawOpen = false;
    guard.handOver(newOwner);
  }

  @Override
  public void disown() {
    guard.checkMayDisown();
    ownerSawOpen = false;
    guard.handOver(null);
  }

  @Override
  public boolean tryClaim() {
    return guard.tryClaim();
  }

  @Override
  public void onFabricClose(Runnable callback) {
    engine.shutdown.onFabricClose = Objects.requireNonNull(callback, "callback");
  }

  @Override
  public void onExit(Supplier<? extends Future<?>> flush) {
    engine.shutdown.onExit = Objects.requireNonNull(flush, "flush");
  }

  @Override
  public WorkerStats stats() {
    return guard.read(this::snapshot);
  }

  @Override
  public String describe() {
    return guard.read(this::account);
  }

  @Override
  public boolean isClosed() {
    boolean closed = guard.isCloseRequested();
    if (guard.isOwner()) {
      ownerSawOpen = !closed;
    }
    return closed;
  }

  @Override
  public void close() {
    if (guard.isOwner()) {
      ownerSawOpen = false;
    }
    Shutdown.closeAll(List.of(engine));
  }

  @Override
  public String toString() {
    return "Worker " + engine.config.label;
  }

  /** Gives an exception from the control thread the caller's stack. */
  private static FabricException here(FabricException failure) {
    failure.fillInStackTrace();
    return failure;
  }

  private Request submit(Predicate<RequestImpl> operation) {
    RequestImpl request = engine.operations.newRequest();
    return guard.call(() -> engine.operations.admitted(operation.test(request), request));
  }

  /** Refuses a match that watches another worker's endpoint. */
  private @Nullable Connection watchedBy(Match match) {
    Endpoint watched = match.watched();
    return watched == null ? null : EndpointImpl.of(engine, watched).connection;
  }

  private void closedMeanwhile() {
    if (!ownerSawOpen) {
      throw guard.closed();
    }
    ownerSawOpen = false;
  }

  private WorkerStats snapshot() {
    return poller.counters.snapshot(engine.quarantined(), engine.connections.count());
  }

  private String account() {
    FabricImpl fabric = engine.fabric;
    StringBuilder text = new StringBuilder(toString()).append(" on ").append(fabric.transport());
    text.append(guard.isCloseRequested() ? ", closed" : "");
    text.append("\n  address: ").append(HexFormat.of().formatHex(address()));
    text.append("\n  limits:");
    for (Option<Integer> limit :
        List.of(
            Option.WORKER_MAX_OPERATIONS,
            Option.WORKER_MAX_ENDPOINTS,
            Option.ENDPOINT_MAX_QUEUED)) {
      text.append(' ').append(limit).append('=').append(fabric.option(limit));
    }
    text.append(", largest message ").append(engine.config.limits.traits.maxMessageBytes());
    text.append(" bytes, tag bits 0x")
        .append(Long.toHexString(engine.config.limits.traits.tagBits()));
    text.append("\n  counters: ").append(snapshot().toString().replace("Snapshot", ""));
    engine.listeners.all().forEach(listener -> text.append("\n  ").append(listener));
    engine.listeners.shared.forEach(listener -> text.append("\n  ").append(listener));
    text.append("\n  endpoints: ").append(engine.connections.count());
    engine.connections.all().stream()
        .limit(DESCRIBED_AT_MOST)
        .forEach(each -> text.append("\n    ").append(each.describe(engine.port)));
    text.append("\n  pending requests: ").append(poller.counters.pending);
    if (guard.isClosed()) {
      return text.toString(); // A thread that lingers may have the operations.
    }
    int[] shown = {0};
    engine.operations.forEach(
        op -> {
          if (op.request != null && !op.abandoned && shown[0]++ < DESCRIBED_AT_MOST) {
            text.append("\n    ").append(op.request.describe());
          }
        });
    return text.toString();
  }
}
