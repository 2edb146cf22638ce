package io.jfabric.tests.contract.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Access;
import io.jfabric.Fabric;
import io.jfabric.FabricException;
import io.jfabric.Match;
import io.jfabric.MemoryType;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.Transport;
import io.jfabric.UnavailableException;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Side;
import io.jfabric.unsafe.RawMemory;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

class RegionTest {
  private static final int SIZE = 100_000;

  @OnTransports
  void everyKindOfRegionSendsToAndReceivesFromAnotherProcess(Rig rig) throws IOException {
    int kinds = 6;
    Side side =
        rig.set(Option.POOL_HUGE_PAGES, true)
            .peerJvm(
                peer -> {
                  Region buffer = peer.zeros(SIZE);
                  for (int kind = 0; kind < kinds; kind++) {
                    peer.worker().receive(buffer, Match.tag(kind)).await();
                    Pattern.assertHolds(buffer, kind);
                    peer.endpoint().send(Pattern.fill(buffer, ~kind), kind).await();
                  }
                })
            .side();
    Fabric fabric = side.fabric();
    Path file = Files.write(rig.newFolder().resolve("file"), new byte[5001 + SIZE]);
    ByteBuffer buffer = ByteBuffer.allocateDirect(3 + SIZE).position(3);
    Region lender = rig.newFabric().allocate(SIZE);
    List<Slice> all =
        List.of(
            fabric.allocate(SIZE),
            fabric.allocate(2 << 20).slice(7, SIZE),
            fabric.register(buffer),
            fabric.map(file, Access.READ_WRITE, 5001, SIZE),
            RawMemory.register(fabric, RawMemory.addressOf(lender), SIZE),
            fabric.register(fabric.allocate(SIZE).asByteBuffer()));

    for (int kind = 0; kind < kinds; kind++) {
      side.endpoint().send(Pattern.fill(all.get(kind), kind), kind).await();
      side.worker().receive(all.get(kind), Match.tag(kind)).await();
      Pattern.assertHolds(all.get(kind), ~kind);
    }

    assertThat(buffer).isEqualTo(ByteBuffer.wrap(Pattern.bytes(SIZE, ~2)));
    assertThat(Arrays.copyOfRange(Files.readAllBytes(file), 5001, 5001 + SIZE))
        .isEqualTo(Pattern.bytes(SIZE, ~3));
  }

  @OnTransports
  void emptyRegionsOfEveryKindCanBeSent(Rig rig) throws IOException {
    Pair pair = rig.pair();
    Fabric fabric = pair.a().fabric();
    Path file = Files.createFile(rig.newFolder().resolve("empty"));
    AtomicInteger releases = new AtomicInteger();

    for (Region empty :
        List.of(
            fabric.allocate(0),
            fabric.register(ByteBuffer.allocateDirect(0)),
            fabric.map(file, Access.READ),
            RawMemory.register(fabric, 0, 0, MemoryType.HOST, releases::incrementAndGet))) {
      Request receive = pair.b().worker().receive(pair.b().zeros(8), Match.tag(1));
      pair.awaitAll(pair.a().endpoint().send(empty, 1), receive);

      assertThat(receive.length()).isZero();
      assertThat(empty.asByteBuffer().capacity()).isZero();
      empty.close();
    }
    assertThat(releases).hasValue(1);
    assertThat(fabric.memoryStats().openRegions()).isZero();
  }

  @OnTransports
  void rawMemoryIsReleasedOnlyWhenItsOperationHasEnded(Rig rig) {
    Pair pair = rig.pair();
    Region lender = pair.b().zeros(SIZE);
    AtomicInteger releases = new AtomicInteger();
    Region raw =
        RawMemory.register(
            pair.b().fabric(),
            RawMemory.addressOf(lender),
            SIZE,
            MemoryType.HOST,
            releases::incrementAndGet);
    Request receive = pair.b().worker().receive(raw, Match.tag(1));

    raw.close();
    assertThat(releases).hasValue(0);
    pair.awaitAll(pair.a().endpoint().send(pair.a().pattern(SIZE, 1), 1), receive);

    assertThat(releases).hasValue(1);
    Pattern.assertHolds(lender, 1);
  }

  @OnTransports
  void deviceMemoryIsRefusedWithTheOptionThatAllowsIt(Rig rig) {
    Fabric fabric = rig.newFabric();
    long address = RawMemory.addressOf(fabric.allocate(4096));
    AtomicInteger releases = new AtomicInteger();

    for (MemoryType type : List.of(MemoryType.CUDA, MemoryType.ROCM)) {
      assertThatThrownBy(
              () -> RawMemory.register(fabric, address, 4096, type, releases::incrementAndGet))
          .isInstanceOf(UnsupportedOperationException.class)
          .message()
          .contains(type.name(), "option gpu is off")
          .containsIgnoringCase(type + ":0");
    }
    assertThat(fabric.memoryStats().openRegions()).isOne();
    fabric.close();
    assertThat(releases).hasValue(0);
  }

  @OnTransports(only = {"tcp", "sockets", "shm"})
  void gpuThatCannotBeUsedFailsTheOpenWithTheRemedy(Rig rig) {
    assertThatThrownBy(rig.set(Option.GPU, "cuda:9999")::newFabric)
        .isInstanceOf(UnavailableException.class)
        .hasMessageContainingAll("GPU cuda:9999", "set the option gpu to off");
    assertThat(Fabric.builder().set(Option.GPU, "cuda:9999").transports())
        .filteredOn(listed -> listed.name().startsWith("ucx:"))
        .isNotEmpty()
        .noneMatch(Transport::isAvailable);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Fabric.builder().set("gpu", "0"))
        .withMessageContaining("cuda:N");
  }

  @OnTransports(once = true)
  void memoryThatCannotBeRegisteredIsRefusedWithItsCause(Rig rig) throws IOException {
    Fabric fabric = rig.newFabric();
    Path folder = rig.newFolder();
    Path file = Files.write(folder.resolve("file"), new byte[10]);

    assertThatIllegalArgumentException()
        .isThrownBy(() -> fabric.register(ByteBuffer.allocate(8)))
        .withMessageContaining("allocateDirect");
    assertThatIllegalArgumentException().isThrownBy(() -> fabric.allocate(-1));
    assertThatIllegalArgumentException().isThrownBy(() -> RawMemory.register(fabric, 0, 8));
    assertThatIllegalArgumentException().isThrownBy(() -> RawMemory.register(fabric, 1 << 20, -1));
    assertThatThrownBy(() -> fabric.allocate(Long.MAX_VALUE)).hasMessageContaining("pool.limit");
    assertThatThrownBy(() -> fabric.map(folder.resolve("no\nne"), Access.READ))
        .isInstanceOf(FabricException.class)
        .hasMessageContainingAll("no\\u000ane", "no such file");
    assertThatThrownBy(() -> fabric.map(folder, Access.READ)).hasMessageContaining("regular file");
    assertThatIndexOutOfBoundsException().isThrownBy(() -> fabric.map(file, Access.READ, 1, 10));
    assertThatIndexOutOfBoundsException().isThrownBy(() -> fabric.map(file, Access.READ, -1, 1));
    assertThatIndexOutOfBoundsException()
        .isThrownBy(() -> fabric.map(file, Access.READ, 1, Long.MAX_VALUE));
    assertThatThrownBy(() -> fabric.map(file, Access.READ, 0, -1)).hasMessageContaining("-1");
    assertThat(fabric.memoryStats().openRegions()).isZero();
  }

  @OnTransports
  void viewKeepsItsBytesAfterItsRegionAndItsFabricClose(Rig rig) throws IOException {
    Fabric fabric = rig.newFabric();
    Path file = Files.write(rig.newFolder().resolve("file"), new byte[64]);
    List<LongBuffer> views =
        Stream.of(
                fabric.allocate(64), fabric.allocate(2 << 20), fabric.map(file, Access.READ_WRITE))
            .map(
                region -> {
                  try (region) {
                    return region.slice(8, 16).asByteBuffer().slice().asLongBuffer().put(0, 42);
                  }
                })
            .toList();

    System.gc();
    fabric.allocate(64).fill((byte) 0);
    fabric.allocate(2 << 20).fill((byte) 0);
    assertThat(fabric.memoryStats().heldBytes()).isEqualTo(64 + (2 << 20) + 64);
    fabric.close();
    System.gc();

    assertThat(views).allMatch(view -> view.get(0) == 42 && view.put(1, 7).get(1) == 7);
  }

  @OnTransports(once = true)
  void memoryOfACollectedViewReturnsToThePool(Rig rig) {
    Fabric fabric = rig.newFabric();
    long address;
    try (Region region = fabric.allocate(SIZE)) {
      address = RawMemory.addressOf(region);
      region.asByteBuffer().put(0, (byte) 1);
    }

    System.gc();
    Polling.until(() -> fabric.memoryStats().heldBytes() == 0);

    assertThat(RawMemory.addressOf(fabric.allocate(SIZE))).isEqualTo(address);
  }

  @OnTransports
  void accessorThatRacesCloseThrowsAndNeverCrashes(Rig rig) throws Exception {
    Path file = Files.write(rig.newFolder().resolve("file"), new byte[1 << 20]);
    Fabric lasting = rig.newFabric();

    for (int round = 0; round < 20; round++) {
      boolean closesFabric = round % 5 == 0;
      Fabric fabric = closesFabric ? rig.newFabric() : lasting;
      Region region = closesFabric ? fabric.allocate(1 << 20) : fabric.map(file, Access.READ_WRITE);
      CountDownLatch started = new CountDownLatch(1);
      CompletableFuture<Void> writer =
          CompletableFuture.runAsync(
              () -> assertThatIllegalStateException().isThrownBy(() -> hammer(region, started)));
      started.await();

      (closesFabric ? fabric : region).close();

      writer.get();
    }
  }

  private static void hammer(Region region, CountDownLatch started) {
    while (true) {
      region.fill((byte) 1);
      region.putLongRelease(0, region.getLong(8));
      started.countDown();
    }
  }
}
