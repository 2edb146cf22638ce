package io.jfabric.collectives.internal.engine;

import io.jfabric.collectives.Algorithm;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one rank does in one collective, for a {@link Task} to carry out. It has two parts.
 *
 * <pre>
 * opening   hop, hop, ...                  one small frame each, in order; all that small calls need
 * body      segment 0: round, round, ...   a round is sends, receives and reductions at the same time
 *           segment 1: round, round, ...   a few segments are under way, and each has its own buffers
 *           ...
 * </pre>
 *
 * <p>All ranks start their segments in the order of the numbers. So the lowest one that has not
 * completed everywhere is under way on every rank that has a part in it, and nothing deadlocks.
 */
abstract class Schedule {
  final GroupImpl group;
  final Call call;
  Hop[] opening;
  int root;
  int rounds;

  /** The next hop of the opening; -1 before {@link #begin}. */
  int position = -1;

  /** The collectives. The order is the wire's. */
  enum Call {
    BROADCAST,
    BARRIER,
    ALLREDUCE,
    REDUCE,
    REDUCE_SCATTER,
    ALLGATHER,
    GATHER,
    SCATTER,
    ALL_TO_ALL,
    SPLIT
  }

  /** What a hop does with the opening's payload. */
  enum Action {
    SEND,
    COMBINE,
    REPLACE
  }

  record Hop(Link link, Action action) {}

  Schedule(GroupImpl group, Call call, Hop[] opening, int root) {
    this.group = group;
    this.call = call;
    this.opening = opening;
    this.root = root;
  }

  /** Runs before the first hop. */
  abstract void begin(long sequence);

  /** Fills in the frame of a hop that sends. */
  abstract void write(Frame open);

  /** Raises a {@link Fault} unless a frame of the opening fits this call. */
  abstract void check(Frame open, Link from);

  /** Takes the frame of a hop that receives. */
  abstract void read(Frame open, Hop hop);

  /** Whether segments follow. It is known when the opening has completed. */
  boolean hasBody() {
    return false;
  }

  /** Adds the steps of the next segment; false if it is the last. */
  boolean plan(Segment segment) {
    return false;
  }

  /** How many segments are under way at a time. Ranks need not agree on that. */
  int depth() {
    return group.world.tuning.depth;
  }

  /** Runs when all segments have completed. */
  void end(Task task) {}

  /** The ranks that may wait for this one in the body. */
  IntStream partnersInBody() {
    return IntStream.empty();
  }

  /** Whether it may start. */
  boolean isReady() {
    return true;
  }

  /** Whether the rank's failure leaves the others to be served. */
  boolean tolerates(Link link) {
    return false;
  }

  /** A lost link that the opening waits for; null if there is none. */
  @Nullable Link lostInOpening() {
    Link awaited = opening[position].link;
    return awaited.loss() == null ? null : awaited;
  }

  Algorithm algorithm() {
    return hasBody() ? Algorithm.PIPELINE : Algorithm.EAGER;
  }

  /** All that must hear of a failure. */
  final List<Link> partners() {
    return Stream.concat(
            Stream.of(opening).map(Hop::link),
            partnersInBody().filter(rank -> rank != group.rank()).mapToObj(group::link))
        .distinct()
        .toList();
  }
}
