package io.jfabric.internal.stream;

import io.jfabric.internal.connection.IncomingMessage;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.op.Operation;
import org.jspecify.annotations.Nullable;

/** A run of a stream's bytes that has been announced, and not yet read to its end. It is reused. */
final class StreamPiece {
  /** The offer, while the bytes wait at the sender. */
  final IncomingMessage offer = new IncomingMessage();

  @Nullable StreamPiece next;

  /** Its place in the stream. */
  long offset;

  long length;
  long consumed;
  long address;

  /** How far it may grow, as small frames are appended. */
  long capacity;

  boolean ready;

  /** The pooled memory that it is in, or else the receive into whose buffer it lands. */
  @Nullable MemorySlice block;

  @Nullable Operation target;

  /** Whether that receive is the wrong place, since it or another has been given up. */
  boolean stray;

  boolean waitsAtSender() {
    return offer.rendezvous;
  }

  long end() {
    return offset + length;
  }
}
