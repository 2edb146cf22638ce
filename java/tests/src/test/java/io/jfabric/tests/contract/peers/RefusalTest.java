package io.jfabric.tests.contract.peers;

import static io.jfabric.Request.State.FAILED;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Endpoint;
import io.jfabric.Fabric;
import io.jfabric.FabricException;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.Request;
import io.jfabric.TimedOutException;
import io.jfabric.UnavailableException;
import io.jfabric.Worker;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Setup;
import io.jfabric.tests.harness.Stopwatch;
import io.jfabric.tests.harness.Suite;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** Connecting fails on the control connection, which is the same for every transport. */
class RefusalTest {
  private static final Duration TIMEOUT = Suite.millis(500);

  @OnTransports(once = true)
  void closedPortIsUnavailable(Rig rig) throws IOException {
    InetSocketAddress address = closedPort(rig);

    assertRefused(rig.worker(), address, UnavailableException.class, "refused");
  }

  @OnTransports(once = true)
  void webServerIsNotTakenForAPeer(Rig rig) throws IOException {
    Stranger web =
        rig.own(
            new Stranger(
                "HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\n\r\n".getBytes(US_ASCII), true));

    assertRefused(rig.worker(), web.address(), UnavailableException.class, "not", "jfabric");
  }

  @OnTransports(once = true)
  void serverThatHangsUpIsUnavailable(Rig rig) throws IOException {
    Stranger rude = rig.own(new Stranger(new byte[0], true));

    assertRefused(rig.worker(), rude.address(), UnavailableException.class, "closed");
  }

  @OnTransports(once = true)
  void whatAStrangerSaysReachesNoTerminalRaw(Rig rig) throws IOException {
    Stranger noisy =
        rig.own(new Stranger("\033[2J\r\nforged line\007".repeat(500).getBytes(US_ASCII), false));

    assertThatThrownBy(() -> rig.worker().connect(noisy.address()))
        .isInstanceOf(UnavailableException.class)
        .message()
        .hasSizeLessThan(500)
        .doesNotContain("\033", "\r", "\007");
  }

  @OnTransports(once = true)
  void serverThatNeverAnswersTimesOut(Rig rig) throws IOException {
    Stranger silent = rig.own(new Stranger(new byte[0], false));
    Worker worker = rig.set(Option.CONNECT_TIMEOUT, TIMEOUT).worker();
    Stopwatch watch = new Stopwatch();

    assertRefused(worker, silent.address(), TimedOutException.class, Option.CONNECT_TIMEOUT.name());

    watch.assertTook(TIMEOUT);
  }

  @OnTransports(once = true)
  void unknownHostIsUnavailable(Rig rig) throws IOException {
    Path hosts = Files.writeString(rig.newFolder().resolve("hosts"), "127.0.0.1 localhost\n");
    Jvm withoutDns = rig.newJvm(Launch.java().flags("-Djdk.net.hosts.file=" + hosts));

    rig.runIn(
        withoutDns,
        there ->
            assertThatThrownBy(() -> there.worker().connect("nowhere.invalid:7471"))
                .isInstanceOf(UnavailableException.class)
                .hasMessageContaining("nowhere.invalid"));
  }

  @OnTransports(once = true)
  void malformedAddressShowsTheRightForm(Rig rig) {
    for (String address :
        List.of(
            "",
            "7471",
            "localhost",
            "localhost:",
            "localhost:65536",
            "::1:7471",
            "tcp://localhost:1")) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> rig.worker().connect(address))
          .withMessageContaining("host:port");
      assertThatIllegalArgumentException()
          .isThrownBy(() -> rig.worker().listen(address))
          .withMessageContaining("host:port");
    }
  }

  @OnTransports
  void anotherTransportIsRefusedWithBothNames(Rig rig) {
    for (String other : Suite.transports()) {
      if (!other.equals(rig.transport())) {
        try (Fabric theirs = Setup.of(other).open()) {
          assertRefused(
              rig.worker(), serve(theirs), UnavailableException.class, rig.transport(), other);
          byte[] address = theirs.newWorker().address();
          assertThatThrownBy(() -> rig.worker().connect(address))
              .isInstanceOf(UnavailableException.class)
              .hasMessageContainingAll(rig.transport(), other);
        }
      }
    }
    rig.pair(rig.worker(), rig.newFabric().newWorker()).assertWorks();
  }

  @OnTransports(only = "ucx")
  void peersNeedNotAgreeOnErrorHandling(Rig rig) {
    Fabric theirs = rig.own(rig.setup().with(Option.UCX_PEER_ERRORS, false).open());

    rig.pair(rig.worker(), theirs.newWorker()).assertWorks();
  }

  @OnTransports(once = true)
  void operationsThatWaitedFailWithTheConnection(Rig rig) throws IOException {
    Endpoint endpoint = rig.worker().startConnect(closedPort(rig));
    Request send = endpoint.send(new byte[8], 1);
    Request receive = rig.worker().receive(new byte[8], Match.tag(1).unlessLost(endpoint));

    assertThatThrownBy(endpoint.connected()::await).isInstanceOf(UnavailableException.class);

    Polling.until(() -> send.isFinished() && receive.isFinished(), rig.worker());
    assertThat(List.of(send, receive))
        .allMatch(request -> request.state() == FAILED && !request.isBufferHeld());
    assertThat(endpoint.isOpen()).isFalse();
  }

  /** A listener whose worker polls on its own. */
  static InetSocketAddress serve(Fabric fabric) {
    return fabric
        .newEventLoop()
        .call(worker -> worker.listen(Rig.ANY_PORT).onAccept(peer -> {}).address())
        .join();
  }

  static void assertRefused(
      Worker worker,
      InetSocketAddress address,
      Class<? extends FabricException> type,
      String... words) {
    Stopwatch watch = new Stopwatch();

    assertThatThrownBy(() -> worker.connect(address))
        .isInstanceOf(type)
        .hasMessageContaining(":" + address.getPort())
        .hasMessageContainingAll(words);

    watch.assertWithin(TIMEOUT);
    assertThat(worker.stats().endpoints()).isZero();
  }

  /** Bound, so that no other program takes it, but not listening. */
  private static InetSocketAddress closedPort(Rig rig) throws IOException {
    Socket socket = rig.own(new Socket());
    socket.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    return (InetSocketAddress) socket.getLocalSocketAddress();
  }
}
