package io.jfabric.collectives;

import io.jfabric.CancelledException;
import io.jfabric.Option;
import io.jfabric.TimedOutException;
import java.time.Duration;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One rank's part in a collective, which completes exactly once. However it completes, its memory
 * is free afterwards. It needs no closing. Only the thread that owns the group may call it.
 */
public interface Collective {
  /** Whether it has completed, in success or failure. */
  boolean isFinished();

  /** Why it failed; null if it did not. */
  @Nullable GroupException failure();

  /** Waits as {@link #await(Duration)} does, for at most {@link Option#TIMEOUT}. */
  Collective await();

  /**
   * Polls the group until it completes.
   *
   * @throws TimedOutException if the time is up first; the collective goes on
   * @throws CancelledException if the thread is interrupted; it stays so, and the collective goes
   *     on
   * @throws GroupException its {@link #failure}
   */
  Collective await(Duration timeout);

  /** Adds what runs, from a poll, when it completes; in the next poll if it has. */
  Collective onComplete(Consumer<? super Collective> callback);

  /** The root of a broadcast that is done; 0 for a barrier. */
  int root();

  /** The algorithm that the root of a broadcast chose, once it is done. */
  Algorithm algorithm();

  /** How many steps lie between the root of a broadcast and this rank, once it is done. */
  int rounds();
}
