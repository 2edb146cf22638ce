package io.jfabric.internal.worker;

import io.jfabric.CancelledException;
import io.jfabric.Capability;
import io.jfabric.Option;
import io.jfabric.internal.am.ActiveMessageTransport;
import io.jfabric.internal.am.NativeTransport;
import io.jfabric.internal.am.RingTransport;
import io.jfabric.internal.config.TransportLimits;
import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.connection.ConnectionTable;
import io.jfabric.internal.connection.Connector;
import io.jfabric.internal.connection.Listeners;
import io.jfabric.internal.connection.Quarantine;
import io.jfabric.internal.control.ControlPlane;
import io.jfabric.internal.memory.WorkerMemory;
import io.jfabric.internal.op.Operations;
import io.jfabric.internal.poll.InterruptibleSleep;
import io.jfabric.internal.poll.Poller;
import io.jfabric.internal.poll.ThreadGuard;
import io.jfabric.internal.poll.Waiting;
import io.jfabric.internal.rma.Packs;
import io.jfabric.internal.rma.WorkerFlush;
import io.jfabric.internal.support.Timers;
import io.jfabric.internal.tag.Probes;
import io.jfabric.internal.tag.ReceiveCredits;
import io.jfabric.internal.tag.TaggedReceives;
import io.jfabric.internal.tag.TaggedSends;
import io.jfabric.internal.text.Text;
import io.jfabric.spi.Port;

/** Wires the parts of one worker together, and leads the library's events to them. */
@SuppressWarnings("NullAway") // The parts keep this object, and use it only once it is whole.
final class Engine implements Poller.Owner {
  final FabricImpl fabric;
  final WorkerConfig config;
  final Port port;
  final ThreadGuard guard;
  final WorkerMemory buffers;
  final Poller poller;
  final Waiting waiting;
  final Operations operations;
  final ConnectionTable connections;
  final Quarantine quarantine;
  final Connector connector;
  final Listeners listeners;
  final ReceiveCredits credits;
  final TaggedSends sends;
  final TaggedReceives receives;
  final Probes probes;
  final WorkerFlush flushes;
  final ActiveMessageTransport messages;
  final Packs packs;
  final Shutdown shutdown;
  final WorkerImpl worker;

  private final InterruptibleSleep sleep;

  private Engine(
      FabricImpl fabric,
      WorkerConfig config,
      Port port,
      ThreadGuard guard,
      WorkerMemory buffers,
      InterruptibleSleep sleep) {
    this.fabric = fabric;
    this.config = config;
    this.port = port;
    this.guard = guard;
    this.buffers = buffers;
    this.sleep = sleep;
    TransportLimits limits = config.limits;
    ControlPlane control = fabric.control;
    poller = new Poller(config, guard, control.clock, port, this);
    waiting = new Waiting(config, poller, sleep);
    connections = new ConnectionTable(config.option(Option.WORKER_MAX_ENDPOINTS));
    operations = new Operations(config, port, poller, waiting, buffers, connections::count);
    Timers timers = poller.timers;
    quarantine = new Quarantine(config, port, timers, operations, connections);
    credits = new ReceiveCredits(config, timers, buffers.raw, connections);
    connector =
        new Connector(
            config,
            port,
            poller,
            operations,
            buffers,
            connections,
            quarantine,
            control,
            credits::isOverfull,
            connection -> new EndpointProtocols(this, connection));
    listeners = new Listeners(config, port, poller, waiting, control, connections, connector);
    sends = new TaggedSends(limits, port, operations, buffers);
    receives = new TaggedReceives(limits, port, timers, operations, buffers, credits);
    probes = new Probes(limits, port, guard, operations, buffers, credits, receives);
    flushes = new WorkerFlush(operations);
    messages =
        limits.traits.nativeActiveMessages()
            ? new NativeTransport(
                config, port, poller, operations, buffers, connections, connector, quarantine)
            : new RingTransport(
                config, port, poller, operations, buffers, connections, connector, quarantine);
    packs = new Packs(config, buffers, messages);
    shutdown = new Shutdown(this);
    worker = new WorkerImpl(this);
  }

  /** Opens a worker that the calling thread owns, or leaves nothing behind. */
  static Engine open(FabricImpl fabric, String name) {
    int slots = Operations.slotsFor(fabric.option(Option.WORKER_MAX_OPERATIONS));
    Port port = fabric.domain.openPort(Text.printable(name), slots);
    ThreadGuard guard = new ThreadGuard(Text.quote(name), fabric.domain.host());
    InterruptibleSleep sleep = null;
    WorkerMemory buffers = null;
    try {
      sleep = new InterruptibleSleep(fabric.domain.host().newSleeper());
      buffers = new WorkerMemory(fabric.memory, fabric.option(Option.COPY_LIMIT), guard);
      Engine engine = new Engine(fabric, fabric.configFor(name, port), port, guard, buffers, sleep);
      if (engine.config.limits.has(Capability.AM)) {
        engine.messages.open();
      }
      return engine;
    } catch (RuntimeException | Error failure) {
      port.close();
      guard.markReleased();
      if (buffers != null) {
        buffers.close();
      }
      if (sleep != null) {
        sleep.free();
      }
      throw failure;
    }
  }

  /** Closes the port, and gives back all that waited for that. */
  void closePort(CancelledException cause) {
    try {
      connections.dropAll(cause);
      operations.unordered.fail(cause);
      messages.close(cause);
      operations.forEach(
          op -> {
            if (op.queue != null) {
              operations.abandon(op, cause);
            }
          });
    } finally {
      port.close();
      operations.completeAll(cause);
      quarantine.close();
      buffers.close();
      sleep.free();
    }
  }

  /** Operations and grants whose memory is held for a peer. */
  long quarantined() {
    return (long) operations.admission.quarantined() + buffers.lostGrants.size();
  }

  @Override
  public void completed(long token, int status, long length, long tag) {
    operations.completed(token, status, length, tag);
  }

  @Override
  public void peerFailed(long peer, int status) {
    connector.peerFailed(peer, status);
  }

  @Override
  public void activeMessage(
      long peer,
      int id,
      long header,
      int headerLength,
      long data,
      long length,
      boolean rendezvous) {
    if (messages instanceof NativeTransport own) {
      own.arrived(peer, id, header, headerLength, data, length, rendezvous);
    }
  }

  @Override
  public void connectionRequested(int listener, long request) {
    listeners.connectionRequested(listener, request);
  }

  @Override
  public boolean isCloseDeferred() {
    return shutdown.isDeferred();
  }

  @Override
  public void closeAfterPoll() {
    shutdown.afterPoll();
  }

  @Override
  public void failed(Throwable thrown) {
    shutdown.abandon(thrown);
  }

  @Override
  public boolean idle(long now, long idleNanos) {
    operations.sweepIfDue();
    return connections.confirmWhenIdle(now, idleNanos);
  }
}
