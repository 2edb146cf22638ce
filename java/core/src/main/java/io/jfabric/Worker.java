package io.jfabric;

import io.jfabric.internal.worker.WorkerImpl;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One progress engine: it matches tags, runs callbacks and owns its endpoints and listeners.
 * Nothing moves unless it is polled, by {@link #poll}, {@link #waitForEvent} or a blocking call;
 * that holds for the target of one-sided operations on software transports too.
 *
 * <p>Only its owner thread may call it, except where a method says otherwise. It borrows the memory
 * of an operation until that ends.
 *
 * <p>Each operation has two forms. The plain one returns a new {@link Request}, and throws {@link
 * BackPressureException} at a bound. The {@code try} form reuses a finished request, allocates
 * nothing, and returns false at a bound, leaving the request as it was.
 */
public interface Worker extends AutoCloseable {
  /** The fabric that made it. Any thread may call it. */
  Fabric fabric();

  /** The name in logs and errors. Any thread may call it. */
  String name();

  /**
   * The versioned, checksummed address that a peer passes to {@link #connect(byte[])}. Any thread
   * may call it.
   */
  byte[] address();

  /**
   * Listens on {@code host:port}, {@code [v6]:port} or, on every interface, {@code :port}. Port 0
   * takes a free one.
   */
  Listener listen(String address);

  /** Listens as {@link #listen(String)} does. */
  Listener listen(InetSocketAddress address);

  /**
   * Listens for peers that any worker of this fabric may {@link #accept}, so that one port can
   * serve many threads. The callback runs from a poll of this worker. At most {@link
   * Option#LISTEN_BACKLOG} requests may be unanswered; later peers wait for their turn.
   */
  SharedListener listenShared(
      InetSocketAddress address, Consumer<? super ConnectionRequest> callback);

  /**
   * Makes this worker's end of a connection that a shared listener admitted, and returns at once.
   * The endpoint is as one from {@link #startConnect}.
   *
   * @throws IllegalStateException if the request was already accepted or rejected
   */
  Endpoint accept(ConnectionRequest request);

  /**
   * Connects to a listener at {@code host:port} or {@code [v6]:port}, and polls until that is done.
   * It also takes what {@link InetSocketAddress#toString} gives.
   *
   * @throws UnavailableException if nothing listens there, it is not jfabric, or its transport
   *     differs
   * @throws AccessDeniedException if the keys differ
   * @throws TimedOutException after {@link Option#CONNECT_TIMEOUT}
   */
  Endpoint connect(String address);

  /** Connects as {@link #connect(String)} does. */
  Endpoint connect(InetSocketAddress address);

  /**
   * Connects by a worker's {@link #address}, at once and without a listener; its own address is
   * allowed. Such an endpoint has no heartbeat and no key. Two workers that connect to each other
   * get the two ends of one connection.
   *
   * @throws IllegalArgumentException if the bytes are damaged
   * @throws UnavailableException if they are of another transport, or the library can tell at once
   *     that the worker has gone
   */
  Endpoint connect(byte[] address);

  /**
   * Starts to connect, and returns at once. {@link Endpoint#connected} tells how it ends.
   * Operations may be submitted meanwhile, and wait their turn; grants may not.
   */
  Endpoint startConnect(InetSocketAddress address);

  /** Starts to connect to an address as {@link #connect(String)} takes it. */
  Endpoint startConnect(String address);

  /**
   * Starts to connect from a given socket address, where port 0 takes a free one. It does not
   * choose the device that carries the data.
   */
  Endpoint startConnect(InetSocketAddress address, InetSocketAddress from);

  /**
   * Starts the library's own listener, which JUCX and C clients can reach. Its endpoints speak the
   * library's protocol alone: no key, heartbeat, grants or {@link Endpoint#stream}. Needs {@link
   * Capability#NATIVE_LISTENER}. UCX aborts the process on some bytes that are not its protocol, so
   * only trusted clients may reach this port.
   */
  Listener listenNative(InetSocketAddress address);

  /**
   * Starts to connect to a library's own listener, and returns at once. See {@link #listenNative}.
   */
  Endpoint startConnectNative(InetSocketAddress address);

  /** Makes a request for the {@code try} forms. */
  Request newRequest();

  /**
   * Receives the first message that matches. One that is longer than the buffer is consumed, and
   * fails the request with a {@link TruncatedException}.
   */
  Request receive(Slice buffer, Match match);

  /** Receives one message into several slices, filling them in order. */
  Request receive(List<? extends Slice> parts, Match match);

  /** Receives into an array, through a copy; at most {@link Option#COPY_LIMIT} bytes. */
  Request receive(byte[] buffer, Match match);

  /**
   * Receives into what remains of a buffer, through a copy, and advances its position when done; at
   * most {@link Option#COPY_LIMIT} bytes.
   */
  Request receive(ByteBuffer buffer, Match match);

  /** The reusing form of {@link #receive(Slice, Match)}. */
  boolean tryReceive(Request request, Slice buffer, long offset, long length, Match match);

  /**
   * Runs code that submits operations on this worker and its endpoints. Checks, order, bounds,
   * results and speed are as without a batch. No request can be relied on to finish inside it.
   *
   * <p>The code runs under the rules of a callback: it may not poll or wait. If it throws, what it
   * has submitted goes on. A batch may run inside a callback or another batch, and allocates
   * nothing.
   */
  void batch(Runnable submits);

  /**
   * Takes the first message that has arrived and matches, without receiving it or polling. No other
   * receive can get it then. Needs {@link Capability#PROBE}.
   *
   * @return null if there is none
   */
  @Nullable ProbedMessage probe(Match match);

  /**
   * Sets the handler for active messages with an id from 0 to {@link ActiveMessage#MAX_ID}, or
   * removes it. A message with no handler is dropped, counted and logged.
   */
  void onActiveMessage(int id, ActiveMessage.@Nullable Handler handler);

  /** Flushes every endpoint, as {@link Endpoint#flush} does. */
  Request flush();

  /**
   * Makes progress and runs callbacks, without waiting. Not allowed inside a callback.
   *
   * @return the amount of work done; 0 if there was none
   */
  int poll();

  /**
   * Polls until there was work, {@link #wakeUp} was called or the time is up, idling as {@link
   * Option#WAIT} says.
   *
   * @return false if the time was up
   * @throws CancelledException if the thread is interrupted; it stays so
   */
  boolean waitForEvent(Duration timeout);

  /**
   * Waits as {@link #waitForEvent} does, until any of up to 64 workers had work or was woken. They
   * may be of different fabrics, and the calling thread must own them all. It idles as the first
   * one's options say.
   */
  static boolean waitForAny(List<? extends Worker> workers, Duration timeout) {
    return WorkerImpl.waitForAny(workers, timeout);
  }

  /** Ends the current or the next {@link #waitForEvent}. Any thread may call it. */
  void wakeUp();

  /** Makes another thread the owner. Not allowed inside a callback. */
  void handOver(Thread newOwner);

  /**
   * Leaves the worker without an owner, until a thread calls {@link #tryClaim}. It also works on a
   * closed worker. Not allowed inside a callback.
   */
  void disown();

  /**
   * Makes the calling thread the owner, unless another is, and says whether it is the owner now. It
   * then sees all that earlier owners did, as with a lock. Any thread may call it.
   */
  boolean tryClaim();

  /**
   * For a layer that buffers sends of its own. {@link Fabric#close} then runs the callback, on its
   * own thread, and leaves this worker open. The layer sends what it has, and closes the worker. It
   * gets no new regions meanwhile. Any thread may call it.
   */
  void onFabricClose(Runnable callback);

  /**
   * For a layer that buffers sends of its own. When the JVM exits, a shutdown hook calls {@code
   * flush}, which must not block. The hook waits for that future and then for the peers to confirm,
   * together for a little more than {@link Option#LIVENESS_TIMEOUT}. Any thread may call it.
   */
  void onExit(Supplier<? extends Future<?>> flush);

  /** The counters, now. */
  WorkerStats stats();

  /** The name, address, limits, endpoints and pending requests as text. */
  String describe();

  /** Whether {@link #close} was called. Any thread may call it. */
  boolean isClosed();

  /**
   * Closes listeners and endpoints, gracefully for at most {@link Option#CLOSE_TIMEOUT}, and
   * cancels what is left. Any thread may call it; the last callbacks then run on that thread or the
   * owner's. From a callback, it takes effect when that poll returns. Idempotent.
   *
   * <p>If a peer has yet to confirm what was reported done, a background thread keeps the
   * connection for about {@link Option#LIVENESS_TIMEOUT}. If the library also has memory that the
   * application can reach, this call waits for that instead, so that the memory is free when it
   * returns.
   */
  @Override
  void close();
}
