package io.jfabric.internal.engine;

import io.jfabric.spi.Events;
import java.util.ArrayDeque;

/** One poll of a worker, and where the library's events go. */
final class Progress implements Events {
  private final Engine engine;
  private final ArrayDeque<Lane> stalled = new ArrayDeque<>();
  private boolean polling;
  private boolean quiet;
  private long lastTick;
  private boolean polledSinceTick = true;

  Progress(Engine engine) {
    this.engine = engine;
  }

  /** Polls for the application, and then carries out a close that was asked for meanwhile. */
  int poll() {
    int work = turn();
    if (engine.guard.isCloseRequested()) {
      engine.shutdown.afterPoll();
      work++;
    }
    return work;
  }

  /**
   * Polls if there is news, or if a whole tick of the coarse clock has passed without a poll. A
   * loop whose operations all end at once would else never learn of a loss or a revocation.
   */
  void keepUp() {
    long tick = engine.control.coarseNanos();
    boolean neglected = false;
    if (tick != lastTick) {
      lastTick = tick;
      neglected = !polledSinceTick;
      polledSinceTick = false;
    }
    if ((neglected || engine.inbox.hasTasks()) && !polling) {
      int entry = engine.guard.tryEnter();
      try {
        if (entry == Guard.OUTER) {
          poll();
        }
      } finally {
        engine.guard.exit(entry);
      }
    }
  }

  int turn() {
    try {
      return turnOnce();
    } catch (RuntimeException | Error thrown) {
      engine.shutdown.abandon(thrown);
      throw thrown;
    }
  }

  /** A poll that the application did not ask for. Its callbacks and handlers wait for the next. */
  int turnQuietly() {
    quiet = true;
    try {
      return turn();
    } finally {
      quiet = false;
      if (engine.messages.hasDeferred()) {
        engine.inbox.post(engine.messages::handleDeferred);
      }
    }
  }

  boolean isQuiet() {
    return quiet;
  }

  private int turnOnce() {
    polling = true;
    polledSinceTick = true;
    try {
      int work = engine.inbox.drain() + engine.port.poll(this);
      if (!stalled.isEmpty()) {
        work += retryStalled();
      }
      work += engine.timers.expire() + engine.endpoints.advanceClosing();
      return work + engine.callbacks.run();
    } finally {
      polling = false;
    }
  }

  private int retryStalled() {
    int started = 0;
    for (int left = stalled.size(); left > 0; left--) {
      started += stalled.remove().retry();
    }
    return started;
  }

  /** Puts a batch under the rules of a callback; returns what {@link #endCallback} must be told. */
  boolean beginCallback() {
    boolean nested = polling;
    polling = true;
    return nested;
  }

  /** Carries out a close that the batch itself asked for, unless an outer call will. */
  void endCallback(boolean nested) {
    polling = nested;
    if (!nested && engine.shutdown.isDeferred()) {
      engine.shutdown.afterPoll();
    }
  }

  /** Runs callbacks until none is left, when the port is closed. */
  void runLastCallbacks() {
    polling = true;
    try {
      int ran;
      do {
        ran = engine.callbacks.run();
      } while (ran > 0);
    } finally {
      polling = false;
    }
  }

  boolean isPolling() {
    return polling;
  }

  void refuseInCallback(String what) {
    if (polling) {
      throw new IllegalStateException(
          what
              + " is not allowed inside a callback or a batch. Use onComplete, or do it afterwards.");
    }
  }

  void retryLater(Lane lane) {
    stalled.add(lane);
  }

  /** Whether something waits for the library to have room, which no event announces. */
  boolean hasRetries() {
    return !stalled.isEmpty();
  }

  @Override
  public void completed(long token, int status, long length, long tag) {
    if (!engine.shortcut.completed(token, status, length, tag)) {
      engine.operations.completed(token, status, length, tag);
    }
  }

  @Override
  public void peerFailed(long peer, int status) {
    engine.endpoints.peerFailed(peer, status);
  }

  @Override
  public void activeMessage(
      long peer,
      int id,
      long header,
      int headerLength,
      long data,
      long length,
      boolean rendezvous) {
    if (engine.carrier instanceof NativeCarrier carrier) {
      carrier.arrived(peer, id, header, headerLength, data, length, rendezvous);
    }
  }

  @Override
  public void connectionRequested(int listener, long request) {
    engine.listeners.connectionRequested(listener, request);
  }
}
