package io.jfabric.tests.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.AccessDeniedException;
import io.jfabric.Endpoint;
import io.jfabric.Fabric;
import io.jfabric.FabricException;
import io.jfabric.PeerLostException;
import io.jfabric.Request;
import io.jfabric.UnavailableException;
import io.jfabric.Worker;
import io.jfabric.internal.format.Dialect;
import io.jfabric.internal.format.Fields;
import io.jfabric.internal.format.WorkerAddress;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** All that one side of a control connection says, as docs/contributing/formats.md has it. */
abstract class HandshakeTarget extends NetworkTarget {
  private static final int HELLO = 1;
  private static final int CHALLENGE = 2;
  private static final int JOIN = 3;
  private static final int WELCOME = 4;
  private static final int REFUSE = 5;
  private static final int READY = 6;
  private static final int HEARTBEAT = 7;
  private static final int BYE = 8;
  private static final int HOLD = 9;
  private static final int HEAD = 8;
  private static final int NONCE = 16;
  private static final int PROOF = 32;

  final Worker worker = fabric.newWorker();

  private final WorkerAddress real = WorkerAddress.parse(mocks.newWorker().address());
  private final WorkerAddress mock = new WorkerAddress(1, real.dialect(), real.nativeAddress());

  @Override
  public int rounds() {
    return 400;
  }

  static byte[] frame(int kind, Fields body) {
    byte[] bytes = body.toBytes();
    Fields head = new Fields().raw(Inputs.hex("4a46 02")).number(kind, 1);
    return head.number(bytes.length, 4).raw(bytes).toBytes();
  }

  final byte[] introduction(int kind, int ordinal) {
    Fields body = new Fields().raw(new byte[PROOF]).number(0x11, 8).number(ordinal, 4);
    return frame(kind, body.number(10_000, 4).counted(mock.toBytes()));
  }

  final Fields dialectAfter(Fields fields) {
    return mock.dialect().write(fields);
  }

  /** These frames, and then a whole life. */
  static byte[] conversation(byte[]... handshake) {
    Fields all = new Fields();
    Stream.of(handshake).forEach(all::raw);
    IntStream.of(READY, HEARTBEAT, BYE).forEach(kind -> all.raw(frame(kind, new Fields())));
    return all.toBytes();
  }

  /** The first byte picks a plain listener, a shared one, or one with a key that nobody has. */
  static final class Listening extends HandshakeTarget {
    private static final int KEYED = 2;

    private final Fabric locked = builder().key("correct horse".getBytes(UTF_8)).open();
    private final List<InetSocketAddress> listeners =
        List.of(
            worker.listen(Rig.ANY_PORT).onAccept(Endpoint::abort).address(),
            worker
                .listenShared(
                    new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
                    request -> worker.accept(request).abort())
                .address(),
            locked.newWorker().listen(Rig.ANY_PORT).address());

    @Override
    public List<byte[]> samples() {
      List<byte[]> samples = new ArrayList<>();
      for (int listener = 0; listener <= KEYED; listener++) {
        Fields hello = new Fields().raw(new byte[NONCE]).number(listener == KEYED ? 1 : 0, 1);
        byte[] first = frame(HELLO, dialectAfter(hello).raw(Inputs.hex("0d0a0d0a")));
        byte[] join = introduction(JOIN, -1);
        // Frames that are left unread would make the listener's close a reset.
        byte[] all =
            listener == 0 ? conversation(first, join) : new Fields().raw(first).raw(join).toBytes();
        samples.add(Inputs.choosing(listener, all));
      }
      return samples;
    }

    @Override
    boolean play(byte[] input) throws IOException {
      int choice = Inputs.choice(input, listeners.size());
      byte[] heard =
          Sockets.converse(Sockets.connect(listeners.get(choice).getPort()), Inputs.rest(input));
      Polling.until(() -> worker.poll() == 0 && worker.stats().endpoints() == 0);

      List<Integer> kinds = new ArrayList<>();
      for (int at = 0;
          at + HEAD <= heard.length;
          at += HEAD + Inputs.little(heard).getInt(at + 4)) {
        kinds.add((int) heard[at + 3]);
      }
      boolean admitted = kinds.contains(WELCOME) || kinds.contains(HOLD);
      assertThat(admitted && choice == KEYED).as("admitted without the key").isFalse();
      return admitted || (choice == KEYED && kinds.contains(CHALLENGE));
    }

    @Override
    public void close() throws IOException {
      locked.close();
      super.close();
    }
  }

  /** The listener's side, said to a worker that connects. */
  static final class Connecting extends HandshakeTarget {
    private final ServerSocket server = Sockets.listen();

    Connecting() throws IOException {}

    @Override
    public List<byte[]> samples() {
      byte[] challenge = frame(CHALLENGE, new Fields().raw(new byte[NONCE]).number(1, 8));
      byte[] shared = frame(CHALLENGE, new Fields().raw(new byte[NONCE]).number(Long.MIN_VALUE, 8));
      byte[] welcome = introduction(WELCOME, 0);
      return List.of(
          conversation(challenge, welcome),
          conversation(shared, introduction(HOLD, -1), challenge, welcome),
          frame(REFUSE, new Dialect("ucx:tcp", "1").write(new Fields().number(2, 1))));
    }

    @Override
    boolean play(byte[] input) throws IOException {
      List<FabricException> losses = new ArrayList<>();
      try (Endpoint endpoint =
          worker.startConnect((InetSocketAddress) server.getLocalSocketAddress())) {
        Request connected = endpoint.onLost(losses::add).connected();
        Sockets.converse(server.accept(), input);
        Polling.until(
            () -> connected.isFinished() && (connected.failure() != null || !losses.isEmpty()),
            worker);

        assertThat(losses).hasSizeLessThan(2);
        FabricException cause = connected.failure() != null ? connected.failure() : losses.get(0);
        assertThat(cause)
            .isInstanceOfAny(
                UnavailableException.class, AccessDeniedException.class, PeerLostException.class);
        Inputs.refused(cause, ".+");
        return cause instanceof PeerLostException || cause.getMessage().contains("ucx:tcp");
      }
    }

    @Override
    public void close() throws IOException {
      server.close();
      super.close();
    }
  }
}
