package io.jfabric.messaging;

import io.jfabric.Awaitable;
import io.jfabric.Option;
import io.jfabric.TimedOutException;
import java.time.Duration;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One operation of a messenger, which completes exactly once. However it completes, no device
 * touches its memory afterwards. It needs no closing. Only the thread that owns the messenger may
 * call it.
 */
public interface Operation extends Awaitable {
  @Override
  Operation await();

  @Override
  Operation await(Duration timeout);

  /**
   * Adds what runs, from a poll, when the operation completes; in the next poll if it has. What it
   * throws is logged.
   */
  Operation onComplete(Consumer<? super Operation> callback);

  /**
   * Fails the operation with a {@link TimedOutException} unless it completes within this time. A
   * message that had begun may still have arrived; a receive that had matched one has lost it.
   * Failing a stream operation that has begun would leave a gap, so that loses the peer. If a piece
   * is in flight, the operation completes when the library has let go of it, within {@link
   * Option#LIVENESS_TIMEOUT}.
   */
  Operation deadline(Duration fromNow);

  /**
   * Cancels a send that is still queued, a receive that has matched nothing, or a {@link Peer#call}
   * at any stage. A call completes when its memory is free.
   *
   * @return false if it is too late
   */
  boolean cancel();

  /**
   * Drops the connections that carry this operation and makes them anew. It goes on from what was
   * acknowledged, as does all else that they carried.
   *
   * @return false if there was nothing to restart, since it has not begun or has completed
   */
  boolean restart();

  /**
   * The bytes that were moved, once it is done; for a request, those of the reply. Until then,
   * those that were moved so far.
   */
  long length();

  /** The tag that was sent or received, once it is done. */
  long tag();

  /**
   * The old value that an atomic operation found, once it is done.
   *
   * @throws IllegalStateException if it has not completed
   */
  long value();

  /**
   * The reply to a {@link Peer#call} that is done, which the caller closes. If the call has failed,
   * it throws that failure.
   *
   * @throws IllegalStateException if it is no call, or has not completed
   */
  Reply reply();

  /** The other side; null for a revocation, or a receive from any peer that has not matched. */
  @Nullable Peer peer();
}
