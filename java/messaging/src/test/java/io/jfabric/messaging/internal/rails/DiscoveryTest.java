package io.jfabric.messaging.internal.rails;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Capability;
import io.jfabric.Fabric;
import io.jfabric.Transport;
import io.jfabric.UnavailableException;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DiscoveryTest {
  private static final List<Transport> HOST =
      List.of(
          new Listed("ofi:verbs", "mlx5_0", "10.9.0.1", 100_000),
          new Listed("ofi:tcp", "lo", "127.0.0.1", 0),
          new Listed("ofi:tcp", "eth0", "10.1.0.1", 1000),
          new Listed("ofi:tcp", "eth1", "10.2.0.1", 25_000),
          new Listed("ofi:tcp", "ib0", "10.9.0.1", 100_000),
          new Listed("ucx:tcp", "eth0", "10.1.0.1", 1000),
          new Listed("ucx:shm", "memory", "", 0));

  @TempDir private Path sysfs;

  private record Listed(String name, String device, String address, long linkMbitPerSecond)
      implements Transport {
    @Override
    public boolean isAvailable() {
      return true;
    }

    @Override
    public String reason() {
      return "";
    }

    @Override
    public boolean isAutomatic() {
      return true;
    }

    @Override
    public boolean isRdma() {
      return name.endsWith("verbs");
    }

    @Override
    public boolean isSharedMemory() {
      return name.endsWith("shm");
    }

    @Override
    public String libraryVersion() {
      return "1.17";
    }

    @Override
    public String libraryPath() {
      return "";
    }

    @Override
    public Set<Capability> capabilities() {
      return Set.of();
    }

    @Override
    public List<InetAddress> addresses() {
      return address.isEmpty() ? List.of() : List.of(Subnet.parse(address).base());
    }
  }

  @Test
  void eachCardIsOneRailFastestFirst() {
    assertThat(names()).containsExactly("mlx5_0", "eth1", "eth0", "memory");
  }

  @Test
  void listsTakeNamesGlobsAndBlocks() {
    assertThat(names("rails", "eth*")).containsExactly("eth1", "eth0", "memory");
    assertThat(names("rails", "lo, 10.1.0.0/16")).containsExactly("lo", "eth0", "memory");
    assertThat(names("rails.exclude", "10.9.0.0/24,eth?", "shared-memory", "false"))
        .containsExactly("lo");
    assertThat(names("rails.max", "2")).containsExactly("mlx5_0", "eth1", "memory");
  }

  @Test
  void aliasIsNoRailBesideItsCardUnlessItIsNamed() {
    List<Transport> host =
        List.of(HOST.get(3), new Listed("ofi:tcp", "eth1:1", "10.4.0.1", 25_000), HOST.get(2));

    assertThat(open(host, "rails.max", "2")).map(Device::name).containsExactly("eth1", "eth0");
    assertThat(open(host, "rails", "eth1,eth1:1"))
        .map(Device::name)
        .containsExactly("eth1", "eth1:1");
  }

  @Test
  void overridesReplaceSpeedAndLatency() {
    Device device = open(HOST, "rails.speed", "eth0=40000", "rails.latency", "eth0=7").get(1);

    assertThat(device.name()).isEqualTo("eth0");
    assertThat(device.mbitPerSecond()).isEqualTo(40_000);
    assertThat(device.latencyNanos()).isEqualTo(7000);
  }

  @Test
  void bondIsOneRailWithTheSpeedOfItsLiveMembers() throws IOException {
    write("net/bond0/bonding/slaves", "eth0 eth1 eth2");
    for (String member : List.of("eth0", "eth1", "eth2")) {
      write("net/" + member + "/speed", "25000");
      write("net/" + member + "/operstate", member.equals("eth2") ? "down" : "up");
    }

    List<Device> rails =
        open(List.of(HOST.get(2), HOST.get(3), new Listed("ofi:tcp", "bond0", "10.3.0.1", 1)));

    assertThat(rails).map(Device::name).containsExactly("bond0");
    assertThat(rails.get(0).mbitPerSecond()).isEqualTo(50_000);
  }

  @Test
  void deviceThatDoesNotOpenGivesWayToTheNext() {
    List<String> opened = new ArrayList<>();

    discovery("rails.max", "1", "shared-memory", "false")
        .open(
            HOST,
            device -> {
              if (device.transport().isRdma()) {
                throw new UnavailableException("No locked memory.");
              }
              opened.add(device.name());
            });

    assertThat(opened).containsExactly("ib0");
  }

  @Test
  void errorsSayWhatWasFoundAndWhatIsWrong() {
    assertThatThrownBy(() -> names("rails.exclude", "*"))
        .isInstanceOf(UnavailableException.class)
        .hasMessageContaining("ofi:tcp on eth1: excluded by messenger.rails.exclude");
    assertThatThrownBy(() -> open(List.of()))
        .isInstanceOf(UnavailableException.class)
        .hasMessageContainingAll("No backend", "Depend on io.jfabric:jfabric");
    assertThatThrownBy(() -> names("rails", "10.0.0.0/33")).hasMessageContaining("not a CIDR");
    assertThatThrownBy(() -> names("rails.speed", "eth0")).hasMessageContaining("eth0=100");
  }

  @Test
  void countersOfAnRdmaPortAreRead() throws IOException {
    write("infiniband/mlx5_0/ports/2/counters/port_xmit_data", "12");
    write("infiniband/mlx5_0/ports/2/hw_counters/out_of_buffer", "3");

    assertThat(new Sysfs(sysfs).counters("mlx5_0:2"))
        .isEqualTo(Map.of("port_xmit_data", 12L, "out_of_buffer", 3L));
  }

  private List<String> names(String... options) {
    return open(HOST, options).stream().map(Device::name).toList();
  }

  private List<Device> open(List<Transport> offered, String... options) {
    List<Device> opened = new ArrayList<>();
    discovery(options).open(offered, opened::add);
    return opened;
  }

  private Discovery discovery(String... options) {
    Fabric.Builder builder = Fabric.builder();
    for (int index = 0; index < options.length; index += 2) {
      builder.set("messenger." + options[index], options[index + 1]);
    }
    return new Discovery(builder::option, new Sysfs(sysfs), 1);
  }

  private void write(String file, String text) throws IOException {
    Path path = sysfs.resolve("sys/class").resolve(file);
    Files.createDirectories(path.getParent());
    Files.writeString(path, text + "\n");
  }
}
