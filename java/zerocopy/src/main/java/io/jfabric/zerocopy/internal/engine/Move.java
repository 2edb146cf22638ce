package io.jfabric.zerocopy.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.Option;
import io.jfabric.TimedOutException;
import io.jfabric.internal.text.Units;
import io.jfabric.zerocopy.Route;
import io.jfabric.zerocopy.Transfer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A transfer, as one side sees it. */
final class Move implements Transfer {
  private final Engine engine;
  private final @Nullable Object reference;
  private final List<Consumer<? super Transfer>> callbacks = new ArrayList<>(1);
  private final long length;
  private boolean byPeer;
  private @Nullable Outcome outcome;
  private int callbacksDue;

  Move(Engine engine, long length, @Nullable Object reference) {
    this.engine = engine;
    this.length = length;
    this.reference = reference;
  }

  Move byPeer() {
    byPeer = true;
    return this;
  }

  /** The first call decides the outcome. */
  void end(Outcome how) {
    if (outcome != null) {
      return;
    }
    outcome = how;
    callbacks.forEach(this::onComplete);
    callbacks.clear();
  }

  @Override
  public boolean isFinished() {
    engine.checkThread();
    return outcome != null;
  }

  @Override
  public @Nullable FabricException failure() {
    engine.checkThread();
    return outcome == null ? null : outcome.failure();
  }

  @Override
  public @Nullable Route route() {
    engine.checkThread();
    return outcome == null ? null : outcome.route();
  }

  @Override
  public boolean isMovedByPeer() {
    return byPeer;
  }

  @Override
  public long length() {
    return route() == null ? 0 : length;
  }

  @Override
  public @Nullable Object reference() {
    return reference;
  }

  @Override
  public Transfer onComplete(Consumer<? super Transfer> callback) {
    Objects.requireNonNull(callback, "callback");
    if (isFinished()) {
      callbacksDue++;
      engine.later(
          () -> {
            callbacksDue--;
            engine.asApplication(() -> callback.accept(this));
          });
    } else {
      callbacks.add(callback);
    }
    return this;
  }

  @Override
  public Transfer await() {
    return await(engine.home.option(Option.TIMEOUT));
  }

  @Override
  public Transfer await(Duration timeout) {
    long end = System.nanoTime() + Units.nanos(timeout);
    while (!isFinished()) {
      engine.messenger.waitForEvent(Duration.ofNanos(Math.max(0, end - System.nanoTime())));
      if (!isFinished() && System.nanoTime() - end >= 0) {
        throw new TimedOutException(
            "The transfer has not ended within %s, and goes on. Is the peer's messenger polled?"
                .formatted(Units.duration(timeout)));
      }
    }
    if (callbacksDue > 0) {
      engine.pollUnlessPolling();
    }
    FabricException failure = failure();
    if (failure != null) {
      throw failure;
    }
    return this;
  }
}
