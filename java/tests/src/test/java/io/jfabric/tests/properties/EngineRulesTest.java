package io.jfabric.tests.properties;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.jfabric.Access;
import io.jfabric.Atomic;
import io.jfabric.Capability;
import io.jfabric.Endpoint;
import io.jfabric.Fabric;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Worker;
import io.jfabric.testkit.MemoryNetwork;
import io.jfabric.tests.harness.Suite;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.stream.LongStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * Holds the engine to its rules under random submits, cancels, deadlines, failures and closes.
 *
 * <ol>
 *   <li>One completion, from a poll of its own worker: {@link Op} and {@link Ledger}.
 *   <li>Memory outlives its use: {@link Buffer}, the canaries of {@link Node}, and the network.
 *   <li>Misuse throws at the call: {@link Trouble}.
 *   <li>Queues are bounded: {@link Simulation} and {@link StreamLoad}.
 *   <li>Nothing waits for ever: the calm at the end of a {@link Simulation}.
 *   <li>Order: each {@link Load}.
 *   <li>Tags and masks: {@link TaggedLoad}, and a test here.
 *   <li>Honest capabilities: a test here, and the network.
 *   <li>One family of errors: {@link Op}, and {@link CueTest}.
 * </ol>
 *
 * <p>{@code -Djfabric.test.seed=N} runs one seed, and {@code -Djfabric.test.seeds=N} that many.
 */
@Timeout(value = 30, unit = TimeUnit.MINUTES) // For soaks; each wait has its own deadline.
class EngineRulesTest {
  private static final List<String> OPERATIONS =
      List.of(
          "send",
          "receive",
          "put",
          "get",
          "put-list",
          "get-list",
          "fetch-add",
          "flush",
          "fence",
          "stream-send",
          "stream-receive",
          "active-send",
          "active-receive");

  /** Callbacks throw and peers are lost on purpose here, thousands of times. */
  private final Logger log = Logger.getLogger("io.jfabric");

  private final Map<String, Integer> outcomes = new TreeMap<>();

  @BeforeEach
  void muteTheLog() {
    log.setLevel(Level.OFF);
  }

  @AfterEach
  void restoreTheLog() {
    log.setLevel(null);
  }

  @Test
  void rulesHoldUnderCancelsDeadlinesAndDelays() {
    if (simulate(Simulation.Weather.FAIR, 150)) {
      OPERATIONS.forEach(name -> assertThat(outcomes).containsKey(name + " DONE"));
      assertThat(outcomes)
          .containsKeys("back pressure", "buffer held", "denied", "kept", "misuse", "revoke DONE")
          .containsKeys("CancelledException", "TimedOutException", "TruncatedException");
    }
  }

  @Test
  void rulesHoldUnderFailuresAndCloses() {
    if (simulate(Simulation.Weather.STORMY, 250)) {
      OPERATIONS.forEach(
          name -> assertThat(outcomes).containsKeys(name + " FAILED", name + " CANCELLED"));
      assertThat(outcomes).containsKeys("FabricException", "PeerLostException", "revoke FAILED");
    }
  }

  @Test
  void rulesHoldUnderFailuresAndClosesWithControlConnections() {
    simulate(Simulation.Weather.STORMY_WITH_LISTENERS, 60);
  }

  @Test
  void everyTagWithinTheTransportsBitsIsCarriedAndEveryOtherIsRefused() {
    Random random = new Random(7);
    for (int bits : new int[] {1, 31, 32, 48, 63}) {
      try (MemoryNetwork network = MemoryNetwork.setup(bits).tagBits(bits).create();
          Fabric fabric = network.builder().open()) {
        Worker worker = fabric.newWorker();
        Endpoint self = worker.connect(worker.address());
        for (int i = 0; i < 20; i++) {
          long tag = random.nextLong() >>> (Long.SIZE - bits);
          long beyond = tag | 1L << random.nextInt(bits, Long.SIZE);

          assertThatIllegalArgumentException().isThrownBy(() -> self.send(new byte[0], beyond));
          assertThatIllegalArgumentException()
              .isThrownBy(() -> worker.receive(new byte[0], Match.tag(beyond)));
          self.send(new byte[0], tag);
          assertThat(worker.receive(new byte[0], Match.tag(tag)).await().tag()).isEqualTo(tag);
        }
      }
    }
  }

  @Test
  void operationThrowsExactlyWhenItsCapabilityIsMissing() {
    List<Capability> optional =
        List.of(Capability.TAG_MASK, Capability.MATCHED_SEND, Capability.PROBE, Capability.ATOMIC);
    for (int missing = 0; missing < 1 << optional.size(); missing++) {
      MemoryNetwork.Setup setup = MemoryNetwork.setup(missing);
      BitSet.valueOf(new long[] {missing}).stream().forEach(i -> setup.without(optional.get(i)));
      try (MemoryNetwork network = setup.create();
          Fabric fabric = network.builder().set(Option.CLOSE_TIMEOUT, Duration.ZERO).open()) {
        assertThat(fabric.transport().capabilities()).hasSize(8 - Integer.bitCount(missing));
        callsByCapability(fabric)
            .forEach(
                (capability, call) -> {
                  Throwable thrown = catchThrowable(call);
                  if (fabric.transport().capabilities().contains(capability)) {
                    assertThat(thrown).isNull();
                  } else {
                    assertThat(thrown)
                        .isInstanceOf(UnsupportedOperationException.class)
                        .hasMessageContaining(capability.name());
                  }
                });
      }
    }
  }

  private static Map<Capability, ThrowingCallable> callsByCapability(Fabric fabric) {
    Worker worker = fabric.newWorker();
    Endpoint self = worker.connect(worker.address());
    Region memory = fabric.allocate(64);
    RemoteRegion remote = self.remoteRegion(memory.grant(self, Access.READ_WRITE).toBytes());
    return Map.of(
        Capability.TAG_MASK, () -> worker.receive(new byte[8], Match.tag(1, 1)),
        Capability.MATCHED_SEND, () -> self.sendMatched(memory.slice(0, 0), 2),
        Capability.PROBE, () -> worker.probe(Match.tag(4)),
        Capability.ATOMIC, () -> self.atomicLong(Atomic.SWAP, remote, 0, 1).await(),
        Capability.NATIVE_STREAM, self::nativeStream,
        Capability.NATIVE_LISTENER,
            () -> worker.listenNative(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0)));
  }

  /** Returns whether it ran enough seeds to have seen every outcome. */
  private boolean simulate(Simulation.Weather weather, int quickSeeds) {
    Long single = Long.getLong("jfabric.test.seed");
    int seeds =
        Integer.getInteger(
            "jfabric.test.seeds", Suite.load(quickSeeds * (Suite.isSoak() ? 50 : 1)));
    LongStream all = single == null ? LongStream.rangeClosed(1, seeds) : LongStream.of(single);
    all.forEach(seed -> new Simulation(seed, weather, outcomes).run());
    return single == null && seeds >= quickSeeds;
  }
}
