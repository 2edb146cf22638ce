package io.jfabric.tests.contract.peers;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Access;
import io.jfabric.ActiveMessage;
import io.jfabric.Endpoint;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.Worker;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Peer;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Side;
import io.jfabric.tests.harness.Stopwatch;
import io.jfabric.tests.harness.Suite;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** What a lost peer held comes back, and its late operations reach nothing. */
class QuarantineTest {
  private static final int SIZE = 4 << 20;
  private static final Duration LIVENESS = Suite.seconds(2);

  @OnTransports(takesBack = true)
  void killedPeerGivesEverythingBackAtOnce(Rig rig) {
    Peer peer = rig.peerJvm(QuarantineTest::answerThenStall);
    List<Request> held = burden(peer);

    peer.process().kill();
    Stopwatch watch = new Stopwatch();

    assertAllComesBack(rig.worker(), held);
    watch.assertWithin(Duration.ZERO);
  }

  @OnTransports(together = true, takesBack = true)
  void killedPeerThatWasConnectedByAddressGivesEverythingBackToo(Rig rig) {
    Peer peer =
        rig.set(Option.LIVENESS_TIMEOUT, LIVENESS)
            .peerJvm(
                side -> {
                  Worker other = side.fabric().newWorker();
                  side.tell(other.address());
                  other.onActiveMessage(1, ActiveMessage::keep);
                  other.receive(new byte[8], Match.tag(1)).await();
                  Polling.during(Suite.millis(100), other);
                  side.tell("stalled");
                  side.hearWithoutPolling("never");
                });
    Endpoint endpoint = rig.worker().connect(peer.side().hear(byte[].class));
    List<Request> held;
    try (Region out = peer.side().zeros(SIZE)) {
      out.grant(endpoint, Access.READ);
      held = List.of(endpoint.sendActiveMessage(1, new byte[0], out), endpoint.send(out, 2));
      endpoint.send(new byte[8], 1);
      peer.side().hear("stalled");
    }

    peer.process().kill();
    Stopwatch watch = new Stopwatch();

    assertAllComesBack(rig.worker(), held);
    watch.assertWithin(LIVENESS);
  }

  @OnTransports(together = true)
  void stoppedPeerGivesEverythingBackAndWritesNothingWhenItWakes(Rig rig) {
    Peer peer =
        rig.set(Option.LIVENESS_TIMEOUT, LIVENESS)
            .peerJvm(
                side -> {
                  RemoteRegion remote = side.endpoint().remoteRegion(side.hear(byte[].class));
                  Region data = side.pattern(SIZE, 1);
                  Region read = side.zeros(SIZE);
                  side.endpoint().get(read, remote, 0).await();
                  answerThenStall(side);
                  read.fill((byte) 0);
                  Request get = side.endpoint().get(read, remote, 0);
                  side.pollUntil(get::isFinished);
                  if (get.failure() == null) {
                    Pattern.assertHolds(read, 7);
                  }
                  Request put = side.endpoint().put(data, remote, 0);
                  side.pollUntil(() -> put.isFinished() && !side.endpoint().isOpen());
                });
    try (Region granted = peer.side().pattern(SIZE, 7)) {
      peer.side().tell(granted.grant(peer.endpoint(), Access.READ_WRITE).toBytes());
      peer.side().hear("stalled");
      peer.side().tell("once more");
      peer.process().stop();
      peer.side().pollUntil(() -> rig.worker().stats().peersLost() == 1);
    }

    assertAllComesBack(rig.worker(), List.of());
    List<Region> others = Stream.generate(() -> peer.side().zeros(SIZE)).limit(4).toList();
    peer.side().tell("wake");
    peer.process().resume();
    peer.join();

    Polling.during(Suite.millis(50), rig.worker());
    others.forEach(region -> Pattern.assertAll(region, (byte) 0));
  }

  @OnTransports
  void abortedEndpointGivesItsGrantsAndPayloadsBackWhileAnotherToTheSameWorkerGoesOn(Rig rig) {
    Pair lasting = rig.pair();
    lasting.assertWorks();
    Worker server = lasting.b().worker();
    lasting.a().worker().onActiveMessage(1, ActiveMessage::keep);

    for (boolean byServer : new boolean[] {true, false}) {
      Pair passing = rig.pair(lasting.a().worker(), server);
      Endpoint toClient = passing.b().endpoint();
      try (Region region = passing.b().zeros(SIZE)) {
        region.grant(toClient, Access.WRITE);
        toClient.sendActiveMessage(1, new byte[0], region);
        passing.settle();
        (byServer ? toClient : passing.a().endpoint()).abort();
      }
      Stopwatch watch = new Stopwatch();

      lasting.pollUntil(() -> server.fabric().memoryStats().heldBytes() == 0);
      watch.assertWithin(Duration.ZERO);
      assertThat(server.stats().quarantined()).isZero();
      lasting.assertWorks();
    }
  }

  @OnTransports(together = true, takesBack = true)
  void unreceivedSendOfAnAbortedEndpointComesBackThoughAnotherSharesItsConnection(Rig rig) {
    Pair lasting = rig.set(Option.LIVENESS_TIMEOUT, LIVENESS).pair();
    Worker server = lasting.b().worker();
    Pair passing = rig.pair(lasting.a().worker(), server);
    passing.assertWorks();
    try (Region region = passing.b().zeros(SIZE)) {
      passing.b().endpoint().send(region, 5);
      passing.settle();
    }

    passing.b().endpoint().abort();
    Stopwatch watch = new Stopwatch();

    lasting.pollUntil(() -> server.fabric().memoryStats().heldBytes() == 0);
    watch.assertWithin(LIVENESS);
    assertThat(server.stats().quarantined()).isZero();
    lasting.settle();
    lasting.assertWorks();
    rig.pair(lasting.a().worker(), server).assertWorks();
  }

  @OnTransports(only = "ofi", together = true)
  void abortedSendsCostASiblingNothingHoweverLongThePeerIsBusy(Rig rig) {
    Pair lasting = rig.set(Option.LIVENESS_TIMEOUT, LIVENESS).pair();
    Worker client = lasting.a().worker();
    Worker server = lasting.b().worker();
    Pair passing = rig.pair(client, server);
    passing.assertWorks();
    Region unwanted = passing.b().pattern(SIZE, 1);
    unwanted.grant(passing.b().endpoint(), Access.READ);
    passing.b().endpoint().send(unwanted, 5);
    Request send = lasting.b().endpoint().send(lasting.b().pattern(SIZE, 2), 6);
    passing.settle();

    passing.b().endpoint().abort();
    Polling.during(LIVENESS, server);
    lasting.settle();

    Region received = lasting.a().zeros(SIZE);
    lasting.awaitAll(client.receive(received, Match.tag(6)), send);
    Pattern.assertHolds(received, 2);
    lasting.assertWorks();
  }

  @OnTransports
  void abortSparesAConnectionThatOnlyTheOtherSideHasMadeYet(Rig rig) {
    Worker client = rig.newFabric().newWorker();
    Worker server = rig.worker();
    Region large = server.fabric().allocate(SIZE);

    for (int round = 0; round < 6; round++) {
      Pair old = rig.pair(client, server);
      old.assertWorks();
      old.b().endpoint().stream().send(large);
      Endpoint next = client.startConnect(old.b().listener().address());
      Endpoint accepted = old.b().listener().accept();

      old.a().endpoint().abort();
      Polling.during(Duration.ofMillis(round % 2 * 30), server);

      Pair.assertDelivers(next, server);
      Pair.assertDelivers(accepted, client);
      old.pollUntil(() -> server.stats().endpoints() == 1);
      Pair.assertDelivers(accepted, client);
      next.abort();
      old.pollUntil(() -> server.stats().endpoints() == 0);
    }
  }

  private static void answerThenStall(Side side) {
    Region greeting = side.zeros(8);
    side.endpoint().send(greeting, 1).await();
    Polling.during(Suite.millis(50), side.worker());
    side.tell("stalled");
    side.hearWithoutPolling("once more");
    side.hearWithoutPolling("wake");
  }

  /** Starts every kind of operation that holds memory, and closes the regions. */
  private static List<Request> burden(Peer peer) {
    Endpoint endpoint = peer.endpoint();
    peer.side().worker().receive(new byte[8], Match.tag(1)).await();
    peer.side().hear("stalled");
    try (Region out = peer.side().zeros(SIZE);
        Region in = peer.side().zeros(2L * SIZE);
        Region granted = peer.side().zeros(SIZE)) {
      List<Request> requests =
          List.of(
              granted.grant(endpoint, Access.READ_WRITE).revoke(),
              endpoint.sendActiveMessage(1, new byte[0], out),
              endpoint.stream().send(out),
              endpoint.stream().receive(in.slice(0, SIZE)),
              endpoint.worker().receive(in.slice(SIZE, SIZE), Match.tag(3).unlessLost(endpoint)),
              endpoint.send(out, 2));
      Polling.during(Suite.millis(20), endpoint.worker());
      return requests;
    }
  }

  private static void assertAllComesBack(Worker worker, List<Request> requests) {
    Polling.until(
        () ->
            requests.stream().allMatch(Request::isFinished)
                && worker.fabric().memoryStats().heldBytes() == 0,
        worker);
    assertThat(requests).noneMatch(Request::isBufferHeld);
    assertThat(worker.stats().quarantined()).isZero();
    assertThat(worker.stats().pending()).isZero();
  }
}
