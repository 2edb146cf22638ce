package io.jfabric.messaging.internal.service;

import io.jfabric.CancelledException;
import io.jfabric.FabricException;
import io.jfabric.TimedOutException;
import io.jfabric.internal.support.Log;
import io.jfabric.internal.support.Timer;
import io.jfabric.internal.text.Units;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.Reply;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * An operation that another thread has asked for, from its task to its future. The future may
 * complete early, by a deadline or a cancel; the job ends when its memory is free.
 *
 * @param <T> the type of its result
 */
final class Job<T> extends Timer {
  final long submitted = System.nanoTime();

  private final Submitter peer;
  private final ServiceLoop loop;
  private final CompletableFuture<T> future;
  private final Function<? super Peer, ? extends Operation> task;
  private final BiFunction<Operation, Peer, T> result;
  private final Runnable onFree;
  private Duration deadline = Duration.ZERO;
  private @Nullable Operation operation;
  private volatile boolean ended;

  Job(
      Submitter peer,
      Function<? super Peer, ? extends Operation> task,
      BiFunction<Operation, Peer, T> result,
      Runnable onFree) {
    this.peer = peer;
    this.task = task;
    this.result = result;
    this.onFree = onFree;
    loop = peer.loop;
    future = loop.newFuture();
  }

  /** Any thread calls this, and the loop's all else. */
  CompletableFuture<T> submit(@Nullable Duration limit) {
    long nanos = limit == null ? 0 : Units.nanos(limit);
    var unused =
        future.whenComplete(
            (value, failure) -> {
              if (!ended) {
                loop.tell(this::abort);
              }
            });
    loop.enqueue(
        () -> {
          if (limit != null) {
            deadline = limit;
            loop.engine.deadlines.schedule(this, nanos - (System.nanoTime() - submitted));
          }
          peer.offer(this);
        },
        this::fail);
    return future;
  }

  void start(SharedPeer shared) {
    if (future.isDone()) {
      abort();
      return;
    }
    try {
      operation = Objects.requireNonNull(task.apply(shared.session), "The task returned null.");
      operation.onComplete(done -> finish(done, shared));
      shared.use();
    } catch (RuntimeException | Error thrown) {
      fail(thrown);
    }
  }

  void fail(Throwable why) {
    end();
    future.completeExceptionally(why);
  }

  @Override
  public void expire() {
    String text = "The call to %s missed its deadline of %s.%s";
    TimedOutException late =
        new TimedOutException(
            text.formatted(
                peer, Units.duration(deadline), operation == null ? peer.obstacle() : ""));
    // As a callback, since the application's code may be chained on the future.
    loop.engine.later(() -> future.completeExceptionally(late));
  }

  private void abort() {
    if (operation != null) {
      operation.cancel();
    } else {
      peer.withdraw(this);
      fail(new CancelledException("The operation was cancelled."));
    }
  }

  private void finish(Operation done, SharedPeer shared) {
    shared.release();
    FabricException failure = done.failure();
    if (failure != null) {
      fail(failure);
      return;
    }
    end();
    try {
      T value = result.apply(done, shared.session);
      if (!future.complete(value) && value instanceof Reply unwanted) {
        unwanted.close();
      }
    } catch (RuntimeException | Error thrown) {
      future.completeExceptionally(thrown);
    }
  }

  private void end() {
    if (!ended) {
      ended = true;
      if (isScheduled()) {
        loop.engine.deadlines.cancel(this);
      }
      Log.guarded("A call's onFree", onFree);
    }
  }
}
