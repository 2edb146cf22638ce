package io.jfabric;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The state, the failure and the wait of anything that completes exactly once: a {@link Request},
 * and the operations of the messenger, of zero-copy transfers and of groups. It needs no closing,
 * and each kind says when its memory is free. Only the thread that owns what started it may call
 * it.
 */
public interface Awaitable {
  /** Where it stands. Only a {@link Request} can be idle. */
  Request.State state();

  /** Whether it is not pending. */
  boolean isFinished();

  /** Why it failed or was cancelled; null if it did neither. */
  @Nullable FabricException failure();

  /** Waits as {@link #await(Duration)} does, for at most {@link Option#TIMEOUT}. */
  Awaitable await();

  /**
   * Polls what started it until it completes.
   *
   * @return this object, which is done
   * @throws TimedOutException if the time is up first; the operation goes on
   * @throws CancelledException if the thread is interrupted; it stays so, and the operation goes on
   * @throws FabricException its {@link #failure}
   * @throws IllegalStateException inside a handler or callback, unless it has completed
   */
  Awaitable await(Duration timeout);
}
