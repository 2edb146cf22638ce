package io.jfabric.messaging.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.Slice;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.internal.local.Ranges;
import java.lang.System.Logger.Level;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Pairs tagged messages with receives: for each, the earliest of the others that fits. */
final class Matcher {
  /** How many windows of unreceived messages the peers that have ended may leave between them. */
  private static final int LEFT_WINDOWS = 16;

  /** The heap that an ended peer takes, roughly. */
  private static final int PEER_COST = 8 << 10;

  private final Engine engine;
  private final ArrayDeque<Receive> posted = new ArrayDeque<>();
  private final ArrayDeque<Incoming> unexpected = new ArrayDeque<>();

  /** The ended peers that have messages here. */
  private final Map<Session, Remainder> remainders = new HashMap<>();

  private long remainingBytes;
  private boolean wasFull;

  private static final class Remainder {

    long bytes = PEER_COST;
    int messages;
  }

  private final class Receive extends Op {
    private final long mask;

    Receive(@Nullable Session from, Slice buffer, long tag, long mask) {
      super(Matcher.this.engine, from, "receive");
      this.tag = tag;
      this.mask = mask;
      target = Ranges.of(buffer);
    }

    boolean takes(Incoming message) {
      return ((message.first ^ tag) & mask) == 0 && (peer == null || peer.equals(message.from));
    }

    void take(Incoming message) {
      tag = message.first;
      if (message.from.hasEnded()) {
        taken(message);
      }
      if (message.from.hasEnded() && !message.isWhole()) {
        peer = message.from;
        end(message.from.ending());
      } else {
        message.from.inbox.match(message, this);
      }
    }

    @Override
    boolean hasBegun() {
      return arrival != null;
    }

    @Override
    boolean unqueue() {
      return posted.remove(this);
    }
  }

  Matcher(Engine engine) {
    this.engine = engine;
  }

  Op receive(@Nullable Session from, Slice buffer, long tag, long mask) {
    Receive receive = new Receive(from, Checks.writable(buffer), tag, mask);
    for (Iterator<Incoming> waiting = unexpected.iterator(); waiting.hasNext(); ) {
      Incoming message = waiting.next();
      if (receive.takes(message)) {
        waiting.remove();
        receive.take(message);
        message.from.serviceNow();
        return receive;
      }
    }
    if (from != null && from.hasEnded()) {
      receive.end(from.ending());
    } else {
      engine.checkRoom(posted.size(), "receives");
      posted.add(receive);
    }
    return receive;
  }

  /** Gives a message to a receive; false if it has to wait for one. */
  boolean offer(Incoming message) {
    for (Iterator<Receive> waiting = posted.iterator(); waiting.hasNext(); ) {
      Receive receive = waiting.next();
      if (receive.takes(message)) {
        waiting.remove();
        receive.take(message);
        return true;
      }
    }
    unexpected.add(message);
    return false;
  }

  boolean remove(Incoming message) {
    return unexpected.remove(message);
  }

  /**
   * Keeps the peer's messages before this id, up to the last that is whole. One that is not whole
   * fails the receive that takes it, so that no gap goes unnoticed.
   */
  void peerEnded(Session peer, FabricException why, long gap) {
    long last = 0;
    for (Incoming message : unexpected) {
      last = message.from.equals(peer) && message.id < gap && message.isWhole() ? message.id : last;
    }
    forget(peer);
    Remainder remainder = new Remainder();

    long kept = last;
    unexpected.removeIf(message -> message.from.equals(peer) && message.id > kept);
    for (Incoming message : unexpected) {
      if (message.from.equals(peer)) {
        remainder.bytes += message.cost;
        remainder.messages++;
      }
    }
    if (remainder.messages > 0) {
      remainders.put(peer, remainder);
      remainingBytes += remainder.bytes;
    }
    fail(receive -> peer.equals(receive.peer), why);
  }

  /** Counts what else an ended peer has left, or with a negative number what has gone of that. */
  void leave(long bytes) {
    remainingBytes += bytes;
  }

  /** Whether new peers must be refused, since nothing else bounds what ended ones leave. */
  boolean isFull() {
    boolean full = remainingBytes > (long) LEFT_WINDOWS * engine.limits.window;
    if (full && !wasFull) {
      Engine.LOG.log(
          Level.WARNING,
          "Refusing new peers: ended peers have left tagged messages that nobody has received, or calls that nobody has answered. Take those, close each peer when it is lost, or raise %s."
              .formatted(MessengerOptions.WINDOW));
    }
    wasFull = full;
    return full;
  }

  void close(FabricException why) {
    unexpected.clear();
    remainders.clear();
    remainingBytes = 0;
    fail(receive -> true, why);
  }

  @Override
  public String toString() {
    return "tags: " + posted.size() + " receives and " + unexpected.size() + " messages wait";
  }

  private void taken(Incoming message) {
    Remainder remainder = remainders.get(message.from);
    if (remainder != null) {
      remainder.bytes -= message.cost;
      remainingBytes -= message.cost;
      if (--remainder.messages == 0) {
        forget(message.from);
      }
    }
  }

  private void forget(Session peer) {
    Remainder remainder = remainders.remove(peer);
    remainingBytes -= remainder == null ? 0 : remainder.bytes;
  }

  private void fail(Predicate<Receive> which, FabricException why) {
    List<Receive> failing = posted.stream().filter(which).toList();
    posted.removeIf(which);
    failing.forEach(receive -> receive.end(why));
  }
}
