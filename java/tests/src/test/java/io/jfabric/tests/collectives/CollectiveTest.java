package io.jfabric.tests.collectives;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Region;
import io.jfabric.collectives.Algorithm;
import io.jfabric.collectives.Collective;
import io.jfabric.collectives.Group;
import io.jfabric.collectives.Layout;
import io.jfabric.collectives.Member;
import io.jfabric.collectives.Reduction;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import io.jfabric.zerocopy.ZeroCopy;
import io.jfabric.zerocopy.ZeroCopyOptions;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;

/** The other collectives, sub-groups and quiescence. */
class CollectiveTest {
  @OnTransports(once = true)
  void splitThatMeetsAnAllgatherNamesTheOtherRank(Rig rig) {
    new Ranks(rig, "ab")
        .onThreads(
            group -> {
              Ranks.assertBlames(
                  1,
                  "has called another collective",
                  group.rank() == 0 ? () -> group.split(0, 0) : () -> group.allgather(new byte[8]));
            });
  }

  @OnTransports
  void ranksGatherAndReduce(Rig rig) {
    new Ranks(rig, rig.transport().endsWith("sockets") ? "ab" : "abaCD")
        .onThreads(
            group -> {
              int me = group.rank();
              List<byte[]> all = group.allgather(Pattern.bytes(me * 20_000, me));
              assertThat(all).hasSize(group.size());
              for (int rank = 0; rank < group.size(); rank++) {
                assertThat(all.get(rank)).isEqualTo(Pattern.bytes(rank * 20_000, rank));
              }
              int last = group.size() - 1;
              int sum = last * group.size() / 2;
              Map<Reduction, List<Integer>> results =
                  Map.of(
                      Reduction.SUM, List.of(sum, -sum),
                      Reduction.MIN, List.of(0, -last),
                      Reduction.MAX, List.of(last, 0));
              for (Reduction how : Reduction.values()) {
                int a = results.get(how).get(0);
                int b = results.get(how).get(1);
                int[] ints = {me, -me};
                long[] longs = {(long) me << 40, -me};
                float[] floats = {me / 2f, -me};
                double[] doubles = {me / 4d, -me};
                group.allreduce(ints, how);
                group.allreduce(longs, how);
                group.allreduce(floats, how);
                group.allreduce(doubles, how);
                assertThat(ints).containsExactly(a, b);
                assertThat(longs).containsExactly((long) a << 40, b);
                assertThat(floats).containsExactly(a / 2f, b);
                assertThat(doubles).containsExactly(a / 4d, b);
              }
            });
  }

  @OnTransports(once = true)
  void nobodyLeavesABarrierBeforeAllHaveCome(Rig rig) {
    AtomicInteger come = new AtomicInteger();
    new Ranks(rig, "aabbc")
        .onThreads(
            group -> {
              for (int round = 1; round <= 20; round++) {
                LockSupport.parkNanos(round % group.size() == group.rank() ? 5_000_000 : 0);
                come.incrementAndGet();
                group.barrier();
                assertThat(come.get()).isGreaterThanOrEqualTo(round * group.size());
              }
            });
  }

  @OnTransports(once = true)
  void ranksLearnTheTopologyAndConnectOnlyWhenTheyTalk(Rig rig) {
    AtomicInteger looked = new AtomicInteger();
    new Ranks(rig, "abaCC")
        .onThreads(
            group -> {
              assertThat(group.member(2))
                  .extracting(Member::rank, Member::process, Member::host, Member::rack)
                  .containsExactly(2, 0, 0, "lower");
              assertThat(group.member(4))
                  .extracting(Member::rank, Member::process, Member::host, Member::rack)
                  .containsExactly(4, 0, 3, "upper");
              assertThat(group.messenger().peers()).isEmpty();
              looked.incrementAndGet();
              assertThat(Polling.until(() -> looked.get() == group.size(), Suite.patience()))
                  .isTrue();
              group.barrier();
              assertThat(group.stats().connections())
                  .isEqualTo(List.of(3, 1, 1, 2, 1).get(group.rank()));
            });
  }

  @OnTransports(once = true)
  void subGroupsAreNumberedByKeyAndDoNotDisturbEachOther(Rig rig) {
    new Ranks(rig, "aabbc")
        .onThreads(
            world -> {
              Collective outer = world.startBarrier();
              try (Group half = world.split(world.rank() % 2, -world.rank())) {
                assertThat(half.size()).isEqualTo(3 - world.rank() % 2);
                assertThat(half.rank()).isEqualTo(half.size() - 1 - world.rank() / 2);
                int[] first = {world.rank()};
                for (int call = 0; call <= world.rank() % 2; call++) {
                  half.broadcast(Layout.of(first), 0);
                }
                assertThat(first[0]).isEqualTo(4 - world.rank() % 2);
                assertThat(half.split(half.rank(), 0).allgather(new byte[1])).hasSize(1);
              }
              outer.await();
              Ranks.verify(world, 4, 100, Algorithm.AUTO);
            });
  }

  @OnTransports(only = "tcp")
  void quiescenceWaitsForMessagesAndParcelsThatHandlersSend(Rig rig) {
    AtomicInteger hops = new AtomicInteger();
    new Ranks(rig.set(ZeroCopyOptions.COPY, false), "aabc")
        .onThreads(
            group -> {
              ZeroCopy parcels = ZeroCopy.of(group.messenger());
              Region load = group.messenger().allocate(300_000);
              IntConsumer pass =
                  left -> {
                    hops.incrementAndGet();
                    byte[] rest = {(byte) (left - 1)};
                    var next = group.peer((group.rank() + 1 + left % 3) % group.size());
                    if (left % 10 == 5) {
                      parcels.send(next, 1, rest, List.of(load));
                    } else if (left > 0) {
                      next.sendMessage(1, rest);
                    }
                  };
              group.messenger().onMessage(1, message -> pass.accept(message.payload().getByte(0)));
              parcels.onParcel(1, parcel -> pass.accept(parcel.body()[0]));
              for (int round = 1; round <= 3; round++) {
                group.barrier();
                if (group.rank() == round) {
                  pass.accept(99);
                }
                group.awaitQuiescence();
                assertThat(hops.get()).isEqualTo(100 * round);
              }
            });
  }
}
