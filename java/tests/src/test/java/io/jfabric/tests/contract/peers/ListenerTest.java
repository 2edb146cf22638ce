package io.jfabric.tests.contract.peers;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.CancelledException;
import io.jfabric.Capability;
import io.jfabric.Endpoint;
import io.jfabric.Listener;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.TimedOutException;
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
import io.jfabric.tests.harness.Self;
import io.jfabric.tests.harness.Stopwatch;
import io.jfabric.tests.harness.Suite;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

class ListenerTest {
  @OnTransports(once = true)
  void acceptTimesOutAndTheListenerCarriesOn(Rig rig) {
    Listener listener = rig.worker().listen(Rig.ANY_PORT);
    Stopwatch watch = new Stopwatch();

    assertThat(listener.tryAccept()).isNull();
    assertThatThrownBy(() -> listener.accept(Duration.ofMillis(30)))
        .isInstanceOf(TimedOutException.class);

    watch.assertTook(Duration.ofMillis(30));
    rig.worker().startConnect(listener.address());
    assertThat(listener.accept().isOpen()).isTrue();
  }

  @OnTransports(once = true)
  void closingAListenerEndsItsAccept(Rig rig) {
    Listener listener = rig.worker().listen(Rig.ANY_PORT);
    rig.worker()
        .receive(new byte[1], Match.tag(1))
        .deadline(Duration.ofMillis(20))
        .onComplete(end -> listener.close());

    assertThatThrownBy(listener::accept).isInstanceOf(CancelledException.class);
  }

  @OnTransports(once = true, needsWorkarounds = true)
  void callbackGetsThePeersThatWaitedAndThoseThatFollow(Rig rig) {
    Worker server = rig.newFabric().newWorker();
    Listener listener = server.listen(Rig.ANY_PORT);
    Pair.assertDelivers(rig.worker().startConnect(listener.address()), server);
    List<Endpoint> accepted = new ArrayList<>();

    listener.onAccept(accepted::add);
    assertThat(accepted).isEmpty();
    rig.worker().startConnect(listener.address());
    Polling.until(() -> accepted.size() == 2, rig.worker(), server);

    assertThat(accepted).doesNotHaveDuplicates().allMatch(Endpoint::isOpen);
    assertThat(listener.tryAccept()).isNull();
  }

  @OnTransports(once = true)
  void closingDropsOnlyThePeersThatWereNotAcceptedAndFreesThePort(Rig rig) {
    Pair pair = rig.pair();
    Listener listener = pair.b().listener();
    Endpoint waiting = pair.a().worker().startConnect(listener.address());
    pair.await(waiting.connected());

    listener.close();
    listener.close();
    Listener again = pair.b().worker().listen(listener.address());

    pair.pollUntil(() -> !waiting.isOpen());
    pair.assertWorks();
    pair.await(pair.a().worker().startConnect(again.address()).connected());
  }

  @OnTransports(once = true)
  void portInUseIsUnavailable(Rig rig) {
    InetSocketAddress taken = rig.worker().listen(Rig.ANY_PORT).address();

    assertThatThrownBy(() -> rig.worker().listen(taken))
        .isInstanceOf(UnavailableException.class)
        .hasMessageContainingAll(":" + taken.getPort(), "in use");
  }

  @OnTransports(once = true)
  void onlySoManyPeersWaitToBeAccepted(Rig rig) {
    Worker server = rig.own(rig.setup().with(Option.LISTEN_BACKLOG, 2).open()).newWorker();
    Listener listener = server.listen(Rig.ANY_PORT);
    Pair.assertDelivers(rig.worker().startConnect(listener.address()), server);
    Pair.assertDelivers(rig.worker().startConnect(listener.address()), server);

    Endpoint third = rig.worker().startConnect(listener.address());
    Polling.during(Suite.millis(200), rig.worker(), server);
    assertThat(third.connected().isFinished()).isFalse();

    assertThat(listener.accept().isOpen()).isTrue();
    Pair.assertDelivers(third, server);
  }

  @OnTransports(once = true, needsWorkarounds = true)
  void burstFarBeyondTheBacklogWaitsAndIsServed(Rig rig) {
    Worker server = rig.own(rig.setup().with(Option.LISTEN_BACKLOG, 2).open()).newWorker();
    Listener listener = server.listen(Rig.ANY_PORT);
    List<Endpoint> clients = new ArrayList<>();
    for (int i = 0; i < 100; i++) {
      clients.add(rig.worker().startConnect(listener.address()));
    }
    Polling.during(Suite.millis(100), rig.worker(), server);
    assertThat(server.stats().endpoints()).isLessThanOrEqualTo(2);

    listener.onAccept(endpoint -> {});
    Polling.until(
        () -> clients.stream().allMatch(client -> client.connected().isFinished()),
        rig.worker(),
        server);

    assertThat(clients).allSatisfy(client -> assertThat(client.connected().failure()).isNull());
  }

  @OnTransports(once = true)
  void listenerThatRanOutOfDescriptorsWarnsOnceSleepsAndServesAgain(Rig rig) {
    Jvm jvm = rig.newJvm(Launch.java().withFewDescriptors());
    rig.runIn(
        jvm,
        there -> {
          Pair pair = there.pair();
          InetSocketAddress address = pair.b().listener().address();
          there.own(new Visitor(address)).close();
          pair.settle();
          Duration before = Self.processorTimeBesideTheJvm();
          SocketChannel late = there.own(SocketChannel.open());
          List<SocketChannel> hoard = new ArrayList<>();
          try {
            while (true) {
              hoard.add(SocketChannel.open());
            }
          } catch (IOException full) {
            late.connect(address);
            Thread.sleep(Suite.millis(1000).toMillis());
          }
          for (SocketChannel socket : hoard) {
            socket.close();
          }

          assertThat(Self.processorTimeBesideTheJvm().minus(before)).isLessThan(Suite.millis(500));
          pair.await(pair.a().worker().startConnect(address).connected());
        });

    jvm.process().awaitOutput("cannot accept");
    assertThat(jvm.process().output()).containsOnlyOnce("cannot accept");
  }

  @OnTransports(once = true)
  void handshakeThatTricklesIsDroppedInTime(Rig rig) throws IOException {
    Duration timeout = Suite.millis(500);
    byte[] handshake = recordHandshake(rig);
    Worker server = rig.set(Option.CONNECT_TIMEOUT, timeout).newFabric().newWorker();
    InetSocketAddress address = server.listen(Rig.ANY_PORT).address();
    Stopwatch watch = new Stopwatch();
    Visitor silent = rig.own(new Visitor(address));
    Visitor slow = rig.own(new Visitor(address));

    for (int i = 0; i < handshake.length && !slow.wasDropped(); i++) {
      slow.say(new byte[] {handshake[i]});
      Polling.during(timeout.dividedBy(4), server);
    }

    watch.assertTook(timeout);
    Polling.until(silent::wasDropped, server);
    watch.assertTook(timeout);
  }

  @OnTransports(once = true)
  void silentClientsHoldOnlySoManyDescriptorsAndLockNobodyOut(Rig rig) {
    rig.set(Option.LISTEN_BACKLOG, 8)
        .runIn(
            rig.sharedJvm(),
            there -> {
              Pair pair = there.pair();
              InetSocketAddress address = pair.b().listener().address();
              List<Visitor> visitors = new ArrayList<>();
              int before = Self.descriptors();

              for (int i = 0; i < 14; i++) {
                visitors.add(there.own(new Visitor(address)));
                pair.pollFor(Duration.ofMillis(2));
              }
              pair.settle();

              assertThat(Self.descriptors() - before - visitors.size()).isLessThanOrEqualTo(8);
              for (Visitor visitor : visitors) {
                visitor.close();
              }
              pair.settle();
              pair.await(pair.a().worker().startConnect(address).connected());
            });
  }

  @OnTransports(once = true)
  void garbageIsDroppedAtOnceAndTheListenerCarriesOn(Rig rig) throws IOException {
    byte[] handshake = recordHandshake(rig);
    Pair pair = rig.set(Option.CONNECT_TIMEOUT, Suite.seconds(60)).pair();
    Listener listener = pair.b().listener();
    List<byte[]> garbage = new ArrayList<>();
    garbage.add("GET / HTTP/1.1\r\nHost: localhost\r\nAccept: */*\r\n\r\n".getBytes(US_ASCII));
    garbage.add(new byte[100_000]);
    IntStream.range(0, 20).forEach(seed -> garbage.add(Pattern.bytes(100 << (seed % 10), seed)));
    for (int good = 0; good < 12; good++) {
      // Somewhere in here a length is as large as it can be.
      byte[] oversized = Arrays.copyOf(handshake, 100_000);
      Arrays.fill(oversized, good, oversized.length, (byte) 0xff);
      garbage.add(oversized);
    }

    for (byte[] bytes : garbage) {
      try (Visitor visitor = new Visitor(listener.address())) {
        visitor.say(bytes);
        pair.pollUntil(visitor::wasDropped);
      }
    }

    assertThat(listener.tryAccept()).isNull();
    pair.await(pair.a().worker().startConnect(listener.address()).connected());
    pair.assertWorks();
  }

  // A damaged address that got through would abort UCX, or lead to another host if there were one.
  @OnTransports(only = "tcp")
  void handshakeThatIsCutOrDamagedAnywhereHarmsNobody(Rig rig) {
    rig.set(Option.DEVICE, "lo")
        .runIn(
            rig.newJvm(Namespaces.withNetwork("")),
            there -> {
              byte[] handshake = recordHandshake(there);
              Pair pair = there.pair();
              Listener listener = pair.b().listener().onAccept(Endpoint::abort);
              int step = Suite.isSoak() ? 1 : 1 + handshake.length / 40;

              for (int at = 0; at < handshake.length; at += step) {
                byte[] damaged = handshake.clone();
                damaged[at] ^= (byte) (1 << (at % 8));
                for (byte[] bytes : List.of(Arrays.copyOf(handshake, at), damaged)) {
                  try (Visitor visitor = new Visitor(listener.address())) {
                    visitor.say(bytes);
                    Polling.until(visitor::wasDropped, Duration.ofMillis(3), pair.b().worker());
                  }
                }
              }

              pair.assertWorks();
              there.pair(pair.a().worker(), pair.b().worker()).assertWorks();
            });
  }

  @OnTransports(needs = Capability.NATIVE_LISTENER)
  void librarysOwnListenerConnectsWorkers(Rig rig) {
    Worker server = rig.newFabric().newWorker();
    List<Endpoint> accepted = new ArrayList<>();
    InetSocketAddress any =
        new InetSocketAddress(server.fabric().transport().addresses().get(0), 0);
    Listener listener = server.listenNative(any).onAccept(accepted::add);

    Endpoint client = rig.worker().startConnectNative(listener.address());

    Pair.assertDelivers(client, server);
    Polling.until(() -> !accepted.isEmpty(), rig.worker(), server);
    Pair.assertDelivers(accepted.get(0), rig.worker());
    assertThatThrownBy(client::stream).isInstanceOf(UnsupportedOperationException.class);
    client.abort();
    Polling.until(() -> !accepted.get(0).isOpen(), rig.worker(), server);
  }

  /** What a client says to connect. Its worker stays open, so the address in it is the test's. */
  private static byte[] recordHandshake(Rig rig) throws IOException {
    Worker server = rig.newFabric().newWorker();
    try (Relay relay = new Relay(server.listen(Rig.ANY_PORT).address())) {
      Pair.assertDelivers(rig.worker().startConnect(relay.address()), server);
      return relay.fromClient();
    }
  }
}
