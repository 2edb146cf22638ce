package io.jfabric.messaging.internal.engine;

import io.jfabric.Endpoint;
import io.jfabric.FabricException;
import io.jfabric.PeerLostException;
import io.jfabric.UnavailableException;
import io.jfabric.internal.support.HostId;
import io.jfabric.internal.support.LongMap;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.internal.engine.FramePool.Chunk;
import io.jfabric.messaging.internal.wire.Greeting;
import io.jfabric.messaging.internal.wire.MessengerAddress;
import io.jfabric.messaging.internal.wire.Wire;
import java.lang.System.Logger.Level;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Knows the peers and connections, and takes each greeting and frame to the one that it is for. */
final class PeerRegistry {
  final long id;

  private final Engine engine;
  private final Map<Long, Session> peers = new LinkedHashMap<>();
  private final LongMap<NetworkConnection> connections = new LongMap<>();
  private @Nullable Consumer<? super Peer> onPeer;
  private volatile @Nullable MessengerAddress address;
  private long lastSession;
  private int lastConnectionNumber;

  PeerRegistry(Engine engine, long id, int firstConnectionNumber) {
    this.engine = engine;

    this.id = id;
    lastConnectionNumber = firstConnectionNumber;
  }

  /** Any thread may call it. */
  MessengerAddress address() {
    return Objects.requireNonNull(address);
  }

  /** After a rail was added. */
  void updateAddress() {
    Limits limits = engine.limits;
    int timeout = (int) Math.min(Integer.MAX_VALUE, limits.railTimeout / 1_000_000);
    List<MessengerAddress.Entry> entries = engine.rails.stream().map(RailImpl::entry).toList();
    address =
        new MessengerAddress(
            id, HostId.LOCAL.value(), limits.frameBytes, limits.window, timeout, entries);
  }

  List<Session> peers() {
    return List.copyOf(peers.values());
  }

  /** The peer with this address, to which it starts to connect if it is new. */
  Session dial(MessengerAddress theirs) {
    Session peer = peers.get(theirs.id());
    if (peer != null) {
      peer.known = true;
      return peer;
    }
    peer = newSession(theirs);
    peer.known = true;
    peer.routes.lead();
    return peer;
  }

  void onPeer(@Nullable Consumer<? super Peer> callback) {
    onPeer = callback;
  }

  /** A peer's first connection works. */
  void announce(Session peer) {
    Consumer<? super Peer> callback = onPeer;
    if (!peer.known && callback != null) {
      engine.later(() -> callback.accept(peer));
    }
    peer.known = true;
  }

  void remove(Session peer) {
    peers.remove(peer.remoteAddress().id(), peer);
  }

  int nextConnectionNumber() {
    return ++lastConnectionNumber;
  }

  void add(NetworkConnection connection) {
    connections.put(connection.number, connection);
  }

  void remove(NetworkConnection connection) {
    connections.remove(connection.number);
  }

  @Nullable NetworkConnection connection(int number) {
    return connections.get(number);
  }

  /** A frame of a connection that is forgotten is dropped: its sender sends it again. */
  void onFrame(Chunk chunk, int length) {
    if (length >= Wire.FRAME_HEADER
        && Wire.frameVersion(chunk.memory, chunk.base) == Wire.VERSION) {
      NetworkConnection connection = connection(Wire.frameConnection(chunk.memory, chunk.base));
      if (connection != null) {
        connection.peer.onFrame(connection, chunk, length);
      }
    }
  }

  void onGreeting(RailImpl rail, Endpoint endpoint, byte[] bytes) {
    try {
      read(rail, endpoint, bytes);
    } catch (RuntimeException | Error thrown) {
      if (endpoint.attachment() instanceof NetworkConnection connection) {
        connection.peer.drop(thrown);
      } else {
        endpoint.abort();
        Engine.LOG.log(Level.WARNING, "Refusing " + endpoint.remoteAddress() + ".", thrown);
      }
    }
  }

  private void read(RailImpl rail, Endpoint endpoint, byte[] bytes) {
    Greeting greeting;
    try {
      greeting = Greeting.parse(bytes);
    } catch (IllegalArgumentException foreign) {
      Engine.LOG.log(
          Level.WARNING, "Refusing " + endpoint.remoteAddress() + ". " + foreign.getMessage());
      if (endpoint.attachment() instanceof NetworkConnection connection) {
        connection.fail(new UnavailableException(String.valueOf(foreign.getMessage())));
      } else {
        endpoint.abort();
      }
      return;
    }
    if (endpoint.attachment() instanceof NetworkConnection connection) {
      if (connection.dialled && !connection.isUp() && !connection.isDead()) {
        onAnswer(connection, greeting);
      }
    } else if (greeting.step() == Greeting.HELLO && endpoint.isOpen()) {
      onHello(rail, endpoint, greeting);
    }
  }

  private void onHello(RailImpl rail, Endpoint endpoint, Greeting hello) {
    Session peer = peers.get(hello.address().id());
    boolean fresh = hello.yourSession() == 0;
    if (peer != null && fresh && peer.theirNumber != 0 && hello.session() > peer.theirNumber) {
      // What it sent before comes first.
      peer.lose(new PeerLostException(peer + " has dropped this side, and starts anew.", false));
      peer.onEnd(why -> engine.post(() -> onGreeting(rail, endpoint, hello.toBytes())));
      return;
    }
    if (peer == null && fresh && hello.yourId() == id && !engine.isClosing()) {
      if (engine.matcher.isFull()) {
        refuse(rail, endpoint, Greeting.FULL, hello);
        return;
      }
      peer = newSession(hello.address());
    }
    if (peer == null
        || peer.isLost()
        || hello.yourId() != id
        || hello.rail() >= peer.remoteAddress().rails().size()
        || (!fresh && hello.yourSession() != peer.number)
        || (peer.theirNumber != 0 && hello.session() != peer.theirNumber)) {
      refuse(rail, endpoint, Greeting.GONE, hello);
      return;
    }
    peer.greeted(hello);
    if (!peer.routes.accept(rail, endpoint, hello)) {
      refuse(rail, endpoint, Greeting.CROSSED, hello);
    }
  }

  /** The side that dialled closes the connection when it has read the refusal. */
  private void refuse(RailImpl rail, Endpoint endpoint, int step, Greeting hello) {
    try {
      rail.greet(
          endpoint,
          new Greeting(step, rail.index, 0, 0, hello.address().id(), hello.session(), address()));
    } catch (FabricException full) {
      endpoint.abort();
    }
  }

  private void onAnswer(NetworkConnection connection, Greeting answer) {
    Session peer = connection.peer;
    if (answer.address().id() != peer.remoteAddress().id()) {
      connection.route.left = true;
      connection.fail(new UnavailableException("Another messenger listens at its address."));
    } else if (answer.step() == Greeting.CROSSED) {
      connection.restart("the peer dialled at the same time");
    } else if (answer.step() == Greeting.FULL) {
      peer.fail(
          new UnavailableException(
              peer + " is full of messages that it has not received. Connect again later."));
    } else if (answer.step() != Greeting.WELCOME
        || (peer.theirNumber != 0 && answer.session() != peer.theirNumber)) {
      peer.lose(new PeerLostException(peer + " has closed, or has given this side up.", false));
      connection.restart("the peer has ended");
    } else {
      peer.greeted(answer);
      connection.remoteNumber = answer.connection();
      connection.heard();
      peer.channel.sendBare(connection);
    }
  }

  private Session newSession(MessengerAddress theirs) {
    Session peer = new Session(engine, theirs, ++lastSession);
    if (peers.isEmpty()) {
      engine.startTicking();
    }
    peers.put(theirs.id(), peer);
    return peer;
  }
}
