package io.jfabric.internal.poll;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/** What other threads leave for a worker's next poll: tasks and wake-ups. Any thread may post. */
public final class Inbox {
  private final ThreadGuard guard;
  private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  private volatile boolean flagged;
  private volatile boolean woken;
  private volatile @Nullable InterruptibleSleep sleep;

  Inbox(ThreadGuard guard) {
    this.guard = guard;
  }

  public void post(Runnable task) {
    if (!guard.isReleased()) {
      tasks.add(task);
      flagged = true;
      rouse();
    }
  }

  /** Ends the present or the next wait for an event. */
  public void wakeUp() {
    woken = true;
    rouse();
  }

  /** Makes a sleeping worker poll. The caller has first published why. */
  public void rouse() {
    InterruptibleSleep current = sleep;
    if (current != null) {
      current.wakeup();
    }
  }

  /** Names the sleep that news must end; false if there is news already. */
  boolean sleepIn(@Nullable InterruptibleSleep next) {
    sleep = next;
    return !flagged && !guard.isCloseRequested();
  }

  boolean isWoken() {
    return woken;
  }

  /** Whether {@link #wakeUp} was called since the last time. */
  boolean takeWakeUp() {
    boolean was = woken;
    if (was) {
      woken = false;
    }
    return was;
  }

  boolean hasTasks() {
    return flagged;
  }

  /** Called inside a poll. */
  int drain() {
    flagged = false;
    int count = 0;
    for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
      task.run();
      count++;
    }
    return count;
  }
}
