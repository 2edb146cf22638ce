package io.jfabric.internal.engine;

import io.jfabric.internal.support.Log;
import io.jfabric.internal.support.Timer;
import java.util.concurrent.TimeUnit;

/**
 * Limits the wait for a peer's confirmation to a little more than the liveness timeout. It counts
 * rounds, so that a long time in which the worker is not polled counts as one.
 */
final class Linger extends Timer {
  private static final long LONGEST_ROUND = TimeUnit.MILLISECONDS.toNanos(250);

  private final EndpointImpl endpoint;
  private final Runnable giveUp;
  private final long round;
  private long left;

  Linger(EndpointImpl endpoint, Runnable giveUp) {
    this.endpoint = endpoint;
    this.giveUp = giveUp;
    left = nanos(endpoint.engine);
    round = Math.min(LONGEST_ROUND, left / 10);
    endpoint.engine.timers.schedule(this, round);
  }

  static long nanos(Engine engine) {
    return engine.livenessNanos + engine.livenessNanos / 8;
  }

  @Override
  public void expire() {
    left -= round;
    if (left > 0) {
      endpoint.engine.timers.schedule(this, round);
      endpoint.link.ping();
    } else {
      Log.warn(
          "The peer %s has not confirmed what it was sent, and may not get all of it. Its worker must poll within the option liveness.timeout of a close or an exit."
              .formatted(endpoint.name));
      giveUp.run();
    }
  }
}
