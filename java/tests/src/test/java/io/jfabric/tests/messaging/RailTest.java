package io.jfabric.tests.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.Rail;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Namespaces;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Setup;
import io.jfabric.tests.harness.Suite;
import java.util.List;

/** Two network namespaces, joined by two links. This side has {@code a0} and {@code a1}. */
class RailTest {
  private static final String LINKS =
      """
      for i in 0 1; do
        ip link add a$i type veth peer name b$((1 - i)) netns $0
        ip address add 10.77.$i.1/24 dev a$i
        ip link set a$i up
        nsenter -t $0 -n ip address add 10.77.$i.2/24 dev b$((1 - i))
        nsenter -t $0 -n ip link set b$((1 - i)) up
      done
      """;

  /** Both sides have a device on this network, but no link joins them. */
  private static final String DEAD_END =
      """
      ip link add a2 type veth peer name x2; ip address add 10.77.2.1/24 dev a2
      ip link set a2 up; ip link set x2 up
      nsenter -t $0 -n sh -ec 'ip link add b2 type veth peer name x2
        ip address add 10.77.2.2/24 dev b2; ip link set b2 up; ip link set x2 up'
      """;

  /** A device counts as usable only once the kernel has seen its carrier. */
  private static final String AWAIT_CARRIERS =
      """
      while { ip -o link; nsenter -t $0 -n ip -o link; } | grep @ | grep -qv 'state UP'; do
        sleep 0.05
      done
      """;

  private static final int SIZE = 2 << 20;

  @OnTransports(only = "tcp", together = true, seconds = 120)
  void eitherLinkMayFailInMidTransferAndIsUsedAgainOnceItIsBack(Rig rig) {
    rig.runIn(rig.newJvm(Namespaces.withNetwork("")), inside -> new Hosts(inside).failEachLink());
  }

  /** The two sides name their links in opposite orders. */
  private static final class Hosts {
    private final Rig rig;
    private final Messenger messenger;
    private final Peer peer;
    private final Region message;
    private long sent;

    Hosts(Rig rig) {
      this.rig = rig;
      Jvm far = rig.newJvm(Namespaces.withNetwork(""));
      long pid = far.call(() -> ProcessHandle.current().pid());
      shell(LINKS + DEAD_END + AWAIT_CARRIERS, pid);
      Setup setup =
          rig.setup()
              .with(Option.DEVICE, "")
              .with(Option.LIVENESS_TIMEOUT, Suite.seconds(2))
              .with(Option.CONNECT_TIMEOUT, Suite.seconds(20))
              .with(MessengerOptions.RAILS, "10.77.0.0/16")
              .with(MessengerOptions.SHARED_MEMORY, false)
              .with(MessengerOptions.RAILS_TIMEOUT, Suite.millis(400))
              .with(MessengerOptions.RECONNECT_TIMEOUT, Suite.patience())
              .with(MessengerOptions.RENDEZVOUS_PIECE, 64L << 10);
      int port = Sink.start(far, setup, "10.77.0.2:0");
      messenger = rig.own(Messenger.open(setup.builder()));
      peer = messenger.connect("10.77.0.2:" + port);
      message = messenger.allocate(SIZE);
    }

    void failEachLink() {
      assertThat(messenger.rails()).map(Rail::name).containsExactly("a0", "a1", "a2");
      assertBothCarryData();
      // The first is the link by which the two met.
      for (String link : List.of("a0", "a1")) {
        Operation send = sendUntilHalfWay();
        shell("ip link set $0 down", link);
        send.await();
        awaitRails(link.equals("a0") ? "a1" : "a0");
        assertThat(rail(link).stats().restarts()).isPositive();
        assertThat(Sink.count(messenger, peer)).isEqualTo(sent);
        shell("ip link set $0 up", link);
        assertBothCarryData();
      }

      Operation send = sendUntilHalfWay();
      shell("ip link set a0 down; ip link set a1 down", "");
      awaitRails();
      shell("ip link set a1 up", "");
      send.await();
      assertThat(Sink.count(messenger, peer)).isEqualTo(sent);
      assertThat(rail("a2").stats().bytesSent()).isZero();
      assertThat(rail("a1").deviceCounters().get("tx_bytes")).isGreaterThan(SIZE);
      peer.close();
    }

    private Operation sendUntilHalfWay() {
      Operation send = peer.sendMessage(Sink.DATA, Pattern.fill(message, sent++));
      Duo.pollUntil(() -> send.length() > SIZE / 4, messenger);
      assertThat(send.isFinished()).isFalse();
      return send;
    }

    private void assertBothCarryData() {
      awaitRails("a0", "a1");
      long first = rail("a0").stats().bytesSent() + SIZE / 4;
      long second = rail("a1").stats().bytesSent() + SIZE / 4;
      for (int round = 0;
          rail("a0").stats().bytesSent() < first || rail("a1").stats().bytesSent() < second;
          round++) {
        assertThat(round).as(messenger::describe).isLessThan(50);
        peer.sendMessage(Sink.DATA, Pattern.fill(message, sent++)).await();
      }
      assertThat(Sink.count(messenger, peer)).isEqualTo(sent);
    }

    private void awaitRails(String... names) {
      Duo.pollUntil(
          () -> peer.rails().stream().map(Rail::name).toList().equals(List.of(names)), messenger);
    }

    private Rail rail(String name) {
      return messenger.rails().stream()
          .filter(it -> it.name().equals(name))
          .findAny()
          .orElseThrow();
    }

    private void shell(String script, Object argument) {
      rig.start(new ProcessBuilder("sh", "-ec", script, argument.toString())).awaitSuccess();
    }
  }
}
