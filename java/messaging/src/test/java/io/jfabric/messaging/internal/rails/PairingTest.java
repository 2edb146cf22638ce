package io.jfabric.messaging.internal.rails;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.messaging.internal.wire.MessengerAddress;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class PairingTest {
  @Test
  void railsPairUpByNetworkWhateverTheirOrder() {
    MessengerAddress mine = address(1, "10.0.0.1", "10.0.1.1", "10.0.2.1");
    MessengerAddress theirs = address(2, "10.0.1.2", "10.0.0.2");

    assertThat(pairs(mine, theirs)).containsExactly("0-1 SAME_NETWORK", "1-0 SAME_NETWORK");
    assertThat(pairs(theirs, mine)).containsExactly("1-0 SAME_NETWORK", "0-1 SAME_NETWORK");
  }

  @Test
  void railsOnDifferentNetworksAreALastResort() {
    assertThat(pairs(address(1, "10.0.5.1", "10.0.0.1"), address(2, "10.0.6.2", "10.0.0.2")))
        .containsExactly("1-1 SAME_NETWORK", "0-0 ROUTED");
  }

  @Test
  void bridgeWithTheSameAddressOnTwoHostsLeadsNowhere() {
    assertThat(pairs(address(1, "172.17.0.1"), address(2, "172.17.0.1"))).isEmpty();
    assertThat(pairs(address(1, "172.17.0.1"), address(1, "172.17.0.1"))).hasSize(1);
  }

  @Test
  void routedRailsPairUpBestFirstAndWithinTheirFamily() {
    assertThat(
            pairs(address(1, "192.168.1.1", "172.17.0.1"), address(2, "192.168.2.1", "172.17.0.1")))
        .containsExactly("0-0 ROUTED");
    assertThat(pairs(address(1, "192.168.1.1", "172.17.0.1"), address(2, "fd07::2", "10.0.0.2")))
        .containsExactly("0-1 ROUTED");
  }

  private static List<String> pairs(MessengerAddress mine, MessengerAddress theirs) {
    return Pairing.of(mine, theirs).stream()
        .map(pair -> pair.mine() + "-" + pair.theirs() + " " + pair.tier())
        .toList();
  }

  private static MessengerAddress address(long host, String... addresses) {
    List<MessengerAddress.Entry> rails = new ArrayList<>();
    for (String address : addresses) {
      String network = Subnet.parse(address + "/24").toString();
      rails.add(
          new MessengerAddress.Entry(
              "ofi:tcp", "eth", network, 1, List.of(Subnet.parse(address).base()), 1));
    }
    return new MessengerAddress(host, host, 1024, 4096, 1, rails);
  }
}
