package io.jfabric.messaging.internal.engine;

import io.jfabric.AccessDeniedException;
import io.jfabric.Endpoint;
import io.jfabric.FabricException;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.UnavailableException;
import io.jfabric.internal.support.HostId;
import io.jfabric.internal.support.Recorder;
import io.jfabric.internal.text.Units;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.internal.rails.Pairing;
import io.jfabric.messaging.internal.wire.Greeting;
import io.jfabric.messaging.internal.wire.MessengerAddress;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Dials a peer on each pair of rails, dials again after a failure, and gives up at the limits. */
final class Routes {

  private static final int SHARED_MEMORY_RETRIES = 3;
  private static final long FIRST_PAUSE = 5_000_000;
  private static final long LONGEST_PAUSE = 1_000_000_000;

  /** The side that was dialled waits this long for the other to dial again. */
  private static final long HEAD_START = 500_000_000;

  /** The connections that work, lowest latency first. */
  final List<RailConnection> up = new ArrayList<>();

  private final Session peer;
  private final Engine engine;
  private final List<Route> routes = new ArrayList<>();

  /** Those that work and those that connect. */
  private final Set<NetworkConnection> connections = new LinkedHashSet<>();

  private boolean leads;
  private Pairing.Tier tier = Pairing.Tier.SHARED_MEMORY;
  private long outage;
  private long unreached;
  private long unheard;

  /** A rail of this side and one of the peer's. */
  static final class Route {
    final RailImpl rail;
    private final int theirs;
    private final Pairing.Tier tier;
    private @Nullable NetworkConnection connection;

    /** The last connection that the peer could send on. The library may still hold its frames. */
    private @Nullable NetworkConnection former;

    /** Whether a connection has worked in both directions. */
    boolean proven;

    /** Whether a call from this side has reached the peer's port, so no firewall refuses it. */
    private boolean answered;

    /** Whether the peer's messenger is known to have left this rail. */
    boolean left;

    private int failures;
    private int addressTurn;
    private long dialAt;
    private String lastError = "not tried";

    private Route(RailImpl rail, int theirs, Pairing.Tier tier) {
      this.rail = rail;
      this.theirs = theirs;
      this.tier = tier;
    }
  }

  Routes(Session peer) {
    this.peer = peer;
    engine = peer.engine;
  }

  /** Starts to connect. */
  void lead() {
    leads = true;
    if (peer.isSelf() && engine.limits.selfCopy) {
      connectionUp(new SelfConnection(peer));
      return;
    }
    MessengerAddress mine = engine.registry.address();
    for (Pairing.Pair pair : Pairing.of(mine, peer.remoteAddress())) {
      routes.add(new Route(engine.rails.get(pair.mine()), pair.theirs(), pair.tier()));
    }
    if (routes.isEmpty()) {
      peer.fail(
          new UnavailableException(
              "No rail pairs up with %s: this side has %s, and the peer %s.\n"
                      .formatted(peer, mine.rails(), peer.remoteAddress().rails())
                  + "Give both the same transport, on a network that joins them."));
      return;
    }
    tier = routes.get(0).tier;
    dialWhatIsDue();
  }

  /** Takes a connection that the peer dialled; false if this side's own is to stay. */
  boolean accept(RailImpl rail, Endpoint endpoint, Greeting hello) {
    Route route = peer.isSelf() ? null : find(rail, hello.rail());
    if (route == null) {
      route = new Route(rail, hello.rail(), Pairing.Tier.ROUTED);
      if (!peer.isSelf()) {
        routes.add(route);
      }
    }
    NetworkConnection old = route.connection;
    if (old != null) {
      if (old.dialled && old.reached && engine.registry.id < hello.address().id()) {
        return false;
      }
      old.restart("the peer has made a new one");
    }
    NetworkConnection connection = adopt(new NetworkConnection(peer, endpoint, route, false));
    connection.remoteNumber = hello.connection();
    connection.greet(Greeting.WELCOME);
    return true;
  }

  /** Whether this side asked for the peer. */
  boolean leads() {
    return leads;
  }

  boolean sharesMemory() {
    RailImpl quickest = up.isEmpty() ? null : up.get(0).rail();
    return quickest != null && quickest.device.transport().isSharedMemory();
  }

  /** Whether the peer has missed a heartbeat. */
  boolean isSilent() {
    return unheard > peer.channel.heartbeat + 3 * engine.tickInterval && !peer.isSelf();
  }

  void heard() {
    unheard = 0;
  }

  void connectionUp(RailConnection connection) {
    if (connection instanceof NetworkConnection network) {
      network.route.proven = true;
      network.route.left = false;
      network.route.failures = 0;
    }
    outage = 0;
    unreached = 0;
    up.add(connection);
    up.sort(Comparator.comparingLong(RailConnection::latencyNanos));
    peer.connectionUp();
  }

  void connectionEnded(NetworkConnection connection, boolean worked, FabricException cause) {
    Route route = connection.route;
    route.connection = null;
    route.lastError = String.valueOf(cause.getMessage()).lines().findFirst().orElse("");
    connections.remove(connection);
    up.remove(connection);
    boolean carried = (worked || !connection.dialled) && routes.contains(route);
    NetworkConnection forgotten = carried ? route.former : connection;
    if (forgotten != null) {
      engine.registry.remove(forgotten);
    }
    route.former = carried ? connection : route.former;
    if (peer.hasEnded() || peer.isLost()) {
      return;
    }
    route.left |= hasLeft(route, cause);
    if (worked) {
      route.rail.counters.restarts++;
      peer.counters.restarts++;
      if (Recorder.isStarted()) {
        RailFailoverEvent.emit(route.rail.name(), peer.toString(), up.size(), route.lastError);
      }
      peer.channel.strand(connection);
      if (up.isEmpty()) {
        routes.forEach(this::dialSoon);
      }
      dialSoon(route);
    } else if ((cause instanceof AccessDeniedException
            || cause.getCause() instanceof ProtocolException)
        && !connection.reached
        && !peer.wasConnected()) {
      peer.fail(cause);
    } else if (!leads && !connection.dialled) {
      dialSoon(route);
    } else {
      failed(route, !connection.reached);
    }
  }

  /** Drops each working connection that passes a test; false if there was none. */
  boolean restart(Predicate<NetworkConnection> which, String why) {
    List<NetworkConnection> chosen = connections.stream().filter(which).toList();
    chosen.forEach(connection -> connection.restart(why));
    return !chosen.isEmpty();
  }

  void sendPieces() {
    for (int index = 0; index < up.size(); index++) {
      if (up.get(index) instanceof NetworkConnection connection) {
        connection.sendPieces();
      }
    }
  }

  void retire(boolean gracefully) {
    List.copyOf(connections)
        .forEach(connection -> connection.retire(gracefully && connection.isUp()));
    up.clear();
    for (Route route : routes) {
      if (route.former != null) {
        engine.registry.remove(route.former);
      }
    }
  }

  /** Whether the peer's process has taken a connection that still stands. */
  private boolean isReached() {
    return connections.stream().anyMatch(connection -> connection.reached);
  }

  void tick(long elapsed) {
    long timeout = engine.limits.railTimeout;
    unheard += elapsed;
    boolean peerIsHeard = !up.isEmpty() && unheard < timeout / 2;
    for (NetworkConnection connection : List.copyOf(connections)) {
      connection.tick(elapsed, peerIsHeard);
    }
    // Heartbeats to a peer that does not poll would only pile up there.
    peer.channel.tick(elapsed, peerIsHeard, unheard / 4 < timeout);
    if (up.isEmpty() && !peer.hasEnded()) {
      endure(elapsed);
    }
    dialWhatIsDue();
  }

  void describe(StringBuilder text) {
    up.forEach(connection -> text.append("\n  ").append(connection));
    for (Route route : routes) {
      if (route.connection == null || !route.connection.isUp()) {
        text.append("\n  ").append(route.rail).append(": down, ").append(route.lastError);
      }
    }
  }

  /** A process that took the connection and has not answered is busy, and gets more time. */
  private void endure(long elapsed) {
    Limits limits = engine.limits;
    outage += elapsed;
    boolean reached = isReached();
    unreached += reached ? 0 : elapsed;
    if (!reached
        && (peer.wasConnected() || !leads)
        && routes.stream().allMatch(route -> route.left || !wasUsed(route))) {
      peer.lose(new PeerLostException(peer + " has closed or died. " + lastErrors(), false));
      return;
    }
    if (leads && tier != Pairing.Tier.ROUTED) {
      if (outage > limits.railTimeout
          || wanted().allMatch(route -> route.failures > 0 && !route.proven)) {
        tier = tier == Pairing.Tier.SHARED_MEMORY ? Pairing.Tier.SAME_NETWORK : Pairing.Tier.ROUTED;
        engine.tickBy(engine.clock());
        return;
      }
    }
    String limit = null;
    if (!reached && wanted().allMatch(route -> route.failures > limits.retries)) {
      limit = "after " + limits.retries + " retries (" + MessengerOptions.RECONNECT_RETRIES + ")";
    } else if (unreached > limits.reconnectTimeout) {
      limit = within(MessengerOptions.RECONNECT_TIMEOUT, limits.reconnectTimeout);
    } else if (outage > Math.max(limits.reconnectTimeout, Units.nanos(limits.timeout))) {
      limit = within(Option.TIMEOUT, Units.nanos(limits.timeout));
    }
    if (limit != null) {
      String text = "No rail reached " + peer + " " + limit + ". " + lastErrors();
      peer.lose(
          peer.wasConnected() || !leads
              ? new PeerLostException(text, false)
              : new UnavailableException(text));
    }
  }

  /** A rail keeps its port for life, and closes a connection in order only when its peer ends. */
  private boolean hasLeft(Route route, FabricException cause) {
    if (cause instanceof PeerLostException lost && lost.isGraceful()) {
      return true;
    }
    return cause.getCause() instanceof ConnectException failed
        && ConnectionRefusal.is(failed)
        && (route.answered || peer.remoteAddress().host() == HostId.LOCAL.value());
  }

  String lastErrors() {
    return wanted()
        .map(route -> route.rail.name() + ": " + route.lastError)
        .collect(Collectors.joining(" "));
  }

  private static String within(Option<Duration> option, long nanos) {
    return "within " + option.format(Duration.ofNanos(nanos)) + " (" + option + ")";
  }

  private Stream<Route> wanted() {
    return routes.stream().filter(this::isWanted);
  }

  private boolean isWanted(Route route) {
    // Shared memory that rights or namespaces deny stays so, and UCX logs each attempt.
    boolean denied =
        route.tier == Pairing.Tier.SHARED_MEMORY
            && route.failures > SHARED_MEMORY_RETRIES
            && !up.isEmpty();
    return wasUsed(route) || (!denied && leads && route.tier.compareTo(tier) <= 0);
  }

  /** A peer that has only greeted this side so far may already count on its connection. */
  private boolean wasUsed(Route route) {
    return route.proven || (!leads && !peer.wasConnected());
  }

  private void dialWhatIsDue() {
    for (int index = 0; index < routes.size() && !peer.hasEnded() && !peer.isLost(); index++) {
      Route route = routes.get(index);
      if (route.connection == null && isWanted(route)) {
        if (engine.clock() >= route.dialAt) {
          dial(route);
        } else {
          engine.tickBy(route.dialAt);
        }
      }
    }
  }

  private void dial(Route route) {
    MessengerAddress.Entry theirs = peer.remoteAddress().rails().get(route.theirs);
    InetAddress host = theirs.addresses().get(route.addressTurn % theirs.addresses().size());
    Endpoint endpoint;
    try {
      endpoint = route.rail.worker.startConnect(new InetSocketAddress(host, theirs.port()));
    } catch (FabricException refused) {
      route.lastError = String.valueOf(refused.getMessage());
      failed(route, true);
      return;
    }
    NetworkConnection connection = adopt(new NetworkConnection(peer, endpoint, route, true));
    route.lastError = "No answer yet.";
    endpoint
        .connected()
        .onComplete(
            handshake -> {
              FabricException failure = handshake.failure();
              peer.post(() -> onHandshake(connection, failure));
            });
  }

  private static void onHandshake(NetworkConnection connection, @Nullable FabricException failure) {
    if (failure != null) {
      connection.fail(failure);
    } else if (!connection.isDead()) {
      connection.reached = true;
      connection.route.answered = true;
      connection.route.lastError =
          "It took the connection, but its messenger has not answered; is it polled?";
      connection.greet(Greeting.HELLO);
    }
  }

  private NetworkConnection adopt(NetworkConnection connection) {
    connection.route.connection = connection;
    connections.add(connection);
    return connection.enlist();
  }

  private void dialSoon(Route route) {
    route.failures = 0;
    route.dialAt = engine.clock() + (leads ? 0 : HEAD_START);
    engine.tickBy(route.dialAt);
  }

  private void failed(Route route, boolean unreachable) {
    route.addressTurn += unreachable && !route.proven ? 1 : 0;
    long pause = Math.min(LONGEST_PAUSE, FIRST_PAUSE << Math.min(route.failures, 10));
    route.failures++;
    route.dialAt = engine.clock() + pause;
    engine.tickBy(up.isEmpty() ? engine.clock() : route.dialAt);
  }

  private @Nullable Route find(RailImpl rail, int theirs) {
    return routes.stream()
        .filter(route -> route.rail.equals(rail) && route.theirs == theirs)
        .findFirst()
        .orElse(null);
  }
}
