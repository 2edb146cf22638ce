package io.jfabric.netty;

import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Turns in order, each at most once. It never allocates, so a full heap loses no turn. */
final class TurnQueue {
  private @Nullable Node first;
  private @Nullable Node last;
  private int size;

  /** A turn's place in one queue. */
  static final class Node {
    private final Turn turn;
    private @Nullable Node next;
    private boolean queued;

    Node(Turn turn) {
      this.turn = turn;
    }
  }

  int size() {
    return size;
  }

  boolean isEmpty() {
    return size == 0;
  }

  void add(Node node) {
    if (!node.queued) {
      node.queued = true;
      if (last == null) {
        first = node;
      } else {
        last.next = node;
      }
      last = node;
      size++;
    }
  }

  Turn remove() {
    Node node = Objects.requireNonNull(first);
    first = node.next;
    last = first == null ? null : last;
    node.next = null;
    node.queued = false;
    size--;
    return node.turn;
  }

  /** The action may add turns. */
  void forEach(Consumer<Turn> action) {
    for (Node node = first; node != null; node = node.next) {
      action.accept(node.turn);
    }
  }
}
