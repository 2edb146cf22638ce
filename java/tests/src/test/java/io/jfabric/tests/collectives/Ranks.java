package io.jfabric.tests.collectives;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.collectives.Algorithm;
import io.jfabric.collectives.Collective;
import io.jfabric.collectives.Group;
import io.jfabric.collectives.GroupException;
import io.jfabric.collectives.GroupOptions;
import io.jfabric.collectives.Layout;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Setup;
import io.jfabric.tests.harness.Suite;
import io.jfabric.tests.messaging.Duo;
import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;

/** Runs one part on every rank of a group, on threads or in JVMs. */
final class Ranks {
  /** What each rank does. It captures only values. */
  @FunctionalInterface
  interface Part extends Serializable {
    void play(Group group) throws Exception;
  }

  private final Rig rig;
  private final List<Setup> setups = new ArrayList<>();
  private String rendezvous;

  /** Each letter is a rank, and names its host; capitals stand in a second rack. */
  Ranks(Rig rig, String hosts) {
    this.rig = rig;
    rendezvous = "file:" + rig.newFolder().resolve("rendezvous");
    for (char host : hosts.toCharArray()) {
      setups.add(
          rig.setup()
              .with(GroupOptions.HOST, host == '?' ? "" : String.valueOf(host))
              .with(GroupOptions.RACK, Character.isUpperCase(host) ? "upper" : "lower")
              .with(GroupOptions.JOIN_TIMEOUT, Suite.patience().multipliedBy(3))
              .with(Option.WAIT_SPIN_TIME, Duration.ZERO));
    }
  }

  /** Thresholds so low that a few kilobytes cross them all. */
  static Rig withSmallThresholds(Rig rig) {
    return rig.set(GroupOptions.BROADCAST_EAGER_LIMIT, 1000L)
        .set(GroupOptions.BROADCAST_FRAGMENT_SIZE, 1024L)
        .set(GroupOptions.BROADCAST_ZERO_COPY_FROM, 8192L)
        .set(GroupOptions.BROADCAST_ZERO_COPY_FRAGMENT_SIZE, 8192L)
        .set(MessengerOptions.RENDEZVOUS_FROM, 8192L)
        .set(GroupOptions.FRAGMENT_SIZE, 4096L)
        .set(GroupOptions.BROADCAST_DEPTH, 2);
  }

  Ranks meetAt(String address) {
    rendezvous = address;
    return this;
  }

  <T> Ranks set(int rank, Option<T> option, T value) {
    setups.set(rank, setups.get(rank).with(option, value));
    return this;
  }

  void onThreads(Part part) {
    awaitAll(
        IntStream.range(0, setups.size()).mapToObj(rank -> onThread(task(rank, part))).toList());
  }

  void inJvms(Part part) {
    awaitAll(
        IntStream.range(0, setups.size())
            .mapToObj(rank -> rig.sharedJvm().start(task(rank, part)))
            .toList());
  }

  /** One rank's whole life. */
  Jvm.Task<Boolean> task(int rank, Part part) {
    Setup setup = setups.get(rank);
    int size = setups.size();
    String place = rendezvous;
    return () -> {
      try (Fabric fabric = setup.open();
          Messenger messenger = Messenger.over(List.of(fabric));
          Group group = Group.join(messenger, rank, size, place)) {
        part.play(group);
      }
      return true;
    };
  }

  static <T> CompletableFuture<T> onThread(Jvm.Task<T> task) {
    CompletableFuture<T> result = new CompletableFuture<>();
    Thread thread =
        new Thread(
            () -> {
              try {
                result.complete(task.call());
              } catch (Exception | Error failed) {
                result.completeExceptionally(failed);
              }
            },
            "rank");
    thread.setDaemon(true);
    thread.start();
    return result;
  }

  /** Fails with every rank's failure, those that only follow from another's last. */
  static void awaitAll(List<? extends CompletableFuture<?>> ranks) {
    List<Throwable> failures =
        ranks.stream()
            .map(rank -> rank.handle((result, failure) -> failure).join())
            .filter(Objects::nonNull)
            .sorted(
                Comparator.comparing(each -> each.toString().matches("(?s).*has (left|closed).*")))
            .toList();
    if (!failures.isEmpty()) {
      AssertionError all = new AssertionError("A rank failed: " + failures.get(0), failures.get(0));
      failures.stream().skip(1).forEach(all::addSuppressed);
      throw all;
    }
  }

  /** A pattern on the root, and zeros elsewhere. */
  static Region data(Group group, int root, long size, long seed) {
    return group.rank() == root
        ? Duo.pattern(group.messenger(), size, seed)
        : Duo.zeros(group.messenger(), size);
  }

  /** Broadcasts a pattern, and checks it and the bytes behind it. */
  static Collective verify(Group group, int root, long size, Algorithm algorithm) {
    long seed = 31 * size + root;
    try (Region memory = data(group, root, size + Long.BYTES, seed)) {
      memory.putLong(size, group.rank());
      Slice data = memory.slice(0, size);
      Collective done = group.startBroadcast(Layout.of(data), root, algorithm).await();
      Pattern.assertHolds(data, seed);
      assertThat(memory.getLong(size)).isEqualTo(group.rank());
      return done;
    }
  }

  static void until(Group group, BooleanSupplier condition) {
    long end = System.nanoTime() + Suite.patience().toNanos();
    while (!condition.getAsBoolean()) {
      assertThat(System.nanoTime() - end).as("time left").isNegative();
      group.waitForEvent(Duration.ofMillis(5));
    }
  }

  static void assertBlames(int rank, String why, Runnable call) {
    assertThatThrownBy(call::run)
        .hasMessageContaining("Rank " + rank)
        .hasMessageContaining(why)
        .isInstanceOfSatisfying(
            GroupException.class, failure -> assertThat(failure.ranks()).containsExactly(rank));
  }
}
