package io.jfabric.collectives;

import io.jfabric.Option;
import io.jfabric.collectives.internal.join.JoinSpec;
import java.time.Duration;

/** A group's settings, which are set as every {@link Option} is. Immutable. */
public final class GroupOptions {
  /** This process's rank. */
  public static final Option<Integer> RANK =
      Option.count(
          "group.rank",
          -1,
          JoinSpec.MOST_RANKS,
          "-1",
          "This process's rank, which is its index in the group. If -1, it is taken from"
              + " the launcher's environment variables.");

  /** The number of ranks. */
  public static final Option<Integer> SIZE =
      Option.count(
          "group.size",
          0,
          JoinSpec.MOST_RANKS,
          "0",
          "The number of processes (ranks) in the group. If 0, it is taken from the"
              + " launcher's environment variables.");

  /** Where the ranks meet. */
  public static final Option<String> RENDEZVOUS =
      Option.text(
          "group.rendezvous",
          "",
          "Where the ranks meet: the host:port at which rank 0 listens or, on one host,"
              + " file:PATH. If empty, it is taken from the launcher's environment variables.");

  /** The limit of joining. */
  public static final Option<Duration> JOIN_TIMEOUT =
      Option.duration(
          "group.join.timeout", 1, "2m", "How long a rank waits for the other ranks to join.");

  /** A name in place of the host's own identity. */
  public static final Option<String> HOST =
      Option.text(
          "group.host",
          "",
          "A name for this rank's host. Ranks with the same name are treated as sharing a"
              + " host. If empty, that is detected.");

  /** The rack's label. */
  public static final Option<String> RACK =
      Option.text("group.rack", "", "A label for the host's rack, which a broadcast enters once.");

  /** The size of a fragment of the collectives other than broadcast. */
  public static final Option<Long> FRAGMENT_SIZE =
      Option.size(
          "group.fragment-size",
          1 << 10,
          64 << 20,
          "1M",
          "The size of a fragment of any collective but a broadcast; the same on all ranks.");

  /** The algorithm of broadcasts that name none. */
  public static final Option<Algorithm> BROADCAST_ALGORITHM =
      Option.choice(
          "group.broadcast.algorithm", Algorithm.class, "auto", "How a root broadcasts its data.");

  /** The largest eager broadcast. */
  public static final Option<Long> BROADCAST_EAGER_LIMIT =
      Option.size(
          "group.broadcast.eager-limit",
          0,
          1 << 20,
          "32K",
          "The largest broadcast that goes in one message.");

  /** The smallest zero-copy broadcast. */
  public static final Option<Long> BROADCAST_ZERO_COPY_FROM =
      Option.size(
          "group.broadcast.zero-copy-from",
          0,
          Long.MAX_VALUE,
          "128K",
          "The size from which a broadcast between hosts goes from buffer to buffer, unless scattered.");

  /** The size of a pipelined fragment. */
  public static final Option<Long> BROADCAST_FRAGMENT_SIZE =
      Option.size(
          "group.broadcast.fragment-size",
          1 << 10,
          64 << 20,
          "512K",
          "The size of a fragment of a pipelined broadcast.");

  /** The size of a zero-copy fragment. */
  public static final Option<Long> BROADCAST_ZERO_COPY_FRAGMENT_SIZE =
      Option.size(
          "group.broadcast.zero-copy-fragment-size",
          1 << 10,
          64 << 20,
          "1M",
          "The size of a fragment of a zero-copy broadcast.");

  /** The depth of the pipeline. */
  public static final Option<Integer> BROADCAST_DEPTH =
      Option.count(
          "group.broadcast.depth",
          1,
          64,
          "4",
          "How many fragments of a collective a rank has in flight.");

  /** The bound on collectives that hold working memory. */
  public static final Option<Integer> BROADCAST_BANKS =
      Option.count(
          "group.broadcast.banks",
          1,
          64,
          "4",
          "How many of a group's collectives may move fragments at a time; later ones wait.");

  private GroupOptions() {}
}
