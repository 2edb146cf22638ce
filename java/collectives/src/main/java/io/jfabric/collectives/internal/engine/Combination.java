package io.jfabric.collectives.internal.engine;

import io.jfabric.collectives.internal.data.Shape;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Merges every rank's bytes on the way up a tree, and hands the result down. The order of merging
 * depends on the tree alone.
 */
final class Combination extends Task {
  private static final byte[] NOTHING = {};

  private final int code;
  private final Merger merger;
  private final byte[] @Nullable [] parts;
  private byte[] value;
  private boolean sentUp;

  /** Joins two ranks' bytes. */
  @FunctionalInterface
  interface Merger {
    /** The result, which may be the first array; null if the two do not fit together. */
    byte @Nullable [] merge(byte[] mine, byte[] theirs);
  }

  /** The code is the same for the same kind of call. */
  Combination(GroupImpl group, int code, byte[] mine, Merger merger) {
    super(group, group.neighbours(0));
    this.code = code;
    this.merger = merger;
    value = mine;
    parts = new byte[neighbours.children.size()][];
  }

  /** The result, once it is done. */
  byte[] value() {
    return value;
  }

  @Override
  void begin() {}

  /** A failure for lack of heap must not keep it full. */
  @Override
  void withdraw() {
    Arrays.fill(parts, null);
    value = NOTHING;
  }

  @Override
  boolean onFrame(Frame frame, Link from) {
    int child = neighbours.children.indexOf(from);
    if (frame.kind == Frame.Kind.FAIL) {
      fail(Fault.read(frame), from);
    } else if (frame.kind == Frame.Kind.UP && frame.number == code && child >= 0) {
      parts[child] = frame.payload();
    } else if (frame.kind == Frame.Kind.DOWN && sentUp && from.equals(neighbours.parent)) {
      value = frame.payload();
      handDown();
    } else {
      return false;
    }
    return true;
  }

  @Override
  void progress() {
    boolean complete = true;
    for (int child = 0; child < parts.length; child++) {
      if (parts[child] == null) {
        complete = false;
        failIfLost(neighbours.children.get(child));
      }
    }
    Link parent = neighbours.parent;
    if (parent != null) {
      failIfLost(parent);
    }
    if (complete && !sentUp && !isCompleting() && merge()) {
      sentUp = true;
      if (parent == null) {
        handDown();
      } else {
        send(Frame.Kind.UP, parent);
      }
    }
  }

  private void failIfLost(Link link) {
    Fault loss = lossOf(link);
    if (loss != null) {
      fail(loss);
    }
  }

  private boolean merge() {
    for (int child = 0; child < parts.length; child++) {
      byte[] theirs = Objects.requireNonNull(parts[child]);
      byte[] merged = merger.merge(value, theirs);
      if (merged == null) {
        fail(
            Fault.of(
                group.rankOf(neighbours.children.get(child)),
                "passed %s bytes, and rank %s passed %s."
                    .formatted(theirs.length, group.rank(), value.length)));
        return false;
      }
      value = merged;
    }
    return true;
  }

  private void handDown() {
    neighbours.children.forEach(child -> send(Frame.Kind.DOWN, child));
    succeed();
  }

  private void send(Frame.Kind kind, Link to) {
    Frame frame = frame(kind);
    frame.number = code;
    frame.outgoing = Shape.bytes(value);
    to.send(frame, this);
  }
}
