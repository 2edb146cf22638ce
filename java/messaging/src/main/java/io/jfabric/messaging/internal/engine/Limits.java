package io.jfabric.messaging.internal.engine;

import io.jfabric.Option;
import io.jfabric.internal.text.Units;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.internal.rails.Discovery;
import io.jfabric.messaging.internal.wire.MessengerAddress;
import io.jfabric.messaging.internal.wire.Wire;
import java.time.Duration;

/** The options that the engine reads as it works; times are in nanoseconds. Immutable. */
final class Limits {
  final int eager;
  final int frameBytes;
  final long rendezvous;
  final long piece;
  final int depth;
  final MessengerOptions.PieceMode pieceMode;
  final boolean coalesce;
  final boolean selfCopy;
  final int window;
  final long handlerLimit;
  final int maxPending;
  final int poolStep;
  final int poolMax;
  final int receives;
  final int retries;
  final long railTimeout;
  final long reconnectTimeout;
  final long livenessTimeout;
  final Duration timeout;
  final Duration connectTimeout;
  final Duration closeTimeout;

  Limits(Discovery.Options options) {
    long fragment = options.get(MessengerOptions.FRAGMENT_SIZE);
    eager = options.get(MessengerOptions.EAGER_LIMIT).intValue();
    frameBytes = Wire.FRAME_HEADER + Wire.LONG_HEADER + Wire.padded((int) fragment);
    rendezvous = options.get(MessengerOptions.RENDEZVOUS_FROM);
    piece = options.get(MessengerOptions.RENDEZVOUS_PIECE);
    depth = options.get(MessengerOptions.RENDEZVOUS_DEPTH);
    pieceMode = options.get(MessengerOptions.RENDEZVOUS_MODE);
    coalesce = options.get(MessengerOptions.COALESCE);
    selfCopy = options.get(MessengerOptions.SELF_COPY);
    window = options.get(MessengerOptions.WINDOW).intValue();
    handlerLimit = options.get(MessengerOptions.HANDLER_LIMIT);
    maxPending = options.get(MessengerOptions.MAX_PENDING);
    poolStep = options.get(MessengerOptions.POOL_STEP);
    poolMax = options.get(MessengerOptions.POOL_MAX);
    receives = options.get(MessengerOptions.RECEIVES);
    retries = options.get(MessengerOptions.RECONNECT_RETRIES);
    railTimeout = Units.nanos(options.get(MessengerOptions.RAILS_TIMEOUT));
    reconnectTimeout = Units.nanos(options.get(MessengerOptions.RECONNECT_TIMEOUT));
    livenessTimeout = Units.nanos(options.get(Option.LIVENESS_TIMEOUT));
    timeout = options.get(Option.TIMEOUT);
    connectTimeout = options.get(Option.CONNECT_TIMEOUT);
    closeTimeout = options.get(Option.CLOSE_TIMEOUT);
    atMost(MessengerOptions.EAGER_LIMIT, eager, MessengerOptions.FRAGMENT_SIZE, fragment, 1);
    atMost(MessengerOptions.FRAGMENT_SIZE, fragment, MessengerOptions.WINDOW, window, 4);
    if (options.get(Option.AM_INLINE_LIMIT) < MessengerAddress.MAX_BYTES) {
      throw new IllegalArgumentException(
          "A messenger needs the option " + Option.AM_INLINE_LIMIT + " at 8K. Leave it unset.");
    }
  }

  private static void atMost(
      Option<Long> small, long value, Option<Long> large, long bound, int times) {
    if (value * times > bound) {
      throw new IllegalArgumentException(
          "Option %s is %s, so %s must be at least %s, not %s."
              .formatted(
                  small,
                  small.format(value),
                  large,
                  large.format(value * times),
                  large.format(bound)));
    }
  }
}
