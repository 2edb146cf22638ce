package io.jfabric.tests.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Operation;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import io.jfabric.tests.messaging.Duo;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** A messenger on two RDMA devices, of which one loses its link. */
@EnabledIfSystemProperty(
    named = "jfabric.test.guest",
    matches = "true",
    disabledReason = "It adds RDMA devices, so it runs only in the guest of ci/test-rdma.")
class LostRailTest {
  private static final int BYTES = 2 << 20;

  @OnTransports(
      only = {"ofi:verbs", "ucx:rdma"},
      seconds = 120)
  void messageInFlightArrivesWholeOverTheOtherRail(Rig rig) {
    run(rig, "ip link add rdma1 type veth peer name rdma2");
    rig.own(() -> run(rig, "ip link delete rdma1"));
    for (int end = 1; end <= 2; end++) {
      run(rig, "sysctl -q net.ipv4.conf.rdma%s.accept_local=1".formatted(end));
      run(rig, "ip address add 198.51.100.%s/24 dev rdma%s".formatted(end, end));
      run(rig, "ip link set rdma%s up".formatted(end));
      run(rig, "rdma link add rxe%s type rxe netdev rdma%s".formatted(end, end));
    }
    rig.set(MessengerOptions.RENDEZVOUS_PIECE, 32L << 10);

    // The libraries list the devices once in a process.
    try (Jvm jvm = rig.newJvm(Launch.java())) {
      rig.runIn(jvm, LostRailTest::loseRail);
    }
  }

  private static void loseRail(Rig rig) {
    Duo duo = rig.own(Duo.connect(open(rig, "rxe1"), open(rig, "rxe2")));
    Region target = Duo.zeros(duo.b(), BYTES);
    Operation receive = duo.toA().receive(target, 1);
    Operation send = duo.toB().send(Duo.pattern(duo.a(), BYTES, 3), 1);
    duo.until(() -> duo.b().rails().stream().allMatch(rail -> rail.stats().pieces() > 0));
    assertThat(receive.isFinished()).isFalse();

    // Without a route Soft-RoCE would break its queues, which a card that loses its link does not.
    run(rig, "tc qdisc add dev rdma1 root netem loss 100%");

    duo.await(receive);
    duo.await(send);
    Pattern.assertHolds(target, 3);
    duo.awaitRails(1);
    assertThat(duo.toA().rails().get(0).name()).contains(Suite.device());
  }

  private static Messenger open(Rig rig, String second) {
    List<Fabric> fabrics =
        Stream.of(Suite.device(), second)
            .map(device -> rig.set(Option.DEVICE, device).newFabric())
            .toList();
    return rig.own(Messenger.over(fabrics));
  }

  private static void run(Rig rig, String line) {
    rig.start(new ProcessBuilder(line.split(" ", -1))).awaitSuccess();
  }
}
