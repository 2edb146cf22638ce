package io.jfabric.tests.rdma;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.jfabric.Access;
import io.jfabric.Endpoint;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.UnavailableException;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Redirections;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;

class UcxRdmaTest {
  private static final int BYTES = 256 << 10;
  private static final int ROUNDS = 12;

  @OnTransports(only = "ucx:rdma")
  void messageBeyondOneFragmentGoesByRendezvous(Rig rig) {
    Pair pair = rig.pair();
    pair.assertWorks();
    Region landing = pair.b().zeros(8193);

    pair.await(pair.a().endpoint().send(pair.a().pattern(8192, 1), 1));
    Request large = pair.a().endpoint().send(pair.a().pattern(8193, 2), 2);
    pair.settle();

    assertThat(large.isFinished()).isFalse();
    pair.awaitAll(large, pair.b().worker().receive(landing, Match.tag(2)));
    Pattern.assertHolds(landing, 2);
  }

  @OnTransports(only = "ucx:rdma", seconds = 120)
  void noOperationRegistersMemory(Rig rig) throws IOException {
    Path folder = rig.newFolder();
    String counter = Files.createFile(folder.resolve("registrations")).toString();
    Launch counting =
        Launch.java().env("LD_PRELOAD", buildCounter(rig, folder)).env("REGISTRATIONS", counter);

    rig.runIn(
        rig.newJvm(counting),
        there -> {
          Pair pair = there.pair();
          Region source = pair.a().pattern(BYTES, 1);
          Region target = pair.b().zeros(BYTES);
          RemoteRegion remote =
              pair.a()
                  .endpoint()
                  .remoteRegion(target.grant(pair.b().endpoint(), Access.READ_WRITE).toBytes());
          transferInEveryWay(pair, source, target, remote);
          long before = Files.size(Path.of(counter));
          assertThat(before).isPositive();

          for (int round = 0; round < ROUNDS; round++) {
            transferInEveryWay(pair, source, target, remote);
          }

          // UCX's own pools may still grow.
          assertThat(Files.size(Path.of(counter)) - before).isLessThan(ROUNDS / 2);
          Pattern.assertHolds(target, 1);
        });
  }

  @OnTransports(only = "ucx:rdma")
  void workaroundsOfOtherTransportsStayOut(Rig rig) {
    rig.runIn(
        rig.newJvm(Launch.java()),
        there -> {
          there.pair().assertWorks();

          assertThat(Redirections.in("libucp")).isNotEmpty();
          assertThat(Redirections.in("libuct")).isEmpty();
        });
  }

  @OnTransports(only = "ucx:rdma")
  void peersOnOneHostCanUseSharedMemory(Rig rig) {
    Pair pair = rig.set(Option.UCX_RDMA_TRANSPORTS, "rc,shm").pair();

    assertCarriesALargeMessage(pair);

    assertThat(pair.a().endpoint().describe()).containsPattern("(sysv|posix)/memory");
  }

  @OnTransports(only = "ucx:rdma")
  void dynamicConnectionsAreUsedOrRefusedByName(Rig rig) {
    rig.set(Option.UCX_RDMA_TRANSPORTS, "dc");
    if (Suite.device().startsWith("mlx5")) {
      Pair pair = rig.pair();
      assertCarriesALargeMessage(pair);
      assertThat(pair.a().endpoint().describe()).contains("dc_mlx5");
    } else {
      assertThatThrownBy(rig::newFabric)
          .isInstanceOf(UnavailableException.class)
          .hasMessageContainingAll("no transport dc", "ucx.rdma.transports");
    }
  }

  @OnTransports(only = "ucx:rdma", seconds = 120)
  void largeMessagesCanUseASecondPort(Rig rig) {
    assumeTrue(Boolean.getBoolean("jfabric.test.guest"), "It adds a device to the guest.");
    command(rig, "ip link add lanes0 up type dummy");
    rig.own(() -> command(rig, "ip link delete lanes0"));
    command(rig, "ip address add 198.51.100.1/24 dev lanes0");
    command(rig, "rdma link add rxe9 type rxe netdev lanes0");
    rig.own(() -> command(rig, "rdma link delete rxe9"));
    rig.set(Option.UCX_RDMA_DEVICES, "rxe9");

    // The device cannot go while a process has it open. Each port reaches only itself here.
    Jvm jvm = rig.newJvm(Launch.java().env("UCX_IB_ROCE_LOCAL_SUBNET", "y"));
    rig.runIn(
        jvm,
        there -> {
          Pair pair = there.pair();
          assertCarriesALargeMessage(pair);
          assertThat(pair.a().endpoint().describe()).contains(Suite.device() + ":1", "rxe9:1");
        });
  }

  private static void transferInEveryWay(
      Pair pair, Region source, Region target, RemoteRegion remote) {
    Endpoint endpoint = pair.a().endpoint();
    for (int size : List.of(4096, 32 << 10, BYTES)) {
      pair.awaitAll(
          pair.b().worker().receive(target, Match.tag(1)), endpoint.send(source.slice(0, size), 1));
      pair.awaitAll(
          pair.b()
              .worker()
              .receive(List.of(target.slice(0, 8), target.slice(8, size - 8)), Match.tag(1)),
          endpoint.send(List.of(source.slice(0, size / 2), source.slice(size / 2, size / 2)), 1));
      pair.awaitAll(endpoint.put(source.slice(0, size), remote, 0), endpoint.flush());
      pair.await(endpoint.get(source.slice(0, size), remote, 0));
    }
  }

  private static void assertCarriesALargeMessage(Pair pair) {
    Region landing = pair.b().zeros(BYTES);
    pair.awaitAll(
        pair.b().worker().receive(landing, Match.tag(1)),
        pair.a().endpoint().send(pair.a().pattern(BYTES, 3), 1));
    Pattern.assertHolds(landing, 3);
    pair.assertWorks();
  }

  private static String buildCounter(Rig rig, Path folder) throws IOException {
    try (InputStream source =
        UcxRdmaTest.class.getResourceAsStream("/rdma/count_registrations.c")) {
      Files.copy(Objects.requireNonNull(source), folder.resolve("count.c"));
    }
    ProcessBuilder cc =
        new ProcessBuilder("cc", "-shared", "-fPIC", "-o", "count.so", "count.c", "-ldl");
    rig.start(cc.directory(folder.toFile())).awaitSuccess();
    return folder.resolve("count.so").toString();
  }

  private static void command(Rig rig, String line) {
    rig.start(new ProcessBuilder(line.split(" ", -1))).awaitSuccess();
  }
}
