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
  private final Team team;
  private final int root;
  private @Nullable Region mapping;

  Publication(Team team, int root) {
    this.team = team;
    this.root = root;
  }

  Region run(@Nullable Slice data) {
    Slice source = team.rank() == root ? Objects.requireNonNull(data, "data") : null;
    long[] head = {source == null ? 0 : source.length(), ThreadLocalRandom.current().nextLong()};
    team.broadcast(Layout.of(head), root);
    int leader = team.hierarchy.leaderOf(team.rank(), root);
    // Hosts that only pose as such share one /dev/shm.
    long name = head[1] + leader;
    try {
      agree(() -> fill(leader == team.rank(), name, head[0], source));
      agree(() -> mapping = team.world.home.map(SharedFile.path(name), Access.READ));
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
    Neighbours leaders = team.connect(team.hierarchy.tree(root, false));
    if (!leads) {
      team.finish(team.submit(team.broadcast(Shape.EMPTY, team.rank(), leaders, Algorithm.EAGER)));
      return;
    }
    Region file;
    try {
      file = SharedFile.create(team.world.home, name, size);
    } catch (RuntimeException | Error noRoom) {
      Broadcast hopeless = team.broadcast(Shape.EMPTY, root, leaders, Algorithm.EAGER);
      hopeless.failBy(noRoom);
      team.finish(team.submit(hopeless));
      return;
    }
    try (file) {
      Shape data = Shape.whole(source == null ? file : source);
      Broadcast spread = team.submit(team.broadcast(data, root, leaders, Algorithm.AUTO));
      try {
        if (source != null) {
          file.putBytes(0, source, 0, size);
        }
      } finally {
        team.finish(spread);
      }
    }
  }

  /** Takes a step, and then a barrier that fails on every rank if the step has failed on one. */
  private void agree(Runnable step) {
    try {
      step.run();
    } catch (CancelledException | TimedOutException givenUp) {
      team.forfeit(givenUp);
      throw givenUp;
    } catch (RuntimeException | Error thrown) {
      throw team.forfeit(thrown).toException();
    }
    team.barrier();
  }
}
