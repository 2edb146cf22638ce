package io.jfabric.internal.setup;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.internal.support.HostNetwork;
import io.jfabric.spi.Backend;
import io.jfabric.spi.Domain;
import io.jfabric.spi.Offer;
import io.jfabric.spi.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The order of {@code auto} on hardware that only a made-up sysfs has. */
class CandidateTest {
  private static final Backend UNUSED =
      new Backend() {
        @Override
        public String name() {
          return "unused";
        }

        @Override
        public List<Offer> discover(String kind, Settings settings) {
          return List.of();
        }

        @Override
        public Domain open(Offer offer, Settings settings) {
          throw new UnsupportedOperationException();
        }
      };

  @TempDir private Path root;

  @Test
  void fasterAdapterWinsWhicheverLibraryOffersIt() {
    assertThat(
            order(
                offer("ofi:tcp", "eth0", 800_000),
                offer("ofi:verbs", "mlx5_0", 25_000),
                offer("ucx:rdma", "mlx5_0", 25_000),
                offer("ucx:rdma", "mlx5_1", 400_000)))
        .containsExactly(
            "ucx:rdma on mlx5_1", "ofi:verbs on mlx5_0", "ucx:rdma on mlx5_0", "ofi:tcp on eth0");
  }

  @Test
  void amongEqualAdaptersTheCallersNumaNodeDecides() throws IOException {
    write("sys/devices/system/node/node0/cpulist", "0-15,32-47");
    write("sys/devices/system/node/node1/cpulist", "16-31,48-63");
    write("sys/class/infiniband/mlx5_0/device/numa_node", "0");
    write("sys/class/infiniband/mlx5_1/device/numa_node", "1");
    write("sys/class/infiniband/mlx5_2/device/numa_node", "1");
    Offer[] offers = {
      offer("ofi:verbs", "mlx5_2", 100_000),
      offer("ofi:verbs", "mlx5_0", 400_000),
      offer("ucx:rdma", "mlx5_1:2", 400_000)
    };

    write("proc/thread-self/status", "Name:\tjava\nCpus_allowed_list:\t17,48-49");
    assertThat(order(offers))
        .containsExactly("ucx:rdma on mlx5_1:2", "ofi:verbs on mlx5_0", "ofi:verbs on mlx5_2");
    for (String cpus : List.of("33", "0-63")) {
      write("proc/thread-self/status", "Cpus_allowed_list:\t" + cpus);
      assertThat(order(offers)).startsWith("ofi:verbs on mlx5_0");
    }
  }

  @Test
  void bridgeOrVlanHasTheSpeedOfTheNicBeneathIt() throws IOException {
    for (String file :
        List.of(
            "eth0/device",
            "eth1/device",
            "vlan7/lower_eth1",
            "br0/lower_vlan7",
            "br0/bridge",
            "docker0/bridge",
            "docker0/lower_veth0")) {
      write("sys/class/net/" + file, "");
    }
    write("sys/class/net/eth0/speed", "1000");
    write("sys/class/net/eth1/speed", "25000");
    write("sys/class/net/veth0/speed", "10000");
    write(
        "proc/net/route",
        "Iface Destination Gateway Flags RefCnt Use Metric Mask\neth0 00000000 090200C0 0003 0 0 0 00000000");

    assertThat(
            order(
                offer("ofi:tcp", "docker0", 10_000),
                offer("ofi:tcp", "eth0", 1000),
                offer("ofi:tcp", "br0", 0)))
        .containsExactly("ofi:tcp on br0", "ofi:tcp on eth0", "ofi:tcp on docker0");
  }

  private List<String> order(Offer... offers) {
    HostNetwork network = new HostNetwork(root);
    return Stream.of(offers)
        .map(offer -> new TransportInfo(offer, offer.linkMbitPerSecond(), List.of()))
        .map(transport -> new Candidate(UNUSED, transport, network.rate(transport)))
        .sorted(Candidate.BEST_FIRST)
        .map(candidate -> candidate.transport().toString())
        .toList();
  }

  private static Offer offer(String transport, String device, long mbit) {
    boolean tcp = transport.endsWith("tcp");
    int rank = (tcp ? Offer.RANK_TCP : Offer.RANK_HARDWARE) + (transport.startsWith("ucx") ? 1 : 0);
    Offer.Medium medium = tcp ? Offer.Medium.SOCKETS : Offer.Medium.RDMA;
    return new Offer(transport, device, "", "1", "", Set.of(), medium, rank, List.of(), mbit);
  }

  private void write(String file, String text) throws IOException {
    Files.createDirectories(root.resolve(file).getParent());
    Files.writeString(root.resolve(file), text + "\n");
  }
}
