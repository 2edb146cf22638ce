package io.jfabric.ucx;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

class QuirksTest {
  @Test
  void loadedLibraryTakesAllWorkarounds() {
    assertThat(new Quirks(Library.version(), Set.of()).installWorkarounds()).isTrue();
  }

  @Test
  void versionOfUnknownSourceIsLeftAlone() {
    assertThat(new Quirks(Library.version(1, 24), Set.of()).installWorkarounds()).isFalse();
  }

  @Test
  void oldProtocolsAreAskedForOnlyWhereTheyHavePutAndGet() {
    assertThat(settings(20, Kind.TCP, false)).containsEntry("PROTO_ENABLE", "n");
    assertThat(settings(22, Kind.TCP, false)).doesNotContainKey("PROTO_ENABLE");
  }

  @Test
  void wireProtocolNamesTheVersionButNotItsPatchLevel() {
    Quirks patched = new Quirks(Library.version(1, 13) + 1, Set.of());

    assertThat(patched.wireProtocol(Kind.TCP)).isEqualTo("ucp-1.13/tcp/2");
    assertThat(patched.wireProtocol(Kind.SHM)).isEqualTo("ucp-1.13/sm/2");
  }

  @Test
  void softRoceGetsItsOwnSettingsAndHardwareDoesNot() {
    assertThat(settings(13, Kind.RDMA, true))
        .containsEntry("UD_ETH_DGID_CHECK", "n")
        .containsEntry("RC_RETRY_COUNT", "6")
        .containsEntry("KEEPALIVE_INTERVAL", "inf");
    assertThat(settings(22, Kind.RDMA, false))
        .doesNotContainKeys("UD_ETH_DGID_CHECK", "RC_RETRY_COUNT", "KEEPALIVE_INTERVAL");
    assertThat(Quirks.transports(Kind.RDMA, true)).isEqualTo("rc");
  }

  @Test
  void variableThatTheUserSetWins() {
    assertThat(settings(13, Kind.TCP, false)).containsKeys("TCP_CONN_NB", "CONN_NB");
    assertThat(settings(13, Kind.TCP, false, "UCX_TCP_CONN_NB"))
        .doesNotContainKeys("TCP_CONN_NB", "CONN_NB");
  }

  @Test
  void tcpReadsMoreAtOnceOnlyWhereItsFragmentsStaySmall() {
    assertThat(settings(13, Kind.TCP, false)).containsKeys("TCP_TX_SEG_SIZE", "TCP_RX_SEG_SIZE");
    assertThat(settings(24, Kind.TCP, false)).doesNotContainKey("TCP_RX_SEG_SIZE");
    assertThat(settings(13, Kind.TCP, false, "UCX_TCP_RX_SEG_SIZE"))
        .doesNotContainKeys("TCP_TX_SEG_SIZE", "TCP_RX_SEG_SIZE");
    assertThat(new Quirks(Library.version(), Set.of("UCX_TCP_TX_SEG_SIZE")).maxFragment(Kind.TCP))
        .isZero();
  }

  private static Map<String, String> settings(
      int minor, Kind kind, boolean softRoce, String... environment) {
    return new Quirks(Library.version(1, minor), Set.of(environment))
        .settings(kind, softRoce, RawPort.settings(Map.of()));
  }
}
