package io.jfabric;

import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.ByteChannel;

/**
 * Ordered bytes between the two ends of a connection, with flow control: a receiver holds at most
 * {@link Option#STREAM_WINDOW} unread bytes, and beyond that sends stay pending. Only the thread
 * that owns the worker may call it or its adapters. It borrows the memory of an operation until
 * that ends.
 *
 * <p>A send that fails or is cancelled after it has begun would leave a gap, so it aborts the
 * endpoint. Bytes that arrived before the peer was lost can still be read. A receive that fails may
 * have taken some: {@link Request#length} tells how many.
 */
public interface ByteStream {
  /** Sends bytes, after those of earlier calls. Large ones are not copied on this side. */
  Request send(Slice bytes);

  /** The reusing form of {@link #send}. */
  boolean trySend(Request request, Slice bytes, long offset, long length);

  /**
   * Receives what is there, waiting for at least one byte. A {@link Request#length} of 0 is the end
   * of the stream. The buffer must not be empty.
   */
  Request receive(Slice buffer);

  /** The reusing form of {@link #receive}. */
  boolean tryReceive(Request request, Slice buffer, long offset, long length);

  /** Fills the buffer, unless the stream ends first. */
  Request receiveAll(Slice buffer);

  /** The reusing form of {@link #receiveAll}. */
  boolean tryReceiveAll(Request request, Slice buffer, long offset, long length);

  /** How many bytes have arrived that no receive has taken. */
  long available();

  /** Ends this direction, after earlier sends. Calling it again gives the same request. */
  Request end();

  /**
   * A blocking channel that copies, and polls the worker for at most {@link Option#TIMEOUT} a call.
   * Closing it closes the endpoint.
   */
  ByteChannel asChannel();

  /** Reads as {@link #asChannel} does. Closing it affects neither the stream nor the endpoint. */
  InputStream asInputStream();

  /** Writes as {@link #asChannel} does, without buffering. Closing it calls {@link #end}. */
  OutputStream asOutputStream();
}
