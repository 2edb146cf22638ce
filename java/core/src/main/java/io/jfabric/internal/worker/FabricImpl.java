package io.jfabric.internal.worker;

import io.jfabric.Access;
import io.jfabric.EventLoop;
import io.jfabric.Fabric;
import io.jfabric.MemoryStats;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.Transport;
import io.jfabric.Worker;
import io.jfabric.WorkerStats;
import io.jfabric.internal.config.TransportLimits;
import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.control.ControlPlane;
import io.jfabric.internal.events.Counters;
import io.jfabric.internal.format.Dialect;
import io.jfabric.internal.format.WorkerAddress;
import io.jfabric.internal.memory.MemoryManager;
import io.jfabric.internal.text.Text;
import io.jfabric.spi.Domain;
import io.jfabric.spi.Port;
import io.jfabric.spi.Settings;
import java.lang.module.ModuleDescriptor;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** An opened transport, with its memory, control thread and workers. Thread-safe. */
public final class FabricImpl implements Fabric {
  private static final AtomicInteger NAMES = new AtomicInteger();
  private static final SecureRandom WORKER_IDS = new SecureRandom();

  final Domain domain;
  final MemoryManager memory;
  final ControlPlane control;
  private final TransportLimits limits;

  private final Transport transport;
  private final Settings settings;
  private final Object lock = new Object();
  private final Set<Engine> engines = new LinkedHashSet<>();
  private final Counters ofClosedWorkers = new Counters();

  /** Those of open workers, and of closed ones whose connections linger. */
  private int openPorts;

  private boolean closing;
  private boolean released;

  /** Takes over an opened domain. An empty key stands for none. */
  public FabricImpl(Transport transport, Domain domain, Settings settings, byte[] sharedKey) {
    this.transport = transport;
    this.domain = domain;
    this.settings = settings;
    limits = new TransportLimits(transport, domain.traits());
    memory = new MemoryManager(domain, settings, transport.device());

    control = new ControlPlane(settings, sharedKey);
  }

  @Override
  public Transport transport() {
    return transport;
  }

  @Override
  public <T> T option(Option<T> option) {
    return settings.get(Objects.requireNonNull(option, "option"));
  }

  @Override
  public Worker newWorker() {
    return newWorker("worker-" + NAMES.incrementAndGet());
  }

  @Override
  public Worker newWorker(String name) {
    return newEngine(Objects.requireNonNull(name, "name")).worker;
  }

  @Override
  public EventLoop newEventLoop() {
    return EventLoopImpl.start(newEngine("loop-" + NAMES.incrementAndGet()));
  }

  @Override
  public Region allocate(long bytes) {
    return memory.allocate(bytes);
  }

  @Override
  public Region register(ByteBuffer direct) {
    return memory.register(direct);
  }

  @Override
  public Region register(Slice slice) {
    return memory.register(slice);
  }

  @Override
  public Region map(Path file, Access access) {
    return memory.map(file, access, 0, -1);
  }

  @Override
  public Region map(Path file, Access access, long offset, long length) {
    if (length < 0) {
      throw new IllegalArgumentException("The length is " + length + ". It cannot be negative.");
    }
    return memory.map(file, access, offset, length);
  }

  @Override
  public MemoryStats memoryStats() {
    return memory.stats();
  }

  @Override
  public WorkerStats workerStats() {
    Counters sum = new Counters();
    long quarantined = 0;
    long endpoints = 0;
    synchronized (lock) {
      sum.add(ofClosedWorkers);
      for (Engine engine : engines) {
        sum.add(engine.poller.counters);
        quarantined += engine.quarantined();
        endpoints += engine.connections.count();
      }
    }
    return sum.snapshot(quarantined, endpoints);
  }

  @Override
  public String describe() {
    StringBuilder text = new StringBuilder(toString());
    text.append("\n  library: ").append(transport.libraryVersion());
    text.append(' ').append(Text.printable(transport.libraryPath()));
    text.append("\n  wire protocol: ").append(limits.traits.wireProtocol());
    text.append("\n  capabilities: ").append(transport.capabilities());
    text.append("\n  Java: ").append(Runtime.version());
    text.append(" on ").append(System.getProperty("os.name")).append(' ');
    text.append(System.getProperty("os.version")).append(' ').append(System.getProperty("os.arch"));
    text.append("\n  jfabric: ").append(Objects.requireNonNullElse(version(), "not from a jar"));
    text.append("\n  options:");
    Option.all().forEach(option -> text.append("\n    ").append(assignment(option)));
    text.append("\n  memory: ").append(memoryStats());
    for (String account : Diagnostics.of(engines())) {
      text.append("\n  ").append(account.replace("\n", "\n  "));
    }
    return text.toString();
  }

  @Override
  public void close() {
    for (Engine engine : engines()) {
      if (engine.shutdown.isInCallback()) {
        engine.shutdown.closeFabricAfterPoll();
        return;
      }
    }
    synchronized (lock) {
      closing = true;
      memory.refuseNew();
    }
    Shutdown.closeAll(
        engines().stream().filter(engine -> !engine.shutdown.leaveToLayer()).toList());
    releaseIfLast();
  }

  @Override
  public String toString() {
    return "Fabric " + transport;
  }

  WorkerConfig configFor(String name, Port port) {
    Dialect dialect = new Dialect(transport.name(), limits.traits.wireProtocol());
    WorkerAddress address = new WorkerAddress(WORKER_IDS.nextLong(), dialect, port.address());
    return new WorkerConfig(name, transport, limits, address, settings);
  }

  void workerClosed(Engine engine) {
    synchronized (lock) {
      engines.remove(engine);
      ofClosedWorkers.add(engine.poller.counters);
      releaseIfLast();
    }
  }

  void portClosed() {
    synchronized (lock) {
      openPorts--;
      releaseIfLast();
    }
  }

  private Engine newEngine(String name) {
    synchronized (lock) {
      if (closing) {
        throw new IllegalStateException("The fabric is closed. Open a new one.");
      }
      Engine engine = Engine.open(this, name);
      engines.add(engine);
      openPorts++;
      if (domain.leavesProcess()) {
        ExitHook.watch(engine);
      }
      return engine;
    }
  }

  private static @Nullable String version() {
    ModuleDescriptor module = Fabric.class.getModule().getDescriptor();
    return module == null
        ? Fabric.class.getPackage().getImplementationVersion()
        : module.rawVersion().orElse(null);
  }

  private List<Engine> engines() {
    synchronized (lock) {
      return List.copyOf(engines);
    }
  }

  /** A worker that lingers, or is stuck in a callback, does this later than the fabric's close. */
  private void releaseIfLast() {
    synchronized (lock) {
      if (closing && engines.isEmpty()) {
        memory.closeRegions();
      }
      if (closing && openPorts == 0 && !released) {
        released = true;
        control.close();
        memory.close();
        domain.close();
      }
    }
  }

  private <T> String assignment(Option<T> option) {
    return option + "=" + Text.printable(option.format(option(option)));
  }
}
