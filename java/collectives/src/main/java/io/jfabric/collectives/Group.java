package io.jfabric.collectives;

import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.collectives.internal.engine.World;
import io.jfabric.collectives.internal.join.JoinSpec;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.Peer;
import java.time.Duration;
import java.util.List;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * Ranks, numbered from 0, that call the same collectives in the same order. Each collective has a
 * blocking form, and most have a {@code start} form that returns at once. Nothing moves unless the
 * group is polled, by {@link #poll}, {@link #waitForEvent} or a blocking call; that polls its
 * messenger and the groups that share it too, though a small collective within a host does so only
 * now and then.
 *
 * <p>A collective that cannot finish throws, or fails with, a {@link GroupException}; an {@link
 * Error} in one rank's part fails it on the ranks that wait for that part. A wrong size fails it in
 * the same way. After a failure, any part of its result may have been written. A blocking one gives
 * up after {@link Option#TIMEOUT}, and is not allowed inside a handler or callback.
 *
 * <p>Only the thread that owns the messenger may call it. It borrows the memory of a collective
 * until that completes. It takes the messenger's tags whose highest bit is set: no receive of the
 * application's may match those.
 */
public interface Group extends AutoCloseable {
  /**
   * Joins the group that a launcher's environment, or {@link GroupOptions}, describes. It returns
   * when every rank has come.
   *
   * @throws GroupException naming the ranks that have not come by {@link GroupOptions#JOIN_TIMEOUT}
   * @throws IllegalArgumentException if rank, size or rendezvous are missing or wrong
   */
  static Group join() {
    return join(Fabric.builder());
  }

  /** Joins as {@link #join()} does, with a builder's transport, key and options. */
  static Group join(Fabric.Builder options) {
    return World.join(options, null);
  }

  /**
   * Joins as {@link #join(Fabric.Builder)} does, without a launcher.
   *
   * @param rendezvous as {@link GroupOptions#RENDEZVOUS}
   */
  static Group join(Fabric.Builder options, int rank, int size, String rendezvous) {
    return World.join(options, new JoinSpec(rank, size, rendezvous));
  }

  /**
   * Joins on a messenger, with its options. Closing the group leaves the messenger open.
   *
   * @throws IllegalStateException if the messenger has joined a group before
   */
  static Group join(Messenger messenger, int rank, int size, String rendezvous) {
    return World.join(messenger, new JoinSpec(rank, size, rendezvous));
  }

  /** This process's number. */
  int rank();

  /** The number of ranks. */
  int size();

  /** Where a rank runs. */
  Member member(int rank);

  /** The messenger, for memory and for the application's own messages. */
  Messenger messenger();

  /** A rank's messenger, to which this one starts to connect if it has not. */
  Peer peer(int rank);

  /** Copies the root's bytes to every other rank's, which must be as many. */
  default void broadcast(Slice data, int root) {
    broadcast(Layout.of(data), root);
  }

  /**
   * Copies the root's data to every other rank's. Their layouts may differ, but not their sizes.
   */
  void broadcast(Layout data, int root);

  /** Starts a {@link #broadcast(Layout, int)}. */
  Collective startBroadcast(Layout data, int root);

  /** Starts a broadcast with the algorithm that the root passes. */
  Collective startBroadcast(Layout data, int root, Algorithm algorithm);

  /**
   * Starts a broadcast whose root is known only to itself: exactly one rank passes true. The others
   * find it in {@link Collective#root}.
   */
  Collective startBroadcastFromAny(Layout data, boolean isRoot);

  /**
   * Starts to broadcast a copy of a body, and attachments, from this rank. The others call {@link
   * #startReceiveParcel}.
   */
  Collective startBroadcastParcel(byte[] body, List<? extends Slice> attachments);

  /**
   * Starts to receive what a root passes to {@link #startBroadcastParcel}.
   *
   * @param placer runs once, from a poll, with the body and the attachments' sizes, and returns a
   *     buffer of at least that size for each
   */
  Collective startReceiveParcel(
      int root, BiFunction<byte[], long[], ? extends List<? extends Slice>> placer);

  /**
   * Puts one copy of the root's bytes in the shared memory of each host.
   *
   * @param data ignored on other ranks than the root
   * @return a read-only mapping of this host's copy, which the caller closes
   */
  Region publish(@Nullable Slice data, int root);

  /** Returns when every rank has called it. */
  void barrier();

  /** Starts a {@link #barrier}. */
  Collective startBarrier();

  /** Every rank's bytes, by rank. Their sizes may differ. */
  List<byte[]> allgather(byte[] mine);

  /**
   * Copies each rank's bytes to its block on every rank. All ranks pass the same sizes of blocks.
   *
   * @param mine may be this rank's own block of {@code all}
   */
  void allgather(Layout mine, Layout all);

  /** Starts an {@link #allgather(Layout, Layout)}. */
  Collective startAllgather(Layout mine, Layout all);

  /**
   * Copies each rank's bytes to its block on the root.
   *
   * @param all ignored on other ranks than the root
   */
  void gather(Layout mine, @Nullable Layout all, int root);

  /** Starts a {@link #gather}. */
  Collective startGather(Layout mine, @Nullable Layout all, int root);

  /**
   * Copies each of the root's blocks to its rank.
   *
   * @param all ignored on other ranks than the root
   */
  void scatter(@Nullable Layout all, Layout mine, int root);

  /** Starts a {@link #scatter}. */
  Collective startScatter(@Nullable Layout all, Layout mine, int root);

  /**
   * Copies block <i>j</i> of rank <i>i</i>'s source to block <i>i</i> of rank <i>j</i>'s result.
   * Each pair of ranks may have a size of its own. The two layouts must not overlap.
   */
  void allToAll(Layout source, Layout result);

  /** Starts an {@link #allToAll}. */
  Collective startAllToAll(Layout source, Layout result);

  /** Replaces each value by its reduction over all ranks. */
  default void allreduce(int[] values, Reduction reduction) {
    allreduce(Layout.of(values), ElementType.INT, reduction);
  }

  /** As {@link #allreduce(int[], Reduction)}. */
  default void allreduce(long[] values, Reduction reduction) {
    allreduce(Layout.of(values), ElementType.LONG, reduction);
  }

  /** As {@link #allreduce(int[], Reduction)}. Every rank gets the same bits, in every run. */
  default void allreduce(float[] values, Reduction reduction) {
    allreduce(Layout.of(values), ElementType.FLOAT, reduction);
  }

  /** As {@link #allreduce(float[], Reduction)}. */
  default void allreduce(double[] values, Reduction reduction) {
    allreduce(Layout.of(values), ElementType.DOUBLE, reduction);
  }

  /** An {@link #allreduce(Layout, Layout, ElementType, Reduction)} in place. */
  default void allreduce(Layout values, ElementType type, Reduction reduction) {
    allreduce(values, values, type, reduction);
  }

  /**
   * Gives every rank the reduction of each element over all ranks. They get the same bits, in every
   * run with the same placement and options.
   *
   * @param result the source itself, or memory that does not overlap it
   * @throws IllegalArgumentException if a layout lies in an array of another type than this or byte
   */
  void allreduce(Layout source, Layout result, ElementType type, Reduction reduction);

  /** Starts an {@link #allreduce(Layout, ElementType, Reduction)}. */
  default Collective startAllreduce(Layout values, ElementType type, Reduction reduction) {
    return startAllreduce(values, values, type, reduction);
  }

  /** Starts an {@link #allreduce(Layout, Layout, ElementType, Reduction)}. */
  Collective startAllreduce(Layout source, Layout result, ElementType type, Reduction reduction);

  /**
   * Gives the root the reduction of each element over all ranks.
   *
   * @param result the source itself, or memory that does not overlap it; ignored on other ranks
   */
  void reduce(
      Layout source, @Nullable Layout result, ElementType type, Reduction reduction, int root);

  /** Starts a {@link #reduce}. */
  Collective startReduce(
      Layout source, @Nullable Layout result, ElementType type, Reduction reduction, int root);

  /**
   * Gives each rank the reduction of its block over all ranks. All ranks pass the same sizes of
   * blocks.
   *
   * @param result this rank's own block of the source, or memory that does not overlap the source
   */
  void reduceScatter(Layout source, Layout result, ElementType type, Reduction reduction);

  /** Starts a {@link #reduceScatter}. */
  Collective startReduceScatter(
      Layout source, Layout result, ElementType type, Reduction reduction);

  /** Makes a group of the ranks that pass the same colour, numbered by key and then by rank. */
  Group split(int colour, int key);

  /**
   * Returns, on every rank, when no message, transfer or collective is in flight in the group, and
   * so no handler is left to start one. A tagged message that waits for its receive has arrived.
   */
  void awaitQuiescence();

  /** Polls the group and its messenger, as {@link Messenger#poll} does. */
  int poll();

  /** Waits for the group and its messenger, as {@link Messenger#waitForEvent} does. */
  boolean waitForEvent(Duration timeout);

  /** The counters, now. */
  GroupStats stats();

  /** Closes as {@link #close} does, but waits for nobody. Idempotent. */
  void abort();

  /**
   * Fails this rank's unfinished collectives. Closing the group that was joined also closes its
   * sub-groups, and waits until the ranks that this one talked to have polled, for at most {@link
   * Option#TIMEOUT}. Idempotent.
   */
  @Override
  void close();
}
