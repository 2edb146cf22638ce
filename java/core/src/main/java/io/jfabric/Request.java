package io.jfabric;

import java.time.Duration;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One operation, which ends exactly once. A finished request can be reused by the {@code try} form
 * of any operation on its worker. It holds no native memory and needs no closing. Only the thread
 * that owns its worker may call it.
 */
public interface Request extends Awaitable {
  /** Where an operation stands. */
  enum State {
    /** From {@link Worker#newRequest}, and never used. */
    IDLE,
    /** In flight. */
    PENDING,
    /** Succeeded. */
    DONE,
    /** Ended with {@link Request#failure}. */
    FAILED,
    /** Ended by {@link Request#cancel}, or by closing its endpoint or worker. */
    CANCELLED
  }

  /** Where the operation stands. It changes only inside calls on the worker. */
  @Override
  State state();

  /** Whether the request is not {@link State#PENDING}; so also true before its first use. */
  @Override
  boolean isFinished();

  /**
   * Polls the worker until the operation ends, for at most {@link Option#TIMEOUT}.
   *
   * @see #await(Duration)
   */
  @Override
  Request await();

  /**
   * Polls the worker until the operation ends. If it is done already, this polls only now and then,
   * so that a loop of such operations learns of a lost peer or a revoked grant.
   *
   * @return this request, which is done
   * @throws TimedOutException if the time is up first; the operation goes on
   * @throws CancelledException if the thread is interrupted; it stays so, and the operation goes on
   * @throws FabricException the operation's {@link #failure}
   * @throws IllegalStateException inside a callback, unless the operation has ended
   */
  @Override
  Request await(Duration timeout);

  /**
   * Fails the operation in flight with a {@link TimedOutException} unless it ends within this time.
   * A receive that fails so took no message, unless {@link #isBufferHeld}.
   */
  Request deadline(Duration fromNow);

  /**
   * Asks to cancel. That works for a tagged or stream receive that has taken nothing, and for an
   * operation that still waits in jfabric's own queue. {@link #state} tells how it ended, after a
   * later poll.
   */
  void cancel();

  /**
   * Sets what runs when the operation ends, however it ends, in place of any earlier callback. It
   * runs on the worker's thread, from a poll, and stays set when the request is reused. If the
   * operation has already ended and no callback has run for it, it runs in the next poll. What it
   * throws is logged and counted.
   */
  Request onComplete(Consumer<? super Request> callback);

  /** Keeps an object of the application's with this request, also when it is reused. */
  Request attach(@Nullable Object attachment);

  /** What was given to {@link #attach}. */
  @Nullable Object attachment();

  /** The bytes that were moved, once it is done. */
  long length();

  /** The tag that was sent or received, once it is done. */
  long tag();

  /**
   * The old value that a fetching atomic operation found, once it is done; 32 bits are extended
   * with their sign.
   *
   * @throws IllegalStateException while it is in flight
   */
  long value();

  /**
   * Whether the operation has ended for the application while the library may still use its memory.
   * Do not reuse that memory until this turns false. Closing its region is always safe.
   */
  boolean isBufferHeld();

  /**
   * The operation, state, length, memory type, peer and age as one line of text; in flight, also
   * the library's own account. The age is exact to 250 ms.
   */
  String describe();
}
