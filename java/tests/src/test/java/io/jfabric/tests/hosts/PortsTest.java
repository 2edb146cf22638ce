package io.jfabric.tests.hosts;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Capability;
import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.UnavailableException;
import io.jfabric.Worker;
import io.jfabric.collectives.Group;
import io.jfabric.messaging.Messenger;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Setup;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class PortsTest {
  private static final String WIRE = "nic wire 192.0.2.1/24; ip route add default via 192.0.2.9\n";

  @OnTransports(only = {":tcp", "sockets", "ucx:shm"})
  void everyListenerOfEveryLayerIsInTheRange(Rig rig) {
    rig.set(Option.DEVICE, "").set(Option.PORTS, "9000-9019");

    rig.runIn(
        rig.newJvm(Networks.with(WIRE)),
        there -> {
          there.pair().assertWorks();
          there.worker().listen(":7472");
          there.worker().listenShared(new InetSocketAddress(0), request -> {});
          if (there.has(Capability.NATIVE_LISTENER)) {
            there.worker().listenNative(new InetSocketAddress("192.0.2.1", 0));
          }
          Setup setup = there.setup();
          Path file = there.newFolder().resolve("rendezvous");
          CompletableFuture<Void> first = CompletableFuture.runAsync(() -> join(setup, 0, file));
          Polling.until(() -> Files.exists(file) || first.isDone());

          assertThat(Networks.listening())
              .map(InetSocketAddress::getPort)
              .hasSizeGreaterThanOrEqualTo(6)
              .filteredOn(port -> port < 9000 || port > 9019)
              .containsExactly(7472);
          join(setup, 1, file);
          first.join();
        });
  }

  @OnTransports(only = ":tcp")
  void usedUpRangeIsAnErrorAndNoReasonToTakeAnotherDevice(Rig rig) {
    rig.set(Option.DEVICE, "").set(Option.PORTS, "9000-9002");

    rig.runIn(
        rig.newJvm(Networks.with(WIRE + "bridge docker0 172.17.0.1/16")),
        there -> {
          there.own(new ServerSocket(9001, 1, InetAddress.getByName("192.0.2.1")));
          Fabric fabric = there.newFabric();
          Worker first = fabric.newWorker();
          Worker second = fabric.newWorker();

          assertUsedUp(fabric::newWorker);
          assertUsedUp(() -> first.listen("192.0.2.1:0"));
          assertUsedUp(() -> there.newFabric().newWorker());
          assertUsedUp(() -> Messenger.open(there.setup().builder()));
          assertThatThrownBy(() -> first.listen("198.51.100.1:0"))
              .hasMessageContaining("an address of this host");
          second.close();
          Pair.assertDelivers(fabric.newWorker().connect(first.address()), first);
        });
  }

  /** With few ports, a new worker has the very address of one that its peer has just lost. */
  @Slow
  @OnTransports(
      only = {":tcp", "sockets"},
      needsWorkarounds = true)
  void successorOnTheSamePortIsANewPeer(Rig rig) {
    rig.runIn(
        rig.newJvm(Networks.with("")),
        there -> {
          Worker server = there.set(Option.DEVICE, "lo").worker();
          Fabric narrow = there.set(Option.PORTS, "9000").newFabric();
          for (int turn = 0; turn < 6; turn++) {
            Worker client = whenPortIsFree(narrow, server);
            Pair pair = there.pair(client, server);
            pair.assertWorks();
            if (turn < 3) {
              pair.close();
            }
            client.close();
          }
        });
  }

  @Slow
  @OnTransports(
      only = {":tcp", "sockets"},
      needsWorkarounds = true)
  void processesThatRaceTakeEachPortOnce(Rig rig) {
    rig.runIn(
        rig.newJvm(Networks.with("")),
        there -> {
          Setup setup = there.set(Option.DEVICE, "lo").set(Option.PORTS, "9000-9031").setup();
          List<Jvm> racers = List.of(there.newJvm(Launch.java()), there.newJvm(Launch.java()));
          Path gate = there.newFolder();
          String folder = gate.toString();
          List<CompletableFuture<Integer>> taken =
              racers.stream().map(jvm -> jvm.start(() -> takeAll(setup, Path.of(folder)))).toList();

          assertThat(taken.stream().mapToInt(CompletableFuture::join).sum()).isEqualTo(32);
        });
  }

  @OnTransports(only = "ucx:tcp")
  void usedUpRangeOfUcxsOwnVariableIsAnErrorToo(Rig rig) {
    rig.set(Option.DEVICE, "")
        .runIn(
            rig.newJvm(Networks.with(WIRE).env("UCX_TCP_PORT_RANGE", "9000-9001")),
            there -> {
              there.own(new ServerSocket(9000, 1, InetAddress.getByName("192.0.2.1")));
              there.own(new ServerSocket(9001, 1, InetAddress.getByName("192.0.2.1")));

              assertThatThrownBy(there::newFabric)
                  .isInstanceOf(UnavailableException.class)
                  .hasMessageContainingAll("9000-9001", "UCX_TCP_PORT_RANGE");
            });
  }

  @Test
  void badRangeIsRefused() {
    for (String bad : List.of("9019-9000", "0", "80-90", "9000-70000", "9000,9001", "9000-")) {
      assertThatThrownBy(() -> Fabric.builder().set("ports", bad))
          .isInstanceOf(IllegalArgumentException.class)
          .hasMessageContainingAll("ports", bad, "9000-9019");
    }
  }

  /** A closed worker keeps its port while it lingers. */
  private static Worker whenPortIsFree(Fabric fabric, Worker peer) {
    List<Worker> made = new ArrayList<>();
    Polling.until(
        () -> {
          try {
            return made.add(fabric.newWorker());
          } catch (UnavailableException usedUp) {
            return false;
          }
        },
        peer);
    return made.get(0);
  }

  private static int takeAll(Setup setup, Path gate) throws Exception {
    Fabric fabric = setup.open();
    Files.createTempFile(gate, null, null);
    Polling.until(() -> gate.toFile().list().length == 2);
    for (int workers = 0; ; workers++) {
      try {
        fabric.newWorker();
      } catch (UnavailableException usedUp) {
        assertThat(usedUp).hasMessageContaining("used up");
        return workers;
      }
    }
  }

  private static void join(Setup setup, int rank, Path file) {
    try (Messenger messenger = Messenger.open(setup.builder())) {
      messenger.listen(":0");
      try (Group group = Group.join(messenger, rank, 2, "file:" + file)) {
        group.barrier();
      }
    }
  }

  private static void assertUsedUp(Runnable call) {
    assertThatThrownBy(call::run)
        .isInstanceOf(UnavailableException.class)
        .hasMessageContainingAll("9000-9002 are used up on 192.0.2.1", "the option ports");
  }
}
