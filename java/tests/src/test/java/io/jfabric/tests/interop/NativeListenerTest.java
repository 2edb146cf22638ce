package io.jfabric.tests.interop;

import static io.jfabric.Capability.NATIVE_LISTENER;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Access;
import io.jfabric.CancelledException;
import io.jfabric.Endpoint;
import io.jfabric.FabricException;
import io.jfabric.Listener;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.TimedOutException;
import io.jfabric.UnavailableException;
import io.jfabric.Worker;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;

/** UCX's own listener and stream, where things go wrong. */
class NativeListenerTest {
  @OnTransports(needs = NATIVE_LISTENER)
  void portInUseIsRefusedByName(Rig rig) {
    Listener first = listen(rig, rig.worker());

    assertThatThrownBy(() -> rig.worker().listenNative(first.address()))
        .isInstanceOf(UnavailableException.class)
        .hasMessageContaining(":" + first.address().getPort())
        .hasMessageContaining("in use");
  }

  @OnTransports(needs = NATIVE_LISTENER)
  void connectingToAClosedPortFailsWhatWasSubmitted(Rig rig) {
    Listener gone = listen(rig, rig.worker());
    gone.close();

    Endpoint client = rig.worker().startConnectNative(gone.address());
    Request send = client.send(new byte[8], 1);

    assertThatThrownBy(client.connected()::await)
        .isInstanceOf(UnavailableException.class)
        .hasMessageContaining(":" + gone.address().getPort());
    assertThatThrownBy(send::await).isInstanceOf(FabricException.class);
    assertThat(send.isBufferHeld()).isFalse();
  }

  @OnTransports(only = "ucx:tcp")
  void connectingToAPortThatSpeaksSomethingElseEnds(Rig rig) throws IOException {
    rig.set(Option.CONNECT_TIMEOUT, Suite.millis(300));
    Worker worker = rig.worker();
    ServerSocket web = rig.own(new ServerSocket(0, 1, InetAddress.getLoopbackAddress()));
    Endpoint toWeb = worker.startConnectNative((InetSocketAddress) web.getLocalSocketAddress());
    rig.own(web.accept())
        .getOutputStream()
        .write("HTTP/1.1 400 Bad Request\r\n\r\n".getBytes(UTF_8));
    Endpoint toJfabric = worker.startConnectNative(worker.listen(Rig.ANY_PORT).address());

    for (Endpoint wrong : List.of(toWeb, toJfabric)) {
      assertThatThrownBy(wrong.connected()::await)
          .isInstanceOfAny(UnavailableException.class, TimedOutException.class);
      assertThat(wrong.isOpen()).isFalse();
    }
  }

  @OnTransports(only = "ucx:tcp")
  void listenerOutlivesClientsThatSpeakSomethingElse(Rig rig) throws IOException {
    Worker server = rig.worker();
    Listener listener = listen(rig, server);
    for (String request : List.of("", "GET / HTTP/1.1\r\n\r\n", "Cookie: x\r\n".repeat(1000))) {
      try (Socket socket =
          new Socket(listener.address().getAddress(), listener.address().getPort())) {
        socket.getOutputStream().write(request.getBytes(UTF_8));
        Polling.during(Suite.millis(20), server);
      }
    }
    Worker confused = rig.set(Option.CONNECT_TIMEOUT, Suite.millis(200)).newFabric().newWorker();
    assertThatThrownBy(() -> confused.connect(listener.address()))
        .isInstanceOf(FabricException.class);

    assertThat(listener.tryAccept()).isNull();
    Pair.assertDelivers(connected(server, listener), server);
  }

  @OnTransports(needs = NATIVE_LISTENER)
  void clientBeyondTheBacklogIsTurnedAwayAndTheNextIsTaken(Rig rig) {
    Worker server = rig.set(Option.LISTEN_BACKLOG, 1).worker();
    Worker other = rig.newFabric().newWorker();
    Listener listener = listen(rig, server);
    connected(other, listener, server);

    Endpoint surplus = other.startConnectNative(listener.address());
    Polling.until(surplus.connected()::isFinished, other, server);

    assertThat(surplus.connected().failure()).isInstanceOf(UnavailableException.class);
    listener.accept();
    Pair.assertDelivers(connected(other, listener, server), server);
  }

  @OnTransports(needs = NATIVE_LISTENER)
  void closingTheListenerDropsOnlyTheClientsThatWereNotAccepted(Rig rig) {
    Worker server = rig.worker();
    Worker other = rig.newFabric().newWorker();
    Listener listener = listen(rig, server);
    Endpoint accepted = connected(other, listener, server);
    listener.accept();
    Endpoint waiting = connected(other, listener, server);
    Endpoint unseen = other.startConnectNative(listener.address());
    Polling.during(Suite.millis(50), other);

    listener.close();

    Polling.until(() -> !waiting.isOpen() && !unseen.isOpen(), other, server);
    Pair.assertDelivers(accepted, server);
  }

  @OnTransports(only = "ucx:tcp")
  void clientThatAsksAfterTheCloseIsTurnedAway(Rig rig) throws IOException {
    Worker server = rig.worker();
    Listener listener = listen(rig, server);
    InetSocketAddress address = listener.address();
    Socket late = rig.own(new Socket(address.getAddress(), address.getPort()));
    connected(server, listener); // So UCX has taken the earlier socket too.

    listener.close();
    late.getOutputStream().write(request(40, 40));

    Polling.until(() -> isEnded(late), server);
    assertThatThrownBy(() -> new Socket(address.getAddress(), address.getPort()).close())
        .isInstanceOf(ConnectException.class);
  }

  @OnTransports(only = "ucx:tcp")
  void clientsThatAreNotUcxAreTurnedAway(Rig rig) throws IOException {
    Worker server = rig.worker();
    Listener listener = listen(rig, server);
    InetSocketAddress address = listener.address();
    byte[] web = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n".getBytes(UTF_8);

    for (byte[] bytes : List.of(request(0, 0), request(0, 48), request(20, 48), web)) {
      Socket stranger = rig.own(new Socket(address.getAddress(), address.getPort()));
      stranger.getOutputStream().write(bytes);
      Polling.until(() -> isEnded(stranger), server);
    }

    assertThat(listener.tryAccept()).isNull();
    connected(server, listener);
  }

  @OnTransports(needs = NATIVE_LISTENER)
  void whatWasSentBeforeAGracefulCloseArrives(Rig rig) {
    Worker server = rig.worker();
    Worker other = rig.newFabric().newWorker();
    Listener listener = listen(rig, server);
    Endpoint client = connected(other, listener, server);
    Endpoint accepted = listener.accept();
    List<PeerLostException> losses = new ArrayList<>();
    accepted.onLost(losses::add);
    Region sent = Pattern.fill(other.fabric().allocate(300_000), 1);
    Region streamed = server.fabric().allocate(sent.length());
    Region tagged = server.fabric().allocate(sent.length());
    Request fromStream = accepted.nativeStream().receiveAll(streamed);
    Request byTag = server.receive(tagged, Match.tag(1));
    Request beyond = accepted.nativeStream().receive(server.fabric().allocate(8));
    Request unanswered = client.nativeStream().receive(other.fabric().allocate(8));

    client.nativeStream().send(sent);
    client.send(sent, 1);
    Request close = client.startClose(Suite.patience());
    Polling.until(() -> close.isFinished() && !losses.isEmpty(), other, server);

    close.await();
    fromStream.await();
    byTag.await();
    Pattern.assertHolds(streamed, 1);
    Pattern.assertHolds(tagged, 1);
    assertThatThrownBy(beyond::await).isInstanceOf(PeerLostException.class);
    assertThatThrownBy(unanswered::await).isInstanceOf(CancelledException.class);
    Polling.until(() -> !beyond.isBufferHeld() && !unanswered.isBufferHeld(), other, server);
  }

  @OnTransports(needs = NATIVE_LISTENER)
  void whatNeedsJfabricAtBothEndsIsRefused(Rig rig) {
    Worker worker = rig.worker();
    Endpoint client = connected(worker, listen(rig, worker));
    Region region = worker.fabric().allocate(8);

    assertThatThrownBy(client::stream).isInstanceOf(UnsupportedOperationException.class);
    assertThatThrownBy(() -> region.grant(client, Access.READ))
        .isInstanceOf(UnsupportedOperationException.class);
  }

  /** UCX's header, which states a length, and zeros. */
  private static byte[] request(long stated, int length) {
    return ByteBuffer.allocate(16 + length).order(ByteOrder.nativeOrder()).putLong(stated).array();
  }

  private static boolean isEnded(Socket socket) {
    try {
      socket.setSoTimeout(1);
      return socket.getInputStream().read() < 0;
    } catch (SocketTimeoutException stillOpen) {
      return false;
    } catch (IOException reset) {
      return true;
    }
  }

  private static Listener listen(Rig rig, Worker worker) {
    return worker.listenNative(new InetSocketAddress(UcxProgram.ip(rig), 0));
  }

  private static Endpoint connected(Worker worker, Listener listener) {
    return connected(worker, listener, worker);
  }

  private static Endpoint connected(Worker from, Listener listener, Worker server) {
    Endpoint client = from.startConnectNative(listener.address());
    Polling.until(client.connected()::isFinished, from, server);
    client.connected().await();
    return client;
  }
}
