package io.jfabric.stress;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import io.jfabric.internal.poll.ThreadGuard;
import java.util.concurrent.atomic.AtomicInteger;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.II_Result;
import org.openjdk.jcstress.infra.results.ZZ_Result;

/** A worker's owner, which enters with plain stores, against the threads that may take over. */
public final class ThreadGuardStress {
  private ThreadGuardStress() {}

  /** A guard that no thread owns yet: jcstress makes the states on the thread of any actor. */
  public static ThreadGuard unowned() {
    ThreadGuard guard = new ThreadGuard("stress", Hosts.CHOSEN);
    guard.handOver(null);
    return guard;
  }

  /** Neither leaves, so at most one may get in. */
  @JCStressTest
  @Outcome(id = "true, false", expect = ACCEPTABLE, desc = "The owner is inside.")
  @Outcome(id = "false, true", expect = ACCEPTABLE, desc = "The closer is inside.")
  @Outcome(id = "false, false", expect = ACCEPTABLE, desc = "The closer must try again.")
  @Outcome(id = "true, true", expect = FORBIDDEN, desc = "Both are inside.")
  @State
  public static class EnterAgainstClose {
    private final StartLine start = new StartLine();
    private final ThreadGuard guard = unowned();

    @Actor
    public void owner(ZZ_Result result) {
      guard.tryClaim();
      start.awaitWithSlowStores();
      try {
        result.r1 = guard.enter() == ThreadGuard.OUTER;
      } catch (IllegalStateException closed) {
        result.r1 = false;
      }
    }

    @Actor
    public void closer(ZZ_Result result) {
      start.await();
      guard.requestClose();
      result.r2 = guard.tryTakeOver();
    }
  }

  /** The closer waits for its turn, and must then see all that the owner wrote inside. */
  @JCStressTest
  @Outcome(id = "1, 1", expect = ACCEPTABLE, desc = "The owner was first.")
  @Outcome(id = "0, 0", expect = ACCEPTABLE, desc = "The closer was first.")
  @Outcome(expect = FORBIDDEN, desc = "The closer missed the owner's write.")
  @State
  public static class ExitAgainstClose {
    private final StartLine start = new StartLine();
    private final ThreadGuard guard = unowned();
    private int written;

    @Actor
    public void owner() {
      guard.tryClaim();
      start.awaitWithSlowStores();
      int entry = guard.tryEnter();
      if (entry == ThreadGuard.OUTER) {
        written = 1;
        guard.exit(entry);
      }
    }

    @Actor
    public void closer(II_Result result) {
      start.await();
      guard.requestClose();
      while (!guard.tryTakeOver()) {
        Thread.onSpinWait();
      }
      result.r1 = written;
    }

    @Arbiter
    public void afterwards(II_Result result) {
      result.r2 = written;
    }
  }

  /** Each takes a number while inside. The owner never leaves, so the hook cannot follow it. */
  @JCStressTest
  @Outcome(id = "1, 0", expect = ACCEPTABLE, desc = "The owner kept the hook out.")
  @Outcome(id = "2, 1", expect = ACCEPTABLE, desc = "The owner entered after the hook.")
  @Outcome(expect = FORBIDDEN, desc = "Both were inside, or the owner was refused.")
  @State
  public static class EnterAgainstExitHook {
    private static final int SPINS_INSIDE = 20;

    private final StartLine start = new StartLine();
    private final ThreadGuard guard = unowned();
    private final AtomicInteger numbers = new AtomicInteger();

    @Actor
    public void owner(II_Result result) {
      guard.tryClaim();
      start.awaitWithSlowStores();
      result.r1 = guard.enter() == ThreadGuard.OUTER ? numbers.incrementAndGet() : 0;
    }

    @Actor
    public void exitHook(II_Result result) {
      start.await();
      if (guard.tryBorrow()) {
        for (int spin = 0; spin < SPINS_INSIDE; spin++) {
          Thread.onSpinWait();
        }
        result.r2 = numbers.incrementAndGet();
        guard.giveBack();
      }
    }
  }
}
