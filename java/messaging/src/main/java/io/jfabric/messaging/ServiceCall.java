package io.jfabric.messaging;

import io.jfabric.Slice;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A call that a {@link Service} has received. Any thread may call it. The service owns its payload,
 * and frees that when the answer has left.
 *
 * <p>Each must be answered once, at any time, even if it was cancelled or came as a plain message.
 * While a peer's unanswered calls fill {@link MessengerOptions#WINDOW}, its later ones wait.
 */
public interface ServiceCall {
  /**
   * Runs on one of the service's threads, and must not block. What it throws is logged, and fails
   * the call if that has no answer yet.
   */
  @FunctionalInterface
  interface Handler {
    /** Answers a call, or hands it to something that will. */
    void onCall(ServiceCall call);
  }

  /** The peer that called; the same object for all calls of one connection. */
  ServicePeer sender();

  /** The type that it was sent to. */
  int type();

  /** The bytes that were sent. They may be part of the reply. */
  Slice payload();

  /** Whether the caller has given up or is lost, so that any answer will do. */
  boolean isCancelled();

  /**
   * Answers with up to {@link Reply#MAX_BLOCKS} blocks. They are borrowed until the future
   * completes, with or without a failure. Cancelling the future does not end the reply.
   *
   * @throws IllegalStateException if it has been answered
   */
  CompletableFuture<@Nullable Void> reply(List<? extends Slice> blocks);

  /** Answers with one block, a copy of an array. */
  CompletableFuture<@Nullable Void> reply(byte[] block);

  /** Answers with an error, as {@link Message#fail} does. Null stands for an empty text. */
  void fail(@Nullable String text);
}
