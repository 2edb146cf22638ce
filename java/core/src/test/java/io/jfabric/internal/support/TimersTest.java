package io.jfabric.internal.support;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class TimersTest {
  private static final long HOUR = TimeUnit.HOURS.toNanos(1);

  private final Timers timers = new Timers();
  private final List<Timer> fired = new ArrayList<>();

  @Test
  void thoseThatAreDueFireOnceAndInOrderAfterMovesAndCancels() {
    Random random = new Random(1);
    List<Timer> all = Stream.generate(this::newTimer).limit(200).toList();
    for (int step = 0; step < 2000; step++) {
      Timer timer = all.get(random.nextInt(all.size()));
      switch (random.nextInt(3)) {
        case 0 -> timers.cancel(timer);
        case 1 -> timers.schedule(timer, -random.nextLong(HOUR));
        default -> timers.schedule(timer, HOUR + random.nextLong(HOUR));
      }
    }
    long now = System.nanoTime();
    List<Timer> due =
        all.stream()
            .filter(timer -> timer.isScheduled() && timer.due - now <= 0)
            .sorted((one, other) -> Long.signum(one.due - other.due))
            .toList();

    assertThat(timers.expire()).isEqualTo(due.size()).isPositive();
    assertThat(timers.expire()).isZero();
    assertThat(fired).isEqualTo(due);
    assertThat(timers.nanosToNext(now)).isBetween(HOUR / 2, 2 * HOUR);
  }

  @Test
  void schedulingByTheLatestOnlyBringsATimerForward() {
    Timer timer = newTimer();
    timers.schedule(timer, 2 * HOUR);

    timers.scheduleByLatest(timer, HOUR);
    timers.scheduleByLatest(timer, 3 * HOUR);

    assertThat(timers.nanosToNext(System.nanoTime())).isBetween(HOUR / 2, HOUR);
  }

  private Timer newTimer() {
    return new Timer() {
      @Override
      public void expire() {
        fired.add(this);
      }
    };
  }
}
