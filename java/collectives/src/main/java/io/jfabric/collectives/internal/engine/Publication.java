package io.jfabric.collectives.internal.engine;

import io.jfabric.Access;
import io.jfabric.CancelledException;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.TimedOutException;
import io.jfabric.collectives.Algorithm;
import io.jfabric.collectives.Layout;
import io.jfabric.collectives.internal.data.Shape;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * Broadcasts between the hosts' leaders into files in shared memory, which every rank then maps.
 */
final class Publication {
  /** The head, the data, and a barrier each after filling and after mapping. */
  private static final int COLLECTIVES = 4;

  private final GroupImpl group;
  private final int root;
  private @Nullable Region mapping;

  Publication(GroupImpl group, int root) {
    this.group = group;
    this.root = root;
  }

  Region run(@Nullable Slice data) {
    Slice source = group.rank() == root ? Objects.requireNonNull(data, "data") : null;
    // The layout refuses a GPU's memory, before the other ranks hear of it.
    long[] head = {
      source == null ? 0 : Layout.of(source).length(), ThreadLocalRandom.current().nextLong()
    };
    long first = group.queue.nextSequence();
    int leader = group.hierarchy.leaderOf(group.rank(), root);
    try {
      group.broadcast(Layout.of(head), root);
      return spread(head, leader, source);
    } catch (RuntimeException | Error thrown) {
      if (group.queue.nextSequence() == first + 1 && !group.queue.isClosed()) {
        int from = leader == group.rank() ? root : group.rank();
        group.forfeit(thrown, group.broadcast(Shape.EMPTY, from, leaders(), Algorithm.EAGER));
      }
      group.forfeitRest(first, COLLECTIVES, thrown);
      throw thrown;
    }
  }

  private Schedule.Hop[] leaders() {
    return group.hopsDown(group.hierarchy.tree(root, false));
  }

  private Region spread(long[] head, int leader, @Nullable Slice source) {
    // Hosts that only pose as such share one /dev/shm.
    long name = head[1] + leader;
    try {
      agree(() -> fill(leader == group.rank(), name, head[0], source));
      agree(() -> mapping = group.world.home.map(SharedFile.path(name), Access.READ));
      return Objects.requireNonNull(mapping);
    } catch (RuntimeException | Error failed) {
      if (mapping != null) {
        mapping.close();
      }
      throw failed;
    } finally {
      SharedFile.delete(name);
    }
  }

  private void fill(boolean leads, long name, long size, @Nullable Slice source) {
    Schedule.Hop[] leaders = leaders();
    if (!leads) {
      group.finish(
          group.submit(
              new Task(group.broadcast(Shape.EMPTY, group.rank(), leaders, Algorithm.EAGER))));
      return;
    }
    Region file;
    try {
      file = SharedFile.create(group.world.home, name, size);
    } catch (RuntimeException | Error noRoom) {
      Task hopeless = new Task(group.broadcast(Shape.EMPTY, root, leaders, Algorithm.EAGER));
      hopeless.failBy(noRoom);
      group.finish(group.submit(hopeless));
      return;
    }
    try (file) {
      Shape data = Shape.whole(source == null ? file : source);
      Task spread = group.submit(new Task(group.broadcast(data, root, leaders, Algorithm.AUTO)));
      try {
        if (source != null) {
          file.putBytes(0, source, 0, size);
        }
      } finally {
        group.finish(spread);
      }
    }
  }

  /** Takes a step, and then a barrier that fails on every rank if the step has failed on one. */
  private void agree(Runnable step) {
    try {
      step.run();
    } catch (CancelledException | TimedOutException givenUp) {
      group.forfeit(givenUp);
      throw givenUp;
    } catch (RuntimeException | Error thrown) {
      throw group.forfeit(thrown).toException();
    }
    group.barrier();
  }
}
