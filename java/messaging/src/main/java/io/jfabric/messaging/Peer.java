package io.jfabric.messaging;

import io.jfabric.AccessDeniedException;
import io.jfabric.Atomic;
import io.jfabric.BackPressureException;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.Slice;
import io.jfabric.TimedOutException;
import io.jfabric.TransferList;
import io.jfabric.TruncatedException;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Another messenger, reached over every rail that the two share. Only the thread that owns the
 * messenger may call it. It borrows the memory of an operation until that completes.
 *
 * <p>What is sent arrives once and in the order of the calls, whichever rails fail: handlers run,
 * and matched receives complete, in that order. A send that is done no longer needs its memory, and
 * reaches a living peer even if this side then closes or exits; {@link #flush} tells that it has.
 *
 * <p>With {@link MessengerOptions#MAX_PENDING} operations pending, a further one throws {@link
 * BackPressureException}. Towards a peer that is lost, a new operation fails; on a peer that this
 * side closed, it throws {@link IllegalStateException}.
 */
public interface Peer extends AutoCloseable {
  /** The peer's {@link Messenger#address}. */
  byte[] address();

  /** Completes when the first rail has reached the peer, or none can. */
  Operation connected();

  /** Whether the peer is not lost, and neither side has closed. */
  boolean isOpen();

  /** The rails that reach the peer now; none if it is this messenger, reached by copying. */
  List<Rail> rails();

  /** Sends a message to the peer's handler for a type. */
  Operation sendMessage(int type, Slice message);

  /** Sends a copy of an array to the peer's handler for a type. */
  Operation sendMessage(int type, byte[] message);

  /**
   * Copies a message of at most {@link MessengerOptions#EAGER_LIMIT} bytes and sends it to a
   * handler, allocating nothing.
   *
   * @return false, having sent nothing, if it would have to wait: poll, then try again
   * @throws PeerLostException if the peer is lost
   */
  boolean trySendMessage(int type, Slice message, long offset, long length);

  /** Sends a message for a receive with this tag. A large one waits here for that receive. */
  Operation send(Slice message, long tag);

  /** Sends as {@link #send} does, and is done when a receive has taken the message. */
  Operation sendMatched(Slice message, long tag);

  /**
   * Receives as {@link Messenger#receive(Slice, long)} does, from this peer alone. Once the peer is
   * lost it fails, unless its message had arrived.
   */
  default Operation receive(Slice buffer, long tag) {
    return receive(buffer, tag, -1L);
  }

  /** Receives as {@link #receive(Slice, long)} does, comparing the bits that are set in a mask. */
  Operation receive(Slice buffer, long tag, long mask);

  /**
   * Sends a message to a handler, and is done when its {@link Message#reply} is in a buffer. It
   * fails with a {@link TimedOutException} after the deadline, with a {@link TruncatedException} if
   * the reply is too long, and at once if the handler is missing or throws.
   */
  Operation request(int type, Slice message, Slice reply, Duration deadline);

  /**
   * Sends a message to a handler as {@link #request} does, for a reply of any number of blocks of
   * any size: {@link Operation#reply}.
   *
   * @param placer chooses where the reply lands; null for pooled memory, of up to {@link
   *     MessengerOptions#HANDLER_LIMIT}
   */
  Operation call(int type, Slice message, Reply.@Nullable Placer placer, Duration deadline);

  /** Calls with a copy of an array, for a reply in pooled memory. */
  Operation call(int type, byte[] message, Duration deadline);

  /**
   * Writes to the peer's {@link Window}, and is done when the data is there. Later messages arrive
   * after it. Puts, gets and atomic operations that are pending together on the same bytes take
   * effect in any order. It fails with an {@link AccessDeniedException} if the window is unknown or
   * revoked, is too small or does not allow it.
   */
  Operation put(Slice source, long windowKey, long offset);

  /** Fills a slice from the peer's {@link Window}. It fails as {@link #put} does. */
  Operation get(Slice target, long windowKey, long offset);

  /**
   * Writes a list of ranges to the peer's {@link Window}, as one put. If any range is refused, none
   * is written. With 262,144 ranges pending, a further list throws {@link BackPressureException}.
   */
  Operation put(TransferList list, long windowKey);

  /** Fills a list of ranges from the peer's {@link Window}, under the rules of a list's put. */
  Operation get(TransferList list, long windowKey);

  /** Puts a list and, only if that succeeds, sends an empty message with this tag. */
  Operation putAndNotify(TransferList list, long windowKey, long tag);

  /** Gets a list and, only if that succeeds, sends an empty message with this tag. */
  Operation getAndNotify(TransferList list, long windowKey, long tag);

  /**
   * Changes 8 bytes of the peer's {@link Window}, and leaves the old ones in {@link
   * Operation#value}. It is atomic among the operations that the peer's messenger serves, and no
   * restart makes it happen twice. If the peer is lost first, it has happened once or not at all.
   */
  Operation atomicLong(Atomic operation, long windowKey, long offset, long operand);

  /**
   * Stores {@code value} if the 8 bytes equal {@code expected}; otherwise as {@link #atomicLong}.
   */
  Operation compareAndSwapLong(long windowKey, long offset, long expected, long value);

  /** The one stream of ordered bytes in each direction. */
  PeerStream stream();

  /** Is done when all that was sent earlier has been handled, or waits for the peer's receive. */
  Operation flush();

  /**
   * Drops the connection on every rail and makes it anew. Unfinished work in both directions goes
   * on from what was acknowledged.
   */
  void restart();

  /** The traffic with this peer so far, counting the application's messages and their bytes. */
  TrafficStats stats();

  /** Of the peer's messages, the bytes that wait here; {@link MessengerOptions#WINDOW} at most. */
  long bufferedBytes();

  /**
   * Adds a callback that runs once, from a poll, when the peer is lost or closes its end; also if
   * that has already happened. It does not run when this side closes first.
   */
  Peer onLost(Consumer<? super PeerLostException> callback);

  /** Keeps an object of the application's with this peer. */
  Peer attach(@Nullable Object attachment);

  /** What was given to {@link #attach}. */
  @Nullable Object attachment();

  /** The state, the rails with their measured speeds, and the queues as text. */
  String describe();

  /** Closes at once. Pending operations are cancelled, and the peer sees a loss. Idempotent. */
  void abort();

  /**
   * Lets pending sends finish and arrive, for at most {@link Option#CLOSE_TIMEOUT}, polling
   * meanwhile; then cancels what is left. Sends that were done still arrive: if a connection broke
   * under them, it waits up to {@link Option#LIVENESS_TIMEOUT} more to send them again. It drops
   * the peer's unreceived messages. Inside a handler or callback it only starts all that.
   * Idempotent.
   */
  @Override
  void close();
}
