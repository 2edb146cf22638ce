package io.jfabric.tests.messaging;

import io.jfabric.Access;
import io.jfabric.Fabric;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.WorkerStats;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Self;
import io.jfabric.tests.harness.Setup;
import io.jfabric.tests.harness.Suite;
import io.jfabric.zerocopy.Descriptor;
import io.jfabric.zerocopy.ZeroCopy;
import java.io.Serializable;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import javax.management.JMException;
import javax.management.ObjectName;
import org.jspecify.annotations.Nullable;

/** The server of {@link MessengerChurnTest}, alone in its JVM. It checks all that it receives. */
final class ChurnServer {
  /** A request that is answered with its own bytes. */
  static final int ECHO = 1;

  /** A message or a parcel that holds {@link #FILL} alone. */
  static final int DATA = 2;

  /** Asks the server to start one of each operation towards the sender. */
  static final int ENGAGE = 3;

  /** To a client: the grant of a descriptor. */
  static final int GRANT = 4;

  static final int LARGE = 400_000;
  static final byte FILL = 0x5a;

  private static final byte CANARY = 0x77;
  private static final int CANARIES = 16;

  private static @Nullable ChurnServer running;

  private final Fabric fabric;
  private final Messenger messenger;
  private final ZeroCopy zeroCopy;
  private final Region source;

  /** Buffers whose receives have failed, and which must stay as they were left. */
  private final ArrayDeque<Region> canaries = new ArrayDeque<>();

  private final ConcurrentLinkedQueue<Runnable> asked = new ConcurrentLinkedQueue<>();
  private final List<String> faults = new ArrayList<>();
  private int engaged;
  private int failedReceives;

  /** Where the server listens, and the keys of the healthy client's window and the others'. */
  record Entrance(int port, long ownWindow, long sharedWindow) implements Serializable {}

  /** What must come back exactly. */
  record Holdings(
      long peers,
      long endpoints,
      long operations,
      long quarantined,
      long heldBytes,
      long frameBuffers,
      long latePieces,
      long transfers)
      implements Serializable {}

  record Usage(long regions, int descriptors, long heapBytes, long residentBytes)
      implements Serializable {}

  record Outcome(int engaged, int failedReceives, List<String> faults) implements Serializable {}

  private ChurnServer(Setup setup) {
    fabric = setup.open();
    messenger = Messenger.over(List.of(fabric));
    zeroCopy = ZeroCopy.of(messenger);
    source = filled(messenger, LARGE);
    messenger.onPeer(peer -> peer.onLost(why -> peer.close()));
    messenger.onMessage(ECHO, request -> request.reply(request.payload()));
    messenger.onMessage(DATA, message -> check(message.payload(), FILL));
    messenger.onMessage(ENGAGE, message -> engage(message.sender()));
    zeroCopy.onParcel(DATA, parcel -> parcel.attachments().forEach(each -> check(each, FILL)));
  }

  static Region filled(Messenger owner, long bytes) {
    Region region = owner.allocate(bytes);
    region.fill(FILL);
    return region;
  }

  static Entrance start(Setup setup) {
    ChurnServer server = new ChurnServer(setup);
    running = server;
    Messenger messenger = server.messenger;
    Entrance entrance =
        new Entrance(
            messenger.listen(Rig.ANY_PORT).getPort(),
            messenger.expose(Duo.zeros(messenger, LARGE + 8), Access.READ_WRITE).key(),
            messenger.expose(Duo.zeros(messenger, LARGE + 8), Access.READ_WRITE).key());
    Thread thread = new Thread(server::serve, "server");
    thread.setDaemon(true);
    messenger.handOver(thread);
    thread.start();
    return entrance;
  }

  static Holdings holdings() {
    return ask(ChurnServer::count);
  }

  static String describe() {
    return ask(server -> server.messenger.describe() + "\n" + server.fabric.workerStats());
  }

  static Outcome outcome() {
    return ask(
        server -> new Outcome(server.engaged, server.failedReceives, List.copyOf(server.faults)));
  }

  static Usage usage() throws JMException {
    // The histogram counts live objects alone.
    Object histogram =
        ManagementFactory.getPlatformMBeanServer()
            .invoke(
                new ObjectName("com.sun.management:type=DiagnosticCommand"),
                "gcClassHistogram",
                new Object[] {new String[0]},
                new String[] {String[].class.getName()});
    String text = histogram.toString().strip();
    long heap = Long.parseLong(text.substring(text.lastIndexOf(' ') + 1));
    return new Usage(ask(ChurnServer::regions), Self.descriptors(), heap, Self.residentBytes());
  }

  private static <T> T ask(Function<ChurnServer, T> question) {
    ChurnServer server = Objects.requireNonNull(running);
    CompletableFuture<T> answer = new CompletableFuture<>();
    server.asked.add(() -> answer.complete(question.apply(server)));
    server.messenger.wakeUp();
    return answer.orTimeout(Suite.patience().toSeconds(), TimeUnit.SECONDS).join();
  }

  private void serve() {
    while (!Thread.currentThread().isInterrupted()) {
      messenger.waitForEvent(Duration.ofSeconds(1));
      for (Runnable next = asked.poll(); next != null; next = asked.poll()) {
        next.run();
      }
    }
  }

  private Holdings count() {
    while (!canaries.isEmpty()) {
      releaseCanary();
    }
    WorkerStats stats = fabric.workerStats();
    return new Holdings(
        messenger.peers().size(),
        stats.endpoints(),
        stats.pending(),
        stats.quarantined(),
        fabric.memoryStats().heldBytes(),
        described("(\\d+) buffers of") - described("(\\d+) free"),
        described("(\\d+) late pieces"),
        zeroCopy.pending());
  }

  /** But for the messenger's pool, which keeps the size of its busiest moment. */
  private long regions() {
    long slabs = described("(\\d+) buffers of") / fabric.option(MessengerOptions.POOL_STEP);
    return fabric.memoryStats().openRegions() - slabs;
  }

  private long described(String figure) {
    return Long.parseLong(messenger.describe().replaceAll("(?s).* " + figure + ".*", "$1"));
  }

  private void engage(Peer client) {
    engaged++;
    Region tagged = messenger.allocate(LARGE);
    client.receive(tagged, 1).onComplete(receive -> received(receive, tagged));
    Region streamed = messenger.allocate(LARGE);
    client.stream().receiveAll(streamed).onComplete(receive -> received(receive, streamed));
    Region lent = filled(messenger, LARGE);
    Descriptor descriptor = zeroCopy.descriptor(lent).onTransfer(ended -> lent.close()).create();
    client.sendMessage(GRANT, descriptor.grant(client, Access.READ));
    client.send(source, 1);
    client.stream().send(source);
    zeroCopy.send(client, DATA, new byte[0], List.of(source));
  }

  private void received(Operation receive, Region buffer) {
    if (receive.failure() == null) {
      check(buffer, FILL);
      buffer.close();
      return;
    }
    failedReceives++;
    buffer.fill(CANARY);
    canaries.add(buffer);
    if (canaries.size() > CANARIES) {
      releaseCanary();
    }
  }

  private void releaseCanary() {
    try (Region oldest = canaries.remove()) {
      check(oldest, CANARY);
    }
  }

  private void check(Slice bytes, byte expected) {
    try {
      Pattern.assertAll(bytes, expected);
    } catch (AssertionError wrong) {
      faults.add(String.valueOf(wrong.getMessage()));
    }
  }
}
