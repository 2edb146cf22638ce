package io.jfabric.tests.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Operation;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A peer that has stopped polling holds up no other. */
class BusyPeerTest {
  /** More than the receives that a rail starts with. */
  private static final int MESSAGES = 12;

  private static final int BYTES = 200_000;

  @OnTransports(together = true)
  void framesThatWaitForTheirSenderLeaveReceivesForOthers(Rig rig) {
    assertServesBesideABusyPeer(rig);
  }

  /** Every library needs the sender's help with frames of this size. */
  @OnTransports(together = true)
  void soDoFramesAboveTheEagerLimit(Rig rig) {
    assertServesBesideABusyPeer(rig.set(MessengerOptions.FRAGMENT_SIZE, 256L << 10));
  }

  @OnTransports(except = "sockets", together = true)
  void lastMessageOfADepartedPeerArrivesFromBehindThem(Rig rig) {
    rig.set(Option.CLOSE_TIMEOUT, Suite.millis(20)).set(MessengerOptions.RECEIVES, 1);
    Messenger server = Duo.open(rig, 1);
    List<Duo> busy =
        Stream.generate(() -> rig.own(Duo.connect(Duo.open(rig, 1), server))).limit(3).toList();
    // The side that connected dials again at once, and so learns of the loss soonest.
    Duo leaver = Duo.connect(server, Duo.open(rig, 1));
    busy.forEach(duo -> duo.await(duo.toB().flush()));
    leaver.await(leaver.toA().flush());
    List<Long> lengths = new ArrayList<>();
    server.onMessage(1, message -> lengths.add(message.payload().length()));
    busy.forEach(BusyPeerTest::sendAndStopPolling);

    leaver.await(leaver.toA().sendMessage(1, new byte[100]));
    leaver.b().close();
    Duo.pollUntil(() -> !leaver.toB().isOpen(), server);

    assertThat(lengths).containsExactly(100L);
  }

  @OnTransports(except = "sockets", together = true)
  void serverThatPollsSeldomDoesNotTakeItsOwnDelayForBusyPeers(Rig rig) throws Exception {
    Messenger server = Duo.open(rig, 1);
    Fabric rail = server.rails().get(0).fabric();
    List<Duo> clients =
        Stream.generate(() -> rig.own(Duo.connect(Duo.open(rig, 1), server))).limit(16).toList();
    clients.forEach(duo -> duo.await(duo.toB().flush()));
    long before = rail.workerStats().pending();
    long most = before;

    for (Duo client : clients) {
      client.toB().abort();
      client.a().poll();
      Thread.sleep(60); // Longer than a cancelled receive gets to end.
      server.poll();
      most = Math.max(most, rail.workerStats().pending());
    }

    Duo late = rig.own(Duo.connect(Duo.open(rig, 1), server));
    late.await(late.toB().flush());
    assertThat(most).isLessThan(before + 100);
  }

  @OnTransports(except = "sockets", together = true)
  void serverWhoseEveryPollFindsWorkStillGetsPastThem(Rig rig) {
    Messenger server = Duo.open(rig.set(MessengerOptions.FRAGMENT_SIZE, 256L << 10), 1);
    Duo busy = rig.own(Duo.connect(Duo.open(rig, 1), server));
    Duo healthy = rig.own(Duo.connect(Duo.open(rig, 1), server));
    busy.await(busy.toB().flush());
    healthy.await(healthy.toB().flush());
    healthy.a().onMessage(1, message -> {});
    sendAndStopPolling(busy);
    Operation receive = healthy.toA().receive(Duo.zeros(server, 8), 0);
    healthy.toB().send(Duo.zeros(healthy.a(), 8), 0);

    for (int news = 0; !receive.isFinished(); news++) {
      assertThat(news).as("messages before the healthy peer is heard").isLessThan(200);
      healthy.toA().sendMessage(1, new byte[8]);
      healthy.a().poll();
      LockSupport.parkNanos(20_000_000);
      server.poll();
    }

    receive.await();
    assertThat(healthy.toA().stats().restarts()).isZero();
  }

  private static void sendAndStopPolling(Duo busy) {
    for (int tag = 0; tag < MESSAGES; tag++) {
      busy.toB().send(Duo.pattern(busy.a(), BYTES, tag), tag);
    }
    busy.a().poll();
    Duo.pollUntil(() -> busy.b().poll() == 0);
  }

  private static void assertServesBesideABusyPeer(Rig rig) {
    Messenger server = Duo.open(rig, 1);
    Duo busy = rig.own(Duo.connect(Duo.open(rig, 1), server));
    Duo healthy = rig.own(Duo.connect(Duo.open(rig, 1), server));
    busy.await(busy.toB().flush());
    List<Region> buffers =
        IntStream.range(0, MESSAGES).mapToObj(tag -> Duo.zeros(server, BYTES)).toList();
    List<Operation> receives =
        IntStream.range(0, MESSAGES)
            .mapToObj(tag -> busy.toA().receive(buffers.get(tag), tag))
            .toList();
    sendAndStopPolling(busy);

    for (int round = 0; round < 3; round++) {
      Region arrived = Duo.zeros(server, BYTES);
      Operation receive = healthy.toA().receive(arrived, round);
      healthy.toB().send(Duo.pattern(healthy.a(), BYTES, 100 + round), round);
      healthy.await(receive);
      Pattern.assertHolds(arrived, 100 + round);
    }
    assertThat(healthy.toB().stats().restarts()).isZero();

    for (int tag = 0; tag < MESSAGES; tag++) {
      busy.await(receives.get(tag));
      Pattern.assertHolds(buffers.get(tag), tag);
    }
  }
}
