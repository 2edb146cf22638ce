package io.jfabric.messaging.internal.engine;

import io.jfabric.messaging.internal.wire.Wire;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The calls of one peer that a service's handlers have yet to answer. A window's worth may wait.
 */
final class Unanswered {
  private final Session peer;
  private final Map<Long, Runnable> onCancel = new HashMap<>();
  private long bytes;
  private boolean orphaned;

  Unanswered(Session peer) {
    this.peer = peer;
  }

  boolean isFull() {
    return bytes >= peer.engine.limits.window;
  }

  /** Returns what to run when it is answered. The id of a message that is no request is 0. */
  Runnable add(long id, long length, Runnable cancelled) {
    long cost = Wire.MESSAGE_COST + length;
    count(cost);
    if (id != 0) {
      onCancel.put(id, cancelled);
    }
    return () -> {
      onCancel.remove(id);
      if (isFull()) {
        peer.needsService();
      }
      count(-cost);
    };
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

  private void count(long more) {
    bytes += more;
    if (orphaned) {
      peer.engine.matcher.leave(more);
    }
  }
}
