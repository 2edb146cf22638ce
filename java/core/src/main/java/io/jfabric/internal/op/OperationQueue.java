package io.jfabric.internal.op;

import org.jspecify.annotations.Nullable;

/** Operations in order, linked through their own fields. Each is in at most one queue. */
public final class OperationQueue {
  private @Nullable Operation first;
  private @Nullable Operation last;
  private int size;

  public @Nullable Operation first() {
    return first;
  }

  public int size() {
    return size;
  }

  public boolean isEmpty() {
    return size == 0;
  }

  public void add(Operation op) {
    assert op.queue == null && op.live;
    op.queue = this;
    op.previous = last;
    if (last == null) {
      first = op;
    } else {
      last.next = op;
    }
    last = op;
    size++;
  }

  void remove(Operation op) {
    if (op.previous == null) {
      first = op.next;
    } else {
      op.previous.next = op.next;
    }
    if (op.next == null) {
      last = op.previous;
    } else {
      op.next.previous = op.previous;
    }
    op.queue = null;
    op.previous = null;
    op.next = null;
    size--;
  }
}
