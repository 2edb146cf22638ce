package io.jfabric.ucx;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Option;
import io.jfabric.spi.AtomicKind;
import io.jfabric.spi.Buffers;
import io.jfabric.spi.Events;
import io.jfabric.spi.Port;
import io.jfabric.spi.Probed;
import io.jfabric.spi.Registration;
import io.jfabric.spi.Status;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * UCX answers many a broken connection with {@code abort()}. This breaks one under random traffic,
 * in every way that the engine can. {@code -Djfabric.test.seeds=FIRST-LAST} runs other seeds, and
 * names each before it starts.
 */
class BrokenConnectionTest {
  /** On UCX 1.22, the last two close an endpoint in the middle of a flush. */
  private static final String QUICK_SEEDS = "1-25,104,204";

  private static final int[] SIZES = {
    0, 8, 100, 2000, 8000, 9000, 40_000, 100_000, 300_000, 2 << 20
  };

  @ParameterizedTest
  @ValueSource(strings = {"tcp", "shm"})
  void everyOperationEndsExactlyOnceAndTheProcessLives(String kind) {
    String chosen = System.getProperty("jfabric.test.seeds");
    String usual = Boolean.getBoolean("jfabric.test.soak") ? "1-300" : QUICK_SEEDS;
    int done = 0;
    int failed = 0;
    for (int seed : seeds(chosen == null ? usual : chosen)) {
      if (chosen != null) {
        System.err.println(kind + ", seed " + seed);
      }
      for (RawPort.Ending ending : play(kind, new Random(seed))) {
        done += ending.status() == Status.DONE ? 1 : 0;
        failed += ending.status() < 0 ? 1 : 0;
      }
    }
    assertThat(done).isPositive();
    assertThat(failed).isPositive();
  }

  /**
   * The keepalive is always due, and runs in one poll of 32; so some callers fall into that one.
   */
  @Test
  void keepaliveSurvivesCallersThatAreGoneBeforeTheyAreHeard() {
    Map<Option<?>, Object> options = Map.of(Option.LIVENESS_TIMEOUT, Duration.ofMillis(4));
    Random random = new Random(1);
    try (RawPort survivor = new RawPort("shm", options, false);
        RawPort friend = new RawPort("shm", options, false)) {
      Player player = new Player(survivor, friend, random);
      // Connections that come and go shuffle the order of the steps in UCX's progress.
      for (int round = 0; round < 600; round++) {
        if (player.peer == Events.NO_PEER && random.nextInt(4) == 0) {
          player.meet(survivor.port.connect(friend.port.address()));
          player.greet();
        } else if (random.nextInt(4) == 0) {
          player.disconnect();
        }
        callAndVanish(friend, survivor, 1 + random.nextInt(8));
      }

      player.disconnect();
      player.meet(survivor.port.connect(friend.port.address()));
      player.greet();
    }
  }

  private static void callAndVanish(RawPort home, RawPort called, int polls) {
    Port caller = home.domain.openPort("caller", 16);
    caller.sendMatched(1L << 32, caller.connect(called.port.address()), home.at, 8, home.memory, 1);
    caller.close();
    for (int poll = 0; poll < polls; poll++) {
      called.poll();
    }
    home.poll();
  }

  private static int[] seeds(String ranges) {
    return Arrays.stream(ranges.split(",", -1))
        .map(range -> range.split("-", -1))
        .flatMapToInt(
            ends ->
                IntStream.rangeClosed(
                    Integer.parseInt(ends[0]), Integer.parseInt(ends[ends.length - 1])))
        .toArray();
  }

  private static List<RawPort.Ending> play(String kind, Random random) {
    Map<Option<?>, Object> options =
        Map.of(
            Option.CONNECT_TIMEOUT,
            Duration.ofMillis(200),
            Option.LIVENESS_TIMEOUT,
            Duration.ofMillis(400));
    try (RawPort first = new RawPort(kind, options, random.nextBoolean());
        RawPort second = new RawPort(kind, options, random.nextBoolean())) {
      Player leaver = new Player(first, second, random);
      Player survivor = new Player(second, first, random);
      Player caller = random.nextBoolean() ? leaver : survivor;
      connect(caller, caller == leaver ? survivor : leaver, kind, random);
      for (int steps = random.nextInt(120); steps > 0; steps--) {
        (random.nextBoolean() ? leaver : survivor).step();
      }
      boolean disconnects = random.nextBoolean();
      if (disconnects) {
        leaver.sever();
      }
      if (!disconnects || random.nextBoolean()) {
        first.closePort();
      }
      for (int steps = random.nextInt(60); steps > 0; steps--) {
        survivor.step();
        first.poll();
      }
      survivor.sever();
      // A receive that has matched cannot be cancelled, and must end all the same.
      survivor.receives.forEach(survivor.port::cancel);
      RawPort.pollUntil(second.pending::isEmpty, first, second);
      return List.copyOf(second.ended.values());
    }
  }

  /** Both ways, one way, or by socket address; and with or without waiting for the handshake. */
  private static void connect(Player caller, Player called, String kind, Random random) {
    int way = random.nextInt(kind.equals("tcp") ? 4 : 3);
    if (way == 3) {
      InetSocketAddress listener = called.station.listen();
      caller.meet(caller.port.connect(listener));
      RawPort.pollUntil(() -> !called.station.clients.isEmpty(), caller.station, called.station);
      called.meet(called.station.clients.get(0));
    } else {
      caller.meet(caller.port.connect(called.port.address()));
      if (way > 0) {
        called.meet(called.port.connect(caller.port.address()));
      }
    }
    if (random.nextInt(3) > 0) {
      caller.greet();
      called.greet();
    }
  }

  private static final class Player {
    final List<Long> receives = new ArrayList<>();
    final RawPort station;
    final RawPort other;
    final Port port;
    final Registration memory;
    final Random random;
    final long at;
    final long remote;
    final byte[] packedKey;
    long peer = Events.NO_PEER;
    long key;

    Player(RawPort station, RawPort other, Random random) {
      this.station = station;
      this.other = other;
      this.random = random;
      port = station.port;
      memory = station.memory;
      at = station.at;
      remote = other.at;
      packedKey = other.port.exportKey(other.memory, remote).key();
    }

    void meet(long connected) {
      peer = connected;
      key = port.importKey(peer, packedKey);
    }

    void greet() {
      if (peer != Events.NO_PEER) {
        long receive =
            other.submit(t -> other.port.receiveTagged(t, remote, 8, other.memory, 9, -1));
        station.insist(t -> port.sendTagged(t, peer, at, 8, memory, 9), other);
        assertThat(other.await(receive, station).length()).isEqualTo(8);
      }
    }

    void disconnect() {
      if (peer != Events.NO_PEER) {
        port.releaseKey(key);
        port.disconnect(peer);
        peer = Events.NO_PEER;
      }
      describe();
    }

    void sever() {
      if (peer != Events.NO_PEER) {
        port.releaseKey(key);
        station.submit(token -> port.sever(token, peer));
        peer = Events.NO_PEER;
      }
      describe();
    }

    void step() {
      int size = SIZES[random.nextInt(SIZES.length)];
      switch (random.nextInt(8)) {
        case 0, 1, 2 -> send(random.nextInt(11), size);
        case 3 -> receive(size);
        case 4 -> takeActiveMessage();
        case 5 -> describe();
        default -> station.poll();
      }
    }

    private void send(int kind, int size) {
      if (peer != Events.NO_PEER) {
        station.submit(next -> send(next, kind, size));
      }
    }

    private int send(long token, int kind, int size) {
      int some = Math.max(size, 1);
      return switch (kind) {
        case 0 -> port.sendTagged(token, peer, at, size, memory, 1);
        case 1 -> port.sendMatched(token, peer, at, size, memory, 1);
        case 2 -> port.sendTagged(token, peer, parts(some), 1);
        case 3 -> port.sendActive(token, peer, 5, at, 16, at, size, memory, size > 8192);
        case 4, 5 -> port.put(token, peer, at, some, memory, remote, key);
        case 6 -> port.get(token, peer, at, some, memory, remote, key);
        case 7 ->
            port.atomic(
                token, peer, AtomicKind.ADD, 8, random.nextBoolean(), at, memory, remote, key);
        case 8 -> port.flush(token, peer);
        case 9 -> port.sendStream(token, peer, at, size, memory);
        default -> port.receiveStream(token, peer, at, some, memory, random.nextBoolean());
      };
    }

    private void receive(int size) {
      switch (random.nextInt(5)) {
        case 0 -> {
          Probed found = port.probe(1, -1);
          if (found != null && random.nextBoolean()) {
            station.submit(token -> port.receiveProbed(token, found.handle(), at, size, memory));
          }
        }
        case 1 -> {
          if (!receives.isEmpty()) {
            port.cancel(receives.remove(random.nextInt(receives.size())));
          }
        }
        case 2 -> receives.add(station.submit(t -> port.receiveTagged(t, parts(size + 1), 1, -1)));
        default ->
            receives.add(station.submit(t -> port.receiveTagged(t, at, size, memory, 1, -1)));
      }
    }

    private void takeActiveMessage() {
      station.messages.removeIf(message -> !message.rendezvous());
      if (station.messages.isEmpty()) {
        return;
      }
      RawPort.Message message = station.messages.remove(0);
      if (random.nextBoolean()) {
        port.declineActive(message.data());
      } else {
        station.submit(t -> port.receiveActive(t, message.data(), at, message.length(), memory));
      }
    }

    private void describe() {
      station.pending.forEach(port::describeOperation);
      if (peer != Events.NO_PEER) {
        assertThat(port.describePeer(peer)).isNotEmpty();
      }
    }

    private Buffers parts(int size) {
      Buffers parts = new Buffers(2);
      parts.addresses[0] = at;
      parts.lengths[0] = 3;
      parts.addresses[1] = at + 64;
      parts.lengths[1] = size;
      Arrays.fill(parts.registrations, memory);
      return parts;
    }
  }
}
