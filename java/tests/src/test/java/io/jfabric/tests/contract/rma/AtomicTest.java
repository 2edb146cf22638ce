package io.jfabric.tests.contract.rma;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Access;
import io.jfabric.Atomic;
import io.jfabric.Capability;
import io.jfabric.Endpoint;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Peer;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Script;
import io.jfabric.tests.harness.Side;
import io.jfabric.tests.harness.Suite;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.ToLongBiFunction;
import java.util.stream.Stream;

class AtomicTest {
  private static final int CELL = 8;
  private static final int PROCESSES = 4;

  /** Old values and operands, with carries out of both widths and both signs. */
  private static final long[][] CASES = {
    {5, 3},
    {-1, 1},
    {Long.MAX_VALUE, 1},
    {0x7fff_ffffL, 1},
    {0xf0f0_f0f0_f0f0_f0f0L, 0x3c3c_3c3c_bc3c_3c3cL},
    {0, -7}
  };

  @OnTransports(needs = Capability.ATOMIC)
  void everyOperationOfBothWidthsComputesFetchesAndSparesItsNeighbours(Rig rig) {
    Pair pair = rig.pair();
    Endpoint endpoint = pair.a().endpoint();

    // Some libraries reach memory of their own directly, and other memory by messages.
    for (Region memory :
        List.of(pair.b().zeros(24), pair.b().fabric().register(ByteBuffer.allocateDirect(24)))) {
      RemoteRegion remote = Grants.open(pair, memory, Access.READ_WRITE);
      for (Atomic operation : Atomic.values()) {
        for (long[] values : CASES) {
          long result = compute(operation, values[0], values[1]);

          Pattern.fill(memory, 1).putLong(CELL, values[0]);
          Request wide = pair.await(endpoint.atomicLong(operation, remote, CELL, values[1]));
          assertFetched(pair, operation, wide, values[0]);
          assertThat(memory.getLong(CELL)).as("%s on 64 bits", operation).isEqualTo(result);
          assertSpared(memory, CELL, Long.BYTES);

          Pattern.fill(memory, 1).putInt(12, (int) values[0]);
          Request narrow = pair.await(endpoint.atomicInt(operation, remote, 12, (int) values[1]));
          assertFetched(pair, operation, narrow, (int) values[0]);
          assertThat(memory.getInt(12)).as("%s on 32 bits", operation).isEqualTo((int) result);
          assertSpared(memory, 12, Integer.BYTES);
        }
      }
    }
  }

  @OnTransports(only = "ofi:tcp")
  void valueIsRefusedUntilTheOperationHasEnded(Rig rig) {
    Pair pair = rig.pair();
    Endpoint endpoint = pair.a().endpoint();
    Region memory = pair.b().pattern(24, 1);
    RemoteRegion remote = Grants.open(pair, memory, Access.READ_WRITE);
    memory.putLong(CELL, 7);

    Request lock = endpoint.compareAndSwapLong(remote, CELL, 0, 1);

    assertThatThrownBy(lock::value)
        .isInstanceOf(IllegalStateException.class)
        .hasMessageContaining("Await it first");
    assertThat(pair.await(lock).value()).isEqualTo(7);
  }

  @OnTransports(needs = Capability.ATOMIC)
  void compareAndSwapStoresOnlyOverTheExpectedValue(Rig rig) {
    Pair pair = rig.pair();
    Endpoint endpoint = pair.a().endpoint();
    Region memory = pair.b().pattern(24, 1);
    RemoteRegion remote = Grants.open(pair, memory, Access.READ_WRITE);
    long old = 0x1_0000_0005L;

    memory.putLong(CELL, old);
    assertThat(pair.await(endpoint.compareAndSwapLong(remote, CELL, 5, 9)).value()).isEqualTo(old);
    assertThat(memory.getLong(CELL)).isEqualTo(old);
    assertThat(pair.await(endpoint.compareAndSwapLong(remote, CELL, old, -9)).value())
        .isEqualTo(old);
    assertThat(memory.getLong(CELL)).isEqualTo(-9);
    assertSpared(memory, CELL, Long.BYTES);

    Pattern.fill(memory, 1).putInt(CELL, -5);
    assertThat(pair.await(endpoint.compareAndSwapInt(remote, CELL, 5, 9)).value()).isEqualTo(-5);
    assertThat(memory.getInt(CELL)).isEqualTo(-5);
    assertThat(pair.await(endpoint.compareAndSwapInt(remote, CELL, -5, -9)).value()).isEqualTo(-5);
    assertThat(memory.getInt(CELL)).isEqualTo(-9);
    assertSpared(memory, CELL, Integer.BYTES);
  }

  @OnTransports(needs = Capability.ATOMIC, once = true)
  void operationThatIsMisalignedOutOfBoundsOrWithoutBothRightsIsRefused(Rig rig) {
    Pair pair = rig.pair();
    Endpoint endpoint = pair.a().endpoint();
    Region memory = pair.b().zeros(32);
    RemoteRegion even = Grants.open(pair, memory.slice(0, 20), Access.READ_WRITE);
    RemoteRegion odd = Grants.open(pair, memory.slice(1, 20), Access.READ_WRITE);

    assertThatIllegalArgumentException()
        .isThrownBy(() -> endpoint.atomicLong(Atomic.ADD, even, 4, 1));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> endpoint.compareAndSwapInt(even, 2, 0, 1));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> endpoint.atomicLong(Atomic.ADD, odd, 0, 1));
    for (long offset : new long[] {16, -8, Long.MAX_VALUE - 7}) {
      assertThatIndexOutOfBoundsException()
          .isThrownBy(() -> endpoint.atomicLong(Atomic.SWAP, even, offset, 1));
    }
    for (Access half : List.of(Access.READ, Access.WRITE)) {
      RemoteRegion remote = Grants.open(pair, memory, half);
      GrantTest.assertDenied(() -> endpoint.atomicInt(Atomic.ADD, remote, 0, 1));
      GrantTest.assertDenied(() -> endpoint.compareAndSwapLong(remote, 0, 0, 1));
    }
    pair.await(endpoint.flush());
    Pattern.assertAll(memory, (byte) 0);

    pair.await(endpoint.atomicLong(Atomic.SWAP, odd, 7, 1));
    assertThat(memory.getLong(8)).isEqualTo(1);
  }

  @OnTransports(needs = Capability.ATOMIC)
  void addsThatFetchNothingAreAllVisibleAfterAFlush(Rig rig) {
    int adds = rig.count(2_000, 100_000);
    int addsPerNote = 10_000; // A lazy target on ofi:sockets needs most of a minute for them all.
    Peer peer =
        rig.peerJvm(
            side -> {
              Region counter = side.zeros(4);
              Grants.offer(side, counter, Access.READ_WRITE);
              for (int note = 0; note < adds / addsPerNote; note++) {
                Grants.hearLazily(side, "still adding");
              }
              Grants.hearLazily(side, "flushed");
              assertThat(counter.getIntAcquire(0)).isEqualTo(3 * adds);
            });
    Endpoint endpoint = peer.endpoint();
    RemoteRegion counter = Grants.take(peer.side());

    for (int i = 1; i <= adds; i++) {
      Request add = rig.worker().newRequest();
      peer.side().pollUntil(() -> endpoint.tryAtomicInt(add, Atomic.ADD, counter, 0, 3));
      if (i % addsPerNote == 0) {
        peer.side().tell("still adding");
      }
    }
    Request flush = rig.worker().newRequest();
    peer.side().pollUntil(() -> endpoint.tryFlush(flush));
    flush.await();

    peer.side().tell("flushed");
  }

  @OnTransports(needs = Capability.ATOMIC, seconds = 180)
  void fourProcessesFetchAndAddOnOneCounterAndEachValueIsFetchedOnce(Rig rig) {
    int adds = rig.count(25_000, 100_000);
    List<Peer> peers = new ArrayList<>();
    for (int i = 0; i < PROCESSES; i++) {
      peers.add(rig.peerJvm(side -> side.tell(fetchAndAdd(side, Grants.take(side), adds))));
    }
    Region counter = peers.get(0).side().zeros(Long.BYTES);

    peers.forEach(peer -> Grants.offer(peer.side(), counter, Access.READ_WRITE));
    BitSet fetched = new BitSet();
    for (Peer peer : peers) {
      Polling.until(peer.side()::hasNote, Suite.seconds(150), rig.worker());
      fetched.or(peer.side().hear(BitSet.class));
    }

    assertThat(counter.getLongAcquire(0)).isEqualTo((long) PROCESSES * adds);
    assertThat(fetched.nextClearBit(0)).isEqualTo(PROCESSES * adds);
  }

  @OnTransports(needs = Capability.ATOMIC)
  void lockOfCompareAndSwapGuardsAGetAndAPutOfTwoProcesses(Rig rig) {
    int turns = rig.count(100, 5_000);
    Script contender =
        side -> {
          Endpoint endpoint = side.endpoint();
          RemoteRegion shared = Grants.take(side);
          Region value = side.zeros(8);
          int taken = 0;
          while (taken < turns) {
            if (endpoint.compareAndSwapInt(shared, 0, 0, 1).await().value() == 0) {
              endpoint.get(value, shared, 8).await();
              value.putLong(0, value.getLong(0) + 1);
              endpoint.put(value, shared, 8);
              endpoint.fence();
              assertThat(endpoint.atomicInt(Atomic.SWAP, shared, 0, 0).await().value()).isOne();
              taken++;
            }
          }
        };
    List<Peer> peers = List.of(rig.peerJvm(contender), rig.peerJvm(contender));
    Region shared = peers.get(0).side().zeros(16);

    peers.forEach(peer -> Grants.offer(peer.side(), shared, Access.READ_WRITE));
    peers.forEach(Peer::join);

    assertThat(shared.getLong(8)).isEqualTo(2L * turns);
  }

  @OnTransports(needs = Capability.ATOMIC)
  void processesThatChangeTheirOwnBitOfOneCellKeepOutOfEachOthersWay(Rig rig) {
    int turns = rig.count(100, 50_000);
    List<Peer> peers =
        List.of(
            rig.peerJvm(side -> toggle(side, 1, turns)),
            rig.peerJvm(side -> toggle(side, Long.MIN_VALUE, turns)));
    Region cell = peers.get(0).side().zeros(Long.BYTES);
    cell.putLong(0, 0xff00);
    peers.forEach(peer -> Grants.offer(peer.side(), cell, Access.READ_WRITE));
    peers.forEach(Peer::join);

    assertThat(cell.getLongAcquire(0)).isEqualTo(0xff00);
  }

  private static void toggle(Side side, long bit, int turns) {
    RemoteRegion cell = Grants.take(side);
    ToLongBiFunction<Atomic, Long> oldBit =
        (kind, operand) -> side.endpoint().atomicLong(kind, cell, 0, operand).await().value() & bit;
    for (int turn = 0; turn < turns; turn++) {
      assertThat(oldBit.applyAsLong(Atomic.FETCH_OR, bit)).isZero();
      assertThat(oldBit.applyAsLong(Atomic.FETCH_XOR, bit)).isEqualTo(bit);
      assertThat(oldBit.applyAsLong(Atomic.FETCH_XOR, bit)).isZero();
      assertThat(oldBit.applyAsLong(Atomic.FETCH_AND, ~bit)).isEqualTo(bit);
    }
  }

  private static BitSet fetchAndAdd(Side side, RemoteRegion counter, int adds) {
    BitSet fetched = new BitSet();
    List<Request> window = Stream.generate(side.worker()::newRequest).limit(128).toList();
    for (int i = 0; i < adds + window.size(); i++) {
      Request request = window.get(i % window.size());
      if (i >= window.size()) {
        if (request.state() == Request.State.IDLE) {
          continue;
        }
        fetched.set(Math.toIntExact(request.await().value()));
      }
      if (i < adds) {
        assertThat(side.endpoint().tryAtomicLong(request, Atomic.FETCH_ADD, counter, 0, 1))
            .isTrue();
      }
    }
    return fetched;
  }

  private static long compute(Atomic operation, long old, long operand) {
    return switch (operation) {
      case ADD, FETCH_ADD -> old + operand;
      case AND, FETCH_AND -> old & operand;
      case OR, FETCH_OR -> old | operand;
      case XOR, FETCH_XOR -> old ^ operand;
      case SWAP -> operand;
    };
  }

  /** An operation that fetches has happened when it is done; the others need a flush. */
  private static void assertFetched(Pair pair, Atomic operation, Request request, long old) {
    if (operation == Atomic.SWAP || operation.name().startsWith("FETCH")) {
      assertThat(request.value()).as("the value that %s fetched", operation).isEqualTo(old);
    } else {
      pair.await(pair.a().endpoint().flush());
    }
  }

  private static void assertSpared(Slice memory, int cell, int width) {
    Pattern.assertHolds(memory.slice(0, cell), 1);
    Pattern.assertHolds(
        memory.slice(cell + width, memory.length() - cell - width), 1, cell + width);
  }
}
