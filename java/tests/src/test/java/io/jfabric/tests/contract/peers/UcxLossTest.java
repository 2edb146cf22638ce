package io.jfabric.tests.contract.peers;

import static io.jfabric.Request.State.DONE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Access;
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
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Peer;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Self;
import io.jfabric.tests.harness.Side;
import io.jfabric.tests.harness.Suite;
import java.nio.ByteBuffer;

/** What UCX itself would keep of a lost peer, or let it do. */
@AnyJdk
class UcxLossTest {
  private static final int LARGE = 1 << 20;

  @OnTransports(only = "ucx", needsWorkarounds = true)
  void largeMessageOfALostPeerLeavesALaterReceiveToAHealthyOne(Rig rig) {
    rig.set(Option.UCX_PEER_ERRORS, false);
    Worker receiver = rig.worker();
    Pair lost = rig.pair(rig.newFabric().newWorker(), receiver);
    Pair healthy = rig.pair(rig.newFabric().newWorker(), receiver);
    lost.assertWorks();
    Region withdrawn = lost.a().pattern(LARGE, 1);
    lost.a().endpoint().send(withdrawn, 7);
    lost.await(lost.a().endpoint().send(Pattern.bytes(100, 2), 7));
    lost.settle();
    lost.a().worker().close();
    withdrawn.fill((byte) 0);
    lost.pollUntil(() -> !lost.b().endpoint().isOpen() && receiver.stats().endpoints() == 1);

    Region small = healthy.b().zeros(100);
    Region large = healthy.b().zeros(LARGE);
    healthy.awaitAll(
        receiver.receive(small, Match.tag(7)),
        receiver.receive(large, Match.tag(7)),
        healthy.a().endpoint().send(healthy.a().pattern(LARGE, 3), 7));

    Pattern.assertHolds(small, 2);
    Pattern.assertHolds(large, 3);
  }

  /** The sender is set up to send everything in fragments, as another program may. */
  @OnTransports(only = "ucx", together = true, needsWorkarounds = true)
  void halfSentMessageFailsItsReceiveAndGivesTheBufferBack(Rig rig) {
    int size = 64 << 20;
    rig.set(Option.LIVENESS_TIMEOUT, Suite.seconds(2));
    Peer sender =
        rig.peerJvm(
            rig.newJvm(Launch.java().env("UCX_RNDV_THRESH", "inf")),
            Rig.ANY_PORT,
            side -> {
              Region message = side.fabric().allocate(size);
              message.putByte(0, (byte) 1);
              side.endpoint().send(new byte[8], 1).await();
              side.hear("send");
              side.endpoint().send(message, 2);
              side.hearWithoutPolling("never");
            });
    rig.worker().receive(new byte[8], Match.tag(1)).await();
    Region landing = rig.worker().fabric().allocate(size);
    landing.putByte(0, (byte) 0);
    Request receive = rig.worker().receive(landing, Match.tag(2));
    sender.side().tell("send");
    sender.side().pollUntil(() -> landing.getByte(0) == 1);

    sender.process().stop();

    sender.side().pollUntil(receive::isFinished);
    assertThat(receive.failure()).isInstanceOf(PeerLostException.class);
    assertThat(receive.isBufferHeld()).isFalse();
    sender.process().kill();
  }

  @OnTransports(only = "ucx", together = true)
  void stoppedPeerReachesNoMemoryWhenItGoesOn(Rig rig) {
    rig.set(Option.LIVENESS_TIMEOUT, Suite.seconds(2));
    Peer late = rig.peerJvm(UcxLossTest::writeWhenTold);
    ByteBuffer target = ByteBuffer.allocateDirect(LARGE);
    Region memory = rig.worker().fabric().register(target);
    late.side().tell(memory.grant(late.endpoint(), Access.READ_WRITE).toBytes());
    late.side().hear("ready");
    late.process().stop();
    Request send = late.endpoint().send(late.side().pattern(LARGE, 1), 1);
    late.side().pollUntil(() -> send.isFinished() && !send.isBufferHeld());
    assertThatThrownBy(send::await).isInstanceOf(PeerLostException.class);

    late.side().tell("write");
    late.process().resume();
    late.side().hear("written");
    Polling.during(Suite.millis(100), rig.worker());

    assertThat(target).isEqualTo(ByteBuffer.allocate(LARGE));
  }

  @OnTransports(only = "ucx:tcp", needsWorkarounds = true)
  void socketsOfAStoppedPeerAreClosed(Rig rig) {
    rig.runIn(
        rig.sharedJvm(),
        inside -> {
          Echo.assertAnswers(inside.peerThread(Echo::serve).endpoint());
          Worker silent = inside.newFabric().newWorker();
          Pair pair = inside.pair(inside.worker(), silent);
          pair.assertWorks();
          Endpoint endpoint = pair.a().endpoint();
          Request send = endpoint.send(pair.a().pattern(LARGE, 1), 1);
          pair.settle();
          assertThat(send.state()).isNotEqualTo(DONE);
          int before = Self.descriptors();

          endpoint.abort();

          // Both ends of the control connection, and this end of the data's.
          Polling.until(() -> Self.descriptors() <= before - 3, inside.worker());
        });
  }

  private static void writeWhenTold(Side side) {
    Endpoint endpoint = side.endpoint();
    RemoteRegion remote = endpoint.remoteRegion(side.hear(byte[].class));
    Region source = side.pattern(1000, 2);
    endpoint.get(side.zeros(8), remote, 0).await();
    side.tell("ready");
    side.hearWithoutPolling("write");
    try {
      endpoint.put(source, remote, 0);
    } catch (PeerLostException alreadyKnown) {
      // Then nothing was sent. SeverTest has the case in which something certainly is.
    }
    side.tell("written");
  }
}
