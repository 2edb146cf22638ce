package io.jfabric.messaging.internal.service;

import io.jfabric.Access;
import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.Transport;
import io.jfabric.internal.text.PortRange;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Rail;
import io.jfabric.messaging.Service;
import io.jfabric.messaging.ServiceCall;
import io.jfabric.messaging.ServicePeer;
import io.jfabric.messaging.internal.engine.AddressServer;
import io.jfabric.messaging.internal.engine.Checks;
import io.jfabric.messaging.internal.engine.Engine;
import io.jfabric.messaging.internal.engine.Openers;
import io.jfabric.messaging.internal.wire.MessengerAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The threads of a service, and the fabrics and listeners that they share. Thread-safe. */
public final class ServiceImpl implements Service {
  final Map<Integer, ServiceCall.Handler> handlers = new ConcurrentHashMap<>();

  private final List<Fabric> fabrics;
  private final Fabric home;
  private final List<ServiceLoop> loops = new ArrayList<>();
  private final AtomicInteger running = new AtomicInteger();
  private final AtomicInteger accepted = new AtomicInteger();
  private final AtomicInteger dialled = new AtomicInteger();

  /** Guarded by this, as is {@link #closed}. */
  private final List<AddressServer> listeners = new ArrayList<>();

  private boolean closed;

  private ServiceImpl(List<Fabric> fabrics) {
    this.fabrics = fabrics;
    home = fabrics.get(0);
  }

  /** See {@link Service#start(Fabric.Builder)}. */
  public static Service start(Fabric.Builder options) {
    List<Engine> engines = Openers.siblings(options, options.option(MessengerOptions.THREADS));
    ServiceImpl service =
        new ServiceImpl(engines.get(0).rails().stream().map(Rail::fabric).toList());
    for (Engine engine : engines) {
      service.loops.add(new ServiceLoop(service, engine, service.loops.size(), service.home));
    }
    service.running.set(engines.size());
    service.loops.forEach(ServiceLoop::start);
    return service;
  }

  @Override
  public List<Transport> transports() {
    return fabrics.stream().map(Fabric::transport).toList();
  }

  @Override
  public synchronized InetSocketAddress listen(String address) {
    checkOpen();
    PortRange ports = PortRange.parse(home.option(Option.PORTS));
    AddressServer listener = new AddressServer(address, ports, this::nextAddress);
    listeners.add(listener);
    return listener.address();
  }

  @Override
  public void onCall(int type, ServiceCall.@Nullable Handler handler) {
    checkOpen();
    Checks.checkType(type);
    handlers.compute(type, (same, old) -> handler);
  }

  @Override
  public ServicePeer connect(String address) {
    checkOpen();
    AddressServer.checkRemote(address);
    return DialledPeer.start(next(dialled), address, null);
  }

  @Override
  public byte[] address() {
    checkOpen();
    return nextAddress();
  }

  @Override
  public ServicePeer peer(byte[] address) {
    checkOpen();
    MessengerAddress parsed = MessengerAddress.parse(address);
    return DialledPeer.start(next(dialled), parsed.name(), parsed);
  }

  @Override
  public CompletableFuture<@Nullable Void> runOnEachThread(Consumer<? super Messenger> task) {
    Objects.requireNonNull(task, "task");
    CompletableFuture<@Nullable Void> all = CompletableFuture.completedFuture(null);
    for (ServiceLoop loop : loops) {
      CompletableFuture<@Nullable Void> ran = loop.newFuture();
      loop.post(
          () -> {
            task.accept(loop.engine);
            ran.complete(null);
          },
          ran::completeExceptionally);
      all = ran.runAfterBoth(all, () -> {});
    }
    return all;
  }

  @Override
  public Region allocate(long bytes) {
    return home.allocate(bytes);
  }

  @Override
  public Region register(ByteBuffer direct) {
    return home.register(direct);
  }

  @Override
  public Region map(Path file, Access access) {
    return home.map(file, access);
  }

  @Override
  public Region map(Path file, Access access, long offset, long length) {
    return home.map(file, access, offset, length);
  }

  @Override
  public void close() {
    stop();
    if (!isOwnThread()) {
      loops.forEach(ServiceLoop::join);
    }
  }

  private synchronized void stop() {
    closed = true;
    listeners.forEach(AddressServer::close);
    listeners.clear();
    loops.forEach(ServiceLoop::stop);
  }

  /** A thread that fails takes the others with it, since clients would still be sent to it. */
  void loopEnded() {
    stop();
    if (running.decrementAndGet() == 0) {
      fabrics.forEach(Fabric::close);
    }
  }

  boolean isOwnThread() {
    return loops.stream().anyMatch(ServiceLoop::inLoop);
  }

  private byte[] nextAddress() {
    return next(accepted).engine.sharedAddress();
  }

  private ServiceLoop next(AtomicInteger turn) {
    return loops.get(Math.floorMod(turn.getAndIncrement(), loops.size()));
  }

  private synchronized void checkOpen() {
    if (closed) {
      throw new IllegalStateException("The service is closed. Start a new one.");
    }
  }
}
