package io.jfabric.messaging.internal.engine;

import io.jfabric.Option;
import io.jfabric.messaging.MessengerOptions;
import java.util.List;

/** Adds the messenger's options to the core's registry. Thread-safe. */
public final class OptionSource implements Option.Source {
  /** For the service loader. */
  public OptionSource() {}

  @Override
  public List<Option<?>> options() {
    return List.of(
        MessengerOptions.RAILS,
        MessengerOptions.RAILS_EXCLUDE,
        MessengerOptions.RAILS_MAX,
        MessengerOptions.RAILS_SPEED,
        MessengerOptions.RAILS_LATENCY,
        MessengerOptions.RAILS_TIMEOUT,
        MessengerOptions.SELF_COPY,
        MessengerOptions.SHARED_MEMORY,
        MessengerOptions.EAGER_LIMIT,
        MessengerOptions.FRAGMENT_SIZE,
        MessengerOptions.RENDEZVOUS_FROM,
        MessengerOptions.RENDEZVOUS_PIECE,
        MessengerOptions.RENDEZVOUS_DEPTH,
        MessengerOptions.RENDEZVOUS_MODE,
        MessengerOptions.COALESCE,
        MessengerOptions.WINDOW,
        MessengerOptions.HANDLER_LIMIT,
        MessengerOptions.MAX_PENDING,
        MessengerOptions.POOL_STEP,
        MessengerOptions.POOL_MAX,
        MessengerOptions.RECEIVES,
        MessengerOptions.RECONNECT_RETRIES,
        MessengerOptions.RECONNECT_TIMEOUT,
        MessengerOptions.THREADS);
  }
}
