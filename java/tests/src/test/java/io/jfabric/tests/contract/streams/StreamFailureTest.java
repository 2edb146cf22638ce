package io.jfabric.tests.contract.streams;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.ByteStream;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.TimedOutException;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Peer;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Stopwatch;
import io.jfabric.tests.harness.Suite;
import java.time.Duration;

class StreamFailureTest {
  private static final long WINDOW = 256 << 10;

  @OnTransports
  void readAndWriteFailAsPeerLostWhenThePeerIsKilledAndTellWhatArrived(Rig rig) {
    int sent = 100_000;
    Peer peer =
        rig.set(Option.STREAM_WINDOW, WINDOW)
            .peerJvm(
                side -> {
                  side.endpoint().stream().send(side.pattern(sent, 1)).await();
                  side.hear("arrived");
                  side.tell("busy");
                  side.hearWithoutPolling("never");
                });
    ByteStream stream = peer.endpoint().stream();
    Region target = peer.side().zeros(2L * sent);
    Request write = stream.send(peer.side().zeros(4 * WINDOW));
    peer.side().pollUntil(() -> stream.available() == sent);
    Request read = stream.receiveAll(target);
    peer.side().tell("arrived");
    peer.side().hear("busy");

    peer.process().kill();

    Stopwatch sinceKill = new Stopwatch();
    assertLost(read);
    assertLost(write);
    sinceKill.assertWithin(rig.worker().fabric().option(Option.LIVENESS_TIMEOUT));
    assertThat(read.length()).isEqualTo(sent);
    Pattern.assertHolds(target.slice(0, sent), 1);
    assertLost(stream.receive(target));
    assertLost(stream.send(target));
    assertLost(stream.end());
  }

  @OnTransports
  void readOfAWriterThatIsKilledAtFullSpeedFailsAndHasOnlyRightBytes(Rig rig) {
    int size = 1 << 20;
    Peer peer =
        rig.peerJvm(
            side -> {
              Region source = side.pattern(size, 1);
              while (side.endpoint().isOpen()) {
                side.endpoint().stream().send(source).await();
              }
            });
    ByteStream stream = peer.endpoint().stream();
    Region target = peer.side().zeros(size);
    stream.receiveAll(target).await();
    stream.receiveAll(target).await();

    peer.process().kill();

    Request read;
    do {
      target.fill((byte) 0);
      read = stream.receiveAll(target);
      peer.side().pollUntil(read::isFinished);
      Pattern.assertHolds(target.slice(0, read.length()), 1);
    } while (read.state() == Request.State.DONE && read.length() == size);
    assertLost(read);
  }

  @OnTransports
  void bytesThatArrivedBeforeALossCanBeReadAndTheLossIsNoEnd(Rig rig) {
    int sent = 100_000;
    Pair pair = rig.pair();
    ByteStream in = pair.b().endpoint().stream();
    Region target = pair.b().zeros(sent);
    pair.a().endpoint().stream().send(pair.a().pattern(sent, 1));
    pair.pollUntil(() -> in.available() == sent);

    pair.a().endpoint().abort();
    pair.pollUntil(() -> !pair.b().endpoint().isOpen());

    assertThat(in.available()).isEqualTo(sent);
    assertThat(in.receive(target.slice(0, 10)).await().length()).isEqualTo(10);
    assertThat(in.receiveAll(target.slice(10, sent - 10)).await().length()).isEqualTo(sent - 10);
    Pattern.assertHolds(target, 1);
    assertLost(in.receive(target));
  }

  @OnTransports
  void gracefulCloseDeliversEveryByteAndThenTheEnd(Rig rig) {
    long size = 3 * WINDOW + 5;
    Peer peer =
        rig.set(Option.STREAM_WINDOW, WINDOW)
            .peerJvm(
                side -> {
                  side.endpoint().stream().send(side.pattern(size, 1));
                  side.endpoint().startClose(Suite.patience()).await();
                });
    ByteStream stream = peer.endpoint().stream();
    Region target = peer.side().zeros(size);
    stream.receiveAll(target.slice(0, size - 1000)).await();

    peer.side().pollUntil(() -> !peer.endpoint().isOpen());
    peer.join();

    assertThat(stream.receiveAll(target.slice(size - 1000, 1000)).await().length()).isEqualTo(1000);
    Pattern.assertHolds(target, 1);
    assertThat(stream.receive(target).await().length()).isZero();
  }

  @OnTransports
  void sendThatMissesItsDeadlineHalfwayAbortsTheEndpointInsteadOfLeavingAGap(Rig rig) {
    long size = 4 * WINDOW;
    Pair pair = rig.set(Option.STREAM_WINDOW, WINDOW).pair();
    ByteStream out = pair.a().endpoint().stream();
    ByteStream in = pair.b().endpoint().stream();
    Request halfway = out.send(pair.a().pattern(size, 1));
    Request behind = out.send(pair.a().pattern(10, 2));
    pair.pollUntil(() -> in.available() > 0);

    pair.finish(halfway.deadline(Duration.ofMillis(1)));

    assertThat(halfway.failure()).isInstanceOf(TimedOutException.class);
    assertThat(pair.finish(behind).state()).isNotEqualTo(Request.State.DONE);
    assertThat(pair.a().endpoint().isOpen()).isFalse();
    Region target = pair.b().zeros(size + 10);
    Request read = pair.finish(in.receiveAll(target));
    assertLost(read);
    assertThat(read.length()).isBetween(1L, size - 1);
    Pattern.assertHolds(target.slice(0, read.length()), 1);
  }

  private static void assertLost(Request request) {
    assertThatThrownBy(request::await).isInstanceOf(PeerLostException.class);
  }
}
