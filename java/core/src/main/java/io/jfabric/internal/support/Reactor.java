package io.jfabric.internal.support;

import java.time.Duration;
import java.util.function.BooleanSupplier;

/** What drives a layer's {@link OneShotCompletion}s. Only its owner thread may call it. */
public interface Reactor {
  ThreadOwner owner();

  /** Runs a step from this poll or the next, never inside this call. What it throws is logged. */
  void later(Runnable step);

  /** Polls until the condition holds; false if the time was up first. */
  boolean pollUntil(BooleanSupplier condition, long nanos);

  /** The limit of a wait that names none. */
  Duration timeout();
}
