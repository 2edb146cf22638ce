package io.jfabric.internal.support;

import io.jfabric.CancelledException;
import io.jfabric.WaitStrategy;
import java.util.function.BooleanSupplier;

/** Polls until something has happened, and spins, yields or sleeps in between. */
public abstract class WaitLoop {
  /** Reading the clock costs as much as an idle poll on shared memory. */
  private static final int POLLS_PER_CLOCK = 16;

  protected final WaitStrategy strategy;
  protected final long spinNanos;

  /** The clock is read in the rounds that have none of these bits. */
  private final int clockMask;

  public WaitLoop(WaitStrategy strategy, long spinNanos) {
    this.strategy = strategy;
    this.spinNanos = spinNanos;
    clockMask = strategy == WaitStrategy.SLEEP && spinNanos == 0 ? 0 : POLLS_PER_CLOCK - 1;
  }

  /** Polls once, and returns the amount of work. */
  public abstract int poll();

  /** Throws if no later poll can meet the condition. */
  public void refuseIfFutile() {}

  /** Sleeps for at most so long, unless there is a reason to poll. */
  public abstract void rest(BooleanSupplier condition, long now, long idle, long atMost);

  /** Returns false if the time was up before the condition held. */
  @SuppressWarnings("ThreadPriorityCheck") // Yielding is what the option asks for.
  public final boolean pollUntil(BooleanSupplier condition, long nanos) {
    long deadline = 0;
    long idleSince = 0;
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
      if (work == 0 && !resting && (round & clockMask) != 0) {
        continue;
      }
      long now = System.nanoTime();
      deadline = round == 0 ? now + nanos : deadline;
      if (now - deadline >= 0) {
        return false;
      }
      idleSince = round == 0 || work > 0 ? now : idleSince;
      // Nothing preempts a virtual thread, and its yield lets only some of the others run.
      if (strategy == WaitStrategy.SLEEP || VirtualThreads.isCurrent()) {
        resting = work == 0 && now - idleSince >= spinNanos;
        if (resting) {
          rest(condition, now, now - idleSince, deadline - now);
        }
      } else if (resting && work == 0) {
        Thread.yield();
      }
    }
  }
}
