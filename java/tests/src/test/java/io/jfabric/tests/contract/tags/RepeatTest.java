package io.jfabric.tests.contract.tags;

import static io.jfabric.Request.State.CANCELLED;
import static io.jfabric.Request.State.DONE;
import static io.jfabric.Request.State.PENDING;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;

import io.jfabric.Endpoint;
import io.jfabric.Fabric;
import io.jfabric.LeakDetection;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.TimedOutException;
import io.jfabric.TruncatedException;
import io.jfabric.Worker;
import io.jfabric.testkit.MemoryNetwork;
import io.jfabric.testkit.Traffic;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** A request that repeats its last operation in a much used region takes a shorter way. */
class RepeatTest {
  private static final Match MATCH = Match.tag(1);

  /** More uses than a worker needs to keep a region retained. */
  private static final int WARM = 600;

  @OnTransports
  void misuseIsRefusedAsOnTheFirstUse(Rig rig) {
    Pair pair = rig.pair();
    Loop loop = new Loop(pair.a().endpoint(), pair.b().worker(), MATCH);
    Endpoint peer = loop.peer;
    Worker receiver = loop.receiver;

    assertThatIndexOutOfBoundsException()
        .isThrownBy(() -> peer.trySend(loop.send, loop.source, 57, 8, 1));
    assertThatIndexOutOfBoundsException()
        .isThrownBy(() -> peer.trySend(loop.send, loop.source, 0, -1, 1));
    assertThatIndexOutOfBoundsException()
        .isThrownBy(() -> receiver.tryReceive(loop.receive, loop.target, -1, 8, MATCH));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> pair.b().endpoint().trySend(loop.send, loop.source, 0, 8, 1));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> peer.worker().tryReceive(loop.receive, loop.target, 0, 8, MATCH));
    loop.post(8);
    assertThatIllegalStateException().isThrownBy(() -> loop.post(8));
    loop.receive.cancel();
    assertThat(pair.finish(loop.receive).state()).isEqualTo(CANCELLED);
    loop.exchange(3);

    CompletableFuture.runAsync(loop.source::close).join();
    assertThatIllegalStateException()
        .isThrownBy(() -> peer.trySend(loop.send, loop.source, 0, 8, 1));
    assertThat(pair.a().fabric().memoryStats().heldBytes()).isZero();
  }

  @OnTransports
  void receiveFailsAndRecoversAsAnyOther(Rig rig) {
    Pair pair = rig.pair();
    Loop loop =
        new Loop(pair.a().endpoint(), pair.b().worker(), MATCH.unlessLost(pair.b().endpoint()));

    loop.post(8).deadline(Duration.ofMillis(1));
    assertThat(pair.finish(loop.receive).failure()).isInstanceOf(TimedOutException.class);
    loop.exchange(3);

    loop.post(4);
    pair.await(loop.peer.send(loop.source, 1));
    assertThat(pair.finish(loop.receive).failure()).isInstanceOf(TruncatedException.class);
    loop.exchange(3);

    loop.post(8);
    loop.target.close();
    assertThat(pair.b().fabric().memoryStats().heldBytes()).isPositive();
    loop.peer.abort();
    assertThat(pair.finish(loop.receive).failure()).isInstanceOf(PeerLostException.class);
    pair.pollUntil(() -> pair.b().fabric().memoryStats().heldBytes() == 0);
  }

  @OnTransports
  void eachRepeatRunsItsCallbackOnceAndIsCounted(Rig rig) {
    Pair pair = rig.pair();
    Loop loop = new Loop(pair.a().endpoint(), pair.b().worker(), MATCH);
    List<Request.State> ends = new ArrayList<>();
    loop.send.onComplete(sent -> ends.add(sent.state()));
    // That reports the last send first, which must not be overwritten before.
    assertThatIllegalStateException()
        .isThrownBy(() -> loop.peer.trySend(loop.send, loop.source, 0, 8, 1));
    pair.pollUntil(() -> ends.size() == 1);
    long done = loop.peer.worker().stats().done();

    loop.exchange(10);

    assertThat(ends).hasSize(11).containsOnly(DONE);
    assertThat(loop.peer.worker().stats().done()).isEqualTo(done + 10);
    assertThat(loop.receiver.stats().pending()).isZero();
  }

  @Test
  void refusalsFailuresAndBoundsLoseNothing() {
    for (int seed = 1; seed <= 6; seed++) {
      try (MemoryNetwork network = MemoryNetwork.setup(seed).retryPercent(seed % 2 * 30).create();
          Fabric fabric =
              network
                  .builder()
                  .set(Option.CLOSE_TIMEOUT, Duration.ZERO)
                  .set(Option.WORKER_MAX_OPERATIONS, 16)
                  .open()) {
        Worker worker = fabric.newWorker();
        Loop loop = new Loop(worker.connect(worker.address()), worker, MATCH);

        network.failNext(fabric, Traffic.SEND);
        assertThat(loop.peer.trySend(loop.send, loop.source, 0, 8, 1)).isTrue();
        Polling.until(loop.send::isFinished, worker);
        assertThat(loop.send.failure()).hasMessageContaining("failed on cue");
        loop.exchange(3);

        for (int i = 0; i < 16; i++) {
          assertThat(worker.receive(loop.target, Match.tag(2)).state()).isEqualTo(PENDING);
        }
        assertThat(loop.peer.trySend(loop.send, loop.source, 0, 8, 1)).isFalse();
        assertThat(worker.tryReceive(loop.receive, loop.target, 0, 8, MATCH)).isFalse();
      }
    }
  }

  @Test
  void muchUsedRegionThatIsDroppedIsReportedAsALeak() {
    try (MemoryNetwork network = MemoryNetwork.create(1);
        Fabric fabric = network.builder().set(Option.LEAK_DETECTION, LeakDetection.ALL).open()) {
      Worker worker = fabric.newWorker();
      assertThat(new Loop(worker.connect(worker.address()), worker, MATCH).receive.state())
          .isEqualTo(DONE);

      Polling.until(
          () -> {
            System.gc();
            return fabric.memoryStats().leakedRegions() == 2;
          },
          worker);
    }
  }

  /** Two requests that have passed many numbered messages through the same two regions. */
  private static final class Loop {
    final Endpoint peer;
    final Worker receiver;
    final Region source;
    final Region target;
    final Request send;
    final Request receive;
    private final Match match;
    private long number;

    Loop(Endpoint peer, Worker receiver, Match match) {
      this.peer = peer;
      this.receiver = receiver;
      this.match = match;
      source = peer.worker().fabric().allocate(64);
      target = receiver.fabric().allocate(64);
      send = peer.worker().newRequest();
      receive = receiver.newRequest();
      exchange(WARM);
    }

    Request post(int length) {
      assertThat(receiver.tryReceive(receive, target, 0, length, match)).isTrue();
      return receive;
    }

    void exchange(int count) {
      for (int i = 0; i < count; i++) {
        long at = ++number % 8 * 8;
        source.putLong(at, number);
        post(64);
        assertThat(peer.trySend(send, source, at, 8, 1)).isTrue();
        Polling.until(() -> send.isFinished() && receive.isFinished(), peer.worker(), receiver);
        assertThat(send.await().length()).isEqualTo(8);
        assertThat(receive.await().length()).isEqualTo(8);
        assertThat(receive.tag()).isEqualTo(1);
        assertThat(target.getLong(0)).isEqualTo(number);
      }
    }
  }
}
