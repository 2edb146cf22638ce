package io.jfabric.cli.perf;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Decides when warming up is over: after a set time, or when the compilers have gone quiet. For one
 * thread.
 */
public final class WarmUp {
  private static final Duration QUIET = Duration.ofMillis(400);
  private static final Duration MOST = Duration.ofSeconds(10);

  /** The bookkeeping between rounds keeps the quick compiler just that busy for ever. */
  private static final long NEGLIGIBLE_MILLIS = 10;

  private final @Nullable Duration fixed;
  private final long quietNanos;
  private final long mostNanos;
  private final long start = System.nanoTime();
  private long quietSince = start;
  private long compiledBefore;

  public WarmUp(@Nullable Duration fixed) {
    this(fixed, QUIET, MOST);
  }

  WarmUp(@Nullable Duration fixed, Duration quiet, Duration most) {
    this.fixed = fixed;
    quietNanos = quiet.toNanos();
    mostNanos = most.toNanos();
  }

  public boolean isOver(long compilerMillis) {
    long now = System.nanoTime();
    if (fixed != null) {
      return now - start >= fixed.toNanos();
    }
    // The count falls when a compiler's extra thread ends.
    if (Math.abs(compilerMillis - compiledBefore) > NEGLIGIBLE_MILLIS) {
      compiledBefore = compilerMillis;
      quietSince = now;
    }
    return now - quietSince >= quietNanos || now - start >= mostNanos;
  }
}
