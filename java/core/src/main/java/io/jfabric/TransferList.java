package io.jfabric;

import io.jfabric.internal.memory.RangeList;

/**
 * The ranges of one put or get: local slices, each with an offset in the peer's memory. It is
 * immutable, and names no worker, endpoint or remote region, so any thread may use it with any
 * peer, also for several operations at once. It owns no memory, and is usable while the regions of
 * its slices are open.
 *
 * <p>Ranges are transferred in any order. They may overlap where they are read, and an operation
 * refuses a list whose ranges overlap where they would be written.
 */
public interface TransferList {
  /** The most ranges in a list, after merging. */
  int MAX_SIZE = 65_536;

  /** Starts an empty list. */
  static Builder builder() {
    return new RangeList.Builder();
  }

  /** The number of ranges after merging. They are numbered by ascending remote offset. */
  int size();

  /** A range's local memory, which is never empty. */
  Slice local(int index);

  /** Where a range starts in the peer's memory. */
  long remoteOffset(int index);

  /** The bytes of all ranges together. */
  long length();

  /** The least length of remote memory that holds every range. */
  long remoteEnd();

  /** Whether two ranges share local bytes, so that a get refuses the list. */
  boolean overlapsLocally();

  /** Whether two ranges share remote bytes, so that a put refuses the list. */
  boolean overlapsRemotely();

  /** Collects ranges, in any order. One thread calls it at a time. It owns no memory. */
  interface Builder {
    /**
     * Adds a range as long as the slice. An empty one is left out.
     *
     * @throws IllegalArgumentException if the slice is an active message's, or the remote range
     *     does not lie between 0 and {@link Long#MAX_VALUE}
     * @throws IllegalStateException if the slice's region is closed
     */
    Builder add(Slice local, long remoteOffset);

    /**
     * Makes a list of the ranges so far. Those that follow each other both in one local region and
     * in the peer's memory become one.
     *
     * @throws IllegalArgumentException if more than {@link #MAX_SIZE} remain
     */
    TransferList build();
  }
}
