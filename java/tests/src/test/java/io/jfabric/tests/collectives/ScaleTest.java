package io.jfabric.tests.collectives;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Awaitable;
import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.collectives.Algorithm;
import io.jfabric.collectives.Collective;
import io.jfabric.collectives.Group;
import io.jfabric.collectives.GroupOptions;
import io.jfabric.collectives.Layout;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Operation;
import io.jfabric.testkit.MemoryNetwork;
import io.jfabric.tests.collectives.Case.Call;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** Many ranks on one thread, over a network that delays and reorders. Soaking goes up to 1,024. */
class ScaleTest {
  @OnTransports(once = true, seconds = 900)
  void roundsBytesAndConnectionsAreAsTheAlgorithmsPredict(Rig rig) {
    for (int size : Suite.isSoak() ? List.of(16, 50, 256, 1024) : List.of(16, 27)) {
      // Each has a group of its own, since the connections of both take over 20,000 descriptors.
      play(rig, size, ScaleTest::checkTheOthers);
      play(rig, size, ScaleTest::checkBroadcasts);
    }
  }

  private static void play(Rig rig, int size, Consumer<List<Group>> check) {
    String rendezvous = "file:" + rig.newFolder().resolve("rendezvous");
    try (MemoryNetwork network = MemoryNetwork.setup(size).maxDelayPolls(3).create();
        Fabric fabric = open(network)) {
      List<Group> ranks = join(fabric, size, rendezvous);
      try {
        check.accept(ranks);
      } finally {
        ranks.forEach(Group::abort);
        ranks.forEach(rank -> rank.messenger().peers().forEach(peer -> peer.abort()));
        ranks.forEach(rank -> rank.messenger().close());
      }
    }
  }

  private static void checkBroadcasts(List<Group> ranks) {
    int size = ranks.size();
    int rounds = 0;
    List<Integer> roots = List.of(0, size / 3, size - 1);
    for (int call = 0; call < roots.size(); call++) {
      int root = roots.get(call);
      Algorithm algorithm = Algorithm.values()[call + 1];
      List<Region> buffers =
          ranks.stream().map(rank -> Ranks.data(rank, root, 5000, root)).toList();
      long before = ranks.stream().mapToLong(ScaleTest::received).sum();
      List<Collective> all =
          ranks.stream()
              .map(
                  rank -> rank.startBroadcast(Layout.of(buffers.get(rank.rank())), root, algorithm))
              .toList();
      finish(ranks, all);
      buffers.forEach(buffer -> Pattern.assertHolds(buffer, root));
      buffers.forEach(Region::close);
      assertThat(ranks.stream().mapToLong(ScaleTest::received).sum() - before)
          .isEqualTo(5000L * (size - 1));
      rounds = Math.max(rounds, all.stream().mapToInt(Collective::rounds).max().orElseThrow());
    }

    int connections =
        ranks.stream().mapToInt(rank -> rank.messenger().peers().size()).max().orElseThrow();
    System.out.printf("%d ranks: %d rounds, at most %d connections%n", size, rounds, connections);
    int logarithm = Integer.SIZE - Integer.numberOfLeadingZeros(size - 1);
    assertThat(rounds).isBetween(logarithm - 1, logarithm);
    assertThat(connections).isLessThanOrEqualTo(2 * logarithm);
  }

  /** Rounds are those of the rank that takes most, and bytes what all ranks receive. */
  private static void checkTheOthers(List<Group> ranks) {
    int n = ranks.size();
    int log = Integer.SIZE - Integer.numberOfLeadingZeros(n - 1);
    int power = Integer.highestOneBit(n);
    int doublings = Integer.numberOfTrailingZeros(power);
    int opening = doublings + (n > power ? 1 : 0);
    long openingFrames = (long) power * doublings + 2L * (n - power);
    long hops = IntStream.range(0, n).map(Integer::bitCount).sum();
    long others = n - 1;

    connectPairs(ranks, power);
    List<Collective> barrier = ranks.stream().map(Group::startBarrier).toList();
    finish(ranks, barrier);
    assertThat(barrier.stream().mapToInt(Collective::rounds).max()).hasValue(opening);
    check(ranks, Call.ALLREDUCE, 2, opening, 2 * openingFrames);
    check(ranks, Call.ALLREDUCE, 20_000, opening + 2 * log, 2 * others * 20_000);
    check(ranks, Call.REDUCE, 20_000, opening + 3, others * 20_000);
    check(ranks, Call.REDUCE_SCATTER, 2, opening + log, 2 * n * others);
    check(ranks, Call.ALLGATHER, 2, opening + log, 2 * n * others);
    check(ranks, Call.GATHER, 2, opening + 2, 2 * hops);
    check(ranks, Call.SCATTER, 2, opening + 2, 2 * hops);
    check(ranks, Call.ALL_TO_ALL, 2, opening + log, 2 * n * hops);
    assertThat(ranks.stream().mapToInt(rank -> rank.stats().connections()).max().orElseThrow())
        .isLessThanOrEqualTo(n == power ? log + 3 : 4 * log);

    // Larger blocks go straight to their ranks. All pairs of a large group would fill the heap.
    check(ranks, Call.GATHER, 300, -1, 300 * others);
    check(ranks, Call.SCATTER, 300, -1, 300 * others);
    if (n <= 50) {
      check(ranks, Call.ALL_TO_ALL, 300, opening + n - 1, 300 * n * others);
    }
  }

  /** With rounds of -1, the root takes one for each other rank. */
  private static void check(List<Group> ranks, Call call, int count, int rounds, long elements) {
    Case each = new Case(call, ranks.size(), count, false, call.ordinal() + count);
    long before = ranks.stream().mapToLong(ScaleTest::received).sum();
    List<Case.Started> all = ranks.stream().map(each::start).toList();
    finish(ranks, all.stream().map(Case.Started::handle).toList());

    long bytes = ranks.stream().mapToLong(ScaleTest::received).sum() - before;
    int most = all.stream().mapToInt(rank -> rank.handle().rounds()).max().orElseThrow();
    System.out.printf(
        "%d ranks: %s of %d: %d rounds, %d bytes%n", ranks.size(), call, count, most, bytes);
    assertThat(bytes).as("the bytes of %s", each).isEqualTo(elements * each.type().bytes());
    if (rounds >= 0) {
      assertThat(most).as("the rounds of %s", each).isEqualTo(rounds);
    } else {
      assertThat(most - (ranks.size() - 1)).isBetween(1, 11);
    }
    // What one rank expects takes as long to work out as the whole collective.
    boolean sameForAll = call == Call.ALLREDUCE || call == Call.ALLGATHER;
    byte[] first = each.expected(0);
    for (int rank = 0; rank < ranks.size(); rank++) {
      byte[] result = all.get(rank).result().get();
      if (sameForAll || rank == each.root() || rank % (1 + ranks.size() / 64) == 0) {
        each.assertAgrees(result, sameForAll ? first : each.expected(rank));
      }
    }
  }

  /** If both sides of each pair dialled at once, this process would run out of descriptors. */
  private static void connectPairs(List<Group> ranks, int power) {
    List<Operation> dials = new ArrayList<>();
    for (int rank = 0; rank < power; rank++) {
      for (int bit = 1; bit < power; bit *= 2) {
        if ((rank & bit) == 0) {
          dials.add(ranks.get(rank).peer(rank | bit).connected());
        }
      }
    }
    finish(ranks, dials);
  }

  private static long received(Group rank) {
    return rank.stats().bytesFromThisHost();
  }

  private static void finish(List<Group> ranks, List<? extends Awaitable> all) {
    while (!all.stream().allMatch(Awaitable::isFinished)) {
      assertThat(Thread.currentThread().isInterrupted()).as("the deadline").isFalse();
      if (ranks.stream().mapToInt(Group::poll).sum() == 0) {
        LockSupport.parkNanos(50_000);
      }
    }
    all.forEach(Awaitable::await);
  }

  private static Fabric open(MemoryNetwork network) {
    Duration never = Duration.ofMinutes(30);
    return network
        .builder()
        .set(MessengerOptions.SHARED_MEMORY, false)
        .set(MessengerOptions.EAGER_LIMIT, 1024L)
        .set(MessengerOptions.FRAGMENT_SIZE, 2048L)
        .set(MessengerOptions.RENDEZVOUS_FROM, 2048L)
        .set(MessengerOptions.RAILS_TIMEOUT, never)
        .set(MessengerOptions.RECONNECT_TIMEOUT, never)
        .set(Option.CONNECT_TIMEOUT, never)
        .set(Option.LIVENESS_TIMEOUT, never)
        .set(Option.WORKER_MAX_OPERATIONS, 256)
        .set(GroupOptions.FRAGMENT_SIZE, 32_768L)
        .set(GroupOptions.BROADCAST_FRAGMENT_SIZE, 1024L)
        .set(GroupOptions.BROADCAST_ZERO_COPY_FRAGMENT_SIZE, 2048L)
        .open();
  }

  /** Joining blocks, so each rank has a thread for that alone. */
  private static List<Group> join(Fabric fabric, int size, String rendezvous) {
    Thread driver = Thread.currentThread();
    List<CompletableFuture<Group>> joining = new ArrayList<>();
    for (int each = 0; each < size; each++) {
      int rank = each;
      joining.add(
          Ranks.onThread(
              () -> {
                Group group = Group.join(Messenger.over(List.of(fabric)), rank, size, rendezvous);
                group.messenger().handOver(driver);
                return group;
              }));
    }
    return joining.stream().map(CompletableFuture::join).toList();
  }
}
