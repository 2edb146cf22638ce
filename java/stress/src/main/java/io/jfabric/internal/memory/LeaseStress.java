package io.jfabric.internal.memory;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import io.jfabric.stress.StartLine;
import io.jfabric.stress.ThreadGuardStress;
import io.jfabric.testkit.MemoryNetwork;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.III_Result;
import org.openjdk.jcstress.infra.results.I_Result;

/** A worker that retains a region's memory, against a thread that closes the region. */
public final class LeaseStress {
  /** Lends its manager and its storage to each trial's lease. */
  private static final Lease MODEL =
      MemorySlice.of(MemoryNetwork.create(1).builder().open().allocate(1)).lease();

  private LeaseStress() {}

  /** The worker counts with plain stores, where {@code membarrier} allows it. */
  @JCStressTest
  @Outcome(id = "1, 0, 1", expect = ACCEPTABLE, desc = "Retained, and freed by the release.")
  @Outcome(id = "0, 1, 1", expect = ACCEPTABLE, desc = "Refused, and freed.")
  @Outcome(expect = FORBIDDEN, desc = "Freed while retained, twice, or never.")
  @State
  public static class RetainAgainstClose {
    private final Trial trial = new Trial(Retainer.USES_BEFORE_HOLD);

    @Actor
    public void worker() {
      trial.start.awaitWithSlowStores();
      trial.tryRetain();
    }

    @Actor
    public void closer() {
      trial.close();
    }

    @Arbiter
    public void afterwards(III_Result result) {
      trial.conclude(result);
    }
  }

  /** This use is the one that takes the worker's lasting reference. */
  @JCStressTest
  @Outcome(id = "1, 0, 1", expect = ACCEPTABLE, desc = "Retained, and freed by the release.")
  @Outcome(id = "0, 1, 1", expect = ACCEPTABLE, desc = "Refused, and freed.")
  @Outcome(expect = FORBIDDEN, desc = "Freed while retained, twice, or never.")
  @State
  public static class TakeHoldAgainstClose {
    private final Trial trial = new Trial(Retainer.USES_BEFORE_HOLD - 1);

    @Actor
    public void worker() {
      trial.start.await();
      trial.tryRetain();
    }

    @Actor
    public void closer() {
      trial.close();
    }

    @Arbiter
    public void afterwards(III_Result result) {
      trial.conclude(result);
    }
  }

  /** Each may think that the other will free the memory, or that it will not. */
  @JCStressTest
  @Outcome(id = "1", expect = ACCEPTABLE, desc = "Freed once.")
  @Outcome(expect = FORBIDDEN, desc = "Freed twice, or never.")
  @State
  public static class ReleaseAgainstClose {
    private final Trial trial = new Trial(Retainer.USES_BEFORE_HOLD);

    /** With an operation in flight. */
    public ReleaseAgainstClose() {
      trial.tryRetain();
    }

    @Actor
    public void worker() {
      trial.start.awaitWithSlowStores();
      trial.release();
    }

    @Actor
    public void closer() {
      trial.close();
    }

    @Arbiter
    public void afterwards(I_Result result) {
      result.r1 = trial.frees.get();
    }
  }

  /** A lease that counts how often it is freed, and a worker that has used it so many times. */
  private static final class Trial extends Backing<Trial> {
    final StartLine start = new StartLine();
    final AtomicInteger frees = new AtomicInteger();

    private final Lease lease = new Lease(MODEL.owner(), this, 0, 1, false);
    private final Retainer retainer = new Retainer(ThreadGuardStress.unowned(), 0);
    private Retainer.@Nullable Hold hold;
    private boolean retained;

    Trial(int uses) {
      super(MODEL.backing.storage, MODEL.registration(), MODEL.type(), 0);
      for (int use = 0; use < uses; use++) {
        Retainer.release(lease, retainer.retain(lease));
      }
    }

    void tryRetain() {
      try {
        hold = retainer.retain(lease);
        retained = true;
      } catch (IllegalStateException closed) {
        retained = false;
      }
    }

    void release() {
      Retainer.release(lease, hold);
    }

    @Override
    void release(long position) {
      frees.incrementAndGet();
    }

    void close() {
      start.await();
      lease.close();
    }

    /** Whether it was retained, and the frees before and after its release. */
    void conclude(III_Result result) {
      result.r1 = retained ? 1 : 0;
      result.r2 = frees.get();
      if (retained) {
        release();
      }
      result.r3 = frees.get();
    }
  }
}
