package io.jfabric.tests.collectives;

import static io.jfabric.tests.collectives.Ranks.assertBlames;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.sun.management.ThreadMXBean;
import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.collectives.ElementType;
import io.jfabric.collectives.Group;
import io.jfabric.collectives.GroupOptions;
import io.jfabric.collectives.Layout;
import io.jfabric.collectives.Reduction;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/** What the collectives that reduce, gather and scatter deliver, and what that takes. */
class DataTest {
  private static final int MIB = 1 << 20;

  @OnTransports(once = true)
  void everyCollectiveKeepsToItsDefinitionInGroupsOfOneToNine(Rig rig) {
    Ranks.withSmallThresholds(rig);
    for (String hosts : Suite.isSoak() ? List.of("aabaCDCbe", "abcdefghi") : List.of("aaabCDCbe")) {
      new Ranks(rig, hosts)
          .onThreads(
              world -> {
                List<Integer> sizes =
                    Suite.isSoak() ? List.of(1, 2, 3, 4, 5, 6, 7, 8, 9) : List.of(1, 3, 9);
                for (int size : sizes) {
                  try (Group group = world.split(world.rank() < size ? 0 : 1, 0)) {
                    if (world.rank() < size) {
                      playAll(group, Case.all(size, size, 0, 3, 700));
                    }
                  }
                  world.barrier();
                }
              });
    }
  }

  @OnTransports(except = "sockets")
  void largeBlocksArriveAtTheDefaultThresholds(Rig rig) {
    new Ranks(rig, rig.transport().endsWith("shm") ? "aaa" : "aab")
        .onThreads(group -> playAll(group, Case.all(3, 1, Suite.isSoak() ? 1_000_003 : 50_003)));
  }

  @OnTransports(once = true)
  void manyOfAllKindsAreUnderWayInTwoGroups(Rig rig) {
    new Ranks(Ranks.withSmallThresholds(rig).set(GroupOptions.BROADCAST_BANKS, 2), "aab")
        .onThreads(
            world -> {
              Group other = world.split(0, 0);
              List<Case> cases = Case.all(3, 2, 1, 2000, 5, 900, 40, 600, 2, 1500, 3);
              // The ranks fill the two groups in different orders.
              int first = world.rank() % 2;
              Case.Started[] started = new Case.Started[cases.size()];
              for (int half : List.of(first, 1 - first)) {
                for (int index = half; index < started.length; index += 2) {
                  started[index] = cases.get(index).start(half == 0 ? world : other);
                }
              }
              for (int index = started.length - 1; index >= 0; index--) {
                started[index].handle().await();
                Case each = cases.get(index);
                each.assertAgrees(started[index].result().get(), each.expected(world.rank()));
              }
            });
  }

  @OnTransports(once = true)
  void everyRankGetsTheSameBitsWhoeverComesFirst(Rig rig) {
    new Ranks(Ranks.withSmallThresholds(rig), "aaabbc")
        .onThreads(
            group -> {
              for (int count : List.of(100, 3000)) {
                byte[] first = null;
                for (int late = 0; late < group.size(); late++) {
                  double[] values =
                      new Random(group.rank()).doubles(count).map(x -> Math.exp(30 * x)).toArray();
                  values[0] = Double.longBitsToDouble(0x7ff8_0000_0000_0001L + group.rank());
                  LockSupport.parkNanos(late == group.rank() ? 2_000_000 : 0);
                  group.allreduce(values, Reduction.SUM);

                  ByteBuffer bits = ByteBuffer.allocate(count * Double.BYTES);
                  bits.asDoubleBuffer().put(values);
                  assertThat(group.allgather(bits.array()))
                      .allMatch(theirs -> Arrays.equals(theirs, bits.array()));
                  assertThat(values[0]).isNaN();
                  byte[] numbers = Arrays.copyOfRange(bits.array(), Double.BYTES, bits.limit());
                  first = first == null ? numbers : first;
                  assertThat(Arrays.mismatch(numbers, first)).isEqualTo(-1);
                }
              }
            });
  }

  @OnTransports(once = true)
  void dataCrossesEachHostsLinkAsSeldomAsItCan(Rig rig) {
    int block = 6400;
    int all = 6 * block;
    new Ranks(Ranks.withSmallThresholds(rig), "abcabc")
        .onThreads(
            group -> {
              Layout one = Layout.of(new byte[block]);
              Layout in = Layout.of(new byte[all]);
              Layout out = Layout.of(new byte[all]);
              ElementType type = ElementType.INT;
              Reduction sum = Reduction.SUM;

              assertThat(crossing(group, () -> group.allreduce(in, type, sum))).isEqualTo(4 * all);
              assertThat(crossing(group, () -> group.reduce(in, out, type, sum, 4)))
                  .isEqualTo(2 * all);
              assertThat(crossing(group, () -> group.reduceScatter(in, one, type, sum)))
                  .isEqualTo(2 * all);
              assertThat(crossing(group, () -> group.allgather(one, out))).isEqualTo(2 * all);
              assertThat(crossing(group, () -> group.gather(one, out, 1))).isEqualTo(4 * block);
              assertThat(crossing(group, () -> group.scatter(in, one, 1))).isEqualTo(4 * block);
              assertThat(crossing(group, () -> group.allToAll(in, out))).isEqualTo(4 * all);
            });
  }

  /** Soaking takes it past 2 GiB. */
  @OnTransports(once = true, seconds = 240)
  void workingMemoryDoesNotGrowWithTheData(Rig rig) {
    long size = Suite.isSoak() ? 2056L * MIB : 264L * MIB;
    // The same mebibyte stands for each of the data's.
    new Ranks(rig.set(Option.POOL_LIMIT, 32L * MIB), Suite.isSoak() ? "ab" : "aa")
        .onThreads(
            group -> {
              int[] ones = new int[MIB / Integer.BYTES];
              Arrays.fill(ones, 1);
              int[] sums = new int[ones.length];
              Layout source = repeated(Layout.of(ones), size);
              Layout result = repeated(Layout.of(sums), size);
              ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
              Fabric fabric = group.messenger().rails().get(0).fabric();
              group.barrier();
              long heap = threads.getCurrentThreadAllocatedBytes();

              group.allreduce(source, result, ElementType.INT, Reduction.SUM);

              assertThat(threads.getCurrentThreadAllocatedBytes() - heap).isLessThan(size / 8);
              assertThat(fabric.memoryStats().mappedBytes()).isLessThanOrEqualTo(32L * MIB);
              long arrived =
                  group.stats().bytesFromOtherHosts() + group.stats().bytesFromThisHost();
              assertThat(arrived).isEqualTo(size);
              assertThat(IntStream.of(sums).allMatch(each -> each == 2)).isTrue();
            });
  }

  @OnTransports(once = true)
  void blocksMayCutElementsAndLieInArraysOfOtherTypes(Rig rig) {
    new Ranks(Ranks.withSmallThresholds(rig), "aab")
        .onThreads(
            group -> {
              long[] lengths = {Shapes.SIZE / 2 - 3, 1, Shapes.SIZE / 2 + 2};
              long offset = Arrays.stream(lengths, 0, group.rank()).sum();
              for (int kind = 0; kind < Shapes.KINDS; kind++) {
                byte[] expected = Pattern.bytes(Shapes.SIZE, kind);
                Shapes mine = Shapes.of(group.messenger(), (kind + 2) % Shapes.KINDS, expected);
                Shapes all = Shapes.of(group.messenger(), kind, new byte[Shapes.SIZE]);
                group.allgather(
                    mine.layout().slice(offset, lengths[group.rank()]),
                    all.layout().split(lengths));
                assertThat(Arrays.mismatch(all.content().get(), expected)).isEqualTo(-1);
              }
            });
  }

  @OnTransports(once = true)
  void wrongSizesFailInsteadOfHangingAndTheGroupGoesOn(Rig rig) {
    Ranks.withSmallThresholds(rig);
    for (String hosts : List.of("abcd", "aaaa")) {
      new Ranks(rig, hosts)
          .onThreads(
              group -> {
                // Rank 3 is on the other side of each threshold.
                passWrongSizes(group, 8, 20_000);
                passWrongSizes(group, 20_000, 8);
                passWrongSizes(group, 20_000, 20_008);
                boolean odd = group.rank() == 3;
                long[] lengths = odd ? new long[] {8, 0, 8, 8} : new long[] {0, 8, 8, 8};
                assertBlames(
                    3,
                    "other sizes of blocks",
                    () -> group.allgather(bytes(lengths[group.rank()]), bytes(24).split(lengths)));
                assertBlames(
                    3,
                    "no whole elements",
                    () -> group.allreduce(bytes(odd ? 7 : 8), ElementType.INT, Reduction.SUM));
                assertBlames(
                    3, "one block for each", () -> group.allToAll(bytes(odd ? 7 : 8), bytes(8)));
                assertBlames(
                    3, "another root", () -> group.gather(bytes(2), bytes(8), odd ? 1 : 0));
                playAll(group, Case.all(4, 3, 10));
              });
    }
  }

  @OnTransports(once = true)
  void ranksWithDifferentFragmentsAreToldSoAndWrongCallsTakeNoTurn(Rig rig) {
    new Ranks(rig, "ab")
        .set(1, GroupOptions.FRAGMENT_SIZE, 4096L)
        .onThreads(
            group -> {
              Fabric fabric = group.messenger().rails().get(0).fabric();
              Region readOnly = fabric.register(ByteBuffer.allocateDirect(8).asReadOnlyBuffer());
              Layout floats = Layout.of(new float[2]);
              if (group.rank() == 1) {
                assertThatThrownBy(() -> group.allreduce(floats, ElementType.INT, Reduction.SUM))
                    .hasMessageContaining("not of type INT");
                assertThatThrownBy(() -> group.allToAll(floats, floats))
                    .hasMessageContaining("not in place");
                assertThatThrownBy(() -> group.scatter(floats, Layout.of(readOnly), 0))
                    .hasMessageContaining("read-only");
                assertThatThrownBy(() -> group.gather(floats, null, 2))
                    .hasMessageContaining("no rank 2");
                assertThatThrownBy(() -> floats.split(4, 5))
                    .isInstanceOf(IndexOutOfBoundsException.class);
              }
              assertBlames(1, "group.fragment-size", group::barrier);
            });
  }

  static void playAll(Group group, List<Case> cases) {
    for (Case each : cases) {
      each.assertAgrees(each.play(group), each.expected(group.rank()));
    }
  }

  private static void passWrongSizes(Group group, int right, int wrong) {
    int size = group.rank() == 3 ? wrong : right;
    Layout one = bytes(size);
    Layout all = bytes(4L * size);
    ElementType type = ElementType.LONG;
    assertBlames(3, "passed", () -> group.allreduce(one, type, Reduction.SUM));
    assertBlames(3, "passed", () -> group.reduce(one, one, type, Reduction.SUM, 0));
    assertBlames(3, "passed", () -> group.reduceScatter(all, one, type, Reduction.SUM));
    assertBlames(3, "passed", () -> group.allgather(one, all));
    assertBlames(3, "passed", () -> group.allToAll(all, bytes(4L * size)));
    // Whoever has its part by then may finish.
    failsAtLeastOn(0, group, () -> group.gather(one, all, 0));
    failsAtLeastOn(3, group, () -> group.scatter(all, one, 0));
  }

  private static void failsAtLeastOn(int rank, Group group, Runnable call) {
    Throwable failure = catchThrowable(call::run);
    if (failure != null || group.rank() == rank) {
      assertThat(failure).hasMessageContaining("Rank 3 passed");
    }
  }

  /** The bytes that all ranks get from other hosts. */
  private static long crossing(Group group, Runnable call) {
    long before = group.stats().bytesFromOtherHosts();
    call.run();
    long[] crossed = {group.stats().bytesFromOtherHosts() - before};
    group.allreduce(crossed, Reduction.SUM);
    return crossed[0];
  }

  private static Layout repeated(Layout part, long size) {
    return Layout.perRank(Collections.nCopies((int) (size / part.length()), part));
  }

  private static Layout bytes(long size) {
    return Layout.of(new byte[(int) size]);
  }
}
