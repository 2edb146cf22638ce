package io.jfabric.internal.support;

/** Something that {@link Timers} can call back, without allocating. */
public abstract class Timer {
  long due;
  int place = -1;

  /** Runs inside a poll. */
  public abstract void expire();

  public final boolean isScheduled() {
    return place >= 0;
  }
}
