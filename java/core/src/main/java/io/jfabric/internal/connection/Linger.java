package io.jfabric.internal.connection;

import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.support.Log;
import io.jfabric.internal.support.Timer;
import io.jfabric.internal.support.Timers;
import java.util.concurrent.TimeUnit;

/**
 * Limits the wait for a peer's confirmation to a little more than the liveness timeout. It counts
 * rounds, so that a long time in which the worker is not polled counts as one.
 */
public final class Linger extends Timer {
  private static final long LONGEST_ROUND = TimeUnit.MILLISECONDS.toNanos(250);

  private final Timers timers;
  private final Connection connection;
  private final Runnable giveUp;
  private final long round;
  private long left;

  public Linger(WorkerConfig config, Timers timers, Connection connection, Runnable giveUp) {
    this.timers = timers;
    this.connection = connection;
    this.giveUp = giveUp;
    left = nanos(config);
    round = Math.min(LONGEST_ROUND, left / 10);
    timers.schedule(this, round);
  }

  public static long nanos(WorkerConfig config) {
    return config.livenessNanos + config.livenessNanos / 8;
  }

  @Override
  public void expire() {
    left -= round;
    if (left > 0) {
      timers.schedule(this, round);
      connection.link.ping();
    } else {
      Log.warn(
          "The peer %s has not confirmed what it was sent, and may not get all of it. Its worker must poll within the option liveness.timeout of a close or an exit."
              .formatted(connection.name));
      giveUp.run();
    }
  }
}
