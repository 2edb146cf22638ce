package io.jfabric.messaging.internal.engine;

import io.jfabric.messaging.internal.wire.Wire;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The calls of one peer whose answers a service has yet to give, or the peer to take. */
final class Unanswered {
  /** Replies may be far larger than calls, and several large ones must overlap to fill a link. */
  private static final int WINDOWS_OF_REPLIES = 16;

  /** The heap that a reply keeps for a block, roughly. */
  private static final int BLOCK_COST = 80;

  private final Session peer;
  private final Map<Long, Runnable> onCancel = new HashMap<>();
  private long bytes;
  private long replyBytes;
  private boolean orphaned;

  Unanswered(Session peer) {
    this.peer = peer;
  }

  boolean isFull() {
    long window = peer.engine.limits.window;
    return bytes >= window || replyBytes >= WINDOWS_OF_REPLIES * window;
  }

  /** Returns what to run when its answer has left. The id of a message that is no request is 0. */
  Runnable add(long id, long length, Runnable cancelled) {
    long cost = Wire.MESSAGE_COST + length;
    count(cost);
    if (id != 0) {
      onCancel.put(id, cancelled);
    }
    return () -> {
      onCancel.remove(id);
      makeWay();
      count(-cost);
    };
  }

  /** Counts a reply until it has finished. */
  void add(Outgoing reply) {
    if (!reply.isFinished()) {
      long cost = reply.size + (reply.table == null ? 0 : (long) BLOCK_COST * reply.table.length);
      replyBytes += cost;
      reply.afterwards(
          () -> {
            makeWay();
            replyBytes -= cost;
          });
    }
  }

  void cancel(long id) {
    Runnable cancelled = onCancel.remove(id);
    if (cancelled != null) {
      cancelled.run();
    }
  }

  /** From now on they count among what ended peers have left. */
  void peerEnded() {
    if (!orphaned) {
      orphaned = true;
      peer.engine.matcher.leave(bytes);
    }
    List.copyOf(onCancel.keySet()).forEach(this::cancel);
  }

  private void makeWay() {
    if (isFull()) {
      peer.needsService();
    }
  }

  private void count(long more) {
    bytes += more;
    if (orphaned) {
      peer.engine.matcher.leave(more);
    }
  }
}
