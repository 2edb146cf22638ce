package io.jfabric.internal.setup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.jfabric.internal.text.SocketAddresses;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.List;
import org.junit.jupiter.api.Test;

class SocketAddressesTest {
  @Test
  void addressReadsBackAsTheJdkWritesIt() throws UnknownHostException {
    InetAddress named = InetAddress.getByAddress("node2", new byte[] {127, 0, 0, 2});
    for (InetSocketAddress address :
        List.of(
            new InetSocketAddress("127.0.0.1", 7471),
            new InetSocketAddress("::1", 7471),
            new InetSocketAddress(named, 7471),
            new InetSocketAddress(7471))) {
      assertThat(SocketAddresses.resolve(SocketAddresses.parse(address.toString())))
          .isEqualTo(address);
    }
    InetSocketAddress unresolved = InetSocketAddress.createUnresolved("node2", 7471);
    assertThat(SocketAddresses.parse(unresolved.toString())).isEqualTo(unresolved);
  }

  @Test
  void otherSlashesAreRefused() {
    for (String text :
        List.of(
            "tcp://127.0.0.1:1",
            "192.0.2.0/24:1",
            "/node2:1",
            "/:1",
            "/<unresolved>:1",
            "[a/b]:1",
            "[fd00::/8]:1")) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> SocketAddresses.parse(text))
          .withMessageContainingAll(text, "host:port");
    }
  }
}
