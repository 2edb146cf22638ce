package io.jfabric.internal.poll;

import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.events.Counters;
import io.jfabric.internal.support.CoarseClock;
import io.jfabric.internal.support.Timers;
import io.jfabric.spi.Events;
import io.jfabric.spi.Port;
import java.util.ArrayDeque;
import java.util.concurrent.TimeUnit;
import java.util.function.IntSupplier;

/** One poll of a worker: other threads' tasks, the library's events, retries, timers, callbacks. */
public final class Poller {
  /** A timer that the coarse clock shows further off than this needs no look at the real one. */
  private static final long FAR_NANOS = TimeUnit.SECONDS.toNanos(1);

  private static final int POLLS_PER_CLOCK = 64;

  public final ThreadGuard guard;
  public final CoarseClock clock;
  public final Counters counters = new Counters();
  public final Timers timers = new Timers();
  public final Inbox inbox;
  public final Callbacks callbacks;

  private final Port port;
  private final Owner owner;
  private final ArrayDeque<IntSupplier> retries = new ArrayDeque<>();
  private boolean hasRetries;
  private boolean polling;
  private long lastTick;
  private boolean polledSinceTick = true;
  private int pollsWithTimers;

  /** The worker, which takes the library's events and closes itself. */
  public interface Owner extends Events {
    /** Whether a callback has asked for a close, so that no other thread is there to do it. */
    boolean isCloseDeferred();

    /** Carries out the close that was requested. */
    void closeAfterPoll();

    /** The engine's own code has thrown. */
    void failed(Throwable thrown);

    /** The worker is about to sleep; returns whether this has given it something to do. */
    boolean idle(long now, long idleNanos);
  }

  public Poller(WorkerConfig config, ThreadGuard guard, CoarseClock clock, Port port, Owner owner) {
    this.guard = guard;
    this.clock = clock;
    this.port = port;
    this.owner = owner;
    inbox = new Inbox(guard);
    callbacks = new Callbacks(config, counters);
  }

  /** Polls for the application, and then carries out a close that was asked for meanwhile. */
  public int poll() {
    int work = turn();
    if (guard.isCloseRequested()) {
      owner.closeAfterPoll();
      work++;
    }
    return work;
  }

  /**
   * Polls if there is news, or if a whole tick of the coarse clock has passed without a poll. A
   * loop whose operations all complete at once would else never learn of a loss or a revocation.
   */
  public void keepUp() {
    long tick = clock.coarseNanos();
    boolean neglected = false;
    if (tick != lastTick) {
      lastTick = tick;
      neglected = !polledSinceTick;
      polledSinceTick = false;
    }
    if ((neglected || inbox.hasTasks()) && !polling) {
      int entry = guard.tryEnter();
      try {
        if (entry == ThreadGuard.OUTER) {
          poll();
        }
      } finally {
        guard.exit(entry);
      }
    }
  }

  /** Polls, and returns the amount of work. */
  public int turn() {
    polling = true;
    polledSinceTick = true;
    try {
      int work = inbox.hasTasks() ? inbox.drain() : 0;
      work += port.poll(owner);
      if (hasRetries) {
        work += retry();
      }
      if (!timers.isEmpty() && mayHaveDueTimer()) {
        work += timers.expire();
      }
      if (!callbacks.isEmpty()) {
        work += callbacks.run();
      }
      polling = false;
      return work;
    } catch (RuntimeException | Error thrown) {
      polling = false;
      fail(thrown);
      throw thrown;
    }
  }

  /** Closes the worker, since the engine's own code has thrown. */
  public void fail(Throwable thrown) {
    owner.failed(thrown);
  }

  /** A poll that the application did not ask for. Its callbacks and handlers wait for the next. */
  public int turnQuietly() {
    callbacks.held = true;
    try {
      return turn();
    } finally {
      callbacks.held = false;
    }
  }

  /** Runs the application's code under the rules of a callback. */
  public void runAsCallback(Runnable code) {
    boolean nested = polling;
    polling = true;
    try {
      code.run();
    } finally {
      polling = nested;
      if (!nested && owner.isCloseDeferred()) {
        owner.closeAfterPoll();
      }
    }
  }

  /** Runs callbacks until none is left, when the port is closed. */
  public void runLastCallbacks() {
    polling = true;
    try {
      int ran;
      do {
        ran = callbacks.run();
      } while (ran > 0);
    } finally {
      polling = false;
    }
  }

  public boolean isPolling() {
    return polling;
  }

  public void refuseInCallback(String what) {
    if (polling) {
      throw new IllegalStateException(
          what
              + " is not allowed inside a callback or a batch. Use onComplete, or do it afterwards.");
    }
  }

  /** Runs a task once, in the next poll. It returns the amount of its work. */
  public void retryLater(IntSupplier task) {
    retries.add(task);
    hasRetries = true;
  }

  /** Whether something waits for a change that no event announces. */
  boolean hasRetries() {
    return hasRetries;
  }

  /** Prepares to sleep, and returns what {@link Port#arm} does. */
  int arm(long now, long idleNanos) {
    return owner.idle(now, idleNanos) ? Port.BUSY : port.arm();
  }

  private int retry() {
    int work = 0;
    for (int left = retries.size(); left > 0; left--) {
      work += retries.remove().getAsInt();
    }
    hasRetries = !retries.isEmpty();
    return work;
  }

  /** The count is for a coarse clock whose thread gets no processor. */
  private boolean mayHaveDueTimer() {
    return timers.nanosToNext(clock.coarseNanos()) < FAR_NANOS
        || ++pollsWithTimers % POLLS_PER_CLOCK == 0;
  }
}
