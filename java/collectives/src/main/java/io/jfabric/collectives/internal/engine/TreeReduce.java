package io.jfabric.collectives.internal.engine;

import io.jfabric.collectives.internal.data.Reducer;
import io.jfabric.collectives.internal.data.Shape;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A reduce, up the tree that a broadcast goes down, a fragment at a time. */
final class TreeReduce extends Agreement {
  private final Shape source;

  /** Null on other ranks than the root. */
  private final @Nullable Shape result;

  private final Hierarchy.Tree tree;
  private long nextSegment;

  TreeReduce(GroupImpl group, Shape source, @Nullable Shape result, Reducer reducer, int root) {
    super(group, Call.REDUCE, root, reducer);
    this.source = source;
    this.result = result;
    tree = group.hierarchy.tree(root, true);
    size = source.length();
  }

  /** Adds the children's parts to a rank's own, in a fixed order, and returns where the sum is. */
  static Shape fold(
      Segment segment, List<Integer> children, @Nullable Reducer reducer, Shape own, Shape sum) {
    Shape operand = own;
    // The last child has the fewest ranks below it, and is ready first.
    for (int index = children.size() - 1; index >= 0; index--) {
      segment.reduce(children.get(index), reducer, operand, sum);
      segment.then();
      operand = sum;
    }
    return operand;
  }

  @Override
  void begin(long sequence) {
    requireElements(size);
    if (result != null) {
      requireLength(result, size, "a result");
    }
  }

  @Override
  boolean hasBody() {
    return size > 0;
  }

  @Override
  boolean plan(Segment segment) {
    segment.number = nextSegment++;
    segment.eagerLimit = segment.number == 0 ? EAGER_LIMIT : 0;
    long offset = segment.number * fragment;
    long length = Math.min(fragment, size - offset);
    Shape own = source.range(offset, length);
    if (result != null) {
      Shape sum = result.range(offset, length);
      segment.copy(fold(segment, tree.children(), reducer, own, sum), sum);
    } else {
      Shape sum = tree.children().isEmpty() ? own : segment.buffer(length);
      segment.send(tree.parent(), fold(segment, tree.children(), reducer, own, sum));
    }
    rounds += segment.number == 0 ? segment.rounds : 0;
    return offset + length < size;
  }

  @Override
  IntStream partnersInBody() {
    return IntStream.concat(
        tree.children().stream().mapToInt(child -> child),
        IntStream.of(tree.parent()).filter(parent -> parent != Hierarchy.NOBODY));
  }
}
