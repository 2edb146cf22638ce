package io.jfabric.tests.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Access;
import io.jfabric.Fabric;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.messaging.Message;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.Rail;
import io.jfabric.messaging.TrafficStats;
import io.jfabric.messaging.Window;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Stopwatch;
import io.jfabric.tests.harness.Suite;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Transfers of one kind between two messengers with two rails, restarted at seeded points. */
final class Ordeal {
  private static final int LARGE = 70_000;
  private static final int SMALL = 200;
  private static final int MOST_AT_ONCE = Suite.isSoak() ? 40 : 8;
  private static final byte HANDED_BACK = 0x5a;

  /** What is transferred. */
  enum Kind {
    SMALL_MESSAGE,
    TAGGED,
    MATCHED,
    HANDLER,
    STREAM,
    PUT,
    GET
  }

  /** The protocol that 70 KB are forced into. */
  enum Protocol {
    EAGER("eager-limit=72K fragment-size=72K"),
    FRAGMENTS("fragment-size=32K"),
    SENT_PIECES("rendezvous.from=8K rendezvous.piece=16K rendezvous.mode=send"),
    PUT_PIECES("rendezvous.from=8K rendezvous.piece=16K rendezvous.mode=put");

    private final String options;

    Protocol(String options) {
      this.options = options;
    }

    Fabric.Builder force(Fabric.Builder builder) {
      for (String option : options.split(" ")) {
        builder.set("messenger." + option.split("=")[0], option.split("=")[1]);
      }
      return builder;
    }
  }

  private enum Point {
    QUEUED,
    IN_FLIGHT,
    BETWEEN_RAILS
  }

  private final Duo duo;
  private final List<Valve> valves;
  private final Protocol protocol;
  private final Kind kind;
  private final Random random;
  private final int size;
  private final Messenger sink;
  private final Region sources;
  private final Region targets;
  private final Window window;
  private final List<Operation> operations = new ArrayList<>();
  private final List<Integer> order = new ArrayList<>();
  private final Map<Point, Integer> hits = new TreeMap<>();
  private int started;
  private int checked;
  private int landed;

  /** The valves are those of {@code a}'s rails, then those of {@code b}'s. */
  Ordeal(Duo duo, List<Valve> valves, Protocol protocol, Kind kind, long seed) {
    this.duo = duo;
    this.protocol = protocol;
    this.kind = kind;
    random = new Random(seed);
    size = kind == Kind.SMALL_MESSAGE ? SMALL : LARGE;
    boolean pulls = kind == Kind.GET;
    this.valves = pulls ? valves.subList(0, 2) : valves.subList(2, 4);
    sink = pulls ? duo.a() : duo.b();
    sources = (pulls ? duo.b() : duo.a()).allocate(2L * MOST_AT_ONCE * size);
    targets = sink.allocate(sources.length());
    targets.fill(HANDED_BACK);
    window = duo.b().expose(pulls ? sources : targets, Access.READ_WRITE);
    duo.b().onMessage(1, this::handle);
  }

  /** Runs until so many transfers have ended, and a restart has hit at each point. */
  String run(int transfers) {
    TrafficStats before = duo.toA().stats();
    // Small messages keep to one rail.
    int points = kind == Kind.SMALL_MESSAGE ? 2 : 3;
    for (int round = 0; started < transfers || hits.size() < points; round++) {
      assertThat(round).as("rounds; the hits are " + hits).isLessThan(transfers + 300);
      duo.awaitRails(2);

      Point point = Point.values()[round % points];
      if (restartAt(point, 2 + random.nextInt(MOST_AT_ONCE - 1))) {
        hits.merge(point, 1, Integer::sum);
      }
      operations.forEach(duo::await);
      operations.clear();
      duo.await(duo.toB().flush());
      check();
    }
    duo.await(window.revoke());
    TrafficStats after = duo.toA().stats();
    assertThat(after.messagesReceived() - before.messagesReceived()).isEqualTo(started);
    assertThat(duo.toA().bufferedBytes()).isZero();
    assertThat(after.pieces() > before.pieces())
        .as("pieces were used")
        .isEqualTo(size == LARGE && protocol.name().endsWith("PIECES"));
    sources.close();
    targets.close();
    return "%s %s: %d transfers, restarts that hit: %s".formatted(protocol, kind, started, hits);
  }

  /** Starts some transfers and restarts them; true if that hit them at the point. */
  private boolean restartAt(Point point, int count) {
    if (point == Point.QUEUED) {
      duo.toB().restart();
      start(count);
      boolean queued = operations.stream().noneMatch(each -> each.isFinished() || each.restart());
      duo.toA().restart();
      return queued;
    }
    long retries = retries();
    boolean placed = true;
    if (point == Point.IN_FLIGHT) {
      start(count);
      for (int polls = random.nextInt(8); polls > 0; polls--) {
        (random.nextBoolean() ? duo.a() : duo.b()).poll();
      }
    } else {
      placed = letOneRailFinish(count);
    }
    boolean unfinished = !hasLanded();
    Operation chosen = operations.get(random.nextInt(operations.size()));
    if (random.nextBoolean() || !chosen.restart()) {
      (random.nextBoolean() ? duo.toA() : duo.toB()).restart();
    }
    valves.forEach(valve -> valve.shut = false);
    duo.await(duo.toB().flush());
    return placed && unfinished && retries() > retries;
  }

  /** Holds one rail back at the sink, until the other has delivered data. */
  private boolean letOneRailFinish(int count) {
    int held = random.nextInt(2);
    Rail open = sink.rails().get(1 - held);
    long enough = open.stats().bytesReceived() + 4096;
    valves.get(held).shut = true;
    start(count);
    // Nothing comes if the rail that is held carries the small frames.
    Stopwatch watch = new Stopwatch();
    duo.until(() -> open.stats().bytesReceived() > enough || watch.elapsed().toMillis() > 20);
    for (int polls = random.nextInt(20); polls > 0; polls--) {
      duo.a().poll();
      duo.b().poll();
    }
    return open.stats().bytesReceived() > enough;
  }

  private boolean hasLanded() {
    return operations.stream().allMatch(Operation::isFinished)
        && (kind != Kind.HANDLER || order.size() == started);
  }

  private void start(int count) {
    for (int left = count; left > 0; left--) {
      int index = started++;
      Slice source = Pattern.fill(slot(sources, index), index);
      Slice target = slot(targets, index);
      Peer peer = duo.toB();
      operations.add(
          switch (kind) {
            case SMALL_MESSAGE, TAGGED -> peer.send(source, 7);
            case MATCHED -> peer.sendMatched(source, 7);
            case HANDLER -> peer.sendMessage(1, source);
            case STREAM -> peer.stream().send(source);
            case PUT ->
                peer.put(source, window.key(), offset(index)).onComplete(put -> landed(index));
            case GET -> noting(peer.get(target, window.key(), offset(index)), index);
          });
      if (kind == Kind.STREAM) {
        operations.add(noting(duo.toA().stream().receiveAll(target), index));
      } else if (kind.compareTo(Kind.HANDLER) < 0) {
        operations.add(noting(duo.toA().receive(target, 7), index));
      }
    }
  }

  /** A put may be held at its source while a later one ends, but its bytes never land later. */
  private void landed(int index) {
    for (; landed <= index; landed++) {
      Pattern.assertHolds(slot(targets, landed), landed);
    }
    order.add(order.size());
  }

  private void handle(Message message) {
    slot(targets, order.size()).putBytes(0, message.payload(), 0, message.length());
    order.add(order.size());
  }

  /** A late write from a dropped connection would show in the slots that rest for a round. */
  private void check() {
    assertThat(order).isEqualTo(IntStream.range(0, started).boxed().toList());
    for (; checked < started; checked++) {
      Pattern.assertHolds(slot(targets, checked), checked);
      slot(targets, checked).fill(HANDED_BACK);
    }
    Pattern.assertAll(targets, HANDED_BACK);
  }

  private Operation noting(Operation operation, int index) {
    return operation.onComplete(done -> order.add(index));
  }

  private long retries() {
    return duo.toA().stats().retries() + duo.toB().stats().retries();
  }

  private long offset(int index) {
    return (long) (index % (2 * MOST_AT_ONCE)) * size;
  }

  private Slice slot(Region region, int index) {
    return region.slice(offset(index), size);
  }
}
