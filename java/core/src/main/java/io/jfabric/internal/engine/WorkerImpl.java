package io.jfabric.internal.engine;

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
import io.jfabric.internal.format.WorkerAddress;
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
final class WorkerImpl implements Worker {
  private static final int DESCRIBED_AT_MOST = 100;

  final Engine engine;

  /** Lets a loop that asks {@link #isClosed} and then polls survive a close in between. */
  private boolean ownerSawOpen;

  WorkerImpl(Engine engine) {
    this.engine = engine;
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
    return engine.name;
  }

  @Override
  public byte[] address() {
    return engine.address.toBytes();
  }

  @Override
  public Listener listen(String address) {
    return listen(SocketAddresses.parse(address));
  }

  @Override
  public Listener listen(InetSocketAddress address) {
    return engine.guard.call(() -> engine.listeners.listen(address));
  }

  @Override
  public SharedListener listenShared(
      InetSocketAddress address, Consumer<? super ConnectionRequest> callback) {
    Objects.requireNonNull(callback, "callback");
    return engine.guard.call(() -> engine.listeners.listenShared(address, callback));
  }

  @Override
  public Endpoint accept(ConnectionRequest request) {
    return engine.guard.call(() -> engine.endpoints.accept(request));
  }

  @Override
  public Listener listenNative(InetSocketAddress address) {
    return engine.guard.call(() -> engine.listeners.listenNative(address));
  }

  @Override
  public Endpoint connect(String address) {
    return connect(SocketAddresses.parse(address));
  }

  @Override
  public Endpoint connect(InetSocketAddress address) {
    return engine.guard.call(
        () -> {
          engine.progress.refuseInCallback("A blocking connect");
          EndpointImpl endpoint = engine.endpoints.startConnect(address, null);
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
    return engine.guard.call(() -> engine.endpoints.connect(WorkerAddress.parse(address)));
  }

  @Override
  public Endpoint startConnect(String address) {
    return startConnect(SocketAddresses.parse(address));
  }

  @Override
  public Endpoint startConnect(InetSocketAddress address) {
    return engine.guard.call(() -> engine.endpoints.startConnect(address, null));
  }

  @Override
  public Endpoint startConnect(InetSocketAddress address, InetSocketAddress from) {
    InetSocketAddress local = SocketAddresses.resolve(Objects.requireNonNull(from, "from"));
    return engine.guard.call(() -> engine.endpoints.startConnect(address, local));
  }

  @Override
  public Endpoint startConnectNative(InetSocketAddress address) {
    return engine.guard.call(() -> engine.endpoints.startConnectNative(address));
  }

  @Override
  public Request newRequest() {
    engine.guard.exit(engine.guard.enterToGather());
    return engine.newRequest();
  }

  @Override
  public Request receive(Slice buffer, Match match) {
    Request request = engine.newRequest();
    return engine.admitted(tryReceive(request, buffer, 0, buffer.length(), match), request);
  }

  @Override
  public Request receive(List<? extends Slice> parts, Match match) {
    return submit(request -> engine.receives.scatter(request, parts, match));
  }

  @Override
  public Request receive(byte[] buffer, Match match) {
    return receive(ByteBuffer.wrap(buffer), match);
  }

  @Override
  public Request receive(ByteBuffer buffer, Match match) {
    return submit(request -> engine.receives.receive(request, buffer, match));
  }

  @Override
  public boolean tryReceive(Request request, Slice buffer, long offset, long length, Match match) {
    int entry = engine.guard.enterToGather();
    try {
      return engine.receives.receive(request, buffer, offset, length, match);
    } finally {
      engine.guard.exit(entry);
    }
  }

  @Override
  public void batch(Runnable submits) {
    Objects.requireNonNull(submits, "submits");
    int entry = engine.guard.enter();
    try {
      engine.batch.run(submits);
    } finally {
      engine.guard.exit(entry);
    }
  }

  @Override
  public @Nullable ProbedMessage probe(Match match) {
    int entry = engine.guard.enter();
    try {
      return engine.probes.probe(match);
    } finally {
      engine.guard.exit(entry);
    }
  }

  @Override
  public void onActiveMessage(int id, ActiveMessage.@Nullable Handler handler) {
    // Removing a handler is tidying up, which must also work while the worker closes.
    int entry = handler == null ? engine.guard.tryEnter() : engine.guard.enter();
    try {
      if (entry != Guard.GONE) {
        engine.messages.setHandler(id, handler);
      }
    } finally {
      engine.guard.exit(entry);
    }
  }

  @Override
  public Request flush() {
    return submit(request -> WorkerFlush.start(engine, request));
  }

  @Override
  public int poll() {
    int entry = engine.guard.tryEnter();
    try {
      if (entry == Guard.GONE) {
        closedMeanwhile();
        return 0;
      }
      engine.progress.refuseInCallback("Polling");
      return engine.progress.poll();
    } finally {
      engine.guard.exit(entry);
    }
  }

  @Override
  public boolean waitForEvent(Duration timeout) {
    long nanos = Units.nanos(timeout);
    int entry = engine.guard.tryEnter();
    try {
      if (entry == Guard.GONE) {
        closedMeanwhile();
        return true;
      }
      return engine.waiting.forEvent(nanos);
    } finally {
      engine.guard.exit(entry);
    }
  }

  @Override
  public void wakeUp() {
    engine.waiting.wakeUp();
  }

  @Override
  public void handOver(Thread newOwner) {
    Objects.requireNonNull(newOwner, "newOwner");
    int entry = engine.guard.enter();
    try {
      engine.progress.refuseInCallback("Handing a worker over");
      // This thread would go on polling it after the callback.
      if (entry == Guard.NESTED) {
        throw new IllegalStateException(
            "Handing over a worker of waitForAny is not allowed inside a callback. Do it after the wait.");
      }
    } finally {
      engine.guard.exit(entry);
    }
    ownerSawOpen = false;
    engine.guard.handOver(newOwner);
  }

  @Override
  public void disown() {
    engine.guard.checkMayDisown();
    ownerSawOpen = false;
    engine.guard.handOver(null);
  }

  @Override
  public boolean tryClaim() {
    return engine.guard.tryClaim();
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
    return engine.guard.read(this::snapshot);
  }

  @Override
  public String describe() {
    return engine.guard.read(this::account);
  }

  @Override
  public boolean isClosed() {
    boolean closed = engine.guard.isCloseRequested();
    if (engine.guard.isOwner()) {
      ownerSawOpen = !closed;
    }
    return closed;
  }

  @Override
  public void close() {
    if (engine.guard.isOwner()) {
      ownerSawOpen = false;
    }
    Shutdown.closeAll(List.of(engine));
  }

  @Override
  public String toString() {
    return "Worker " + engine.label;
  }

  /** Gives an exception from the control thread the caller's stack. */
  private static FabricException here(FabricException failure) {
    failure.fillInStackTrace();
    return failure;
  }

  private Request submit(Predicate<RequestImpl> operation) {
    RequestImpl request = engine.newRequest();
    return engine.guard.call(() -> engine.admitted(operation.test(request), request));
  }

  private void closedMeanwhile() {
    if (!ownerSawOpen) {
      throw engine.guard.closed();
    }
    ownerSawOpen = false;
  }

  private WorkerStats snapshot() {
    return engine.counters.snapshot(
        (long) engine.operations.quarantined() + engine.lostGrants.size(),
        engine.endpoints.count());
  }

  private String account() {
    FabricImpl fabric = engine.fabric;
    StringBuilder text = new StringBuilder(toString()).append(" on ").append(fabric.transport());
    text.append(engine.guard.isCloseRequested() ? ", closed" : "");
    text.append("\n  address: ").append(HexFormat.of().formatHex(address()));
    text.append("\n  limits:");
    for (Option<Integer> limit :
        List.of(
            Option.WORKER_MAX_OPERATIONS,
            Option.WORKER_MAX_ENDPOINTS,
            Option.ENDPOINT_MAX_QUEUED)) {
      text.append(' ').append(limit).append('=').append(fabric.option(limit));
    }
    text.append(", largest message ").append(engine.abilities.traits.maxMessageBytes());
    text.append(" bytes, tag bits 0x").append(Long.toHexString(engine.abilities.traits.tagBits()));
    text.append("\n  counters: ").append(snapshot().toString().replace("Snapshot", ""));
    engine.listeners.all().forEach(listener -> text.append("\n  ").append(listener));
    engine.listeners.shared.forEach(listener -> text.append("\n  ").append(listener));
    text.append("\n  endpoints: ").append(engine.endpoints.count());
    engine.endpoints.all().stream()
        .limit(DESCRIBED_AT_MOST)
        .forEach(endpoint -> text.append("\n    ").append(endpoint.describe()));
    text.append("\n  pending requests: ").append(engine.counters.pending);
    if (engine.guard.isClosed()) {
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
