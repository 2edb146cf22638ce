package io.jfabric.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.spi.Status;
import org.jspecify.annotations.Nullable;

/**
 * Takes a kind of operation through its steps. As it stands, it serves operations that make no
 * native call and wait for someone to end them.
 */
class Driver {
  /** From {@link #start}: the operation and those behind it wait for {@link Lane#resume}. */
  static final int BLOCKED = 3;

  final Engine engine;

  Driver(Engine engine) {
    this.engine = engine;
  }

  /**
   * Makes the next native call. It ends no operation, and may throw a {@link FabricException}.
   *
   * @return a {@link Status}, or {@link #BLOCKED}
   */
  int start(Op op, long token) {
    return Status.DONE;
  }

  /**
   * A first call past the queue has returned, or a {@link Batch} did not make it: {@code AGAIN}.
   */
  void called(Op op, int status) {}

  /** The native call has succeeded. */
  void succeeded(Op op, long length, long tag) {
    engine.operations.end(op, null);
  }

  /** The native call has failed. */
  void failed(Op op, FabricException failure) {
    engine.operations.end(op, failure);
  }

  /** The application would like to cancel. */
  void cancel(Op op) {
    if (op.queue != null && !op.begun) {
      engine.operations.end(op, Failures.cancelled(op));
    }
  }

  /** The request must end soon: its time is up, or its endpoint or worker is going away. */
  void interrupt(Op op, FabricException cause) {
    engine.operations.stop(op, cause);
  }

  /** The operation is ending, however it went. */
  void ending(Op op, @Nullable FabricException failure) {}
}
