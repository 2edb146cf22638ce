package io.jfabric.netty;

import static io.netty.buffer.Unpooled.wrappedBuffer;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * A server outlives clients that leave in every way. {@code -Djfabric.test.clients} sets how many,
 * and then it runs on every transport.
 */
class NettyChurnTest {
  private static final String PROPERTY = "jfabric.test.clients";
  private static final int CLIENTS = Integer.getInteger(PROPERTY, 160);
  private static final int BATCHES = Math.max(2, CLIENTS / 1250);
  private static final long MIB = 1 << 20;

  /** A heap that is resident from the start leaves growth to native memory. */
  private static final List<String> SERVER_FLAGS =
      List.of("-Xms128m", "-Xmx128m", "-XX:+AlwaysPreTouch", "-Djfabric.liveness.timeout=3s");

  private final List<Subprocess> processes = new ArrayList<>();

  static List<String> transports() {
    return System.getProperty(PROPERTY) == null ? Stack.tcp().subList(0, 1) : Stack.all();
  }

  @AfterEach
  void killAll() throws Exception {
    for (Subprocess process : processes) {
      process.close();
    }
    // A client's failure has its cause there.
    processes.stream()
        .limit(1)
        .flatMap(server -> server.output().lines())
        .filter(line -> !line.startsWith("holds"))
        .forEach(System.out::println);
  }

  @ParameterizedTest
  @MethodSource("transports")
  @Timeout(value = 15, unit = TimeUnit.MINUTES)
  void serverEndsFlatAndAHealthyClientSeesNoError(String transport) throws Exception {
    Subprocess server = new Subprocess(transport, SERVER_FLAGS, ChurnServer.class);
    processes.add(server);
    int port = Integer.parseInt(server.await("port"));
    try (Stack stack = new Stack(transport)) {
      HealthyClient healthy = new HealthyClient();
      stack.client().handler(healthy).connect(Stack.ANY_PORT.getAddress(), port).sync();

      // The first batches grow the pools to their working size, the stopped one most.
      Map<String, Long> before = Map.of();
      for (int batch = 0; batch < BATCHES; batch++) {
        int count = (CLIENTS + batch) / BATCHES;
        Subprocess clients = new Subprocess(transport, List.of(), ChurnClients.class, port, count);
        processes.add(clients);
        clients.await("staying");
        switch (batch % 3) {
          case 0 -> clients.close();
          case 1 -> stop(clients, transport);
          default -> clients.tell("exit");
        }
        healthy.assertServed();
        if (batch % 3 == 1) {
          // Only the server's timeout may end these clients.
          await(server, NettyChurnTest::isAlone);
          clients.close();
        }
        if (batch == Math.max(1, (BATCHES - 1) / 4)) {
          before = await(server, NettyChurnTest::isCalm);
        }
      }
      long descriptors = before.get("descriptors") + 8;
      Map<String, Long> after =
          await(server, held -> isCalm(held) && held.get("descriptors") < descriptors);
      System.out.printf(
          "%s, %d clients:%n  before %s%n  after  %s%n", transport, CLIENTS, before, after);

      healthy.assertServed();
      assertThat(after).containsEntry("accepted", CLIENTS + 1L).containsEntry("errors", 0L);
      assertThat(after.get("failedWrites"))
          .as("writes that were cut off")
          .isGreaterThan(CLIENTS / 10);
      assertThat(after.get("heap")).as("heap").isLessThan(before.get("heap") + 2 * MIB);
      assertThat(after.get("mapped")).as("mapped").isLessThan(before.get("mapped") + 64 * MIB);
      assertThat(after.get("resident"))
          .as("resident")
          .isLessThan(before.get("resident") + 64 * MIB);
      assertThat(server.output()).doesNotContain("WARNING: A", "LEAK", "Exception");
    }
  }

  /** In shared memory, a client that is stopped within a write blocks the others, as documented. */
  private static void stop(Subprocess clients, String transport) throws Exception {
    if (transport.endsWith(":shm")) {
      clients.tell("park");
      clients.await("parked");
    }
    clients.stop();
  }

  private static boolean isAlone(Map<String, Long> held) {
    return held.get("channels") == 1 && held.get("endpoints") == 1;
  }

  /** Whether the server holds only what the healthy client needs. */
  private static boolean isCalm(Map<String, Long> held) {
    return isAlone(held)
        && held.get("quarantined") + held.get("loans") + held.get("heldBytes") == 0
        && held.get("writes") <= 1
        && held.get("operations") <= 4
        && held.get("regions") <= 5;
  }

  private static Map<String, Long> await(Subprocess server, Predicate<Map<String, Long>> wanted)
      throws Exception {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(30);
    while (true) {
      server.tell("measure");
      Map<String, Long> held = new TreeMap<>();
      for (String entry : server.await("holds").replaceAll("[{} ]", "").split(",", -1)) {
        String[] parts = entry.split("=", -1);
        held.put(parts[0], Long.valueOf(parts[1]));
      }
      if (wanted.test(held)) {
        return held;
      }
      assertThat(System.nanoTime() - deadline)
          .as("%s after:%n%s", held, server.output())
          .isNegative();
      Thread.sleep(200);
    }
  }

  /** Has messages of all sizes echoed, one after another, and checks every byte. */
  private static final class HealthyClient extends SimpleChannelInboundHandler<ByteBuf> {
    private final List<Throwable> failures = new CopyOnWriteArrayList<>();
    private final Random random = new Random(1);
    private ByteBuf expected = wrappedBuffer(new byte[ChurnServer.GREETING]);
    private volatile long echoes;

    void assertServed() throws InterruptedException {
      long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(30);
      for (long wanted = echoes + 2; echoes < wanted; Thread.sleep(10)) {
        assertThat(failures).isEmpty();
        assertThat(System.nanoTime() - deadline).as("time without an echo").isNegative();
      }
      assertThat(failures).isEmpty();
    }

    @Override
    @SuppressWarnings("NonAtomicVolatileUpdate") // Only the loop writes it.
    protected void channelRead0(ChannelHandlerContext context, ByteBuf bytes) {
      assertThat(bytes).isEqualTo(expected.readSlice(bytes.readableBytes()));
      if (!expected.isReadable()) {
        echoes++;
        byte[] message = new byte[1 + random.nextInt(1 << random.nextInt(21))];
        random.nextBytes(message);
        expected = wrappedBuffer(message);
        Runnable send = () -> context.writeAndFlush(wrappedBuffer(message), context.voidPromise());
        context.executor().schedule(send, 5, TimeUnit.MILLISECONDS);
      }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
      failures.add(new AssertionError("The healthy client's channel has closed."));
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
      failures.add(cause);
    }
  }
}
