package io.jfabric.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.spi.Status;
import org.jspecify.annotations.Nullable;

/**
 * Hands operations to the library in order, and retries those that it refuses. Urgent ones, which
 * are later steps and the engine's own replies, go first, and pass fences and waits for credit.
 */
final class Lane {
  private final Engine engine;
  private final OpQueue ordinary = new OpQueue();
  private final OpQueue urgent = new OpQueue();
  private boolean open;
  private boolean suspended;
  private boolean blocked;
  private boolean stalled;
  private boolean draining;
  private boolean everPassed;
  private @Nullable Op fence;
  private @Nullable FabricException failure;

  Lane(Engine engine, boolean open) {
    this.engine = engine;
    this.open = open;
  }

  int queued() {
    return ordinary.size();
  }

  /** Whether a native call made now would overtake nothing. */
  boolean isClear() {
    return open && !suspended && fence == null && ordinary.isEmpty() && !stalled;
  }

  /** Whether a native call may be made now, past the queue, with the next token. */
  boolean allowsCall() {
    return isClear() && engine.operations.nextToken() != Op.NO_TOKEN;
  }

  boolean isOrdinary(Op op) {
    return ordinary.equals(op.queue);
  }

  void submit(Op op) {
    enqueue(ordinary, op);
  }

  void submitUrgent(Op op) {
    enqueue(urgent, op);
  }

  /** Takes an operation whose first native call was made past the queue. */
  void attempted(Op op, int status) {
    op.driver.called(op, status);
    if (status == Status.AGAIN) {
      engine.counters.retries++;
      ordinary.add(op);
      stall();
    } else {
      passed();
      engine.operations.settle(op, status);
    }
  }

  /** The library has taken an operation, so later refusals are back pressure and no bad sign. */
  void passed() {
    everPassed = true;
  }

  boolean isStalled() {
    return stalled;
  }

  boolean hasPassed() {
    return everPassed;
  }

  void open() {
    open = true;
    drain();
  }

  /** Starts no more ordinary operations. */
  void suspend() {
    suspended = true;
  }

  /** Starts nothing any more, and ends whatever is submitted from now on. */
  void fail(FabricException cause) {
    open = false;
    failure = cause;
  }

  /** Holds ordinary operations back until {@link #unfence}. */
  void fence(Op op) {
    fence = op;
  }

  void unfence(Op op) {
    if (op.equals(fence)) {
      fence = null;
      resume();
    }
  }

  /** What blocked the first ordinary operation may be over. */
  void resume() {
    blocked = false;
    drain();
  }

  /** As {@link #resume}, in the next poll. */
  void resumeLater() {
    if (blocked) {
      blocked = false;
      stall();
    }
  }

  /** Called once for each stall, from a poll. */
  int retry() {
    stalled = false;
    int started = drain();
    Op refused = everPassed ? null : next();
    if (refused != null && refused.endpoint != null && refused.endpoint.lane == this) {
      refused.endpoint.life.firstContactRefused();
    }
    return started;
  }

  private void enqueue(OpQueue queue, Op op) {
    if (failure != null) {
      engine.operations.end(op, failure);
    } else {
      queue.add(op);
      drain();
    }
  }

  private int drain() {
    if (draining || stalled) {
      return 0;
    }
    draining = true;
    int started = 0;
    try {
      for (Op op = next(); op != null; op = next()) {
        int status = engine.operations.start(op);
        if (status == Status.AGAIN) {
          stall();
          break;
        }
        if (status == Driver.BLOCKED) {
          blocked = true;
        } else {
          op.dequeue();
          engine.operations.settle(op, status);
          passed();
          started++;
        }
      }
    } finally {
      draining = false;
    }
    return started;
  }

  private @Nullable Op next() {
    if (!open) {
      return null;
    }
    if (!urgent.isEmpty()) {
      return urgent.first();
    }
    return suspended || blocked || fence != null ? null : ordinary.first();
  }

  private void stall() {
    if (!stalled) {
      stalled = true;
      engine.progress.retryLater(this);
    }
  }
}
