package io.jfabric.tests.hosts;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.UnavailableException;
import io.jfabric.Worker;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.Rail;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Setup;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

class DeviceChoiceTest {
  /** Two hosts on two subnets with a router between them. Docker runs on both. */
  private static final String ROUTED_HOSTS =
      """
      mount -t tmpfs tmpfs /run
      echo 1 >/proc/sys/net/ipv4/ip_forward
      for n in 1 2; do
        ip netns add host$n
        ip link add port$n type veth peer name wire netns host$n
        ip address add 192.168.$n.254/24 dev port$n; ip link set port$n up
        ip -n host$n -batch - <<END
      link set lo up
      address add 192.168.$n.1/24 dev wire
      link set wire up
      route add default via 192.168.$n.254
      link add name docker0 type bridge
      link add name inner type veth peer name outer
      link set outer master docker0 up
      link set inner up
      address add 172.17.0.1/16 dev docker0
      link set docker0 up
      END
        for link in wire docker0; do
          until ip -n host$n link show $link | grep -q 'state UP'; do sleep 0.02; done
        done
      done
      """;

  @OnTransports(only = ":tcp")
  void autoTakesWhatOtherHostsReachBest(Rig rig) {
    Jvm jvm = rig.newJvm(Networks.with(""));

    rig.set(Option.DEVICE, "")
        .set(MessengerOptions.RAILS_MAX, 1)
        .runIn(
            jvm,
            there -> {
              Networks.run("nic bare");
              assertChooses(there, "127.0.0.1");
              Networks.run("bridge docker0 172.17.0.1/16; nic bmc 169.254.0.2/24");
              assertChooses(there, "172.17.0.1");
              Networks.run("nic m 192.0.2.1/24");
              assertChooses(there, "192.0.2.1");
              Networks.run("nic n 198.51.100.1/24; ip route add 203.0.113.0/24 via 198.51.100.9");
              assertChooses(there, "198.51.100.1");
              Networks.run(
                  """
                  nic six 169.254.7.1/24 fd07::1/64
                  ip -6 route add default via fd07::9
                  ip route add unreachable default metric 1
                  """);
              assertChooses(there, "fd07::1");
              Networks.run("ip route add default via 192.0.2.9 metric 600");
              assertChooses(there, "192.0.2.1");
              Networks.run("bridge vmbr0 10.1.0.1/24; ip route add default via 10.1.0.9 metric 50");
              assertChooses(there, "10.1.0.1");
            });

    assertThat(jvm.process().output().lines())
        .filteredOn(line -> line.contains("No other host can reach"))
        .as("one warning of the fabric, and one of the messenger")
        .hasSize(2);
  }

  @OnTransports(only = ":tcp")
  void namedDeviceIsUsedExactlyOrRefusedWithTheCause(Rig rig) {
    Launch host =
        Networks.with(
            """
            nic eth0
            ip address add 10.7.1.1/24 dev eth0 label eth0:1
            assign eth0 10.1.0.1/24 10.2.0.1/24 fd07::1/64
            nic bare
            bridge br0 10.5.0.1/24
            nic off 10.3.0.1/24; ip link set off down
            nic cut 10.4.0.1/24; ip link set cut-end down
            until ! grep -q up /sys/class/net/cut/operstate; do sleep 0.02; done
            nic slow
            echo 1000 >/proc/sys/net/ipv6/conf/slow/dad_transmits
            ip address add fd08::1/64 dev slow
            """);

    rig.runIn(
        rig.newJvm(host),
        there -> {
          assertChooses(there.set(Option.DEVICE, "eth0"), "10.1.0.1");
          assertChooses(there.set(Option.DEVICE, "br0"), "10.5.0.1");
          assertChooses(there.set(Option.DEVICE, "fd07::1"), "fd07::1");
          if (there.transport().startsWith("ofi")) {
            assertChooses(there.set(Option.DEVICE, "eth0:1"), "10.7.1.1");
            assertChooses(there.set(Option.DEVICE, "10.2.0.1"), "10.2.0.1");
          } else {
            assertRefused(there, "eth0:1", "UCX cannot bind 10.7.1.1");
            assertRefused(there, "10.2.0.1", "takes only 10.1.0.1");
          }
          Map.of(
                  "eth0:2", "eth0:2 has no IP address",
                  "bare", "only a link-local",
                  "off", "off is down",
                  "10.3.0.1", "off is down",
                  "cut", "cut has no carrier",
                  "fd08::1", "duplicate address detection",
                  "10.9.9.9", "no interface here has that address",
                  "0.0.0.0", "stands for all",
                  "fe80::1%eth0", "means nothing to a peer")
              .forEach((device, cause) -> assertRefused(there, device, cause));
        });
  }

  @Slow
  @OnTransports(only = ":tcp")
  void hostsBehindARouterMeetPastTheirBridgesButNotFromLoopback(Rig rig) {
    rig.set(Option.DEVICE, "")
        .runIn(
            rig.newJvm(Networks.with(ROUTED_HOSTS)),
            router -> {
              Jvm one = router.newJvm(Launch.java().under("ip", "netns", "exec", "host1"));
              Jvm two = router.newJvm(Launch.java().under("ip", "netns", "exec", "host2"));
              Setup auto = router.setup();
              Setup loopback = auto.with(Option.DEVICE, "lo");
              two.run(
                  () -> {
                    serve(auto, 7001);
                    serve(loopback, 7002);
                  });
              CompletableFuture<Boolean> heard = two.start(() -> hearOneMessage(auto));

              router.runIn(
                  one,
                  first -> {
                    first.worker().connect("192.168.2.1:7001").send(new byte[8], 1).await();
                    assertThatThrownBy(() -> first.worker().connect("192.168.2.1:7002"))
                        .isInstanceOf(UnavailableException.class)
                        .hasMessageContaining("the listener's fabric is on loopback");
                    Worker local = first.own(loopback.open()).newWorker();
                    assertThatThrownBy(() -> local.connect("192.168.2.1:7001"))
                        .isInstanceOf(UnavailableException.class)
                        .hasMessageContaining("this side's fabric is on loopback");
                    sendOneMessage(auto);
                  });
              assertThat(heard.join()).isTrue();
            });
  }

  @Slow
  @OnTransports(once = true, only = "ucx", needsWorkarounds = true, seconds = 120)
  void hundredsOfInterfacesStopNoTransport(Rig rig) {
    Launch host =
        Networks.with(
            """
            for n in $(seq 0 149); do
              echo "link add name a$n type veth peer name b$n"
              echo "link set a$n addrgenmode none up"; echo "link set b$n addrgenmode none up"
              echo "address add 10.100.$n.1/24 dev a$n"; echo "address add 10.101.$n.1/24 dev b$n"
            done | ip -batch -
            nic wire 192.0.2.1/24; ip route add default via 192.0.2.9
            until ! grep -q down /sys/class/net/[ab][0-9]*/operstate; do sleep 0.1; done
            """);

    rig.set(Option.DEVICE, "")
        .runIn(
            rig.newJvm(host),
            there -> {
              assertChooses(there.set(Option.TRANSPORT, "ucx:tcp"), "192.0.2.1");
              try (Messenger messenger = Messenger.open()) {
                assertThat(messenger.rails()).map(Rail::name).startsWith("wire").endsWith("memory");
              }
            });
  }

  /** A worker and a rail listen on this address, and nothing listens elsewhere. */
  private static void assertChooses(Rig rig, String address) throws Exception {
    InetAddress expected = InetAddress.getByName(address);
    try (Fabric fabric = rig.setup().open();
        Messenger messenger =
            Messenger.open(
                rig.setup()
                    .with(MessengerOptions.SHARED_MEMORY, false)
                    .with(MessengerOptions.RAILS_MAX, 1)
                    .builder())) {
      Worker worker = fabric.newWorker();

      assertThat(fabric.transport().addresses()).startsWith(expected);
      assertThat(messenger.rails()).hasSize(1);
      assertThat(Networks.listening())
          .map(InetSocketAddress::getAddress)
          .containsExactly(expected, expected, expected);
      // UCX 1.22 reads the routes only once, and the test of auto keeps adding some.
      if (!fabric.option(Option.DEVICE).isEmpty()) {
        try (Pair pair = rig.pair(worker, fabric.newWorker())) {
          pair.assertWorks();
        }
      }
    }
  }

  private static void assertRefused(Rig rig, String device, String cause) {
    Setup setup = rig.setup().with(Option.DEVICE, device);

    assertThatThrownBy(setup::open)
        .isInstanceOf(UnavailableException.class)
        .hasMessageContaining(cause);
    assertThatThrownBy(() -> Messenger.open(setup.builder()))
        .isInstanceOf(UnavailableException.class);
  }

  private static void serve(Setup setup, int port) {
    setup
        .open()
        .newEventLoop()
        .call(worker -> worker.listen(":" + port).onAccept(peer -> {}))
        .join();
  }

  private static boolean hearOneMessage(Setup setup) {
    try (Messenger messenger = Messenger.open(setup.builder())) {
      boolean[] heard = {false};
      messenger.onMessage(1, message -> heard[0] = true);
      messenger.listen(":7003");
      Networks.pollUntil(() -> heard[0] && messenger.peers().isEmpty(), messenger);
      return true;
    }
  }

  private static void sendOneMessage(Setup setup) throws Exception {
    try (Messenger messenger = Messenger.open(setup.builder())) {
      assertThat(messenger.rails()).map(Rail::name).startsWith("wire", "docker0");
      Networks.run("until ip netns exec host2 ss -Hltn | grep -q :7003; do sleep 0.02; done");
      Peer peer = messenger.connect("192.168.2.1:7003");
      peer.sendMessage(1, new byte[8]).await();
      peer.flush().await();
      assertThat(peer.rails()).map(Rail::name).containsExactly("wire");
    }
  }
}
