package io.jfabric.ofi;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.ofi.Bench.Buffer;
import io.jfabric.ofi.Bench.Side;
import io.jfabric.spi.AtomicKind;
import io.jfabric.spi.Probed;
import io.jfabric.spi.RemoteKey;
import io.jfabric.spi.Status;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** How the providers with connections cut one, and what is left afterwards. */
class LostConnectionTest {
  /** More than the buffers of two sockets hold. */
  private static final int HUGE = 16 << 20;

  private static final int LARGE = 80_000;
  private static final int EAGER = 16_000;
  private static final int LONG_EAGER = 60_000;

  static List<String> withConnections() {
    List<String> providers = new ArrayList<>(Bench.providers());
    providers.retainAll(List.of("tcp", "net", "verbs", "sockets"));
    return providers.isEmpty() ? List.of("tcp") : providers;
  }

  static List<String> underRxm() {
    return withConnections().stream()
        .map(name -> name.replace("sockets", "tcp"))
        .distinct()
        .toList();
  }

  @ParameterizedTest
  @MethodSource("withConnections")
  void everyOperationTowardsAStoppedPeerFailsAndANewConnectionWorks(String provider) {
    try (Bench bench = new Bench(provider)) {
      Side side = bench.newSide();
      Side stopped = bench.newSide();
      Buffer local = bench.noise(size(provider));
      Buffer window = bench.zeros(size(provider));
      long peer = greet(bench, side, stopped);
      stopped.paused = true;
      List<Long> pending =
          List.of(
              atomic(side, peer, bench.zeros(24), stopped, window),
              transfer(false, side, peer, local, stopped, window),
              side.send(peer, local, 1),
              side.send(peer, local, 2));
      bench.settle();

      sever(side, peer);

      for (long token : pending) {
        assertThat(side.await(token).errorKind()).isEqualTo(Status.PEER_LOST);
      }
      stopped.paused = false;
      greet(bench, side, stopped);
    }
  }

  @ParameterizedTest
  @MethodSource("withConnections")
  void aPeerThatWakesInTheMiddleOfAPutWritesNothingAndLearnsOfItsLoss(String provider) {
    try (Bench bench = new Bench(provider)) {
      Side owner = bench.newSide();
      Side writer = bench.newSide();
      Buffer from = bench.noise(size(provider));
      Buffer window = bench.zeros(from.length());
      long toOwner = greet(bench, writer, owner);
      long toWriter = owner.connect(writer);
      long put = transfer(true, writer, toOwner, from, owner, window);
      bench.until(() -> window.bytes().getLong(0) != 0);
      writer.paused = true;

      sever(owner, toWriter);
      window.bytes().put(0, new byte[window.length()]);
      writer.paused = false;
      writer.await(put);
      keepPutting(bench, writer, toOwner, owner, window);

      assertThat(window.bytes()).isEqualTo(ByteBuffer.allocate(window.length()));
      assertThat(writer.failedPeers).containsExactly(toOwner);
    }
  }

  @ParameterizedTest
  @MethodSource("underRxm")
  void aPeerThatWasCutBeforeItsFirstOperationCannotConnectUntilItIsWanted(String provider) {
    try (Bench bench = new Bench(provider)) {
      Side owner = bench.newSide();
      Side writer = bench.newSide();
      Buffer window = bench.zeros(8);
      long toOwner = writer.connect(owner);

      sever(owner, owner.connect(writer));
      keepPutting(bench, writer, toOwner, owner, window);
      assertThat(window.bytes().getLong(0)).isZero();

      owner.connect(writer);
      writer.done(transfer(true, writer, toOwner, bench.noise(8), owner, window));
      assertThat(window.bytes().getLong(0)).isNotZero();
    }
  }

  @ParameterizedTest
  @MethodSource("withConnections")
  void aPeerThatWasCutComesBackWithANewHandleUninvited(String provider) {
    try (Bench bench = new Bench(provider)) {
      Side server = bench.newSide();
      Side client = bench.newSide();
      long old = greet(bench, client, server);
      sever(server, server.connect(client));

      assertThat(greet(bench, client, server)).isNotEqualTo(old);
    }
  }

  @ParameterizedTest
  @MethodSource("withConnections")
  void aReceiveThatHasHalfAMessageOfTheLostPeerFails(String provider) {
    try (Bench bench = new Bench(provider)) {
      Side receiver = bench.newSide();
      Side sender = bench.newSide();
      Buffer into = bench.zeros(size(provider));
      long peer = greet(bench, sender, receiver);
      long receive = receiver.receive(into, 1);
      sender.send(peer, bench.noise(into.length()), 1);
      bench.until(() -> into.bytes().getLong(0) != 0);
      sender.paused = true;

      sever(receiver, receiver.connect(sender));

      // An adapter needs no poll to send the rest.
      assertThat(receiver.await(receive).errorKind())
          .isIn(
              provider.equals("verbs") ? List.of(0, Status.PEER_LOST) : List.of(Status.PEER_LOST));
      greet(bench, bench.newSide(), receiver);
    }
  }

  @ParameterizedTest
  @MethodSource("withConnections")
  @Timeout(value = 20, unit = TimeUnit.MINUTES)
  void halfASmallMessageIsNeverReceivedAndCostsNoBuffer(String provider) {
    cutInTheMiddleOfMessages(provider, EAGER);
  }

  @Test
  @Timeout(value = 20, unit = TimeUnit.MINUTES)
  void halfALongEagerMessageIsNeverReceivedAndCostsNoBuffer() {
    cutInTheMiddleOfMessages("tcp", LONG_EAGER);
  }

  private static void cutInTheMiddleOfMessages(String provider, int size) {
    // A soak has more rounds than rxm has posted buffers.
    int rounds = Boolean.getBoolean("jfabric.test.soak") ? 1200 : 6;
    try (Bench bench = new Bench(provider)) {
      Side receiver = bench.newSide();
      Side sender = bench.newSide();
      Buffer from = bench.noise(size);
      Buffer into = bench.zeros(size);
      for (int round = 0; round < rounds; round++) {
        long back = receiver.connect(sender);
        long peer = greet(bench, sender, receiver);
        sender.done(sender.send(peer, from, 1));
        // The sockets' buffers fill, most likely in the middle of a message.
        receiver.paused = true;
        List<Long> sends = new ArrayList<>();
        List<Long> receives = new ArrayList<>();
        do {
          sends.add(sender.send(peer, from, 1));
          for (int poll = 0; poll < 4; poll++) {
            sender.port.poll(sender);
          }
        } while (sender.hasCompleted(sends.get(sends.size() - 1)) && sends.size() < 1000);
        for (int index = 0; round % 2 == 0 && index <= sends.size(); index++) {
          receives.add(receiver.receive(into, 1));
        }
        sender.paused = true;
        receiver.paused = false;

        sever(receiver, back);

        receives.forEach(receiver.port::cancel);
        for (long receive : receives) {
          Bench.Result result = receiver.await(receive);
          assertThat(result.status() != Status.DONE || result.length() == size).isTrue();
        }
        for (Probed left; (left = receiver.port.probe(0, 0)) != null; ) {
          receiver.done(receiveProbed(receiver, left, into));
          assertThat(left.length()).isEqualTo(size);
        }
        assertThat(into.bytes()).isEqualTo(from.bytes());
        sender.paused = false;
        sever(sender, peer);
        sends.forEach(sender::await);
        List.of(sender, receiver).forEach(Side::forgetResults);
      }
      greet(bench, sender, receiver);
    }
  }

  @Test
  void manyPeersThatStopInTheMiddleOfAMessageHoldUpNoOther() {
    try (Bench bench = new Bench("tcp")) {
      Side receiver = bench.newSide();
      Buffer from = bench.noise(LONG_EAGER);
      Buffer into = bench.zeros(LONG_EAGER);
      // More than an idle port has posted buffers.
      for (int count = 0; count < 40; count++) {
        Side sender = bench.newSide();
        long peer = greet(bench, sender, receiver);
        receiver.paused = true;
        int whole = -1;
        for (boolean left = true; left; whole++) {
          long send = sender.send(peer, from, 1);
          sender.port.poll(sender);
          left = sender.hasCompleted(send);
        }
        sender.paused = true;
        receiver.paused = false;
        // The provider may still hold the end of the last one.
        for (; whole > 1; whole--) {
          receiver.done(receiver.receive(into, 1));
        }
      }

      greet(bench, bench.newSide(), receiver);
    }
  }

  @Test
  void largeMessagesThatComeBeforeTheirReceivesLeaveNoBuffersBehind() throws IOException {
    try (Bench bench = new Bench("tcp")) {
      Side sender = bench.newSide();
      Side receiver = bench.newSide();
      long peer = greet(bench, sender, receiver);
      Buffer large = bench.noise(LARGE);
      Buffer into = bench.zeros(LARGE);
      Buffer small = bench.zeros(8);
      long before = residentBytes();

      // A buffer for each would be 50 MiB.
      for (int count = 0; count < 3000; count++) {
        long send = sender.send(peer, large, 1);
        sender.send(peer, small, 2);
        receiver.done(receiver.receive(small, 2));
        receiver.done(receiver.receive(into, 1));
        sender.done(send);
      }

      assertThat(residentBytes() - before).isLessThan(32 << 20);
    }
  }

  @Test
  void aPortOverTcpThatHasSentAMessageHoldsLessThan4MiB() throws IOException {
    try (Bench bench = new Bench("tcp")) {
      Side server = bench.newSide();
      greet(bench, bench.newSide(), server);
      long before = residentBytes();
      int ports = 32;

      for (int count = 0; count < ports; count++) {
        greet(bench, bench.newSide(), server);
      }

      assertThat((residentBytes() - before) / ports).isLessThan(4 << 20);
    }
  }

  @ParameterizedTest
  @MethodSource("underRxm")
  void largeMessagesOfALostPeerVanishAndAllOthersKeepTheirOrder(String provider) {
    try (Bench bench = new Bench(provider)) {
      Side receiver = bench.newSide();
      Side lost = bench.newSide();
      Side healthy = bench.newSide();
      long fromLost = greet(bench, lost, receiver);
      long fromHealthy = greet(bench, healthy, receiver);
      Buffer never = bench.noise(LARGE);
      List<Buffer> wanted = new ArrayList<>();
      for (int index = 0; index < 4; index++) {
        wanted.add(bench.noise(index % 2 == 0 ? LARGE + 1 + index : 8 + index));
        lost.send(fromLost, never, index % 2);
        healthy.send(fromHealthy, wanted.get(index), index % 2);
        bench.settle();
      }
      Probed probed = Objects.requireNonNull(receiver.port.probe(0, -1));
      Buffer into = bench.zeros(2 * LARGE);
      if (probed.length() != LARGE) {
        // The healthy peer's came first.
        receiver.done(receiveProbed(receiver, probed, into));
        wanted.remove(0);
        probed = Objects.requireNonNull(receiver.port.probe(0, -1));
      }

      sever(receiver, receiver.connect(lost));
      // rxm gives it the lost peer's number, and its keys are the same.
      Side successor = bench.newSide();
      wanted.add(bench.noise(LARGE + 9));
      successor.send(greet(bench, successor, receiver), wanted.get(wanted.size() - 1), 0);

      assertThat(receiver.await(receiveProbed(receiver, probed, into)).errorKind())
          .isEqualTo(Status.PEER_LOST);
      for (Buffer message : wanted) {
        long length = receiver.done(receiver.receive(into, into.length(), 0, 0)).length();
        assertThat(into.bytes().slice(0, (int) length)).isEqualTo(message.bytes());
      }
      assertThat(receiver.port.probe(0, 0)).isNull();
    }
  }

  @ParameterizedTest
  @MethodSource("withConnections")
  void aPortThatCutsItselfOffCanConnectToItselfAgain(String provider) {
    try (Bench bench = new Bench(provider)) {
      Side side = bench.newSide();
      for (int round = 0; round < 3; round++) {
        long self = greet(bench, side, side);
        long send = side.send(self, bench.noise(LARGE), 1);
        sever(side, self);
        side.await(send);
      }
      greet(bench, bench.newSide(), side);
    }
  }

  @ParameterizedTest
  @MethodSource("withConnections")
  @Timeout(value = 20, unit = TimeUnit.MINUTES) // For a soak; each step has its own deadline.
  void connectionsThatAreCutAtEveryStageLeaveNothingBehind(String provider) throws IOException {
    boolean soak = Boolean.getBoolean("jfabric.test.soak");
    int rounds = soak ? 20_000 : 300;
    try (Bench bench = new Bench(provider)) {
      Churn churn = new Churn(bench, provider.equals("sockets"));
      churn.run(rounds / 3);
      int files = OpenFiles.count();
      long bytes = residentBytes();

      churn.run(rounds);

      assertThat(OpenFiles.count()).isLessThanOrEqualTo(files);
      // Each round has some thirty buffers of 17 KiB in use. The rest is for the compilers.
      long grown = residentBytes() - bytes;
      assertThat(grown).isLessThan((32 << 20) + 1024L * rounds);
    }
  }

  /** Two ports that start all kinds of operations, and cut their connection soon after. */
  private static final class Churn {
    private final Random random = new Random(1);
    private final Bench bench;
    private final boolean buffersAll;
    private final Side[] sides;
    private final Buffer large;
    private final Buffer eager;
    private final Buffer longEager;
    private final Buffer small;
    private final Buffer scratch;
    private final Buffer into;

    Churn(Bench bench, boolean buffersAll) {
      this.bench = bench;
      this.buffersAll = buffersAll;
      sides = new Side[] {bench.newSide(), bench.newSide()};
      large = bench.noise(LARGE);
      eager = bench.noise(EAGER);
      longEager = bench.noise(LONG_EAGER);
      small = bench.noise(8);
      scratch = bench.zeros(24);
      into = bench.zeros(LARGE);
    }

    void run(int rounds) {
      for (int round = 0; round < rounds; round++) {
        long[] peers = {sides[0].connect(sides[1]), sides[1].connect(sides[0])};
        for (int index = 0; index < 2; index++) {
          long hello = sides[1 - index].receive(into, 0);
          sides[index].done(sides[index].send(peers[index], small, 0));
          sides[1 - index].done(hello);
        }
        List<List<Long>> pending = List.of(new ArrayList<>(), new ArrayList<>());
        for (int step = 0; step < 60; step++) {
          int index = random.nextInt(2);
          act(sides[index], peers[index], sides[1 - index], pending.get(index));
        }
        int first = random.nextInt(2);
        for (int index : new int[] {first, 1 - first}) {
          sever(sides[index], peers[index]);
        }
        for (int index = 0; index < 2; index++) {
          pending.get(index).forEach(sides[index].port::cancel);
          pending.get(index).forEach(sides[index]::await);
          receiveWhatArrivedWhole(sides[index]);
          sides[index].forgetResults();
        }
      }
    }

    private void act(Side side, long peer, Side other, List<Long> pending) {
      switch (random.nextInt(12)) {
        case 0 -> pending.add(side.receive(into, 1));
        case 1 -> pending.add(side.send(peer, eager, 1));
        case 2 -> pending.add(transfer(random.nextBoolean(), side, peer, large, other, large));
        case 3 -> pending.add(atomic(side, peer, scratch, other, scratch));
        case 4 -> side.port.poll(side);
        case 5 -> pending.add(side.send(peer, longEager, 1));
        default -> pending.add(side.send(peer, large, 1 + random.nextInt(2)));
      }
    }

    private void receiveWhatArrivedWhole(Side side) {
      for (Probed left; (left = side.port.probe(0, 0)) != null; ) {
        assertThat(left.length() == EAGER || left.length() == LONG_EAGER || buffersAll)
            .as("a message that can be read")
            .isTrue();
        int length = (int) side.done(receiveProbed(side, left, into)).length();
        Buffer sent = length == EAGER ? eager : length == LONG_EAGER ? longEager : large;
        assertThat(into.bytes().slice(0, length)).isEqualTo(sent.bytes());
      }
    }
  }

  /** Soft-RoCE sends at most 8 MiB. */
  private static int size(String provider) {
    return provider.equals("verbs") ? HUGE / 2 : HUGE;
  }

  /** Connects, and gives the handle when a message has got through. */
  private static long greet(Bench bench, Side from, Side to) {
    long peer = from.connect(to);
    Buffer sent = bench.noise(LARGE);
    Buffer received = bench.zeros(LARGE);
    long receive = to.receive(received, 99);
    from.done(from.send(peer, sent, 99));
    to.done(receive);
    assertThat(received.bytes()).isEqualTo(sent.bytes());
    return peer;
  }

  private static void sever(Side side, long peer) {
    side.done(side.submit(token -> side.port.sever(token, peer)));
  }

  private static long transfer(
      boolean write, Side side, long peer, Buffer local, Side target, Buffer window) {
    RemoteKey remote = target.port.exportKey(window.memory(), window.address());
    long key = side.port.importKey(peer, remote.key());
    long at = remote.address();
    return side.submit(
        t ->
            write
                ? side.port.put(t, peer, local.address(), local.length(), local.memory(), at, key)
                : side.port.get(t, peer, local.address(), local.length(), local.memory(), at, key));
  }

  private static long atomic(Side side, long peer, Buffer scratch, Side target, Buffer window) {
    RemoteKey remote = target.port.exportKey(window.memory(), window.address());
    long key = side.port.importKey(peer, remote.key());
    long at = remote.address();
    return side.submit(
        t ->
            side.port.atomic(
                t, peer, AtomicKind.ADD, 8, true, scratch.address(), scratch.memory(), at, key));
  }

  private static long receiveProbed(Side side, Probed message, Buffer into) {
    return side.submit(
        t ->
            side.port.receiveProbed(
                t, message.handle(), into.address(), into.length(), into.memory()));
  }

  /** Tries a small put for a while, as a peer does that has not heard of its loss. */
  private static void keepPutting(Bench bench, Side side, long peer, Side target, Buffer window) {
    Buffer from = bench.noise(8);
    RemoteKey remote = target.port.exportKey(window.memory(), window.address());
    long key = side.port.importKey(peer, remote.key());
    for (int attempt = 0; attempt < 4; attempt++) {
      side.port.put(side.newToken(), peer, from.address(), 8, from.memory(), remote.address(), key);
      bench.settle();
    }
  }

  /** What the libraries have allocated, and the JVM beside its heap. */
  private static long residentBytes() throws IOException {
    long bytes = 0;
    boolean counts = false;
    for (String line : Files.readAllLines(Path.of("/proc/self/smaps"))) {
      if (line.matches("[0-9a-f]+-.*")) {
        // A heap of less than 32 GiB lies below that address, and malloc's arenas far above.
        counts = Long.parseUnsignedLong(line.substring(0, line.indexOf('-')), 16) >>> 35 != 0;
      } else if (counts && line.startsWith("Anonymous:")) {
        bytes += Long.parseLong(line.replaceAll("\\D", "")) << 10;
      }
    }
    return bytes;
  }
}
