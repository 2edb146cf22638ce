package io.jfabric.tests.contract.peers;

import static io.jfabric.Request.State.DONE;
import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Access;
import io.jfabric.Endpoint;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.Worker;
import io.jfabric.tests.harness.AnyJdk;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import io.jfabric.unsafe.RawPeers;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

/** Many connections between the same two workers, at once and one after the other. */
class ManyConnectionsTest {
  private static final int AT_ONCE = 20;

  /** How many connections UCX can tell apart. */
  private static final int UCX_NUMBERS = 65_535;

  private record Ends(Endpoint client, Endpoint server) {}

  @OnTransports
  void eachOfThoseMadeAtOnceCarriesItsFirstMessage(Rig rig) {
    Random random = new Random(1);
    for (int round = 0; round < 3; round++) {
      Worker server = rig.worker().fabric().newWorker();

      assertThat(connectAtOnce(rig.worker(), server, random))
          .extracting(Ends::server)
          .doesNotHaveDuplicates();
    }
  }

  @OnTransports(only = "ucx:tcp", needsWorkarounds = true)
  void abortsInTheMiddleOfAMessageHoldUpNoFlushOfTheOthers(Rig rig) {
    Random random = new Random(1);
    Worker client = rig.worker();
    Region large = client.fabric().allocate(rig.largeMessage());
    Region landing = client.fabric().allocate(rig.largeMessage());
    for (int round = 0; round < 3; round++) {
      Worker server = client.fabric().newWorker();
      List<Ends> all = connectAtOnce(client, server, random);
      List<Ends> aborted = all.subList(0, AT_ONCE / 2);
      for (Ends ends : aborted) {
        server.receive(landing, Match.tag(1));
        ends.client().send(large, 1);
      }
      // The rendezvous begins, and then the sockets fill.
      for (int poll = 0; poll < 6; poll++) {
        client.poll();
        server.poll();
      }
      Polling.during(Suite.millis(50), client);

      aborted.forEach(ends -> ends.client().abort());

      List<Request> flushes = new ArrayList<>();
      for (Ends ends : all.subList(AT_ONCE / 2, AT_ONCE)) {
        flushes.add(putAndFlush(ends.server(), ends.client()));
      }
      Polling.until(() -> flushes.stream().allMatch(Request::isFinished), client, server);
      assertThat(flushes).allMatch(flush -> flush.state() == DONE);
      all.forEach(ends -> ends.server().abort());
    }
  }

  /** Without a handshake at the start, the target makes its endpoint only when it connects back. */
  @OnTransports(only = "ucx:tcp")
  void flushIsAnsweredThoughItsTargetIsJustTakingOverTheSocket(Rig rig) {
    Launch launch = Launch.java().env("UCX_RESOLVE_REMOTE_EP_ID", "n");
    rig.runIn(rig.newJvm(launch), ManyConnectionsTest::flushWhileTheTargetConnectsBack);
  }

  private static void flushWhileTheTargetConnectsBack(Rig rig) {
    Worker client = rig.worker();
    Region memory = client.fabric().allocate(8);
    for (int round = 0; round < 16; round++) {
      Worker server = client.fabric().newWorker();
      Endpoint endpoint = RawPeers.connect(client, RawPeers.addressOf(server));
      Request receive = server.receive(memory, Match.tag(1));
      endpoint.send(memory, 1);
      Polling.until(receive::isFinished, client, server);
      Request closing = endpoint.startClose(Suite.patience().multipliedBy(2));
      Polling.during(Suite.millis(2), client);

      RawPeers.connect(server, RawPeers.addressOf(client));
      server.poll();

      Polling.until(closing::isFinished, client, server);
      assertThat(closing.state()).isEqualTo(DONE);
    }
  }

  /** Which side's call wins depends on the workers' random ids. */
  @OnTransports(only = "ucx:shm", needsWorkarounds = true)
  void latecomerSurvivesAPeerThatHasGivenUpItsHandshake(Rig rig) {
    Worker late = rig.set(Option.CONNECT_TIMEOUT, Duration.ofMillis(10)).worker();
    for (int round = 0; round < 8; round++) {
      Worker impatient = late.fabric().newWorker();
      impatient.connect(late.address()).abort();
      Polling.during(Duration.ofMillis(50), impatient);

      Endpoint orphan = late.connect(impatient.address());
      Polling.during(Duration.ofMillis(50), late, impatient);

      orphan.abort();
      impatient.connect(late.address());
      Pair.assertDelivers(late.connect(impatient.address()), impatient);
    }
  }

  @AnyJdk
  @OnTransports(only = "ucx:shm", seconds = 300, needsWorkarounds = true)
  void twoWorkersOutliveTheNumbersThatUcxHasForThem(Rig rig) {
    Worker client = rig.worker();
    Worker server = client.fabric().newWorker();
    for (int made = 0; made < UCX_NUMBERS - AT_ONCE / 2; made++) {
      comeAndGo(client, server);
    }

    for (Ends ends : connectAtOnce(client, server, new Random(1))) {
      Request flush = putAndFlush(ends.server(), ends.client());
      Polling.until(flush::isFinished, client, server);
      assertThat(flush.state()).isEqualTo(DONE);
    }
  }

  /** Polls in a random order, so that the handshakes overtake each other. */
  private static List<Ends> connectAtOnce(Worker client, Worker server, Random random) {
    Endpoint[] senders = new Endpoint[AT_ONCE];
    server.onActiveMessage(1, message -> senders[message.header().getByte(0)] = message.sender());
    List<Endpoint> clients = new ArrayList<>();
    for (byte index = 0; index < AT_ONCE; index++) {
      clients.add(client.connect(server.address()));
      clients.get(index).sendActiveMessage(1, new byte[] {index}, new byte[0]);
    }
    Polling.until(
        () -> {
          (random.nextBoolean() ? client : server).poll();
          return Stream.of(senders).allMatch(sender -> sender != null);
        });
    return clients.stream().map(end -> new Ends(end, senders[clients.indexOf(end)])).toList();
  }

  private static void comeAndGo(Worker client, Worker server) {
    List<Endpoint> ends =
        List.of(client.connect(server.address()), server.connect(client.address()));
    Request send = ends.get(0).send(new byte[1], 1);
    Request receive = server.receive(new byte[1], Match.tag(1));
    Polling.until(() -> send.isFinished() && receive.isFinished(), client, server);
    ends.forEach(Endpoint::abort);
  }

  private static Request putAndFlush(Endpoint from, Endpoint to) {
    Region memory = to.worker().fabric().allocate(16);
    RemoteRegion remote = from.remoteRegion(memory.grant(to, Access.WRITE).toBytes());
    from.put(memory.slice(0, 8), remote, 8);
    return from.flush();
  }
}
