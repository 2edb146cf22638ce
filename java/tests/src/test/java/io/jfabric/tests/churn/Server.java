package io.jfabric.tests.churn;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Access;
import io.jfabric.ActiveMessage;
import io.jfabric.Endpoint;
import io.jfabric.EventLoop;
import io.jfabric.Match;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.Worker;
import io.jfabric.WorkerStats;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Self;
import io.jfabric.tests.harness.Setup;
import io.jfabric.tests.harness.Stopwatch;
import io.jfabric.tests.harness.Suite;
import java.io.IOException;
import java.io.Serializable;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The one server of its JVM. It starts every kind of operation towards each client. */
final class Server {
  static final int LARGE = 256 << 10;

  /** Ids of active messages, and tags. A client's own tag is its number, above these. */
  static final int HELLO = 1;

  static final int GRANT = 2;
  static final int BULK = 3;
  static final int ECHO = 4;
  static final int THROW_ME_OUT = 5;
  static final int SMALL = 6;
  static final int FIRST_TAG = 100;

  private static @Nullable EventLoop loop;
  private static volatile int clients;

  record Usage(
      int clients,
      long residentBytes,
      long heapBytes,
      int descriptors,
      int mappings,
      long pending,
      long callbackFailures)
      implements Serializable {}

  private Server() {}

  static InetSocketAddress start(Setup setup) {
    loop = setup.open().newEventLoop();
    return loop.call(Server::listen).join();
  }

  /** Waits until only the healthy client is left, and no other holds a slot or memory. */
  static boolean awaitIdle() {
    EventLoop own = Objects.requireNonNull(loop);
    Stopwatch watch = new Stopwatch();
    while (!own.call(Server::isIdle).join()) {
      assertThat(watch.elapsed())
          .as(() -> own.call(worker -> worker.fabric().describe()).join())
          .isLessThan(Suite.seconds(15));
      Polling.during(Duration.ofMillis(2));
    }
    return true;
  }

  static Usage usage() throws IOException {
    EventLoop own = Objects.requireNonNull(loop);
    // A closed slab is unmapped once the collector has found its buffers.
    System.gc();
    Polling.during(Duration.ofMillis(20));
    Runtime runtime = Runtime.getRuntime();
    long heap = runtime.totalMemory() - runtime.freeMemory();
    WorkerStats stats = own.call(Worker::stats).join();
    return new Usage(
        clients,
        Self.residentBytes(),
        heap,
        Self.descriptors(),
        Files.readAllLines(Path.of("/proc/self/maps")).size(),
        stats.pending(),
        stats.callbackFailures());
  }

  private static boolean isIdle(Worker worker) {
    WorkerStats stats = worker.stats();
    return stats.endpoints() == 1
        && stats.quarantined() == 0
        && worker.fabric().memoryStats().heldBytes() == 0;
  }

  private static InetSocketAddress listen(Worker worker) {
    worker.onActiveMessage(HELLO, Server::greet);
    worker.onActiveMessage(BULK, message -> fetch(message, landed -> {}));
    worker.onActiveMessage(
        ECHO,
        message -> {
          Endpoint sender = Objects.requireNonNull(message.sender());
          fetch(message, landed -> sender.send(landed, ECHO));
        });
    worker.onActiveMessage(
        THROW_ME_OUT,
        message -> {
          Endpoint client = Objects.requireNonNull(message.sender());
          if (message.length() == 0) {
            client.abort();
          } else {
            client.startClose(Duration.ofMillis(1));
          }
        });
    Region small = worker.fabric().allocate(8);
    Request standing = worker.newRequest();
    Match match = Match.tag(SMALL);
    standing.onComplete(ended -> worker.tryReceive(standing, small, 0, 8, match));
    worker.tryReceive(standing, small, 0, 8, match);
    return worker
        .listen(Rig.ANY_PORT)
        .onAccept(client -> client.onLost(loss -> client.close()))
        .address();
  }

  @SuppressWarnings("NonAtomicVolatileUpdate") // Only the loop writes it.
  private static void greet(ActiveMessage hello) {
    Endpoint client = Objects.requireNonNull(hello.sender());
    Worker worker = client.worker();
    long tag = hello.payload().getLong(0);
    clients++;
    Region granted = worker.fabric().allocate(LARGE);
    try (Region out = worker.fabric().allocate(LARGE);
        Region in = worker.fabric().allocate(2L * LARGE)) {
      byte[] grant = granted.grant(client, Access.READ_WRITE).toBytes();
      client.sendActiveMessage(GRANT, new byte[0], grant);
      client.sendActiveMessage(BULK, new byte[0], out);
      client.stream().send(out);
      client.stream().receiveAll(in.slice(0, LARGE));
      client.send(out, tag);
      worker.receive(in.slice(LARGE, LARGE), Match.tag(tag).unlessLost(client));
      // No message has this tag, so the receive ends with the connection.
      worker
          .receive(new byte[0], Match.tag(0).unlessLost(client))
          .onComplete(over -> granted.close());
    }
  }

  private static void fetch(ActiveMessage message, Consumer<Region> use) {
    Region landing =
        Objects.requireNonNull(message.sender()).worker().fabric().allocate(message.length());
    message
        .receive(landing)
        .onComplete(
            fetched -> {
              try (landing) {
                if (fetched.failure() == null) {
                  use.accept(landing);
                }
              }
            });
  }
}
