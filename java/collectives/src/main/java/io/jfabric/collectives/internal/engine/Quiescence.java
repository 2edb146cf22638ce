package io.jfabric.collectives.internal.engine;

import io.jfabric.TimedOutException;
import io.jfabric.collectives.Reduction;
import io.jfabric.internal.text.Units;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import io.jfabric.zerocopy.ZeroCopy;
import java.util.ArrayList;
import java.util.List;

/**
 * Waves of flushes, each ended by an allreduce. If no rank sent anything, or had anything under
 * way, from the start of one wave to the end of the next, then nothing was in flight between them.
 */
final class Quiescence {
  private final GroupImpl group;
  private final World world;
  private final ZeroCopy transfers;
  private long sentBefore;
  private boolean wasIdle;

  Quiescence(GroupImpl group) {
    this.group = group;
    world = group.world;
    transfers = ZeroCopy.of(world.messenger);
  }

  void await() {
    long end = System.nanoTime() + Units.nanos(world.reactor.timeout());
    while (true) {
      boolean quiet;
      try {
        quiet = wave();
      } catch (RuntimeException | Error thrown) {
        group.forfeit(thrown);
        throw thrown;
      }
      int[] verdict = {quiet ? 0 : 1, System.nanoTime() - end > 0 ? 1 : 0};
      group.allreduce(verdict, Reduction.MAX);
      if (verdict[0] == 0) {
        return;
      }
      if (verdict[1] != 0) {
        throw new TimedOutException(
            "The group has not become quiet within "
                + Units.duration(world.reactor.timeout())
                + ".");
      }
    }
  }

  /** Whether this rank has been quiet since the last wave began. */
  private boolean wave() {
    // Polling first lets a rank that has no peers run its callbacks.
    world.poll();
    long atStart = sent();
    boolean idle = isIdle();
    List<Operation> flushes = peers().stream().map(Peer::flush).toList();
    world.pollUntil(
        () -> flushes.stream().allMatch(Operation::isFinished), world.reactor.timeout());
    boolean quiet =
        wasIdle
            && idle
            && isIdle()
            && sent() == sentBefore
            && flushes.stream().allMatch(Operation::isFinished);
    sentBefore = atStart;
    wasIdle = idle;
    return quiet;
  }

  private boolean isIdle() {
    return transfers.pending() == 0 && !group.queue.isBusy();
  }

  /** The messages to the group's ranks, without the frames of collectives. */
  private long sent() {
    return peers().stream().mapToLong(peer -> peer.stats().messagesSent()).sum()
        - world.links.values().stream()
            .filter(link -> link.peer.isOpen() && group.rankOf(link) >= 0)
            .mapToLong(link -> link.framesPosted)
            .sum();
  }

  /** Every peer that is not known to be outside the group. */
  private List<Peer> peers() {
    List<Peer> peers = new ArrayList<>(world.messenger.peers());
    peers.removeIf(peer -> !peer.isOpen());
    world.links.values().stream()
        .filter(link -> group.rankOf(link) < 0)
        .forEach(link -> peers.remove(link.peer));
    return peers;
  }
}
