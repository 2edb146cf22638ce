package io.jfabric.stress;

import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Starts two actors together. jcstress aligns them only once for many trials, and here one takes
 * nanoseconds while the other makes a system call. For those two threads.
 */
public final class StartLine {
  private static final int LONGEST_DELAY = 400;
  private static final int STORES = 12;

  /** Larger than the caches. */
  private static final byte[] COLD = new byte[64 << 20];

  private final AtomicInteger arrived = new AtomicInteger();

  /** For one trial. */
  public StartLine() {}

  /** Waits for the other actor, and then for a random moment. */
  public void await() {
    int delay = ThreadLocalRandom.current().nextInt(LONGEST_DELAY);
    arrived.incrementAndGet();
    while (arrived.get() < 2) {
      Thread.onSpinWait();
    }
    for (int spin = 0; spin < delay; spin++) {
      arrived.getOpaque();
    }
  }

  /**
   * As {@link #await}, and leaves cache misses in the store buffer. The caller's next store waits
   * behind them while its loads go ahead, which is what a missing fence lets through.
   */
  public void awaitWithSlowStores() {
    int first = ThreadLocalRandom.current().nextInt(COLD.length / STORES);
    await();
    for (int store = 0; store < STORES; store++) {
      COLD[first + store * (COLD.length / STORES)] = 1;
    }
  }
}
