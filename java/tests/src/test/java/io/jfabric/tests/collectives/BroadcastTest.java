package io.jfabric.tests.collectives;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Fabric;
import io.jfabric.Region;
import io.jfabric.collectives.Algorithm;
import io.jfabric.collectives.Collective;
import io.jfabric.collectives.Group;
import io.jfabric.collectives.GroupOptions;
import io.jfabric.collectives.Layout;
import io.jfabric.collectives.Reduction;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import io.jfabric.unsafe.RawMemory;
import io.jfabric.zerocopy.ZeroCopyOptions;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** The forms of a broadcast. */
class BroadcastTest {
  private static final List<Algorithm> FORCED =
      List.of(Algorithm.EAGER, Algorithm.PIPELINE, Algorithm.ZERO_COPY);

  @OnTransports(only = "tcp")
  void manyAreOutstandingAndWaitForBanks(Rig rig) {
    Ranks.withSmallThresholds(rig)
        .set(GroupOptions.BROADCAST_BANKS, 2)
        .set(MessengerOptions.WINDOW, 32768L)
        .set(MessengerOptions.FRAGMENT_SIZE, 8192L);
    new Ranks(rig, "aabc")
        .onThreads(
            group -> {
              List<Region> buffers = new ArrayList<>();
              List<Collective> ended = new ArrayList<>();
              for (int call = 0; call < 200; call++) {
                int root = call / 7 % group.size();
                buffers.add(Ranks.data(group, root, 100L * call, call));
                Collective started =
                    group
                        .startBroadcast(Layout.of(buffers.get(call)), root, FORCED.get(call % 3))
                        .onComplete(ended::add);
                // One rank takes them one by one, while the others run ahead.
                if (group.rank() == 2) {
                  started.await();
                }
              }
              Ranks.until(group, () -> ended.size() == buffers.size());
              ended.forEach(Collective::await);
              for (int call = 0; call < buffers.size(); call++) {
                Pattern.assertHolds(buffers.get(call), call);
              }
              long[] waits = {group.stats().bankWaits()};
              group.allreduce(waits, Reduction.SUM);
              assertThat(waits[0]).isPositive();
            });
  }

  @OnTransports(once = true)
  void rootsChangeInAFastSequence(Rig rig) {
    new Ranks(rig, "aaab")
        .onThreads(
            group -> {
              for (int call = 0; call < 2000; call++) {
                int root = call < 1000 ? call % group.size() : 1;
                long[] value = {group.rank() == root ? call : -1};
                group.broadcast(Layout.of(value), root);
                assertThat(value[0]).isEqualTo(call);
              }
            });
  }

  @OnTransports(once = true)
  void eagerRootRunsOnlyAWindowAhead(Rig rig) {
    new Ranks(rig, "ab")
        .onThreads(
            group -> {
              Group other = group.split(0, 0);
              if (group.rank() == 1) {
                other.barrier();
              }
              List<Collective> all =
                  Stream.generate(() -> group.startBroadcast(Layout.of(new byte[8]), 0))
                      .limit(500)
                      .toList();
              if (group.rank() == 0) {
                group.peer(1).flush().await();
                assertThat(all.stream().filter(Collective::isFinished).count()).isBetween(1L, 128L);
                other.barrier();
              }
              all.forEach(Collective::await);
            });
  }

  @OnTransports(once = true)
  void onlyTheRootNeedsToKnowThatItIsTheRoot(Rig rig) {
    new Ranks(Ranks.withSmallThresholds(rig), "abaCD")
        .onThreads(
            group -> {
              for (int root = 0; root < group.size(); root++) {
                for (int size : List.of(0, 8, 5000, 50_000)) {
                  Region data = Ranks.data(group, root, size, root);
                  Collective done =
                      group.startBroadcastFromAny(Layout.of(data), group.rank() == root).await();
                  assertThat(done.root()).isEqualTo(root);
                  Pattern.assertHolds(data, root);
                }
              }
            });
  }

  @OnTransports(once = true)
  void rootAndReceiversUseDifferentLayouts(Rig rig) {
    new Ranks(Ranks.withSmallThresholds(rig), "abacb")
        .onThreads(
            group -> {
              for (Algorithm algorithm : Algorithm.values()) {
                for (int shift = 0; shift < Shapes.KINDS; shift++) {
                  int root = shift % group.size();
                  byte[] expected = Pattern.bytes(Shapes.SIZE, shift);
                  Shapes mine =
                      Shapes.of(
                          group.messenger(),
                          (group.rank() + shift) % Shapes.KINDS,
                          group.rank() == root ? expected : new byte[Shapes.SIZE]);
                  group.startBroadcast(mine.layout(), root, algorithm).await();
                  assertThat(Arrays.mismatch(mine.content().get(), expected)).isEqualTo(-1);
                }
              }
            });
  }

  @OnTransports(once = true)
  void scatteredDataIsNeverPackedAsAWhole(Rig rig) {
    new Ranks(rig, "ab")
        .onThreads(
            group -> {
              Fabric fabric = group.messenger().rails().get(0).fabric();
              Region memory = Ranks.data(group, 0, 32 << 20, 1);
              long before = fabric.memoryStats().mappedBytes();
              Collective done =
                  group.startBroadcast(Layout.strided(memory, 0, 8192, 4000, 4096), 0);
              long[] most = {0};
              Ranks.until(
                  group,
                  () -> {
                    most[0] = Math.max(most[0], fabric.memoryStats().mappedBytes() - before);
                    return done.isFinished();
                  });
              assertThat(done.await().algorithm()).isEqualTo(Algorithm.PIPELINE);
              assertThat(most[0]).isLessThan(16 << 20);
              Pattern.assertHolds(memory.slice(8191 * 4096, 4000), 1, 8191 * 4096);
            });
  }

  @OnTransports(once = true)
  void innerRankKeepsItsBufferUntilItsChildHasRead(Rig rig) {
    // Rank 0 serves 1 and 2, and rank 2 serves 3.
    new Ranks(rig, "aaaa")
        .onThreads(
            group -> {
              Group other = group.split(0, 0);
              Region data = Ranks.data(group, 0, 1 << 20, 1);
              if (group.rank() == 3) {
                other.barrier();
              }
              Collective started = group.startBroadcast(Layout.of(data), 0, Algorithm.ZERO_COPY);
              if (group.rank() != 3) {
                Ranks.until(
                    group, () -> group.rank() == 0 || group.stats().bytesCopiedDirectly() > 0);
                if (group.rank() == 1) {
                  started.await();
                }
                assertThat(started.isFinished()).isEqualTo(group.rank() == 1);
                other.barrier();
              }
              started.await();
              Pattern.assertHolds(data, 1);
              data.fill((byte) 0);
            });
  }

  @OnTransports(once = true)
  void fragmentsAreSentToARankThatCannotCopyThem(Rig rig) {
    new Ranks(Ranks.withSmallThresholds(rig), "aaaa")
        .set(2, ZeroCopyOptions.COPY, false)
        .set(2, MessengerOptions.SHARED_MEMORY, false)
        .onThreads(
            group -> {
              Ranks.verify(group, 0, 100_000, Algorithm.ZERO_COPY);
              Ranks.verify(group, 0, 100_000, Algorithm.PIPELINE);
              assertThat(group.stats().bytesCopiedDirectly())
                  .isEqualTo(group.rank() == 1 ? 200_000 : 0);
            });
  }

  @OnTransports(once = true)
  void pipelinesOnOneHostGoThroughASharedStagingBuffer(Rig rig) {
    // No rank may read another's own memory, so what is copied directly was staged.
    new Ranks(Ranks.withSmallThresholds(rig).set(ZeroCopyOptions.COPY, false), "aaaa")
        .onThreads(
            group -> {
              group.barrier();
              Ranks.verify(group, 0, 100_000, Algorithm.PIPELINE);
              Ranks.verify(group, 0, 100_000, Algorithm.PIPELINE);
              assertThat(group.stats().bytesCopiedDirectly())
                  .isEqualTo(group.rank() == 0 ? 0 : 200_000);
              List<Region> buffers =
                  Stream.of(1, 2, 3).map(seed -> Ranks.data(group, 0, 50_000, seed)).toList();
              buffers.stream()
                  .map(data -> group.startBroadcast(Layout.of(data), 0, Algorithm.PIPELINE))
                  .toList()
                  .forEach(Collective::await);
              for (int seed = 1; seed <= buffers.size(); seed++) {
                Pattern.assertHolds(buffers.get(seed - 1), seed);
              }
            });
  }

  @OnTransports(once = true)
  void parcelLandsInBuffersThatEachReceiverChooses(Rig rig) {
    long[] sizes = {50_000, 0, 3, 20_000};
    new Ranks(Ranks.withSmallThresholds(rig), "abab")
        .onThreads(
            group -> {
              byte[] body = Pattern.bytes(3000, 9);
              List<Region> buffers = new ArrayList<>();
              Collective parcel;
              if (group.rank() == 1) {
                Arrays.stream(sizes).forEach(size -> buffers.add(Ranks.data(group, 1, size, size)));
                parcel = group.startBroadcastParcel(body, buffers);
              } else {
                parcel =
                    group.startReceiveParcel(
                        1,
                        (got, lengths) -> {
                          assertThat(got).isEqualTo(body);
                          assertThat(lengths).isEqualTo(sizes);
                          Arrays.stream(lengths)
                              .forEach(size -> buffers.add(group.messenger().allocate(size + 5)));
                          return buffers;
                        });
              }
              group.barrier();
              parcel.await();
              for (int index = 0; index < sizes.length; index++) {
                Pattern.assertHolds(buffers.get(index).slice(0, sizes[index]), sizes[index]);
              }
            });
  }

  @OnTransports(once = true)
  void publishedDataIsOneReadOnlyCopyOnEachHost(Rig rig) {
    new Ranks(rig, "abab")
        .inJvms(
            group -> {
              int size = 3 << 20;
              try (Region copy = group.publish(Ranks.data(group, 3, size, 5), 3)) {
                Pattern.assertHolds(copy, 5);
                assertThat(copy.length()).isEqualTo(size);
                assertThat(copy.isReadOnly()).isTrue();
                String start = Long.toHexString(RawMemory.addressOf(copy)) + "-";
                String mapping =
                    Files.readAllLines(Path.of("/proc/self/maps")).stream()
                        .filter(line -> line.startsWith(start))
                        .findFirst()
                        .orElseThrow();
                String inode = mapping.split(" +", -1)[4];
                List<String> all =
                    group.allgather(inode.getBytes(UTF_8)).stream()
                        .map(bytes -> new String(bytes, UTF_8))
                        .toList();
                // An RDMA device that cannot pin read-only pages gives each rank its own.
                if (!(group.messenger().rails().get(0).fabric().transport().isRdma()
                    && inode.equals("0"))) {
                  assertThat(all.subList(0, 2))
                      .isEqualTo(all.subList(2, 4))
                      .doesNotHaveDuplicates();
                  assertThat(Files.exists(Path.of(mapping.split(" +", -1)[5]))).isFalse();
                }
              }
              long crossed = group.stats().bytesFromOtherHosts();
              assertThat(crossed / size).isEqualTo(group.rank() == 0 ? 1 : 0);
              assertThat(group.stats().bytesFromThisHost()).isLessThan(200);
              group.publish(group.messenger().allocate(0), 0).close();
            });
  }

  @OnTransports(once = true)
  void wrongCallsAreRefusedAndTakeNoTurn(Rig rig) {
    new Ranks(rig, "ab")
        .onThreads(
            group -> {
              Region memory = group.messenger().allocate(100);
              if (group.rank() == 1) {
                Fabric fabric = group.messenger().rails().get(0).fabric();
                Region readOnly = fabric.register(ByteBuffer.allocateDirect(8).asReadOnlyBuffer());
                assertThatThrownBy(() -> group.broadcast(memory, 2))
                    .hasMessageContaining("no rank 2");
                assertThatThrownBy(() -> group.broadcast(readOnly, 0))
                    .hasMessageContaining("read-only");
                assertThatThrownBy(() -> Ranks.onThread(group::startBarrier).join())
                    .hasMessageContaining("belongs to thread");
              }
              assertThatThrownBy(() -> Layout.strided(memory, 0, 2, 8, 4))
                  .isInstanceOf(IllegalArgumentException.class);
              assertThatThrownBy(() -> Layout.strided(memory, 5, 2, 8, 88))
                  .isInstanceOf(IndexOutOfBoundsException.class);
              assertThatThrownBy(() -> Layout.strided(memory, 0, 5, 1, 1L << 62))
                  .isInstanceOf(IndexOutOfBoundsException.class);
              assertThatThrownBy(() -> Layout.indexed(memory, new long[] {99}, new long[] {2}))
                  .isInstanceOf(IndexOutOfBoundsException.class);
              Ranks.verify(group, 0, 8, Algorithm.AUTO);
              group.close();
              assertThatThrownBy(group::barrier).hasMessageContaining("closed");
            });
  }
}
