package io.jfabric.messaging.internal.engine;

/**
 * The speed of a connection's pieces, over the time in which it had some to carry, and their size.
 */
final class BandwidthEstimator {
  /** Older measurements fade beyond this. */
  private static final double MEMORY_NANOS = 200e6;

  /** A piece of this length keeps the rails' finishing times, and a heartbeat's delay, small. */
  private static final double PIECE_SECONDS = 0.01;

  private static final long LEAST_PIECE = 16 << 10;
  private static final long FIRST_PIECE = 128 << 10;

  private double bytes = FIRST_PIECE;
  private double nanos;
  private long lastArrival = Long.MIN_VALUE;
  private long provenPiece = FIRST_PIECE;

  /**
   * Pieces that come in bursts were held back by the round trip or by rare polls, not by the link.
   * The speed is then that of the pieces in flight, and sizing them by it would shrink both.
   */
  private long burstPiece;

  /** The shortest time from a pull to its piece; 0 before the first. */
  private long roundTrip;

  /** The link's own speed weighs as much as one piece. */
  BandwidthEstimator(long bytesPerSecond) {
    nanos = bytes * 1e9 / bytesPerSecond;
  }

  /** Bytes a second. */
  long speed() {
    return Math.max(1, (long) (bytes * 1e9 / nanos));
  }

  /** Pieces start small and grow, since the link's own speed may be far from the path's. */
  long pieceSize() {
    double seconds = Math.max(PIECE_SECONDS, (double) roundTrip / 2e9);
    long wanted = Math.max(burstPiece, (long) (speed() * seconds));
    return Math.max(LEAST_PIECE, Math.min(provenPiece, wanted));
  }

  void arrived(long length, long askedAt, long now) {
    long took = Math.max(1, now - Math.max(askedAt, lastArrival));
    boolean burst = took < PIECE_SECONDS * 1e9 / 4;
    burstPiece = burst ? Math.max(burstPiece, 2 * length) : burstPiece - burstPiece / 8;
    nanos += (double) took;
    roundTrip = Math.max(1, roundTrip == 0 ? now - askedAt : Math.min(roundTrip, now - askedAt));
    bytes += (double) length;
    lastArrival = now;
    provenPiece = Math.max(provenPiece, 2 * length);
    if (nanos > MEMORY_NANOS) {
      bytes *= MEMORY_NANOS / nanos;
      nanos = MEMORY_NANOS;
    }
  }
}
