package io.jfabric.tests.contract.rma;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Access;
import io.jfabric.Atomic;
import io.jfabric.Capability;
import io.jfabric.Endpoint;
import io.jfabric.Fabric;
import io.jfabric.Grant;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.Worker;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Peer;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Self;
import io.jfabric.tests.harness.Side;
import io.jfabric.tests.harness.Stopwatch;
import io.jfabric.tests.harness.Suite;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

class TransferTest {
  private static final int MOST = (1 << 20) + 1;
  private static final int[] SIZES = {
    0, 1, 7, 8, 63, 64, 65, 255, 256, 257, 4095, 4096, 4097, 8191, 8192, 8193, 16383, 16384, 16385,
    65535, 65536, 65537, 262143, 262144, 262145, MOST
  };
  private static final int GUARD = 61;
  private static final long TAG = 7;

  @OnTransports
  void putOfEverySizeIsVisibleAfterAFlushAndTouchesNothingElse(Rig rig) {
    Peer peer =
        rig.peerJvm(
            side -> {
              Region memory = side.zeros(MOST + 2 * GUARD);
              Grants.offer(side, memory, Access.WRITE);
              for (int size : SIZES) {
                Grants.hearLazily(side, "flushed");
                assertGuarded(memory, size, size, 0);
                side.tell("seen");
              }
            });
    RemoteRegion remote = Grants.take(peer.side());

    for (int size : SIZES) {
      try (Region source = peer.side().pattern(size, size)) {
        assertThat(peer.endpoint().put(source, remote, GUARD).await().length()).isEqualTo(size);
        source.fill((byte) -1);
        peer.endpoint().flush().await();
        peer.side().tell("flushed");
        peer.side().hear("seen");
      }
    }
  }

  @OnTransports
  void getOfEverySizeFillsItsSliceAndNothingElse(Rig rig) {
    Peer peer = rig.peerJvm(side -> Grants.offer(side, side.pattern(MOST + 3, 1), Access.READ));
    RemoteRegion remote = Grants.take(peer.side());
    Request get = rig.worker().newRequest();

    for (int size : SIZES) {
      try (Region target = peer.side().zeros(size + 2 * GUARD)) {
        assertThat(peer.endpoint().tryGet(get, target, GUARD, size, remote, 3)).isTrue();

        assertThat(get.await().length()).isEqualTo(size);
        assertGuarded(target, size, 1, 3);
      }
    }
  }

  @OnTransports
  void notificationArrivesOnlyWhenItsDataAndEarlierPutsAreVisible(Rig rig) {
    Peer peer =
        rig.peerJvm(
            side -> {
              Region memory = side.zeros(2L * MOST);
              Grants.offer(side, memory, Access.WRITE);
              for (int size : SIZES) {
                Request note = side.worker().receive(memory.slice(0, 0), Match.tag(TAG)).await();
                Pattern.assertHolds(memory.slice(MOST, size), size);
                Pattern.assertHolds(memory.slice(0, size), size);
                assertThat(note.length()).isZero();
                side.tell("seen");
              }
            });
    RemoteRegion remote = Grants.take(peer.side());

    for (int size : SIZES) {
      try (Region source = peer.side().pattern(size, size)) {
        peer.endpoint().put(source, remote, 0);
        Request notified = peer.endpoint().putAndNotify(source, remote, MOST, TAG).await();
        assertThat(notified.length()).isEqualTo(size);
        peer.side().hear("seen");
      }
    }
  }

  @OnTransports
  void fenceHoldsBackLaterPutsGetsAndMessages(Rig rig) {
    int rounds = rig.count(5, 200);
    Peer peer =
        rig.peerJvm(
            side -> {
              Region memory = side.zeros(MOST);
              Grants.offer(side, memory, Access.READ_WRITE);
              for (int round = 0; round < rounds; round++) {
                side.worker().receive(new byte[0], Match.tag(TAG)).await();
                Pattern.assertHolds(memory.slice(MOST - 8, 8), -round - 1);
                Pattern.assertHolds(memory.slice(0, MOST - 8), round);
                side.tell("seen");
              }
            });
    Endpoint endpoint = peer.endpoint();
    RemoteRegion remote = Grants.take(peer.side());
    Region large = peer.side().zeros(MOST);
    Region small = peer.side().zeros(8);
    Region read = peer.side().zeros(8);

    for (int round = 0; round < rounds; round++) {
      Request first = endpoint.put(Pattern.fill(large, round), remote, 0);
      Request fence = endpoint.fence();
      Request get = endpoint.get(read, remote, MOST - 8);
      endpoint.fence();
      endpoint.put(Pattern.fill(small, -round - 1), remote, MOST - 8);
      endpoint.fence();
      endpoint.send(new byte[0], TAG);

      fence.await();
      assertThat(first.state()).isEqualTo(Request.State.DONE);
      get.await();
      Pattern.assertHolds(read, round, MOST - 8);
      peer.side().hear("seen");
    }
  }

  @OnTransports
  void flushOfAWorkerCoversThePutsAndGetsOfEveryEndpoint(Rig rig) {
    Pair first = rig.pair();
    Worker worker = first.a().worker();
    Pair second = rig.pair(worker, rig.worker());
    worker.flush().await();
    first.await(first.a().endpoint().flush());
    Region written = first.b().zeros(MOST);
    Region read = first.a().zeros(MOST);
    RemoteRegion target = Grants.open(first, written, Access.WRITE);
    RemoteRegion source = Grants.open(second, second.b().pattern(MOST, 2), Access.READ);

    first.a().endpoint().put(first.a().pattern(MOST, 1), target, 0);
    Request get = second.a().endpoint().get(read, source, 0);
    Request flush = worker.flush();
    Polling.until(flush::isFinished, first.b().worker(), second.b().worker(), worker);

    flush.await();
    assertThat(get.state()).isEqualTo(Request.State.DONE);
    Pattern.assertHolds(written, 1);
    Pattern.assertHolds(read, 2);
  }

  @OnTransports
  void transferAboveTheLargestPieceIsSplitAndEndsOnce(Rig rig) {
    int piece = 1000;
    Pair pair = rig.set(Option.RMA_MAX_PIECE, (long) piece).pair();
    Endpoint endpoint = pair.a().endpoint();

    for (int size : new int[] {piece - 1, piece, piece + 1, 2 * piece, 50 * piece + 7}) {
      Region memory = pair.b().zeros(size + 2 * GUARD);
      RemoteRegion remote = Grants.open(pair, memory, Access.READ_WRITE);
      Region back = pair.a().zeros(size + 2 * GUARD);
      List<Long> lengths = new ArrayList<>();

      endpoint
          .putAndNotify(pair.a().pattern(size, size), remote, GUARD, TAG)
          .onComplete(request -> lengths.add(request.length()));
      pair.await(pair.b().worker().receive(new byte[0], Match.tag(TAG)));
      assertGuarded(memory, size, size, 0);
      endpoint
          .get(back.slice(GUARD, size), remote, GUARD)
          .onComplete(request -> lengths.add(request.length()));
      pair.await(endpoint.flush());
      pair.pollUntil(() -> lengths.size() >= 2);

      assertGuarded(back, size, size, 0);
      assertThat(lengths).containsExactly((long) size, (long) size);
    }
  }

  @OnTransports
  void everyKindOfRegionIsASourceAndATarget(Rig rig) throws IOException {
    int size = 70_000;
    Pair pair = rig.pair();
    Endpoint endpoint = pair.a().endpoint();
    List<Region> locals = writableKinds(pair.a().fabric(), rig.newFolder(), size);
    List<Region> remotes = writableKinds(pair.b().fabric(), rig.newFolder(), size);
    long seed = 0;

    for (Region local : locals) {
      for (Region memory : remotes) {
        RemoteRegion remote = Grants.open(pair, memory.slice(5, size - 5), Access.READ_WRITE);
        Slice mine = Pattern.fill(local.slice(1, size - 5), ++seed);
        pair.awaitAll(endpoint.put(mine, remote, 0), endpoint.flush());
        Pattern.assertHolds(memory.slice(5, size - 5), seed);
        mine.fill((byte) 0);
        pair.await(endpoint.get(mine, remote, 0));
        Pattern.assertHolds(mine, seed);
      }
    }
  }

  @OnTransports
  void readOnlyMappingIsTheSourceOfAGetAndOfAPut(Rig rig) throws IOException {
    int size = 70_000;
    Path file = Files.write(rig.newFolder().resolve("data"), Pattern.bytes(size, 1));
    Pair pair = rig.pair();
    Endpoint endpoint = pair.a().endpoint();
    Region read = pair.a().zeros(size);
    Region written = pair.b().zeros(size);
    RemoteRegion source = Grants.open(pair, pair.b().fabric().map(file, Access.READ), Access.READ);
    RemoteRegion target = Grants.open(pair, written, Access.WRITE);

    pair.awaitAll(
        endpoint.get(read, source, 0),
        endpoint.put(pair.a().fabric().map(file, Access.READ), target, 0),
        endpoint.flush());

    Pattern.assertHolds(read, 1);
    Pattern.assertHolds(written, 1);
  }

  @OnTransports
  void workerReachesItsOwnMemory(Rig rig) {
    Worker worker = rig.worker();
    Endpoint self = worker.connect(worker.address());
    Region memory = worker.fabric().allocate(MOST);
    Grant grant = memory.grant(self, Access.READ_WRITE);
    RemoteRegion remote = self.remoteRegion(grant.toBytes());
    Region back = worker.fabric().allocate(MOST);

    self.put(Pattern.fill(worker.fabric().allocate(MOST), 9), remote, 0);
    self.fence();
    self.get(back, remote, 0).await();
    grant.revoke().await();

    Pattern.assertHolds(back, 9);
    assertThat(remote.isRevoked()).isTrue();
  }

  @OnTransports(only = "ofi:shm") // Its target sleeps by the clock, the longer the idler it seems.
  void pollThatServesAPutCountsAsWork(Rig rig) {
    Pair pair = rig.pair();
    RemoteRegion remote = Grants.open(pair, pair.b().zeros(8), Access.WRITE);
    Region source = pair.a().zeros(8);
    int puts = 50;
    int[] busyPolls = {0};

    for (int count = 0; count < puts; count++) {
      Request put = pair.a().endpoint().put(source, remote, 0);
      pair.a()
          .pollUntil(
              () -> {
                busyPolls[0] += pair.b().worker().poll() > 0 ? 1 : 0;
                return put.isFinished();
              });
    }

    assertThat(busyPolls[0]).isGreaterThanOrEqualTo(puts);
  }

  @OnTransports(only = "ofi:sockets") // The same, but its target looks only after a sleep.
  void waitAfterServingAPutAGetOrAnAtomicFindsWork(Rig rig) {
    Pair pair = rig.pair();
    Endpoint endpoint = pair.a().endpoint();
    Worker target = pair.b().worker();
    RemoteRegion remote = Grants.open(pair, pair.b().zeros(8), Access.READ_WRITE);
    Region local = pair.a().zeros(8);
    List<Supplier<Request>> operations =
        List.of(
            () -> endpoint.put(local, remote, 0),
            () -> endpoint.get(local, remote, 0),
            () -> endpoint.atomicLong(Atomic.FETCH_ADD, remote, 0, 1));

    for (Supplier<Request> operation : operations) {
      pair.a().pollUntil(() -> !target.waitForEvent(Duration.ofMillis(20)));
      pair.await(operation.get());

      assertThat(target.waitForEvent(Suite.patience())).isTrue();
    }
  }

  @OnTransports(only = "ofi:shm")
  void pollAfterAPeersGetCountsAsWork(Rig rig) {
    Pair pair = rig.pair();
    RemoteRegion remote = Grants.open(pair, pair.b().zeros(8), Access.READ);
    Region copy = pair.a().zeros(8);
    pair.await(pair.a().endpoint().get(copy, remote, 0));
    pair.settle();

    pair.a().endpoint().get(copy, remote, 0).await();

    assertThat(pair.b().worker().poll()).isPositive();
    pair.a().pollUntil(() -> pair.b().worker().poll() == 0);
  }

  @OnTransports
  void bothSidesWriteAndReadThousandsOfCellsAtOnce(Rig rig) {
    int cells = rig.count(3_000, 200_000);
    Peer peer = rig.peerJvm(side -> swapCells(side, cells));

    swapCells(peer.side(), cells);
  }

  @OnTransports
  void operationsOnAKilledTargetFailAsPeerLost(Rig rig) {
    int size = 8 << 20;
    Peer peer =
        rig.peerJvm(
            side -> {
              Grants.offer(side, side.zeros(2L * size), Access.READ_WRITE);
              side.hear("connected");
              side.tell("busy");
              side.hearWithoutPolling("never");
            });
    Endpoint endpoint = peer.endpoint();
    RemoteRegion remote = Grants.take(peer.side());
    Region memory = peer.side().zeros(2L * size);
    endpoint.get(memory.slice(0, 8), remote, 0).await();
    peer.side().tell("connected");
    peer.side().hear("busy");
    List<Request> requests =
        List.of(
            endpoint.get(memory.slice(0, size), remote, 0),
            endpoint.put(memory.slice(size, size), remote, size),
            endpoint.flush());

    peer.process().kill();
    Stopwatch sinceKill = new Stopwatch();
    peer.side()
        .pollUntil(() -> !endpoint.isOpen() && requests.stream().allMatch(Request::isFinished));

    sinceKill.assertWithin(rig.worker().fabric().option(Option.LIVENESS_TIMEOUT));
    // A transport that needs no help from the target may have finished first.
    assertThat(requests)
        .filteredOn(request -> request.state() != Request.State.DONE)
        .allSatisfy(request -> assertThat(request.failure()).isInstanceOf(PeerLostException.class));
    assertThatThrownBy(endpoint.get(memory.slice(0, 8), remote, 0)::await)
        .isInstanceOf(PeerLostException.class);
    assertThatThrownBy(endpoint.flush()::await).isInstanceOf(PeerLostException.class);
  }

  @OnTransports(needsWorkarounds = true)
  void grantThatIsOpenedJustAfterItsGranterDiedFailsItsOperationsAsPeerLost(Rig rig) {
    Peer peer =
        rig.peerJvm(
            side -> {
              Grants.offer(side, side.zeros(8), Access.READ);
              side.hear("never");
            });
    Endpoint endpoint = peer.endpoint();
    byte[] grant = peer.side().hear(byte[].class);
    peer.process().kill();

    RemoteRegion remote = endpoint.remoteRegion(grant);

    assertThatThrownBy(endpoint.get(peer.side().zeros(8), remote, 0)::await)
        .isInstanceOf(PeerLostException.class);
  }

  @OnTransports
  void reusingFormsAllocateNothing(Rig rig) {
    Pair pair = rig.pair();
    Endpoint endpoint = pair.a().endpoint();
    Region memory = pair.b().zeros(16);
    RemoteRegion remote = Grants.open(pair, memory, Access.READ_WRITE);
    Region local = pair.a().zeros(8);
    Request request = pair.a().worker().newRequest();
    boolean atomics =
        endpoint.worker().fabric().transport().capabilities().contains(Capability.ATOMIC);
    List<BooleanSupplier> steps =
        List.of(
            () -> endpoint.tryPut(request, local, 0, 8, remote, 0),
            () -> endpoint.tryFlush(request),
            () -> endpoint.tryGet(request, local, 0, 8, remote, 8),
            () -> !atomics || endpoint.tryAtomicLong(request, Atomic.FETCH_ADD, remote, 8, 1),
            () -> endpoint.tryFence(request));
    int operations = rig.count(500);

    Self.assertAllocatesNothing(
        50,
        () -> {
          for (int i = 0; i < operations; i++) {
            steps.get(i % steps.size()).getAsBoolean();
            while (!request.isFinished()) {
              pair.a().worker().poll();
              pair.b().worker().poll();
            }
            request.await();
          }
        });
    assertThat(pair.a().worker().stats().backPressure()).isZero();
  }

  private static void swapCells(Side side, int cells) {
    Endpoint endpoint = side.endpoint();
    Region mine = side.zeros(8L * cells);
    Grants.offer(side, mine, Access.READ_WRITE);
    RemoteRegion theirs = Grants.take(side);
    Region source = side.pattern(8L * cells, 5);
    Region back = side.zeros(8L * cells);

    for (boolean writing : new boolean[] {true, false}) {
      for (long cell = 0; cell < cells; cell++) {
        long at = 8 * cell;
        Request request = side.worker().newRequest();
        side.pollUntil(
            () ->
                writing
                    ? endpoint.tryPut(request, source, at, 8, theirs, at)
                    : endpoint.tryGet(request, back, at, 8, theirs, at));
      }
      Request flush = side.worker().newRequest();
      side.pollUntil(() -> endpoint.tryFlush(flush));
      flush.await();
    }
    side.tell("done");
    side.hear("done");

    Pattern.assertHolds(back, 5);
    Pattern.assertHolds(mine, 5);
    assertThat(side.worker().stats().failed()).isZero();
  }

  private static List<Region> writableKinds(Fabric fabric, Path folder, int size)
      throws IOException {
    Path file = Files.write(folder.resolve("data"), new byte[size]);
    return List.of(
        fabric.allocate(size),
        fabric.allocate(2 * fabric.option(Option.POOL_SLAB_SIZE)),
        fabric.register(ByteBuffer.allocateDirect(size + 3).position(3)),
        fabric.map(file, Access.READ_WRITE));
  }

  private static void assertGuarded(Slice memory, int size, long seed, long position) {
    Pattern.assertHolds(memory.slice(GUARD, size), seed, position);
    Pattern.assertAll(memory.slice(0, GUARD), (byte) 0);
    Pattern.assertAll(memory.slice(GUARD + size, GUARD), (byte) 0);
  }
}
