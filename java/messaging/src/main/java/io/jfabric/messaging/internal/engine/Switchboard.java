package io.jfabric.messaging.internal.engine;

import io.jfabric.Endpoint;
import io.jfabric.FabricException;
import io.jfabric.PeerLostException;
import io.jfabric.UnavailableException;
import io.jfabric.internal.support.HostId;
import io.jfabric.internal.support.LongMap;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.internal.engine.Pool.Chunk;
import io.jfabric.messaging.internal.wire.Card;
import io.jfabric.messaging.internal.wire.Greeting;
import io.jfabric.messaging.internal.wire.Wire;
import java.lang.System.Logger.Level;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Knows the peers and lanes, and takes each greeting and frame to the one that it is for. */
final class Switchboard {
  final long id;

  private final Engine engine;
  private final Map<Long, Session> peers = new LinkedHashMap<>();
  private final LongMap<NetworkLane> lanes = new LongMap<>();
  private @Nullable Consumer<? super Peer> onPeer;
  private volatile @Nullable Card card;
  private long lastSession;
  private int lastLaneNumber;

  Switchboard(Engine engine, long id, int firstLaneNumber) {
    this.engine = engine;

    this.id = id;
    lastLaneNumber = firstLaneNumber;
  }

  /** Any thread may call it. */
  Card card() {
    return Objects.requireNonNull(card);
  }

  /** After a rail was added. */
  void printCard() {
    Limits limits = engine.limits;
    int timeout = (int) Math.min(Integer.MAX_VALUE, limits.railTimeout / 1_000_000);
    List<Card.Entry> entries = engine.rails.stream().map(OpenRail::entry).toList();
    card = new Card(id, HostId.LOCAL.value(), limits.frameBytes, limits.window, timeout, entries);
  }

  List<Session> peers() {
    return List.copyOf(peers.values());
  }

  /** The peer with this card, to which it starts to connect if it is new. */
  Session dial(Card theirs) {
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

  /** A peer's first lane works. */
  void announce(Session peer) {
    Consumer<? super Peer> callback = onPeer;
    if (!peer.known && callback != null) {
      engine.later(() -> callback.accept(peer));
    }
    peer.known = true;
  }

  void remove(Session peer) {
    peers.remove(peer.card().id(), peer);
  }

  int nextLaneNumber() {
    return ++lastLaneNumber;
  }

  void add(NetworkLane lane) {
    lanes.put(lane.number, lane);
  }

  void remove(NetworkLane lane) {
    lanes.remove(lane.number);
  }

  @Nullable NetworkLane lane(int number) {
    return lanes.get(number);
  }

  /** A frame of a lane that is forgotten is dropped: its sender sends it again. */
  void onFrame(Chunk chunk, int length) {
    if (length >= Wire.FRAME_HEADER
        && Wire.frameVersion(chunk.memory, chunk.base) == Wire.VERSION) {
      NetworkLane lane = lane(Wire.frameLane(chunk.memory, chunk.base));
      if (lane != null) {
        lane.peer.onFrame(lane, chunk, length);
      }
    }
  }

  void onGreeting(Station station, Endpoint endpoint, byte[] bytes) {
    try {
      read(station, endpoint, bytes);
    } catch (RuntimeException | Error thrown) {
      if (endpoint.attachment() instanceof NetworkLane lane) {
        lane.peer.drop(thrown);
      } else {
        endpoint.abort();
        Engine.LOG.log(Level.WARNING, "Refusing " + endpoint.remoteAddress() + ".", thrown);
      }
    }
  }

  private void read(Station station, Endpoint endpoint, byte[] bytes) {
    Greeting greeting;
    try {
      greeting = Greeting.parse(bytes);
    } catch (IllegalArgumentException foreign) {
      Engine.LOG.log(
          Level.WARNING, "Refusing " + endpoint.remoteAddress() + ". " + foreign.getMessage());
      if (endpoint.attachment() instanceof NetworkLane lane) {
        lane.fail(new UnavailableException(String.valueOf(foreign.getMessage())));
      } else {
        endpoint.abort();
      }
      return;
    }
    if (endpoint.attachment() instanceof NetworkLane lane) {
      if (lane.dialled && !lane.isUp() && !lane.isDead()) {
        onAnswer(lane, greeting);
      }
    } else if (greeting.step() == Greeting.HELLO && endpoint.isOpen()) {
      onHello(station, endpoint, greeting);
    }
  }

  private void onHello(Station station, Endpoint endpoint, Greeting hello) {
    Session peer = peers.get(hello.card().id());
    boolean fresh = hello.yourSession() == 0;
    if (peer != null && fresh && peer.theirNumber != 0 && hello.session() > peer.theirNumber) {
      // What it sent before comes first.
      peer.lose(new PeerLostException(peer + " has dropped this side, and starts anew.", false));
      peer.onEnd(why -> engine.post(() -> onGreeting(station, endpoint, hello.toBytes())));
      return;
    }
    if (peer == null && fresh && hello.yourId() == id && !engine.isClosing()) {
      peer = newSession(hello.card());
    }
    if (peer == null
        || peer.isLost()
        || hello.yourId() != id
        || hello.rail() >= peer.card().rails().size()
        || (!fresh && hello.yourSession() != peer.number)
        || (peer.theirNumber != 0 && hello.session() != peer.theirNumber)) {
      refuse(station, endpoint, Greeting.GONE, hello);
      return;
    }
    peer.greeted(hello);
    if (!peer.routes.accept(station, endpoint, hello)) {
      refuse(station, endpoint, Greeting.CROSSED, hello);
    }
  }

  /** The side that dialled closes the connection when it has read the refusal. */
  private void refuse(Station station, Endpoint endpoint, int step, Greeting hello) {
    try {
      station.greet(
          endpoint,
          new Greeting(step, station.rail.index, 0, 0, hello.card().id(), hello.session(), card()));
    } catch (FabricException full) {
      endpoint.abort();
    }
  }

  private void onAnswer(NetworkLane lane, Greeting answer) {
    Session peer = lane.peer;
    if (answer.card().id() != peer.card().id()) {
      lane.fail(new UnavailableException("Another messenger listens at its address."));
    } else if (answer.step() == Greeting.CROSSED) {
      lane.restart("the peer dialled at the same time");
    } else if (answer.step() != Greeting.WELCOME
        || (peer.theirNumber != 0 && answer.session() != peer.theirNumber)) {
      peer.lose(new PeerLostException(peer + " has closed, or has given this side up.", false));
      lane.restart("the peer has ended");
    } else {
      peer.greeted(answer);
      lane.remoteNumber = answer.lane();
      lane.heard();
      peer.channel.sendBare(lane);
    }
  }

  private Session newSession(Card theirs) {
    Session peer = new Session(engine, theirs, ++lastSession);
    peers.put(theirs.id(), peer);
    return peer;
  }
}
