package io.jfabric.internal.op;

import io.jfabric.FabricException;
import io.jfabric.spi.Status;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Hands operations to the library in order, and retries those that it refuses. Urgent ones, which
 * are later steps and the engine's own replies, go first, and pass fences and waits for credit.
 */
public final class SendQueue {
  // What holds every operation back.
  private static final int SHUT = 1;
  private static final int STALLED = 2;
  private static final int STARTING = 4;

  // What holds the ordinary ones back.
  private static final int SUSPENDED = 8;
  private static final int FENCED = 16;
  private static final int BLOCKED = 32;

  private final Operations operations;
  private final @Nullable Peer peer;
  private final OperationQueue ordinary = new OperationQueue();
  private final OperationQueue urgent = new OperationQueue();
  private final IntSupplier retry = this::retry;

  /** The flags above. While it is 0, both queues are empty. */
  private int gate;

  private boolean everPassed;
  private @Nullable Operation fence;
  private @Nullable FabricException failure;

  /** A peer's queue is shut until {@link #open}. */
  public SendQueue(Operations operations, @Nullable Peer peer) {
    this.operations = operations;
    this.peer = peer;
    gate = peer == null ? 0 : SHUT;
  }

  public int queued() {
    return ordinary.size();
  }

  /** Whether a native call made now would overtake nothing. */
  public boolean isClear() {
    assert gate != 0 || (ordinary.isEmpty() && urgent.isEmpty());
    return gate == 0;
  }

  public boolean isUrgent(Operation op) {
    return op.queue == urgent;
  }

  public boolean isStalled() {
    return (gate & STALLED) != 0;
  }

  /**
   * Whether the library has taken an operation, so that refusals are back pressure and no bad sign.
   */
  public boolean hasPassed() {
    return everPassed;
  }

  public void submit(Operation op) {
    enqueue(ordinary, op);
  }

  public void submitUrgent(Operation op) {
    enqueue(urgent, op);
  }

  public void open() {
    lift(SHUT);
  }

  /** Starts no more ordinary operations. */
  public void suspend() {
    gate |= SUSPENDED;
  }

  /** Starts nothing any more, and fails whatever is submitted from now on. */
  public void fail(FabricException cause) {
    gate |= SHUT;
    failure = cause;
  }

  /** Holds ordinary operations back until {@link #unfence}. */
  public void fence(Operation op) {
    fence = op;
    gate |= FENCED;
  }

  public void unfence(Operation op) {
    if (op == fence) {
      fence = null;
      lift(FENCED | BLOCKED);
    }
  }

  /** What blocked the first ordinary operation may be over. */
  public void resume() {
    lift(BLOCKED);
  }

  /** As {@link #resume}, in the next poll. */
  void resumeLater() {
    if ((gate & BLOCKED) != 0) {
      gate &= ~BLOCKED;
      stall();
    }
  }

  /** Starts a draft past a queue that is clear. {@code finishFirst} follows. */
  int startFirst(Operation draft) {
    gate = STARTING;
    try {
      return operations.start(draft);
    } catch (RuntimeException | Error thrown) {
      lift(STARTING);
      throw thrown;
    }
  }

  /** The draft has completed. */
  void finishFirst() {
    everPassed = true;
    lift(STARTING);
  }

  /** Acts on the status of a first call, once its operation is live. */
  void finishFirst(Operation op, int status) {
    try {
      if (mustWait(status)) {
        ordinary.add(op);
      } else {
        everPassed = true;
        operations.settle(op, status);
      }
    } finally {
      lift(STARTING);
    }
  }

  private void lift(int flags) {
    gate &= ~flags;
    if ((ordinary.size() | urgent.size()) != 0) {
      drain();
    }
  }

  private int retry() {
    gate &= ~STALLED;
    int started = drain();
    if (!everPassed && peer != null && next() != null) {
      peer.firstContactRefused();
    }
    return started;
  }

  private void enqueue(OperationQueue queue, Operation op) {
    if (failure != null) {
      operations.complete(op, failure);
    } else {
      queue.add(op);
      drain();
    }
  }

  private int drain() {
    if ((gate & (STARTING | STALLED)) != 0) {
      return 0;
    }
    gate |= STARTING;
    int started = 0;
    try {
      for (Operation op = next(); op != null; op = next()) {
        int status = operations.start(op);
        if (!mustWait(status)) {
          op.dequeue();
          operations.settle(op, status);
          everPassed = true;
          started++;
        } else if (status == Status.AGAIN) {
          break;
        }
      }
    } catch (RuntimeException | Error thrown) {
      stall(); // What is still queued must not be overtaken.
      throw thrown;
    } finally {
      gate &= ~STARTING;
    }
    return started;
  }

  private boolean mustWait(int status) {
    if (status == Status.AGAIN) {
      operations.poller.counters.retries++;
      stall();
    } else if (status == Driver.BLOCKED) {
      gate |= BLOCKED;
    } else {
      return false;
    }
    return true;
  }

  private @Nullable Operation next() {
    if ((gate & SHUT) != 0) {
      return null;
    }
    if (!urgent.isEmpty()) {
      return urgent.first();
    }
    return (gate & (SUSPENDED | FENCED | BLOCKED)) != 0 ? null : ordinary.first();
  }

  private void stall() {
    if (!isStalled()) {
      gate |= STALLED;
      operations.poller.retryLater(retry);
    }
  }
}
