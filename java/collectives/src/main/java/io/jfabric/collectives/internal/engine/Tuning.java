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

  /** A larger staging buffer would not stay in a cache, and each link has one. */
  private static final long LARGEST_SHARED_STAGING = 4 << 20;

  final Algorithm algorithm;
  final int depth;
  final int stagingBuffers;
  final boolean sharedMemory;
  final long shortFrame;

  /** 0 if staging buffers are too large to be shared. */
  final long sharedStagingBytes;

  final WaitStrategy waitStrategy;
  final long spinNanos;

  private final long eagerLimit;
  private final long zeroCopyFrom;
  private final long fragment;
  private final long zeroCopyFragment;

  Tuning(Fabric home) {
    algorithm = home.option(GroupOptions.BROADCAST_ALGORITHM);
    depth = home.option(GroupOptions.BROADCAST_DEPTH);
    stagingBuffers = home.option(GroupOptions.BROADCAST_BANKS);
    sharedMemory = home.option(MessengerOptions.SHARED_MEMORY);
    shortFrame = Math.min(SHORT_MESSAGE, home.option(MessengerOptions.EAGER_LIMIT));
    waitStrategy = home.option(Option.WAIT);
    spinNanos = Units.nanos(home.option(Option.WAIT_SPIN_TIME));

    eagerLimit = home.option(GroupOptions.BROADCAST_EAGER_LIMIT);
    zeroCopyFrom = home.option(GroupOptions.BROADCAST_ZERO_COPY_FROM);
    fragment = home.option(GroupOptions.BROADCAST_FRAGMENT_SIZE);
    zeroCopyFragment = home.option(GroupOptions.BROADCAST_ZERO_COPY_FRAGMENT_SIZE);
    sharedStagingBytes = depth * fragment <= LARGEST_SHARED_STAGING ? depth * fragment : 0;
  }

  /** Whether a root that names no algorithm sends this in one message. */
  boolean isEager(Shape data) {
    return algorithm == Algorithm.AUTO ? data.length() <= eagerLimit : algorithm == Algorithm.EAGER;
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

  /** A multiple of 8, so that no fragment splits an array's element. */
  int fragment(Algorithm chosen, long size) {
    long wanted = chosen == Algorithm.ZERO_COPY ? zeroCopyFragment : fragment;
    return (int) (Math.max(wanted, size >> 30) & -Long.BYTES);
  }
}
