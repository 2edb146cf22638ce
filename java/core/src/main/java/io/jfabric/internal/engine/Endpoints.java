package io.jfabric.internal.engine;

import io.jfabric.BackPressureException;
import io.jfabric.Capability;
import io.jfabric.ConnectionRequest;
import io.jfabric.FabricException;
import io.jfabric.Option;
import io.jfabric.UnavailableException;
import io.jfabric.internal.control.ControlConnection;
import io.jfabric.internal.control.HeldPeer;
import io.jfabric.internal.control.Introduction;
import io.jfabric.internal.engine.EndpointImpl.Origin;
import io.jfabric.internal.format.Dialect;
import io.jfabric.internal.format.WorkerAddress;
import io.jfabric.internal.support.LongMap;
import io.jfabric.internal.text.SocketAddresses;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Makes a worker's endpoints, and finds those that are not down. */
final class Endpoints {
  private static final long IDLE_BEFORE_ASKING = TimeUnit.MILLISECONDS.toNanos(5);
  private static final long BETWEEN_ASKING = TimeUnit.MILLISECONDS.toNanos(250);

  final Pairing pairing;

  /** What the next flush of the worker reports: writes that a lost peer never confirmed. */
  @Nullable FabricException lostWrites;

  private final Engine engine;
  private final int limit;
  private final Set<EndpointImpl> all = new LinkedHashSet<>();
  private final LongMap<EndpointImpl> byLink = new LongMap<>();
  private final LongMap<EndpointImpl> byHandle = new LongMap<>();
  private final Map<Long, Set<EndpointImpl>> sharing = new HashMap<>();
  private final ArrayList<Closing> closing = new ArrayList<>();
  private volatile int count;
  private int lingering;
  private long lastAsked = System.nanoTime();

  Endpoints(Engine engine) {
    this.engine = engine;
    limit = engine.fabric.option(Option.WORKER_MAX_ENDPOINTS);
    pairing = new Pairing(engine);
  }

  /** Any thread may call it. */
  int count() {
    return count;
  }

  /** Any thread may call it. */
  boolean hasRoom() {
    return count < limit;
  }

  List<EndpointImpl> all() {
    return List.copyOf(all);
  }

  @Nullable EndpointImpl byLink(long link) {
    return byLink.get(link);
  }

  @Nullable EndpointImpl byHandle(long handle) {
    return byHandle.get(handle);
  }

  /** The endpoints that use a handle. Only libfabric gives several the same. */
  Set<EndpointImpl> sharing(long handle) {
    return sharing.getOrDefault(handle, Set.of());
  }

  EndpointImpl startConnect(InetSocketAddress address, @Nullable InetSocketAddress from) {
    EndpointImpl endpoint = add(Origin.HANDSHAKE, SocketAddresses.format(address), address);
    long link = ThreadLocalRandom.current().nextLong();
    endpoint.life.control =
        engine.control.connect(
            address, from, link, pairing, new Handshake(engine, link, () -> endpoint));
    return endpoint;
  }

  EndpointImpl accept(ConnectionRequest request) {
    checkRoom();
    if (engine.credits.isOverfull()) {
      throw new BackPressureException(
          "Worker %s holds twice its %s in tagged messages. Receive some, or raise that option."
              .formatted(engine.label, Option.WORKER_MAX_UNRECEIVED));
    }
    HeldPeer peer = HeldPeer.claim(request, engine.control);
    InetSocketAddress remote = peer.remoteAddress();
    EndpointImpl endpoint = add(Origin.HANDSHAKE, SocketAddresses.format(remote), remote);
    long link = ThreadLocalRandom.current().nextLong();
    endpoint.life.control = peer.resume(pairing, link, new Handshake(engine, link, () -> endpoint));
    return endpoint;
  }

  /** The endpoint for a peer that has passed a listener's handshake; null if there is no room. */
  @Nullable EndpointImpl accept(ControlConnection control) {
    if (!hasRoom()) {
      return null;
    }
    InetSocketAddress remote = control.remoteAddress();
    EndpointImpl endpoint = add(Origin.HANDSHAKE, SocketAddresses.format(remote), remote);
    endpoint.life.control = control;
    return endpoint;
  }

  /** Tells the library of a handshake's peer. Data flows when the peer has done the same. */
  void introduce(EndpointImpl endpoint, long link, Introduction peer) {
    try {
      endpoint.peerWorkerId = peer.address().workerId();
      attach(endpoint, pairing.connectAgreed(peer.address(), peer.ordinal()));
      if (!engine.abilities.traits.pairsByOrder()) {
        endpoint.peerAddress = peer.address().nativeAddress();
      }
      name(endpoint, link, peer.link(), true);
      endpoint.life.connectSucceeded();
    } catch (FabricException failure) {
      endpoint.life.connectFailed(failure);
    }
  }

  /**
   * Where endpoints share a connection, a peer that is not ready yet may still cut it, for an older
   * endpoint. Nothing has been sent on this one, so it just takes the next connection.
   */
  void renewHandle(EndpointImpl endpoint) {
    byte[] address = endpoint.peerAddress;
    if (address == null || endpoint.life.isDown()) {
      return;
    }
    long old = endpoint.handle;
    try {
      long renewed = engine.port.connect(address);
      detach(endpoint);
      attach(endpoint, renewed);
      engine.quarantine.letGo(old, true);
    } catch (FabricException gone) {
      endpoint.life.libraryFailed(Failures.lost(endpoint, "it cannot be reached.", gone));
    }
  }

  EndpointImpl connect(WorkerAddress peer) {
    Dialect own = engine.address.dialect();
    if (!own.speaks(peer.dialect())) {
      throw new UnavailableException(
          "Cannot connect by this address: " + own.mismatch(peer.dialect()));
    }
    int ordinal = pairing.nextByAddress(peer.workerId());
    // The peer may have come first, and made this end with its introduction.
    EndpointImpl endpoint = byLink(pairing.linkFrom(peer.workerId(), ordinal));
    if (endpoint == null) {
      endpoint = byAddress(peer, ordinal);
    }
    pairing.taken(peer.workerId(), ordinal);
    return endpoint;
  }

  /** Makes this end of the n-th connection by address with a worker. */
  EndpointImpl byAddress(WorkerAddress peer, int ordinal) {
    long id = peer.workerId();
    String name = "worker " + Long.toHexString(id);
    EndpointImpl endpoint =
        direct(Origin.ADDRESS, name, null, () -> pairing.connect(peer, ordinal));
    endpoint.peerWorkerId = id;
    endpoint.link.ordinal = ordinal;
    boolean self = id == engine.address.workerId();
    name(endpoint, pairing.linkFrom(id, ordinal), pairing.linkTo(id, ordinal), self);
    endpoint.life.connectSucceeded();
    return endpoint;
  }

  EndpointImpl foreign(String name, LongSupplier connect) {
    EndpointImpl endpoint = direct(Origin.FOREIGN, name, null, connect);
    endpoint.life.connectSucceeded();
    return endpoint;
  }

  EndpointImpl startConnectNative(InetSocketAddress address) {
    engine.abilities.require(Capability.NATIVE_LISTENER);
    InetSocketAddress resolved = SocketAddresses.resolve(address);
    String name = SocketAddresses.format(address);
    EndpointImpl endpoint =
        direct(Origin.FOREIGN, name, resolved, () -> engine.port.connect(resolved));
    endpoint.life.connected.deadline(engine.fabric.option(Option.CONNECT_TIMEOUT));
    // The library says nothing when a connection is up, but a flush ends only then.
    endpoint.oneSided.flushQuietly(
        true,
        (flush, failure) -> {
          if (failure == null) {
            endpoint.life.connectSucceeded();
          } else if (!endpoint.life.isDoomed()) {
            endpoint.life.doom(Failures.lost(endpoint, "it was never reached.", failure), 0);
          }
        });
    return endpoint;
  }

  void peerFailed(long handle, int status) {
    if (pairing.dropSpare(handle)) {
      return;
    }
    for (EndpointImpl endpoint : List.copyOf(sharing(handle))) {
      renewHandle(endpoint);
      if (endpoint.handle == handle) {
        endpoint.life.libraryFailed(Failures.connectionFailed(engine.port, endpoint, status));
      }
    }
  }

  /** The application's part of a connection has ended. */
  void hide(EndpointImpl endpoint) {
    all.remove(endpoint);
    count = all.size();
    lingering++;
    if (endpoint.origin == Origin.ADDRESS) {
      pairing.taken(endpoint.peerWorkerId, endpoint.link.ordinal);
    }
  }

  /** Whether a connection is hidden, and not yet removed. */
  boolean isLingering() {
    return lingering > 0;
  }

  void remove(EndpointImpl endpoint) {
    lingering--;
    if (byLink.get(endpoint.link.localId) == endpoint) {
      byLink.remove(endpoint.link.localId);
    }
    detach(endpoint);
  }

  private void detach(EndpointImpl endpoint) {
    if (byHandle.get(endpoint.handle) == endpoint) {
      byHandle.remove(endpoint.handle);
    }
    Set<EndpointImpl> others = sharing.get(endpoint.handle);
    if (others != null && others.remove(endpoint) && others.isEmpty()) {
      sharing.remove(endpoint.handle);
    }
  }

  void closingBegan(Closing close) {
    closing.add(close);
  }

  void closingEnded(Closing close) {
    closing.remove(close);
  }

  int advanceClosing() {
    int steps = 0;
    // Backwards, since a close that ends leaves the list.
    for (int index = closing.size() - 1; index >= 0; index--) {
      steps += closing.get(index).advance();
    }
    return steps;
  }

  void startClosingAll(long nanos) {
    all().forEach(endpoint -> endpoint.closing.start(nanos));
  }

  /** Forces the closes that have not finished. */
  void stopAll(FabricException cause) {
    all().forEach(endpoint -> endpoint.closing.stop(cause));
  }

  /** Gives up the connections that linger. */
  void dropAll(FabricException cause) {
    stopAll(cause);
    List.copyOf(closing).forEach(close -> close.endpoint.life.tearDown(cause, false));
  }

  /**
   * Has an idle worker's peers confirm what they were sent, now and then, so that a later close or
   * exit need not wait for them. Returns whether any was asked.
   */
  boolean confirmWhenIdle(long now, long idle) {
    if (idle < IDLE_BEFORE_ASKING || now - lastAsked < BETWEEN_ASKING) {
      return false;
    }
    lastAsked = now;
    boolean asked = false;
    for (EndpointImpl endpoint : all) {
      if (endpoint.used && endpoint.outgoing == 0 && endpoint.life.control != null) {
        asked |= endpoint.confirmation.askUnlessPending();
      }
    }
    return asked;
  }

  private EndpointImpl direct(
      Origin origin, String name, @Nullable InetSocketAddress remote, LongSupplier connect) {
    checkRoom();
    long handle = connect.getAsLong();
    EndpointImpl endpoint = add(origin, name, remote);
    attach(endpoint, handle);
    endpoint.lane.open();
    return endpoint;
  }

  private EndpointImpl add(Origin origin, String name, @Nullable InetSocketAddress remote) {
    checkRoom();
    EndpointImpl endpoint = new EndpointImpl(engine, origin, name, remote);
    all.add(endpoint);
    count = all.size();
    return endpoint;
  }

  private void attach(EndpointImpl endpoint, long handle) {
    endpoint.handle = handle;
    byHandle.put(handle, endpoint);
    sharing.computeIfAbsent(handle, none -> new LinkedHashSet<>(2)).add(endpoint);
  }

  private void name(EndpointImpl endpoint, long localId, long remoteId, boolean known) {
    byLink.put(localId, endpoint);
    endpoint.link.name(localId, remoteId, known);
  }

  private void checkRoom() {
    if (!hasRoom()) {
      throw new BackPressureException(
          "Worker %s has %d endpoints, which is its %s. Close some, or raise that option."
              .formatted(engine.label, count, Option.WORKER_MAX_ENDPOINTS));
    }
  }
}
