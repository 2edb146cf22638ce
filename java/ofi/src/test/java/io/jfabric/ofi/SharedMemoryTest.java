package io.jfabric.ofi;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.jfabric.FabricException;
import io.jfabric.UnavailableException;
import io.jfabric.bindings.libfabric.datapath.OfiDatapath;
import io.jfabric.ofi.Bench.Buffer;
import io.jfabric.ofi.Bench.Side;
import io.jfabric.spi.Status;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

class SharedMemoryTest {
  private static final int LIMIT = OfiDatapath.JF_OFI_MAX_SEGMENT_PEERS;
  private static final int LARGE = 32 << 10;

  @Test
  void aClosedPortsFileIsGoneAtOnceThoughANeighbourStillUsesItsMemory() {
    try (Bench bench = new Bench("shm")) {
      Side staying = bench.newSide();
      Side leaving = bench.newSide();
      byte[] address = leaving.port.address();
      long peer = staying.connect(leaving);
      Buffer buffer = bench.noise(8);
      staying.done(staying.send(peer, buffer, 1));
      assertThat(fileOf(address)).exists();
      leaving.close();
      assertThat(fileOf(address)).doesNotExist();
      staying.done(staying.send(peer, buffer, 1));
      assertThatThrownBy(() -> bench.newSide().port.connect(address))
          .isInstanceOf(FabricException.class)
          .hasMessageContaining("must be open");
    }
  }

  @Test
  void aProcessThatExitsWithoutClosingLeavesNoFile() throws Exception {
    try (Other other = new Other()) {
      assertThat(fileOf(other.address)).exists();
      other.process.getOutputStream().close();
      assertThat(other.process.waitFor()).isZero();
      assertThat(fileOf(other.address)).doesNotExist();
    }
  }

  @Test
  void theNextPortRemovesTheFileOfAKilledProcessAndNoOther() throws Exception {
    try (Bench bench = new Bench("shm");
        Other other = new Other()) {
      bench.newSide();
      assertThat(fileOf(other.address)).exists();
      other.kill();
      bench.newSide();
      assertThat(fileOf(other.address)).doesNotExist();
    }
  }

  @Test
  void aGetFailsIfADeadPeersProcessIdIsNowAnothers() throws Exception {
    assumeFalse(Sysfs.restrictsCrossMemoryCopies(), "Without them, no process id is used.");
    try (Bench bench = new Bench("shm");
        Other other = new Other();
        RandomAccessFile segment = new RandomAccessFile(fileOf(other.address).toFile(), "rw")) {
      Side side = bench.newSide();
      long peer = side.port.connect(other.address);
      Buffer ours = bench.noise(LARGE);
      Buffer into = bench.zeros(LARGE);
      side.done(side.send(peer, bench.noise(8), 1));
      bench.settle();
      other.kill();
      // Where the provider reads the id.
      segment.seek(Library.version() == Library.version(1, 17) ? 4 : 40);
      segment.writeInt(Integer.reverseBytes((int) ProcessHandle.current().pid()));

      long get =
          side.submit(
              t -> side.port.get(t, peer, into.address(), LARGE, into.memory(), ours.address(), 0));

      assertThat(side.await(get).errorKind()).isEqualTo(Status.PEER_LOST);
    }
  }

  @Test
  void peersThatCloseWithMessagesUnderWayLeaveNothingBehind() throws IOException {
    try (Bench bench = new Bench("shm")) {
      Side server = bench.newSide();
      Buffer large = bench.noise(LARGE);
      long mappings = segmentMappings();
      // Together they leave more than the provider's queue holds.
      for (int count = 0; count < LIMIT + 20; count++) {
        Side client = bench.newSide();
        long toServer = client.connect(server);
        // The server does not connect to every client.
        long toClient = count % 2 == 0 ? server.connect(client) : 0;
        long hello = server.receive(bench.zeros(8), 1);
        client.send(toServer, bench.noise(8), 1);
        server.done(hello);
        for (int sent = 0; sent < 5; sent++) {
          client.port.sendTagged(
              client.newToken(), toServer, large.address(), LARGE, large.memory(), 2);
        }
        long reply = toClient == 0 ? 0 : server.send(toClient, large, 3);
        client.close();
        if (toClient != 0) {
          server.done(server.submit(t -> server.port.sever(t, toClient)));
          server.await(reply);
        }
      }
      bench.settle();

      assertThat(segmentMappings()).isEqualTo(mappings);
      assertDelivers(bench, bench.newSide(), server);
    }
  }

  @Test
  void atTheLimitBothSidesAreRefusedUntilLivingPeersAreLetGo() {
    try (Bench bench = new Bench("shm")) {
      Side server = bench.newSide();
      Side late = bench.newSide();
      List<Runnable> partings = new ArrayList<>();
      List<Side> clients = new ArrayList<>();
      for (int count = 0; count < LIMIT; count++) {
        Side client = bench.newSide();
        long toServer = client.connect(server);
        long toClient = server.connect(client);
        clients.add(client);
        partings.add(() -> client.port.disconnect(toServer));
        partings.add(() -> server.port.disconnect(toClient));
      }
      assertThatThrownBy(() -> server.connect(late))
          .isInstanceOf(UnavailableException.class)
          .hasMessageContainingAll("248 peers at once", "ofi:tcp");
      assertThatThrownBy(() -> late.connect(server)).hasMessageContaining("248 peers at once");

      partings.forEach(Runnable::run);
      // Both sides must have polled, and then looked at their links again.
      bench.until(() -> catchThrowable(() -> server.port.disconnect(server.connect(late))) == null);

      assertDelivers(bench, server, late);
      assertDelivers(bench, late, server);
      assertDelivers(bench, clients.get(0), server);
      assertDelivers(bench, server, clients.get(1));
    }
  }

  @Test
  void unreceivedMessagesBeyondTheProvidersQueueHoldUpNobodyAndArriveInOrder() {
    int messages = 5000;
    try (Bench bench = new Bench("shm")) {
      Side server = bench.newSide();
      Side flooder = bench.newSide();
      long peer = flooder.connect(server);
      Buffer message = bench.noise(4096);
      for (int number = 0; number < messages; number++) {
        int length = 4 + number % 4093;
        message.bytes().putInt(0, number);
        flooder.done(
            flooder.submit(
                t ->
                    flooder.port.sendTagged(
                        t, peer, message.address(), length, message.memory(), 5)));
      }

      assertDelivers(bench, bench.newSide(), server);

      Buffer into = bench.zeros(4096);
      for (int number = 0; number < messages; number++) {
        int length = 4 + number % 4093;
        message.bytes().putInt(0, number);
        assertThat(server.done(server.receive(into, 5)).length()).isEqualTo(length);
        assertThat(into.bytes().slice(0, length)).isEqualTo(message.bytes().slice(0, length));
      }
    }
  }

  @Test
  void peersThatReceiveNoLargeMessageHoldUpNoOtherPeer() {
    try (Bench bench = new Bench("shm")) {
      Buffer large = bench.noise(LARGE);
      Side hub = bench.newSide();
      for (int count = 0; count < 2; count++) {
        Side idler = bench.newSide();
        sendUntilRefused(bench, hub, hub.connect(idler), large);
        sendUntilRefused(bench, idler, idler.connect(hub), large);
      }
      Side healthy = bench.newSide();

      assertDelivers(bench, healthy, hub);
      assertDelivers(bench, hub, healthy);
    }
  }

  private static void sendUntilRefused(Bench bench, Side side, long peer, Buffer message) {
    side.send(peer, message, 5);
    int status = Status.PENDING;
    for (int sent = 0; sent < 2000 && status == Status.PENDING; sent++) {
      status =
          side.port.sendTagged(
              side.newToken(), peer, message.address(), LARGE, message.memory(), 5);
    }
    bench.settle();
  }

  static void assertDelivers(Bench bench, Side from, Side to) {
    Buffer sent = bench.noise(LARGE + 1);
    Buffer into = bench.zeros(sent.length());
    long peer = from.connect(to);
    long received = to.receive(into, 99);
    from.done(from.send(peer, sent, 99));
    to.done(received);
    assertThat(into.bytes()).isEqualTo(sent.bytes());
    from.port.disconnect(peer);
  }

  private static long segmentMappings() throws IOException {
    return Files.readAllLines(Path.of("/proc/self/maps")).stream()
        .filter(line -> line.contains("/dev/shm/jfabric-ofi-"))
        .count();
  }

  private static Path fileOf(byte[] address) {
    return Path.of("/dev/shm", new String(address, US_ASCII).replaceAll(".*://|\0", ""));
  }

  /** A JVM with one port, which it polls until its input ends. */
  static final class Other implements AutoCloseable {
    final Process process;
    final byte[] address;

    Other() throws IOException {
      String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
      String classPath =
          System.getProperty("java.class.path") + ":" + System.getProperty("jdk.module.path", "");
      process =
          new ProcessBuilder(
                  java,
                  "-XX:TieredStopAtLevel=1",
                  "--enable-native-access=ALL-UNNAMED",
                  "-cp",
                  classPath,
                  Other.class.getName())
              .redirectError(ProcessBuilder.Redirect.INHERIT)
              .start();
      String line =
          new BufferedReader(new InputStreamReader(process.getInputStream(), US_ASCII)).readLine();
      assertThat(line).startsWith("fi_ns://");
      address = line.getBytes(US_ASCII);
    }

    public static void main(String[] arguments) throws IOException {
      Side side = new Bench("shm").newSide();
      System.out.println(new String(side.port.address(), US_ASCII));
      Thread poller =
          new Thread(
              () -> {
                while (true) {
                  side.port.poll(side);
                  LockSupport.parkNanos(100_000);
                }
              });
      poller.setDaemon(true);
      poller.start();
      System.in.readAllBytes();
    }

    void kill() {
      process.destroyForcibly().onExit().join();
    }

    @Override
    public void close() {
      kill();
    }
  }
}
