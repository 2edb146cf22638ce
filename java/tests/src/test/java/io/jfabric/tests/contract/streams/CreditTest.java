package io.jfabric.tests.contract.streams;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.BackPressureException;
import io.jfabric.ByteStream;
import io.jfabric.Endpoint;
import io.jfabric.MemoryStats;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.Worker;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Peer;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Self;
import io.jfabric.tests.harness.Side;
import io.jfabric.tests.harness.Stopwatch;
import io.jfabric.tests.harness.Suite;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;

class CreditTest {
  private static final long WINDOW = 1 << 20;

  /** What the receiver's JVM and pool may add to the window. */
  private static final long SLACK = 16 << 20;

  @Tag("allocator")
  @OnTransports(seconds = 90)
  void senderToAPeerThatPollsButTakesNothingIsPushedBackAndThePeerStaysSmall(Rig rig) {
    Duration flood = Suite.isSoak() ? Suite.seconds(10) : Suite.millis(300);
    int size = 4 << 20;
    rig.set(Option.STREAM_WINDOW, WINDOW).set(Option.ENDPOINT_MAX_QUEUED, 1024);
    Peer peer = rig.peerJvm(side -> takeNothingThenEverything(side, size));
    ByteStream stream = peer.endpoint().stream();
    Region source = peer.side().pattern(size, 1);
    Random random = new Random(1);
    // A library sets up its own buffers with the first traffic: 17 MiB on ofi:tcp.
    stream.send(source).await();
    peer.side().hear("ready");

    List<Request> sends = new ArrayList<>();
    Request next = rig.worker().newRequest();
    long offered = 0;
    int refusals = 0;
    for (Stopwatch clock = new Stopwatch();
        refusals == 0 || clock.elapsed().compareTo(flood) < 0; ) {
      long offset = offered % size;
      long length = Math.min(size - offset, random.nextBoolean() ? 500 : 200_000);
      if (stream.trySend(next, source, offset, length)) {
        offered += length;
        sends.add(next);
        next = rig.worker().newRequest();
        assertThat(sends).hasSizeLessThan(10_000);
      } else {
        refusals++;
        rig.worker().waitForEvent(Duration.ofMillis(1));
      }
    }

    assertThat(offered).isGreaterThan(3 * SLACK);
    assertThatThrownBy(() -> stream.send(source)).isInstanceOf(BackPressureException.class);
    assertThat(sends.stream().filter(Request::isFinished).mapToLong(Request::length).sum())
        .isBetween(1L, WINDOW);
    peer.side().tell("flooded");
    peer.side().tell(offered);
    sends.forEach(Request::await);
  }

  @OnTransports
  void fullStreamHoldsUpNoOtherTrafficOfItsEndpoint(Rig rig) {
    Pair pair = rig.set(Option.STREAM_WINDOW, WINDOW).pair();
    Endpoint endpoint = pair.a().endpoint();
    ByteStream in = pair.b().endpoint().stream();
    AtomicInteger handled = new AtomicInteger();
    pair.b().worker().onActiveMessage(1, message -> handled.incrementAndGet());
    Request stalled = endpoint.stream().send(pair.a().pattern(3 * WINDOW, 1));
    pair.pollUntil(() -> in.available() > 0);

    for (int i = 0; i < 100; i++) {
      endpoint.sendActiveMessage(1, new byte[0], new byte[8]);
    }
    pair.pollUntil(() -> handled.get() == 100);
    pair.assertWorks();
    pair.await(endpoint.flush());
    pair.awaitAll(in.send(pair.b().zeros(8)), endpoint.stream().receiveAll(pair.a().zeros(8)));

    assertThat(stalled.isFinished()).isFalse();
    assertThat(in.available()).isLessThanOrEqualTo(WINDOW);
  }

  @OnTransports(once = true)
  void senderObeysTheReceiversWindowAndNotItsOwn(Rig rig) {
    Worker wide = rig.set(Option.STREAM_WINDOW, 8 * WINDOW).newFabric().newWorker();
    Worker narrow = rig.set(Option.STREAM_WINDOW, WINDOW / 8).newFabric().newWorker();
    Pair pair = rig.pair(wide, narrow);
    ByteStream atWide = pair.a().endpoint().stream();
    ByteStream atNarrow = pair.b().endpoint().stream();

    Request toNarrow = atWide.send(pair.a().pattern(WINDOW, 1));
    pair.await(atNarrow.send(pair.b().pattern(WINDOW, 2)));
    pair.pollUntil(() -> atWide.available() == WINDOW && atNarrow.available() > 0);
    pair.settle();

    assertThat(toNarrow.isFinished()).isFalse();
    assertThat(atNarrow.available()).isLessThanOrEqualTo(WINDOW / 8);
    Region target = pair.b().zeros(WINDOW);
    pair.awaitAll(atNarrow.receiveAll(target), toNarrow);
    Pattern.assertHolds(target, 1);
  }

  @OnTransports(once = true)
  void pendingReceiveAllWidensTheWindowAtMostEightfold(Rig rig) {
    Pair pair = rig.set(Option.STREAM_WINDOW, WINDOW / 8).pair();
    ByteStream out = pair.a().endpoint().stream();
    ByteStream in = pair.b().endpoint().stream();
    Request givenUp = in.receiveAll(pair.b().zeros(4 * WINDOW));
    pair.await(out.send(pair.a().zeros(1)));
    pair.assertWorks();
    pair.settle();
    givenUp.deadline(Duration.ZERO);
    pair.pollUntil(givenUp::isFinished);

    Request send = out.send(pair.a().pattern(2 * WINDOW, 1));
    pair.pollUntil(() -> in.available() >= WINDOW);
    pair.settle();

    assertThat(in.available()).isEqualTo(WINDOW);
    assertThat(send.isFinished()).isFalse();
    Region target = pair.b().zeros(2 * WINDOW);
    pair.awaitAll(in.receiveAll(target), send);
    Pattern.assertHolds(target, 1);
  }

  @OnTransports(once = true)
  void sendsOfTheMostAwkwardSizesTakeAtMostFourTimesTheWindow(Rig rig) {
    long slab = 256 << 10;
    long window = 4 * WINDOW;
    Pair pair = rig.set(Option.STREAM_WINDOW, window).set(Option.POOL_SLAB_SIZE, slab).pair();
    ByteStream in = pair.b().endpoint().stream();
    Region source = pair.a().zeros(8193);
    long mapped = pair.b().fabric().memoryStats().mappedBytes();

    // Each single byte opens a block that the fetched chunk behind it cannot share.
    for (long sent = 0; sent < window; sent += 8194) {
      pair.a().endpoint().stream().send(source.slice(0, 1));
      pair.a().endpoint().stream().send(source);
    }
    pair.pollUntil(() -> in.available() == window);

    assertThat(pair.b().fabric().memoryStats().mappedBytes() - mapped)
        .isBetween(window, 4 * window);
  }

  @OnTransports(once = true)
  void workersThatAreFullOfSendsToEachOtherCanStillRead(Rig rig) {
    int bound = 16;
    Pair pair =
        rig.set(Option.STREAM_WINDOW, WINDOW / 16).set(Option.WORKER_MAX_OPERATIONS, bound).pair();
    List<Request> requests = new ArrayList<>();
    for (Side side : List.of(pair.a(), pair.b())) {
      ByteStream stream = side.endpoint().stream();
      Region source = side.zeros(WINDOW / 8);
      for (int i = 0; i < bound; i++) {
        requests.add(stream.send(source));
      }
      assertThatThrownBy(() -> stream.send(source)).isInstanceOf(BackPressureException.class);

      requests.add(stream.receiveAll(side.zeros(bound * source.length())));
      assertThatThrownBy(() -> stream.receive(source)).isInstanceOf(BackPressureException.class);
    }

    pair.awaitAll(requests);
  }

  @OnTransports(once = true)
  void workerThatIsFullOfReceivesCanStillSendOnEachStream(Rig rig) {
    int bound = 16;
    Pair pair = rig.set(Option.WORKER_MAX_OPERATIONS, bound).pair();
    ByteStream stream = pair.a().endpoint().stream();
    for (int i = 0; i < bound; i++) {
      stream.receive(pair.a().zeros(8));
    }
    Region source = pair.a().zeros(1 << 20);

    Request send = stream.send(source);

    assertThatThrownBy(() -> stream.send(source)).isInstanceOf(BackPressureException.class);
    pair.awaitAll(pair.b().endpoint().stream().receiveAll(pair.b().zeros(source.length())), send);
  }

  @OnTransports
  void largeSendIsReadInPlace(Rig rig) {
    long size = 16 * WINDOW;
    Pair pair = rig.set(Option.STREAM_WINDOW, WINDOW).pair();
    ByteStream in = pair.b().endpoint().stream();
    Region source = pair.a().pattern(size, 1);
    Region target = pair.b().zeros(size);
    long mapped = pair.a().fabric().memoryStats().mappedBytes();

    Request send = pair.a().endpoint().stream().send(source);
    source.close();
    pair.pollUntil(() -> in.available() > 0);

    MemoryStats stalled = pair.a().fabric().memoryStats();
    assertThat(stalled.heldBytes()).isGreaterThanOrEqualTo(size);
    assertThat(stalled.mappedBytes() - mapped).isLessThan(size / 2);
    pair.awaitAll(in.receiveAll(target), send);
    Pattern.assertHolds(target, 1);
    pair.pollUntil(() -> pair.a().fabric().memoryStats().heldBytes() == 0);
  }

  private static void takeNothingThenEverything(Side side, int size) {
    ByteStream stream = side.endpoint().stream();
    Region target = side.zeros(size);
    stream.receiveAll(target).await();
    long before = Self.residentBytes();
    side.tell("ready");

    side.hear("flooded");

    assertThat(stream.available()).isBetween(1L, WINDOW);
    assertThat(Self.residentBytes() - before).isLessThan(WINDOW + SLACK);
    for (long left = side.hear(Long.class); left > 0; left -= size) {
      Slice part = target.slice(0, Math.min(left, size));
      assertThat(stream.receiveAll(part).await().length()).isEqualTo(part.length());
      Pattern.assertHolds(part, 1);
    }
  }
}
