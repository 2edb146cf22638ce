package io.jfabric.messaging;

import io.jfabric.BackPressureException;
import io.jfabric.EventLoop;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.Slice;
import io.jfabric.TimedOutException;
import io.jfabric.Transport;
import io.jfabric.UnavailableException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A {@link Peer} of a {@link Service}. Any thread may call it. It borrows the memory of a call
 * until that call's {@code onFree} has run.
 *
 * <p>One from {@link Service#connect} connects again whenever it is needed. Meanwhile operations
 * wait, in order, and fail with an {@link UnavailableException} after {@link
 * Option#CONNECT_TIMEOUT}. An operation that has started is never repeated: if its peer dies it
 * fails with a {@link PeerLostException}, and has happened once or not at all.
 *
 * <p>Beyond {@link MessengerOptions#MAX_PENDING} or {@link Option#LOOP_QUEUE}, a future fails with
 * a {@link BackPressureException}.
 */
public interface ServicePeer extends AutoCloseable {
  /**
   * Sends a copy of an array to the peer's handler for a type. The reply lands in pooled memory,
   * and the caller closes it.
   *
   * <p>The future fails with a {@link CallFailedException} if the handler answers with an error,
   * and with a {@link TimedOutException} at the deadline. Cancelling it ends the call, and so does
   * completing it in any other way.
   */
  CompletableFuture<Reply> call(int type, byte[] message, Duration deadline);

  /**
   * Calls with the application's memory.
   *
   * @param placer chooses where the reply lands; null for pooled memory
   * @param onFree runs once, on any thread, when nothing touches the message or the placed memory
   *     any more. That is before the future completes, except after a deadline or a cancel. It must
   *     not block, and does not run if this method throws
   */
  CompletableFuture<Reply> call(
      int type, Slice message, Reply.@Nullable Placer placer, Duration deadline, Runnable onFree);

  /**
   * Runs a task that starts any operation, on the peer's thread, and completes when that has ended.
   * Cancelling the future drops the task, or asks to cancel its operation, which may then go on
   * using its memory: {@link Operation#onComplete} tells until when.
   */
  CompletableFuture<EventLoop.Completion> submit(Function<? super Peer, ? extends Operation> task);

  /**
   * Completes when the peer has answered, with the transport of each rail that reaches it then. A
   * service reaches itself by copying, so with none.
   */
  CompletableFuture<List<Transport>> transports();

  /**
   * Takes no more operations, and returns at once. After {@link Service#connect}, those that wait
   * for a connection are cancelled. After that or {@link Service#peer}, the connection closes when
   * nothing else uses it. For a {@link ServiceCall#sender}, it is {@link Peer#close}. Idempotent.
   */
  @Override
  void close();
}
