package io.jfabric.collectives.internal.engine;

import io.jfabric.WaitStrategy;
import io.jfabric.collectives.internal.data.Shape;
import java.util.List;

/**
 * A small blocking broadcast that goes from ring to ring with nothing in its way. It makes no task,
 * which would cost more than the hop. Whatever else happens is left, untouched, to a {@link
 * Broadcast}; other ranks cannot tell the two apart.
 */
final class InlineBroadcast {
  /** How often it looks for the parent's frame. The messenger is not polled meanwhile. */
  private static final int LOOKS = 512;

  private static final int LOOKS_IF_YIELDING = 16;

  private InlineBroadcast() {}

  /** False if this rank has yet to do its part. */
  static boolean broadcast(GroupImpl group, Shape data, int root, Neighbours neighbours) {
    Schedule schedule = group.schedule;
    long sequence = schedule.nextSequence();
    Link parent = neighbours.parent;
    long bytes = Frame.HEADER + data.length();
    if (!Ring.fits(bytes)
        || !group.world.tuning.isEager(data)
        || !schedule.isClear()
        || Schedule.endsWindow(sequence)
        || (parent != null && (!parent.hasRing() || data.isReadOnly()))) {
      return false;
    }
    List<Link> children = neighbours.children;
    for (int index = 0; index < children.size(); index++) {
      if (!children.get(index).hasRoomInRing(bytes)) {
        return false;
      }
    }
    Frame start = new Frame().reset(Frame.Kind.START, schedule.id, sequence);
    start.root = root;
    start.size = data.length();
    try {
      if (parent != null && !receive(group.world, parent, start, data)) {
        return false;
      }
      start.rounds++;
      start.outgoing = data;
      for (int index = 0; index < children.size(); index++) {
        children.get(index).send(start, null);
      }
    } catch (RuntimeException | Error failed) {
      // The task meets the same failure, and tells the other ranks.
      return false;
    }
    if (parent != null) {
      parent.dropPeeked();
      group.count(parent, data.length(), false);
    }
    schedule.skip();
    return true;
  }

  /** Unpacks the frame that is wanted, if that is the next in the ring, and leaves it there. */
  @SuppressWarnings("ThreadPriorityCheck") // Yielding is what the strategy asks for.
  private static boolean receive(World world, Link parent, Frame wanted, Shape data) {
    boolean yields = world.tuning.waitStrategy == WaitStrategy.YIELD;
    for (int left = yields ? LOOKS_IF_YIELDING : LOOKS; !parent.hasFrameInRing(); left--) {
      if (left == 0) {
        return false;
      }
      if (yields) {
        Thread.yield();
      }
    }
    Frame frame = new Frame();
    if (!parent.peek(frame)
        || frame.kind != wanted.kind
        || frame.flags != wanted.flags
        || frame.group != wanted.group
        || frame.sequence != wanted.sequence
        || frame.root != wanted.root
        || frame.size != wanted.size
        || frame.length != wanted.size) {
      return false;
    }
    frame.copyTo(data);
    wanted.rounds = frame.rounds;
    return true;
  }
}
