package io.jfabric.collectives.internal.engine;

import io.jfabric.CancelledException;
import io.jfabric.FabricException;
import io.jfabric.PeerLostException;
import io.jfabric.collectives.internal.data.Shape;
import io.jfabric.messaging.Operation;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * One end of a move of bytes between two ranks. Both ends know the size, and so choose the same
 * way.
 *
 * <pre>
 * small                      DATA, which is kept if it comes early
 * else, on one host          READY from the receiver, which chooses between
 *                              DATA for each slot of its shared staging buffer, and
 *                              the messenger's rendezvous, which copies across processes if it can
 * else                       the messenger's rendezvous
 * </pre>
 */
abstract class Transfer extends Segment.Step {
  final Segment segment;
  final Task task;
  final Link link;
  final long key;
  final Shape data;

  /** The size of the whole block that it is part of, if the ranks have not agreed on that. */
  long blockSize;

  /** The bytes that have moved in frames. */
  long moved;

  boolean begun;
  @Nullable Operation operation;

  Transfer(Segment segment, Link link, long key, Shape data) {
    this.segment = segment;
    this.task = segment.task;
    this.link = link;
    this.key = key;
    this.data = data;
  }

  /** Whether it has begun and waits for this frame. */
  abstract boolean awaits(Frame frame, Link from);

  abstract void take(Frame frame);

  /** Does what can be done now, with a rank that has not failed; true if it has completed. */
  abstract boolean move();

  @Override
  final boolean advance() {
    if (!task.hasDropped(link) && move()) {
      return true;
    }
    if (!task.givesUpOn(link)) {
      return false;
    }
    withdraw();
    return operation == null || operation.isFinished();
  }

  final boolean isEager() {
    return data.length() <= link.eagerLimit(segment.eagerLimit);
  }

  final Frame frame(Frame.Kind kind) {
    Frame frame = task.frame(kind);
    frame.key = key;
    frame.size = blockSize;
    return frame;
  }

  /** Negative, and as good as unique. Ranks that disagree on the size do not match. */
  final long tag() {
    return Long.MIN_VALUE | (mix(mix(mix(task.group.queue.id) + task.sequence) + blockSize) + key);
  }

  final void start(Operation started) {
    operation = started;
    task.hold(started, () -> {});
  }

  /** Whether the operation is done. A rank that is lost, or gives up, says why by itself. */
  final boolean isDone(Operation started) {
    FabricException failure = started.failure();
    boolean explained =
        failure instanceof CancelledException || failure instanceof PeerLostException;
    if (failure != null && !explained && link.peer.isOpen()) {
      throw failure;
    }
    return failure == null && started.isFinished();
  }

  final void withdraw() {
    if (operation != null && !operation.isFinished() && !operation.cancel()) {
      operation.deadline(Duration.ZERO);
    }
  }

  /** The finalizer of SplitMix64. */
  static long mix(long value) {
    long mixed = (value ^ (value >>> 30)) * 0xbf58476d1ce4e5b9L;
    mixed = (mixed ^ (mixed >>> 27)) * 0x94d049bb133111ebL;
    return mixed ^ (mixed >>> 31);
  }
}
