package io.jfabric.tests.contract.memory;

import static io.jfabric.Capability.RMA;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Access;
import io.jfabric.Fabric;
import io.jfabric.Grant;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Script;
import io.jfabric.tests.harness.Side;
import io.jfabric.tests.harness.Suite;
import io.jfabric.unsafe.RawMemory;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Tag;

/**
 * The owner, in a JVM of its own, registers memory, releases it, gets the same address and
 * registers again; the test's JVM reads it. A software transport reads through the address, so
 * there only the cache's counters can show a stale entry; an RDMA device also returns old bytes.
 */
@Tag("allocator")
class StaleRegistrationTest {
  private static final int MOST_ATTEMPTS = 20;

  /** Memory to read, and what the owner saw when it registered it. */
  private record Offer(Source source, long seed, boolean sameAddress, boolean hit, byte[] grant)
      implements Serializable {}

  /** What both sides saw of memory at an address that had been registered before. */
  private record Outcome(Source source, boolean hit, boolean readNewBytes) {
    void assertFresh() {
      assertThat(this).isEqualTo(new Outcome(source, false, true));
    }
  }

  // On cxi the library has the cache.
  @OnTransports(needs = RMA, except = "cxi")
  void addressThatComesBackIsRegisteredAfreshAndThePeerReadsTheNewBytes(Rig rig) {
    int rounds = rig.count(2_000, 200_000);
    Script owner =
        side -> {
          reuseEverySource(side);
          reuseWhileOtherThreadsUnmap(side, rounds);
        };
    Side reader = connect(rig, rig.newJvm(Source.launch()), owner);

    List<Outcome> alone = read(reader);
    List<Outcome> concurrent = read(reader);

    assertThat(alone).map(Outcome::source).contains(Source.values()).hasSize(13);
    alone.forEach(Outcome::assertFresh);
    assertThat(concurrent).isNotEmpty().allSatisfy(Outcome::assertFresh);
  }

  @OnTransports(needs = RMA, except = "cxi", once = true)
  void sameCheckFailsForEverySourceWithInvalidationSwitchedOff(Rig rig) {
    Jvm careless = rig.newJvm(Source.launch().flags("-Djfabric.test.noInvalidation=true"));

    List<Outcome> outcomes = read(connect(rig, careless, StaleRegistrationTest::reuseEverySource));

    assertThat(outcomes).map(Outcome::source).contains(Source.values());
    for (Outcome outcome : outcomes) {
      assertThat(outcome.hit()).as("%s", outcome).isTrue();
      assertThatThrownBy(outcome::assertFresh).isInstanceOf(AssertionError.class);
      // A model pins no pages.
      if (rig.worker().fabric().transport().isRdma() && !Suite.isModel()) {
        assertThat(outcome.readNewBytes()).as("%s", outcome).isFalse();
      }
    }
  }

  private static Side connect(Rig rig, Jvm jvm, Script owner) {
    return rig.peerJvm(jvm, Rig.ANY_PORT, owner).side();
  }

  /** Reads what is offered until the owner says that it is done. */
  private static List<Outcome> read(Side reader) {
    List<Outcome> outcomes = new ArrayList<>();
    Region copy = reader.zeros(Source.SMALL);
    while (reader.hear(Object.class) instanceof Offer offer) {
      try (RemoteRegion remote = reader.endpoint().remoteRegion(offer.grant())) {
        reader.endpoint().get(copy, remote, 0).await();
      }
      boolean right = Arrays.equals(copy.toByteArray(), Pattern.bytes(Source.SMALL, offer.seed()));
      if (offer.sameAddress()) {
        outcomes.add(new Outcome(offer.source(), offer.hit(), right));
      }
      reader.tell("read");
    }
    return outcomes;
  }

  private static void reuseEverySource(Side owner) {
    for (Source source : Source.values()) {
      reuse(owner, source, false);
      // A buffer cannot be collected while its region is open.
      if (source != Source.COLLECTED_BUFFER) {
        reuse(owner, source, true);
      }
    }
    owner.tell("done");
  }

  /** Tries until the address does come back, since another thread of the JVM may take it. */
  private static void reuse(Side owner, Source source, boolean oldRegionStaysOpen) {
    List<Region> stillOpen = new ArrayList<>();
    long previous = 0;
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
      long address = show(owner, source, previous, oldRegionStaysOpen ? stillOpen : null);
      source.release(address);
      if (address == previous) {
        stillOpen.forEach(Region::close);
        return;
      }
      previous = address;
    }
    throw new AssertionError(source + " never gave the same address twice in a row.");
  }

  /** Has the peer read new bytes from new memory, and returns the address. */
  private static long show(Side owner, Source source, long previous, @Nullable List<Region> keep) {
    Fabric fabric = owner.fabric();
    long hits = fabric.memoryStats().cacheHits();
    Region region = source.obtain(fabric, previous);
    boolean hit = fabric.memoryStats().cacheHits() > hits;
    long address = RawMemory.addressOf(region);
    long seed = System.nanoTime();
    Grant grant =
        Pattern.fill(region.slice(0, Source.SMALL), seed).grant(owner.endpoint(), Access.READ);
    owner.tell(new Offer(source, seed, address == previous, hit, grant.toBytes()));
    owner.hear("read");
    grant.revoke().await();
    if (keep != null) {
      keep.add(region);
    } else {
      region.close();
    }
    return address;
  }

  private static void reuseWhileOtherThreadsUnmap(Side owner, int rounds) throws Exception {
    Fabric fabric = owner.fabric();
    long invalidations = fabric.memoryStats().cacheInvalidations();
    AtomicBoolean stop = new AtomicBoolean();
    AtomicInteger reuses = new AtomicInteger();
    Set<Long> seen = ConcurrentHashMap.newKeySet();
    Runnable churn =
        () -> {
          while (!stop.get()) {
            long address;
            try (Region region = Source.MMAP.obtain(fabric, 0)) {
              address = RawMemory.addressOf(region);
            }
            reuses.addAndGet(seen.add(address) ? 0 : 1);
            Source.MMAP.release(address);
          }
        };
    ExecutorService threads = Executors.newCachedThreadPool();
    List<Future<?>> churning = List.of(threads.submit(churn), threads.submit(churn));
    try {
      int sameAddress = 0;
      for (long previous = 0; sameAddress < 5 || reuses.get() < rounds; ) {
        long address = show(owner, Source.MMAP, previous, null);
        Source.MMAP.release(address);
        sameAddress += address == previous ? 1 : 0;
        previous = address;
      }
    } finally {
      stop.set(true);
      threads.shutdown();
    }
    for (Future<?> thread : churning) {
      thread.get();
    }
    assertThat(fabric.memoryStats().cacheHits()).as("hits on fresh memory").isZero();
    assertThat(fabric.memoryStats().cacheInvalidations()).isGreaterThan(invalidations);
    owner.tell("done");
  }
}
