package io.jfabric.zerocopy;

import io.jfabric.Awaitable;
import io.jfabric.FabricException;
import io.jfabric.TimedOutException;
import java.time.Duration;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One side's view of a get, a put or a parcel, which completes exactly once. It needs no closing,
 * and holds no memory once it has completed. Only the thread that owns the messenger may call it.
 */
public interface Transfer extends Awaitable {
  /**
   * Whether it has completed, in success or failure. A get or put may have when the call returns.
   */
  @Override
  boolean isFinished();

  /** The path that the bytes took; null unless it is done. */
  @Nullable Route route();

  /** Whether the other side moved the bytes: so a get became a put, or a put a get. */
  boolean isMovedByPeer();

  /** The bytes that were moved, once it is done. */
  long length();

  /** The reference of this side's descriptor; null for a parcel. */
  @Nullable Object reference();

  /** Adds what runs, from a poll, when it completes; in the next poll if it has. */
  Transfer onComplete(Consumer<? super Transfer> callback);

  @Override
  Transfer await();

  /**
   * Polls the messenger until it completes and its callbacks have run.
   *
   * @throws TimedOutException if the time is up first; the transfer goes on
   * @throws FabricException its {@link #failure}
   * @throws IllegalStateException inside a handler or callback, unless it has completed
   */
  @Override
  Transfer await(Duration timeout);
}
