package io.jfabric.collectives;

import io.jfabric.Awaitable;
import io.jfabric.CancelledException;
import io.jfabric.TimedOutException;
import java.time.Duration;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One rank's part in a collective, which completes exactly once. However it completes, its memory
 * is free afterwards. It needs no closing. Only the thread that owns the group may call it.
 */
public interface Collective extends Awaitable {
  /** Why it failed; null if it did not. */
  @Override
  @Nullable GroupException failure();

  @Override
  Collective await();

  /**
   * Polls the group until it completes.
   *
   * @throws TimedOutException if the time is up first; the collective goes on
   * @throws CancelledException if the thread is interrupted; it stays so, and the collective goes
   *     on
   * @throws GroupException its {@link #failure}
   */
  @Override
  Collective await(Duration timeout);

  /** Adds what runs, from a poll, when it completes; in the next poll if it has. */
  Collective onComplete(Consumer<? super Collective> callback);

  /** The root, once it is done; 0 if it has none. */
  int root();

  /** The algorithm that the root of a broadcast chose, once it is done. */
  Algorithm algorithm();

  /**
   * Once it is done: in a broadcast, how many steps lie between the root and this rank. In any
   * other collective, how many rounds this rank took in its opening and for its first fragment.
   */
  int rounds();
}
