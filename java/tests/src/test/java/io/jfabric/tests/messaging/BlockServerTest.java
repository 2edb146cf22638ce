package io.jfabric.tests.messaging;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.Slice;
import io.jfabric.examples.Blocks;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.Reply;
import io.jfabric.messaging.Service;
import io.jfabric.messaging.ServicePeer;
import io.jfabric.tests.harness.Child;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Setup;
import io.jfabric.tests.harness.Suite;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/** The example's block server, in a process of its own. */
class BlockServerTest {
  private static final int FILE_BYTES = 8 << 20;
  private static final byte[] CONTENT = Pattern.bytes(FILE_BYTES, 1);

  private record Server(Child process, String address) {
    static Server start(Rig rig, Path file, String address) {
      Child process = rig.start(launch(rig).main(Blocks.class, "listen", address, file.toString()));
      process.awaitOutput("Listening on port");
      return new Server(
          process, "127.0.0.1:" + process.output().replaceFirst("(?s).*on port (\\d+).*", "$1"));
    }

    long residentMibibytes() throws IOException {
      return Files.readAllLines(Path.of("/proc/" + process.pid() + "/status")).stream()
              .filter(line -> line.startsWith("VmHWM"))
              .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
              .sum()
          >> 10;
    }
  }

  @OnTransports(once = true)
  void clientPrintsTheRangesAndTheServerNamesABadOne(Rig rig) throws IOException {
    Path file = Files.writeString(rig.newFolder().resolve("text"), "one two three", US_ASCII);
    String address = Server.start(rig, file, Rig.ANY_PORT).address;

    Child client =
        rig.start(launch(rig).main(Blocks.class, "connect", address, "8", "5", "3", "4"));

    assertThat(client.awaitSuccess().strip()).isEqualTo("three two");
    assertThat(Blocks.fetch(newClient(rig).connect(address), 0, 1, 9, 5))
        .failsWithin(Suite.patience())
        .withThrowableThat()
        .withMessageContaining("Range 1 is not in the file of 13 bytes.");
  }

  @OnTransports(only = {"ofi:tcp", "ucx:shm", "ofi:verbs", "ucx:rdma"})
  void everyByteIsRightWhileClientsDieCallsAreCancelledAndTheServerRestarts(Rig rig)
      throws IOException {
    Path file = newFile(rig);
    Server server = Server.start(rig, file, Rig.ANY_PORT);
    String address = server.address;
    ServicePeer peer = newClient(rig).connect(address);
    Setup setup = setup(rig);
    Random random = new Random(1);

    for (int round = 0; round < rig.count(1, 20); round++) {
      Jvm victim = rig.newJvm(Launch.java());
      victim.run(() -> keepFetching(setup, address));
      for (int call = 0; call < 12; call++) {
        CompletableFuture<Reply> unwanted = Blocks.fetch(peer, ranges(random));
        long[] wanted = ranges(random);
        CompletableFuture<Reply> next = Blocks.fetch(peer, wanted);
        if (call % 2 == 0) {
          fetchAndVerify(peer, new long[] {call, 1});
        }
        if (!unwanted.cancel(false)) {
          unwanted.join().close();
        }
        if (call == 6) {
          victim.process().kill();
        }
        verify(next.join(), wanted);
      }

      long[] cut = ranges(random);
      CompletableFuture<Reply> underWay = Blocks.fetch(peer, cut);
      server.process.kill();
      server = Server.start(rig, file, address);
      // It was answered, or lost with the first server, or waited for the second.
      try {
        verify(underWay.join(), cut);
      } catch (CompletionException lost) {
        assertThat(lost).hasCauseInstanceOf(PeerLostException.class);
      }
      fetchAndVerify(peer, ranges(random));
    }
  }

  @OnTransports(only = "ucx:shm")
  void clientThatMayNotReadTheServersMemoryTakesTheRail(Rig rig) throws IOException {
    assumeTrue(mayDropTheRightToTrace(), "It takes a capability from the client.");
    String address = Server.start(rig, newFile(rig), Rig.ANY_PORT).address;
    Setup setup = setup(rig);

    long overTheRail =
        rig.newJvm(Launch.java().under("setpriv", "--bounding-set=-sys_ptrace"))
            .call(
                () -> {
                  try (Service client = Service.start(setup.builder())) {
                    fetchAndVerify(
                        client.connect(address), new long[] {1, 500_000, 9, 7, 2, 300_000});
                    AtomicLong bytes = new AtomicLong();
                    client
                        .runOnEachThread(
                            own -> bytes.set(own.rails().get(0).stats().bytesReceived()))
                        .join();
                    return bytes.get();
                  }
                });

    assertThat(overTheRail).isGreaterThan(800_000);
  }

  /**
   * Together they ask for 500 MiB at once. The server may take 33 MiB each for frames and for
   * packing, and 1 MiB more for each client; the rest of the bound is for its heap and the library.
   */
  @OnTransports(only = "ofi:tcp", seconds = 120)
  void sixtyFourClientsAtOnceLeaveTheServersMemoryWithinItsBound(Rig rig) throws IOException {
    rig.set(Option.CONNECT_TIMEOUT, Suite.seconds(100));
    Server server = Server.start(rig, newFile(rig), Rig.ANY_PORT);
    rig.set(MessengerOptions.THREADS, 64).set(Option.WAIT_SPIN_TIME, Duration.ZERO);
    Service clients = newClient(rig);
    List<ServicePeer> peers =
        Stream.generate(() -> clients.connect(server.address)).limit(64).toList();
    peers.stream()
        .map(peer -> peer.submit(Peer::connected))
        .toList()
        .forEach(CompletableFuture::join);
    fetchAndVerify(peers.get(0), new long[] {0, FILE_BYTES});
    long before = server.residentMibibytes();
    Random random = new Random(2);

    List<CompletableFuture<?>> calls = new ArrayList<>();
    for (int call = 0; call < 64 * 4; call++) {
      long[] ranges = new long[2 * 500];
      Arrays.setAll(ranges, index -> index % 2 == 0 ? random.nextInt(FILE_BYTES - 4096) : 4096);
      ByteBuffer request = ByteBuffer.allocate(8 * ranges.length).order(ByteOrder.LITTLE_ENDIAN);
      request.asLongBuffer().put(ranges);
      // As the example's client asks, but with a deadline for a slow machine.
      calls.add(
          peers
              .get(call % 64)
              .call(1, request.array(), Suite.seconds(100))
              .thenAccept(reply -> verify(reply, ranges)));
    }
    calls.forEach(CompletableFuture::join);

    assertThat(server.residentMibibytes() - before).isLessThan(2 * 33 + 64 + 100);
  }

  private static boolean mayDropTheRightToTrace() throws IOException {
    long setAndTrace = 1 << 8 | 1 << 19;
    String held =
        Files.readString(Path.of("/proc/self/status"))
            .replaceFirst("(?s).*CapEff:\\s*(\\w+).*", "$1");
    return (Long.parseUnsignedLong(held, 16) & setAndTrace) == setAndTrace;
  }

  /** Returns once calls are under way, which then go on for ever. */
  private static void keepFetching(Setup setup, String address) {
    ServicePeer peer = Service.start(setup.builder()).connect(address);
    Random random = new Random(3);
    fetchAndVerify(peer, ranges(random));
    Thread thread =
        new Thread(
            () -> {
              while (true) {
                Blocks.fetch(peer, ranges(random)).join().close();
              }
            });
    thread.setDaemon(true);
    thread.start();
  }

  private static long[] ranges(Random random) {
    long[] ranges = new long[2 * (1 + random.nextInt(200))];
    for (int index = 0; index < ranges.length; index += 2) {
      ranges[index + 1] = random.nextInt(random.nextInt(60) == 0 ? 1 << 20 : 5000);
      ranges[index] = random.nextLong(FILE_BYTES - ranges[index + 1]);
    }
    return ranges;
  }

  private static void fetchAndVerify(ServicePeer peer, long[] ranges) {
    verify(Blocks.fetch(peer, ranges).join(), ranges);
  }

  private static void verify(Reply reply, long[] ranges) {
    try (reply) {
      List<Slice> blocks = reply.blocks();
      assertThat(blocks.size()).isEqualTo(ranges.length / 2);
      for (int index = 0; index < blocks.size(); index++) {
        byte[] block = blocks.get(index).toByteArray();
        int from = (int) ranges[2 * index];
        int to = from + (int) ranges[2 * index + 1];
        assertThat(Arrays.mismatch(block, 0, block.length, CONTENT, from, to)).isEqualTo(-1);
      }
    }
  }

  private static Path newFile(Rig rig) throws IOException {
    return Files.write(rig.newFolder().resolve("blocks"), CONTENT);
  }

  private static Service newClient(Rig rig) {
    return rig.own(Service.start(setup(rig).builder()));
  }

  private static Setup setup(Rig rig) {
    return rig.setup().with(MessengerOptions.SHARED_MEMORY, rig.transport().endsWith(":shm"));
  }

  private static Launch launch(Rig rig) {
    Launch launch = Launch.java().flags("-Xmx64m");
    setup(rig).options().forEach((name, value) -> launch.flags("-Djfabric." + name + "=" + value));
    return launch;
  }
}
