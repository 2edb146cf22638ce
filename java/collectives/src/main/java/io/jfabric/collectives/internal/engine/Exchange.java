package io.jfabric.collectives.internal.engine;

import io.jfabric.collectives.ElementType;
import io.jfabric.collectives.Reduction;
import io.jfabric.collectives.internal.data.Reducer;
import io.jfabric.collectives.internal.data.Shape;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Gather, scatter and all-to-all. Each block goes straight to its rank, and so crosses a host's
 * link once: in turn k, a rank sends to the one k ahead, and receives from the one k behind. The
 * opening finds the least and the largest block. If all are equal and small, and the ranks many,
 * the blocks travel together instead, in ⌈log₂ n⌉ rounds.
 */
final class Exchange extends Agreement {
  private static final int LEAST_RANKS_TO_BUNDLE = 8;
  private static final long LARGEST_BUNDLED = 1 << 10;

  /** Null on other ranks than the root, where a gather has no result and a scatter no source. */
  private final @Nullable Shape source;

  private final @Nullable Shape result;
  private final int ranks;
  private final int me;

  /** The largest block, and the negative of the least: this rank's, and then the group's. */
  private final long[] extremes = {0, -Long.MAX_VALUE};

  /** Each rank's, where the source or the result is divided. */
  private List<Shape> sourceBlocks = List.of();

  private List<Shape> resultBlocks = List.of();
  private boolean inPlace = true;
  private int turn = 1;
  private long nextFragment;

  Exchange(GroupImpl group, Call call, @Nullable Shape source, @Nullable Shape result, int root) {
    super(group, call, root, null);
    this.source = source;
    this.result = result;
    ranks = group.size();
    me = group.rank();
    payload = Shape.array(extremes);
  }

  @Override
  void begin(long sequence) {
    if (source != null && call != Call.GATHER) {
      requireBlocks(source);
      sourceBlocks = source.blocks(ranks);
    }
    if (result != null && call != Call.SCATTER) {
      requireBlocks(result);
      resultBlocks = result.blocks(ranks);
    }
    for (int other = 0; other < ranks; other++) {
      note(blockFor(other));
      note(blockFrom(other));
    }
    Shape own = blockFor(me);
    if (own != null) {
      requireLength(own, Objects.requireNonNull(blockFrom(me)).length(), "its block");
    }
  }

  @Override
  Reducer payloadReducer() {
    return group.world.reducers.get(ElementType.LONG, Reduction.MAX);
  }

  @Override
  boolean hasBody() {
    return extremes[0] > 0;
  }

  /**
   * Blocks that take no buffers can have more in flight, which hides a rendezvous's round trips.
   */
  @Override
  int depth() {
    return inPlace ? 4 * super.depth() : super.depth();
  }

  @Override
  boolean plan(Segment segment) {
    if (!bundles()) {
      return planTurn(segment);
    }
    segment.eagerLimit = EAGER_LIMIT;
    if (call == Call.ALL_TO_ALL) {
      planBruck(segment);
    } else {
      planBinomial(segment);
    }
    rounds += segment.rounds;
    return false;
  }

  /**
   * Before the opening has completed, it does not know whether the blocks are bundled. In an
   * all-to-all it need not: no rank completes without this one, and each passes a failure on.
   */
  @Override
  IntStream partnersInBody() {
    IntStream powers = IntStream.iterate(1, distance -> distance < ranks, distance -> 2 * distance);
    IntStream near = powers.flatMap(distance -> IntStream.of(at(distance), at(-distance)));
    if (call == Call.ALL_TO_ALL || me == root) {
      return bundles() && (call == Call.ALL_TO_ALL || position == opening.length)
          ? near
          : IntStream.range(0, ranks);
    }
    return bundles() ? IntStream.concat(near, IntStream.of(root)) : IntStream.of(root);
  }

  private void note(@Nullable Shape block) {
    if (block != null) {
      extremes[0] = Math.max(extremes[0], block.length());
      extremes[1] = Math.max(extremes[1], -block.length());
      inPlace &= block.grain() == block.length();
    }
  }

  private boolean isUniform() {
    return extremes[0] == -extremes[1];
  }

  private boolean bundles() {
    return isUniform()
        && ranks >= LEAST_RANKS_TO_BUNDLE
        && extremes[0] <= Math.min(LARGEST_BUNDLED, fragment / ranks);
  }

  private @Nullable Shape blockFor(int other) {
    if (call == Call.GATHER) {
      return other == root ? source : null;
    }
    return source == null ? null : sourceBlocks.get(other);
  }

  private @Nullable Shape blockFrom(int other) {
    if (call == Call.SCATTER) {
      return other == root ? result : null;
    }
    return result == null ? null : resultBlocks.get(other);
  }

  private int at(int distance) {
    return ahead(me, distance, ranks);
  }

  /** One fragment each way. The last turn is the rank's own block. */
  private boolean planTurn(Segment segment) {
    while (turn < ranks && blockFor(at(turn)) == null && blockFrom(at(-turn)) == null) {
      turn++;
    }
    Shape out = blockFor(at(turn));
    Shape in = blockFrom(at(-turn));
    long offset = nextFragment * fragment;
    segment.number = (long) turn << 32 | nextFragment;
    segment.direct = true;
    // What all ranks send early to one adds up to a fragment.
    segment.eagerLimit = offset == 0 ? Math.min(EAGER_LIMIT, fragment / ranks) : 0;
    if (turn < ranks) {
      move(segment, at(-turn), in, offset, false);
      move(segment, at(turn), out, offset, true);
      rounds += offset == 0 ? 1 : 0;
    } else if (out != null && in != null) {
      segment.copy(fragmentOf(out, offset), fragmentOf(in, offset));
    }
    nextFragment++;
    if (offset + fragment
        >= Math.max(out == null ? 0 : out.length(), in == null ? 0 : in.length())) {
      turn++;
      nextFragment = 0;
    }
    return turn <= ranks;
  }

  private void move(Segment segment, int other, @Nullable Shape block, long offset, boolean sends) {
    if (block == null || (offset > 0 && offset >= block.length())) {
      return;
    }
    // Unless the opening has shown that they agree, the two first compare their sizes in a frame.
    if (offset == 0
        && !isUniform()
        && block.length() > group.link(other).eagerLimit(segment.eagerLimit)) {
      (sends ? segment.send(other, Shape.EMPTY) : segment.receive(other, Shape.EMPTY)).blockSize =
          block.length();
    }
    Shape part = fragmentOf(block, offset);
    (sends ? segment.send(other, part) : segment.receive(other, part)).blockSize = block.length();
  }

  private Shape fragmentOf(Shape block, long offset) {
    return block.range(offset, Math.min(fragment, block.length() - offset));
  }

  /** Bruck's all-to-all: a block goes to the rank i ahead by one hop for each bit of i. */
  private void planBruck(Segment segment) {
    long length = extremes[0];
    Shape spare = segment.buffer(2L * ranks * length);
    Shape[] places = new Shape[ranks];
    for (int ahead = 0; ahead < ranks; ahead++) {
      places[ahead] = Objects.requireNonNull(blockFor(at(ahead)));
    }
    segment.copy(places[0], Objects.requireNonNull(blockFrom(me)));
    for (int bit = 1; bit < ranks; bit *= 2) {
      List<Shape> out = new ArrayList<>();
      List<Shape> in = new ArrayList<>();
      for (int ahead = bit; ahead < ranks; ahead = (ahead + 1) | bit) {
        out.add(places[ahead]);
        // A block on its way alternates between two places, so that no round overwrites its sends.
        int side = Integer.bitCount(ahead & (bit - 1)) & 1;
        places[ahead] =
            ahead < 2 * bit
                ? Objects.requireNonNull(blockFrom(at(-ahead)))
                : spare.range((side * (long) ranks + ahead) * length, length);
        in.add(places[ahead]);
      }
      segment.send(at(bit), Shape.join(out));
      segment.receive(at(-bit), Shape.join(in));
      segment.thenAll();
    }
  }

  /** A binomial tree: the rank i ahead of the root carries as many blocks as i's lowest bit. */
  private void planBinomial(Segment segment) {
    long length = extremes[0];
    int ahead = ahead(me, -root, ranks);
    int span = me == root ? ranks : Math.min(Integer.lowestOneBit(ahead), ranks - ahead);
    int parent = at(-Integer.lowestOneBit(ahead));
    boolean gathers = call == Call.GATHER;
    Shape own = Objects.requireNonNull(gathers ? source : result);
    Shape carried =
        me == root
            ? Shape.join(
                IntStream.range(0, ranks)
                    .mapToObj(each -> gathers ? blockFrom(at(each)) : blockFor(at(each)))
                    .toList())
            : segment.buffer(span * length);
    if (gathers) {
      segment.copy(own, carried.range(0, length));
    } else if (me != root) {
      segment.receive(parent, carried);
      segment.then();
    }
    for (int child = Integer.highestOneBit(span - 1); child > 0; child /= 2) {
      Shape below = carried.range(child * length, Math.min(child, span - child) * length);
      if (gathers) {
        segment.receive(at(child), below);
      } else {
        segment.send(at(child), below);
      }
    }
    segment.then();
    if (!gathers) {
      segment.copy(carried.range(0, length), own);
    } else if (me != root) {
      segment.send(parent, carried);
    }
  }
}
