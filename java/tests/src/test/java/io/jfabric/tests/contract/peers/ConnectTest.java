package io.jfabric.tests.contract.peers;

import static io.jfabric.Request.State.DONE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.BackPressureException;
import io.jfabric.Endpoint;
import io.jfabric.Fabric;
import io.jfabric.Listener;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.Worker;
import io.jfabric.tests.harness.Echo;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.Namespaces;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Peer;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Self;
import io.jfabric.tests.harness.Side;
import io.jfabric.tests.harness.Suite;
import java.net.Inet6Address;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;

class ConnectTest {
  @OnTransports
  void bothEndsKnowWhomTheyAreConnectedTo(Rig rig) {
    Pair pair = rig.pair();
    Endpoint client = pair.a().endpoint().attach("kept");
    Endpoint server = pair.b().endpoint();

    assertThat(client.remoteAddress()).isEqualTo(pair.b().listener().address());
    assertThat(server.remoteAddress()).isNotNull().isNotEqualTo(client.remoteAddress());
    assertThat(List.of(client, server))
        .allMatch(end -> end.isOpen() && end.connected().state() == DONE);
    assertThat(client.attachment()).isEqualTo("kept");
    assertThat(server.attachment()).isNull();
    pair.assertWorks();
  }

  @OnTransports
  void anotherProcessIsReachedByHostNameAndPort(Rig rig) {
    Peer peer = rig.peerJvm(Echo::serve);
    peer.join();

    String address = "localhost:" + peer.address().getPort();
    Echo.assertAnswers(rig.worker().connect(address));
    Echo.assertAnswers(rig.worker().startConnect(address));
  }

  @OnTransports
  void anotherProcessIsReachedAtAnIpv6Address(Rig rig) {
    Peer peer = rig.peerJvm(rig.sharedJvm(), "[::1]:0", Echo::serve);
    peer.join();

    assertThat(peer.address().getAddress()).isInstanceOf(Inet6Address.class);
    Echo.assertAnswers(rig.worker().connect("[::1]:" + peer.address().getPort()));
  }

  @OnTransports(only = {"tcp", "sockets"})
  void hostWithoutIpv4Works(Rig rig) {
    // UCX does not count ::1 as an address.
    String network = "ip address del 127.0.0.1/8 dev lo; ip address add fd00::1/128 dev lo nodad";
    Jvm host = rig.newJvm(Namespaces.withNetwork(network));

    rig.set(Option.DEVICE, "lo")
        .runIn(
            host,
            there -> {
              Worker server = there.newFabric().newWorker();
              Endpoint client = there.worker().startConnect(server.listen("[::1]:0").address());
              Pair.assertDelivers(client, server);
              assertThat(server.fabric().transport().addresses())
                  .isNotEmpty()
                  .hasOnlyElementsOfType(Inet6Address.class);
            });
  }

  @OnTransports(
      once = true,
      only = {"tcp", "sockets"})
  void listenerWithoutAHostTakesBothFamilies(Rig rig) {
    rig.set(Option.DEVICE, "lo")
        .runIn(
            rig.newJvm(Namespaces.withNetwork("")),
            there -> {
              Worker server = there.newFabric().newWorker();
              int port = server.listen(":0").address().getPort();
              for (String host : List.of("127.0.0.1", "::1")) {
                Pair.assertDelivers(
                    there.worker().startConnect(new InetSocketAddress(host, port)), server);
              }
            });
  }

  @OnTransports
  void operationsThatAreSubmittedWhileConnectingKeepTheirOrder(Rig rig) {
    Worker server = rig.newFabric().newWorker();
    Endpoint client = rig.worker().startConnect(server.listen(Rig.ANY_PORT).address());
    List<Request> requests = new ArrayList<>();
    for (int length = 0; length < 20; length++) {
      client.send(new byte[length], 1);
      requests.add(server.receive(new byte[20], Match.tag(1)));
    }

    Polling.until(() -> requests.stream().allMatch(Request::isFinished), rig.worker(), server);

    assertThat(requests)
        .extracting(request -> request.await().length())
        .isSorted()
        .doesNotHaveDuplicates();
  }

  @OnTransports
  void workerConnectsToItsOwnListener(Rig rig) {
    Worker worker = rig.worker();
    Listener listener = worker.listen(Rig.ANY_PORT);

    Endpoint client = worker.connect(listener.address());
    Endpoint server = listener.accept();

    assertThat(server).isNotSameAs(client);
    Pair.assertDelivers(client, worker);
    Pair.assertDelivers(server, worker);
  }

  @OnTransports
  void bothSidesConnectAtOnceAndCloseAtOnce(Rig rig) {
    int rounds = rig.count(10, 100);
    rig.set(Option.CLOSE_TIMEOUT, Suite.patience());
    Peer peer = rig.peerJvm(side -> crossConnect(side, side.listener(), rounds));

    crossConnect(peer.side(), rig.worker().listen(Rig.ANY_PORT), rounds);
  }

  private static void crossConnect(Side side, Listener listener, int rounds) {
    Worker worker = side.worker();
    for (int round = 0; round < rounds; round++) {
      side.tell(listener.address());
      Endpoint outgoing = worker.connect(side.hear(InetSocketAddress.class));
      Endpoint incoming = listener.accept();
      Request first = outgoing.send(new byte[1], 1);
      Request second = incoming.send(new byte[2], 2);
      assertThat(worker.receive(new byte[8], Match.tag(1)).await().length()).isEqualTo(1);
      assertThat(worker.receive(new byte[8], Match.tag(2)).await().length()).isEqualTo(2);
      first.await();
      second.await();

      side.tell("close");
      side.hear("close");
      Stream.of(outgoing, incoming)
          .map(end -> end.startClose(Suite.patience()))
          .toList()
          .forEach(Request::await);
      assertThat(worker.stats().endpoints()).isEqualTo(1);
    }
  }

  @Tag("allocator")
  @OnTransports(seconds = 120)
  void connectingAndClosingOverAndOverLeaksNothing(Rig rig) {
    int rounds = Math.max(10, rig.count(100, 1000));
    Launch fixedHeap = Launch.java().flags("-Xms48m", "-Xmx48m", "-XX:+AlwaysPreTouch");

    rig.runIn(
        rig.newJvm(fixedHeap),
        there -> {
          Worker server = there.newFabric().newWorker();
          Listener listener =
              server.listen(Rig.ANY_PORT).onAccept(peer -> peer.onLost(lost -> peer.close()));
          Runnable visit = () -> visit(there.worker(), server, listener);
          IntStream.range(0, 10 + rounds / 10).forEach(round -> visit.run());
          int descriptors = Self.descriptors();
          int threads = Self.threads();
          long bound = 8 << 20;

          long growth = growthOver(rounds, visit);
          if (growth >= bound) {
            // A pool may grow by one large step. A leak grows again.
            assertThat(growth).as("one step, in bytes").isLessThan(3 * bound);
            growth = growthOver(rounds, visit);
          }

          Polling.until(
              () -> Self.descriptors() <= descriptors + 4,
              Suite.seconds(5),
              there.worker(),
              server);
          assertThat(Self.descriptors()).isLessThanOrEqualTo(descriptors + 4);
          assertThat(Self.threads()).isLessThanOrEqualTo(threads + 2);
          assertThat(growth).as("growth in bytes").isLessThan(bound);
          for (Worker worker : List.of(there.worker(), server)) {
            assertThat(worker.stats().endpoints()).isZero();
            assertThat(worker.stats().quarantined()).isZero();
          }
        });
  }

  private static long growthOver(int rounds, Runnable visit) {
    long resident = Self.residentBytes();
    IntStream.range(0, rounds).forEach(round -> visit.run());
    return Self.residentBytes() - resident;
  }

  private static void visit(Worker client, Worker server, Listener listener) {
    Endpoint endpoint = client.startConnect(listener.address());
    Pair.assertDelivers(endpoint, server);
    Request close = endpoint.startClose(Suite.patience());
    Polling.until(() -> close.isFinished() && server.stats().endpoints() == 0, client, server);
    close.await();
  }

  @OnTransports(once = true)
  void workerOpensOnlySoManyEndpoints(Rig rig) {
    Worker server = rig.newFabric().newWorker();
    Worker client = rig.set(Option.WORKER_MAX_ENDPOINTS, 2).worker();
    Pair first = rig.pair(client, server);
    rig.pair(client, server);

    assertThatThrownBy(() -> client.connect(first.b().listener().address()))
        .isInstanceOf(BackPressureException.class)
        .hasMessageContaining(Option.WORKER_MAX_ENDPOINTS.name());

    first.a().endpoint().abort();
    rig.pair(client, server).assertWorks();
  }

  @OnTransports(seconds = 120)
  void oneWorkerServesTwoHundredEndpoints(Rig rig) {
    int count = Suite.load(200);
    Worker server = rig.worker();
    Fabric clients = rig.newFabric();
    List<Worker> workers =
        Stream.generate(clients::newWorker).limit(Suite.isSoak() ? count : 8).toList();
    Worker[] all = Stream.concat(Stream.of(server), workers.stream()).toArray(Worker[]::new);
    List<Endpoint> accepted = new ArrayList<>();
    InetSocketAddress address = server.listen(Rig.ANY_PORT).onAccept(accepted::add).address();
    List<Endpoint> connected = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      connected.add(workers.get(i % workers.size()).startConnect(address));
      Polling.until(
          () -> accepted.size() == connected.size(), server, workers.get(i % workers.size()));
    }

    Region questions = Pattern.fill(clients.allocate(8L * count), 1);
    Region answers = clients.allocate(8L * count);
    List<Request> receives = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      int client = i;
      byte[] question = new byte[8];
      server
          .receive(question, Match.tag(client))
          .onComplete(done -> accepted.get(client).send(question, client));
      receives.add(connected.get(i).worker().receive(answers.slice(8L * i, 8), Match.tag(i)));
      connected.get(i).send(questions.slice(8L * i, 8), i);
    }
    receives.forEach(receive -> Polling.until(receive::isFinished, all));

    Pattern.assertHolds(answers, 1);
    assertThat(server.stats().endpoints()).isEqualTo(count);
    connected.forEach(Endpoint::abort);
    Polling.until(() -> server.stats().peersLost() == count, all);
  }
}
