package io.jfabric.internal.engine;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** Tasks that other threads leave for a worker's next poll. Any thread may post. */
final class Inbox {
  private final Engine engine;
  private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  private volatile boolean flagged;

  Inbox(Engine engine) {
    this.engine = engine;
  }

  void post(Runnable task) {
    if (!engine.guard.isReleased()) {
      tasks.add(task);
      flagged = true;
      engine.waiting.rouse();
    }
  }

  boolean hasTasks() {
    return flagged;
  }

  /** Called inside a poll. */
  int drain() {
    if (!flagged) {
      return 0;
    }
    flagged = false;
    int count = 0;
    for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
      task.run();
      count++;
    }
    return count;
  }
}
