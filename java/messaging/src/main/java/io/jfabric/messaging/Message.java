package io.jfabric.messaging;

import io.jfabric.Slice;
import java.util.List;

/**
 * A whole message, as its handler sees it. The messenger owns it and its memory, and reuses both:
 * it throws {@link IllegalStateException} once the handler has returned, unless it came from {@link
 * #keep}. Only the thread that owns the messenger may call it.
 */
public interface Message extends AutoCloseable {
  /**
   * Runs on the messenger's thread, from a poll, and must not wait. What it throws is logged, and
   * fails a request that it has not answered.
   */
  @FunctionalInterface
  interface Handler {
    /** Handles one message. */
    void onMessage(Message message);
  }

  /** The peer that sent it. */
  Peer sender();

  /** The type that it was sent to. */
  int type();

  /** The size in bytes. */
  long length();

  /** The bytes, in place, valid as long as this message. A handler may send them on. */
  Slice payload();

  /** Whether it came from {@link Peer#request} or {@link Peer#call}, and has not been answered. */
  boolean expectsReply();

  /**
   * Answers a request, borrowing the memory until the operation completes.
   *
   * @throws IllegalStateException unless {@link #expectsReply}
   */
  Operation reply(Slice reply);

  /** Answers a request with a copy of an array. */
  Operation reply(byte[] reply);

  /**
   * Answers with up to {@link Reply#MAX_BLOCKS} blocks, borrowing them until the operation
   * completes. A {@link Peer#request} gets them end to end.
   */
  Operation reply(List<? extends Slice> blocks);

  /**
   * Answers with an error, which fails the request with a {@link CallFailedException}. The text is
   * cut after 1,024 bytes of UTF-8.
   */
  void fail(String text);

  /**
   * A message that stays valid until it is closed, and takes this one's place. Its memory is the
   * application's from then on, and no longer holds the sender back.
   */
  Message keep();

  /** Releases a message that was kept. Idempotent. */
  @Override
  void close();
}
