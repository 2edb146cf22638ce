package io.jfabric.internal.support;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * A future that refuses to be waited for on the thread that would complete it. Thread-safe.
 *
 * @param <T> the type of its result
 */
final class LoopFuture<T extends @Nullable Object> extends CompletableFuture<T> {
  private final TaskLoop loop;

  LoopFuture(TaskLoop loop) {
    this.loop = loop;
  }

  @Override
  public <U extends @Nullable Object> CompletableFuture<U> newIncompleteFuture() {
    return new LoopFuture<>(loop);
  }

  @Override
  public T join() {
    refuseOnLoop();
    return super.join();
  }

  @Override
  public T get() throws InterruptedException, ExecutionException {
    refuseOnLoop();
    return super.get();
  }

  @Override
  public T get(long timeout, TimeUnit unit)
      throws InterruptedException, ExecutionException, TimeoutException {
    refuseOnLoop();
    return super.get(timeout, unit);
  }

  private void refuseOnLoop() {
    if (!isDone() && loop.mustNotWait()) {
      throw new IllegalStateException(
          "Waiting for this future on the thread that completes it would hang. Chain on it, with thenAccept or the like.");
    }
  }
}
