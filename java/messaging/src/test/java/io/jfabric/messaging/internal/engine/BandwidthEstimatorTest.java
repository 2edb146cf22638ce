package io.jfabric.messaging.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import org.junit.jupiter.api.Test;

/** Four pieces in flight on a simulated link, which claims to have 10 Gbit/s. */
class BandwidthEstimatorTest {
  private static final long MILLI = 1_000_000;

  private final BandwidthEstimator meter = new BandwidthEstimator(1_250_000_000);

  private record Pull(long length, long askedAt, long arrivesAt) {}

  @Test
  void slowLinkIsMeasuredAndGetsSmallPieces() {
    assertThat(run(5e6, 0, 1)).isGreaterThan(0.99);
    assertThat(meter.speed()).isBetween(4_900_000L, 5_100_000L);
    assertThat(meter.pieceSize()).isLessThan(128 << 10);
  }

  @Test
  void longRoundTripDoesNotShrinkThePieces() {
    assertThat(run(1e9, 60 * MILLI, 1) * 1e9).isGreaterThan(150e6);
  }

  @Test
  void rarePollsDoNotShrinkThePieces() {
    assertThat(run(1e8, 0, 100 * MILLI)).isGreaterThan(0.8);
  }

  /** Returns the share of the link's speed that was used. */
  private double run(double bytesPerSecond, long roundTrip, long pollInterval) {
    ArrayDeque<Pull> inFlight = new ArrayDeque<>();
    long now = 0;
    long linkFreeAt = 0;
    long bytes = 0;
    while (now < 20_000 * MILLI) {
      while (inFlight.size() < 4) {
        long length = Math.min(8 << 20, meter.pieceSize());
        linkFreeAt = Math.max(linkFreeAt, now + roundTrip) + (long) (length * 1e9 / bytesPerSecond);
        inFlight.add(new Pull(length, now, linkFreeAt));
      }
      now = (inFlight.element().arrivesAt() / pollInterval + 1) * pollInterval;
      while (!inFlight.isEmpty() && inFlight.element().arrivesAt() <= now) {
        Pull pull = inFlight.remove();
        meter.arrived(pull.length(), pull.askedAt(), now);
        bytes += pull.length();
      }
    }
    return bytes * 1e9 / now / bytesPerSecond;
  }
}
