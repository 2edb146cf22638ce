package io.jfabric.internal.connection;

import io.jfabric.BackPressureException;
import io.jfabric.Capability;
import io.jfabric.ConnectionRequest;
import io.jfabric.FabricException;
import io.jfabric.Option;
import io.jfabric.UnavailableException;
import io.jfabric.internal.config.TransportLimits;
import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.connection.Connection.Origin;
import io.jfabric.internal.control.ControlConnection;
import io.jfabric.internal.control.ControlPlane;
import io.jfabric.internal.control.HeldPeer;
import io.jfabric.internal.control.Introduction;
import io.jfabric.internal.format.Dialect;
import io.jfabric.internal.format.WorkerAddress;
import io.jfabric.internal.memory.WorkerMemory;
import io.jfabric.internal.op.Failures;
import io.jfabric.internal.op.Operations;
import io.jfabric.internal.poll.Poller;
import io.jfabric.internal.support.Log;
import io.jfabric.internal.support.Timer;
import io.jfabric.internal.text.SocketAddresses;
import io.jfabric.spi.Port;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Makes a worker's connections: by a handshake, by address, or by the library's own means. */
public final class Connector {

  final Pairing pairing;

  private final WorkerConfig config;
  private final TransportLimits limits;
  private final Port port;
  private final Poller poller;
  private final Operations operations;
  private final WorkerMemory buffers;
  private final ConnectionTable connections;
  private final Quarantine quarantine;
  private final ControlPlane control;

  /** Whether the worker holds too many unreceived messages. Any thread may ask. */
  private final BooleanSupplier overfull;

  private final Function<Connection, Protocols> wire;

  public Connector(
      WorkerConfig config,
      Port port,
      Poller poller,
      Operations operations,
      WorkerMemory buffers,
      ConnectionTable connections,
      Quarantine quarantine,
      ControlPlane control,
      BooleanSupplier overfull,
      Function<Connection, Protocols> wire) {
    this.config = config;
    limits = config.limits;
    this.port = port;
    this.poller = poller;
    this.operations = operations;
    this.buffers = buffers;
    this.connections = connections;
    this.quarantine = quarantine;
    this.control = control;
    this.overfull = overfull;
    this.wire = wire;
    pairing =
        new Pairing(
            config,
            port,
            () ->
                connections.hasRoom()
                    && !overfull.getAsBoolean()
                    && !poller.guard.isCloseRequested());
  }

  public Connection startConnect(InetSocketAddress address, @Nullable InetSocketAddress from) {
    Connection connection = add(Origin.HANDSHAKE, SocketAddresses.format(address), address);
    long link = ThreadLocalRandom.current().nextLong();
    connection.control =
        control.connect(
            address,
            from,
            link,
            pairing,
            new Handshake(poller.inbox, this, link, () -> connection));
    return connection;
  }

  public Connection accept(ConnectionRequest request) {
    checkRoom();
    if (overfull.getAsBoolean()) {
      throw new BackPressureException(
          "Worker %s holds twice its %s in tagged messages. Receive some, or raise that option."
              .formatted(config.label, Option.WORKER_MAX_UNRECEIVED));
    }
    HeldPeer peer = HeldPeer.claim(request, control);
    InetSocketAddress remote = peer.remoteAddress();
    Connection connection = add(Origin.HANDSHAKE, SocketAddresses.format(remote), remote);
    long link = ThreadLocalRandom.current().nextLong();
    connection.control =
        peer.resume(pairing, link, new Handshake(poller.inbox, this, link, () -> connection));
    return connection;
  }

  /** The endpoint for a peer that has passed a listener's handshake; null if there is no room. */
  public @Nullable Connection accept(ControlConnection control) {
    if (!connections.hasRoom()) {
      return null;
    }
    InetSocketAddress remote = control.remoteAddress();
    Connection connection = add(Origin.HANDSHAKE, SocketAddresses.format(remote), remote);
    connection.control = control;
    return connection;
  }

  /** Tells the library of a handshake's peer. Data flows when the peer has done the same. */
  void introduce(Connection connection, long link, Introduction peer) {
    try {
      connection.peerWorkerId = peer.address().workerId();
      connections.attach(connection, pairing.connectAgreed(peer.address(), peer.ordinal()));
      if (!limits.traits.pairsByOrder()) {
        connection.peerAddress = peer.address().nativeAddress();
      }
      connections.name(connection, link, peer.link(), true);
      connection.connectSucceeded();
    } catch (FabricException failure) {
      connection.connectFailed(failure);
    }
  }

  int lastCut(Connection connection) {
    return port.lastCut(connection.handle);
  }

  /**
   * Where endpoints share a connection, a peer that is not ready yet may still cut it, for an older
   * endpoint. Nothing has been sent on this one, so it just takes the next connection.
   */
  void renewHandle(Connection connection, int cutByPeer) {
    byte[] address = connection.peerAddress;
    if (address == null || connection.isDown()) {
      return;
    }
    long old = connection.handle;
    port.cutByPeer(old, cutByPeer);
    try {
      long renewed = port.connect(address);
      connections.detach(connection);
      connections.attach(connection, renewed);
      quarantine.letGo(old, true, () -> {});
    } catch (FabricException gone) {
      connection.libraryFailed(Failures.lost(connection, "it cannot be reached.", gone));
    }
  }

  public Connection connect(WorkerAddress peer) {
    Dialect own = config.address.dialect();
    if (!own.speaks(peer.dialect())) {
      throw new UnavailableException(
          "Cannot connect by this address: " + own.mismatch(peer.dialect()));
    }
    int ordinal = pairing.nextByAddress(peer.workerId());
    // The peer may have come first, and made this end with its introduction.
    Connection connection = connections.byLink(pairing.linkFrom(peer.workerId(), ordinal));
    if (connection == null) {
      connection = byAddress(peer, ordinal);
    }
    pairing.taken(peer.workerId(), ordinal);
    return connection;
  }

  /**
   * The connection that a link frame is for, which an introduction makes; null if there is none.
   */
  public @Nullable Connection addressee(IncomingMessage frame) {

    long link = frame.frameLink;
    Connection connection = connections.byLink(link);
    if (connection != null
        || frame.frameType != Link.INTRODUCE
        || frame.rendezvous
        || poller.guard.isCloseRequested()) {
      return connection;
    }
    int ordinal = (int) frame.frameValue;
    byte[] address = new byte[(int) frame.length];
    buffers.raw.read(frame.data, address);
    try {
      WorkerAddress peer = WorkerAddress.parse(address);
      boolean meant =
          config.address.dialect().speaks(peer.dialect())
              && link == pairing.linkFrom(peer.workerId(), ordinal);
      // A connection that this side has had, and has ended, must not come back.
      boolean past =
          !limits.traits.pairsByOrder() && ordinal < pairing.nextByAddress(peer.workerId());
      return meant && !past ? byAddress(peer, ordinal) : null;
    } catch (FabricException | IllegalArgumentException refused) {
      Log.debug("An introduction was dropped: " + refused.getMessage());
      return null;
    }
  }

  /** Makes this end of the n-th connection by address with a worker. */
  Connection byAddress(WorkerAddress peer, int ordinal) {
    long id = peer.workerId();
    String name = "worker " + Long.toHexString(id);
    Connection connection =
        direct(Origin.ADDRESS, name, null, () -> pairing.connect(peer, ordinal));
    connection.peerWorkerId = id;
    connection.link.ordinal = ordinal;
    Timer keepalive =
        new Timer() {
          @Override
          public void expire() {
            poller.timers.schedule(this, config.livenessNanos);
            if (connection.queue.hasPassed()) {
              connection.link.ping();
            }
          }
        };
    if (!config.transport.isSharedMemory()) {
      poller.timers.schedule(keepalive, config.livenessNanos);
    }
    connection.addListener(
        new ConnectionListener() {
          @Override
          public void down(FabricException cause, boolean orderly) {
            poller.timers.cancel(keepalive);
            pairing.taken(id, ordinal);
          }
        });
    boolean self = id == config.address.workerId();
    connections.name(connection, pairing.linkFrom(id, ordinal), pairing.linkTo(id, ordinal), self);
    connection.connectSucceeded();
    return connection;
  }

  public Connection foreign(String name, LongSupplier connect) {
    Connection connection = direct(Origin.FOREIGN, name, null, connect);
    connection.connectSucceeded();
    return connection;
  }

  public Connection startConnectNative(InetSocketAddress address) {
    limits.require(Capability.NATIVE_LISTENER);
    InetSocketAddress resolved = SocketAddresses.resolve(address);
    String name = SocketAddresses.format(address);
    Connection connection = direct(Origin.FOREIGN, name, resolved, () -> port.connect(resolved));
    connection.connected.deadline(config.option(Option.CONNECT_TIMEOUT));
    // The library says nothing when a connection is up, but a flush ends only then.
    connection.protocols.flushQuietly(
        true,
        (flush, failure) -> {
          if (failure == null) {
            connection.connectSucceeded();
          } else if (!connection.hasFailed()) {
            connection.markFailed(Failures.lost(connection, "it was never reached.", failure), 0);
          }
        });
    return connection;
  }

  public void peerFailed(long handle, int status) {
    if (pairing.dropSpare(handle)) {
      return;
    }
    for (Connection connection : List.copyOf(connections.sharing(handle))) {
      renewHandle(connection, 0);
      if (connection.handle == handle) {
        connection.libraryFailed(Failures.connectionFailed(port, connection, status));
      }
    }
  }

  private Connection direct(
      Origin origin, String name, @Nullable InetSocketAddress remote, LongSupplier connect) {
    checkRoom();
    long handle = connect.getAsLong();
    Connection connection = add(origin, name, remote);
    connections.attach(connection, handle);
    connection.queue.open();
    return connection;
  }

  private Connection add(Origin origin, String name, @Nullable InetSocketAddress remote) {
    checkRoom();
    Connection connection =
        new Connection(
            config,
            poller,
            operations,
            buffers,
            connections,
            quarantine,
            origin,
            name,
            remote,
            wire);
    connections.add(connection);
    return connection;
  }

  private void checkRoom() {
    if (!connections.hasRoom()) {
      throw new BackPressureException(
          "Worker %s has %s endpoints, which is its %s. Close some, or raise that option."
              .formatted(config.label, connections.count(), Option.WORKER_MAX_ENDPOINTS));
    }
  }
}
