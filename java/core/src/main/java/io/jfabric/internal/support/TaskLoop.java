package io.jfabric.internal.support;

import io.jfabric.BackPressureException;
import io.jfabric.CancelledException;
import io.jfabric.EventLoop;
import io.jfabric.Option;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A daemon thread that runs other threads' tasks and polls something in turn. Thread-safe. */
public abstract class TaskLoop {
  /** Keeps a flood of tasks from starving the poll. */
  private static final int TASKS_PER_POLL = 64;

  private static final Duration IDLE = Duration.ofHours(1);

  protected final Thread thread;

  private final String subject;
  private final int limit;
  private final Queue<Task> tasks = new ConcurrentLinkedQueue<>();
  private final AtomicInteger waiting = new AtomicInteger();

  /** What a finished operation reported. Immutable. */
  public record Result(long length, long tag, long value) implements EventLoop.Completion {}

  /** Work for the loop's thread, and who is told if it throws or never runs. */
  protected static final class Task implements Runnable {
    private final Runnable body;
    private final Consumer<Throwable> onFailure;

    private Task(Runnable body, Consumer<Throwable> onFailure) {
      this.body = body;
      this.onFailure = onFailure;
    }

    @Override
    public void run() {
      try {
        body.run();
      } catch (Throwable thrown) {
        onFailure.accept(thrown);
      }
    }
  }

  /** The subject names it in messages. */
  @SuppressWarnings("this-escape") // The thread starts later.
  protected TaskLoop(String threadName, String subject, int limit) {
    this.subject = subject;
    this.limit = limit;
    thread = new Thread(this::serve, threadName);
    thread.setDaemon(true);
  }

  /** Whether it takes no more tasks. Any thread asks, and the answer never changes back. */
  protected abstract boolean isStopping();

  protected abstract void requestStop();

  /** Polls until there was work, {@link #wakeUp} was called or the time is up. */
  protected abstract void waitForEvent(Duration timeout);

  protected abstract void wakeUp();

  protected abstract void run(Task task);

  /** The last thing that the thread does. */
  protected abstract void shutDown();

  /** Deals with a task that waited when the loop stopped. */
  protected void leftOver(Task task) {
    drop(task);
  }

  /** Whether the calling thread would hang if it waited for one of this loop's futures. */
  protected boolean mustNotWait() {
    return inLoop();
  }

  public final boolean inLoop() {
    return Thread.currentThread().equals(thread);
  }

  /** A future that the loop will complete. */
  public final <T extends @Nullable Object> CompletableFuture<T> newFuture() {
    return new LoopFuture<>(this);
  }

  /** Queues a task that fails a future if it throws, and is skipped once that is done. */
  public final <T extends @Nullable Object> CompletableFuture<T> enqueue(
      CompletableFuture<T> future, Runnable body) {
    enqueue(
        () -> {
          if (!future.isDone()) {
            body.run();
          }
        },
        future::completeExceptionally);
    return future;
  }

  /** Queues a task, unless too many wait. */
  public final void enqueue(Runnable body, Consumer<Throwable> onFailure) {
    add(body, onFailure, limit);
  }

  /** Queues a task past the limit, for the second step of something that is bounded already. */
  public final void post(Runnable body, Consumer<Throwable> onFailure) {
    add(body, onFailure, Integer.MAX_VALUE);
  }

  public final void stop() {
    requestStop();
    wakeUp();
  }

  /** Waits for the thread to end, unless this is it. An interrupt ends the wait, and stays. */
  public final void join() {
    try {
      if (!inLoop()) {
        thread.join();
      }
    } catch (InterruptedException interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  protected final void drop(Task task) {
    task.onFailure.accept(
        new CancelledException("The " + subject + " was closed before the task ran."));
  }

  private void add(Runnable body, Consumer<Throwable> onFailure, int most) {
    if (isStopping()) {
      onFailure.accept(new IllegalStateException("The " + subject + " is closed. Make a new one."));
    } else if (waiting.getAndIncrement() >= most) {
      waiting.decrementAndGet();
      onFailure.accept(
          new BackPressureException(
              "%s tasks wait for the %s, which is its %s. Submit fewer at once, or raise that option."
                  .formatted(limit, subject, Option.LOOP_QUEUE)));
    } else {
      Task task = new Task(body, onFailure);
      tasks.add(task);
      // The loop may have emptied its queue for the last time already.
      if (isStopping() && tasks.remove(task)) {
        drop(task);
      } else {
        wakeUp();
      }
    }
  }

  private void serve() {
    try {
      while (!isStopping()) {
        // Nobody owns this thread but the loop, so an interrupt has nothing to say.
        Thread.interrupted();
        try {
          waitForEvent(tasks.isEmpty() ? IDLE : Duration.ZERO);
        } catch (CancelledException interrupted) {
          continue;
        }
        runTasks();
      }
    } finally {
      requestStop();
      try {
        for (Task task = tasks.poll(); task != null; task = tasks.poll()) {
          leftOver(task);
        }
      } finally {
        shutDown();
      }
    }
  }

  private void runTasks() {
    for (int count = 0; count < TASKS_PER_POLL && !isStopping(); count++) {
      Task task = tasks.poll();
      if (task == null) {
        return;
      }
      waiting.decrementAndGet();
      run(task);
    }
  }
}
