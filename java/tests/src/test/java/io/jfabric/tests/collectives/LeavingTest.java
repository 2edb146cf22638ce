package io.jfabric.tests.collectives;

import static io.jfabric.tests.collectives.Ranks.assertBlames;
import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Fabric;
import io.jfabric.MemoryStats;
import io.jfabric.Region;
import io.jfabric.collectives.Algorithm;
import io.jfabric.collectives.Collective;
import io.jfabric.collectives.Group;
import io.jfabric.collectives.Layout;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Peer;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import io.jfabric.tests.messaging.Duo;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** What stays when a rank, a collective or a sub-group has gone: all that was done, and no more. */
class LeavingTest {
  private static final int MIB = 1 << 20;

  @OnTransports(together = true)
  void broadcastsThatWereDoneReachAPausedRankAfterTheRootExits(Rig rig) {
    Jvm root = rig.newJvm(Launch.java());
    Ranks ranks = new Ranks(rig, rig.transport().endsWith("shm") ? "aa" : "ab");
    // Fewer than a window, so none is acknowledged.
    List<Integer> sizes = Stream.iterate(8, size -> size + 530).limit(60).toList();
    var unused =
        root.start(
            ranks.task(
                0,
                group -> {
                  group.barrier();
                  group.barrier();
                  sizes.forEach(size -> group.broadcast(Layout.of(Pattern.bytes(size, size)), 0));
                  System.out.println("all done");
                  System.exit(0);
                }));
    Ranks.Part sleeper =
        group -> {
          group.barrier();
          group.barrier();
          Polling.until(() -> root.process().output().contains("all done"), Suite.seconds(3));
          Polling.until(() -> !root.process().isAlive(), Suite.seconds(1));
          for (int size : sizes) {
            byte[] data = new byte[size];
            group.broadcast(Layout.of(data), 0);
            assertThat(data).isEqualTo(Pattern.bytes(size, size));
          }
          Ranks.until(group, () -> !root.process().isAlive());
        };
    Ranks.awaitAll(List.of(Ranks.onThread(ranks.task(1, sleeper))));
  }

  @OnTransports(only = "tcp", together = true)
  void memoryThatAKilledRankHeldComesBack(Rig rig) {
    rig.set(MessengerOptions.RECONNECT_TIMEOUT, Suite.seconds(1));
    Jvm victim = rig.newJvm(Launch.java());
    Ranks ranks = new Ranks(rig, rig.transport().startsWith("ofi") ? "ab" : "aa");
    var unused =
        victim.start(
            ranks.task(
                1,
                group -> {
                  group.barrier();
                  startBothWays(group, group.messenger().allocate(32 * MIB));
                  Ranks.until(
                      group,
                      () ->
                          group.stats().bytesFromOtherHosts() + group.stats().bytesFromThisHost()
                              > 0);
                  System.out.println("in the middle");
                  Thread.sleep(Long.MAX_VALUE);
                }));
    Ranks.Part survivor =
        group -> {
          Fabric fabric = group.messenger().rails().get(0).fabric();
          group.barrier();
          try (Region memory = group.messenger().allocate(32 * MIB)) {
            List<Collective> all = startBothWays(group, memory);
            Ranks.until(group, () -> victim.process().output().contains("in the middle"));
            victim.process().kill();
            all.forEach(each -> assertBlames(1, "is lost", each::await));
          }
          group.close();
          Duo.pollUntil(() -> fabric.memoryStats().heldBytes() == 0, group.messenger());
          group.messenger().close();
          assertThat(fabric.memoryStats()).returns(0L, MemoryStats::openRegions);
        };
    Ranks.awaitAll(List.of(Ranks.onThread(ranks.task(0, survivor))));
  }

  @OnTransports(only = "tcp")
  void fragmentsOfFailedBroadcastsDoNotStayWithTheirReceiver(Rig rig) {
    new Ranks(rig, "ab")
        .onThreads(
            group -> {
              for (int round = 0; round < 12; round++) {
                Layout data = Layout.of(new byte[MIB + group.rank()]);
                assertBlames(1, "a broadcast of", () -> group.broadcast(data, 0));
              }
              Ranks.verify(group, 0, MIB, Algorithm.PIPELINE);
              Peer other = group.peer(1 - group.rank());
              Ranks.until(group, () -> other.bufferedBytes() == 0);
              group.barrier();
            });
  }

  @OnTransports(once = true)
  void rankThatClosesOnlyASubGroupIsNamedInItsNextCollective(Rig rig) {
    new Ranks(rig, "aabb")
        .onThreads(
            group -> {
              try (Group part = group.split(0, 0)) {
                if (group.rank() != 3) {
                  assertBlames(3, "has left", part::barrier);
                }
              }
              group.barrier();
            });
  }

  @OnTransports(once = true)
  void rankWhoseConnectionIsAbortedHereIsLostOnBothSides(Rig rig) {
    rig.set(MessengerOptions.RECONNECT_TIMEOUT, Suite.seconds(1));
    new Ranks(rig, "ab")
        .onThreads(
            group -> {
              group.barrier();
              Collective waiting = group.startBroadcast(Layout.of(new byte[8]), 1 - group.rank());
              if (group.rank() == 1) {
                group.peer(0).abort();
              }
              assertBlames(1 - group.rank(), "is lost", waiting::await);
            });
  }

  @OnTransports(once = true)
  void closedSubGroupsAreForgotten(Rig rig) {
    new Ranks(rig, "ab")
        .onThreads(
            group -> {
              WeakReference<Group> first = new WeakReference<>(splitAndClose(group));
              for (int round = 0; round < 100; round++) {
                splitAndClose(group);
              }
              System.gc();
              assertThat(first.get()).isNull();
            });
  }

  @OnTransports(once = true)
  void nextGroupOnTheHostRemovesTheFilesOfKilledRanksAndNoOthers(Rig rig) {
    Jvm victim = rig.newJvm(Launch.java());
    Ranks ranks = new Ranks(rig, "aa");
    CompletableFuture<Boolean> checked = new CompletableFuture<>();
    var unused =
        victim.start(
            ranks.task(
                0,
                group -> {
                  group.peer(1);
                  System.out.println("has a ring");
                  Thread.sleep(Long.MAX_VALUE);
                }));
    // It never polls, so it never learns of the ring.
    CompletableFuture<Boolean> deaf =
        Ranks.onThread(
            ranks.task(
                1,
                group -> {
                  checked.get();
                  group.abort();
                }));
    try {
      victim.process().awaitOutput("has a ring");
      Path ring = mappedRing(victim.process().pid());
      new Ranks(rig, "a").onThreads(group -> {});
      assertThat(ring).exists();

      victim.process().kill();
      new Ranks(rig, "a").onThreads(group -> {});

      assertThat(ring.getParent()).isDirectoryNotContaining("glob:" + ring + "*");
    } finally {
      checked.complete(true);
    }
    deaf.join();
  }

  private static List<Collective> startBothWays(Group group, Region memory) {
    return List.of(
        group.startBroadcast(Layout.of(memory.slice(0, 12 * MIB)), 0, Algorithm.ZERO_COPY),
        group.startBroadcast(Layout.of(memory.slice(12 * MIB, 12 * MIB)), 1, Algorithm.ZERO_COPY),
        group.startBroadcast(Layout.of(memory.slice(24 * MIB, 8 * MIB)), 0, Algorithm.PIPELINE));
  }

  private static Group splitAndClose(Group group) {
    try (Group part = group.split(0, 0)) {
      part.barrier();
      return part;
    }
  }

  private static Path mappedRing(long pid) {
    try (Stream<String> maps = Files.lines(Path.of("/proc/" + pid + "/maps"))) {
      String line = maps.filter(each -> each.contains("jfabric-group-")).findAny().orElseThrow();
      return Path.of(line.substring(line.indexOf("/dev/shm/")));
    } catch (IOException failed) {
      throw new AssertionError(failed);
    }
  }
}
