package io.jfabric.tests.contract.peers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Endpoint;
import io.jfabric.Match;
import io.jfabric.PeerLostException;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.TimedOutException;
import io.jfabric.UnavailableException;
import io.jfabric.Worker;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Peer;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Side;
import io.jfabric.tests.harness.Stopwatch;
import io.jfabric.unsafe.RawPeers;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

class WorkerAddressTest {
  @OnTransports
  void processesThatSwapAddressesGetTheTwoEndsOfOneConnection(Rig rig) {
    Peer peer = rig.peerJvm(side -> talkByAddress(side, 1, 2));

    talkByAddress(peer.side(), 2, 1);
  }

  private static void talkByAddress(Side side, long mine, long theirs) {
    try (Worker worker = side.fabric().newWorker()) {
      side.tell(worker.address());
      Endpoint endpoint = worker.connect(side.hear(byte[].class));
      Region tagged = side.zeros(100_000);
      Region streamed = side.zeros(100_000);

      List.of(
              worker.receive(tagged, Match.tag(1)),
              endpoint.stream().receiveAll(streamed),
              endpoint.send(side.pattern(100_000, mine), 1),
              endpoint.stream().send(side.pattern(100_000, mine)))
          .forEach(Request::await);

      assertThat(endpoint.remoteAddress()).isNull();
      Pattern.assertHolds(tagged, theirs);
      Pattern.assertHolds(streamed, theirs);
      side.tell("done");
      Polling.until(side::hasNote, worker);
      side.hear("done");
    }
  }

  @OnTransports
  void receiverNeedsNoEndpoint(Rig rig) {
    Worker receiver = rig.newFabric().newWorker();

    Pair.assertDelivers(rig.worker().connect(receiver.address()), receiver);

    assertThat(receiver.stats().endpoints()).isZero();
  }

  @OnTransports
  void librarysOwnAddressConnects(Rig rig) {
    Worker receiver = rig.newFabric().newWorker();

    Endpoint endpoint = RawPeers.connect(rig.worker(), RawPeers.addressOf(receiver));

    Pair.assertDelivers(endpoint, receiver);
    assertThatThrownBy(endpoint::stream).isInstanceOf(UnsupportedOperationException.class);
  }

  @OnTransports
  void addressThatIsCutLengthenedOrFlippedAnywhereIsRefused(Rig rig) {
    Worker receiver = rig.newFabric().newWorker();
    byte[] address = receiver.address();
    List<byte[]> damaged = new ArrayList<>();
    damaged.add(Arrays.copyOf(address, address.length + 1));
    damaged.add(RawPeers.addressOf(receiver));
    for (int at = 0; at < address.length; at++) {
      damaged.add(Arrays.copyOf(address, at));
      for (int bit = 0; bit < 8; bit++) {
        byte[] flipped = address.clone();
        flipped[at] ^= (byte) (1 << bit);
        damaged.add(flipped);
      }
    }

    damaged.forEach(
        bytes ->
            assertThatIllegalArgumentException().isThrownBy(() -> rig.worker().connect(bytes)));

    Arrays.fill(address, (byte) 0);
    Pair.assertDelivers(rig.worker().connect(receiver.address()), receiver);
  }

  @OnTransports(only = "ofi:shm")
  void workerThatHasClosedIsUnavailableWhetherItWasMetBeforeOrNot(Rig rig) {
    Worker gone = rig.newFabric().newWorker();
    byte[] address = gone.address();
    Pair.assertDelivers(rig.worker().connect(address), gone);
    gone.close();

    for (Worker caller : List.of(rig.newFabric().newWorker(), rig.worker())) {
      assertThatThrownBy(() -> caller.connect(address)).isInstanceOf(UnavailableException.class);
    }
  }

  @OnTransports
  void deadlineEndsASendToAWorkerThatHasClosed(Rig rig) {
    Worker gone = rig.newFabric().newWorker();
    Endpoint endpoint = rig.worker().connect(gone.address());
    Pair.assertDelivers(endpoint, gone);
    gone.close();
    Region message = rig.worker().fabric().allocate(rig.largeMessage());
    Stopwatch watch = new Stopwatch();

    Request send = endpoint.send(message, 1).deadline(Duration.ofMillis(200));
    Polling.until(send::isFinished, rig.worker());

    watch.assertWithin(Duration.ofMillis(200));
    assertThat(send.failure()).isInstanceOfAny(TimedOutException.class, PeerLostException.class);
  }
}
