package io.jfabric.collectives.internal.engine;

import io.jfabric.WaitStrategy;

/**
 * Takes a blocking call through its opening from ring to ring, while nothing is in its way. That
 * needs no {@link Task}, which would cost more than a hop. A task goes on from wherever this stops;
 * other ranks cannot tell the two apart.
 */
final class InlineOpening {
  /** How often it looks for a frame. The messenger is not polled meanwhile. */
  private static final int LOOKS = 512;

  private static final int LOOKS_IF_YIELDING = 16;

  private InlineOpening() {}

  /** True if the collective has completed. The group must have no other under way. */
  static boolean run(Schedule schedule, Frame frame) {
    TaskQueue queue = schedule.group.queue;
    long sequence = queue.nextSequence();
    schedule.begin(sequence);
    for (schedule.position = 0; schedule.position < schedule.opening.length; schedule.position++) {
      Schedule.Hop hop = schedule.opening[schedule.position];
      Link link = hop.link();
      if (hop.action() == Schedule.Action.SEND) {
        schedule.write(frame.reset(Frame.Kind.OPEN, queue.id, sequence));
        if (!link.sendByRing(frame)) {
          return false;
        }
      } else if (awaitFrame(link, schedule.group.world.tuning)
          && link.peek(frame)
          && frame.kind == Frame.Kind.OPEN
          && frame.group == queue.id
          && frame.sequence == sequence) {
        schedule.check(frame, link);
        schedule.read(frame, hop);
        link.dropPeeked();
      } else {
        return false;
      }
    }
    return !schedule.hasBody();
  }

  @SuppressWarnings("ThreadPriorityCheck") // Yielding is what the strategy asks for.
  private static boolean awaitFrame(Link link, Tuning tuning) {
    boolean yields = tuning.waitStrategy == WaitStrategy.YIELD;
    for (int left = yields ? LOOKS_IF_YIELDING : LOOKS; !link.hasFrameInRing(); left--) {
      if (left == 0 || !link.hasRing()) {
        return false;
      }
      if (yields) {
        Thread.yield();
      }
    }
    return true;
  }
}
