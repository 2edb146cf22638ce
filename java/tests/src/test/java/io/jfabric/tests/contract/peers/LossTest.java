package io.jfabric.tests.contract.peers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Access;
import io.jfabric.ActiveMessage;
import io.jfabric.Capability;
import io.jfabric.Endpoint;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.Worker;
import io.jfabric.tests.harness.AnyJdk;
import io.jfabric.tests.harness.Echo;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Namespaces;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Peer;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Stopwatch;
import io.jfabric.tests.harness.Suite;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

class LossTest {
  private static final Duration LIVENESS = Suite.seconds(2);

  @OnTransports
  void killedPeerFailsItsOperationsWhileOthersCarryOnAndConnectingAgainWorks(Rig rig) {
    Peer bystander = rig.peerJvm(Echo::serve);
    Echo.assertAnswers(bystander.endpoint());

    for (int round = 0; round < rig.count(1, 10); round++) {
      Peer victim = rig.peerJvm(Traffic::serve);
      Traffic traffic = new Traffic(victim.side());
      traffic.assertFlows();
      Stopwatch watch = new Stopwatch();

      victim.process().kill();

      traffic.assertLost();
      watch.assertWithin(Duration.ZERO);
      Echo.assertAnswers(bystander.endpoint());
      Peer successor =
          rig.peerJvm(rig.sharedJvm(), "127.0.0.1:" + victim.address().getPort(), Echo::serve);
      Echo.assertAnswers(successor.endpoint());
    }
  }

  @OnTransports(needs = Capability.RMA)
  void whatADeadPeerNeverAnsweredHoldsUpNoLargeSendToOthers(Rig rig) {
    Peer victim =
        rig.peerJvm(
            side -> {
              side.tell(side.zeros(8).grant(side.endpoint(), Access.WRITE).toBytes());
              Echo.serve(side);
              side.hear("never");
            });
    Endpoint endpoint = victim.endpoint();
    RemoteRegion remote = endpoint.remoteRegion(victim.side().hear(byte[].class));
    Region source = victim.side().pattern(300_000, 1);
    Echo.assertAnswers(endpoint);
    victim.process().stop();
    endpoint.send(source, 5);
    endpoint.put(source.slice(0, 8), remote, 0);
    Polling.during(Suite.millis(20), rig.worker());

    victim.process().kill();

    victim.side().pollUntil(() -> !endpoint.isOpen());
    Request receive = rig.worker().receive(victim.side().zeros(300_000), Match.tag(6));
    rig.worker().connect(rig.worker().address()).send(source, 6).await();
    assertThat(receive.await().length()).isEqualTo(300_000);
  }

  @OnTransports
  void largeMessagesThatAreReceivedJustAfterTheirSenderDiedArriveWholeOrFail(Rig rig) {
    int size = 1 << 20;
    List<ActiveMessage> kept = new ArrayList<>();
    rig.worker().onActiveMessage(1, message -> kept.add(message.keep()));
    Peer sender =
        rig.peerJvm(
            side -> {
              side.endpoint().send(side.pattern(size, 1), 1);
              side.endpoint().sendActiveMessage(1, new byte[0], side.pattern(size, 1));
              side.hear("never");
            });
    Endpoint endpoint = sender.endpoint();
    List<Region> landings = List.of(sender.side().zeros(size), sender.side().zeros(size));
    sender.side().pollUntil(() -> !kept.isEmpty());
    sender.process().kill();

    List<Request> receives =
        List.of(
            rig.worker().receive(landings.get(0), Match.tag(1).unlessLost(endpoint)),
            kept.get(0).receive(landings.get(1)));

    sender.side().pollUntil(() -> receives.stream().allMatch(Request::isFinished));
    for (int index = 0; index < receives.size(); index++) {
      if (receives.get(index).state() == Request.State.DONE) {
        Pattern.assertHolds(landings.get(index), 1);
      } else {
        assertThat(receives.get(index).failure()).isInstanceOf(PeerLostException.class);
      }
    }
    kept.get(0).close();
  }

  @OnTransports
  void loopOfSendsThatEndAtOnceLearnsOfTheLoss(Rig rig) {
    Peer peer = rig.peerJvm(Echo::serve);
    Echo.assertAnswers(peer.endpoint());
    Region source = peer.side().zeros(8);
    peer.process().kill();

    assertThatThrownBy(() -> Polling.repeat(() -> peer.endpoint().send(source, 1).await()))
        .isInstanceOf(PeerLostException.class);
  }

  @OnTransports
  void lossFailsOnlyWhatDependsOnThePeer(Rig rig) {
    Peer peer = rig.peerJvm(Echo::serve);
    Echo.assertAnswers(peer.endpoint());
    List<PeerLostException> losses = new ArrayList<>();
    Endpoint endpoint = peer.endpoint().onLost(losses::add);
    Request watching = rig.worker().receive(new byte[8], Match.tag(1).unlessLost(endpoint));
    Request indifferent = rig.worker().receive(new byte[8], Match.tag(1));

    peer.process().kill();

    assertThatThrownBy(watching::await)
        .isInstanceOf(PeerLostException.class)
        .hasMessageContaining(":" + peer.address().getPort());
    assertThat(watching.isBufferHeld()).isFalse();
    assertThat(endpoint.isOpen()).isFalse();
    for (Request late :
        List.of(
            endpoint.send(new byte[8], 1),
            endpoint.flush(),
            rig.worker().receive(new byte[8], Match.tag(1).unlessLost(endpoint)))) {
      assertThatThrownBy(late::await).isInstanceOf(PeerLostException.class);
    }
    assertThat(losses).singleElement().matches(loss -> !loss.isGraceful());
    endpoint.close();
    rig.worker().connect(rig.worker().address()).send(new byte[3], 1);
    assertThat(indifferent.await().length()).isEqualTo(3);
  }

  @OnTransports(together = true, seconds = 120)
  void peerThatStopsBrieflyLosesNothing(Rig rig) {
    Peer peer = rig.peerJvm(Traffic::serve);
    Traffic traffic = new Traffic(peer.side());
    traffic.assertFlows();
    Duration pause = Suite.seconds(Suite.isSoak() ? 7 : 1);

    peer.process().stop();
    // Another thread resumes it, since a library may hold this one until then.
    CompletableFuture<?> resumed =
        CompletableFuture.runAsync(
            peer.process()::resume,
            CompletableFuture.delayedExecutor(pause.toMillis(), TimeUnit.MILLISECONDS));
    peer.side().pollUntil(resumed::isDone);

    traffic.assertFlows();
    assertThat(peer.endpoint().isOpen()).isTrue();
  }

  @OnTransports(together = true, seconds = 120)
  void peerThatStopsForLongerIsLostAndLearnsOfItWhenItResumes(Rig rig) {
    Peer peer =
        rig.set(Option.LIVENESS_TIMEOUT, LIVENESS)
            .peerJvm(
                side -> {
                  Echo.serve(side);
                  side.pollUntil(() -> !side.endpoint().isOpen());
                });
    Echo.assertAnswers(peer.endpoint());
    Request receive = rig.worker().receive(new byte[8], Match.tag(1).unlessLost(peer.endpoint()));
    Stopwatch watch = new Stopwatch();

    peer.process().stop();

    assertThatThrownBy(receive::await)
        .isInstanceOf(PeerLostException.class)
        .hasMessageContaining(Option.LIVENESS_TIMEOUT.name());
    watch.assertWithin(LIVENESS);
    assertThat(watch.elapsed()).isGreaterThan(LIVENESS.dividedBy(2));
    peer.process().resume();
    peer.join();
    Echo.assertAnswers(rig.worker().connect(peer.address()));
  }

  @OnTransports(once = true)
  void workersThatDoNotPollStayConnectedThoughTheirTimeoutsDiffer(Rig rig)
      throws InterruptedException {
    Duration liveness = Suite.seconds(1);
    Worker patient = rig.set(Option.LIVENESS_TIMEOUT, Suite.seconds(60)).worker();
    Worker impatient = rig.set(Option.LIVENESS_TIMEOUT, liveness).newFabric().newWorker();
    List<Pair> pairs = List.of(rig.pair(patient, impatient), rig.pair(impatient, patient));

    Thread.sleep(liveness.multipliedBy(2).toMillis());

    for (Pair pair : pairs) {
      pair.settle();
      pair.assertWorks();
      assertThat(pair.a().worker().stats().peersLost()).isZero();
    }
  }

  @OnTransports(
      only = {"tcp", "sockets"},
      needsWorkarounds = true,
      seconds = 120)
  void droppedLinkFailsItsOperationsWhileOthersCarryOnAndConnectingAgainWorks(Rig rig) {
    rig.set(Option.DEVICE, "wire").set(Option.LIVENESS_TIMEOUT, LIVENESS);

    rig.runIn(rig.newJvm(Namespaces.withNetwork("")), LossTest::dropLink);
  }

  @AnyJdk
  @OnTransports(
      only = {"tcp", "sockets"},
      together = true)
  void idlePeerByAddressIsLostWhenItsHostGoesDown(Rig rig) {
    rig.set(Option.DEVICE, "wire").set(Option.LIVENESS_TIMEOUT, LIVENESS);
    // TCP gives up in seconds, and not after a quarter of an hour.
    String impatient = "echo 2 >/proc/sys/net/ipv4/tcp_retries2";

    rig.runIn(rig.newJvm(Namespaces.withNetwork(impatient)), LossTest::dropLinkByAddress);
  }

  private static void dropLinkByAddress(Rig rig) throws IOException, InterruptedException {
    Peer peer =
        rig.peerJvm(
            Wire.toNewHost(rig),
            Wire.FAR + ":0",
            side -> {
              side.endpoint().send(side.worker().address(), 5).await();
              Echo.serve(side);
            });
    byte[] address = new byte[4096];
    long length = rig.worker().receive(address, Match.tag(5)).await().length();
    Worker worker = rig.newFabric().newWorker();
    Endpoint direct = worker.connect(Arrays.copyOf(address, (int) length));
    direct.send(new byte[8], 6).await();
    Polling.during(LIVENESS.multipliedBy(2), worker);
    assertThat(direct.isOpen()).isTrue();

    Wire.ip("link set wire down");

    Polling.until(() -> !direct.isOpen(), worker);
    Polling.until(() -> !peer.endpoint().isOpen(), rig.worker());
  }

  /** Runs in a network of its own, and joins that to another. */
  private static void dropLink(Rig rig) throws IOException, InterruptedException {
    Jvm far = Wire.toNewHost(rig);
    Peer bystander = rig.peerThread(Echo::serve);
    Peer peer = rig.peerJvm(far, Wire.FAR + ":0", Traffic::serve);
    Traffic traffic = new Traffic(peer.side());
    traffic.assertFlows();
    Stopwatch watch = new Stopwatch();

    Wire.ip("link set wire down");

    traffic.assertLost();
    watch.assertWithin(LIVENESS);
    Echo.assertAnswers(bystander.endpoint());
    Wire.ip("link set wire up");
    Wire.awaitCarrier("wire");
    Echo.assertAnswers(rig.worker().connect(peer.address()));
  }
}
