package io.jfabric.spark;

import io.jfabric.Option;
import java.time.Duration;
import java.util.List;

/** The plugin's own options, which are set as {@code spark.jfabric.NAME}. Immutable. */
public final class ShuffleOptions implements Option.Source {
  static final Option<Long> POOL =
      Option.size(
          "shuffle.pool",
          Wire.MOST_REPLY,
          64L << 30,
          "64MiB",
          "How much memory an executor uses for blocks that it is sending.");

  static final Option<Duration> IDLE_TIMEOUT =
      Option.duration(
          "shuffle.idle-timeout",
          100,
          "30s",
          "How long an unused connection stays open, and how long a failed one is not tried again.");

  /** For the service loader. */
  public ShuffleOptions() {}

  @Override
  public List<Option<?>> options() {
    return List.of(POOL, IDLE_TIMEOUT);
  }
}
