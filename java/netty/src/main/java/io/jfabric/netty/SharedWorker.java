package io.jfabric.netty;

import io.jfabric.CancelledException;
import io.jfabric.Worker;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/**
 * A loop's worker, and the stand-in thread that drives it while a handler or a task keeps the loop
 * from polling, as a kernel goes on sending for a blocked process. It also finishes the closes of a
 * loop that has terminated. Owning the worker is the lock for all that the two threads share. The
 * loop holds it only while none of the application's code runs.
 */
final class SharedWorker {
  /** The stand-in steps in when it has seen no poll for so long, so within twice this time. */
  private static final long PATIENCE_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

  private static final long CLAIM_NANOS = TimeUnit.MICROSECONDS.toNanos(20);
  private static final long LONGEST_WAIT_NANOS = TimeUnit.MINUTES.toNanos(1);

  final Worker worker;

  /** Whether buffers that are not the fabric's may be registered and lent. */
  final boolean registers;

  private final Chores chores;
  private final Consumer<Throwable> onFailure;
  private final Thread standIn;
  private final Hold hold = this::letGo;
  private int holds;

  /** Counts the starts and the ends of the loop's polls, so it is odd during one. */
  private volatile int polls;

  private volatile boolean wanted;
  private volatile boolean resting;
  private volatile boolean stopped;

  /** The lock, until it is closed. */
  interface Hold extends AutoCloseable {
    @Override
    void close();
  }

  /** What the stand-in does before each of its polls. */
  interface Chores {
    /** Returns the most nanoseconds until it must run again. */
    long run(boolean first);
  }

  /** Takes a worker from the calling thread. */
  SharedWorker(Worker worker, Chores chores, Consumer<Throwable> onFailure) {
    this.onFailure = onFailure;
    this.worker = worker;
    this.chores = chores;
    registers = Loan.registersCheaply(worker.fabric());
    standIn = new Thread(null, this::watch, worker.name() + "-stand-in", 0, false);
    standIn.setDaemon(true);
  }

  void start() {
    standIn.start();
    worker.disown();
  }

  void stop() {
    stopped = true;
    LockSupport.unpark(standIn);
  }

  /** Takes the lock, which may be held already. */
  Hold hold() {
    if (!worker.tryClaim()) {
      wanted = true;
      while (!worker.tryClaim()) {
        worker.wakeUp();
        LockSupport.parkNanos(CLAIM_NANOS);
      }
      wanted = false;
    }
    holds++;
    return hold;
  }

  boolean isStandIn() {
    return Thread.currentThread().equals(standIn);
  }

  /** The loop's own poll, with the lock held. */
  @SuppressWarnings("NonAtomicVolatileUpdate") // Only the loop writes it.
  void poll(long nanos) {
    polls++;
    try {
      progress(nanos);
    } finally {
      polls++;
      if (resting) {
        LockSupport.unpark(standIn);
      }
    }
  }

  private void letGo() {
    if (--holds == 0) {
      worker.disown();
    }
  }

  private void progress(long nanos) {
    try {
      if (nanos <= 0) {
        worker.poll();
      } else {
        worker.waitForEvent(Duration.ofNanos(nanos));
      }
    } catch (CancelledException interrupted) {
      // As on NIO, an interrupt only wakes a loop. Left set, it would make it spin.
      Thread.interrupted();
    }
  }

  private void watch() {
    while (!stopped) {
      int seen = polls;
      Thread.interrupted();
      LockSupport.parkNanos(this, PATIENCE_NANOS);
      if (polls == seen && seen % 2 != 0) {
        restDuringPoll(seen);
      } else if (polls == seen && !wanted && worker.tryClaim()) {
        serve();
      }
    }
  }

  /** An idle loop sleeps in its poll, and needs no watching until that ends. */
  private void restDuringPoll(int poll) {
    resting = true;
    if (polls == poll && !stopped) {
      LockSupport.park(this);
    }
    resting = false;
  }

  private void serve() {
    try (Hold held = hold()) {
      for (boolean first = true; !wanted && !stopped; first = false) {
        long wait = Math.min(chores.run(first), LONGEST_WAIT_NANOS);
        if (worker.isClosed()) {
          return;
        }
        progress(wait);
      }
      // The loop has news to take, and a wake-up that was meant for it may have been used up here.
      worker.wakeUp();
    } catch (RuntimeException | Error failure) {
      onFailure.accept(failure);
    }
  }
}
