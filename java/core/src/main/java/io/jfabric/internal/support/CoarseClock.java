package io.jfabric.internal.support;

/** A time that costs less to read than {@link System#nanoTime}. Thread-safe. */
public final class CoarseClock {
  private volatile long nanos = System.nanoTime();

  /** {@link System#nanoTime} as of the last tick. */
  public long coarseNanos() {
    return nanos;
  }

  /** Called by one thread, several times a second. */
  public void tick(long now) {
    nanos = now;
  }
}
