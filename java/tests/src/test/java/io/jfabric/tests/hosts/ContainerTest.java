package io.jfabric.tests.hosts;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.jfabric.Access;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.UnavailableException;
import io.jfabric.collectives.Algorithm;
import io.jfabric.collectives.Group;
import io.jfabric.collectives.Layout;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.Rail;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.Namespaces;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Setup;
import io.jfabric.zerocopy.Descriptor;
import io.jfabric.zerocopy.RemoteDescriptor;
import io.jfabric.zerocopy.ZeroCopy;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Two containers share the host's network, and more or less of the rest. */
class ContainerTest {
  private static final int SIZE = 2 << 20;
  private static final String OWN_SHM = "mount -t tmpfs tmpfs /dev/shm; exec \"$@\"";

  @OnTransports(once = true, only = "ofi:tcp")
  void containersThatShareOnlyTheNetworkMeetOverTcp(Rig rig) {
    assertMeet(
        rig,
        "wire, RAILS, 2 hosts",
        "unshare",
        "-impf",
        "--mount-proc",
        "--kill-child",
        "sh",
        "-ec",
        OWN_SHM,
        "sh");
  }

  /** UCX's shared memory looks for its peer's process number, and finds none. */
  @Slow
  @OnTransports(once = true, only = "ofi:tcp")
  void containersWithOwnProcessNumbersFallBackToTcp(Rig rig) {
    String renumbered = "echo $((RANK * 9000 + 9000)) >/proc/sys/kernel/ns_last_pid; \"$@\"; exit";
    assertMeet(
        rig,
        "wire, RAILS, 1 hosts",
        "unshare",
        "-pf",
        "--mount-proc",
        "--kill-child",
        "sh",
        "-ec",
        renumbered,
        "sh");
  }

  @Slow
  @OnTransports(once = true, only = "ofi:tcp")
  void containersOfDifferentUsersFallBackToTcp(Rig rig) throws Exception {
    // The capability lets them read the class path, and grants nothing on System V segments.
    String asUser =
        "exec setpriv --reuid 6100$RANK --regid 6100$RANK --clear-groups --inh-caps +dac_override --ambient-caps +dac_override \"$@\"";
    assumeTrue(
        new ProcessBuilder("sh", "-c", asUser, "sh", "true").start().waitFor() == 0,
        "Only root can change its user.");

    assertMeet(rig, "wire, RAILS, 2 hosts", "sh", "-ec", asUser, "sh");
  }

  @Slow
  @OnTransports(once = true, only = "ofi:tcp")
  void containersThatSeeEachOthersProcessesCopyDirectly(Rig rig) {
    assertMeet(rig, "wire, CROSS_MEMORY, 1 hosts", "unshare", "-i");
  }

  @Slow
  @OnTransports(once = true, only = "ofi:tcp")
  void containersThatMayNotReadEachOtherMeetInSharedMemory(Rig rig) {
    assertMeet(rig, "memory, RAILS, 1 hosts", "unshare", "-Ur");
  }

  @OnTransports(only = ":shm")
  void sharedMemoryThatIsOutOfReachIsRefusedWithWhatItNeeds(Rig rig) {
    Setup setup = rig.setup();
    Jvm container =
        rig.newJvm(Namespaces.withMounts("mount -t tmpfs tmpfs /dev/shm").under("unshare", "-i"));
    byte[] address = container.call(() -> setup.open().newWorker().address());

    assertThatThrownBy(() -> rig.worker().connect(address))
        .isInstanceOf(UnavailableException.class)
        .hasMessageContaining(
            rig.transport().startsWith("ucx") ? "IPC and PID namespaces" : "/dev/shm");
  }

  @OnTransports(only = ":shm")
  void largeMessageReachesAReceiverThatMayNotReadItsSender(Rig rig) {
    var receiver =
        rig.peerJvm(
            rig.newJvm(Launch.java().under("unshare", "-Ur")),
            Rig.ANY_PORT,
            side -> {
              Region message = side.zeros(SIZE);
              side.worker().receive(message, Match.tag(1)).await();
              Pattern.assertHolds(message, 7);
            });

    receiver.endpoint().send(receiver.side().pattern(SIZE, 7), 1).await();
  }

  private static void assertMeet(Rig rig, String expected, String... container) {
    rig.set(Option.DEVICE, "")
        .runIn(
            rig.newJvm(Networks.with("nic wire 192.0.2.1/24")),
            host -> {
              Setup setup = host.setup();
              List<CompletableFuture<String>> ways = new ArrayList<>();
              for (int rank : List.of(0, 1)) {
                Launch launch = Launch.java().flags("-Duser.home=" + host.newFolder());
                Jvm jvm = host.newJvm(launch.env("RANK", "" + rank).under(container));
                ways.add(jvm.start(() -> meet(setup, rank)));
              }
              assertThat(ways).map(CompletableFuture::join).containsExactly(expected, expected);
            });
  }

  /** Moves data through each layer, and tells by which ways. */
  private static String meet(Setup setup, int rank) {
    try (Messenger messenger = Messenger.open(setup.builder());
        Region mine = messenger.allocate(SIZE);
        Region theirs = messenger.allocate(SIZE)) {
      List<byte[]> grants = new ArrayList<>();
      messenger.onMessage(1, message -> grants.add(message.payload().toByteArray()));
      Pattern.fill(mine, rank);
      try (Group group = Group.join(messenger, rank, 2, "192.0.2.1:7470")) {
        for (Algorithm algorithm : Algorithm.values()) {
          theirs.putLong(SIZE / 2, 0);
          group.startBroadcast(Layout.of(rank == 0 ? mine : theirs), 0, algorithm).await();
          Pattern.assertHolds(rank == 0 ? mine : theirs, 0);
        }
        try (Region published = group.publish(mine, 1)) {
          Pattern.assertHolds(published, 1);
        }
        Peer peer = messenger.peers().get(0);
        ZeroCopy zeroCopy = ZeroCopy.of(messenger);
        try (Descriptor source = zeroCopy.descriptor(mine).create();
            Descriptor target = zeroCopy.descriptor(theirs).create()) {
          peer.sendMessage(1, source.grant(peer, Access.READ)).await();
          Networks.pollUntil(() -> !grants.isEmpty(), messenger);
          var route = zeroCopy.get(target, RemoteDescriptor.parse(grants.get(0))).await().route();
          Pattern.assertHolds(theirs, 1 - rank);
          Rail best = Collections.min(peer.rails(), Comparator.comparing(Rail::latency));
          group.barrier();
          int hosts = group.member(0).host() == group.member(1).host() ? 1 : 2;
          return "%s, %s, %d hosts".formatted(best.name(), route, hosts);
        }
      }
    }
  }
}
