package io.jfabric.tests.contract.peers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Access;
import io.jfabric.Endpoint;
import io.jfabric.Listener;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.UnavailableException;
import io.jfabric.Worker;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.Namespaces;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/** On libfabric, all endpoints between two workers share one connection, which a loss cuts. */
class ReconnectTest {
  private static final int LARGE = 128 << 10;
  private static final long UNWANTED = 1;
  private static final long WANTED = 2;

  @OnTransports(only = {"ofi:tcp", "ofi:sockets", "ofi:verbs"})
  void newConnectionAfterAnAbortLosesNothingWhicheverSideEndsTheOldOneFirst(Rig rig) {
    Pair pair = rig.pair();
    Worker client = pair.a().worker();
    Worker server = pair.b().worker();
    Region unwanted = pair.a().pattern(LARGE, 0);
    Region unwantedReply = pair.b().pattern(LARGE, 0);
    for (int round = 0; round < 24; round++) {
      Endpoint oldClient = pair.a().endpoint();
      Endpoint oldServer = pair.b().endpoint();
      oldClient.send(unwanted, UNWANTED);
      oldServer.send(unwantedReply, UNWANTED);
      if (round % 2 == 0) {
        pair.assertWorks();
      }
      switch (round / 2 % 4) {
        case 0 -> oldClient.abort();
        case 1 -> oldServer.abort();
        case 2 -> List.of(oldClient, oldServer).forEach(Endpoint::abort);
        default -> {}
      }

      pair = rig.pair(client, server);

      oldClient.abort();
      oldServer.abort();
      assertCarries(pair, pair.a().endpoint(), server, round);
      assertCarries(pair, pair.b().endpoint(), client, round);
    }
  }

  @OnTransports(only = {"ofi:tcp", "ofi:sockets", "ofi:verbs"})
  void answerToANewEndpointArrivesWhileTheAbortedOnesMessagesAreStillUnread(Rig rig) {
    Pair old = rig.pair();
    old.assertWorks();
    Worker client = old.a().worker();
    Worker server = old.b().worker();
    Listener listener =
        server
            .listen(Rig.ANY_PORT)
            .onAccept(
                accepted ->
                    server
                        .receive(new byte[1], Match.tag(WANTED))
                        .onComplete(asked -> accepted.send(new byte[] {42}, WANTED)));
    for (int message = 0; message < 400; message++) {
      old.a().endpoint().send(new byte[1], UNWANTED);
    }
    Polling.during(Duration.ofMillis(100), client);
    old.a().endpoint().abort();

    Endpoint fresh = client.startConnect(listener.address());
    fresh.send(new byte[1], WANTED);
    byte[] answer = new byte[1];
    Request receive = client.receive(answer, Match.tag(WANTED).unlessLost(fresh));
    // sockets reads one message of each connection in a poll, so a slow server keeps the old one.
    Polling.until(
        () -> {
          Polling.during(Duration.ofMillis(1), client);
          return receive.isFinished();
        },
        server);

    receive.await();
    assertThat(answer).containsExactly(42);
  }

  @OnTransports(only = {"ofi:tcp", "ofi:sockets"})
  void newEndpointWorksThoughTheEndOfTheOldConnectionNeverArrives(Rig rig) {
    Launch launch =
        Namespaces.withNetwork("ip rule add priority 9 table local; ip rule delete priority 0");
    rig.set(Option.DEVICE, "lo").runIn(rig.newJvm(launch), ReconnectTest::abortUnnoticed);
  }

  @OnTransports(only = "ofi:sockets")
  void newEndpointWorksThoughTheOldConnectionEndsWithinAHeader(Rig rig) {
    Launch launch =
        Namespaces.withNetwork(
            "ip link set lo mtu 1500; echo 4096 4096 4096 >/proc/sys/net/ipv4/tcp_rmem");
    rig.set(Option.DEVICE, "lo").runIn(rig.newJvm(launch), ReconnectTest::abortWithAFullSocket);
  }

  // sockets has 128 records for all that it sends and answers.
  @OnTransports(only = {"ofi:tcp", "ofi:sockets", "ofi:verbs"})
  void serverOutlivesManyClientsThatAbortBeforeItAnswers(Rig rig) {
    Worker server = rig.worker();
    Worker client = rig.newFabric().newWorker();
    Region target = server.fabric().allocate(8);
    Region into = client.fabric().allocate(8);
    for (int round = 0; round < 150; round++) {
      Pair pair = rig.pair(client, server);
      pair.assertWorks();
      Endpoint leaving = pair.a().endpoint();
      RemoteRegion remote =
          leaving.remoteRegion(target.grant(pair.b().endpoint(), Access.READ).toBytes());
      for (int get = 0; get < 4; get++) {
        leaving.get(into, remote, 0);
      }
      Polling.during(Duration.ofMillis(1), client);

      leaving.abort();

      pair.pollUntil(() -> !pair.b().endpoint().isOpen());
      pair.b().endpoint().abort();
    }
    rig.pair(client, server).assertWorks();
  }

  @OnTransports(only = {"ofi:tcp", "ofi:verbs"})
  void largeMessageOfALostClientIsNotFilledWithTheBytesOfTheNext(Rig rig) {
    Worker server = rig.worker();
    Pair lost = rig.pair(rig.newFabric().newWorker(), server);
    lost.a().endpoint().send(lost.a().pattern(LARGE, 1), UNWANTED);
    lost.assertWorks();
    lost.a().worker().close();
    lost.b().pollUntil(() -> !lost.b().endpoint().isOpen());
    Pair next = rig.pair(rig.newFabric().newWorker(), server);
    Request send = next.a().endpoint().send(next.a().pattern(LARGE, 2), WANTED);
    next.assertWorks();

    Region into = next.b().zeros(LARGE);
    Request receive = next.await(server.receive(into, Match.any()));

    assertThat(receive.tag()).isEqualTo(WANTED);
    Pattern.assertHolds(into, 2);
    next.await(send);
  }

  @OnTransports(only = {"ofi:tcp", "ofi:sockets"})
  void dataConnectionThatFoundNoDescriptorIsAcceptedWhenOneIsFree(Rig rig) {
    Jvm jvm = rig.newJvm(Launch.java().withFewDescriptors());
    rig.runIn(jvm, ReconnectTest::sendWithOneDescriptorLeft);
  }

  @OnTransports(only = "ofi:sockets")
  void workerWhoseTableOfConnectionsIsSpentSaysSo(Rig rig) {
    Jvm jvm = rig.newJvm(Launch.java().env("FI_SOCKETS_DEF_CONN_MAP_SZ", "8"));
    rig.runIn(
        jvm,
        there -> {
          Pair first = there.pair();
          Worker server = first.b().worker();
          assertThatThrownBy(
                  () -> {
                    for (int peer = 0; peer < 8; peer++) {
                      server.connect(first.a().fabric().newWorker().address());
                    }
                  })
              .isInstanceOf(UnavailableException.class)
              .hasMessageContaining("Make a new worker");
          first.assertWorks();
        });
  }

  private static void abortUnnoticed(Rig rig) throws IOException, InterruptedException {
    for (boolean clientAborts : List.of(true, false)) {
      Pair old = rig.pair();
      // On sockets, each side then makes a connection of its own.
      old.a().endpoint().send(new byte[1], UNWANTED);
      old.b().endpoint().send(new byte[1], UNWANTED);
      old.assertWorks();
      int control = old.a().endpoint().remoteAddress().getPort();
      for (Wire.Ports ports : Wire.sockets(Wire.ESTABLISHED)) {
        if (ports.local() != control && ports.remote() != control) {
          Wire.ip(
              "rule add priority 1 ipproto tcp sport %d dport %d blackhole"
                  .formatted(ports.local(), ports.remote()));
        }
      }
      (clientAborts ? old.a() : old.b()).endpoint().abort();

      Pair fresh = rig.pair(old.a().worker(), old.b().worker());

      assertCarries(fresh, fresh.a().endpoint(), fresh.b().worker(), 0);
      assertCarries(fresh, fresh.b().endpoint(), fresh.a().worker(), 0);
      fresh.close();
      fresh.settle();
    }
  }

  private static void abortWithAFullSocket(Rig rig) {
    Pair pair = rig.pair();
    for (int size = 1; size <= 16; size++) {
      for (int message = 0; message < 400; message++) {
        pair.a().endpoint().send(new byte[size], UNWANTED);
      }
      Polling.during(Duration.ofMillis(20), pair.a().worker());
      pair.a().endpoint().abort();

      pair = rig.pair(pair.a().worker(), pair.b().worker());

      pair.assertWorks();
    }
  }

  private static void sendWithOneDescriptorLeft(Rig rig) throws IOException {
    // Loading a class may take a descriptor too.
    Pair first = rig.pair();
    first.assertWorks();
    first.settle();
    Pair pair = rig.pair();
    byte[] received = new byte[24];
    Request receive = pair.b().worker().receive(received, Match.tag(WANTED));
    byte[] sent = Pattern.bytes(received.length, 1);
    Deque<SocketChannel> hoard = new ArrayDeque<>();
    try {
      while (true) {
        hoard.add(SocketChannel.open());
      }
    } catch (IOException full) {
      // The sender's socket takes it.
      hoard.remove().close();
    }

    Request send = pair.a().endpoint().send(sent, WANTED);
    pair.settle();
    for (SocketChannel socket : hoard) {
      socket.close();
    }

    pair.awaitAll(send, receive);
    assertThat(received).isEqualTo(sent);
    pair.assertWorks();
  }

  /** Sends small and large messages at once, which must all arrive in order. */
  private static void assertCarries(Pair pair, Endpoint from, Worker to, int round) {
    List<byte[]> messages =
        List.of(Pattern.bytes(8, round), Pattern.bytes(LARGE, round), Pattern.bytes(9, round));
    List<Request> sends = messages.stream().map(bytes -> from.send(bytes, WANTED)).toList();
    for (byte[] message : messages) {
      byte[] received = new byte[message.length];
      Request receive = to.receive(received, Match.tag(WANTED));
      pair.pollUntil(() -> receive.isFinished() || !from.isOpen());
      assertThat(from.isOpen()).as("round %d: %s", round, from).isTrue();
      receive.await();
      assertThat(received).isEqualTo(message);
    }
    pair.awaitAll(sends);
  }
}
