package io.jfabric.cli.perf;

import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import org.HdrHistogram.Histogram;

/**
 * The times between operations. Tests take a lap just after submitting, so that the clock is read
 * while they would wait anyway; the laps still add up to the whole round. For one thread at a time.
 */
public final class Laps {
  private static final long LONGEST = TimeUnit.HOURS.toNanos(1);

  private final Histogram nanos = new Histogram(LONGEST, 3);

  /** How many laps took each small number of nanoseconds: the histogram costs as much as a put. */
  private final long[] brief = new long[1024];

  private long first;
  private long last;

  /** Empty until {@link #start}. */
  public Laps() {}

  public void start() {
    nanos.reset();
    Arrays.fill(brief, 0);
    first = System.nanoTime();
    last = first;
  }

  public void lap() {
    long now = System.nanoTime();
    long lap = now - last;
    if (lap < brief.length) {
      brief[(int) lap]++;
    } else {
      nanos.recordValue(Math.min(LONGEST, lap));
    }
    last = now;
  }

  public long totalNanos() {
    return Math.max(1, last - first);
  }

  public long percentileNanos(double percentile) {
    for (int lap = 0; lap < brief.length; lap++) {
      if (brief[lap] > 0) {
        nanos.recordValueWithCount(lap, brief[lap]);
        brief[lap] = 0;
      }
    }
    return nanos.getValueAtPercentile(percentile);
  }
}
