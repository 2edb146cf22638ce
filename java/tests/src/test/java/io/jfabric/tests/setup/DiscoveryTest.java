package io.jfabric.tests.setup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.Transport;
import io.jfabric.UnavailableException;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Rig;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class DiscoveryTest {
  @Test
  void everyWellKnownTransportIsListedAsAvailableOrWithAReason() {
    List<Transport> transports = Fabric.transports();

    assertThat(transports)
        .extracting(Transport::name)
        .contains(
            "ofi:verbs",
            "ofi:efa",
            "ofi:cxi",
            "ofi:opx",
            "ofi:psm3",
            "ofi:tcp",
            "ofi:sockets",
            "ofi:shm",
            "ucx:rdma",
            "ucx:tcp",
            "ucx:shm");
    assertThat(transports)
        .extracting(transport -> transport.name() + " " + transport.device())
        .doesNotHaveDuplicates();
    assertThat(transports)
        .allMatch(transport -> transport.isAvailable() == transport.reason().isEmpty());
    assertThat(transports)
        .filteredOn(Transport::isSharedMemory)
        .isNotEmpty()
        .noneMatch(Transport::isAutomatic);
  }

  @OnTransports
  void openedTransportIsWhatTheListPromised(Rig rig) {
    Transport opened = rig.newFabric().transport();

    assertThat(opened.name()).isEqualTo(rig.transport());
    assertThat(opened.isAvailable()).isTrue();
    assertThat(opened.libraryVersion()).matches("\\d+\\.\\d+.*");
    assertThat(Path.of(opened.libraryPath())).isRegularFile();
    assertThat(opened.isSharedMemory()).isEqualTo(rig.transport().endsWith(":shm"));
    assertThat(opened.isRdma()).isEqualTo(rig.transport().matches(".*:(verbs|efa|rdma)"));
    assertThat(Fabric.transports())
        .filteredOn(
            listed ->
                listed.name().equals(opened.name()) && listed.device().equals(opened.device()))
        .singleElement()
        .extracting(Transport::capabilities)
        .isEqualTo(opened.capabilities());
  }

  @OnTransports(only = {"tcp", "sockets"})
  void deviceIsFoundByItsAddress(Rig rig) {
    Transport transport = rig.set(Option.DEVICE, "127.0.0.1").newFabric().transport();

    assertThat(transport.device()).isEqualTo("lo");
    assertThat(transport.addresses()).contains(InetAddress.getLoopbackAddress());
  }

  @OnTransports(except = ":shm") // Shared memory has no device to get wrong.
  void unknownDeviceIsRefusedWithThoseThatExist(Rig rig) {
    String device = rig.newFabric().transport().device();

    assertThatThrownBy(rig.set(Option.DEVICE, "nosuch0")::newFabric)
        .isInstanceOf(UnavailableException.class)
        .hasMessageContainingAll("nosuch0", device);
  }

  @Test
  void misspeltTransportIsRefusedWithTheNearestName() {
    Map.of("ofi:tpc", "ofi:tcp", "ucx:shmm", "ucx:shm", "uxc:tcp", "ucx:tcp", "atuo", "auto")
        .forEach(
            (typed, meant) ->
                assertThatThrownBy(
                        () -> Fabric.builder().transport(typed).device("lo").open().close())
                    .isInstanceOfAny(UnavailableException.class, IllegalArgumentException.class)
                    .hasMessageContainingAll(typed, meant));
  }

  @Test
  void transportWithoutItsLibraryIsRefusedWithTheWholeNames() {
    Map.of("tcp", "ofi:tcp or ucx:tcp", "shm", "ofi:shm or ucx:shm", "RDMA", "ucx:rdma")
        .forEach(
            (typed, meant) ->
                assertThatThrownBy(Fabric.builder().transport(typed).device("lo")::open)
                    .isInstanceOf(IllegalArgumentException.class)
                    .hasMessageEndingWith("Did you mean " + meant + "?"));
  }
}
