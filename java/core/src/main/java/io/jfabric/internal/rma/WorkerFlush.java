package io.jfabric.internal.rma;

import io.jfabric.FabricException;
import io.jfabric.internal.op.CompletionCallback;
import io.jfabric.internal.op.Driver;
import io.jfabric.internal.op.Kind;
import io.jfabric.internal.op.Operation;
import io.jfabric.internal.op.Operations;
import io.jfabric.internal.op.RequestImpl;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Flushes of all of a worker's connections. */
public final class WorkerFlush {
  private final Operations operations;

  /** What the next flush reports: writes that a lost peer never confirmed. */
  private @Nullable FabricException lostWrites;

  public WorkerFlush(Operations operations) {
    this.operations = operations;
  }

  /** Returns false at a bound. */
  public boolean start(RequestImpl request, List<RmaOperations> connections) {
    if (!operations.admission.admits(null, 0)) {
      return false;
    }
    Round round = new Round(operations, lostWrites);
    lostWrites = null;
    Operation whole = operations.begin(Kind.FLUSH, round, request, null);
    round.whole = whole;
    for (RmaOperations each : connections) {
      if (each.needsFlush()) {
        round.left++;
        each.flush(round);
      }
    }
    round.completed(whole, null);
    return true;
  }

  void lostWrites(FabricException cause) {
    lostWrites = cause;
  }

  private static final class Round extends Driver implements CompletionCallback {
    private @Nullable Operation whole;
    private @Nullable FabricException firstFailure;

    /** One more than the flushes under way, until all have been started. */
    private int left = 1;

    Round(Operations operations, @Nullable FabricException firstFailure) {
      super(operations);
      this.firstFailure = firstFailure;
    }

    @Override
    public void completed(Operation part, @Nullable FabricException failure) {
      firstFailure = firstFailure == null ? failure : firstFailure;
      if (--left == 0 && whole != null) {
        operations.complete(whole, firstFailure);
      }
    }

    @Override
    public void completing(Operation op, @Nullable FabricException failure) {
      whole = null;
    }
  }
}
