package io.jfabric.internal.support;

import io.jfabric.CancelledException;
import io.jfabric.WaitStrategy;
import java.util.function.BooleanSupplier;

/**
 * Polls until something has happened, and spins, yields or sleeps in between. For one thread at a
 * time.
 *
 * <p>The spinning before a sleep is only for a core that nobody else needs, so it yields now and
 * then. A yield that takes long shows a crowded core. It may have cost a whole time slice, while a
 * sleeper that is woken goes first. So the waits then sleep at once for a while.
 */
public abstract class WaitLoop {
  /** Reading the clock costs as much as an idle poll on shared memory. */
  private static final int POLLS_PER_CLOCK = 16;

  /** A reply over shared memory comes sooner, and so meets no system call. */
  private static final long NANOS_PER_YIELD = 5_000;

  /** After a shorter yield the others have had all that they wanted. */
  private static final long LONG_YIELD_NANOS = 50_000;

  /** One long yield may be a collection, so it costs little. A few in a row end the spinning. */
  private static final int RESPITE_GROWTH = 8;

  /** Long yields then cost under 1% of the time, and a brief visitor ends no spinning for long. */
  private static final int YIELDS_PER_RESPITE = 128;

  private static final long LONGEST_RESPITE_NANOS = 500_000_000;

  protected final WaitStrategy strategy;
  protected final long spinNanos;

  /** For how long the last long yield stopped the spinning. Each short one takes an eighth off. */
  private long respite;

  private long crowdedUntil = System.nanoTime();

  public WaitLoop(WaitStrategy strategy, long spinNanos) {
    this.strategy = strategy;
    this.spinNanos = spinNanos;
  }

  /** Polls once, and returns the amount of work. */
  public abstract int poll();

  /** Throws if no later poll can meet the condition. */
  public void refuseIfFutile() {}

  /** Sleeps for at most so long, unless there is a reason to poll. */
  public abstract void rest(BooleanSupplier condition, long now, long idle, long atMost);

  /** Returns false if the time was up before the condition held. */
  public final boolean pollUntil(BooleanSupplier condition, long nanos) {
    long deadline = 0;
    long idleSince = 0;
    long yieldAt = 0;
    boolean resting = strategy == WaitStrategy.YIELD;
    for (long round = 0; ; round++) {
      if (Thread.currentThread().isInterrupted()) {
        throw new CancelledException("The wait was interrupted. Operations in flight go on.");
      }
      int work = poll();
      if (condition.getAsBoolean()) {
        return true;
      }
      refuseIfFutile();
      if (work == 0 && !resting && round % POLLS_PER_CLOCK != 0) {
        continue;
      }
      long now = nanoTime();
      deadline = round == 0 ? now + nanos : deadline;
      if (now - deadline >= 0) {
        return false;
      }
      if (round == 0 || work > 0) {
        idleSince = now;
        yieldAt = now + NANOS_PER_YIELD;
      }
      // Nothing preempts a virtual thread, and its yield lets only some of the others run.
      if (strategy == WaitStrategy.SLEEP || VirtualThreads.isCurrent()) {
        resting = now - idleSince >= spinNanos || now - crowdedUntil < 0;
        if (resting && work == 0) {
          rest(condition, now, now - idleSince, deadline - now);
        } else if (now - yieldAt >= 0) {
          yieldAt = offerCore(now) + NANOS_PER_YIELD;
        }
      } else if (resting && work == 0) {
        yieldCore();
      }
    }
  }

  /** Yields, learns from how long that took, and returns the time. */
  private long offerCore(long before) {
    yieldCore();
    long now = nanoTime();
    long took = now - before;
    if (took < LONG_YIELD_NANOS) {
      respite -= respite / RESPITE_GROWTH;
    } else {
      long longest = Math.min(took * YIELDS_PER_RESPITE, LONGEST_RESPITE_NANOS);
      respite = Math.min(Math.max(took / RESPITE_GROWTH, respite * RESPITE_GROWTH), longest);
      crowdedUntil = now + respite;
    }
    return now;
  }

  /** Tests replace this and {@link #yieldCore} with a scheduler of their own. */
  long nanoTime() {
    return System.nanoTime();
  }

  @SuppressWarnings("ThreadPriorityCheck")
  void yieldCore() {
    Thread.yield();
  }
}
