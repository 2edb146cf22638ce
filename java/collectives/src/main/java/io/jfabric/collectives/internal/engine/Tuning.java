package io.jfabric.collectives.internal.engine;

import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.WaitStrategy;
import io.jfabric.collectives.Algorithm;
import io.jfabric.collectives.GroupOptions;
import io.jfabric.collectives.internal.data.Shape;
import io.jfabric.internal.text.Units;
import io.jfabric.messaging.MessengerOptions;

/** The options that collectives read, as a fabric had them. Immutable. */
final class Tuning {
  /** Every messenger takes a message of this size without an operation. */
  private static final long SHORT_MESSAGE = 768;

  final Algorithm algorithm;
  final int depth;
  final int banks;

  /** Of the collectives other than broadcast. A multiple of 8, so that it splits no element. */
  final long fragment;

  final long shortFrame;

  final WaitStrategy waitStrategy;
  final long spinNanos;

  private final long eagerLimit;
  private final long zeroCopyFrom;
  private final long pipelinedFragment;
  private final long zeroCopyFragment;

  Tuning(Fabric home) {
    algorithm = home.option(GroupOptions.BROADCAST_ALGORITHM);
    depth = home.option(GroupOptions.BROADCAST_DEPTH);
    banks = home.option(GroupOptions.BROADCAST_BANKS);
    fragment = home.option(GroupOptions.FRAGMENT_SIZE) & -Long.BYTES;
    shortFrame = Math.min(SHORT_MESSAGE, home.option(MessengerOptions.EAGER_LIMIT));
    waitStrategy = home.option(Option.WAIT);
    spinNanos = Units.nanos(home.option(Option.WAIT_SPIN_TIME));

    eagerLimit = home.option(GroupOptions.BROADCAST_EAGER_LIMIT);
    zeroCopyFrom = home.option(GroupOptions.BROADCAST_ZERO_COPY_FROM);
    pipelinedFragment = home.option(GroupOptions.BROADCAST_FRAGMENT_SIZE);
    zeroCopyFragment = home.option(GroupOptions.BROADCAST_ZERO_COPY_FRAGMENT_SIZE);
  }

  /**
   * Chooses a root's algorithm.
   *
   * @param sharers the group's size if its fragments can all go over shared staging buffers, and
   *     else 0
   */
  Algorithm choose(Algorithm wanted, Shape data, int sharers) {
    if (wanted == Algorithm.EAGER && data.length() > Frame.MOST_PAYLOAD) {
      throw new IllegalArgumentException(
          "An eager broadcast takes up to 256 MiB, not " + Units.size(data.length()) + ".");
    }
    if (wanted != Algorithm.AUTO) {
      return wanted;
    }
    if (data.length() <= eagerLimit) {
      return Algorithm.EAGER;
    }
    // Through shared staging both ranks copy at once, each at twice the speed of cross-memory
    // attach. That wins unless a rank packs for two others, and the large fragments fill their own
    // pipeline.
    if (sharers == 2 || (sharers > 2 && data.length() <= depth * zeroCopyFragment)) {
      return Algorithm.PIPELINE;
    }
    return data.grain() >= Math.max(1, zeroCopyFrom) ? Algorithm.ZERO_COPY : Algorithm.PIPELINE;
  }

  /** Of a broadcast. */
  int fragment(Algorithm chosen, long size) {
    long wanted = chosen == Algorithm.ZERO_COPY ? zeroCopyFragment : pipelinedFragment;
    return (int) (Math.max(wanted, size >> 30) & -Long.BYTES);
  }
}
