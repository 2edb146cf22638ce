package io.jfabric.internal.op;

import io.jfabric.FabricException;
import org.jspecify.annotations.Nullable;

/** Runs when an operation has completed, before its record is reused. */
public interface CompletionCallback {
  void completed(Operation op, @Nullable FabricException failure);
}
