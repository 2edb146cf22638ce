package io.jfabric.tests.soak;

import io.jfabric.ActiveMessage;
import io.jfabric.Endpoint;
import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.UnavailableException;
import io.jfabric.Worker;
import io.jfabric.tests.harness.Self;
import io.jfabric.tests.harness.Setup;
import io.jfabric.tests.harness.Suite;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * One JVM of the soak: a server to all nodes and a client of each other one. It exits only on a
 * fault. Nodes find each other, and report, through files in one folder.
 */
final class Node {
  static final int COUNT = 3;
  static final Duration LIVENESS = Suite.seconds(5);

  private static final long TICK_NANOS = Duration.ofMillis(250).toNanos();

  private static final int STANDSTILL_TICKS = 80;

  /** One connection in so many is given up at each tick. */
  private static final int LEAVE_ONE_IN = 16;

  private final Worker worker;
  private final Path folder;
  private final int number;
  private final Random random;
  private final Client[] clients = new Client[COUNT];
  private final AtomicLong verified = new AtomicLong();
  private long connections;
  private long laps;
  private long lapBegan = System.nanoTime();
  private long verifiedAtLastTick;
  private int stillTicks;

  /**
   * What a node last said of itself.
   *
   * @param laps how often every kind of exchange has ended with every other node
   * @param heldBytes closed regions that operations or grants still hold
   * @param residentBytes all resident memory, those regions included
   */
  record Report(
      long port,
      long laps,
      long verified,
      long connections,
      long heldBytes,
      long residentBytes,
      long descriptors,
      long threads) {
    static Report of(Path folder, int node) throws IOException {
      Path file = folder.resolve("node" + node);
      LongBuffer in =
          Files.exists(file)
              ? ByteBuffer.wrap(Files.readAllBytes(file))
                  .order(ByteOrder.LITTLE_ENDIAN)
                  .asLongBuffer()
              : LongBuffer.allocate(Report.class.getRecordComponents().length);
      return new Report(
          in.get(), in.get(), in.get(), in.get(), in.get(), in.get(), in.get(), in.get());
    }
  }

  private Node(Worker worker, Path folder, int number, long seed) {
    this.worker = worker;
    this.folder = folder;
    this.number = number;
    random = new Random(seed);
  }

  /** Takes the transport, the folder, this node's number and a seed. */
  public static void main(String[] arguments) throws IOException {
    Setup setup = Setup.of(arguments[0]).with(Option.LIVENESS_TIMEOUT, LIVENESS);
    Fabric fabric = whenTheLinkIsUp(setup.with(Option.CONNECT_TIMEOUT, LIVENESS)::open);
    new Node(
            whenTheLinkIsUp(fabric::newWorker),
            Path.of(arguments[1]),
            Integer.parseInt(arguments[2]),
            Long.parseLong(arguments[3]))
        .run();
  }

  /** The soaks of all transports share one link, and another may have cut it just now. */
  private static <T> T whenTheLinkIsUp(Supplier<T> opening) {
    for (long start = System.nanoTime(); ; LockSupport.parkNanos(TICK_NANOS)) {
      try {
        return opening.get();
      } catch (UnavailableException down) {
        if (System.nanoTime() - start > Suite.seconds(30).toNanos()) {
          throw down;
        }
      }
    }
  }

  private void run() throws IOException {
    handle(Talk.GRANT, this::granted);
    handle(Talk.ECHO, this::echo);
    handle(Talk.EXPECT, message -> server(message).expect(message.header().getLong(0)));
    handle(Talk.WATCH, message -> server(message).watch(message.header()));
    handle(Talk.RENEW, message -> server(message).renew());
    int port = worker.listen("127.0.0.1:0").onAccept(Server::new).address().getPort();
    for (long nextTick = System.nanoTime(); worker.stats().callbackFailures() == 0; ) {
      if (System.nanoTime() - nextTick >= 0) {
        nextTick = System.nanoTime() + TICK_NANOS;
        countLap();
        report(port);
        explainAStandstill();
        reconnect();
      }
      for (Client client : clients) {
        if (client != null) {
          client.advance();
        }
      }
      worker.waitForEvent(Duration.ofMillis(50));
    }
    throw new AssertionError("A callback threw; the log above says what.");
  }

  private void countLap() {
    if (IntStream.range(0, COUNT)
        .filter(other -> other != number)
        .allMatch(other -> clients[other] != null && clients[other].hasDoneAllSince(lapBegan))) {
      laps++;
      lapBegan = System.nanoTime();
    }
  }

  private void explainAStandstill() {
    stillTicks = verified.get() == verifiedAtLastTick ? stillTicks + 1 : 0;
    verifiedAtLastTick = verified.get();
    if (stillTicks == STANDSTILL_TICKS) {
      System.err.println("Nothing is verified any more. " + worker.describe());
    }
  }

  private void handle(int id, Consumer<ActiveMessage> handler) {
    worker.onActiveMessage(
        id,
        message -> {
          Endpoint sender = message.sender();
          if (sender != null && sender.attachment() instanceof Talk talk && !talk.isOver()) {
            handler.accept(message);
          }
        });
  }

  private void granted(ActiveMessage message) {
    ((Client) message.sender().attachment()).granted(message.payload().toByteArray());
  }

  private void echo(ActiveMessage message) {
    if (message.sender().attachment() instanceof Client client) {
      client.echoed(message);
    } else {
      server(message).echo(message);
    }
  }

  private static Server server(ActiveMessage message) {
    return (Server) message.sender().attachment();
  }

  private void reconnect() throws IOException {
    for (int other = 0; other < COUNT; other++) {
      Client client = clients[other];
      if (client != null && !client.isOver()) {
        if (random.nextInt(LEAVE_ONE_IN) == 0 && client.isBrisk()) {
          client.leave();
        }
      } else if (other != number && Report.of(folder, other).port() != 0) {
        InetSocketAddress address =
            new InetSocketAddress("127.0.0.1", (int) Report.of(folder, other).port());
        clients[other] = new Client(worker.startConnect(address), random, verified);
        connections++;
      }
    }
  }

  private void report(int port) throws IOException {
    long held = worker.fabric().memoryStats().heldBytes();
    Path draft = folder.resolve("draft" + number);
    Files.write(
        draft,
        Talk.header(
            port,
            laps,
            verified.get(),
            connections,
            held,
            Self.residentBytes(),
            Self.descriptors(),
            Self.threads()));
    Files.move(draft, folder.resolve("node" + number), StandardCopyOption.ATOMIC_MOVE);
  }
}
