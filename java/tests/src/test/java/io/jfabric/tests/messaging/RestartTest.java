package io.jfabric.tests.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Access;
import io.jfabric.Atomic;
import io.jfabric.Fabric;
import io.jfabric.Region;
import io.jfabric.TimedOutException;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import io.jfabric.testkit.MemoryNetwork;
import io.jfabric.testkit.Traffic;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Stopwatch;
import io.jfabric.tests.harness.Suite;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Restarts lose, double and reorder nothing. A soak run makes 1,000 transfers of each kind. */
class RestartTest {
  private static final long SEED = Long.getLong("jfabric.test.seed", 1);

  private enum FirstFrame {
    IS_NEVER_SENT,
    FAILS,
    COMES_LATE
  }

  // Shared memory takes no puts, and ofi:sockets needs seconds for each restart on two cores.
  @OnTransports(except = {"shm", "sockets"})
  void eagerMessagesSurviveRestarts(Rig rig) {
    endure(rig, Ordeal.Protocol.EAGER);
  }

  @OnTransports(except = {"shm", "sockets"})
  void fragmentsSurviveRestarts(Rig rig) {
    endure(rig, Ordeal.Protocol.FRAGMENTS);
  }

  @OnTransports(except = {"ofi:shm", "sockets"})
  void sentPiecesSurviveRestarts(Rig rig) {
    endure(rig, Ordeal.Protocol.SENT_PIECES);
  }

  @OnTransports(except = {"shm", "sockets"})
  void putPiecesSurviveRestarts(Rig rig) {
    endure(rig, Ordeal.Protocol.PUT_PIECES);
  }

  @OnTransports(once = true)
  void everyProtocolSurvivesRestartsOnANetworkThatReorders(Rig rig) {
    for (Ordeal.Protocol protocol : Ordeal.Protocol.values()) {
      MemoryNetwork network = rig.own(MemoryNetwork.create(SEED));
      endure(rig, protocol, network::builder);
    }
  }

  @OnTransports(once = true)
  void connectionThatBreaksBeforeItsFirstFrameIsMadeAgain(Rig rig) {
    for (FirstFrame first : FirstFrame.values()) {
      MemoryNetwork network = rig.own(MemoryNetwork.create(SEED));
      Fabric caller = rig.own(network.builder().open());
      Fabric called = rig.own(network.builder().set(MessengerOptions.RECONNECT_RETRIES, 0).open());
      for (int receive = 0; first == FirstFrame.COMES_LATE && receive < 100; receive++) {
        network.withholdNext(called, Traffic.RECEIVE);
      }
      Messenger a = rig.own(Messenger.over(List.of(caller)));
      Messenger b = rig.own(Messenger.over(List.of(called)));
      Peer toB = a.peer(b.address());
      Duo.pollUntil(() -> !b.peers().isEmpty(), a, b);
      Duo duo = rig.own(new Duo(a, b, toB, b.peer(a.address())));

      switch (first) {
        case IS_NEVER_SENT -> {
          network.cut(caller, called);
          duo.pollFor(Duration.ofMillis(50));
          network.mend(caller, called);
        }
        case FAILS -> network.failNext(caller, Traffic.SEND);
        case COMES_LATE -> {
          duo.until(() -> a.rails().get(0).stats().bytesSent() > 0 && network.isIdle());
          toB.restart();
          Duo.pollUntil(() -> !duo.toA().describe().contains("not tried"), b);
          network.resume(called);
          Duo.pollUntil(duo.toA().connected()::isFinished, b);
          Stopwatch watch = new Stopwatch();
          Duo.pollUntil(() -> watch.elapsed().toMillis() > 300, b);
        }
      }

      Region buffer = a.allocate(100);
      Operation receive = toB.receive(buffer, 1);
      duo.await(duo.toA().send(Duo.pattern(b, 100, 7), 1));
      duo.await(receive);
      Pattern.assertHolds(buffer, 7);
    }
  }

  @OnTransports(once = true)
  void callerThatEndsBeforeItsFirstFrameIsGivenUpAtOnce(Rig rig) {
    Messenger b = Duo.open(rig, 1);
    Messenger a = Duo.open(rig, 1);
    Peer toB = a.peer(b.address());
    Duo.pollUntil(() -> !b.peers().isEmpty(), a, b);
    Operation connection = b.peer(a.address()).connected();

    toB.abort();
    a.close();
    Duo.pollUntil(connection::isFinished, b);

    assertThat(connection.failure()).hasMessageContaining("has closed or died");
  }

  @OnTransports
  void atomicOperationsHappenOnceWhateverIsRestarted(Rig rig) {
    Duo duo = Duo.of(rig);
    Region counter = Duo.zeros(duo.b(), 8);
    long key = duo.b().expose(counter, Access.READ_WRITE).key();
    Random random = new Random(SEED);
    int rounds = rig.count(10, 500) + 2;

    for (int round = 0; round < rounds; round++) {
      duo.awaitRails(1);
      Operation add = duo.toB().atomicLong(Atomic.FETCH_ADD, key, 0, 1);
      // In odd rounds it has happened, and its answer is lost.
      for (long before = round; round % 2 == 1 && counter.getLong(0) == before; ) {
        duo.b().poll();
        if (counter.getLong(0) == before) {
          duo.a().poll();
        }
      }
      (random.nextBoolean() ? duo.toA() : duo.toB()).restart();

      assertThat(duo.await(add).value()).isEqualTo(round);
    }

    assertThat(counter.getLong(0)).isEqualTo(rounds);
    assertThat(duo.toB().stats().retries()).isPositive();
  }

  @OnTransports(only = "tcp")
  void restartedMessageGoesOnFromItsLastPiece(Rig rig) {
    Duo duo = Duo.of(rig.set(MessengerOptions.RENDEZVOUS_PIECE, 64L << 10));
    int size = 8 << 20;
    Region buffer = rig.own(duo.b().allocate(size));
    Operation receive = duo.toA().receive(buffer, 1);
    duo.toB().send(Duo.pattern(duo.a(), size, 1), 1);
    duo.until(() -> receive.length() > size / 2);

    assertThat(receive.restart()).isTrue();

    duo.await(receive);
    Pattern.assertHolds(buffer, 1);
    assertThat(duo.toA().stats().retries()).isPositive();
    assertThat(duo.a().rails().get(0).stats().bytesSent()).isLessThan(size + (1 << 20));
    assertThat(receive.restart()).isFalse();
  }

  @OnTransports(except = "sockets")
  void nothingLandsInABufferAfterItsReceiveHasFailed(Rig rig) {
    for (var mode : List.of(MessengerOptions.PieceMode.SEND, MessengerOptions.PieceMode.PUT)) {
      Duo duo = Duo.of(rig.set(MessengerOptions.RENDEZVOUS_MODE, mode));
      int size = 16 << 20;
      Region message = rig.own(duo.a().allocate(size));
      message.fill((byte) 1);
      Region buffer = rig.own(duo.b().allocate(size));
      Operation receive = duo.toA().receive(buffer, 1);
      Operation send = duo.toB().send(message, 1);
      duo.until(() -> receive.length() > 0);
      duo.a().poll();

      receive.deadline(Duration.ZERO);
      Duo.pollUntil(receive::isFinished, duo.b());
      buffer.fill((byte) 0);

      assertThat(receive.failure()).isInstanceOf(TimedOutException.class);
      duo.finish(send);
      duo.await(duo.toB().flush());
      Pattern.assertAll(buffer, (byte) 0);
    }
  }

  private static void endure(Rig rig, Ordeal.Protocol protocol) {
    endure(rig, protocol, rig.setup()::builder);
  }

  private static void endure(Rig rig, Ordeal.Protocol protocol, Supplier<Fabric.Builder> options) {
    List<Valve> valves =
        Stream.generate(() -> new Valve(rig.own(protocol.force(options.get()).open())))
            .limit(4)
            .toList();
    List<Fabric> fabrics = valves.stream().map(valve -> valve.fabric).toList();
    Duo duo =
        rig.own(
            Duo.connect(
                rig.own(Messenger.over(fabrics.subList(0, 2))),
                rig.own(Messenger.over(fabrics.subList(2, 4)))));
    Random seeds = new Random(SEED);
    for (Ordeal.Kind kind : Ordeal.Kind.values()) {
      String outcome;
      try {
        outcome = new Ordeal(duo, valves, protocol, kind, seeds.nextLong()).run(rig.count(1, 1000));
      } catch (AssertionError | RuntimeException failed) {
        throw new AssertionError(protocol + " " + kind + ", seed " + SEED + ": " + failed, failed);
      }
      if (Suite.isSoak()) {
        System.out.println(fabrics.get(0).transport().name() + " " + outcome);
      }
    }
  }
}
