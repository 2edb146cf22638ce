package io.jfabric.collectives.internal.engine;

import io.jfabric.collectives.GroupOptions;
import io.jfabric.collectives.internal.data.Reducer;
import io.jfabric.collectives.internal.data.Shape;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * How every collective but a broadcast opens: with a small allreduce, by recursive doubling. Its
 * hops are the same whatever the call and the size, and every rank's result depends on every other
 * rank. So ranks that disagree always meet, and all fail. By itself it is a barrier.
 */
class Agreement extends Schedule {
  /** The largest transfer of a body that does not wait for its receive. */
  static final long EAGER_LIMIT = 32 << 10;

  final long fragment;

  /** What the call combines with, if it is a reduction. */
  final @Nullable Reducer reducer;

  /** What all ranks must pass: a size, and a digest of the sizes of its blocks. */
  long size;

  int digest;

  /** What the opening reduces, in place. */
  Shape payload = Shape.EMPTY;

  Agreement(GroupImpl group, Call call, int root, @Nullable Reducer reducer) {
    super(group, call, group.agreementHops(), root);
    this.reducer = reducer;
    fragment = group.world.tuning.fragment;
  }

  /**
   * The member so far ahead of another in a circle. In a power of two, it is the one that differs
   * in those bits: that is the opening's partner, in both directions, so it takes half the
   * connections.
   */
  static int ahead(int member, int distance, int members) {
    return Integer.bitCount(members) == 1
        ? member ^ (Math.abs(distance) & (members - 1))
        : Math.floorMod(member + distance, members);
  }

  /** Up each team's tree, between the leaders, and down again. */
  static Hop[] hops(GroupImpl group) {
    Hierarchy ranks = group.hierarchy;
    Hierarchy.Tree team = ranks.teamTree();
    List<Hop> hops = new ArrayList<>();
    team.children().forEach(child -> hops.add(new Hop(group.link(child), Action.COMBINE)));
    int me = ranks.team();
    // Leaders beyond the last power of two hand their part to one before it.
    int power = Integer.highestOneBit(ranks.teams());
    if (team.parent() != Hierarchy.NOBODY || me >= power) {
      Link above =
          group.link(team.parent() != Hierarchy.NOBODY ? team.parent() : ranks.leader(me - power));
      hops.addAll(List.of(new Hop(above, Action.SEND), new Hop(above, Action.REPLACE)));
    } else {
      Link extra = me + power < ranks.teams() ? group.link(ranks.leader(me + power)) : null;
      if (extra != null) {
        hops.add(new Hop(extra, Action.COMBINE));
      }
      for (int distance = 1; distance < power; distance *= 2) {
        Link other = group.link(ranks.leader(me ^ distance));
        hops.addAll(List.of(new Hop(other, Action.SEND), new Hop(other, Action.COMBINE)));
      }
      if (extra != null) {
        hops.add(new Hop(extra, Action.SEND));
      }
    }
    team.children().forEach(child -> hops.add(new Hop(group.link(child), Action.SEND)));
    return hops.toArray(Hop[]::new);
  }

  @Override
  void begin(long sequence) {}

  @Override
  final void write(Frame open) {
    open.flags = Frame.WAITS;
    open.key = signature();
    open.size = size;
    open.number = (int) fragment;
    open.detail = digest;
    open.outgoing = payload;
  }

  /** Of two ranks that disagree, both name the higher. */
  @Override
  final void check(Frame open, Link from) {
    boolean sameCall = open.key == signature();
    if (sameCall
        && open.size == size
        && open.number == fragment
        && open.detail == digest
        && open.length == payload.length()) {
      return;
    }
    int other = group.rankOf(from);
    int higher = Math.max(other, group.rank());
    int lower = Math.min(other, group.rank());
    if (sameCall && open.size != size) {
      throw Fault.ofSizes(other, open.size, group.rank(), size).raise();
    } else if (sameCall && open.number != fragment) {
      throw Fault.of(
              higher,
              "has another %s than rank %s. Set the same on every rank."
                  .formatted(GroupOptions.FRAGMENT_SIZE, lower))
          .raise();
    } else if (sameCall && open.detail != digest) {
      throw Fault.of(higher, "passed other sizes of blocks than rank " + lower + ".").raise();
    }
    throw Fault.of(higher, Fault.DISAGREES).raise();
  }

  @Override
  final void read(Frame open, Hop hop) {
    rounds++;
    if (open.length == 0) {
      return;
    }
    if (hop.action() == Action.REPLACE) {
      open.copyTo(payload);
    } else {
      payloadReducer().reduce(open.memory(), open.start, payload, payload, 0, open.length, true);
    }
    group.count(hop.link(), reducer == null ? 0 : open.length, 0);
  }

  Reducer payloadReducer() {
    return Objects.requireNonNull(reducer);
  }

  /** Fails the collective on all ranks, unless a layout has as many bytes as it must. */
  final void requireLength(Shape given, long wanted, String what) {
    if (given.length() != wanted) {
      throw wrongSize("%s bytes for %s of %s.".formatted(given.length(), what, wanted));
    }
  }

  final void requireElements(long length) {
    if (reducer != null && length % reducer.type.bytes() != 0) {
      throw wrongSize(
          "%s bytes, which are no whole elements of %s.".formatted(length, reducer.type));
    }
  }

  final void requireBlocks(Shape all) {
    if (!all.dividesInto(group.size())) {
      throw wrongSize(
          "%s bytes, which are not one block for each of %s ranks. See Layout.split."
              .formatted(all.length(), group.size()));
    }
  }

  private RuntimeException wrongSize(String what) {
    return Fault.of(group.rank(), "passed " + what).raise();
  }

  @SuppressWarnings("EnumOrdinal") // A golden test pins the orders.
  private long signature() {
    long how = reducer == null ? 0 : reducer.type.ordinal() << 8 | reducer.how.ordinal() << 16;
    return (call.ordinal() | how) << 32 | root;
  }
}
