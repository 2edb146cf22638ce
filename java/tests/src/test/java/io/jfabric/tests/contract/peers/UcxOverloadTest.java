package io.jfabric.tests.contract.peers;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Endpoint;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.Worker;
import io.jfabric.tests.harness.AnyJdk;
import io.jfabric.tests.harness.Echo;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Peer;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Self;
import io.jfabric.tests.harness.Side;
import io.jfabric.tests.harness.Suite;
import io.jfabric.unsafe.RawPeers;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** A worker that is given more than it can take. */
@AnyJdk
class UcxOverloadTest {
  private static final int MESSAGE_BYTES = 4000;

  /** More than the kernel lets a socket hold. */
  private static final int MOST_IN_FLIGHT = (64 << 20) / MESSAGE_BYTES;

  @OnTransports(only = "ucx", together = true, needsWorkarounds = true)
  void workerThatRanOutOfDescriptorsKeepsItsPeersAndTakesNewOnes(Rig rig) {
    rig.set(Option.LIVENESS_TIMEOUT, Suite.seconds(2));
    Launch limited = Launch.java().withFewDescriptors();
    Peer server = rig.peerJvm(rig.newJvm(limited), Rig.ANY_PORT, UcxOverloadTest::runOut);
    byte[] address = server.side().hear(byte[].class);
    Echo.assertAnswers(server.endpoint());
    // Long enough for a heartbeat and a keepalive, each time.
    Polling.during(Suite.millis(700), rig.worker());
    server.side().tell("run out");
    server.side().hear("none left");

    Worker unlucky = rig.worker().fabric().newWorker();
    RawPeers.connect(unlucky, address);
    Polling.during(Suite.millis(700), rig.worker(), unlucky);
    Echo.assertAnswers(server.endpoint());
    unlucky.close();
    server.side().tell("free");
    server.side().hear("freed");

    Echo.assertAnswers(rig.worker().fabric().newWorker().connect(server.address()));
  }

  @OnTransports(only = "ucx", needsWorkarounds = true)
  void floodOfActiveMessagesWaitsAtItsSenderAndLetsAnothersThrough(Rig rig) {
    Worker receiver = rig.worker();
    Pair flooder = rig.pair(rig.newFabric().newWorker(), receiver);
    Pair modest = rig.pair(rig.newFabric().newWorker(), receiver);
    flooder.assertWorks();
    modest.assertWorks();
    int[] handled = new int[2];
    receiver.onActiveMessage(0, message -> handled[0]++);
    receiver.onActiveMessage(1, message -> handled[1]++);
    Endpoint endpoint = flooder.a().endpoint();
    Region payload = flooder.a().zeros(MESSAGE_BYTES);
    Request latest = endpoint.sendActiveMessage(0, new byte[0], payload);
    int sent = 1;

    for (int round = 0; round < 2000; round++) {
      // The flooder always moves first, and takes all the room that there is.
      for (endpoint.worker().poll(); latest.isFinished(); sent++) {
        assertThat(sent - handled[0]).isLessThan(MOST_IN_FLIGHT);
        latest = endpoint.sendActiveMessage(0, new byte[0], payload);
      }
      if (round % 200 == 100) {
        modest.a().endpoint().sendActiveMessage(1, new byte[0], new byte[8]);
      }
      modest.a().worker().poll();
      receiver.poll();
    }

    assertThat(handled[1]).isEqualTo(10);
  }

  @OnTransports(only = "ucx", needsWorkarounds = true)
  void unreceivedMessagesTakeNoMoreThanTwiceWhatTheirCreditsCount(Rig rig) {
    rig.runIn(rig.sharedJvm(), UcxOverloadTest::leaveUnreceived);
  }

  private static void leaveUnreceived(Rig rig) {
    int count = 20_000;
    int size = 1100;
    Pair pair = rig.pair();
    pair.assertWorks();
    Region message = pair.a().zeros(size);
    Request send = pair.a().worker().newRequest();
    long before = Self.residentBytes();

    for (int sent = 0; sent < count; sent++) {
      assertThat(pair.a().endpoint().trySend(send, message, 0, size, 1)).isTrue();
      pair.await(send);
    }
    pair.settle();

    assertThat(Self.residentBytes() - before).isLessThan(2L * count * (512 + size) + (16 << 20));
  }

  private static void runOut(Side side) throws IOException {
    Echo.serve(side);
    side.tell(RawPeers.addressOf(side.worker()));
    side.hear("run out");
    List<FileInputStream> files = new ArrayList<>();
    try {
      while (true) {
        files.add(new FileInputStream("/dev/null"));
      }
    } catch (FileNotFoundException noneLeft) {
      side.tell("none left");
    }
    side.hear("free");
    for (FileInputStream file : files) {
      file.close();
    }
    side.tell("freed");
  }
}
