package io.jfabric.messaging.internal.engine;

import io.jfabric.Match;
import io.jfabric.Request;
import io.jfabric.Slice;
import java.util.ArrayDeque;

/**
 * Takes back what dead connections leave on a worker. Closing a connection does not stop at once
 * what the other end had begun, so each buffer waits here until the core says that it is free.
 */
final class Reclaimer {
  private static final long FIRST_PAUSE = 1_000_000;
  private static final long FIRST_DISCARD = 20_000_000;

  private final Engine engine;
  private final RailImpl rail;
  private final ArrayDeque<Held> held = new ArrayDeque<>();
  private final ArrayDeque<LatePiece> late = new ArrayDeque<>();
  private long lastAdded;

  /** Memory that the library may still touch. */
  interface Held {
    /** False if it must be asked again. */
    boolean releaseIfFree();
  }

  Reclaimer(Engine engine, RailImpl rail) {
    this.engine = engine;
    this.rail = rail;
  }

  void add(Held memory) {
    held.add(memory);
    lastAdded = engine.clock();
    engine.tickBy(lastAdded);
  }

  /** A piece whose receive was given up may yet come, and would lie in the library for ever. */
  void discard(int tag) {
    if (!rail.worker.isClosed()) {
      late.add(new LatePiece(tag));
    }
  }

  /** False if memory is still held. */
  boolean release() {
    for (int left = held.size(); left > 0; left--) {
      Held memory = held.remove();
      if (!memory.releaseIfFree()) {
        held.add(memory);
      }
    }
    return held.isEmpty();
  }

  boolean isEmpty() {
    return held.isEmpty() && late.isEmpty();
  }

  void tick() {
    if (!release()) {
      engine.tickBy(engine.clock() + FIRST_PAUSE + (engine.clock() - lastAdded) / 4);
    }
    late.removeIf(LatePiece::isSettled);
  }

  @Override
  public String toString() {
    return held.size() + " buffers held, " + late.size() + " late pieces expected";
  }

  /** Looks for the piece at growing intervals, since a posted receive would take up a slot. */
  private final class LatePiece {
    private final Match match;
    private final Request request = rail.worker.newRequest();
    private final long since = engine.clock();
    private long pause = FIRST_DISCARD;

    LatePiece(int tag) {
      match = Match.tag(tag);
    }

    boolean isSettled() {
      Request.State state = request.state();
      if (state != Request.State.IDLE && state != Request.State.CANCELLED) {
        return state != Request.State.PENDING;
      }
      long timeout = engine.limits.livenessTimeout;
      if (pause / 2 >= timeout) {
        return true;
      }
      Slice any = engine.scratch.chunk().on(rail);
      if (engine.clock() - since >= Math.min(pause, timeout)
          && rail.worker.tryReceive(request, any, 0, 0, match)) {
        request.cancel();
        pause *= 2;
      }
      return false;
    }
  }
}
