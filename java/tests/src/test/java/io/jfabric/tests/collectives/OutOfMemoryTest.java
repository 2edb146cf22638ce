package io.jfabric.tests.collectives;

import static io.jfabric.tests.collectives.Ranks.assertBlames;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.BackPressureException;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.collectives.Algorithm;
import io.jfabric.collectives.Collective;
import io.jfabric.collectives.Group;
import io.jfabric.collectives.GroupException;
import io.jfabric.collectives.Layout;
import io.jfabric.collectives.Reduction;
import io.jfabric.collectives.internal.data.Extents;
import io.jfabric.collectives.internal.data.Shape;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** Ranks without heap or pool. With four hosts, rank 0 serves 1 and 2, and 2 serves 3. */
class OutOfMemoryTest {
  private static final int MIB = 1 << 20;

  @OnTransports(once = true)
  void rankWithoutHeapFailsTheCollectiveOnAllAndTheGroupGoesOn(Rig rig) {
    Jvm small = rig.newJvm(Launch.java().flags("-Xmx64m", "-Xmn4m"));
    Ranks ranks = new Ranks(rig, "abcd");
    Ranks.Part part =
        group -> {
          // An allreduce takes no heap beside its values.
          sum(group, 34 * MIB);
          // Rank 2 has no room for what the others give it.
          assertBlames(
              2,
              "OutOfMemoryError",
              () -> group.allgather(new byte[group.rank() == 0 ? 70 * MIB : 0]));
          assertSums(group);
          Collective parcel =
              group.rank() == 2
                  ? group.startBroadcastParcel(new byte[34 * MIB], List.of())
                  : group.startReceiveParcel(2, (body, sizes) -> List.of());
          assertBlames(2, "OutOfMemoryError", parcel::await);
          assertSums(group);
        };
    Ranks.awaitAll(
        Stream.of(0, 1, 2, 3)
            .map(
                rank ->
                    rank == 2
                        ? small.start(ranks.task(rank, part))
                        : Ranks.onThread(ranks.task(rank, part)))
            .toList());
  }

  @OnTransports(once = true)
  void errorInABroadcastFailsWhoeverCannotFinishAndIsTheCause(Rig rig) {
    Ranks.withSmallThresholds(rig);
    for (String hosts : List.of("abcd", "aaaa")) {
      new Ranks(rig, hosts)
          .onThreads(
              group -> {
                Error error = new StackOverflowError("made up");
                for (int size : List.of(100, 5000)) {
                  Ranks.verify(group, 0, size, Algorithm.AUTO);
                  Layout data =
                      group.rank() == 2 ? throwing(size, error) : Layout.of(new byte[size]);
                  if (group.rank() == 2) {
                    assertThatThrownBy(() -> group.broadcast(data, 0))
                        .isInstanceOf(GroupException.class)
                        .hasCause(error);
                  } else if (group.rank() == 1 || (group.rank() == 0 && size == 100)) {
                    group.broadcast(data, 0);
                  } else {
                    assertBlames(2, "made up", () -> group.broadcast(data, 0));
                  }
                }
                assertSums(group);
              });
    }
  }

  @OnTransports(once = true)
  void rankThatCannotEvenReportAnErrorLeavesTheGroup(Rig rig) {
    Ranks.withSmallThresholds(rig);
    for (String hosts : List.of("abcd", "aaaa")) {
      new Ranks(rig, hosts)
          .onThreads(
              group -> {
                group.barrier();
                Layout data =
                    group.rank() == 2
                        ? throwing(5000, new Persistent())
                        : Layout.of(new byte[5000]);
                Collective first = group.startBroadcast(data, 0);
                // Rank 2 may have left already, and could then start nothing.
                Collective second = group.rank() >= 2 ? null : group.startBarrier();
                if (group.rank() == 1) {
                  first.await();
                } else {
                  assertBlames(2, "heap is full", first::await);
                }
                assertBlames(2, "has ", second == null ? group::barrier : second::await);
                assertBlames(2, "has ", group::barrier);
              });
    }
  }

  @OnTransports(only = "tcp")
  void rankWhosePoolCannotTakeAMessageFailsTheCollectiveForItsSenderToo(Rig rig) {
    new Ranks(rig, "ab")
        .set(1, Option.POOL_LIMIT, 16L * MIB)
        .onThreads(
            group -> {
              Layout data = Layout.of(new byte[20 * MIB]);
              assertBlames(
                  1,
                  "could not take",
                  () -> group.startBroadcast(data, 0, Algorithm.EAGER).await());
              // Fragments need no such room.
              assertThat(group.allgather(new byte[group.rank() == 0 ? 20 * MIB : 0]).get(0))
                  .hasSize(20 * MIB);
              assertSums(group);
            });
  }

  @OnTransports(once = true)
  void frameThatComesEarlyAndCannotBeKeptFailsItsOwnCollective(Rig rig) {
    CompletableFuture<Boolean> filled = new CompletableFuture<>();
    CompletableFuture<Boolean> sent = new CompletableFuture<>();
    new Ranks(rig, "ab")
        .set(1, Option.POOL_LIMIT, 16L * MIB)
        .onThreads(
            group -> {
              group.barrier();
              Layout data = Layout.of(new byte[3000]);
              if (group.rank() == 0) {
                Ranks.until(group, filled::isDone);
                group.broadcast(data, 0);
                group.peer(1).flush().await();
                sent.complete(true);
              } else {
                List<Region> all = fillPool(group, 3000 + 48);
                filled.complete(true);
                Ranks.until(group, sent::isDone);
                all.forEach(Region::close);
                assertBlames(1, "pool.limit", () -> group.broadcast(data, 0));
              }
              assertSums(group);
            });
  }

  @OnTransports(once = true)
  void rootThatCannotReadWhatItPublishesFailsEveryRankOfItsHost(Rig rig) {
    new Ranks(rig, "aaa")
        .onThreads(
            group -> {
              Region closed = group.messenger().allocate(100);
              closed.close();
              assertBlames(0, "closed", () -> group.publish(closed, 0));
              try (Region shared = group.publish(Ranks.data(group, 0, 100, 1), 0)) {
                Pattern.assertHolds(shared, 1);
              }
            });
  }

  private static void sum(Group group, int bytes) {
    group.allreduce(new long[bytes / Long.BYTES], Reduction.SUM);
  }

  private static void assertSums(Group group) {
    long[] values = {1};
    group.allreduce(values, Reduction.SUM);
    assertThat(values).containsExactly(group.size());
  }

  private static List<Region> fillPool(Group group, int size) {
    List<Region> all = new ArrayList<>();
    try {
      while (true) {
        all.add(group.messenger().allocate(size));
      }
    } catch (BackPressureException full) {
      return all;
    }
  }

  private static Layout throwing(int size, Error error) {
    return new Shape(size) {
      @Override
      public void copy(long from, long length, Object buffer, long at, boolean pack) {
        throw error;
      }

      @Override
      public Shape range(long from, long length) {
        return (Shape) throwing((int) length, error);
      }

      @Override
      protected void addTo(Extents extents, boolean exact) {}
    };
  }

  /** As when the heap stays full for a while: the first tries to describe it fail too. */
  private static final class Persistent extends OutOfMemoryError {
    private static final long serialVersionUID = 1L;

    private int tries;

    @Override
    public String getMessage() {
      if (tries++ == 0) {
        throw new OutOfMemoryError("again");
      }
      return "the heap is full";
    }
  }
}
