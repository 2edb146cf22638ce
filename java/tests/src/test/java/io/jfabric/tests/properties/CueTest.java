package io.jfabric.tests.properties;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Access;
import io.jfabric.Endpoint;
import io.jfabric.Fabric;
import io.jfabric.FabricException;
import io.jfabric.Grant;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.ProbedMessage;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.TimedOutException;
import io.jfabric.Worker;
import io.jfabric.testkit.MemoryNetwork;
import io.jfabric.testkit.Traffic;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Polling;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Failures that a real transport does not produce on demand, each under many interleavings. */
class CueTest {
  private static final int SEEDS = 20;
  private static final int SIZE = 40_000;

  /** Two connected workers, and a window of zeros at {@code b} that {@code a} may use. */
  private record Stage(
      MemoryNetwork network,
      Endpoint a,
      Endpoint b,
      Region window,
      Grant grant,
      RemoteRegion remote)
      implements Connected {
    Fabric fabricA() {
      return a.worker().fabric();
    }

    Region pattern(long seed) {
      return Pattern.fill(fabricA().allocate(SIZE), seed);
    }
  }

  @Test
  void failedPutNamesItsNativeCallAndFailsTheNextFlushAlone() {
    onEachSeed(
        stage -> {
          stage.network.failNext(stage.fabricA(), Traffic.PUT);
          Request put = stage.finish(stage.a.put(stage.pattern(1), stage.remote, 0));

          FabricException failure = Objects.requireNonNull(put.failure());
          assertThat(failure.nativeCall()).isEqualTo("memory_put");
          assertThat(failure.nativeCode()).isEqualTo(5);
          assertThat(failure).hasMessageContaining("failed on cue");
          assertThat(stage.finish(stage.a.flush()).state()).isEqualTo(Request.State.FAILED);
          stage.a.put(stage.pattern(2), stage.remote, 0);
          stage.finish(stage.a.flush()).await();
          Pattern.assertHolds(stage.window, 2);
        });
  }

  @Test
  void putThatTimesOutInTheQueueFailsTheFlushBehindItAndNotTheOneAhead() {
    for (boolean flushIsQueued : new boolean[] {true, false}) {
      onEachSeed(
          stage -> {
            stage.network.congest(stage.fabricA());
            stage.a.put(stage.pattern(1), stage.remote, 0);
            Request ahead = stage.a.flush();
            Request late = stage.a.put(stage.pattern(2), stage.remote, 0).deadline(Duration.ZERO);
            if (!flushIsQueued) {
              stage.finish(late);
            }
            Request behind = stage.a.flush();
            stage.finish(late);
            stage.network.resume(stage.fabricA());

            stage.finish(ahead).await();
            assertThat(stage.finish(behind).failure())
                .isExactlyInstanceOf(FabricException.class)
                .hasCauseInstanceOf(TimedOutException.class);
            stage.finish(stage.a.flush()).await();
            Pattern.assertHolds(stage.window, 1);
          });
    }
  }

  @Test
  void notificationNeverArrivesIfItsPutOrItsFlushFailed() {
    for (Traffic failing : List.of(Traffic.PUT, Traffic.FLUSH)) {
      onEachSeed(
          stage -> {
            Request note = stage.b.worker().receive(new byte[0], Match.tag(1));
            stage.network.failNext(stage.fabricA(), failing);

            Request put = stage.finish(stage.a.putAndNotify(stage.pattern(1), stage.remote, 0, 1));
            stage.settle();

            assertThat(put.state()).isEqualTo(Request.State.FAILED);
            assertThat(note.isFinished()).isFalse();
          });
    }
  }

  @Test
  void notificationWaitsForEveryPieceAndHoldsBackLaterMessages() {
    onEachSeed(
        stage -> {
          stage.a.putAndNotify(stage.pattern(1), stage.remote, 0, 1);
          stage.a.send(new byte[0], 2);

          Request first = stage.finish(stage.b.worker().receive(new byte[0], Match.any()));

          assertThat(first.await().tag()).isEqualTo(1);
          Pattern.assertHolds(stage.window, 1);
          assertThat(stage.network.count(Traffic.PUT)).isEqualTo(3);
        });
  }

  @Test
  void getWithOneFailedPieceEndsOnlyWhenNoPieceCanWriteAnyMore() {
    onEachSeed(
        stage -> {
          Region target = stage.pattern(1);
          stage.network.failNext(stage.fabricA(), Traffic.GET);

          Request get = stage.finish(stage.a.get(target, stage.remote, 0));
          Polling.until(() -> !get.isBufferHeld(), stage.a.worker(), stage.b.worker());
          Pattern.fill(target, 2);
          stage.settle();

          assertThat(get.state()).isEqualTo(Request.State.FAILED);
          Pattern.assertHolds(target, 2);
        });
  }

  @Test
  void getWhoseCompletionNeverComesFailsOnTimeAndStaysInQuarantine() {
    onEachSeed(
        stage -> {
          Region target = stage.fabricA().allocate(100);
          stage.network.withholdNext(stage.fabricA(), Traffic.GET);
          Request get = stage.a.get(target, stage.remote, 0);
          target.close();
          stage.settle();

          stage.finish(get.deadline(Duration.ZERO));

          assertThat(get.failure()).isInstanceOf(TimedOutException.class);
          assertThat(get.isBufferHeld()).isTrue();
          assertThat(stage.a.worker().stats().quarantined()).isOne();
          assertThat(stage.fabricA().memoryStats().heldBytes()).isPositive();
          stage.network.resume(stage.fabricA());
          stage.settle();
          assertThat(get.isBufferHeld()).isFalse();
          assertThat(get.state()).isEqualTo(Request.State.FAILED);
          assertThat(stage.a.worker().stats().quarantined()).isZero();
          assertThat(stage.fabricA().memoryStats().heldBytes()).isZero();
        });
  }

  @Test
  void revocationWaitsForAPutThatTimedOutButIsStillOnItsWay() {
    onEachSeed(
        stage -> {
          stage.network.withholdNext(stage.fabricA(), Traffic.PUT);
          Request put = stage.a.put(stage.pattern(1).slice(0, 100), stage.remote, 0);
          stage.settle();
          stage.finish(put.deadline(Duration.ZERO));

          Request revoke = stage.grant.revoke();
          stage.settle();

          assertThat(revoke.isFinished()).isFalse();
          stage.network.resume(stage.fabricA());
          stage.finish(revoke).await();
        });
  }

  @Test
  void writeThatIsOnItsWayWhenItsHolderIsGivenUpHitsNothingAndTheMemoryComesBack() {
    onEachSeed(
        stage -> {
          Fabric owner = stage.b.worker().fabric();
          stage.window.fill((byte) 0);
          ByteBuffer late = stage.window.asByteBuffer();
          Region other = owner.allocate(100);
          RemoteRegion remote = stage.a.remoteRegion(other.grant(stage.b, Access.WRITE).toBytes());
          stage.network.silence(owner);
          stage.a.put(stage.pattern(1), stage.remote, 0);
          stage.a.put(stage.pattern(1).slice(0, 100), remote, 0);
          stage.settle();

          stage.b.abort();
          stage.window.close();
          other.close();
          stage.settle();
          List<Region> reused =
              Stream.generate(() -> Pattern.fill(owner.allocate(100), 2)).limit(50).toList();
          stage.network.resume(owner);
          stage.settle();

          assertThat(late.getLong(0)).isZero();
          reused.forEach(region -> Pattern.assertHolds(region, 2));
          assertThat(stage.b.worker().stats().quarantined()).isZero();
          // The view alone holds memory now.
          assertThat(owner.memoryStats().heldBytes()).isEqualTo(late.capacity());
        });
  }

  @Test
  void receiveOfAProbedMessageThatTimesOutBeforeTheLibraryTakesItStillFreesTheSender() {
    int timedOut = 0;
    for (int seed = 1; seed <= SEEDS; seed++) {
      try (MemoryNetwork network = MemoryNetwork.setup(seed).retryPercent(90).create();
          Fabric fabric = network.builder().set(Option.CLOSE_TIMEOUT, Duration.ZERO).open()) {
        Worker worker = fabric.newWorker();
        Request send = worker.connect(worker.address()).send(fabric.allocate(SIZE), 1);
        ProbedMessage probed = null;
        while (probed == null) {
          worker.poll();
          probed = worker.probe(Match.tag(1));
        }

        Request receive = probed.receive(fabric.allocate(SIZE)).deadline(Duration.ZERO);

        Polling.until(
            () -> send.isFinished() && receive.isFinished() && !receive.isBufferHeld(), worker);
        timedOut += receive.failure() instanceof TimedOutException ? 1 : 0;
      }
    }
    assertThat(timedOut).isPositive();
  }

  @Test
  void streamWhoseTrafficFailsNeverDeliversAGap() {
    for (Traffic failing : List.of(Traffic.PROTOCOL, Traffic.GET)) {
      onEachSeed(
          stage -> {
            Region source = stage.pattern(1);
            Region target = stage.b.worker().fabric().allocate(SIZE);
            stage.finish(stage.a.stream().send(source.slice(0, 100)));
            stage.network.failNext(stage.fabricA(), failing);
            stage.network.failNext(stage.b.worker().fabric(), Traffic.GET);
            stage.a.stream().send(source.slice(100, SIZE - 200));
            stage.settle();
            if (stage.a.isOpen()) {
              stage.a.stream().send(source.slice(SIZE - 100, 100));
            }
            Request read = stage.b.stream().receiveAll(target);
            stage.settle();

            stage.finish(read.deadline(Duration.ZERO));
            Pattern.assertHolds(target.slice(0, read.length()), 1);
            assertThat(read.length() == SIZE || !stage.a.isOpen() || !stage.b.isOpen()).isTrue();
          });
    }
  }

  @Test
  void messagesOfAnAbortedEndpointReachNoHandlerWhileItsCutWaits() {
    onEachSeed(
        setup -> setup.retryPercent(90),
        stage -> {
          Worker target = stage.b.worker();
          List<Endpoint> senders = new ArrayList<>();
          target.onActiveMessage(1, message -> senders.add(message.sender()));
          for (int sent = 0; sent < 20; sent++) {
            stage.finish(stage.a.send(new byte[8], 1));
          }
          stage.settle();
          // The cut queues behind these receives, which the network mostly refuses.
          Stream.generate(() -> target.probe(Match.tag(1)))
              .takeWhile(Objects::nonNull)
              .forEach(probed -> probed.receive(stage.window));
          stage.b.abort();

          for (int sent = 0; sent < 20; sent++) {
            stage.a.sendActiveMessage(1, new byte[0], stage.pattern(1).slice(0, 8));
          }
          stage.settle();

          assertThat(senders).isEmpty();
        });
  }

  @Test
  void onlyAPeerThatNeverTookAMessageIsLoggedAsUnreached() {
    Logger log = Logger.getLogger("io.jfabric");
    List<String> warnings = new CopyOnWriteArrayList<>();
    try (MemoryNetwork network = MemoryNetwork.setup(1).retryPercent(0).create();
        Fabric fabric =
            network
                .builder()
                .set(Option.CLOSE_TIMEOUT, Duration.ZERO)
                .set(Option.CONNECT_TIMEOUT, Duration.ofMillis(1))
                .open()) {
      Worker[] workers = Stream.generate(fabric::newWorker).limit(12).toArray(Worker[]::new);
      List<Endpoint> loops = Stream.of(workers).map(each -> each.connect(each.address())).toList();
      // The network ends some of these inside the call, and the others later.
      for (Endpoint reached : loops.subList(1, loops.size())) {
        reached.send(new byte[8], 1);
        reached.worker().receive(new byte[8], Match.tag(1)).await();
      }

      log.setFilter(entry -> !warnings.add(entry.getMessage()));
      network.congest(fabric);
      loops.forEach(loop -> loop.send(new byte[8], 1));
      Polling.until(() -> !warnings.isEmpty(), workers);
      Stream.of(workers).forEach(Worker::poll);

      assertThat(warnings).singleElement().asString().contains("No data has reached the peer");
    } finally {
      log.setFilter(null);
    }
  }

  private static void onEachSeed(Consumer<Stage> test) {
    onEachSeed(setup -> {}, test);
  }

  private static void onEachSeed(Consumer<MemoryNetwork.Setup> change, Consumer<Stage> test) {
    for (int seed = 1; seed <= SEEDS; seed++) {
      MemoryNetwork.Setup setup =
          MemoryNetwork.setup(seed).maxMessageBytes(16 << 10).nativeActiveMessages(seed % 2 == 0);
      change.accept(setup);
      try (MemoryNetwork network = setup.create();
          Fabric one = network.builder().set(Option.CLOSE_TIMEOUT, Duration.ZERO).open();
          Fabric other = network.builder().set(Option.CLOSE_TIMEOUT, Duration.ZERO).open()) {
        Worker first = one.newWorker();
        Worker second = other.newWorker();
        Endpoint a = first.connect(second.address());
        Endpoint b = second.connect(first.address());
        Region window = other.allocate(SIZE);
        window.fill((byte) 0);
        Grant grant = window.grant(b, Access.READ_WRITE);
        Stage stage = new Stage(network, a, b, window, grant, a.remoteRegion(grant.toBytes()));
        stage.settle();
        test.accept(stage);
      } catch (RuntimeException | AssertionError failed) {
        throw new AssertionError("With seed " + seed + ": " + failed, failed);
      }
    }
  }
}
