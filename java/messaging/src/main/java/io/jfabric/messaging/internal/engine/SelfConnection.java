package io.jfabric.messaging.internal.engine;

import io.jfabric.messaging.internal.engine.FramePool.Chunk;
import org.jspecify.annotations.Nullable;

/** The way from a messenger to itself: a copy. */
final class SelfConnection extends RailConnection {
  private static final long MBIT_PER_SECOND = 100_000;

  SelfConnection(Session peer) {
    super(peer, MBIT_PER_SECOND);
    remoteNumber = number;
  }

  @Override
  @Nullable RailImpl rail() {
    return null;
  }

  @Override
  long latencyNanos() {
    return 0;
  }

  @Override
  boolean transmit(Chunk chunk, long at, int length, long sequence, boolean now) {
    Chunk copy = peer.engine.pool.take();
    copy.memory.putBytes(copy.base, chunk.memory, at, length);
    peer.engine.post(
        () -> {
          frameSent(ReliableChannel.NO_SEQUENCE);
          peer.onFrame(this, copy, length);
          copy.release();
        });
    peer.channel.sendCompleted(sequence);
    return true;
  }

  @Override
  void heard() {}

  @Override
  boolean pull(Incoming arrival, long offset, long length) {
    Outgoing source = peer.outbox.pending(arrival.id);
    if (source != null) {
      arrival.destination().scatter(offset, source.source(), arrival.base + offset, length);
      source.served(length);
      arrival.landed(length);
      peer.counters.pieces++;
      peer.needsService();
    }
    return true;
  }

  @Override
  public String toString() {
    return "a copy";
  }
}
