package io.jfabric.ucx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Option;
import io.jfabric.UnavailableException;
import io.jfabric.Workaround;
import io.jfabric.spi.Settings;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

class QuirksTest {
  private static final Settings DEFAULTS = RawPort.settings(Map.of());
  private static final Set<String> SOCKETS = Set.of(Workarounds.SOCKETS);

  @Test
  void loadedLibraryTakesAllWorkarounds() {
    for (Kind kind : Kind.values()) {
      Quirks quirks = new Quirks(kind, Library.version(), Map.of(), DEFAULTS);
      Workarounds workarounds = new Workarounds(kind, quirks, DEFAULTS);

      assertThat(workarounds.list()).allMatch(Workaround::isActive);
      assertThat(workarounds.install()).hasSameSizeAs(workarounds.list());
    }
  }

  @Test
  void versionOfUnknownSourceIsLeftAlone() {
    Workarounds workarounds = new Workarounds(Kind.TCP, quirks(24, Kind.TCP), DEFAULTS);

    assertThat(workarounds.areAllowed()).isFalse();
    assertThat(workarounds.list()).allMatch(each -> each.offReason().contains("version of UCX"));
  }

  @Test
  void rdmaNeedsNoWorkaroundOfAnotherTransport() {
    assertThat(new Workarounds(Kind.RDMA, quirks(13, Kind.RDMA), DEFAULTS).list())
        .extracting(Workaround::name)
        .containsExactly("progress", "endpoints", "messages");
  }

  @Test
  void oldProtocolsAreAskedForOnlyWhereTheyHavePutAndGet() {
    assertThat(quirks(20, Kind.TCP).settings(false, SOCKETS)).containsEntry("PROTO_ENABLE", "n");
    assertThat(quirks(22, Kind.TCP).settings(false, SOCKETS)).doesNotContainKey("PROTO_ENABLE");
  }

  @Test
  void wireProtocolNamesTheVersionButNotItsPatchLevel() {
    int patched = Library.version(1, 13) + 1;

    assertThat(new Quirks(Kind.TCP, patched, Map.of(), DEFAULTS).wireProtocol())
        .isEqualTo("ucp-1.13/tcp/2");
    assertThat(new Quirks(Kind.SHM, patched, Map.of(), DEFAULTS).wireProtocol())
        .isEqualTo("ucp-1.13/sm/2");
  }

  @Test
  void tuningNamesWhatMustAgreeOnItsTransportAlone() {
    Map<String, String> all =
        Map.of(
            "UCX_TCP_RX_SEG_SIZE", "1M",
            "UCX_RC_MLX5_SEG_SIZE", "16k",
            "UCX_SYSV_FIFO_ELEM_SIZE", "256",
            "UCX_UNIFIED_MODE", "y",
            "UCX_LOG_LEVEL", "info");

    assertThat(quirks(13, Kind.TCP, all).tuning())
        .isEqualTo(" UCX_TCP_RX_SEG_SIZE=1m UCX_UNIFIED_MODE=y");
    assertThat(quirks(13, Kind.SHM, all).tuning())
        .isEqualTo(" UCX_SYSV_FIFO_ELEM_SIZE=256 UCX_UNIFIED_MODE=y");
    assertThat(quirks(13, Kind.RDMA, all).tuning())
        .isEqualTo(" UCX_RC_MLX5_SEG_SIZE=16k UCX_UNIFIED_MODE=y");
  }

  @Test
  void softRoceGetsItsOwnSettingsAndHardwareDoesNot() {
    assertThat(quirks(13, Kind.RDMA).settings(true, Set.of()))
        .containsEntry("UD_ETH_DGID_CHECK", "n")
        .containsEntry("RC_RETRY_COUNT", "6")
        .containsEntry("KEEPALIVE_INTERVAL", "inf");
    assertThat(quirks(22, Kind.RDMA).settings(false, Set.of()))
        .doesNotContainKeys("UD_ETH_DGID_CHECK", "RC_RETRY_COUNT", "KEEPALIVE_INTERVAL");
    assertThat(quirks(22, Kind.RDMA).transports(true)).isEqualTo("rc");
  }

  @Test
  void rdmaReckonsWithNoRegistrationAndCopiesOnlyWhereUcxWouldMakeOne() {
    assertThat(quirks(13, Kind.RDMA).settings(false, Set.of()))
        .containsEntry("MEM_REG_GROWTH", "0ns")
        .containsEntry("ZCOPY_THRESH", "inf")
        .containsEntry("MAX_GET_ZCOPY", "0");
    assertThat(quirks(22, Kind.RDMA).settings(false, Set.of()))
        .containsEntry("IB_MEM_REG_OVERHEAD", "50ns")
        .doesNotContainKeys("ZCOPY_THRESH", "MAX_GET_ZCOPY");
  }

  @Test
  void rdmaTakesOtherTransportsAndSharedMemory() {
    Settings options = RawPort.settings(Map.of(Option.UCX_RDMA_TRANSPORTS, "shm, dc"));
    Quirks quirks = new Quirks(Kind.RDMA, Library.version(1, 20), Map.of(), options);

    assertThat(quirks.transports(true)).isEqualTo("dc,sysv");
    assertThat(quirks.tuning()).isEqualTo(" ucx.rdma.transports=dc");
    assertThat(quirks.settings(false, Set.of())).containsEntry("MM_ERROR_HANDLING", "y");
    assertThat(new Workarounds(Kind.RDMA, quirks, options).list())
        .extracting(Workaround::name)
        .contains("shm");
  }

  @Test
  void rdmaTakesFurtherPortsAndRefusesWhatIsNotThere() {
    assertThat(ports("rc", "")).containsExactly("mlx5_1:1");
    assertThat(ports("dc", "mlx5_0")).containsExactly("mlx5_1:1", "mlx5_0:1");
    assertThat(ports("rc", "all")).containsExactly("mlx5_1:1", "mlx5_0:1", "mlx5_0:2");
    assertThatThrownBy(() -> ports("rc", "cuda0-mlx5_0:1"))
        .isInstanceOf(UnavailableException.class)
        .hasMessageContainingAll("cuda0-mlx5_0:1", "ucx.rdma.devices", "mlx5_0:2");
    assertThatThrownBy(() -> ports("rc_x", ""))
        .isInstanceOf(UnavailableException.class)
        .hasMessageContaining("no transport rc_x on mlx5_1");
    for (String wrong : List.of("", "shm", "rc,tcp")) {
      assertThatThrownBy(() -> ports(wrong, ""))
          .isInstanceOf(IllegalArgumentException.class)
          .hasMessageContainingAll("ucx.rdma.transports", "dc, rc");
    }
  }

  @Test
  void variableThatTheUserSetWins() {
    assertThat(quirks(13, Kind.TCP).settings(false, SOCKETS))
        .containsKeys("TCP_CONN_NB", "CONN_NB");
    assertThat(quirks(13, Kind.TCP, Map.of("UCX_TCP_CONN_NB", "n")).settings(false, SOCKETS))
        .doesNotContainKeys("TCP_CONN_NB", "CONN_NB");
  }

  @Test
  void tcpReadsMoreAtOnceOnlyWhereItsFragmentsStaySmall() {
    Quirks tuned = quirks(13, Kind.TCP, Map.of("UCX_TCP_RX_SEG_SIZE", "1m"));

    assertThat(quirks(13, Kind.TCP).settings(false, SOCKETS))
        .containsKeys("TCP_TX_SEG_SIZE", "TCP_RX_SEG_SIZE");
    assertThat(quirks(13, Kind.TCP).settings(false, Set.of())).doesNotContainKey("TCP_RX_SEG_SIZE");
    assertThat(tuned.settings(false, SOCKETS))
        .doesNotContainKeys("TCP_TX_SEG_SIZE", "TCP_RX_SEG_SIZE");
    assertThat(tuned.maxFragment(SOCKETS)).isZero();
  }

  private static List<String> ports(String transports, String devices) {
    List<List<String>> host =
        List.of(
            List.of("rc_verbs", "mlx5_0:1"),
            List.of("rc_verbs", "mlx5_0:2"),
            List.of("rc_verbs", "mlx5_1:1"),
            List.of("dc_mlx5", "mlx5_1:1"),
            List.of("rc_gda", "cuda0-mlx5_0:1"));
    Settings options =
        RawPort.settings(
            Map.of(Option.UCX_RDMA_TRANSPORTS, transports, Option.UCX_RDMA_DEVICES, devices));
    return new RdmaLanes(options)
        .ports(
            "mlx5_1",
            pattern ->
                host.stream()
                    .filter(row -> row.get(0).matches(pattern))
                    .map(row -> row.get(1))
                    .toList());
  }

  private static Quirks quirks(int minor, Kind kind) {
    return quirks(minor, kind, Map.of());
  }

  private static Quirks quirks(int minor, Kind kind, Map<String, String> environment) {
    return new Quirks(kind, Library.version(1, minor), environment, DEFAULTS);
  }
}
