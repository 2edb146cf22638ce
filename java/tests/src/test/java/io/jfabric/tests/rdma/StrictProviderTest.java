package io.jfabric.tests.rdma;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.jfabric.Access;
import io.jfabric.Capability;
import io.jfabric.Endpoint;
import io.jfabric.Fabric;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.TimedOutException;
import io.jfabric.Transport;
import io.jfabric.TruncatedException;
import io.jfabric.Worker;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Peer;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import io.jfabric.unsafe.RawPeers;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;

/** What each adapter's provider demands, on the model that {@code ci/test-profiles} loads. */
@EnabledIfEnvironmentVariable(named = "STRICT_PROFILE", matches = ".+")
class StrictProviderTest {
  @OnTransports(only = "psm3")
  void autoPassesOverAProviderThatADeadPeerCanAbort(Rig rig) {
    try (Fabric fabric = Fabric.open()) {
      assertThat(fabric.transport().name()).isNotEqualTo(rig.transport());
    }
  }

  @OnTransports(except = "psm3") // See above.
  void autoChoosesTheFastestAdapter(Rig rig) {
    try (Fabric fabric = Fabric.open()) {
      Transport chosen = fabric.transport();

      assertThat(chosen.name()).isEqualTo(rig.transport());
      assertThat(chosen.device()).isEqualTo(Suite.device());
      assertThat(chosen.isRdma()).isTrue();
    }
  }

  @OnTransports(only = "verbs")
  void speedThatTheLibraryDoesNotKnowComesFromThePort(Rig rig) {
    assertThat(rig.newFabric().transport().linkMbitPerSecond()).isEqualTo(400_000);
  }

  @OnTransports(only = "psm3")
  void psm3OverSocketsIsNotRdma(Rig rig) {
    assertThat(rig.set(Option.DEVICE, "eth9").newFabric().transport().isRdma()).isFalse();
  }

  @OnTransports
  void deviceMemoryIsAskedForOnlyWithAGpuAndThenWithAtomics(Rig rig) {
    assertThat(trace(rig, Rig::pair)).doesNotContain("FI_HMEM");
    assertThat(
            trace(
                rig,
                there ->
                    assertThat(
                            there
                                .setup()
                                .builder()
                                .set(Option.GPU.name(), "cuda:0")
                                .open()
                                .transport()
                                .capabilities())
                        .contains(Capability.ATOMIC)))
        .contains("a domain has FI_HMEM");
  }

  @OnTransports(only = "efa")
  void efaIsAskedForTheApiThatUsesItsRdmaEngine(Rig rig) {
    String library = rig.newFabric().transport().libraryVersion();

    assertThat(trace(rig, Rig::pair))
        .contains("a domain has API " + (library.equals("1.17") ? "1.17" : "1.18"));
  }

  @OnTransports(only = {"verbs", "efa", "opx"})
  void eachWorkerHasItsOwnDomainAndFindsAllMemoryThere(Rig rig) {
    String trace =
        trace(
            rig,
            there -> {
              Fabric fabric = there.newFabric();
              Region early = Pattern.fill(fabric.allocate(1 << 17), 1);
              // More than one block of a registration's table holds.
              List<Worker> workers = Stream.generate(fabric::newWorker).limit(18).toList();
              workers.get(3).close();
              Region late = fabric.register(ByteBuffer.allocateDirect(1 << 17));
              for (Worker sender : List.of(workers.get(0), workers.get(16), fabric.newWorker())) {
                Pair pair = there.pair(sender, workers.get(17));
                late.fill((byte) 0);
                pair.awaitAll(
                    pair.b().worker().receive(late, Match.tag(1)),
                    pair.a().endpoint().send(early, 1));
                Pattern.assertHolds(late, 1);
              }
            });

    assertThat(trace).contains("on this domain: 1.").doesNotContain("on this domain: 2.");
  }

  @OnTransports(only = "verbs")
  void adapterGetsTheLibrarysWholeSharedReceiveQueue(Rig rig) {
    assertThat(trace(rig, Rig::pair)).contains("has 4096 entries").doesNotContain("512");
  }

  @OnTransports(only = "verbs")
  void tcpBesideAnAdapterStillTakesLittleMemory(Rig rig) {
    rig.set(Option.TRANSPORT, "ofi:tcp").set(Option.DEVICE, "lo");
    rig.runIn(
        rig.newJvm(Launch.java()),
        there -> {
          Pair pair = there.pair();
          pair.assertWorks();
          long before = residentBytes();

          Stream.generate(pair.a().fabric()::newWorker).limit(4).forEach(Worker::poll);

          // With the adapter's number of buffers, each would take 68 MiB.
          assertThat(residentBytes() - before).isLessThan(68 << 20);
        });
  }

  @OnTransports(only = "efa")
  void replyToADeadPeerEndsNoProcess(Rig rig) {
    String trace =
        trace(
            rig,
            there -> {
              Peer peer =
                  there.peerJvm(
                      there.newJvm(Launch.java()),
                      Rig.ANY_PORT,
                      side -> {
                        RemoteRegion remote = side.endpoint().remoteRegion(side.hear(byte[].class));
                        side.hear("not polling");
                        side.endpoint().compareAndSwapLong(remote, 0, 0, 1);
                        side.tell("asked");
                        side.hearWithoutPolling("never");
                      });
              Region counter = peer.side().zeros(8);
              peer.side().tell(counter.grant(peer.endpoint(), Access.READ_WRITE).toBytes());
              peer.side().tell("not polling");
              peer.side().hearWithoutPolling("asked");
              peer.process().kill();

              peer.side().pollUntil(() -> !peer.endpoint().isOpen());
              for (int poll = 0; poll < 1000; poll++) {
                there.worker().poll();
              }
            });

    assertThat(trace).contains("an error was read from the event queue");
  }

  @OnTransports(only = "efa")
  void truncatingAMebibyteFailsTheReceiveAndLeavesTheSendToItsDeadline(Rig rig) {
    Pair pair = rig.pair();
    Request receive = pair.b().worker().receive(pair.b().zeros(16), Match.tag(1));
    Request send = pair.a().endpoint().send(pair.a().pattern(1 << 20, 1), 1);

    assertThat(pair.finish(receive).failure()).isInstanceOf(TruncatedException.class);
    send.deadline(Suite.millis(100));
    assertThat(pair.finish(send).failure()).isInstanceOf(TimedOutException.class);
    assertThat(send.isBufferHeld()).isTrue();
    pair.assertWorks();
  }

  @OnTransports(except = "verbs")
  void sendThatADeadPeerNeverReceivedFailsAndIsHeldUntilTheWorkerCloses(Rig rig) {
    Peer peer = rig.peerJvm(side -> side.hearWithoutPolling("never"));
    Fabric fabric = peer.side().fabric();
    Request send;
    try (Region region = peer.side().zeros(1 << 20)) {
      peer.endpoint().send(new byte[8], 1).await();
      send = peer.endpoint().send(region, 1);
    }
    peer.process().kill();
    peer.side().pollUntil(send::isFinished);

    assertThat(send.failure()).isInstanceOf(PeerLostException.class);
    assertThat(rig.worker().stats().quarantined()).isOne();
    rig.worker().close();
    assertThat(fabric.memoryStats().heldBytes()).isZero();
  }

  @OnTransports(only = "efa")
  void workerClosesThoughALivingPeerHasNoRoomForItsMessages(Rig rig) {
    // The first size is injected, and the second stays pending.
    for (int bytes : new int[] {4096, 32768}) {
      Worker idle = rig.newFabric().newWorker();
      Worker sender = rig.newFabric().newWorker();
      Endpoint endpoint = RawPeers.connect(sender, RawPeers.addressOf(idle));
      Region message = sender.fabric().allocate(bytes);
      for (int sent = 0; sent < (16 << 20) / bytes && sender.stats().pending() < 300; sent++) {
        endpoint.send(message, 1);
      }
      assertThat(sender.stats().pending()).isPositive();

      sender.close();

      rig.pair(sender.fabric().newWorker(), idle).assertWorks();
    }
  }

  @OnTransports(only = "efa")
  void messageOfAPeerThatLeftOutlastsManyLaterPeers(Rig rig) {
    Pair first = rig.pair();
    Worker server = first.b().worker();
    first.await(first.a().endpoint().send(Pattern.bytes(8, 1), 1));
    first.assertWorks();
    first.await(first.b().endpoint().startClose(Suite.patience()));
    Fabric clients = rig.newFabric();
    for (int count = 0; count < 260; count++) {
      try (Worker client = clients.newWorker()) {
        Endpoint endpoint = RawPeers.connect(server, RawPeers.addressOf(client));
        endpoint.close();
      }
    }

    byte[] received = new byte[8];
    server.receive(received, Match.tag(1)).await(Suite.seconds(5));

    assertThat(received).isEqualTo(Pattern.bytes(8, 1));
  }

  @OnTransports(only = "cxi")
  void manyUnreceivedMessagesEndNoProcess(Rig rig) {
    Pair pair = rig.pair();
    List<Request> sends = new ArrayList<>();
    for (int tag = 0; tag < 400; tag++) {
      sends.add(pair.a().endpoint().send(new byte[8], tag));
    }
    pair.awaitAll(sends);
    pair.assertWorks();

    for (int tag = 0; tag < 400; tag++) {
      assertThat(pair.await(pair.b().worker().receive(new byte[8], Match.any())).tag())
          .isEqualTo(tag);
    }
  }

  @OnTransports(only = "cxi")
  void cxiKeepsTheLibrarysCacheAndJfabricsGivesWay(Rig rig) throws IOException {
    assumeTrue(
        Files.exists(Path.of("/proc/sys/vm/unprivileged_userfaultfd"))
            && Files.readString(Path.of("/proc/self/status")).contains("Seccomp:\t0"),
        "This process may lack userfaultfd.");

    assertThat(trace(rig, Rig::pair)).contains("mappings are cached");
    assertThat(rig.newFabric().memoryStats().cacheDisabledReason())
        .contains("the library has its own");
  }

  @OnTransports(only = "opx")
  void memoryIsRegisteredWhileAnotherThreadPolls(Rig rig) {
    Fabric fabric = rig.worker().fabric();
    CompletableFuture<Void> registering =
        CompletableFuture.runAsync(
            () -> {
              for (int count = 0; count < 500; count++) {
                fabric.register(ByteBuffer.allocateDirect(4096)).close();
              }
            });

    while (!registering.isDone()) {
      rig.worker().poll();
    }

    assertThat(registering).succeedsWithin(Suite.patience());
  }

  @OnTransports(only = "opx")
  void opxTakesNoSignal(Rig rig) {
    assertThat(trace(rig, Rig::pair)).contains("SIGSEGV is out of reach").doesNotContain("taken");
  }

  @OnTransports(only = "psm3")
  void workerNeverSleepsOnPsm3sDescriptor(Rig rig) {
    String trace =
        trace(
            rig,
            there -> {
              Request idle = there.worker().receive(new byte[8], Match.tag(1));
              idle.deadline(Suite.millis(200));
              assertThatThrownBy(idle::await).isInstanceOf(TimedOutException.class);
            });

    assertThat(trace).contains("a domain").doesNotContain("sleeps");
  }

  private static long residentBytes() throws IOException {
    return Files.readAllLines(Path.of("/proc/self/status")).stream()
        .filter(line -> line.startsWith("VmRSS:"))
        .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")) << 10)
        .sum();
  }

  /** Runs in a new JVM, and gives what the provider has printed. */
  private static String trace(Rig rig, Rig.Body body) {
    Jvm jvm = rig.newJvm(Launch.java().env("STRICT_TRACE", "1"));
    rig.runIn(jvm, body);
    return jvm.process().output();
  }
}
