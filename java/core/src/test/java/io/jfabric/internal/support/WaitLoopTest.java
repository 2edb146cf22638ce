package io.jfabric.internal.support;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.WaitStrategy;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;

/** When the default wait spins, on a simulated clock and scheduler. */
class WaitLoopTest {
  private static final long MICRO = 1000;
  private static final long SLICE = 3000 * MICRO;
  private static final long SECOND = 1_000_000 * MICRO;

  private final Simulated loop = new Simulated();

  @Test
  void replyThatComesAtOnceMeetsNoYield() {
    loop.awaitEventIn(4 * MICRO);

    assertThat(loop.yields).isZero();
    assertThat(loop.sleeps).isZero();
  }

  @Test
  void onAFreeCoreItSpinsForTheSpinTimeAndThenSleeps() {
    loop.awaitEventIn(90 * MICRO);
    assertThat(loop.sleeps).isZero();

    loop.awaitEventIn(110 * MICRO);
    assertThat(loop.sleeps).isOne();
  }

  @Test
  void onACrowdedCoreItSleepsAtOnceAndSeldomLosesASlice() {
    loop.yieldNanos = SLICE;

    long waits = 0;
    for (long end = loop.now + 5 * SECOND; loop.now - end < 0; waits++) {
      loop.awaitEventIn(50 * MICRO);
    }

    assertThat(loop.yields * SLICE).isLessThan(5 * SECOND / 50);
    assertThat(loop.polls).isLessThan(3 * waits);
  }

  @Test
  void itSpinsAgainWithinASecondOfTheCoreBecomingFree() {
    loop.yieldNanos = SLICE;
    loop.exchangeFor(5 * SECOND);
    loop.yieldNanos = MICRO;
    loop.exchangeFor(SECOND);
    loop.sleeps = 0;

    loop.exchangeFor(SLICE);

    assertThat(loop.sleeps).isZero();
  }

  @Test
  void pausesThatAreFarApartEachStopTheSpinningOnlyBriefly() {
    for (int pause = 0; pause < 5; pause++) {
      loop.yieldNanos = SLICE;
      loop.awaitEventIn(50 * MICRO);
      loop.yieldNanos = MICRO;
      loop.exchangeFor(SLICE);
      loop.sleeps = 0;

      loop.exchangeFor(SLICE);

      assertThat(loop.sleeps).isZero();
    }
  }

  @Test
  void briefVisitorAfterACrowdedSpellStopsTheSpinningOnlyBriefly() {
    loop.yieldNanos = SLICE;
    loop.exchangeFor(5 * SECOND);
    loop.now += SECOND;
    loop.yieldNanos = 100 * MICRO;
    loop.awaitEventIn(50 * MICRO);
    loop.yieldNanos = MICRO;
    loop.exchangeFor(SECOND / 50);
    loop.sleeps = 0;

    loop.exchangeFor(SLICE);

    assertThat(loop.sleeps).isZero();
  }

  private static final class Simulated extends WaitLoop {
    long now = System.nanoTime();
    long yieldNanos = MICRO;
    long polls;
    long yields;
    long sleeps;
    private long eventAt;

    Simulated() {
      super(WaitStrategy.SLEEP, 100 * MICRO);
    }

    void awaitEventIn(long nanos) {
      eventAt = now + nanos;
      assertThat(pollUntil(() -> now - eventAt >= 0, SECOND)).isTrue();
    }

    void exchangeFor(long nanos) {
      for (long end = now + nanos; now - end < 0; ) {
        awaitEventIn(50 * MICRO);
      }
    }

    @Override
    public int poll() {
      polls++;
      now += 100;
      return 0;
    }

    @Override
    public void rest(BooleanSupplier condition, long time, long idle, long atMost) {
      sleeps++;
      now = eventAt;
    }

    @Override
    long nanoTime() {
      return now;
    }

    @Override
    void yieldCore() {
      yields++;
      now += yieldNanos;
    }
  }
}
