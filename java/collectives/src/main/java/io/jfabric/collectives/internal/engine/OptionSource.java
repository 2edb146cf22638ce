package io.jfabric.collectives.internal.engine;

import io.jfabric.Option;
import io.jfabric.collectives.GroupOptions;
import java.util.List;

/** Adds this module's options to the registry. Thread-safe. */
public final class OptionSource implements Option.Source {
  /** For the service loader. */
  public OptionSource() {}

  @Override
  public List<Option<?>> options() {
    return List.of(
        GroupOptions.RANK,
        GroupOptions.SIZE,
        GroupOptions.RENDEZVOUS,
        GroupOptions.JOIN_TIMEOUT,
        GroupOptions.HOST,
        GroupOptions.RACK,
        GroupOptions.FRAGMENT_SIZE,
        GroupOptions.BROADCAST_ALGORITHM,
        GroupOptions.BROADCAST_EAGER_LIMIT,
        GroupOptions.BROADCAST_ZERO_COPY_FROM,
        GroupOptions.BROADCAST_FRAGMENT_SIZE,
        GroupOptions.BROADCAST_ZERO_COPY_FRAGMENT_SIZE,
        GroupOptions.BROADCAST_DEPTH,
        GroupOptions.BROADCAST_BANKS);
  }
}
