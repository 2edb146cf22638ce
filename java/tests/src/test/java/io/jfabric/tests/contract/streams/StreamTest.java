package io.jfabric.tests.contract.streams;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;

import io.jfabric.ByteStream;
import io.jfabric.Capability;
import io.jfabric.Endpoint;
import io.jfabric.NativeStream;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.TimedOutException;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Peer;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Side;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

class StreamTest {
  private static final long WINDOW = 64 << 10;

  @OnTransports
  void bytesOfRandomWritesAndReadsArriveInOrderInBothDirections(Rig rig) {
    int total = rig.count(8 << 20, 1 << 30);
    Peer peer = rig.peerJvm(side -> exchange(side, total, 1, 2));

    exchange(peer.side(), total, 2, 1);
  }

  @OnTransports
  void bytesArriveInOrderThroughTheSmallestWindow(Rig rig) {
    int total = rig.count(4 << 20, 256 << 20);
    Peer peer = rig.set(Option.STREAM_WINDOW, WINDOW).peerJvm(side -> exchange(side, total, 3, 4));

    exchange(peer.side(), total, 4, 3);
  }

  @OnTransports
  void writeOfEverySizeAroundAThresholdArrivesBeforeAndAfterItsReceive(Rig rig) {
    Pair pair = rig.set(Option.STREAM_WINDOW, 4 * WINDOW).pair();
    ByteStream out = pair.a().endpoint().stream();
    ByteStream in = pair.b().endpoint().stream();

    for (int threshold = 4096; threshold <= 8 * WINDOW; threshold *= 2) {
      for (int size = threshold - 1; size <= threshold + 1; size++) {
        for (boolean posted : new boolean[] {true, false}) {
          try (Region source = pair.a().pattern(size, size);
              Region target = pair.b().zeros(size + 1)) {
            Request send = out.send(source);
            if (!posted) {
              pair.pollUntil(() -> in.available() > 0);
            }
            Request receive = in.receiveAll(target.slice(0, size));

            assertThat(pair.await(send).length()).isEqualTo(size);
            source.fill((byte) 0);
            assertThat(pair.await(receive).length()).isEqualTo(size);
            Pattern.assertHolds(target.slice(0, size), size);
            assertThat(target.getByte(size)).isZero();
            assertThat(in.available()).isZero();
          }
        }
      }
    }
  }

  @OnTransports
  void receiveTakesWhatIsThereAndReceiveAllWaitsForTheRest(Rig rig) {
    Pair pair = rig.pair();
    ByteStream out = pair.a().endpoint().stream();
    ByteStream in = pair.b().endpoint().stream();
    Region source = pair.a().pattern(100, 1);
    Region target = pair.b().zeros(100);
    pair.awaitAll(out.send(source.slice(0, 10)), out.send(source.slice(10, 20)));
    pair.pollUntil(() -> in.available() == 30);

    assertThat(pair.await(in.receive(target.slice(0, 4))).length()).isEqualTo(4);
    assertThat(in.available()).isEqualTo(26);
    assertThat(pair.await(in.receive(target.slice(4, 96))).length()).isEqualTo(26);

    Request all = in.receiveAll(target.slice(30, 60));
    Request behind = in.receive(target.slice(90, 10));
    pair.awaitAll(out.send(source.slice(30, 59)), out.send(source.slice(0, 0)));
    pair.settle();
    assertThat(all.isFinished()).isFalse();
    pair.await(out.send(source.slice(89, 1)));
    assertThat(pair.await(all).length()).isEqualTo(60);
    assertThat(behind.isFinished()).isFalse();
    pair.await(out.send(source.slice(90, 10)));
    assertThat(pair.await(behind).length()).isEqualTo(10);
    Pattern.assertHolds(target, 1);
  }

  @OnTransports
  void endComesAfterEveryByteAndLeavesTheOtherDirectionOpen(Rig rig) {
    int size = 300_000;
    Pair pair = rig.set(Option.STREAM_WINDOW, WINDOW).pair();
    ByteStream out = pair.a().endpoint().stream();
    ByteStream in = pair.b().endpoint().stream();
    Region source = pair.a().pattern(size, 1);
    Region target = pair.b().zeros(size + 1);

    out.send(source);
    Request end = out.end();

    assertThat(out.end()).isSameAs(end);
    assertThatIllegalStateException().isThrownBy(() -> out.send(source));
    Request all = in.receiveAll(target);
    Request behind = in.receive(pair.b().zeros(1));
    assertThat(pair.await(all).length()).isEqualTo(size);
    assertThat(pair.await(behind).length()).isZero();
    assertThat(pair.await(in.receive(target)).length()).isZero();
    assertThat(pair.await(in.receiveAll(target)).length()).isZero();
    pair.await(end);

    in.send(target.slice(0, size));
    source.fill((byte) 0);
    assertThat(pair.await(out.receiveAll(source)).length()).isEqualTo(size);
    Pattern.assertHolds(source, 1);
  }

  @OnTransports
  void eachConnectionBetweenTwoWorkersHasItsOwnStream(Rig rig) {
    Pair first = rig.pair();
    Pair second = rig.pair(first.a().worker(), first.b().worker());
    Pair reversed = rig.pair(first.b().worker(), first.a().worker());
    List<Side> senders = List.of(first.a(), second.a(), reversed.b());
    List<Side> receivers = List.of(first.b(), second.b(), reversed.a());
    int size = 100_000;

    for (int i = 0; i < senders.size(); i++) {
      Endpoint endpoint = senders.get(i).endpoint();
      assertThat(endpoint.stream()).isSameAs(endpoint.stream());
      endpoint.stream().send(senders.get(i).pattern(size, i));
    }

    for (int i = receivers.size() - 1; i >= 0; i--) {
      Region target = receivers.get(i).zeros(size);
      first.await(receivers.get(i).endpoint().stream().receiveAll(target));
      Pattern.assertHolds(target, i);
    }
  }

  @OnTransports(once = true)
  void cancelledOrTimedOutReceiveLosesNoByte(Rig rig) {
    Pair pair = rig.pair();
    ByteStream out = pair.a().endpoint().stream();
    ByteStream in = pair.b().endpoint().stream();
    Region source = pair.a().pattern(30, 1);
    Region target = pair.b().zeros(30);

    Request cancelled = in.receive(target);
    cancelled.cancel();
    assertThat(pair.finish(cancelled).state()).isEqualTo(Request.State.CANCELLED);

    out.send(source.slice(0, 10));
    pair.pollUntil(() -> in.available() == 10);
    Request partial = in.receiveAll(target);
    pair.pollUntil(() -> in.available() == 0);
    partial.cancel();
    pair.settle();
    assertThat(partial.state()).isEqualTo(Request.State.PENDING);
    pair.finish(partial.deadline(Duration.ofMillis(1)));
    assertThat(partial.failure()).isInstanceOf(TimedOutException.class);
    assertThat(partial.length()).isEqualTo(10);

    pair.awaitAll(out.send(source.slice(10, 20)), in.receiveAll(target.slice(10, 20)));
    Pattern.assertHolds(target, 1);
  }

  @OnTransports
  void receiveThatTimesOutAmongOthersBeingFilledLosesNoByte(Rig rig) {
    int piece = 12_000;
    int pieces = 5;
    Pair pair = rig.pair();
    ByteStream out = pair.a().endpoint().stream();
    ByteStream in = pair.b().endpoint().stream();

    for (int round = 0; round < 4 * pieces; round++) {
      Region source = pair.a().pattern(pieces * piece, round);
      Region target = pair.b().zeros(pieces * piece);
      List<Request> receives = new ArrayList<>();
      for (int at = 0; at < pieces * piece; at += piece) {
        receives.add(in.receiveAll(target.slice(at, piece)));
        out.send(source.slice(at, piece));
      }
      // Over a network the fetches start, and cannot end while the sender stands still.
      for (int poll = 0; poll <= 3 * (round / pieces); poll++) {
        pair.b().worker().poll();
      }
      receives.get(round % pieces).deadline(Duration.ZERO);
      pair.b().worker().poll();

      Region stream = pair.b().zeros(pieces * piece);
      long read = 0;
      for (int index = 0; index < pieces; index++) {
        long length = pair.finish(receives.get(index)).length();
        stream.putBytes(read, target, (long) index * piece, length);
        read += length;
      }
      pair.await(in.receiveAll(stream.slice(read, stream.length() - read)));
      Pattern.assertHolds(stream, round);
      pair.pollUntil(() -> receives.stream().noneMatch(Request::isBufferHeld));
    }
  }

  @OnTransports(once = true)
  void sendThatIsCancelledBeforeItBeganLeavesNoGap(Rig rig) {
    int size = (int) (8 * WINDOW);
    Pair pair = rig.set(Option.STREAM_WINDOW, WINDOW).pair();
    ByteStream out = pair.a().endpoint().stream();
    Region source = pair.a().pattern(size + 10, 1);
    Region target = pair.b().zeros(size + 100);

    out.send(source.slice(0, size));
    Request cancelled = out.send(pair.a().pattern(50, 2));
    out.send(source.slice(size, 10));
    out.end();
    cancelled.cancel();

    assertThat(pair.finish(cancelled).state()).isEqualTo(Request.State.CANCELLED);
    Request all = pair.await(pair.b().endpoint().stream().receiveAll(target));
    assertThat(all.length()).isEqualTo(size + 10);
    Pattern.assertHolds(target.slice(0, size + 10), 1);
  }

  @OnTransports(once = true)
  void emptyOrReadOnlyBufferIsRefused(Rig rig) {
    Pair pair = rig.pair();
    ByteStream stream = pair.a().endpoint().stream();
    Region memory = pair.a().zeros(8);
    Region readOnly = pair.a().fabric().register(ByteBuffer.allocateDirect(8).asReadOnlyBuffer());
    Request request = pair.a().worker().newRequest();

    assertThatIllegalArgumentException().isThrownBy(() -> stream.receive(memory.slice(0, 0)));
    assertThatIllegalArgumentException().isThrownBy(() -> stream.receiveAll(readOnly));
    assertThatIndexOutOfBoundsException().isThrownBy(() -> stream.trySend(request, memory, 1, 8));
    assertThatIndexOutOfBoundsException()
        .isThrownBy(() -> stream.tryReceive(request, memory, 8, 1));
    assertThat(pair.await(stream.receiveAll(memory.slice(0, 0))).length()).isZero();
    pair.a().endpoint().abort();
    assertThatIllegalStateException().isThrownBy(() -> stream.send(memory));
    assertThatIllegalStateException().isThrownBy(() -> stream.receive(memory));
  }

  @OnTransports(needs = Capability.NATIVE_STREAM)
  void nativeStreamCarriesItsOwnBytesBesideTheCreditedOne(Rig rig) {
    int size = 200_000;
    Pair pair = rig.pair();
    NativeStream in = pair.b().endpoint().nativeStream();
    Region target = pair.b().zeros(size);
    Region credited = pair.b().zeros(10);

    pair.a().endpoint().stream().send(pair.a().pattern(10, 2));
    pair.a().endpoint().nativeStream().send(pair.a().pattern(size, 1));

    long first = pair.await(in.receive(target.slice(0, 100))).length();
    assertThat(first).isBetween(1L, 100L);
    pair.await(in.receiveAll(target.slice(first, size - first)));
    pair.await(pair.b().endpoint().stream().receiveAll(credited));
    Pattern.assertHolds(target, 1);
    Pattern.assertHolds(credited, 2);
  }

  /** Sends one pattern and receives another, with sizes from one byte to two mebibytes. */
  private static void exchange(Side side, int total, long sent, long expected) {
    ByteStream stream = side.endpoint().stream();
    Random random = new Random(sent);
    Region source = side.pattern(total, sent);
    Region target = side.zeros(total + 1L);
    List<Request> sends = Stream.generate(side.worker()::newRequest).limit(4).toList();
    long written = 0;
    long read = 0;
    Request receive = stream.receive(target.slice(0, 1));

    while (written < total || !receive.isFinished() || receive.await().length() > 0) {
      for (Request send : sends) {
        assertThat(send.failure()).isNull();
        long length = Math.min(randomSize(random), total - written);
        if (send.isFinished() && length > 0 && stream.trySend(send, source, written, length)) {
          written += length;
          if (written == total) {
            stream.end();
          }
        }
      }
      if (receive.isFinished() && receive.await().length() > 0) {
        read += receive.length();
        Slice next = target.slice(read, Math.min(randomSize(random), total + 1 - read));
        receive = random.nextBoolean() ? stream.receive(next) : stream.receiveAll(next);
      }
      side.worker().waitForEvent(Duration.ofMillis(1));
    }
    stream.end().await();

    assertThat(read).isEqualTo(total);
    Pattern.assertHolds(target.slice(0, total), expected);
  }

  private static int randomSize(Random random) {
    return 1 + random.nextInt(1 << random.nextInt(22));
  }
}
