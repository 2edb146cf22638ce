package io.jfabric.ofi;

import static io.jfabric.ofi.SharedMemoryTest.assertDelivers;
import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.ofi.Bench.Buffer;
import io.jfabric.ofi.Bench.Result;
import io.jfabric.ofi.Bench.Side;
import io.jfabric.spi.AtomicKind;
import io.jfabric.spi.RemoteKey;
import io.jfabric.spi.Status;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.LongToIntFunction;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What is under way when one side cuts the connection or closes, while the other lives on. */
class SharedMemorySeverTest {
  private static final int LARGE = 32 << 10;
  private static final int HUGE = 32 << 20;
  private static final byte NEVER_SENT = 'S';

  enum Departure {
    SEVER,
    CLOSE
  }

  private final Bench bench = new Bench("shm");
  private final Side near = bench.newSide();
  private final Side far = bench.newSide();
  private long toFar = near.connect(far);
  private long toNear = far.connect(near);

  @BeforeEach
  void meet() {
    assertDelivers(bench, near, far);
    assertDelivers(bench, far, near);
  }

  @AfterEach
  void closeBench() {
    bench.close();
  }

  @ParameterizedTest
  @EnumSource
  void aWithdrawnMessageIsNeverReceivedButAWholeOneIs(Departure departure) {
    Buffer small = bench.noise(4000);
    near.done(near.send(toFar, small, 1));
    Buffer large = bench.noise(HUGE);
    near.send(toFar, large, 1);
    far.port.poll(far);

    depart(departure);
    reuse(large);

    Buffer into = bench.zeros(HUGE);
    assertThat(far.done(far.receive(into, 1)).length()).isEqualTo(small.length());
    assertThat(into.bytes().slice(0, small.length())).isEqualTo(small.bytes());
    long next = far.receive(into, 1);
    Side third = bench.newSide();
    third.send(third.connect(far), bench.noise(8), 1);
    assertThat(far.done(next).length()).isEqualTo(8);
  }

  @ParameterizedTest
  @EnumSource
  void aMessageThatIsWithdrawnDuringItsCopyFailsOrIsRight(Departure departure) {
    Buffer sent = bench.noise(HUGE);
    Buffer into = bench.zeros(HUGE);
    long receive = far.receive(into, 1);
    near.send(toFar, sent, 1);

    departDuringCopy(departure, sent, into);

    Result result = far.await(receive);
    if (result.status() == Status.DONE) {
      assertThat(into.bytes().mismatch(bench.noise(HUGE).bytes())).isEqualTo(-1);
    } else {
      assertThat(result.errorKind()).isEqualTo(Status.PEER_LOST);
    }
  }

  @ParameterizedTest
  @EnumSource
  void aPutThatIsWithdrawnDuringItsCopyWritesOnlyItsOwnBytes(Departure departure) {
    Buffer sent = bench.noise(HUGE);
    Buffer target = bench.zeros(HUGE);
    near.submit(put(near, toFar, sent, far, target));

    departDuringCopy(departure, sent, target);

    int written = target.bytes().mismatch(bench.noise(HUGE).bytes());
    int rest = written < 0 ? 0 : HUGE - written;
    assertThat(target.bytes().slice(HUGE - rest, rest).mismatch(ByteBuffer.allocate(rest)))
        .isEqualTo(-1);
  }

  @ParameterizedTest
  @EnumSource
  void aGetFromAPeerThatHasDepartedFails(Departure departure) {
    Buffer offered = bench.noise(LARGE);
    Buffer into = bench.zeros(LARGE);
    LongToIntFunction get = get(far, toNear, into, near, offered);
    far.done(far.submit(get));

    depart(departure);
    if (departure == Departure.SEVER) {
      // A new connection gives the old one's keys no new life.
      assertDelivers(bench, far, near);
    }

    assertThat(far.await(far.submit(get)).errorKind()).isEqualTo(Status.PEER_LOST);
  }

  @ParameterizedTest
  @ValueSource(ints = {8, LARGE})
  void aSeveredPeersPutsTouchNothingAfterTheSever(int length) {
    Buffer target = bench.zeros(length);
    LongToIntFunction put = put(far, toNear, bench.noise(length), near, target);
    long queued = far.submit(put);

    depart(Departure.SEVER);
    target.bytes().put(0, new byte[length]);

    far.await(queued);
    assertThat(far.await(far.submit(put)).errorKind()).isEqualTo(Status.PEER_LOST);
    bench.settle();
    assertThat(target.bytes()).isEqualTo(ByteBuffer.allocate(length));
  }

  @Test
  void anAtomicsResultIsNotStoredAfterItHasFailed() {
    Buffer counter = bench.noise(8);
    Buffer scratch = bench.zeros(24);
    long atomic = near.submit(add(scratch, counter));
    far.port.poll(far);

    // No poll comes between, so the answer is still unread.
    long sever = near.submit(t -> near.port.sever(t, toFar));

    assertThat(near.await(atomic).errorKind()).isEqualTo(Status.PEER_LOST);
    near.done(sever);
    bench.settle();
    assertThat(scratch.bytes().getLong(16)).isZero();
  }

  @Test
  void operationsEndWithoutThePeerAndTheirEntriesComeBack() {
    Buffer large = bench.noise(LARGE);
    Buffer small = bench.noise(8);
    Buffer target = bench.zeros(LARGE);
    Buffer scratch = bench.zeros(24);
    // Of each kind, more than the provider has entries or buffers.
    for (int round = 0; round < 4400; round++) {
      long pending =
          switch (round % 4) {
            case 0 -> near.send(toFar, large, 1);
            case 1 -> near.submit(put(near, toFar, large, far, target));
            case 2 -> near.submit(put(near, toFar, small, far, target));
            default -> near.submit(add(scratch, target));
          };

      depart(Departure.SEVER);

      assertThat(near.hasCompleted(pending)).isTrue();
      assertThat(near.await(pending).errorKind()).isEqualTo(Status.PEER_LOST);
      far.submit(t -> far.port.sever(t, toNear));
      toFar = near.connect(far);
      toNear = far.connect(near);
    }
    assertDelivers(bench, near, far);
    near.done(near.submit(put(near, toFar, small, far, target)));
    near.done(near.submit(add(scratch, target)));
  }

  /** Polls only the near side. */
  private void depart(Departure departure) {
    if (departure == Departure.CLOSE) {
      near.close();
      return;
    }
    long sever = near.submit(t -> near.port.sever(t, toFar));
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(30);
    while (!near.hasCompleted(sever)) {
      assertThat(deadline - System.nanoTime()).as("time left").isPositive();
      near.port.poll(near);
    }
  }

  private void departDuringCopy(Departure departure, Buffer source, Buffer destination) {
    CompletableFuture<?> copy = CompletableFuture.runAsync(() -> far.port.poll(far));
    while (destination.bytes().getLong(0) == 0 && !copy.isDone()) {
      Thread.onSpinWait();
    }
    if (departure == Departure.CLOSE) {
      near.close();
    } else {
      near.submit(t -> near.port.sever(t, toFar));
    }
    reuse(source);
    copy.join();
    bench.settle();
  }

  /** From the end, so as to meet a copy that is under way. */
  private static void reuse(Buffer buffer) {
    for (int at = buffer.length() - 1; at >= 0; at -= 1024) {
      buffer.bytes().put(at, NEVER_SENT);
    }
  }

  private LongToIntFunction add(Buffer scratch, Buffer counter) {
    RemoteKey remote = far.port.exportKey(counter.memory(), counter.address());
    long key = near.port.importKey(toFar, remote.key());
    return t ->
        near.port.atomic(
            t,
            toFar,
            AtomicKind.ADD,
            8,
            true,
            scratch.address(),
            scratch.memory(),
            remote.address(),
            key);
  }

  private static LongToIntFunction put(Side from, long peer, Buffer local, Side to, Buffer memory) {
    RemoteKey remote = to.port.exportKey(memory.memory(), memory.address());
    long key = from.port.importKey(peer, remote.key());
    return t ->
        from.port.put(
            t, peer, local.address(), local.length(), local.memory(), remote.address(), key);
  }

  private static LongToIntFunction get(Side from, long peer, Buffer local, Side to, Buffer memory) {
    RemoteKey remote = to.port.exportKey(memory.memory(), memory.address());
    long key = from.port.importKey(peer, remote.key());
    return t ->
        from.port.get(
            t, peer, local.address(), local.length(), local.memory(), remote.address(), key);
  }
}
