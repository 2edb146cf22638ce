package io.jfabric.tests.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.BackPressureException;
import io.jfabric.CancelledException;
import io.jfabric.Region;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Rail;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Stopwatch;
import io.jfabric.tests.harness.Suite;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** What a messenger holds is bounded, and small messages are cheap. */
class CreditTest {
  private static final long WINDOW = 256 << 10;

  @OnTransports(together = true)
  void peerThatPollsButTakesNothingHoldsItsWindowAndPushesBack(Rig rig) {
    Duo duo =
        Duo.of(rig.set(MessengerOptions.WINDOW, WINDOW).set(MessengerOptions.MAX_PENDING, 64));
    Region message = Duo.pattern(duo.a(), 10_000, 1);
    Duration flood = Suite.isSoak() ? Duration.ofSeconds(10) : Duration.ofMillis(300);
    long mapped = duo.b().rails().get(0).fabric().memoryStats().mappedBytes();
    Stopwatch watch = new Stopwatch();
    int accepted = 0;
    int refused = 0;

    while (watch.elapsed().compareTo(flood) < 0 || duo.toA().bufferedBytes() < WINDOW - 10_256) {
      try {
        duo.toB().send(message, accepted);
        accepted++;
      } catch (BackPressureException full) {
        refused++;
        duo.pollFor(Duration.ofMillis(1));
      }
      assertThat(duo.toA().bufferedBytes()).isLessThanOrEqualTo(WINDOW);
    }

    assertThat(refused).isPositive();
    assertThat(accepted).isLessThanOrEqualTo(64 + (int) (WINDOW / 10_256));
    assertThat(duo.toB().stats().stalls()).isPositive();
    assertThat(duo.b().rails().get(0).fabric().memoryStats().mappedBytes() - mapped)
        .isLessThanOrEqualTo(4 << 20);
    Region buffer = duo.b().allocate(10_000);
    for (int tag = 0; tag < accepted; tag++) {
      assertThat(duo.await(duo.toA().receive(buffer, 0, 0)).tag()).isEqualTo(tag);
      Pattern.assertHolds(buffer, 1);
    }
  }

  @OnTransports(except = "sockets") // Seconds for each thousand frames, on two cores.
  void tinyPoolAndOneReceiveStillCarryEverything(Rig rig) {
    rig.set(MessengerOptions.POOL_STEP, 1).set(MessengerOptions.POOL_MAX, 2);
    Duo duo = Duo.of(rig.set(MessengerOptions.RECEIVES, 1).set(MessengerOptions.WINDOW, WINDOW));
    List<Long> seen = new ArrayList<>();
    duo.b().onMessage(1, message -> seen.add(message.payload().getLong(0)));

    for (long index = 0; index < 50; index++) {
      duo.toB()
          .sendMessage(1, ByteBuffer.allocate(70_000).putLong(Long.reverseBytes(index)).array());
    }
    duo.await(duo.toB().flush());

    assertThat(seen).isEqualTo(LongStream.range(0, 50).boxed().toList());
    assertThat(duo.a().describe()).containsPattern("pool: \\d buffers");
  }

  @OnTransports(once = true)
  void queuedSendAndUnmatchedReceiveCanBeCancelled(Rig rig) {
    Duo duo = Duo.of(rig.set(MessengerOptions.WINDOW, WINDOW));
    Region message = duo.a().allocate(100_000);
    List<Operation> sends =
        IntStream.range(0, 4).mapToObj(tag -> duo.toB().send(message, tag)).toList();
    Region buffer = duo.b().allocate(100_000);
    Operation receive = duo.toA().receive(buffer, 0, 0);

    assertThat(receive.cancel()).isTrue();
    assertThat(sends.get(0).cancel()).isFalse();
    assertThat(sends.get(2).cancel()).isTrue();

    assertThat(sends.get(2).failure()).isInstanceOf(CancelledException.class);
    assertThat(Stream.generate(() -> duo.await(duo.toA().receive(buffer, 0, 0)).tag()).limit(3))
        .containsExactly(0L, 1L, 3L);
  }

  @OnTransports
  void coalescingPacksABurstAndNeverHoldsALoneMessage(Rig rig) {
    Duo duo = Duo.of(rig.set(MessengerOptions.COALESCE, true));
    List<Long> seen = new ArrayList<>();
    duo.b().onMessage(1, message -> seen.add(message.payload().getLong(0)));
    Region word = Duo.zeros(duo.a(), 8);
    duo.await(duo.toB().flush());
    Rail rail = duo.a().rails().get(0);

    // An acknowledgement may keep the link busy, until a poll has seen it leave.
    long frames;
    do {
      duo.pollFor(Duration.ofMillis(2));
      frames = rail.stats().messagesSent();
      word.putLong(0, word.getLong(0) + 1);
      assertThat(duo.toB().trySendMessage(1, word, 0, 8)).isTrue();
    } while (rail.stats().messagesSent() == frames);
    while (word.getLong(0) < 5000) {
      word.putLong(0, word.getLong(0) + 1);
      assertThat(duo.toB().trySendMessage(1, word, 0, 8)).isTrue();
    }
    duo.until(() -> seen.size() == 5000);

    assertThat(seen).isEqualTo(LongStream.rangeClosed(1, 5000).boxed().toList());
    assertThat(rail.stats().messagesSent() - frames).isLessThan(100);
  }

  @OnTransports(once = true)
  void pullWaitsForCompanyWhileTheRailIsFullButHoldsNoMessageBack(Rig rig) {
    rig.set(MessengerOptions.RENDEZVOUS_FROM, 8192L).set(MessengerOptions.RENDEZVOUS_DEPTH, 32);
    Duo duo = Duo.of(rig);
    Region message = duo.a().allocate(8192);
    List<Operation> sends = Stream.generate(() -> duo.toB().send(message, 1)).limit(12).toList();
    duo.await(duo.toB().flush());
    Region buffer = duo.b().allocate(8192);
    Rail rail = duo.b().rails().get(0);
    long before = rail.stats().messagesSent();

    for (int posted = 0; posted < 10; posted++) {
      duo.toA().receive(buffer, 1);
    }
    assertThat(rail.stats().messagesSent() - before).isEqualTo(7);
    duo.toA().send(buffer.slice(0, 0), 2);
    assertThat(rail.stats().messagesSent() - before).isEqualTo(8);
    duo.toA().receive(buffer, 1);
    duo.toA().receive(buffer, 1);

    sends.forEach(duo::await);
  }

  @OnTransports(once = true)
  void messageAboveTheHandlersLimitIsRefused(Rig rig) {
    Duo duo = Duo.of(rig.set(MessengerOptions.HANDLER_LIMIT, 1L << 20));
    List<Long> seen = new ArrayList<>();
    duo.b().onMessage(1, message -> seen.add(message.length()));

    Operation refused = duo.toB().sendMessage(1, new byte[(1 << 20) + 1]);
    duo.await(duo.toB().sendMessage(1, new byte[1 << 20]));

    assertThat(refused.failure()).hasMessageContaining("messenger.handler-limit");
    assertThat(seen).containsExactly(1L << 20);
  }
}
