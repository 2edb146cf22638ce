package io.jfabric.ofi;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.bindings.libfabric.datapath.OfiDatapath;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ListenPortTest {
  @ParameterizedTest
  @ValueSource(strings = {"tcp", "sockets"})
  void portThatIsTakenWhileAWorkerOpensFailsOnlyThatWorker(String provider) throws IOException {
    InetAddress loopback = InetAddress.getLoopbackAddress();
    try (Bench bench = new Bench(provider, "lo");
        Socket reservation = new Socket();
        ServerSocket rival = new ServerSocket()) {
      reservation.setReuseAddress(true);
      reservation.bind(new InetSocketAddress(loopback, 0));
      long port = ((OfiDomain) bench.domain).createNativePort(1, reservation.getLocalPort());
      assertThat(port).isPositive();
      rival.setReuseAddress(true);
      rival.bind(reservation.getLocalSocketAddress());

      assertThat(OfiDatapath.jf_ofi_port_enable(port)).isEqualTo(-NativeError.ADDRESS_IN_USE);
      assertThat(bench.newSide().port.address()).isNotEmpty();
    }
  }
}
