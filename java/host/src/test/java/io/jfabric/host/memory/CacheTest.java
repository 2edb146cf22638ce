package io.jfabric.host.memory;

import static io.jfabric.host.memory.StrictDomain.HOST;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.MemoryStats;
import io.jfabric.MemoryType;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.internal.memory.MemoryManager;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.spi.Registration;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class CacheTest {
  private static final int PAGE = (int) HOST.pageSize();
  private static final int PAGES = 64;

  @RegisterExtension final StrictDomain domain = new StrictDomain();

  private final long base = HOST.map((long) PAGES * PAGE, false);

  @AfterEach
  void unmap() {
    HOST.unmap(base, (long) PAGES * PAGE);
  }

  @Test
  void rangeWithinACachedOneIsAHitAndOneByteBeyondIsNot() {
    MemoryManager memory = domain.open();
    Registration cached = use(memory, base + 100, 100);

    assertThat(use(memory, base + 100, 100)).isSameAs(cached);
    assertThat(use(memory, base + 199, 1)).isSameAs(cached);
    assertThat(use(memory, base + 99, 100)).isNotSameAs(cached);
    assertThat(use(memory, base + 101, 100)).isNotSameAs(cached);
    assertThat(use(memory, base + 100, 100)).isSameAs(cached);
    assertThat(memory.stats())
        .extracting(MemoryStats::cacheHits, MemoryStats::cacheMisses, MemoryStats::cacheBytes)
        .containsExactly(3L, 3L, 300L);
  }

  @Test
  void readOnlyRegistrationNeverServesAWriter() {
    MemoryManager memory = domain.open();
    ByteBuffer buffer = HOST.window(base, PAGE);

    Registration readOnly = registration(memory.register(buffer.asReadOnlyBuffer()));

    assertThat(registration(memory.register(buffer))).isNotSameAs(readOnly);
    assertThat(registration(memory.register(buffer.asReadOnlyBuffer()))).isSameAs(readOnly);
  }

  @Test
  void leastRecentlyUsedEntryGoesAtEitherBound() {
    MemoryManager byBytes = domain.with(Option.CACHE_MAX_BYTES, "" + (3 * PAGE + 1)).open();
    MemoryManager byCount =
        domain.with(Option.CACHE_MAX_BYTES, "1G").with(Option.CACHE_MAX_ENTRIES, "3").open();

    for (MemoryManager memory : List.of(byBytes, byCount)) {
      List<Registration> used = new ArrayList<>();
      for (int page : new int[] {0, 1, 2, 0, 3}) {
        used.add(use(memory, page(page), PAGE));
      }

      assertThat(used).map(domain::isLive).containsExactly(true, false, true, true, true);
      assertThat(memory.stats().cacheEvictions()).isOne();
    }
  }

  @Test
  void entryInUseStaysAndWhatFindsNoRoomIsNotCached() {
    MemoryManager memory = domain.with(Option.CACHE_MAX_ENTRIES, "1").open();
    Region first = open(memory, page(0), PAGE);
    Region second = open(memory, page(0), PAGE);
    first.close();

    Registration uncached = use(memory, page(1), PAGE);

    assertThat(domain.isLive(uncached)).isFalse();
    assertThat(domain.isLive(registration(second))).isTrue();
    assertThat(memory.stats().cacheEvictions()).isZero();
  }

  @Test
  void lockedMemoryLimitEvictsOnlyAsMuchAsIsNeeded() {
    MemoryManager memory = domain.lockingAtMost(4L * PAGE).open();
    Region held = open(memory, page(0), PAGE);
    List<Registration> idle =
        List.of(use(memory, page(1), PAGE), use(memory, page(2), PAGE), use(memory, page(3), PAGE));

    use(memory, page(4), 2L * PAGE);

    assertThat(idle).map(domain::isLive).containsExactly(false, false, true);
    assertThatThrownBy(() -> use(memory, page(8), 4L * PAGE))
        .hasMessageStartingWith("Cannot register");
    assertThat(domain.isLive(registration(held))).isTrue();
  }

  @Test
  void invalidatedEntryLivesUntilItsLastRegionCloses() {
    MemoryManager memory = domain.open();
    Region old = open(memory, base, 4L * PAGE);

    HOST.discard(page(3), PAGE);

    assertThat(use(memory, base, PAGE)).isNotSameAs(registration(old));
    assertThat(memory.stats().cacheInvalidations()).isOne();
    assertThat(domain.isLive(registration(old))).isTrue();
    old.close();
    assertThat(domain.isLive(registration(old))).isFalse();
  }

  @Test
  void everyFabricHearsOfALossAndAClosedOneTakesNoWatchAway() {
    List<MemoryManager> all = List.of(domain.open(), domain.open(), domain.open());
    all.forEach(memory -> use(memory, base, PAGE));

    all.get(0).close();
    HOST.discard(base, PAGE);

    assertThat(all).map(memory -> memory.stats().cacheInvalidations()).containsExactly(0L, 1L, 1L);
  }

  @Test
  void deviceMemoryIsNeverCachedNorTouched() {
    MemoryManager memory = domain.with(Option.GPU, "cuda:0").open();
    use(memory, base, PAGE);

    Region device = memory.registerRaw(base, PAGE, MemoryType.CUDA, () -> {});

    assertThat(device.slice(1, 8).memoryType()).isEqualTo(MemoryType.CUDA);
    assertThat(MemorySlice.of(device).slice(1, 8).address()).isEqualTo(base + 1);
    assertThatThrownBy(() -> device.getByte(0)).hasMessageContaining("CUDA");
    assertThatThrownBy(device::asByteBuffer).isInstanceOf(UnsupportedOperationException.class);
    device.close();
    assertThat(domain.isLive(registration(device))).isFalse();
    assertThat(memory.stats().cacheHits()).isZero();
  }

  @Test
  void randomUseNeverGetsAStaleOrShortRegistrationAndKeepsTheBounds() {
    MemoryManager memory =
        domain
            .with(Option.CACHE_MAX_ENTRIES, "12")
            .with(Option.CACHE_MAX_BYTES, "" + 40 * PAGE)
            .open();
    Random random = new Random(3);
    int[] replacedAt = new int[PAGES];
    Map<Registration, Integer> madeAt = new HashMap<>();
    List<Region> open = new ArrayList<>();

    for (int step = 1; step <= 20_000; step++) {
      if (random.nextInt(8) == 0) {
        int page = random.nextInt(PAGES);
        HOST.discard(page(page), PAGE);
        replacedAt[page] = step;
      } else if (random.nextInt(12) < open.size()) {
        Region region = open.remove(random.nextInt(open.size()));
        assertThat(domain.isLive(registration(region))).isTrue();
        region.close();
      } else {
        int offset = random.nextInt((PAGES - 8) * PAGE);
        int length = 1 + random.nextInt(8 * PAGE >> random.nextInt(6));
        open.add(open(memory, base + offset, length));
        Registration got = registration(open.get(open.size() - 1));
        madeAt.putIfAbsent(got, step);
        assertThat(base + offset - got.address()).isBetween(0L, got.length() - length);
        for (int page = offset / PAGE; page <= (offset + length - 1) / PAGE; page++) {
          assertThat(madeAt.get(got)).isGreaterThan(replacedAt[page]);
        }
        assertThat(memory.stats().cacheEntries()).isLessThanOrEqualTo(12);
        assertThat(memory.stats().cacheBytes()).isLessThanOrEqualTo(40L * PAGE);
      }
    }
    open.forEach(Region::close);

    MemoryStats stats = memory.stats();
    assertThat(List.of(stats.cacheHits(), stats.cacheEvictions(), stats.cacheInvalidations()))
        .allMatch(count -> count > 500);
    assertThat(stats.cacheBytes()).isEqualTo(domain.locked());
  }

  @Test
  void addressThatComesBackWhileAnotherThreadStillUnmapsItIsNeverAHit() {
    MemoryManager memory = domain.open();

    Threads.run(
        4,
        thread -> {
          for (int round = 0; round < 3000; round++) {
            long address = HOST.map(4L * PAGE, false);
            use(memory, address, 4L * PAGE);
            HOST.unmap(address, 4L * PAGE);
          }
        });

    assertThat(memory.stats().cacheHits()).isZero();
    assertThat(memory.stats().cacheInvalidations()).isPositive();
  }

  private long page(int number) {
    return base + (long) number * PAGE;
  }

  private static Region open(MemoryManager memory, long address, long length) {
    return memory.registerRaw(address, length, MemoryType.HOST, () -> {});
  }

  private static Registration use(MemoryManager memory, long address, long length) {
    try (Region region = open(memory, address, length)) {
      return registration(region);
    }
  }

  private static Registration registration(Region region) {
    return MemorySlice.of(region).lease().registration();
  }
}
