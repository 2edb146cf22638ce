package io.jfabric.internal.worker;

import io.jfabric.Endpoint;
import io.jfabric.EventLoop;
import io.jfabric.FabricException;
import io.jfabric.Option;
import io.jfabric.Request;
import io.jfabric.Worker;
import io.jfabric.internal.op.RequestImpl;
import io.jfabric.internal.poll.ThreadGuard;
import io.jfabric.internal.support.TaskLoop;
import io.jfabric.internal.text.SocketAddresses;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A thread that runs tasks and polls its worker in turn. Thread-safe. */
final class EventLoopImpl extends TaskLoop implements EventLoop {
  private final Engine engine;
  private final Worker worker;

  private EventLoopImpl(Engine engine) {
    super("jfabric-" + engine.config.name, "event loop", engine.fabric.option(Option.LOOP_QUEUE));
    this.engine = engine;
    worker = engine.worker;
  }

  static EventLoop start(Engine engine) {
    EventLoopImpl loop = new EventLoopImpl(engine);
    engine.guard.handOver(loop.thread);
    loop.thread.start();
    return loop;
  }

  @Override
  public CompletableFuture<Completion> submit(
      Function<? super Worker, ? extends Request> operation) {
    Objects.requireNonNull(operation, "operation");
    CompletableFuture<Completion> future = newFuture();
    return enqueue(
        future,
        () -> {
          if (!(operation.apply(worker) instanceof RequestImpl request)
              || !request.belongsTo(engine.operations)
              || request.state() == Request.State.IDLE) {
            throw new IllegalArgumentException(
                "The task must start an operation on the loop's worker, and return its request.");
          }
          request.observe(
              ended ->
                  complete(
                      future, ended, () -> new Result(ended.length(), ended.tag(), ended.value())));
          // The request may have ended, and been reused, by the time that the loop hears of it.
          boolean[] over = {false};
          request.observe(ended -> over[0] = true);
          onCancel(
              future,
              () -> {
                if (!over[0]) {
                  request.cancel();
                }
              });
        });
  }

  @Override
  public <T extends @Nullable Object> CompletableFuture<T> call(
      Function<? super Worker, ? extends T> task) {
    Objects.requireNonNull(task, "task");
    CompletableFuture<T> future = newFuture();
    return enqueue(future, () -> future.complete(task.apply(worker)));
  }

  @Override
  public CompletableFuture<@Nullable Void> run(Consumer<? super Worker> task) {
    Objects.requireNonNull(task, "task");
    return this.<@Nullable Void>call(
        own -> {
          task.accept(own);
          return null;
        });
  }

  @Override
  public CompletableFuture<Endpoint> connect(String address) {
    return connect(SocketAddresses.parse(address));
  }

  @Override
  public CompletableFuture<Endpoint> connect(InetSocketAddress address) {
    Objects.requireNonNull(address, "address");
    CompletableFuture<Endpoint> future = newFuture();
    return enqueue(
        future,
        () -> {
          EndpointImpl endpoint = EndpointImpl.of(worker.startConnect(address));
          endpoint.connection.connected.observe(ended -> complete(future, ended, () -> endpoint));
          onCancel(future, endpoint::abort);
        });
  }

  @Override
  public void close() {
    stop();
    join();
  }

  @Override
  protected boolean isStopping() {
    return engine.guard.isCloseRequested();
  }

  @Override
  protected void requestStop() {
    engine.guard.requestClose();
  }

  @Override
  protected void waitForEvent(Duration timeout) {
    worker.waitForEvent(timeout);
  }

  @Override
  protected void wakeUp() {
    worker.wakeUp();
  }

  /** Inside the guard, so that no other thread closes the worker in mid-task. */
  @Override
  protected void run(Task task) {
    int entry = engine.guard.tryEnter();
    try {
      if (entry == ThreadGuard.GONE) {
        drop(task);
      } else {
        task.run();
      }
    } finally {
      engine.guard.exit(entry);
    }
  }

  @Override
  protected void shutDown() {
    Shutdown.closeAll(List.of(engine));
  }

  private void onCancel(CompletableFuture<?> future, Runnable action) {
    @SuppressWarnings("unused") // It only watches.
    CompletableFuture<?> watcher =
        future.whenComplete(
            (result, failure) -> {
              if (future.isCancelled()) {
                engine.poller.inbox.post(action);
              }
            });
  }

  private static <T> void complete(CompletableFuture<T> future, Request ended, Supplier<T> result) {
    FabricException failure = ended.failure();
    if (failure != null) {
      future.completeExceptionally(failure);
      return;
    }
    try {
      future.complete(result.get());
    } catch (OutOfMemoryError noRoom) {
      future.completeExceptionally(noRoom);
    }
  }
}
