package io.jfabric.tests.messaging;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.jfabric.CancelledException;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.TruncatedException;
import io.jfabric.messaging.CallFailedException;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Reply;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Calls, whose replies have any number of blocks. */
class CallTest {
  private static final int FETCH = 1;
  private static final int STORE = 1 << 20;

  /** A server that answers with ranges of a pattern, and those that it will answer with next. */
  private record Shop(Duo duo, Region store, List<int[]> ranges, List<Operation> replies) {
    static Shop open(Rig rig, int rails) {
      Duo duo = Duo.of(rig, rails);
      Shop shop =
          new Shop(duo, Duo.pattern(duo.b(), STORE, 1), new ArrayList<>(), new ArrayList<>());
      duo.b().onMessage(FETCH, call -> shop.replies.add(call.reply(shop.blocks())));
      return shop;
    }

    List<Slice> blocks() {
      return ranges.stream().map(range -> store.slice(range[0], range[1])).toList();
    }

    void stock(Random random, IntStream lengths) {
      ranges.clear();
      lengths.forEach(length -> ranges.add(new int[] {random.nextInt(STORE - length), length}));
    }

    Operation call(Reply.@Nullable Placer placer) {
      return duo.toB().call(FETCH, store.slice(0, 0), placer, Suite.patience());
    }

    void verify(Operation call) {
      try (Reply reply = duo.await(call).reply()) {
        assertThat(reply.blocks().size()).isEqualTo(ranges.size());
        for (int index = 0; index < ranges.size(); index++) {
          assertThat(reply.blocks().get(index).length()).isEqualTo(ranges.get(index)[1]);
          Pattern.assertHolds(reply.blocks().get(index), 1, ranges.get(index)[0]);
        }
        assertThat(call.length())
            .isEqualTo(reply.length())
            .isEqualTo(ranges.stream().mapToLong(range -> range[1]).sum());
      }
    }

    /** Gives each block its own place in some memory, with a gap after it. */
    static Reply.Placer apart(Slice memory) {
      return lengths -> {
        List<Slice> places = new ArrayList<>();
        long at = 0;
        for (long length : lengths) {
          places.add(memory.slice(at, length + 1));
          at += length + 1;
        }
        return places;
      };
    }
  }

  @OnTransports
  void blocksOfAnySizesLandInThePoolOrWhereTheCallerSays(Rig rig) {
    Shop shop = Shop.open(rig, 2);
    Region landing = shop.duo.a().allocate(8 << 20);
    Random random = new Random(1);
    int[][] shapes = {
      {},
      {0},
      {0, 0, 5, 0},
      {300_000},
      {9, 40_000, 3},
      {7, 500_000, 0, 1, 262_144, 100_000, 200_000}
    };
    for (int round = 0; round < 3 * (shapes.length + 2); round++) {
      int shape = round / 3;
      shop.stock(
          random,
          shape < shapes.length
              ? IntStream.of(shapes[shape])
              : shape == shapes.length ? random.ints(9000, 0, 20) : random.ints(700, 0, 4000));
      Reply.Placer one = lengths -> List.of(landing);

      shop.verify(shop.call(round % 3 == 0 ? null : round % 3 == 1 ? one : Shop.apart(landing)));
    }
  }

  @OnTransports(once = true)
  void smallBlocksArePackedAndLargeOnesAreNot(Rig rig) {
    Shop shop = Shop.open(rig, 1);
    Random random = new Random(2);
    shop.stock(random, IntStream.generate(() -> 2048).limit(500));
    shop.verify(shop.call(null));

    assertThat(shop.duo.toB().stats().pieces()).isBetween(1L, 64L);
    assertThat(shop.duo.toB().rails().get(0).stats().messagesReceived()).isLessThan(150);

    // A buffer for packing would not fit beside the store.
    rig.set(MessengerOptions.RECEIVES, 8)
        .set(Option.POOL_LIMIT, 2L << 20)
        .set(Option.POOL_SLAB_SIZE, 64L << 10);
    Duo tight = rig.own(Duo.connect(shop.duo.a(), Duo.open(rig, 1)));
    List<Slice> large = Collections.nCopies(8, shop.store);
    tight.b().onMessage(FETCH, call -> call.reply(large));
    long mapped = tight.b().rails().get(0).fabric().memoryStats().mappedBytes();
    try (Reply reply =
        tight.await(tight.toB().call(FETCH, new byte[0], Suite.patience())).reply()) {
      reply.blocks().forEach(block -> Pattern.assertHolds(block, 1));
    }
    assertThat(tight.b().rails().get(0).fabric().memoryStats().mappedBytes()).isEqualTo(mapped);
  }

  @OnTransports(only = "tcp")
  void repliesSurviveRestarts(Rig rig) {
    Shop shop = Shop.open(rig, 2);
    Region landing = shop.duo.a().allocate(8 << 20);
    Random random = new Random(3);
    for (int round = 0; round < 10; round++) {
      shop.stock(random, random.ints(300, 0, 300).map(pick -> pick < 2 ? 400_000 : 30 * pick));
      Operation call = shop.call(round % 2 == 0 ? null : Shop.apart(landing));
      long part = random.nextInt(500_000);
      shop.duo.until(() -> call.length() > part);
      shop.duo.toB().restart();

      shop.verify(call);
    }
  }

  @OnTransports
  void cancelledCallLeavesItsMemoryAloneAndGivesThePoolsBack(Rig rig) {
    rig.set(MessengerOptions.RAILS_TIMEOUT, Suite.patience());
    Shop shop = Shop.open(rig, 1);
    Region landing = shop.duo.a().allocate(4 << 20);
    Random random = new Random(4);
    shop.stock(random, random.ints(200, 0, 200).map(pick -> pick < 3 ? 400_000 : 50 * pick));
    shop.verify(shop.call(null));
    int cancelled = 0;
    for (int round = 0; round < 12; round++) {
      Operation call = shop.call(round % 2 == 0 ? null : Shop.apart(landing));
      for (int polls = 0; polls < round; polls++) {
        shop.duo.b().poll();
        shop.duo.a().poll();
      }
      if (!call.cancel()) {
        call.reply().close();
        continue;
      }
      cancelled++;
      assertThat(shop.duo.finish(call).failure()).isInstanceOf(CancelledException.class);
      landing.fill((byte) 7);

      shop.verify(shop.call(null));
      Pattern.assertAll(landing, (byte) 7);
    }
    shop.duo.until(() -> shop.replies.stream().allMatch(Operation::isFinished));
    landing.close();
    shop.store.close();

    assertThat(cancelled).isPositive();
    assertThat(shop.duo.toB().stats().restarts()).isZero();
    // What stays is the slabs of frames.
    for (var side : List.of(shop.duo.a(), shop.duo.b())) {
      assertThat(side.rails().get(0).fabric().memoryStats().openRegions()).isLessThan(5);
    }
  }

  @OnTransports(only = "shm")
  void replyOnOneHostIsReadInPlaceButNeverOnceItsSenderHasGivenItUp(Rig rig) {
    Shop shop = Shop.open(rig, 1);
    shop.stock(new Random(6), IntStream.of(900_000));
    shop.verify(shop.call(null));
    assertThat(shop.duo.toB().rails().get(0).stats().bytesReceived()).isLessThan(10_000);

    Operation call = shop.call(null);
    Duo.pollUntil(() -> shop.replies.size() == 2, shop.duo.b());
    long lent = shop.duo.toA().stats().pieces();
    // The caller's last poll asks for the piece, and its next would read it.
    while (shop.duo.toA().stats().pieces() == lent) {
      shop.duo.a().poll();
      shop.duo.b().poll();
    }
    Operation reply = shop.replies.get(1).deadline(Duration.ZERO);
    Duo.pollUntil(reply::isFinished, shop.duo.b());
    shop.store.fill((byte) 0);

    assertThat(shop.duo.finish(call).failure()).hasMessageContaining("given up by its sender");
  }

  @OnTransports(once = true)
  void errorCarriesItsTextAndPrintsHarmlessly(Rig rig) {
    Duo duo = Duo.of(rig);
    List<String> texts = new ArrayList<>(List.of("", "no\nsuch \u001b[31mblock", "€".repeat(400)));
    duo.b().onMessage(FETCH, call -> call.fail(texts.remove(0)));

    for (String expected : List.of("", texts.get(1), "€".repeat(341))) {
      assertThat(duo.finish(duo.toB().call(FETCH, new byte[0], Suite.patience())).failure())
          .isInstanceOfSatisfying(
              CallFailedException.class, failed -> assertThat(failed.text()).isEqualTo(expected))
          .message()
          .doesNotContain("\n", "\u001b");
    }
  }

  @OnTransports(once = true)
  void replyThatHasNoPlaceFailsItsCallAlone(Rig rig) {
    rig.set(MessengerOptions.HANDLER_LIMIT, 1L << 20);
    Shop shop = Shop.open(rig, 1);
    Region some = Duo.zeros(shop.duo.a(), 100);
    Random random = new Random(5);
    for (int length : new int[] {200, 400_000}) {
      shop.stock(random, IntStream.of(10, length, length, length));

      assertThat(shop.duo.finish(shop.call(lengths -> List.of(some))).failure())
          .isInstanceOf(TruncatedException.class);
      assertThat(shop.duo.finish(shop.call(lengths -> List.of(some, some))).failure())
          .hasMessageContaining("2 slices for 4 blocks");
      assertThat(shop.duo.finish(shop.call(lengths -> List.of(some.slice(0, 101)))).failure())
          .hasCauseInstanceOf(IndexOutOfBoundsException.class);
      assertThat(
              shop.duo.finish(shop.call(lengths -> Collections.nCopies(4, shop.store))).failure())
          .hasMessageContaining("overlap");
    }
    assertThat(shop.duo.finish(shop.call(null)).failure())
        .isInstanceOf(TruncatedException.class)
        .hasMessageContaining("messenger.handler-limit");

    Pattern.assertAll(some, (byte) 0);
    shop.stock(random, IntStream.of(1, 2));
    shop.verify(shop.call(null));
    assertThatIllegalStateException().isThrownBy(() -> shop.duo.toB().flush().reply());
  }

  @OnTransports(once = true)
  void blocksMayBePartsOfThePayloadAndARequestGetsThemEndToEnd(Rig rig) {
    Duo duo = Duo.of(rig);
    Region large = Duo.pattern(duo.b(), 300_000, 2);
    duo.b()
        .onMessage(
            FETCH,
            call -> {
              assertThatIllegalArgumentException()
                  .isThrownBy(() -> call.reply(Collections.nCopies(Reply.MAX_BLOCKS + 1, large)));
              call.reply(List.of(call.payload().slice(8, 8), large, call.payload().slice(0, 8)));
            });
    List<Region> landings =
        LongStream.range(0, 40).mapToObj(n -> duo.a().allocate(300_016)).toList();
    List<Operation> requests = new ArrayList<>();
    for (Region landing : landings) {
      Region question = Duo.pattern(duo.a(), 16, requests.size());
      requests.add(duo.toB().request(FETCH, question, landing, Suite.patience()));
    }

    for (int index = 0; index < requests.size(); index++) {
      duo.await(requests.get(index));
      Pattern.assertHolds(landings.get(index).slice(0, 8), index, 8);
      Pattern.assertHolds(landings.get(index).slice(8, 300_000), 2);
      Pattern.assertHolds(landings.get(index).slice(300_008, 8), index);
    }
  }
}
