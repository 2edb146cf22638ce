package io.jfabric.tests.contract.peers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Endpoint;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.Request;
import io.jfabric.TimedOutException;
import io.jfabric.UnavailableException;
import io.jfabric.Worker;
import io.jfabric.tests.harness.AnyJdk;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.Namespaces;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Setup;
import io.jfabric.tests.harness.Suite;
import java.io.IOException;
import java.net.InetSocketAddress;

/** Data takes another path than the handshake, and a network may treat the two differently. */
@AnyJdk
class DataPathTest {

  // ofi:sockets takes the send into its own queue, where only a deadline ends it.
  @OnTransports(only = ":tcp", together = true, seconds = 120)
  void deviceWithoutARouteFailsAndOneBehindAFirewallIsLoggedOnce(Rig rig) {
    Jvm near = rig.newJvm(Namespaces.withNetwork(""));

    rig.set(Option.DEVICE, "wire").runIn(near, DataPathTest::sendInVain);

    assertThat(near.process().output().lines())
        .filteredOn(line -> line.contains("No data has reached"))
        .singleElement()
        .asString()
        .contains(Wire.FAR, "firewall", Option.DEVICE.name());
  }

  @OnTransports(only = ":tcp")
  void librarysVariablesKeepTheDataPortsInARange(Rig rig) {
    Launch launch =
        Namespaces.withNetwork("")
            .env("FI_TCP_PORT_LOW_RANGE", "7500")
            .env("FI_TCP_PORT_HIGH_RANGE", "7509")
            .env("UCX_TCP_PORT_RANGE", "7500-7509");

    rig.set(Option.DEVICE, "lo")
        .runIn(
            rig.newJvm(launch),
            there -> {
              Worker receiver = there.newFabric().newWorker();
              Pair.assertDelivers(there.worker().connect(receiver.address()), receiver);

              assertThat(Wire.sockets(Wire.LISTENING))
                  .map(Wire.Ports::local)
                  .hasSize(2)
                  .allMatch(port -> port >= 7500 && port <= 7509);
            });
  }

  private static void sendInVain(Rig rig) throws IOException, InterruptedException {
    InetSocketAddress listener = listenWithDataElsewhere(Wire.toNewHost(rig), rig.setup());

    // A router that swallows every packet, hidden at first: UCX 1.22 reads the routes only once.
    Wire.ip("neighbour add 192.0.2.9 lladdr 02:00:00:00:00:09 dev wire");
    Wire.ip("route add default via 192.0.2.9");
    Wire.ip("route add throw 198.51.100.0/24");
    assertThatThrownBy(() -> rig.worker().connect(listener).send(new byte[8], 1).await())
        .isInstanceOfAny(PeerLostException.class, UnavailableException.class)
        .hasMessageContaining("Network is unreachable");

    Wire.ip("route delete throw 198.51.100.0/24");
    // Our answers too: UCX would send on a socket that the far side had opened first.
    Wire.ip("route add default via 192.0.2.9 table 9");
    Wire.ip("rule add priority 1 ipproto tcp dport " + listener.getPort() + " table main");
    Wire.ip("rule add priority 2 ipproto tcp to " + Wire.FAR + " table 9");
    Endpoint endpoint =
        rig.set(Option.CONNECT_TIMEOUT, Suite.seconds(2)).newFabric().newWorker().connect(listener);
    Request send = endpoint.send(new byte[8], 1).deadline(Suite.seconds(4));

    assertThatThrownBy(send::await).isInstanceOf(TimedOutException.class);
    assertThat(endpoint.isOpen()).isTrue();
  }

  private static InetSocketAddress listenWithDataElsewhere(Jvm far, Setup setup) {
    return far.call(
        () -> {
          Wire.ip("link add name island type veth peer name shore");
          Wire.ip("address add 198.51.100.2/24 dev island");
          Wire.ip("link set island up");
          Wire.ip("link set shore up");
          Wire.awaitCarrier("island");
          // UCX 1.22 drops a client to which its device has no route. Linux prefers the wire's.
          Wire.ip("route add 192.0.2.0/24 dev island metric 1000");
          return setup
              .with(Option.DEVICE, "island")
              .open()
              .newEventLoop()
              .call(worker -> worker.listen(Wire.FAR + ":0").onAccept(peer -> {}).address())
              .join();
        });
  }
}
