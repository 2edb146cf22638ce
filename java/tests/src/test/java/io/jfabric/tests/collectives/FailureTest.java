package io.jfabric.tests.collectives;

import static io.jfabric.tests.collectives.Ranks.assertBlames;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.CancelledException;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.WaitStrategy;
import io.jfabric.collectives.Algorithm;
import io.jfabric.collectives.Collective;
import io.jfabric.collectives.Group;
import io.jfabric.collectives.GroupStats;
import io.jfabric.collectives.Layout;
import io.jfabric.collectives.Reduction;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Peer;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** Ranks that disagree, leave or die. With four hosts, rank 0 serves 1 and 2, and 2 serves 3. */
class FailureTest {
  @OnTransports(only = "tcp")
  void sizeMismatchFailsWhoeverCannotFinishAndTheGroupGoesOn(Rig rig) {
    Ranks.withSmallThresholds(rig);
    for (String hosts : List.of("abcd", "aaaa")) {
      new Ranks(rig, hosts)
          .onThreads(
              group -> {
                for (int size : List.of(100, 5000, 100_000)) {
                  for (int error : List.of(-1, 1)) {
                    Region data = Ranks.data(group, 0, size + (group.rank() == 2 ? error : 0), 1);
                    if (group.rank() == 1 || (group.rank() == 0 && size == 100)) {
                      group.broadcast(data, 0);
                      Pattern.assertHolds(data, 1);
                    } else {
                      assertBlames(2, "a broadcast of " + size, () -> group.broadcast(data, 0));
                    }
                    Ranks.verify(group, 0, size, Algorithm.AUTO);
                  }
                }
                long[] values = new long[group.rank() == 3 ? 2 : 1];
                assertBlames(3, "passed 16 bytes", () -> group.allreduce(values, Reduction.SUM));
                group.barrier();
              });
    }
  }

  @OnTransports(once = true)
  void mistakesInAFastSequenceOnOneHostFailOnlyTheirOwnBroadcast(Rig rig) {
    new Ranks(rig.set(Option.WAIT, WaitStrategy.YIELD), "aaaa")
        .onThreads(
            group -> {
              Region closed = group.messenger().allocate(8);
              Layout gone = Layout.of(closed);
              closed.close();
              // None of the mistakes falls on a 64th call, which is acknowledged.
              for (int call = 0; call < 640; call++) {
                long[] value = {group.rank() == 0 ? call : -1};
                Layout data = Layout.of(value);
                if (call % 16 == 4 && group.rank() >= 2) {
                  Layout mine = group.rank() == 2 ? Layout.of(new long[2]) : data;
                  assertBlames(2, "passed 16 bytes", () -> group.broadcast(mine, 0));
                } else if (call % 16 == 8 && group.rank() >= 2) {
                  Layout mine = group.rank() == 2 ? gone : data;
                  assertBlames(2, "closed", () -> group.broadcast(mine, 0));
                } else if (call % 16 == 12) {
                  Layout mine = group.rank() == 0 ? gone : data;
                  assertBlames(0, "closed", () -> group.broadcast(mine, 0));
                } else {
                  group.broadcast(data, 0);
                  assertThat(value[0]).isEqualTo(call);
                }
              }
            });
  }

  @OnTransports(once = true)
  void differentCallsFailInsteadOfHanging(Rig rig) {
    new Ranks(rig, "ab")
        .onThreads(
            group -> {
              Reduction how = Reduction.values()[group.rank()];
              assertBlames(1, "another collective", () -> group.allreduce(new int[1], how));
              Layout data = Layout.of(new byte[8]);
              assertThatThrownBy(
                      () -> group.startBroadcast(data, group.rank(), Algorithm.PIPELINE).await())
                  .hasMessageContaining("another root");
              group.barrier();
            });
  }

  @OnTransports(once = true)
  void rankThatFailsByItselfIsNamed(Rig rig) {
    new Ranks(rig, "abcd")
        .onThreads(
            group -> {
              Region data = Ranks.data(group, 0, 1 << 20, 1);
              Layout layout = Layout.of(data);
              if (group.rank() == 0) {
                data.close();
              }
              assertBlames(0, "closed", () -> group.broadcast(layout, 0));
              Region fresh = group.messenger().allocate(1 << 20);
              Collective parcel =
                  group.rank() == 0
                      ? group.startBroadcastParcel(new byte[0], List.of(fresh))
                      : group.startReceiveParcel(
                          0, (body, lengths) -> group.rank() == 2 ? List.of() : List.of(fresh));
              if (group.rank() == 1) {
                parcel.await();
              } else {
                assertBlames(2, "no place for the parcel", parcel::await);
              }
            });
  }

  @OnTransports(once = true)
  void interruptedRankFailsItsCollectiveForAllAndTheGroupGoesOn(Rig rig) {
    new Ranks(rig, "ab")
        .onThreads(
            group -> {
              Region data = Ranks.data(group, 0, 8 << 20, 1);
              if (group.rank() == 0) {
                Thread.currentThread().interrupt();
                assertThatThrownBy(() -> group.broadcast(data, 0))
                    .isInstanceOf(CancelledException.class);
                assertThat(Thread.interrupted()).isTrue();
              } else {
                assertBlames(0, "interrupted", () -> group.broadcast(data, 0));
              }
              Ranks.verify(group, 0, 8 << 20, Algorithm.AUTO);
            });
  }

  @OnTransports(once = true)
  void callOfSeveralCollectivesThatFailsEarlyOnOneRankKeepsTheRanksInStep(Rig rig) {
    List<CompletableFuture<Boolean>> gaveUp =
        List.of(new CompletableFuture<>(), new CompletableFuture<>());
    new Ranks(rig, "ab")
        .onThreads(
            group -> {
              Region data = Ranks.data(group, 0, 100, 1);
              List<Runnable> calls =
                  List.of(() -> group.allgather(new byte[3]), () -> group.publish(data, 0));
              for (int index = 0; index < calls.size(); index++) {
                Runnable call = calls.get(index);
                group.barrier();
                if (group.rank() == 1) {
                  Thread.currentThread().interrupt();
                  assertThatThrownBy(call::run).isInstanceOf(CancelledException.class);
                  assertThat(Thread.interrupted()).isTrue();
                  gaveUp.get(index).complete(true);
                } else {
                  Ranks.until(group, gaveUp.get(index)::isDone);
                  assertBlames(1, "interrupted", call);
                }
                int[] sum = {1};
                group.allreduce(sum, Reduction.SUM);
                assertThat(sum).containsExactly(2);
              }
            });
  }

  @OnTransports(once = true)
  void allToAllRefusesLayoutsThatShareAByte(Rig rig) {
    new Ranks(rig, "a")
        .onThreads(
            group -> {
              int[] array = new int[4];
              Region memory = group.messenger().allocate(64);
              Layout even = Layout.strided(memory, 0, 4, 8, 16);
              for (List<Layout> pair :
                  List.of(
                      List.of(Layout.of(array), Layout.of(array)),
                      List.of(Layout.of(memory.slice(0, 32)), Layout.of(memory.slice(31, 32))),
                      List.of(even, Layout.strided(memory, 7, 4, 8, 16).split(32)))) {
                assertThatThrownBy(() -> group.allToAll(pair.get(0), pair.get(1)))
                    .isInstanceOf(IllegalArgumentException.class)
                    .hasMessageContaining("overlap");
              }
              group.allToAll(even, Layout.strided(memory, 8, 4, 8, 16));
              group.allToAll(Layout.of(array).slice(0, 8), Layout.of(array).slice(8, 8));
            });
  }

  @OnTransports(once = true)
  void slowRankNeverTakesTheNextBroadcastsBytesForThoseOfAFailedOne(Rig rig) {
    CompletableFuture<Boolean> verified = new CompletableFuture<>();
    CompletableFuture<Boolean> stopped = new CompletableFuture<>();
    CompletableFuture<Boolean> overwritten = new CompletableFuture<>();
    new Ranks(rig, "aa")
        .onThreads(
            group -> {
              Region lost = Ranks.data(group, 0, 100_000, 1);
              Region next = Ranks.data(group, 0, 100_000, 2);
              Ranks.verify(group, 0, 100_000, Algorithm.PIPELINE);
              if (group.rank() == 0) {
                verified.complete(true);
                stopped.get();
                Thread.currentThread().interrupt();
                assertThatThrownBy(() -> group.broadcast(lost, 0))
                    .isInstanceOf(CancelledException.class);
                assertThat(Thread.interrupted()).isTrue();
                Collective second = group.startBroadcast(Layout.of(next), 0);
                overwritten.complete(true);
                second.await();
              } else {
                while (!verified.isDone()) {
                  group.waitForEvent(Duration.ofMillis(1)); // Its acknowledgement may be queued.
                }
                Collective first = group.startBroadcast(Layout.of(lost), 0);
                stopped.complete(true);
                overwritten.get();
                assertBlames(0, "interrupted", first::await);
                group.broadcast(next, 0);
              }
              Pattern.assertHolds(next, 2);
            });
  }

  @OnTransports(once = true)
  void rankThatLeavesEarlyIsNamed(Rig rig) {
    rig.set(MessengerOptions.RECONNECT_TIMEOUT, Suite.millis(500));
    new Ranks(rig, "aabb")
        .onThreads(
            group -> {
              group.barrier();
              if (group.rank() != 2) {
                assertThatThrownBy(group::barrier)
                    .hasMessageContaining("Rank 2 has left the group");
              }
            });
  }

  @OnTransports(only = "tcp", seconds = 180)
  void killedRankIsNamedByEveryRankThatCannotFinish(Rig rig) {
    rig.set(MessengerOptions.RECONNECT_TIMEOUT, Suite.seconds(1));
    Jvm victim = rig.newJvm(Launch.java());
    Ranks ranks = new Ranks(rig, rig.transport().startsWith("ofi") ? "abcd" : "aaaa");
    Ranks.Part survivor =
        group -> {
          Group living = group.split(0, 0);
          Region data = Ranks.data(group, 0, 32 << 20, 1);
          if (group.rank() == 1) {
            group.broadcast(data, 0);
            Pattern.assertHolds(data, 1);
          } else {
            assertBlames(2, "is lost", () -> group.broadcast(data, 0));
          }
          assertBlames(2, "is lost", group::barrier);
          assertBlames(2, "is lost", () -> group.broadcast(data.slice(0, 8), 2));
          assertBlames(
              2, "is lost", () -> group.startBroadcastFromAny(Layout.of(data), false).await());
          for (Case each : Case.all(4, 1, 20_000)) {
            if (each.call() != Case.Call.BROADCAST) {
              assertBlames(2, "is lost", () -> each.play(group));
            }
          }
          Ranks.verify(living, 2, 1 << 20, Algorithm.AUTO);
          living.barrier();
        };
    var unused =
        victim.start(
            ranks.task(
                2,
                group -> {
                  group.split(1, 0);
                  group.startBroadcast(Layout.of(Ranks.data(group, 0, 32 << 20, 1)), 0);
                  GroupStats stats = group.stats();
                  while (stats.bytesFromOtherHosts() + stats.bytesFromThisHost() < 1000) {
                    group.waitForEvent(Suite.patience());
                    stats = group.stats();
                  }
                  System.out.println("in the middle");
                  Thread.sleep(Long.MAX_VALUE);
                }));
    List<CompletableFuture<Boolean>> others =
        Stream.of(0, 1, 3).map(rank -> Ranks.onThread(ranks.task(rank, survivor))).toList();
    victim.process().awaitOutput("in the middle");
    victim.process().kill();
    Ranks.awaitAll(others);
  }

  @OnTransports(once = true, seconds = 120)
  void rankThatVanishesAmidTheFragmentsFailsEveryRankThatNeedsIt(Rig rig) {
    Ranks.withSmallThresholds(rig).set(MessengerOptions.RECONNECT_TIMEOUT, Suite.millis(500));
    for (String hosts : List.of("abcd", "aaaa")) {
      new Ranks(rig, hosts)
          .onThreads(
              world -> {
                // A group for each, so that all are under way when rank 2 goes.
                List<Case.Call> calls =
                    List.of(Case.Call.ALLREDUCE, Case.Call.ALLGATHER, Case.Call.ALL_TO_ALL);
                List<Group> groups = calls.stream().map(call -> world.split(0, 0)).toList();
                List<Collective> all = new ArrayList<>();
                for (int index = 0; index < calls.size(); index++) {
                  Case each = new Case(calls.get(index), 4, 300_000, false, index);
                  all.add(each.start(groups.get(index)).handle());
                }
                if (world.rank() == 2) {
                  Ranks.until(world, () -> groups.stream().anyMatch(FailureTest::hasFragments));
                  world.messenger().peers().forEach(Peer::abort);
                  world.abort();
                } else {
                  all.forEach(each -> assertBlames(2, "Rank 2", each::await));
                }
              });
    }
  }

  @OnTransports(once = true)
  void rootWhoseBroadcastsEndAtOnceLearnsOfADeath(Rig rig) {
    rig.set(MessengerOptions.RECONNECT_TIMEOUT, Suite.seconds(1));
    for (String hosts : List.of("aa", "ab")) {
      Jvm victim = rig.newJvm(Launch.java());
      Ranks ranks = new Ranks(rig, hosts);
      Ranks.Part idler =
          group -> {
            group.barrier();
            Ranks.until(group, () -> false);
          };
      Ranks.Part root =
          group -> {
            group.barrier();
            victim.process().kill();
            Layout data = Layout.of(new long[1]);
            assertBlames(1, "is lost", () -> Polling.repeat(() -> group.broadcast(data, 0)));
          };
      var unused = victim.start(ranks.task(1, idler));
      Ranks.awaitAll(List.of(Ranks.onThread(ranks.task(0, root))));
    }
  }

  private static boolean hasFragments(Group group) {
    return group.stats().bytesFromOtherHosts() + group.stats().bytesFromThisHost() > 0;
  }
}
