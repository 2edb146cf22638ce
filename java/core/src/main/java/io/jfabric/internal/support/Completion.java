package io.jfabric.internal.support;

import io.jfabric.CancelledException;
import io.jfabric.FabricException;
import io.jfabric.Request;
import io.jfabric.TimedOutException;
import io.jfabric.internal.text.Units;
import java.time.Duration;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * What every handle on an operation has: its outcome, the thread check, and the wait. Only the
 * owner thread may call it.
 */
public abstract class Completion implements BooleanSupplier {
  protected boolean pending;
  protected @Nullable FabricException failure;

  private final ThreadOwner owner;

  protected Completion(ThreadOwner owner) {
    this.owner = owner;
  }

  public final ThreadOwner threadOwner() {
    return owner;
  }

  /** Polls until it has completed; false if the time was up first. */
  protected abstract boolean pollFor(long nanos);

  /** The message for a wait that has lasted so long in vain. */
  protected abstract String overdue(String time);

  /** Whether it has completed, without the thread check. */
  @Override
  public final boolean getAsBoolean() {
    return !pending;
  }

  public final Request.State state() {
    owner.checkThread();
    return stateNow();
  }

  /** The state, without the thread check. */
  protected Request.State stateNow() {
    if (pending) {
      return Request.State.PENDING;
    }
    if (failure == null) {
      return Request.State.DONE;
    }
    return failure instanceof CancelledException ? Request.State.CANCELLED : Request.State.FAILED;
  }

  /**
   * Takes back a tagged send that the library has not taken yet. Unlike a cancel, it allocates
   * nothing, runs no callback, and leaves the request free for the next operation at once.
   */
  public boolean withdrawSend() {
    return false;
  }

  public final boolean isFinished() {
    owner.checkThread();
    return !pending;
  }

  public @Nullable FabricException failure() {
    return isFinished() ? failure : null;
  }

  /** Returns when it has succeeded. The caller has checked the thread. */
  protected final void awaitSuccess(long nanos) {
    if (pending && !pollFor(nanos)) {
      throw new TimedOutException(overdue(Units.duration(Duration.ofNanos(nanos))));
    }
    if (failure != null) {
      throw failure;
    }
  }
}
