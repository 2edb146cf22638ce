package io.jfabric.internal.worker;

import io.jfabric.BackPressureException;
import io.jfabric.CancelledException;
import io.jfabric.Endpoint;
import io.jfabric.EventLoop;
import io.jfabric.FabricException;
import io.jfabric.Option;
import io.jfabric.Request;
import io.jfabric.Worker;
import io.jfabric.internal.op.RequestImpl;
import io.jfabric.internal.poll.ThreadGuard;
import io.jfabric.internal.text.SocketAddresses;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A thread that runs tasks and polls its worker in turn. Thread-safe. */
final class EventLoopImpl implements EventLoop {
  /** Keeps a flood of tasks from starving the worker. */
  private static final int TASKS_PER_POLL = 64;

  private static final Duration IDLE = Duration.ofHours(1);

  private final Engine engine;
  private final Worker worker;
  private final Thread thread;
  private final BlockingQueue<Task> tasks;

  private record Task(CompletableFuture<?> future, Runnable body) {}

  private record Result(long length, long tag, long value) implements Completion {}

  private EventLoopImpl(Engine engine) {
    this.engine = engine;
    worker = engine.worker;
    tasks = new LinkedBlockingQueue<>(engine.fabric.option(Option.LOOP_QUEUE));
    thread = new Thread(this::serve, "jfabric-" + engine.config.name);
    thread.setDaemon(true);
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
    LoopFuture<Completion> future = new LoopFuture<>(thread);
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
    LoopFuture<T> future = new LoopFuture<>(thread);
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
    LoopFuture<Endpoint> future = new LoopFuture<>(thread);
    return enqueue(
        future,
        () -> {
          EndpointImpl endpoint = EndpointImpl.of(worker.startConnect(address));
          endpoint.connection.connected.observe(ended -> complete(future, ended, () -> endpoint));
          onCancel(future, endpoint::abort);
        });
  }

  @Override
  public boolean inLoop() {
    return Thread.currentThread().equals(thread);
  }

  @Override
  public void close() {
    engine.guard.requestClose();
    worker.wakeUp();
    if (inLoop()) {
      return;
    }
    try {
      thread.join();
    } catch (InterruptedException interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private <T extends @Nullable Object> CompletableFuture<T> enqueue(
      CompletableFuture<T> future, Runnable body) {
    Task task = new Task(future, body);
    if (engine.guard.isCloseRequested()) {
      future.completeExceptionally(
          new IllegalStateException("The event loop is closed. Make a new one."));
    } else if (!tasks.offer(task)) {
      future.completeExceptionally(
          new BackPressureException(
              "%s tasks wait for the event loop, which is its %s. Submit fewer at once, or raise that option."
                  .formatted(engine.fabric.option(Option.LOOP_QUEUE), Option.LOOP_QUEUE)));
    } else if (engine.guard.isCloseRequested() && tasks.remove(task)) {
      // The loop may have emptied its queue for the last time already.
      drop(task);
    } else {
      worker.wakeUp();
    }
    return future;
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

  private void serve() {
    try {
      while (!worker.isClosed()) {
        // Nobody owns this thread but the loop, so an interrupt has nothing to say.
        Thread.interrupted();
        try {
          worker.waitForEvent(tasks.isEmpty() ? IDLE : Duration.ZERO);
        } catch (CancelledException interrupted) {
          continue;
        }
        runTasks();
      }
    } finally {
      engine.guard.requestClose();
      for (Task task = tasks.poll(); task != null; task = tasks.poll()) {
        drop(task);
      }
      Shutdown.closeAll(List.of(engine));
    }
  }

  private void runTasks() {
    for (int count = 0; count < TASKS_PER_POLL && !engine.guard.isCloseRequested(); count++) {
      Task task = tasks.poll();
      if (task == null) {
        return;
      }
      // Inside the guard, so that no other thread closes the worker in mid-task.
      int entry = engine.guard.tryEnter();
      try {
        if (entry == ThreadGuard.GONE) {
          drop(task);
        } else if (!task.future.isDone()) {
          task.body.run();
        }
      } catch (Throwable thrown) {
        task.future.completeExceptionally(thrown);
      } finally {
        engine.guard.exit(entry);
      }
    }
  }

  private static void drop(Task task) {
    task.future.completeExceptionally(
        new CancelledException("The event loop was closed before the task ran."));
  }
}
