package io.jfabric.messaging.internal.engine;

import io.jfabric.Match;
import io.jfabric.Request;
import io.jfabric.messaging.internal.engine.FramePool.Chunk;
import io.jfabric.messaging.internal.wire.Wire;
import java.util.ArrayDeque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The receives that a rail keeps posted for the frames of all its peers.
 *
 * <p>A receive that has matched a large frame waits for its sender, which may be busy or dead. If
 * all do, the library holds back every other peer's frames. Only a cancel tells such a receive from
 * a free one, since not every transport can probe.
 */
final class FrameReceives {
  private static final Match FRAMES = Match.tag(Wire.FRAME_TAG);
  private static final int STEP = 8;
  private static final long NEVER = Long.MAX_VALUE;

  /** How long a cancelled receive gets to end, before another is posted in its place. */
  private static final long CANCEL_TIME = 50_000_000;

  /** And how many polls, unless one of them finds nothing. */
  private static final int CANCEL_TURNS = 8;

  private final Engine engine;
  private final RailImpl rail;
  private final Set<Slot> slots = new LinkedHashSet<>();
  private final ArrayDeque<Slot> unposted = new ArrayDeque<>();
  private @Nullable Slot newest;
  private int posted;
  private boolean heardSinceTick;

  /** When the cancels under way are due, and whether one of them has found a free receive. */
  private long cancelsDue = NEVER;

  private boolean foundFree;

  /** The turn in which the last cancel began. */
  private long lastCancel;

  /**
   * The last turn whose poll found nothing, and the last in which no frame was held back either.
   */
  private long lastIdle;

  private long lastDrained;

  FrameReceives(Engine engine, RailImpl rail) {
    this.engine = engine;
    this.rail = rail;
  }

  /** Posts some more, up to the limit. */
  void grow() {
    add(Math.min(STEP, engine.limits.receives - slots.size()));
  }

  /** Posts those that the worker had no room for. */
  void repost() {
    for (int left = unposted.size(); left > 0; left--) {
      unposted.remove().post();
    }
  }

  void noteIdle() {
    lastIdle = engine.turns();
  }

  /**
   * Whether every frame that the library held in that turn of the engine has been received. If that
   * is not known yet, it starts to find out.
   */
  boolean confirmDrainedSince(long turn) {
    if (lastDrained <= turn && lastIdle > turn) {
      cancelNewest();
    }
    return lastDrained > turn;
  }

  /** Finds and replaces all that wait for a sender, such as one whose connection has failed. */
  void cancelAll() {
    awaitCancels();
    slots.forEach(Slot::cancel);
  }

  /** Takes whether the rail has several peers, of which one could hold up another. */
  void tick(boolean shared) {
    boolean reported = lastIdle > lastCancel || engine.turns() - lastCancel >= CANCEL_TURNS;
    if (engine.clock() >= cancelsDue && !reported) {
      cancelsDue = engine.clock() + CANCEL_TIME;
    }
    if (engine.clock() >= cancelsDue) {
      cancelsDue = NEVER;
      List<Slot> stuck = slots.stream().filter(Slot::isStuck).toList();
      stuck.forEach(Slot::replace);
      if (!foundFree) {
        // Doubling gets past any backlog in a few rounds. The surplus ends with the last.
        add(stuck.size());
        cancelAll();
      }
    } else if (cancelsDue != NEVER) {
      engine.tickBy(cancelsDue);
    } else if (shared && !heardSinceTick) {
      cancelNewest();
    }
    heardSinceTick = false;
  }

  /** Receives match in order, so the newest is free if any is. */
  private void cancelNewest() {
    if (newest != null) {
      awaitCancels();
      newest.cancel();
    }
  }

  private void awaitCancels() {
    foundFree = false;
    lastCancel = engine.turns();
    cancelsDue = Math.min(cancelsDue, engine.clock() + CANCEL_TIME);
    engine.tickBy(cancelsDue);
  }

  /** Those beyond the limit do not wait for room, which they would take from sends. */
  private void add(int count) {
    for (int added = 0;
        added < count && (unposted.isEmpty() || slots.size() < engine.limits.receives);
        added++) {
      Slot slot = new Slot();
      slots.add(slot);
      slot.post();
    }
  }

  /** A receive for frames, posted again after each. */
  private final class Slot implements Runnable, Reclaimer.Held {
    private final Request request = rail.worker.newRequest();
    private @Nullable Chunk chunk;
    private boolean cancelled;
    private long idleBeforeCancel;
    private boolean replaced;

    Slot() {
      request.onComplete(
          ended -> {
            posted -= replaced ? 0 : 1;
            engine.post(this);
          });
    }

    void post() {
      Chunk buffer = chunk == null ? engine.pool.tryTake() : chunk;
      chunk = buffer;
      int length = engine.limits.frameBytes;
      if (buffer != null
          && rail.worker.tryReceive(request, buffer.on(rail), buffer.base, length, FRAMES)) {
        posted++;
        newest = this;
      } else {
        unposted.add(this);
      }
    }

    void cancel() {
      if (!cancelled && !request.isFinished()) {
        cancelled = true;
        idleBeforeCancel = lastIdle;
        request.cancel();
      }
    }

    @Override
    public boolean releaseIfFree() {
      if (!rail.isShut() && request.isBufferHeld()) {
        return false;
      }
      Objects.requireNonNull(chunk).release();
      return true;
    }

    boolean isStuck() {
      return cancelled && !request.isFinished();
    }

    /** The frame may be a living peer's, so this receive goes on beside its successor. */
    void replace() {
      replaced = true;
      posted--;
      slots.remove(this);
      add(1);
    }

    @Override
    public void run() {
      Chunk buffer = Objects.requireNonNull(chunk);
      if (request.isBufferHeld()) {
        rail.reclaimer.add(this);
        add(slots.remove(this) ? 1 : 0);
        return;
      }
      boolean ranOut = posted == 0 && !cancelled;
      cancelled = false;
      try {
        Request.State state = request.state();
        if (state == Request.State.DONE) {
          heardSinceTick = true;
          rail.counters.received(request.length());
          engine.registry.onFrame(buffer, (int) request.length());
        } else if (state == Request.State.CANCELLED) {
          foundFree = true;
          lastDrained = Math.max(lastDrained, idleBeforeCancel);
        }
      } finally {
        if (foundFree && slots.size() > engine.limits.receives) {
          replaced = true;
          slots.remove(this);
        }
        if (replaced || buffer.isShared()) {
          buffer.release();
          chunk = null;
        }
        if (!replaced) {
          post();
        }
      }
      if (ranOut) {
        grow();
      }
    }
  }
}
