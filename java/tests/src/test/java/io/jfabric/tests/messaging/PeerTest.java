package io.jfabric.tests.messaging;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.AccessDeniedException;
import io.jfabric.CancelledException;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.Region;
import io.jfabric.TimedOutException;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.Rail;
import io.jfabric.testkit.MemoryNetwork;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Setup;
import io.jfabric.tests.harness.Stopwatch;
import io.jfabric.tests.harness.Suite;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** Connecting, closing and losing peers. */
class PeerTest {
  @OnTransports(only = "tcp")
  void sameHostIsReachedThroughSharedMemoryUnlessThatIsOff(Rig rig) {
    for (boolean shared : List.of(true, false)) {
      Setup setup = rig.setup().with(MessengerOptions.SHARED_MEMORY, shared);
      int port = Sink.start(rig.sharedJvm(), setup, Rig.ANY_PORT);
      try (Messenger messenger = Messenger.open(setup.builder())) {
        Peer peer = messenger.connect("127.0.0.1:" + port);
        peer.sendMessage(Sink.DATA, Pattern.bytes(1 << 20, 0));

        assertThat(Sink.count(messenger, peer)).isEqualTo(1);
        Rail busiest =
            Collections.max(
                messenger.rails(), Comparator.comparingLong(rail -> rail.stats().bytesSent()));
        assertThat(busiest.fabric().transport().isSharedMemory()).isEqualTo(shared);
      }
    }
  }

  @OnTransports(only = "tcp")
  void everyCallbackOfASharedOperationRuns(Rig rig) {
    Duo duo = Duo.of(rig);
    List<String> ran = new ArrayList<>();

    duo.toB().stream().end().onComplete(ended -> ran.add("first"));
    duo.toB().stream().end().onComplete(ended -> ran.add("second"));
    duo.until(() -> ran.contains("second"));

    assertThat(ran).containsExactly("first", "second");
  }

  @OnTransports(together = true)
  void killedPeerFailsEachOperationOnceAndOthersCarryOn(Rig rig) {
    rig.set(MessengerOptions.SHARED_MEMORY, false).set(MessengerOptions.RECONNECT_RETRIES, 1000);
    rig.set(MessengerOptions.RECONNECT_TIMEOUT, Duration.ofDays(1));
    Jvm jvm = rig.newJvm(Launch.java());
    int port = Sink.start(jvm, rig.setup(), Rig.ANY_PORT);
    Duo duo = Duo.of(rig);
    Peer doomed = duo.a().connect("127.0.0.1:" + port);
    List<Object> ends = new ArrayList<>();
    doomed.onLost(ends::add);
    Region memory = duo.a().allocate(64 << 20);
    List<Operation> operations =
        List.of(
            doomed.sendMessage(9, memory),
            doomed.sendMatched(memory, 1),
            doomed.receive(memory, 1),
            doomed.stream().receive(memory),
            doomed.flush());
    operations.forEach(operation -> operation.onComplete(ends::add));
    duo.until(() -> operations.get(0).length() > 0);

    jvm.process().kill();

    operations.forEach(duo::finish);
    duo.await(duo.toB().flush());
    assertThat(operations).map(Operation::failure).hasOnlyElementsOfType(PeerLostException.class);
    assertThat(ends).hasSize(operations.size() + 1).doesNotHaveDuplicates();
    assertThat(doomed.flush().failure()).hasMessageContaining("closed or died");
    assertThat(duo.a().peers()).containsExactly(duo.toB());
  }

  @OnTransports(together = true)
  void loopOfSendsThatEndAtOnceLearnsOfTheLoss(Rig rig) {
    rig.set(MessengerOptions.SHARED_MEMORY, false).set(MessengerOptions.RECONNECT_RETRIES, 3);
    Jvm jvm = rig.newJvm(Launch.java());
    int port = Sink.start(jvm, rig.setup(), Rig.ANY_PORT);
    Messenger messenger = rig.own(Messenger.open(rig.setup().builder()));
    Peer doomed = messenger.connect("127.0.0.1:" + port);
    assertThat(Sink.count(messenger, doomed)).isZero();
    Region source = messenger.allocate(8);

    jvm.process().kill();

    assertThatThrownBy(() -> Polling.repeat(() -> doomed.send(source, 1).await()))
        .isInstanceOf(PeerLostException.class);
  }

  @OnTransports(only = "tcp")
  void peerThatDoesNotPollForAWhileIsNotTakenForDead(Rig rig) {
    Duo duo = Duo.of(rig.set(MessengerOptions.RAILS_TIMEOUT, Suite.millis(100)));
    Region buffer = duo.b().allocate(1 << 20);
    Operation send = duo.toB().send(Duo.pattern(duo.a(), 1 << 20, 1), 1);
    Stopwatch watch = new Stopwatch();

    Duo.pollUntil(() -> watch.elapsed().compareTo(Suite.millis(400)) > 0, duo.a());

    assertThat(duo.toB().stats().restarts()).isZero();
    duo.await(duo.toA().receive(buffer, 1));
    duo.await(send);
    Pattern.assertHolds(buffer, 1);
  }

  @OnTransports
  void twoThatDialEachOtherAtOnceShareOnePeer(Rig rig) {
    Messenger a = Duo.open(rig, 2);
    Messenger b = Duo.open(rig, 2);
    Duo duo = rig.own(new Duo(a, b, a.peer(b.address()), b.peer(a.address())));
    Operation there = duo.toB().flush();
    Operation back = duo.toA().flush();

    duo.await(there);
    duo.await(back);
    duo.awaitRails(2);

    assertThat(a.peers()).containsExactly(duo.toB());
    assertThat(b.peers()).containsExactly(duo.toA());
  }

  @OnTransports
  void closeDeliversWhatWasSentAndANewPeerCanFollow(Rig rig) {
    Duo duo = Duo.of(rig.set(Option.CLOSE_TIMEOUT, Suite.patience()));
    List<PeerLostException> losses = new ArrayList<>();
    duo.toA().onLost(losses::add);
    duo.toB().send(Duo.pattern(duo.a(), 70_000, 1), 1);
    duo.toB().connected().onComplete(inPoll -> duo.toB().close());

    duo.until(() -> !losses.isEmpty() && duo.a().peers().isEmpty());

    assertThat(losses).singleElement().matches(PeerLostException::isGraceful);
    Region buffer = duo.b().allocate(70_000);
    duo.await(duo.toA().receive(buffer, 1));
    Pattern.assertHolds(buffer, 1);
    assertThat(duo.toA().receive(buffer, 1).failure()).isInstanceOf(PeerLostException.class);
    assertThatThrownBy(duo.toB()::flush).isInstanceOf(IllegalStateException.class);
    Duo again = rig.own(Duo.connect(duo.a(), duo.b()));
    again.await(again.toB().flush());
  }

  @OnTransports(only = "tcp")
  void abortedPeerIsALossAndNotAReconnection(Rig rig) {
    Duo duo = Duo.of(rig);
    Operation waiting = duo.toB().sendMatched(duo.a().allocate(8), 1);

    duo.toA().abort();

    assertThat(duo.finish(waiting).failure())
        .isInstanceOf(PeerLostException.class)
        .hasMessageContaining("given this side up");
    assertThat(duo.b().peers()).isEmpty();
  }

  @OnTransports(once = true)
  void keyKeepsJobsApart(Rig rig) {
    List<Messenger> jobs =
        Stream.of("one", "one", "two")
            .map(key -> rig.setup().builder().key(key.getBytes(StandardCharsets.UTF_8)).open())
            .map(fabric -> rig.own(Messenger.over(List.of(rig.own(fabric)))))
            .toList();
    Duo duo = rig.own(Duo.connect(jobs.get(0), jobs.get(1)));

    Operation refused = jobs.get(2).peer(duo.b().address()).connected();
    Duo.pollUntil(refused::isFinished, jobs.get(2), duo.b());

    assertThat(refused.failure()).isInstanceOf(AccessDeniedException.class);
    assertThat(duo.b().peers()).containsExactly(duo.toA());
  }

  @OnTransports(once = true)
  void eachWayOfNotConnectingHasItsOwnError(Rig rig) throws IOException {
    Messenger messenger = Duo.open(rig.set(Option.CONNECT_TIMEOUT, Suite.millis(500)), 1);
    MemoryNetwork network = rig.own(MemoryNetwork.create(1));
    Messenger other = rig.own(Messenger.over(List.of(rig.own(network.builder().open()))));
    ServerSocket mute = rig.own(new ServerSocket(0, 1, InetAddress.getLoopbackAddress()));
    // Bound, so that nobody else takes the port, but not listening.
    Socket unheard = rig.own(new Socket());
    unheard.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));

    assertThatThrownBy(() -> messenger.connect("127.0.0.1:" + unheard.getLocalPort()))
        .hasMessageContaining("Does one listen there?");
    assertThatThrownBy(() -> messenger.connect("127.0.0.1:" + mute.getLocalPort()))
        .isInstanceOf(TimedOutException.class);
    assertThat(messenger.peer(other.address()).connected().failure())
        .hasMessageContainingAll("No rail pairs up", rig.transport(), network.transport());
    assertThatThrownBy(() -> messenger.connect("no port")).hasMessageContaining("host:port");
    assertThatThrownBy(
            () -> Messenger.open(rig.setup().builder().set(MessengerOptions.RAILS, "none*")))
        .hasMessageContainingAll("No device can be a rail", "on lo: not among none*");
  }

  @OnTransports(only = "tcp")
  void closingWithWorkInFlightEndsItAllAndLeavesNoRegion(Rig rig) {
    Duo duo = Duo.of(rig, 2);
    Region source = duo.a().allocate(32 << 20);
    Region target = duo.b().allocate(32 << 20);
    Operation send = duo.toB().send(source, 1);
    Operation receive = duo.toA().receive(target, 1);
    duo.until(() -> receive.length() > 0);

    duo.b().close();
    duo.a().close();
    duo.a().close();

    assertThat(receive.failure()).isInstanceOf(CancelledException.class);
    assertThat(send.failure()).isNotNull();
    source.close();
    target.close();
    for (Messenger closed : List.of(duo.a(), duo.b())) {
      assertThat(closed.rails())
          .map(rail -> rail.fabric().memoryStats().openRegions())
          .containsOnly(0L);
      assertThatThrownBy(closed::poll).hasMessageContaining("closed");
    }
  }
}
