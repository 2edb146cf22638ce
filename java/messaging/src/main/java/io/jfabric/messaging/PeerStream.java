package io.jfabric.messaging;

import io.jfabric.Option;
import io.jfabric.Slice;
import java.io.InputStream;
import java.io.OutputStream;

/**
 * Ordered bytes between two messengers. Large sends wait for the receiver's buffer, and are striped
 * into it without a copy. Bytes that arrived before the peer was lost can still be read. Only the
 * thread that owns the messenger may call it or its adapters. It borrows the memory of an operation
 * until that completes.
 */
public interface PeerStream {
  /**
   * Sends bytes, after those of earlier calls.
   *
   * @throws IllegalStateException after {@link #end}
   */
  Operation send(Slice bytes);

  /**
   * Receives at least one byte. An {@link Operation#length} of 0 is the end of the stream. The
   * buffer must not be empty.
   */
  Operation receive(Slice buffer);

  /** Fills the buffer, unless the stream ends first. */
  Operation receiveAll(Slice buffer);

  /** Ends this direction, after earlier sends. Calling it again gives the same operation. */
  Operation end();

  /**
   * Reads through a buffer, polling for at most {@link Option#TIMEOUT} a call. Closing it frees the
   * buffer, with what was unread in it.
   */
  InputStream asInputStream();

  /** Writes through a copy, without buffering. Closing it calls {@link #end}. */
  OutputStream asOutputStream();
}
