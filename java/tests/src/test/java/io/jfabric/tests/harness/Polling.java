package io.jfabric.tests.harness;

import io.jfabric.Worker;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Drives several workers from one thread. Closed ones are passed over. */
public final class Polling {
  private static final int IDLE_ROUNDS_BEFORE_A_NAP = 200;

  private Polling() {}

  /** Polls until a condition holds, and fails after {@link Suite#patience}. */
  public static void until(BooleanSupplier condition, Worker... workers) {
    if (!until(condition, Suite.patience(), workers)) {
      StringBuilder state = new StringBuilder("Polled for " + Suite.patience() + " in vain.");
      for (Worker worker : workers) {
        state.append('\n').append(worker.isClosed() ? "closed" : worker.describe());
      }
      throw new AssertionError(state.toString());
    }
  }

  /** Polls until a condition holds or the time is up, and says whether it holds. */
  public static boolean until(BooleanSupplier condition, Duration limit, Worker... workers) {
    long end = System.nanoTime() + limit.toNanos();
    int idleRounds = 0;
    while (!condition.getAsBoolean()) {
      if (System.nanoTime() - end > 0) {
        return false;
      }
      if (Thread.currentThread().isInterrupted()) {
        throw new AssertionError("Interrupted while polling.");
      }
      int work = 0;
      for (Worker worker : workers) {
        work += worker.isClosed() ? 0 : worker.poll();
      }
      idleRounds = work > 0 ? 0 : idleRounds + 1;
      if (idleRounds > 0 && idleRounds % IDLE_ROUNDS_BEFORE_A_NAP == 0) {
        LockSupport.parkNanos(50_000); // Leaves the core to the libraries' threads and to peers.
      }
    }
    return true;
  }

  /** Repeats a step until it throws, or for {@link Suite#patience}. It polls nothing itself. */
  public static void repeat(Runnable step) {
    Stopwatch watch = new Stopwatch();
    while (watch.elapsed().compareTo(Suite.patience()) < 0) {
      step.run();
    }
  }

  /** Polls for a while, to let something happen that must not. */
  public static void during(Duration time, Worker... workers) {
    until(() -> false, time, workers);
  }
}
