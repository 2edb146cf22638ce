package io.jfabric.tests.contract.tags;

import static io.jfabric.Request.State.PENDING;
import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Capability;
import io.jfabric.Match;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Peer;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

class MatchingTest {
  @OnTransports(seconds = 120)
  void largeSendsThatNobodyReceivesHoldUpNoLaterOnes(Rig rig) {
    Pair pair = rig.pair();
    Region source = pair.a().pattern(300_000, 1);
    Region target = pair.b().zeros(300_000);
    List<Request> neglected = new ArrayList<>();

    // Enough for the provider's ring of 1,024 answers to pass the neglected ones twice.
    for (int round = 0; round < rig.count(2500); round++) {
      if (round % 500 == 0) {
        neglected.add(pair.a().endpoint().send(source, 100 + neglected.size()));
      }
      Request receive = pair.b().worker().receive(target, Match.tag(1));
      Request send = pair.a().endpoint().send(source.slice(0, 5000), 1);
      pair.pollUntil(() -> send.isFinished() && receive.isFinished());
      assertThat(send.await().length()).isEqualTo(receive.await().length());
    }

    for (int last = neglected.size() - 1; last >= 0; last--) {
      target.fill((byte) 0);
      Request send = neglected.get(last);
      Request receive = pair.b().worker().receive(target, Match.tag(100 + last));
      pair.pollUntil(() -> send.isFinished() && receive.isFinished());
      assertThat(send.await().length()).isEqualTo(receive.await().length());
      Pattern.assertHolds(target, 1);
    }
  }

  @OnTransports
  void everyBitOfATagCounts(Rig rig) {
    Pair pair = rig.pair();
    List<Long> tags = new ArrayList<>(List.of(0L, rig.tagBits()));
    IntStream.range(0, Long.bitCount(rig.tagBits())).forEach(bit -> tags.add(1L << bit));
    Region buffer = pair.b().zeros(8L * tags.size());
    List<Request> receives = new ArrayList<>();
    for (int i = 0; i < tags.size(); i++) {
      receives.add(pair.b().worker().receive(buffer.slice(8L * i, 8), Match.tag(tags.get(i))));
    }

    for (int i = tags.size() - 1; i >= 0; i--) {
      pair.await(pair.a().endpoint().send(Pattern.bytes(8, i), tags.get(i)));
    }

    for (int i = 0; i < tags.size(); i++) {
      assertThat(pair.await(receives.get(i)).tag()).isEqualTo(tags.get(i));
      Pattern.assertHolds(buffer.slice(8L * i, 8), i);
    }
  }

  @OnTransports(needs = Capability.TAG_MASK)
  void postedReceiveComparesOnlyTheBitsOfItsMask(Rig rig) {
    Pair pair = rig.pair();
    Request receive = pair.b().worker().receive(new byte[8], Match.tag(0xab00, 0xff00));

    pair.await(pair.a().endpoint().send(new byte[1], 0xac00));
    long tag = 0x7000_7000_0000_abcdL & rig.tagBits();
    pair.await(pair.a().endpoint().send(new byte[2], tag));

    assertThat(pair.await(receive).tag()).isEqualTo(tag);
    assertThat(receive.length()).isEqualTo(2);
  }

  @OnTransports(needs = Capability.TAG_MASK)
  void maskedReceiveTakesTheOldestMatchThatHasArrived(Rig rig) {
    Pair pair = rig.pair();
    LongStream.of(0x21, 0x12, 0x13, 0x24)
        .forEach(tag -> pair.a().endpoint().send(new byte[1], tag));
    pair.assertWorks();

    List<Long> tags =
        Stream.of(Match.tag(0x10, 0xf0), Match.any(), Match.any(), Match.tag(4, 0xf))
            .map(match -> pair.await(pair.b().worker().receive(new byte[1], match)).tag())
            .toList();

    assertThat(tags).containsExactly(0x12L, 0x21L, 0x13L, 0x24L);
  }

  @OnTransports(needs = Capability.TAG_MASK)
  void messageGoesToTheOldestReceiveThatMatches(Rig rig) {
    Pair pair = rig.pair();
    List<Request> receives =
        Stream.of(Match.tag(5), Match.any(), Match.tag(5), Match.tag(1, 1))
            .map(match -> pair.b().worker().receive(new byte[8], match))
            .toList();

    IntStream.range(0, 4).forEach(length -> pair.a().endpoint().send(new byte[length], 5));
    pair.awaitAll(receives);

    assertThat(receives).extracting(Request::length).containsExactly(0L, 1L, 2L, 3L);
  }

  @OnTransports(needs = Capability.TAG_MASK)
  void receiveOfAnyTagSeesNothingOfTheOtherProtocols(Rig rig) {
    Pair pair = rig.pair();
    Request any = pair.b().worker().receive(new byte[1 << 20], Match.any());
    pair.b().worker().onActiveMessage(1, message -> {});

    pair.awaitAll(
        pair.b().endpoint().stream().receiveAll(pair.b().zeros(100_000)),
        pair.a().endpoint().stream().send(pair.a().pattern(100_000, 1)),
        pair.a().endpoint().sendActiveMessage(1, new byte[4], pair.a().pattern(100_000, 2)));
    pair.await(pair.a().endpoint().startClose(Suite.patience()));
    pair.settle();

    assertThat(any.state()).isEqualTo(PENDING);
  }

  @OnTransports
  void receiveDoesNotFilterBySender(Rig rig) {
    Pair watched = rig.pair();
    Pair other = rig.pair(rig.worker(), watched.b().worker());
    Match match = Match.tag(1).unlessLost(watched.b().endpoint());

    Request receive = watched.b().worker().receive(new byte[8], match);
    other.awaitAll(other.a().endpoint().send(new byte[3], 1), receive);

    assertThat(receive.length()).isEqualTo(3);
  }

  @OnTransports
  void messagesOfMixedSizesMatchInTheOrderOfTheCalls(Rig rig) {
    int count = rig.count(5000);
    int window = 50;
    int[] sizes = {8, 70_000, 8, 300, 20_000, 8, 5000, 200_000};
    Peer peer =
        rig.peerJvm(
            side -> {
              Region buffer = side.zeros(200_000L * window);
              for (int first = 0; first < count; first += window) {
                List<Request> receives = new ArrayList<>();
                for (int i = 0; i < window && first + i < count; i++) {
                  Slice slot = buffer.slice(200_000L * i, 200_000);
                  receives.add(side.worker().receive(slot, Match.tag(1)));
                }
                for (int i = 0; i < receives.size(); i++) {
                  assertThat(receives.get(i).await().length()).isEqualTo(sizes[(first + i) % 8]);
                  assertThat(buffer.getLong(200_000L * i)).isEqualTo(first + i);
                }
              }
            });
    Region numbers = peer.side().zeros(8L * count + 200_000);
    IntStream.range(0, count).forEach(i -> numbers.putLong(8L * i, i));

    List<Request> sends = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      sends.add(peer.endpoint().send(numbers.slice(8L * i, sizes[i % 8]), 1));
      if (i >= 500) {
        sends.get(i - 500).await();
      }
    }
    sends.forEach(Request::await);
  }

  @OnTransports
  void receivesBeyondTheLibrarysQueueArePostedInOrder(Rig rig) {
    int count = Math.max(rig.count(4000), 100);
    Pair pair = rig.pair();
    Region buffer = pair.b().zeros(8L * count);
    List<Request> receives = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      receives.add(pair.b().worker().receive(buffer.slice(8L * i, 8), Match.tag(1)));
    }

    for (int i = 0; i < count; i++) {
      pair.await(pair.a().endpoint().send(Pattern.bytes(8, i), 1));
    }
    pair.awaitAll(receives);

    IntStream.range(0, count).forEach(i -> Pattern.assertHolds(buffer.slice(8L * i, 8), i));
  }

  @OnTransports
  void thousandsOfMessagesWaitForTheirReceives(Rig rig) {
    int count = rig.count(3000);
    Pair pair = rig.pair();
    Region numbers = pair.a().pattern(8L * count, 1);
    Request send = pair.a().worker().newRequest();
    int sent = 0;
    // A library that holds only so many may push back, but must lose none.
    while (sent < count && send.isFinished()) {
      assertThat(pair.a().endpoint().trySend(send, numbers, 8L * sent++, 8, 1)).isTrue();
      Polling.until(send::isFinished, Suite.millis(200), pair.a().worker(), pair.b().worker());
      assertThat(send.failure()).isNull();
    }
    pair.settle();

    Region buffer = pair.b().zeros(8L * sent);
    for (int i = 0; i < sent; i++) {
      pair.await(pair.b().worker().receive(buffer.slice(8L * i, 8), Match.tag(1)));
    }

    Pattern.assertHolds(buffer, 1);
  }
}
