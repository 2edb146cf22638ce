package io.jfabric.collectives.internal.engine;

import io.jfabric.collectives.internal.data.Reducer;
import io.jfabric.collectives.internal.data.Shape;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Reduce-scatter and allgather, and a large allreduce as the one after the other. The teams'
 * leaders stand in a circle, and each owns one block of a segment. In a reduce-scatter each halves
 * the blocks that it still carries, rounding up, and passes the far half on; an allgather runs the
 * same rounds backwards. For any n leaders that takes ⌈log₂ n⌉ rounds, and each sends n - 1 blocks.
 *
 * <pre>
 * n = 5, blocks counted from a leader's own   carries    sends to          adds what arrives to
 *                                             0 1 2 3 4  3 ahead: 3 4      0 1
 *                                             0 1 2      2 ahead: 2        0
 *                                             0 1        1 ahead: 1        0
 * </pre>
 */
final class Circulant extends Agreement {
  /** Up to here, an allreduce is all opening. */
  private static final long SMALL = 8 << 10;

  private static final int CACHE_LINE = 64;

  private final Shape source;
  private final Shape result;
  private final Hierarchy ranks;

  /** Each rank's, of a reduce-scatter's source or an allgather's result. */
  private List<Shape> rankBlocks = List.of();

  private long segments;
  private long nextSegment;

  Circulant(GroupImpl group, Call call, Shape source, Shape result, @Nullable Reducer reducer) {
    super(group, call, 0, reducer);
    this.source = source;
    this.result = result;
    ranks = group.hierarchy;
  }

  @Override
  void begin(long sequence) {
    if (call == Call.ALLREDUCE) {
      size = source.length();
      requireElements(size);
      requireLength(result, size, "a result");
      if (size <= SMALL && size <= fragment) {
        if (source != result) {
          source.copyTo(result);
        }
        payload = result;
        return;
      }
    } else {
      Shape all = call == Call.REDUCE_SCATTER ? source : result;
      size = all.length();
      requireBlocks(all);
      rankBlocks = all.blocks(group.size());
      for (Shape block : rankBlocks) {
        long length = block.length();
        requireElements(length);
        digest = (int) Transfer.mix(digest + length);
      }
      long own = rankBlocks.get(group.rank()).length();
      requireLength(call == Call.REDUCE_SCATTER ? result : source, own, "its block");
    }
    segments = (size + segmentSize() - 1) / segmentSize();
  }

  @Override
  boolean hasBody() {
    return segments > 0;
  }

  @Override
  boolean plan(Segment segment) {
    segment.number = nextSegment++;
    // No rank can run ahead in an allreduce, so its early frames are bounded too.
    segment.eagerLimit = segment.number == 0 || call == Call.ALLREDUCE ? EAGER_LIMIT : 0;
    segment.direct = call == Call.ALLGATHER;
    switch (call) {
      case ALLREDUCE -> allreduce(segment);
      case REDUCE_SCATTER -> reduceScatter(segment);
      default -> allgather(segment);
    }
    rounds += segment.number == 0 ? segment.rounds : 0;
    return nextSegment < segments;
  }

  @Override
  IntStream partnersInBody() {
    if (!leads()) {
      return IntStream.of(leader(0));
    }
    return IntStream.concat(
        IntStream.of(ranks.members(ranks.team())),
        IntStream.of(carried())
            .skip(1)
            .flatMap(distance -> IntStream.of(leader(distance), leader(-distance))));
  }

  /** The largest transfer between leaders is half a segment. */
  private long segmentSize() {
    return 2 * fragment;
  }

  private void allreduce(Segment segment) {
    long offset = segment.number * segmentSize();
    long length = Math.min(segmentSize(), size - offset);
    Hierarchy.Tree team = ranks.teamTree();
    Shape sum = result.range(offset, length);
    Shape own = source.range(offset, length);
    own = TreeReduce.fold(segment, team.children(), reducer, own, sum);
    if (leads()) {
      long[] bounds = new long[ranks.teams() + 1];
      for (int index = 1; index < bounds.length; index++) {
        long even = length * index / ranks.teams();
        bounds[index] = Math.min(length, (even + CACHE_LINE - 1) & -CACHE_LINE);
      }
      halve(segment, own, sum, bounds);
      redouble(segment, sum, bounds);
    } else {
      segment.send(team.parent(), own);
      segment.then();
    }
    passDown(segment, sum);
  }

  private void reduceScatter(Segment segment) {
    long[] bounds = new long[ranks.teams() + 1];
    Hierarchy.Tree team = ranks.teamTree();
    Shape own = pieces(segment, bounds);
    Shape mine = pieceOf(result, segment);
    Shape sum = leads() || !team.children().isEmpty() ? segment.buffer(own.length()) : own;
    own = TreeReduce.fold(segment, team.children(), reducer, own, sum);
    if (!leads()) {
      segment.send(team.parent(), own);
      segment.then();
      segment.receive(leader(0), mine);
      return;
    }
    halve(segment, own, sum, bounds);
    // In place, the result overwrites what the first round sends.
    segment.thenAll();
    long at = bounds[ranks.team()];
    for (int member : ranks.members(ranks.team())) {
      Shape piece = sum.range(at, pieceOf(rankBlocks.get(member), segment).length());
      if (member == group.rank()) {
        segment.copy(piece, mine);
      } else {
        segment.send(member, piece);
      }
      at += piece.length();
    }
  }

  private void allgather(Segment segment) {
    long[] bounds = new long[ranks.teams() + 1];
    Shape all = pieces(segment, bounds);
    if (leads()) {
      for (int member : ranks.members(ranks.team())) {
        Shape piece = pieceOf(rankBlocks.get(member), segment);
        if (member == group.rank()) {
          segment.copy(pieceOf(source, segment), piece);
        } else {
          segment.receive(member, piece);
        }
      }
      segment.then();
      redouble(segment, all, bounds);
    } else {
      segment.send(leader(0), pieceOf(source, segment));
      segment.then();
    }
    passDown(segment, all);
  }

  /** Leaves this leader's block of the reduction in the sum. */
  private void halve(Segment segment, Shape own, Shape sum, long[] bounds) {
    int[] carried = carried();
    if (carried.length == 1) {
      segment.copy(own, sum);
    }
    for (int round = 1; round < carried.length; round++) {
      int kept = carried[round];
      int passed = carried[round - 1] - kept;
      Shape operand = round == 1 ? own : sum;
      segment.send(leader(kept), blocks(operand, bounds, kept, passed));
      segment.reduce(
          leader(-kept),
          reducer,
          blocks(operand, bounds, 0, passed),
          blocks(sum, bounds, 0, passed));
      if (round == 1 && kept > passed) {
        segment.copy(blocks(own, bounds, passed, 1), blocks(sum, bounds, passed, 1));
      }
      segment.then();
    }
  }

  /** Spreads each leader's block to all. */
  private void redouble(Segment segment, Shape all, long[] bounds) {
    int[] carried = carried();
    for (int round = carried.length - 1; round > 0; round--) {
      int held = carried[round];
      int passed = carried[round - 1] - held;
      segment.send(leader(-held), blocks(all, bounds, 0, passed));
      segment.receive(leader(held), blocks(all, bounds, held, passed));
      segment.then();
    }
  }

  private void passDown(Segment segment, Shape data) {
    Hierarchy.Tree team = ranks.teamTree();
    if (!leads()) {
      segment.receive(team.parent(), data);
    }
    segment.then();
    team.children().forEach(child -> segment.send(child, data));
  }

  /** How many blocks a leader carries at first, and after each round. */
  private int[] carried() {
    int[] carried = new int[1 + Integer.SIZE - Integer.numberOfLeadingZeros(ranks.teams() - 1)];
    carried[0] = ranks.teams();
    for (int round = 1; round < carried.length; round++) {
      carried[round] = (carried[round - 1] + 1) / 2;
    }
    return carried;
  }

  /** So many blocks, from one that is counted from this leader's. */
  private Shape blocks(Shape all, long[] bounds, int first, int count) {
    int from = ahead(ranks.team(), first, ranks.teams());
    from &= Integer.bitCount(ranks.teams()) == 1 ? -count : -1;
    int beyond = from + count - ranks.teams();
    Shape head = all.range(bounds[from], bounds[from + count - Math.max(0, beyond)] - bounds[from]);
    return beyond <= 0 ? head : Shape.join(List.of(head, all.range(0, bounds[beyond])));
  }

  /** The segment's piece of each rank's block, team by team. It notes where each team's end. */
  private Shape pieces(Segment segment, long[] bounds) {
    List<Shape> pieces = new ArrayList<>(group.size());
    for (int team = 0; team < ranks.teams(); team++) {
      bounds[team + 1] = bounds[team];
      for (int member : ranks.members(team)) {
        Shape piece = pieceOf(rankBlocks.get(member), segment);
        pieces.add(piece);
        bounds[team + 1] += piece.length();
      }
    }
    return Shape.join(pieces);
  }

  /** Each segment takes the same share of every block. */
  private Shape pieceOf(Shape block, Segment segment) {
    long share = ((block.length() + segments - 1) / segments + Long.BYTES - 1) & -Long.BYTES;
    long offset = Math.min(block.length(), segment.number * share);
    return block.range(offset, Math.min(share, block.length() - offset));
  }

  private boolean leads() {
    return leader(0) == group.rank();
  }

  private int leader(int distance) {
    return ranks.leader(ahead(ranks.team(), distance, ranks.teams()));
  }
}
