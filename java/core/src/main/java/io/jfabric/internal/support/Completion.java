package io.jfabric.internal.support;

import io.jfabric.FabricException;
import io.jfabric.TimedOutException;
import io.jfabric.internal.text.Units;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The handle on work that completes exactly once: its outcome, the wait for it, and the callbacks
 * that follow from a poll. Only the poller's owner thread may call it.
 *
 * @param <H> the public interface that the subclass implements
 */
public abstract class Completion<H> implements BooleanSupplier {
  private final Poller poller;
  private List<Runnable> callbacks = List.of();
  private @Nullable FabricException failure;
  private boolean completed;

  protected Completion(Poller poller) {
    this.poller = poller;
  }

  /** The message for a wait that has lasted so long in vain. */
  protected abstract String overdue(String time);

  protected final void complete(@Nullable FabricException why) {
    assert !completed : "completed twice";
    failure = why;
    completed = true;
    for (int index = 0; index < callbacks.size(); index++) {
      later(callbacks.get(index));
    }
    callbacks = List.of();
  }

  protected void later(Runnable callback) {
    poller.later(callback);
  }

  /** False if the time was up before it completed. */
  protected boolean pollFor(Duration timeout) {
    return poller.pollUntil(this, timeout);
  }

  /** Whether it has completed, without the thread check. */
  @Override
  public final boolean getAsBoolean() {
    return completed;
  }

  public final boolean isFinished() {
    poller.checkThread();
    return completed;
  }

  public @Nullable FabricException failure() {
    return isFinished() ? failure : null;
  }

  public final H await() {
    return await(poller.timeout());
  }

  public H await(Duration timeout) {
    if (!isFinished() && !pollFor(timeout)) {
      throw new TimedOutException(overdue(Units.duration(timeout)));
    }
    if (failure != null) {
      throw failure;
    }
    return self();
  }

  public final H onComplete(Consumer<? super H> callback) {
    Objects.requireNonNull(callback, "callback");
    Runnable call = () -> callback.accept(self());
    if (isFinished()) {
      later(call);
    } else {
      callbacks = callbacks.isEmpty() ? new ArrayList<>(1) : callbacks;
      callbacks.add(call);
    }
    return self();
  }

  @SuppressWarnings("unchecked") // A subclass implements H.
  private H self() {
    return (H) this;
  }
}
