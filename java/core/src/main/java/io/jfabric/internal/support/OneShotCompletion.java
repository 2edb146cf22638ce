package io.jfabric.internal.support;

import io.jfabric.FabricException;
import io.jfabric.internal.text.Units;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A completion that is never reused, and takes any number of callbacks, which run from a poll. Only
 * the reactor's owner thread may call it.
 *
 * @param <H> the public interface that the subclass implements
 */
public abstract class OneShotCompletion<H> extends Completion {
  private final Reactor reactor;
  private List<Runnable> callbacks = List.of();

  protected OneShotCompletion(Reactor reactor) {
    super(reactor.owner());
    this.reactor = reactor;
    pending = true;
  }

  protected final void complete(@Nullable FabricException why) {
    assert pending : "completed twice";
    failure = why;
    pending = false;
    for (int index = 0; index < callbacks.size(); index++) {
      later(callbacks.get(index));
    }
    callbacks = List.of();
  }

  protected void later(Runnable callback) {
    reactor.later(callback);
  }

  @Override
  protected boolean pollFor(long nanos) {
    return reactor.pollUntil(this, nanos);
  }

  public final H await() {
    return await(reactor.timeout());
  }

  public H await(Duration timeout) {
    reactor.owner().checkThread();
    awaitSuccess(Units.nanos(timeout));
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
