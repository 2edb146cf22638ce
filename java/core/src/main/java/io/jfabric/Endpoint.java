package io.jfabric;

import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A connection to one peer's worker. Only the thread that owns its worker may call it. It borrows
 * the memory of an operation until that ends. {@link Worker} explains the two forms of each
 * operation.
 *
 * <p>Operations start in the order of the calls, and end in any order. Towards a peer that is lost,
 * a new operation fails through its request; on an endpoint that this side closed, it throws {@link
 * IllegalStateException}.
 */
public interface Endpoint extends AutoCloseable {
  /** The worker that owns it. Any thread may call it. */
  Worker worker();

  /** The peer's socket address; null if it was connected by a worker's address. */
  @Nullable InetSocketAddress remoteAddress();

  /**
   * This side's socket address; null until the listener is reached, and if the connection was made
   * by a worker's address or by the library's own listener.
   */
  @Nullable InetSocketAddress localAddress();

  /** A request that ends when connecting has succeeded or failed. It cannot be reused. */
  Request connected();

  /**
   * Adds a callback that runs once, from a poll, when the listener has let this side in; also if
   * that has already happened. With a {@link SharedListener}, {@link #connected} ends only later,
   * when a worker there has accepted.
   */
  Endpoint onAdmitted(Runnable callback);

  /** Whether the peer is not lost, and neither side has closed. */
  boolean isOpen();

  /**
   * Sends a tagged message. Done means that the memory may be reused, and that the message will
   * arrive unless the connection is lost or aborted. It waits while the peer holds {@link
   * Option#WORKER_MAX_UNRECEIVED}.
   */
  Request send(Slice message, long tag);

  /** Sends several slices as one message. */
  Request send(List<? extends Slice> parts, long tag);

  /** Sends a copy of an array; at most {@link Option#COPY_LIMIT} bytes. */
  Request send(byte[] message, long tag);

  /**
   * Sends a copy of what remains of a buffer, and advances its position; at most {@link
   * Option#COPY_LIMIT} bytes.
   */
  Request send(ByteBuffer message, long tag);

  /** The reusing form of {@link #send(Slice, long)}. */
  boolean trySend(Request request, Slice message, long offset, long length, long tag);

  /**
   * Sends a tagged message, and is done when a receive has matched it. Needs {@link
   * Capability#MATCHED_SEND}.
   */
  Request sendMatched(Slice message, long tag);

  /** The reusing form of {@link #sendMatched}. */
  boolean trySendMatched(Request request, Slice message, long offset, long length, long tag);

  /**
   * Sends an active message to the peer's handler for {@code id}. The header, of at most {@link
   * ActiveMessage#MAX_HEADER} bytes, is copied at once. Done means that the payload may be reused,
   * whatever the handler did with it.
   */
  Request sendActiveMessage(int id, byte[] header, Slice payload);

  /**
   * Sends an active message with a copy of the payload; at most {@link Option#COPY_LIMIT} bytes.
   */
  Request sendActiveMessage(int id, byte[] header, byte[] payload);

  /** The reusing form of {@link #sendActiveMessage(int, byte[], Slice)}. */
  boolean trySendActiveMessage(
      Request request, int id, byte[] header, Slice payload, long offset, long length);

  /**
   * Opens the bytes of a {@link Grant} that the peer made for this connection.
   *
   * @throws IllegalArgumentException if the bytes are damaged
   * @throws AccessDeniedException if the grant is for another connection, or was revoked
   */
  RemoteRegion remoteRegion(byte[] grant);

  /**
   * Writes to the peer's memory. Done means that the source may be reused; the data is visible at
   * the peer after a {@link #flush}.
   *
   * @throws AccessDeniedException if the grant does not allow it, or is known to be revoked
   */
  Request put(Slice source, RemoteRegion target, long targetOffset);

  /** The reusing form of {@link #put(Slice, RemoteRegion, long)}. */
  boolean tryPut(
      Request request,
      Slice source,
      long offset,
      long length,
      RemoteRegion target,
      long targetOffset);

  /**
   * Writes as a put does, then sends an empty tagged message, which the peer can receive only when
   * the data is visible, and never if the write failed. It acts as a {@link #fence}.
   */
  Request putAndNotify(Slice source, RemoteRegion target, long targetOffset, long tag);

  /** The reusing form of {@link #putAndNotify(Slice, RemoteRegion, long, long)}. */
  boolean tryPutAndNotify(
      Request request,
      Slice source,
      long offset,
      long length,
      RemoteRegion target,
      long targetOffset,
      long tag);

  /** Fills a slice from the peer's memory. Done means that the data is there. */
  Request get(Slice target, RemoteRegion source, long sourceOffset);

  /** The reusing form of {@link #get(Slice, RemoteRegion, long)}. */
  boolean tryGet(
      Request request,
      Slice target,
      long offset,
      long length,
      RemoteRegion source,
      long sourceOffset);

  /**
   * Reads as a get does, then sends an empty tagged message, which the peer can receive only when
   * its memory has been read, and never if the read failed. It acts as a {@link #fence}.
   */
  Request getAndNotify(Slice target, RemoteRegion source, long sourceOffset, long tag);

  /** The reusing form of {@link #getAndNotify(Slice, RemoteRegion, long, long)}. */
  boolean tryGetAndNotify(
      Request request,
      Slice target,
      long offset,
      long length,
      RemoteRegion source,
      long sourceOffset,
      long tag);

  /**
   * Writes every range of a list, as one put. All are checked before any moves.
   *
   * @throws IllegalArgumentException if two ranges overlap in the peer's memory
   */
  Request put(TransferList list, RemoteRegion target);

  /** The reusing form of {@link #put(TransferList, RemoteRegion)}. */
  boolean tryPut(Request request, TransferList list, RemoteRegion target);

  /** As {@link #putAndNotify(Slice, RemoteRegion, long, long)}, for every range of a list. */
  Request putAndNotify(TransferList list, RemoteRegion target, long tag);

  /** The reusing form of {@link #putAndNotify(TransferList, RemoteRegion, long)}. */
  boolean tryPutAndNotify(Request request, TransferList list, RemoteRegion target, long tag);

  /**
   * Reads every range of a list, as one get. All are checked before any moves.
   *
   * @throws IllegalArgumentException if two ranges overlap in local memory
   */
  Request get(TransferList list, RemoteRegion source);

  /** The reusing form of {@link #get(TransferList, RemoteRegion)}. */
  boolean tryGet(Request request, TransferList list, RemoteRegion source);

  /** As {@link #getAndNotify(Slice, RemoteRegion, long, long)}, for every range of a list. */
  Request getAndNotify(TransferList list, RemoteRegion source, long tag);

  /** The reusing form of {@link #getAndNotify(TransferList, RemoteRegion, long)}. */
  boolean tryGetAndNotify(Request request, TransferList list, RemoteRegion source, long tag);

  /**
   * Changes 8 aligned bytes of the peer's memory, atomically with respect to other atomic
   * operations of that size through the same target worker. One that fetches has happened when it
   * is done; another, after a {@link #flush}. Needs {@link Capability#ATOMIC}.
   */
  Request atomicLong(Atomic operation, RemoteRegion target, long offset, long operand);

  /** The reusing form of {@link #atomicLong}. */
  boolean tryAtomicLong(
      Request request, Atomic operation, RemoteRegion target, long offset, long operand);

  /** As {@link #atomicLong}, on 4 aligned bytes. */
  Request atomicInt(Atomic operation, RemoteRegion target, long offset, int operand);

  /** The reusing form of {@link #atomicInt}. */
  boolean tryAtomicInt(
      Request request, Atomic operation, RemoteRegion target, long offset, int operand);

  /** Stores {@code value} if the 8 aligned bytes equal {@code expected}, and fetches the old. */
  Request compareAndSwapLong(RemoteRegion target, long offset, long expected, long value);

  /** The reusing form of {@link #compareAndSwapLong}. */
  boolean tryCompareAndSwapLong(
      Request request, RemoteRegion target, long offset, long expected, long value);

  /** As {@link #compareAndSwapLong}, on 4 aligned bytes. */
  Request compareAndSwapInt(RemoteRegion target, long offset, int expected, int value);

  /** The reusing form of {@link #compareAndSwapInt}. */
  boolean tryCompareAndSwapInt(
      Request request, RemoteRegion target, long offset, int expected, int value);

  /**
   * Is done when every earlier put, get and atomic operation on this endpoint has ended and is
   * visible at the peer. It fails if a put or an atomic operation failed since the last flush.
   */
  Request flush();

  /** The reusing form of {@link #flush}. */
  boolean tryFlush(Request request);

  /** Flushes, and holds back every later operation on this endpoint until that has ended. */
  Request fence();

  /** The reusing form of {@link #fence}. */
  boolean tryFence(Request request);

  /** This connection's one stream of ordered bytes in each direction. */
  ByteStream stream();

  /** The library's own stream, for JUCX and C peers. Needs {@link Capability#NATIVE_STREAM}. */
  NativeStream nativeStream();

  /**
   * Adds a callback that runs once, from a poll, when the peer is lost or closes its end; also if
   * that has already happened. It does not run when this side closes first.
   */
  Endpoint onLost(Consumer<? super PeerLostException> callback);

  /** Keeps an object of the application's with this endpoint. */
  Endpoint attach(@Nullable Object attachment);

  /** What was given to {@link #attach}. */
  @Nullable Object attachment();

  /** The peer, state, and the transports and devices in use as text. */
  String describe();

  /**
   * Starts a graceful close: operations in flight finish, the stream ends, and the peer's worker
   * confirms that all has arrived. If that takes longer than {@code timeout}, the close is forced:
   * operations are cancelled, and the request fails with a {@link TimedOutException}. What was
   * reported done is still delivered, in later polls, to a peer that polls within {@link
   * Option#LIVENESS_TIMEOUT}. Calling it again gives the same request.
   */
  Request startClose(Duration timeout);

  /**
   * Closes at once, as a reset does a socket. Operations in flight are cancelled, what was done may
   * not arrive, and the peer sees a loss. It does nothing to an endpoint whose close has ended.
   */
  void abort();

  /**
   * Closes gracefully for at most {@link Option#CLOSE_TIMEOUT}, polling meanwhile; inside a
   * callback it only starts that. It does not throw when the close has to be forced. Idempotent.
   */
  @Override
  void close();
}
