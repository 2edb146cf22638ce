package io.jfabric.internal.op;

import io.jfabric.FabricException;
import io.jfabric.spi.Status;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Takes a kind of operation through its steps. As it stands, it serves operations that make no
 * native call and wait for someone to complete them.
 */
public class Driver {
  /** From {@link #start}: the operation and those behind it wait for {@link SendQueue#resume}. */
  public static final int BLOCKED = 3;

  /** How long the library gets to answer a cancel. After that, a receive has half a message. */
  public static final long CANCEL_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

  protected final Operations operations;

  public Driver(Operations operations) {
    this.operations = operations;
  }

  /**
   * Makes the next native call, perhaps for a draft. It completes no operation, and may throw a
   * {@link FabricException}.
   *
   * @return a {@link Status}, or {@link #BLOCKED}
   */
  public int start(Operation op, long token) {
    return Status.DONE;
  }

  /** A draft has completed inside its first call. No other method hears of it. */
  public void completedInCall(Operation op) {}

  /** An operation that has a peer is live, perhaps after its first call. */
  public void began(Operation op) {}

  /** The library has completed a call that was pending. */
  public void onCompletion(Operation op, int status, long length, long tag) {
    if (status == Status.DONE) {
      succeeded(op, length, tag);
    } else {
      operations.failed(op, status, length);
    }
  }

  /** The native call has succeeded. */
  public void succeeded(Operation op, long length, long tag) {
    operations.complete(op, null);
  }

  /** The native call has failed. */
  public void failed(Operation op, FabricException failure) {
    operations.complete(op, failure);
  }

  /** The application would like to cancel. */
  public void cancel(Operation op) {
    if (op.queue != null && !op.begun) {
      operations.complete(op, Failures.cancelled(op));
    }
  }

  /** The request must complete soon: its time is up, or its endpoint or worker is going away. */
  public void interrupt(Operation op, FabricException cause) {
    operations.abandon(op, cause);
  }

  /** A live operation is completing, however it went. */
  public void completing(Operation op, @Nullable FabricException failure) {}
}
