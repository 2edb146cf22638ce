package io.jfabric.messaging.internal.engine;

import io.jfabric.messaging.internal.engine.FramePool.Chunk;
import org.jspecify.annotations.Nullable;

/** One way to a peer, for frames and pieces. It may lose any of them when it ends. */
abstract class RailConnection {
  final Session peer;

  /** The number that frames and pulls from the peer name it by. */
  final int number;

  /** The speed of pieces from the peer. */
  final BandwidthEstimator inbound;

  /** The number that the peer gave it. */
  int remoteNumber;

  /** The speed of pieces to the peer in bytes a second, as the peer measured it. */
  long outboundSpeed;

  /** Bytes of frames that were sent on it, and not yet acknowledged. */
  long unacknowledged;

  /** Frames whose send has not been seen to end. While there is one, the link is not idle. */
  int framesInFlight;

  /** When it last sent a frame, on the system's clock. */
  long lastSent;

  int pullsInFlight;
  long pulledBytesInFlight;

  RailConnection(Session peer, long mbitPerSecond) {
    this.peer = peer;
    number = peer.engine.registry.nextConnectionNumber();
    outboundSpeed = mbitPerSecond * 125_000;
    inbound = new BandwidthEstimator(outboundSpeed);
  }

  /** See {@link #transmit}. */
  final boolean sendFrame(Chunk chunk, long at, int length, long sequence, boolean now) {
    if (!transmit(chunk, at, length, sequence, now)) {
      return false;
    }
    framesInFlight++;
    lastSent = peer.engine.now();
    return true;
  }

  final void frameSent(long sequence) {
    assert framesInFlight > 0 : "no frame is in flight";
    framesInFlight--;
    peer.channel.sendCompleted(sequence);
    peer.outbox.completeSent();
    peer.channel.linkIdle();
  }

  /** Null for the copy to oneself. */
  abstract @Nullable RailImpl rail();

  abstract long latencyNanos();

  /**
   * Starts to send a frame; false if that has to wait.
   *
   * @param sequence for {@link ReliableChannel#sendCompleted}
   * @param now whether the library itself must take it, and not a queue before it
   */
  abstract boolean transmit(Chunk chunk, long at, int length, long sequence, boolean now);

  /** A frame came. */
  abstract void heard();

  /** Starts to fetch bytes of an announced message; false if that has to wait. */
  abstract boolean pull(Incoming arrival, long offset, long length);
}
