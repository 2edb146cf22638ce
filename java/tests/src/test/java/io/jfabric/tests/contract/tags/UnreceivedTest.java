package io.jfabric.tests.contract.tags;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.BackPressureException;
import io.jfabric.Endpoint;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.TruncatedException;
import io.jfabric.Worker;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Self;
import io.jfabric.tests.harness.Suite;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;

/** Tagged messages that no receive has matched are bounded by credits. */
class UnreceivedTest {
  private static final long BOUND = 16 << 20;
  private static final int ENOUGH = 400_000;
  private static final long FLOOD = 1L << 20;

  @Tag("allocator")
  @OnTransports(seconds = 120, needsWorkarounds = true)
  void floodStopsAtTheBoundAndLosesNothing(Rig rig) {
    Launch fixedHeap = Launch.java().flags("-Xms32m", "-Xmx32m", "-XX:+AlwaysPreTouch");
    rig.set(Option.WORKER_MAX_UNRECEIVED, BOUND);
    rig.runIn(
        rig.newJvm(fixedHeap.env("FI_UNIVERSE_SIZE", "8")),
        there -> {
          for (int size : new int[] {3000, 600}) {
            Pair pair = there.pair();
            pair.assertWorks();
            // The sender's own buffers for this size are no part of it: on verbs they come 17 MiB
            // at a time.
            pair.awaitAll(
                pair.b().worker().receive(new byte[size], Match.tag(1)),
                pair.a().endpoint().send(pair.a().zeros(size), 1));
            long before = Self.residentBytes();

            Flood flood = new Flood(pair, size, false);

            assertThat(Self.residentBytes() - before).isLessThan(2 * BOUND);
            flood.receiveAll();
            pair.assertWorks();
          }
        });
  }

  @OnTransports(seconds = 120)
  void floodingPeersStarveNoOtherAndGoOnOnceTheirMessagesAreReceived(Rig rig) {
    Worker server = rig.set(Option.WORKER_MAX_UNRECEIVED, 4L << 20).worker();
    Pair early = rig.pair(rig.newFabric().newWorker(), server);
    early.assertWorks();
    List<Flood> floods =
        List.of(
            new Flood(rig.pair(rig.newFabric().newWorker(), server), 2000, true),
            new Flood(rig.pair(rig.newFabric().newWorker(), server), 2000, true));

    Pair late = rig.pair(rig.newFabric().newWorker(), server);
    for (Pair healthy : List.of(early, late)) {
      Region source = healthy.a().pattern(2000, 3);
      Region target = healthy.b().zeros(2000);
      // More than the bound in all, with new tags, and some messages truncated.
      for (int index = 0; index < rig.count(3000); index++) {
        Slice room = target.slice(0, index % 7 == 0 ? 8 : 2000);
        Request receive = server.receive(room, Match.tag(index / 3));
        healthy.await(healthy.a().endpoint().send(source, index / 3));
        healthy.finish(receive);
        assertThat(receive.failure() instanceof TruncatedException).isEqualTo(index % 7 == 0);
      }
    }

    assertThat(floods).noneMatch(flood -> flood.held.isFinished());
    floods.forEach(Flood::receiveAll);
  }

  /** Some of these sizes split a header between two packets just as the TCP window closes. */
  @OnTransports(only = "ofi:sockets", needsWorkarounds = true)
  void burstThatFillsTheSocketGoesOn(Rig rig) {
    rig.set(Option.WORKER_MAX_UNRECEIVED, 4L << 20);
    for (int size = 2000; size < 2012; size++) {
      Pair pair = rig.pair(rig.newFabric().newWorker(), rig.newFabric().newWorker());
      Region source = pair.a().zeros(size);
      for (int count = 0; count < 750; count++) {
        pair.await(pair.a().endpoint().send(source, 1));
      }
      pair.assertWorks();
    }
  }

  @OnTransports(once = true)
  void floodersThatLeaveAndComeBackGainLittle(Rig rig) {
    Worker server = rig.set(Option.WORKER_MAX_UNRECEIVED, BOUND).worker();
    Worker client = rig.newFabric().newWorker();
    List<Integer> sent = new ArrayList<>();

    for (int round = 0; round < 8; round++) {
      Pair pair = rig.pair(client, server);
      sent.add(new Flood(pair, 2000, false).sent);
      pair.a().endpoint().abort();
      pair.pollUntil(() -> !pair.b().endpoint().isOpen());
    }

    assertThat(sent.get(7)).as("sent: %s", sent).isLessThan(sent.get(0) / 4);
  }

  @OnTransports(only = "tcp")
  void largeMessagesThatVanishWithTheirSendersLeaveTheBoundWhole(Rig rig) {
    Worker server = rig.set(Option.WORKER_MAX_UNRECEIVED, 2L << 20).worker();
    Worker client = rig.newFabric().newWorker();
    Region large = client.fabric().allocate(1 << 20);
    Pair first = rig.pair(client, server);
    Flood before = new Flood(first, 2000, false);
    before.receiveAll();
    first.await(first.a().endpoint().startClose(Suite.patience()));

    for (int round = 0; round < 25; round++) {
      Pair pair = rig.pair(client, server);
      for (int count = 0; count < 3; count++) {
        pair.a().endpoint().send(large, 1);
      }
      pair.pollFor(Duration.ofMillis(10));
      pair.a().endpoint().startClose(Duration.ZERO);
      pair.pollUntil(() -> server.stats().endpoints() == 0 && client.stats().quarantined() == 0);
    }

    Flood after = new Flood(rig.pair(client, server), 2000, false);
    assertThat(after.sent).isGreaterThan(before.sent * 3 / 4);
  }

  @OnTransports(once = true)
  void whatManyDepartedPeersLeaveIsBoundedTooUntilItIsReceived(Rig rig) {
    Worker server = rig.set(Option.WORKER_MAX_UNRECEIVED, 1L << 20).worker();
    Worker client = rig.newFabric().newWorker();
    InetSocketAddress address = server.listen(Rig.ANY_PORT).onAccept(peer -> {}).address();
    int sent = 0;
    Endpoint endpoint;
    for (int round = 0; ; round++) {
      assertThat(round).as("clients that were let in").isLessThan(200);
      endpoint = client.startConnect(address);
      Polling.until(endpoint.connected()::isFinished, client, server);
      if (endpoint.connected().failure() != null) {
        break;
      }
      for (int count = 0; count < 7; count++, sent++) {
        endpoint.send(new byte[4000], 1);
      }
      Polling.until(endpoint.startClose(Suite.patience())::isFinished, client, server);
    }
    assertThat(endpoint.connected().failure()).hasMessageContaining("full");

    for (; sent > 0; sent--) {
      assertThat(server.receive(new byte[4000], Match.tag(1)).await().length()).isEqualTo(4000);
    }
    rig.pair(client, server).assertWorks();
  }

  @OnTransports(only = "ofi:tcp")
  void burstThatHasArrivedStillCountsWhenItsSenderAborts(Rig rig) {
    long bound = 4 << 20;
    Worker server = rig.set(Option.WORKER_MAX_UNRECEIVED, bound).worker();
    Worker client = rig.newFabric().newWorker();
    Region message = client.fabric().allocate(64 << 10);
    InetSocketAddress address = server.listen(Rig.ANY_PORT).onAccept(peer -> {}).address();
    for (long held = 0; ; held += 3 * message.length()) {
      assertThat(held).as("bytes that were let in").isLessThan(2 * bound);
      Endpoint endpoint = client.startConnect(address);
      Polling.until(endpoint.connected()::isFinished, client, server);
      if (endpoint.connected().failure() != null) {
        assertThat(endpoint.connected().failure()).hasMessageContaining("full");
        return;
      }
      List<Request> burst = Stream.generate(() -> endpoint.send(message, 1)).limit(3).toList();
      Polling.until(() -> burst.stream().allMatch(Request::isFinished), client, server);
      Polling.during(Duration.ofMillis(10), client, server);
      endpoint.abort();
      Polling.until(() -> server.stats().endpoints() == 0, client, server);
    }
  }

  @OnTransports(once = true)
  void peerThatReceivesNothingLeavesOperationsForTheOthers(Rig rig) {
    Worker server = rig.set(Option.WORKER_MAX_OPERATIONS, 128).worker();
    Pair deaf = rig.pair(rig.newFabric().newWorker(), server);
    Pair healthy = rig.pair(rig.newFabric().newWorker(), server);
    deaf.assertWorks();
    Region large = deaf.b().zeros(1 << 20);

    assertThatThrownBy(
            () ->
                Polling.repeat(
                    () -> deaf.finish(deaf.b().endpoint().send(large, 1).deadline(Duration.ZERO))))
        .isInstanceOf(BackPressureException.class)
        .hasMessageContainingAll("towards 127.0.0.1", "abort");

    assertThat(server.stats().quarantined()).isGreaterThan(100);
    healthy.assertWorks();
  }

  @OnTransports(once = true)
  void sendThatWaitsForCreditCanBeCancelledAndHoldsNoBuffer(Rig rig) {
    Pair pair = rig.set(Option.WORKER_MAX_UNRECEIVED, 1L << 20).pair();
    Flood flood = new Flood(pair, 2000, false);

    flood.held.cancel();

    assertThat(flood.held.state()).isEqualTo(Request.State.CANCELLED);
    assertThat(flood.held.isBufferHeld()).isFalse();
    flood.sent--;
    flood.receiveAll();
    pair.assertWorks();
  }

  /** Sends from a pair's first side until a send stays pending. */
  private static final class Flood {
    private static long lastTag = FLOOD;

    final Request held;
    int sent;

    private final Pair pair;
    private final long firstTag;
    private final int step;
    private final int size;

    Flood(Pair pair, int size, boolean newTags) {
      this.pair = pair;
      this.size = size;
      step = newTags ? 1 : 0;
      firstTag = lastTag += FLOOD;
      held = pair.a().worker().newRequest();
      Region source = pair.a().zeros(size);
      do {
        assertThat(sent).as("sends without back pressure").isLessThan(ENOUGH);
        source.putInt(0, sent);
        assertThat(pair.a().endpoint().trySend(held, source, 0, size, tagOf(sent++))).isTrue();
      } while (Polling.until(
          held::isFinished, Suite.millis(300), pair.a().worker(), pair.b().worker()));
    }

    void receiveAll() {
      Region target = pair.b().zeros(size);
      for (int index = 0; index < sent; index++) {
        pair.await(pair.b().worker().receive(target, Match.tag(tagOf(index))));
        assertThat(target.getInt(0)).isEqualTo(index);
      }
      pair.finish(held);
    }

    private long tagOf(int index) {
      return firstTag + (long) step * index;
    }
  }
}
