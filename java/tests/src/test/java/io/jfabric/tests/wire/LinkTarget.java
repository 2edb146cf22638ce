package io.jfabric.tests.wire;

import static io.jfabric.tests.wire.MockPeer.NOTHING;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.jfabric.Access;
import io.jfabric.ActiveMessage;
import io.jfabric.ByteStream;
import io.jfabric.Endpoint;
import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.Worker;
import io.jfabric.testkit.MemoryNetwork;
import io.jfabric.tests.fuzz.Target;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Polling;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;

/**
 * A mock peer mixes sound frames with damaged ones, while the worker uses the connection. No poll
 * may throw, no byte outside a buffer may change, every request must end, no memory may stay held,
 * and a second connection must carry on. Each input is a list of choices.
 */
public final class LinkTarget implements Target {
  private static final int FRAMES = 80;
  private static final int GUARD = 64;
  private static final int ROOM = 30_000;
  private static final long[] EDGES = {
    0, 1, -1, 7, 255, 256, 8192, 0xffff, 0x10000, Integer.MAX_VALUE, Long.MAX_VALUE, Long.MIN_VALUE
  };

  final Map<String, Integer> outcomes = new TreeMap<>();

  @Override
  public List<byte[]> samples() {
    return List.of(choices(1), choices(3));
  }

  @Override
  public List<byte[]> wrecks() {
    List<byte[]> wrecks = new ArrayList<>();
    for (int seed = 1; seed <= 12; seed++) {
      byte[] choices = Pattern.bytes(2500, seed);
      choices[1] = 5; // A third of all frames.
      wrecks.add(choices);
    }
    return wrecks;
  }

  @Override
  public int rounds() {
    return 60;
  }

  @Override
  public boolean accepts(byte[] input) {
    outcomes.clear();
    Random choices = new Choices(input);
    run(choices.nextInt(256), choices);
    return outcomes.containsKey("survived");
  }

  void run(int seed, Random random) {
    MemoryNetwork network = MemoryNetwork.setup(seed).nativeActiveMessages(seed % 3 == 0).create();
    Fabric.Builder builder =
        network
            .builder()
            .set(Option.DEVICE, "shared")
            .set(Option.CLOSE_TIMEOUT, Duration.ZERO)
            .set(Option.POOL_SLAB_SIZE, 256L << 10);
    try {
      try (Fabric fabric = builder.open()) {
        try (Worker worker = fabric.newWorker();
            MockPeer mock = new MockPeer(worker)) {
          new Round(mock.greet(), random).play();
        }
        // The connection may linger for the mock, which never confirms.
        network.cut(fabric, fabric);
        Polling.until(() -> fabric.memoryStats().heldBytes() == 0);
      }
      // An offer whose key or range was damaged makes the worker ask for what the mock lacks.
      assertThat(network.violations())
          .allMatch(
              breach -> breach.startsWith("shared/bare: GET") || breach.contains("malformed key"));
      assertThat(catchThrowable(network::close) == null).isEqualTo(network.violations().isEmpty());
    } catch (RuntimeException | AssertionError failed) {
      throw new AssertionError("With seed " + seed + ": " + failed, failed);
    }
  }

  private void saw(String outcome) {
    outcomes.merge(outcome, 1, Integer::sum);
  }

  /** The network's seed, a sixth of all frames damaged, and choices that hit none of those. */
  private static byte[] choices(int seed) {
    byte[] choices = Pattern.bytes(2500, seed);
    for (int at = 0; at < choices.length; at++) {
      choices[at] += (choices[at] & 0xff) % 100 < 16 ? 20 : 0;
    }
    choices[0] = (byte) seed;
    choices[1] = 4;
    return choices;
  }

  /** Takes each choice from the input, so that a change of one byte changes one choice. */
  @SuppressWarnings("serial")
  private static final class Choices extends Random {
    private final transient ByteBuffer input;

    Choices(byte[] input) {
      super(0);
      this.input = ByteBuffer.wrap(input);
    }

    @Override
    public int nextInt(int bound) {
      if (input.remaining() < Short.BYTES) {
        return super.nextInt(bound);
      }
      return (bound <= 256 ? input.get() & 0xff : input.getChar()) % bound;
    }

    @Override
    public boolean nextBoolean() {
      return nextInt(2) == 0;
    }
  }

  /** One connection's life. */
  private final class Round {
    private final MockPeer mock;
    private final Random random;
    private final Worker worker;
    private final int damagePercent;
    private final List<Request> requests = new ArrayList<>();
    private final List<Region> guarded = new ArrayList<>();
    private final List<ActiveMessage> kept = new ArrayList<>();
    private long streamed;

    Round(MockPeer mock, Random random) {
      this.mock = mock;
      this.random = random;
      worker = mock.worker;
      damagePercent = 1 << random.nextInt(6);
    }

    void play() {
      Endpoint bystander = worker.connect(worker.address());
      worker.onActiveMessage(1, this::handle);
      for (int frame = 0; frame < FRAMES && mock.losses.isEmpty(); frame++) {
        sendFrame();
        useConnection();
        for (int polls = random.nextInt(4); polls > 0; polls--) {
          mock.bare.poll();
          worker.poll();
        }
      }

      Region echo = worker.fabric().allocate(ROOM);
      bystander.stream().send(Pattern.fill(guardedRegion().slice(GUARD, ROOM), 1));
      mock.pollUntil(bystander.stream().receiveAll(echo)::isFinished);
      Pattern.assertHolds(echo, 1);

      String loss = mock.losses.isEmpty() ? "survived" : mock.losses.get(0).getMessage();
      List.of(
              "survived",
              "damaged frame",
              "never sent",
              "out of sequence",
              "beyond its credit",
              "wrong place",
              "cannot exist")
          .stream()
          .filter(loss::contains)
          .forEach(LinkTarget.this::saw);
      kept.forEach(this::take);
      mock.endpoint.abort();
      mock.pollUntil(() -> requests.stream().allMatch(Request::isFinished));
      assertThat(worker.stats().callbackFailures()).isZero();
      assertThat(worker.stats().endpoints()).isOne();
      for (Region region : guarded) {
        Pattern.assertAll(region.slice(0, GUARD), (byte) 0);
        Pattern.assertAll(region.slice(GUARD + ROOM, GUARD), (byte) 0);
        region.close();
      }
    }

    private void sendFrame() {
      boolean offered = random.nextInt(4) == 0;
      int length = offered ? 1 + random.nextInt(12_000) : random.nextInt(1 << random.nextInt(13));
      int id = random.nextInt(8) == 0 ? random.nextInt(1023) : 1;
      byte[] header = Pattern.bytes(random.nextInt(40), 1);
      int choice = random.nextInt(10);
      if (choice < 4 && streamed + length < 0x10000 && length > 0) {
        id = Bytes.LINK_ID;
        header = Bytes.linkHeader(Bytes.STREAM_DATA, mock.workersLink, streamed);
        streamed += length;
      } else if (choice < 6) {
        int[] harmless = {
          Bytes.INTRODUCE, Bytes.CLOSED, Bytes.REVOKE, Bytes.RELEASED, Bytes.STREAM_CREDIT
        };
        int type = isDamaged() ? random.nextInt(20) : harmless[random.nextInt(harmless.length)];
        long value =
            isDamaged() ? edge() : random.nextInt(type == Bytes.STREAM_CREDIT ? 1 << 18 : 4);
        id = Bytes.LINK_ID;
        header = Bytes.linkHeader(type, mock.workersLink, value);
      }
      header = isDamaged() ? damage(header) : header;

      if (mock.bare.hasRing()) {
        byte[] frame =
            choice == 9
                ? mock.notice(Bytes.FETCHED + random.nextInt(2), random.nextInt(4))
                : offered
                    ? mock.offerFrame(id, header, mock.bare.source(0), length)
                    : mock.inlineFrame(id, header, new byte[length]);
        mock.bare.sendUntagged(isDamaged() ? damage(frame) : frame);
      } else if (offered) {
        mock.offer(id, header, 0, length);
      } else {
        mock.send(id, header, new byte[length]);
      }
    }

    private void useConnection() {
      ByteStream stream = mock.endpoint.stream();
      int choice = random.nextInt(20);
      if (choice >= 5) {
        return;
      }
      Region region = guardedRegion();
      long length = 1 + random.nextInt(ROOM);
      requests.add(
          switch (choice) {
            case 0 -> stream.send(region.slice(GUARD, length));
            case 1 -> mock.endpoint.sendActiveMessage(1, NOTHING, region.slice(GUARD, length));
            case 2 -> region.grant(mock.endpoint, Access.READ).revoke();
            case 3 -> stream.receiveAll(region.slice(GUARD + ROOM - length, length));
            default ->
                stream
                    .receive(region.slice(GUARD + ROOM - length, length))
                    .onComplete(read -> saw(read.length() > 0 ? "stream read" : "no bytes"));
          });
    }

    private void handle(ActiveMessage message) {
      if (random.nextInt(4) == 0) {
        kept.add(message.keep());
        saw("kept");
      } else {
        take(message);
      }
    }

    private void take(ActiveMessage message) {
      try (message) {
        assertThat(message.header().toByteArray()).hasSizeLessThan(BarePort.CELL);
        assertThat(message.sender()).isSameAs(mock.endpoint);
        long length = message.length();
        if (length <= ROOM && random.nextBoolean()) {
          saw(message.isInline() ? "copied" : "fetched");
          requests.add(message.receive(guardedRegion().slice(GUARD + ROOM - length, length)));
        }
      }
    }

    private Region guardedRegion() {
      Region region = worker.fabric().allocate(ROOM + 2 * GUARD);
      region.fill((byte) 0);
      guarded.add(region);
      return region;
    }

    private boolean isDamaged() {
      return random.nextInt(100) < damagePercent;
    }

    private long edge() {
      return EDGES[random.nextInt(EDGES.length)];
    }

    /** Cuts, lengthens, or changes a bit or a field among the first bytes, where the fields are. */
    private byte[] damage(byte[] bytes) {
      int fields = Math.min(bytes.length, 80);
      int how = fields < Long.BYTES ? 0 : random.nextInt(5);
      if (how == 0) {
        return Arrays.copyOf(bytes, random.nextInt(fields + 16));
      }
      ByteBuffer damaged = Bytes.reading(bytes.clone());
      switch (how) {
        case 1 -> damaged.putShort(random.nextInt(fields / 2) * 2, (short) edge());
        case 2 -> damaged.putLong(random.nextInt(fields / 8) * 8, edge());
        default -> damaged.array()[random.nextInt(fields)] ^= (byte) (1 << random.nextInt(8));
      }
      return damaged.array();
    }
  }
}
