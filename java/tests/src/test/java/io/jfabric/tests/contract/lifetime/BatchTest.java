package io.jfabric.tests.contract.lifetime;

import static io.jfabric.Request.State.CANCELLED;
import static io.jfabric.Request.State.DONE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatNullPointerException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import io.jfabric.Access;
import io.jfabric.Capability;
import io.jfabric.Endpoint;
import io.jfabric.Fabric;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.Worker;
import io.jfabric.testkit.MemoryNetwork;
import io.jfabric.testkit.Traffic;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class BatchTest {
  /** More than the window of libfabric's active messages. */
  private static final int MANY = 150;

  private static final Match MATCH = Match.tag(1);
  private static final byte[] NO_HEADER = {};

  @OnTransports
  void messagesOfEverySizeAndFormKeepTheirOrder(Rig rig) {
    Pair pair = warm(rig.pair());
    Endpoint peer = pair.a().endpoint();
    Worker receiver = pair.b().worker();
    int[] sizes = {8, 0, 300, 8, 8, 5000, 8, 100_000};
    List<Region> sources = new ArrayList<>();
    List<Region> targets = new ArrayList<>();
    for (int i = 0; i < MANY; i++) {
      sources.add(pair.a().pattern(sizes[i % sizes.length] + 1, i));
      targets.add(pair.b().zeros(sources.get(i).length()));
    }
    List<Request> sends = requests(peer.worker(), MANY);
    List<Request> receives = requests(receiver, MANY);

    inBatch(
        receiver,
        MANY,
        i ->
            check(
                receiver.tryReceive(
                    receives.get(i), targets.get(i), 0, targets.get(i).length(), MATCH)));
    inBatch(
        peer.worker(),
        MANY,
        i -> {
          int size = sizes[i % sizes.length];
          if (i > 100 && i % 7 == 0) {
            sends.set(i, peer.send(Pattern.bytes(size, i), 1));
          } else {
            check(peer.trySend(sends.get(i), sources.get(i), 0, size, 1));
          }
        });

    pair.awaitAll(sends);
    for (int i = 0; i < MANY; i++) {
      int size = sizes[i % sizes.length];
      assertThat(pair.await(receives.get(i)).length()).isEqualTo(size);
      assertThat(sends.get(i).length()).isEqualTo(size);
      assertThat(sends.get(i).tag()).isEqualTo(1);
      Pattern.assertHolds(targets.get(i).slice(0, size), i);
    }
  }

  @OnTransports(needs = Capability.AM)
  void activeMessagesKeepTheirOrderAndTheirOwnHeaders(Rig rig) {
    Pair pair = warm(rig.pair());
    Endpoint peer = pair.a().endpoint();
    Region source = pair.a().pattern(100_000, 1);
    List<Request> sends = requests(peer.worker(), MANY);
    List<String> expected = new ArrayList<>();
    List<String> arrived = new ArrayList<>();
    pair.b()
        .worker()
        .onActiveMessage(
            5,
            message -> {
              byte[] payload = message.isInline() ? message.payload().toByteArray() : NO_HEADER;
              arrived.add(
                  Arrays.toString(message.header().toByteArray()) + Arrays.toString(payload));
            });
    byte[] reused = new byte[3];

    inBatch(
        peer.worker(),
        MANY,
        i -> {
          reused[1] = (byte) i;
          byte[] header = i % 5 == 0 ? NO_HEADER : reused;
          boolean large = i == 100;
          long length = large ? 90_000 : i % 9;
          check(peer.trySendActiveMessage(sends.get(i), 5, header, source, i, length));
          byte[] payload = large ? NO_HEADER : source.slice(i, length).toByteArray();
          expected.add(Arrays.toString(header) + Arrays.toString(payload));
        });

    pair.awaitAll(sends);
    pair.pollUntil(() -> arrived.size() == MANY);
    assertThat(arrived).isEqualTo(expected);
  }

  @OnTransports(needs = Capability.RMA)
  void flushCoversThePutsBeforeIt(Rig rig) {
    Pair pair = warm(rig.pair());
    Endpoint peer = pair.a().endpoint();
    Region source = pair.a().pattern(8 * MANY, 1);
    Region window = pair.b().zeros(8 * MANY);
    RemoteRegion remote = open(pair, window);
    List<Request> puts = requests(peer.worker(), MANY);
    Request flush = peer.worker().newRequest();

    peer.worker()
        .batch(
            () -> {
              for (int i = 0; i < MANY; i++) {
                check(peer.tryPut(puts.get(i), source, 8L * i, 8, remote, 8L * i));
              }
              source.close();
              remote.close();
              check(peer.tryFlush(flush));
            });

    pair.await(flush);
    Pattern.assertHolds(window, 1);
    assertThat(puts).allMatch(put -> put.state() == DONE);
  }

  @OnTransports
  void boundsHoldAndWhatTheLibraryRefusesGoesLaterInOrder(Rig rig) {
    rig.set(Option.WORKER_MAX_OPERATIONS, 100).set(Option.ENDPOINT_MAX_QUEUED, 16);
    Pair pair = warm(rig.pair());
    Endpoint peer = pair.a().endpoint();
    int size = 4000;
    int most = 30_000;
    Region numbers = pair.a().zeros(8L * most + size);
    IntStream.range(0, most).forEach(i -> numbers.putLong(8L * i, i));
    List<Request> sends = new ArrayList<>();

    peer.worker()
        .batch(
            () -> {
              Request next = peer.worker().newRequest();
              while (sends.size() < most
                  && peer.trySend(next, numbers, 8L * sends.size(), size, 1)) {
                sends.add(next);
                next = peer.worker().newRequest();
              }
              assertThat(next.state()).isEqualTo(Request.State.IDLE);
            });

    assertThat(sends).hasSizeLessThan(most);
    assertThat(peer.worker().stats().pending()).isBetween(16L, 100L);
    assertThat(peer.worker().stats().backPressure()).isEqualTo(1);
    Region buffer = pair.b().zeros(size);
    for (int i = 0; i < sends.size(); i++) {
      pair.await(pair.b().worker().receive(buffer, MATCH));
      assertThat(buffer.getLong(0)).isEqualTo(i);
    }
    pair.awaitAll(sends);
  }

  @OnTransports
  void memoryThatIsClosedInsideStaysUntilItIsSent(Rig rig) {
    Pair pair = warm(rig.pair());
    int size = 1 << 20; // Too large to be sent inside the call.
    Region source = pair.a().pattern(size, 1);
    Region target = pair.b().zeros(size);
    Request send = pair.a().worker().newRequest();

    pair.a()
        .worker()
        .batch(
            () -> {
              check(pair.a().endpoint().trySend(send, source, 0, size, 1));
              source.close();
              IntStream.range(0, 4).forEach(i -> pair.a().pattern(size, 2));
              assertThat(pair.a().fabric().memoryStats().heldBytes()).isPositive();
            });

    pair.awaitAll(send, pair.b().worker().receive(target, MATCH));
    Pattern.assertHolds(target, 1);
    assertThat(pair.a().fabric().memoryStats().heldBytes()).isZero();
  }

  @OnTransports
  void misuseThrowsAtItsCallAndWhatWasSubmittedGoesOn(Rig rig) {
    Pair pair = warm(rig.pair());
    Worker worker = pair.a().worker();
    Endpoint peer = pair.a().endpoint();
    Region source = pair.a().pattern(8, 1);
    Request send = worker.newRequest();
    Request other = worker.newRequest();
    Runnable wrong =
        () -> {
          check(peer.trySend(send, source, 0, 8, 1));
          Request busy = worker.receive(new byte[8], Match.tag(77));
          assertThatIllegalStateException().isThrownBy(() -> peer.trySend(busy, source, 0, 8, 1));
          busy.cancel();
          assertThat(CompletableFuture.supplyAsync(() -> peer.trySend(other, source, 0, 8, 1)))
              .failsWithin(Duration.ofMinutes(1))
              .withThrowableThat()
              .withMessageContaining("belongs to thread");
          assertThatIllegalStateException().isThrownBy(worker::poll).withMessageContaining("batch");
          assertThatIllegalStateException()
              .isThrownBy(() -> worker.handOver(Thread.currentThread()));
          check(peer.trySend(other, source, 0, 8, 1));
          peer.trySend(worker.newRequest(), source, 1, 8, 1);
        };

    assertThatNullPointerException().isThrownBy(() -> worker.batch(null));
    assertThatThrownBy(() -> worker.batch(wrong)).isInstanceOf(IndexOutOfBoundsException.class);

    Worker receiver = pair.b().worker();
    pair.awaitAll(
        send, other, receiver.receive(new byte[8], MATCH), receiver.receive(new byte[8], MATCH));
    pair.assertWorks();
  }

  @OnTransports
  void cancelAbortAndCloseFindWhatWasSubmitted(Rig rig) {
    Pair pair = warm(rig.set(Option.CLOSE_TIMEOUT, Duration.ZERO).pair());
    Worker worker = pair.a().worker();
    Region memory = pair.a().zeros(rig.largeMessage());
    List<Request> all = requests(worker, 3);
    List<Request.State> ends = new ArrayList<>();
    all.forEach(request -> request.onComplete(ended -> ends.add(ended.state())));

    worker.batch(
        () -> {
          check(worker.tryReceive(all.get(0), memory, 0, 8, MATCH));
          all.get(0).cancel();
        });
    assertThat(pair.finish(all.get(0)).state()).isEqualTo(CANCELLED);
    worker.batch(
        () -> {
          check(pair.a().endpoint().trySend(all.get(1), memory, 0, memory.length(), 1));
          pair.a().endpoint().abort();
          check(worker.tryReceive(all.get(2), memory, 0, 8, MATCH));
          pair.a().fabric().close();
        });

    assertThat(ends).containsExactly(CANCELLED, CANCELLED, CANCELLED);
    assertThatIllegalStateException().isThrownBy(() -> worker.batch(() -> {}));
  }

  @OnTransports(needs = {Capability.AM, Capability.RMA})
  void batchAllocatesNothing(Rig rig) {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    Pair pair = warm(rig.pair());
    Worker a = pair.a().worker();
    Worker b = pair.b().worker();
    Endpoint peer = pair.a().endpoint();
    Region source = pair.a().zeros(8);
    Region target = pair.b().zeros(8);
    RemoteRegion remote = open(pair, pair.b().zeros(8));
    Request[] all = {a.newRequest(), a.newRequest(), a.newRequest(), b.newRequest()};
    byte[] header = new byte[4];
    b.onActiveMessage(5, message -> {});
    Runnable receive = () -> check(b.tryReceive(all[3], target, 0, 8, MATCH));
    Runnable send =
        () ->
            check(
                peer.trySend(all[0], source, 0, 8, 1)
                    && peer.trySendActiveMessage(all[1], 5, header, source, 0, 8)
                    && peer.tryPut(all[2], source, 0, 8, remote, 0));

    long[] allocated = new long[7];
    for (int round = 0; round < allocated.length; round++) {
      int batches = rig.count(200);
      long before = threads.getCurrentThreadAllocatedBytes();
      for (int i = 0; i < batches; i++) {
        b.batch(receive);
        a.batch(send);
        for (Request request : all) {
          while (!request.isFinished()) {
            check(a.poll() + b.poll() >= 0 && !Thread.currentThread().isInterrupted());
          }
          check(request.state() == DONE);
        }
      }
      allocated[round] = threads.getCurrentThreadAllocatedBytes() - before;
    }

    // Pools grow at first, and the JVM allocates as it compiles, whereas a fault shows every time.
    assertThat(allocated).as("bytes for each round").contains(0);
  }

  @Test
  void oneFailureSparesTheOthers() {
    for (int seed = 1; seed <= 20; seed++) {
      try (MemoryNetwork network = MemoryNetwork.setup(seed).retryPercent(seed % 2 * 30).create();
          Fabric fabric = network.builder().set(Option.CLOSE_TIMEOUT, Duration.ZERO).open()) {
        Worker worker = fabric.newWorker();
        Endpoint self = worker.connect(worker.address());
        Region memory = fabric.allocate(8);
        List<Request> sends = requests(worker, 10);
        network.failNext(fabric, Traffic.SEND);

        worker.batch(
            () -> {
              for (int tag = 0; tag < sends.size(); tag++) {
                check(self.trySend(sends.get(tag), memory, 0, 8, tag));
              }
            });

        for (int tag = 1; tag < sends.size(); tag++) {
          assertThat(worker.receive(new byte[8], Match.any()).await().tag()).isEqualTo(tag);
        }
        Polling.until(() -> sends.stream().allMatch(Request::isFinished), worker);
        assertThat(sends.get(0).failure()).hasMessageContaining("failed on cue");
        assertThat(sends.subList(1, sends.size())).allMatch(send -> send.state() == DONE);
      }
    }
  }

  /** Libraries refuse operations while they connect, and then a batch would gather none. */
  private static Pair warm(Pair pair) {
    pair.assertWorks();
    return pair;
  }

  private static RemoteRegion open(Pair pair, Region ofB) {
    return pair.a().endpoint().remoteRegion(ofB.grant(pair.b().endpoint(), Access.WRITE).toBytes());
  }

  private static List<Request> requests(Worker worker, int count) {
    return new ArrayList<>(Stream.generate(worker::newRequest).limit(count).toList());
  }

  private static void inBatch(Worker worker, int count, IntConsumer submit) {
    worker.batch(() -> IntStream.range(0, count).forEach(submit));
  }

  private static void check(boolean holds) {
    if (!holds) {
      throw new AssertionError("An operation was refused, or did not succeed.");
    }
  }
}
