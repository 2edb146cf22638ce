package io.jfabric.ofi;

import static io.jfabric.Capability.AM;
import static io.jfabric.Capability.ATOMIC;
import static io.jfabric.Capability.RMA;
import static io.jfabric.Capability.STREAM;
import static io.jfabric.Capability.TAG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.FabricException;
import io.jfabric.UnavailableException;
import io.jfabric.ofi.Bench.Side;
import io.jfabric.spi.Offer;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DiscoveryTest {
  @Test
  void everyWellKnownTransportIsListedBestFirstWithCapabilitiesOrAReason() {
    List<Offer> offers = discover("");
    assertThat(offers.stream().map(Offer::transport).distinct())
        .containsExactly(
            "ofi:verbs",
            "ofi:efa",
            "ofi:cxi",
            "ofi:opx",
            "ofi:psm3",
            "ofi:tcp",
            "ofi:sockets",
            "ofi:shm");
    for (Offer offer : offers) {
      assertThat(offer.library()).matches("\\d+\\.\\d+");
      assertThat(Path.of(offer.libraryPath())).exists();
      if (offer.medium() != Offer.Medium.RDMA) {
        assertThat(offer.capabilities()).contains(TAG, RMA, ATOMIC, AM, STREAM);
      } else if (!offer.available()) {
        assertThat(offer.capabilities()).isEmpty();
        assertThat(offer.unavailable()).containsAnyOf("no RDMA device", "/dev/infiniband");
      }
    }
    assertThat(discover("shm")).extracting(Offer::rank).containsExactly(Offer.NEVER_AUTOMATIC);
  }

  @ParameterizedTest
  @ValueSource(strings = {"tpc", "^verbs", "tcp\0x", "tcp,shm", "\u001b[2J", ";"})
  void anUnknownProviderIsUnavailableAndNeverAnotherOne(String kind) {
    assertThat(discover(kind))
        .singleElement()
        .satisfies(
            offer -> {
              assertThat(offer.unavailable())
                  .contains("Did you mean ofi:")
                  .doesNotContain("\u001b");
              assertThatThrownBy(() -> new OfiBackend().open(offer, Bench.settings("")))
                  .isInstanceOf(UnavailableException.class);
            });
  }

  @Test
  void aProviderThatIsNotWellKnownWorksByName() {
    try (Bench bench = new Bench("ofi_rxm", "lo")) {
      assertThat(bench.offer.rank()).isEqualTo(Offer.NEVER_AUTOMATIC);
      assertThat(bench.domain.traits().wireProtocol()).contains(";ofi_rxm/");
      exchange(bench);
    }
  }

  @Test
  void netRunsUnderRxmWhereItExistsAndSoLetsALaterTagOvertake() {
    if (Library.version() >= Library.version(1, 18)) {
      // It has become tcp.
      assertThat(discover("net")).noneMatch(Offer::available);
      return;
    }
    try (Bench bench = new Bench("net", "lo")) {
      assertThat(bench.domain.traits().wireProtocol()).startsWith("net;ofi_rxm/");
      Side sender = bench.newSide();
      Side receiver = bench.newSide();
      long peer = sender.connect(receiver);
      for (int size : new int[] {64, 4096, 100_000}) {
        Bench.Buffer unwanted = bench.noise(size);
        for (int count = 0; count < 10; count++) {
          sender.send(peer, unwanted, 1);
        }
        sender.send(peer, bench.noise(8), 2);
        receiver.done(receiver.receive(bench.zeros(8), 2));
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"udp", "udp;ofi_rxd", "ofi_rxd"})
  void aProviderThatCannotCutOffALostPeerIsRefusedWithTheReason(String kind) {
    assertThat(discover(kind))
        .singleElement()
        .extracting(Offer::unavailable)
        .asString()
        .contains("cannot cut off a lost peer", "ofi:tcp");
  }

  @Test
  void aSettingOfRxmThatWouldLeakIsRefusedByName() {
    Map<String, String> leaky = Map.of("FI_OFI_RXM_USE_SRX", "No");
    assertThat(Quirk.whyUnfit("tcp;ofi_rxm", leaky::get)).contains("FI_OFI_RXM_USE_SRX", "Unset");
    assertThat(Quirk.whyUnfit("shm", leaky::get)).isEmpty();
    assertThat(Quirk.whyUnfit("tcp;ofi_rxm", Map.of("FI_OFI_RXM_USE_SRX", "1")::get)).isEmpty();
  }

  @Test
  void theDeviceOptionPicksTheAddressFamily() {
    try (Bench four = new Bench("tcp", "lo")) {
      assertThat(four.offer.addresses()).first().isEqualTo(Entry.parseIp("127.0.0.1"));
      assertThat(four.domain.traits().wireProtocol())
          .startsWith("tcp;ofi_rxm/")
          .doesNotContain("v6");
      InetAddress loopback = Entry.parseIp("::1");
      if (four.offer.addresses().contains(loopback)) {
        try (Bench six = new Bench("tcp", "::1")) {
          assertThat(six.offer.addresses()).first().isEqualTo(loopback);
          assertThat(six.domain.traits().wireProtocol()).contains("/ipv6");
          exchange(six);
          byte[] foreign = six.newSide().port.address();
          assertThatThrownBy(() -> four.newSide().port.connect(foreign))
              .isInstanceOf(FabricException.class)
              .hasMessageContaining("address family");
        }
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "lo", "localhost", "beef", "1.2.3", "256.1.1.1", "a:b", "mlx5_0:1"})
  void aDeviceNameIsNoAddress(String name) {
    assertThat(Entry.parseIp(name)).isNull();
  }

  @Test
  void quirksFollowTheProvidersLayersAndTheVersion() {
    assertThat(Quirk.of("verbs;ofi_rxm", Library.version(2, 6)))
        .contains(Quirk.HIDES_STATUS, Quirk.STRANDS_TRANSFERS)
        .doesNotContain(Quirk.BREAKS_ON_TRUNCATION);
    assertThat(Quirk.of("shm", Library.version(1, 17))).contains(Quirk.IGNORES_MASKS);
    assertThat(Quirk.of("shm", Library.version(2, 6))).doesNotContain(Quirk.IGNORES_MASKS);
    assertThat(Quirk.of("usnic", Library.version(1, 17))).isEmpty();
  }

  @Test
  void yamaRestrictsAProcessThatMayNotTrace() {
    String plain = "Name:\tjava\nCapEff:\t0000000000000000\n";
    String privileged = "Name:\tjava\nCapEff:\t0000000000080000\n";
    assertThat(Sysfs.restrictsCrossMemoryCopies("0\n", plain)).isFalse();
    assertThat(Sysfs.restrictsCrossMemoryCopies("1\n", plain)).isTrue();
    assertThat(Sysfs.restrictsCrossMemoryCopies("1\n", privileged)).isFalse();
    assertThat(Sysfs.restrictsCrossMemoryCopies("3\n", privileged)).isTrue();
  }

  private static void exchange(Bench bench) {
    Side sender = bench.newSide();
    Side receiver = bench.newSide();
    Bench.Buffer from = bench.noise(100_000);
    Bench.Buffer into = bench.zeros(100_000);
    long received = receiver.receive(into, 1);
    sender.done(sender.send(sender.connect(receiver), from, 1));
    receiver.done(received);
    assertThat(into.bytes()).isEqualTo(from.bytes());
  }

  private static List<Offer> discover(String kind) {
    return new OfiBackend().discover(kind, Bench.settings(""));
  }
}
