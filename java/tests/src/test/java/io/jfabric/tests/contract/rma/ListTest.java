package io.jfabric.tests.contract.rma;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Access;
import io.jfabric.AccessDeniedException;
import io.jfabric.Endpoint;
import io.jfabric.Grant;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.TransferList;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Peer;
import io.jfabric.tests.harness.Ranges;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Self;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.IntStream;

/** Puts and gets of a {@link TransferList}. */
class ListTest {
  private static final long TAG = 7;
  private static final int[] SIZES = {1, 8, 100, 4096, 8193, 16_384, 16_385, 7, 2048, 40_000};

  /** Several packs, with long ranges among the short ones. */
  private static final Ranges MIXED =
      new Ranges(IntStream.range(0, 200).mapToObj(index -> SIZES[index % SIZES.length]).toList());

  @OnTransports
  void listReachesAnotherProcessWhichHearsWhenItsMemoryIsWrittenAndWhenItIsRead(Rig rig) {
    int rounds = 3;
    Peer peer =
        rig.peerJvm(
            side -> {
              Region memory = side.zeros(MIXED.span());
              Grants.offer(side, memory, Access.READ_WRITE);
              for (int round = 0; round < rounds; round++) {
                side.worker().receive(new byte[0], Match.tag(TAG)).await();
                MIXED.assertRemote(memory, round);
                Pattern.fill(memory, -round - 1);
                side.tell("refilled");
                side.worker().receive(new byte[0], Match.tag(TAG + 1)).await();
                memory.fill((byte) 0);
                side.tell("cleared");
              }
            });
    RemoteRegion remote = Grants.take(peer.side());
    Region local = peer.side().zeros(MIXED.span());
    TransferList list = MIXED.over(local);

    for (int round = 0; round < rounds; round++) {
      Request put = peer.endpoint().putAndNotify(Ranges.fill(list, round), remote, TAG).await();
      peer.side().hear("refilled");
      Request get = peer.endpoint().getAndNotify(list, remote, TAG + 1).await();
      peer.side().hear("cleared");

      MIXED.assertLocal(local, -round - 1);
      assertThat(List.of(put.length(), get.length())).containsOnly(list.length());
    }
  }

  @OnTransports
  void notificationOfASingleGetComesOnlyWhenTheMemoryHasBeenRead(Rig rig) {
    Pair pair = rig.set(Option.RMA_MAX_PIECE, 100_000L).pair();
    Region memory = pair.b().pattern(1 << 20, 1);
    Region local = pair.a().zeros(1 << 20);
    Request heard = pair.b().worker().receive(new byte[0], Match.tag(TAG));
    heard.onComplete(unused -> memory.fill((byte) 0));

    Request get =
        pair.a().endpoint().getAndNotify(local, Grants.open(pair, memory, Access.READ), 0, TAG);

    pair.awaitAll(get, heard);
    Pattern.assertHolds(local, 1);
  }

  @OnTransports
  void longestListIsOneOperation(Rig rig) {
    Pair pair = rig.set(Option.WORKER_MAX_OPERATIONS, 1).set(Option.ENDPOINT_MAX_QUEUED, 1).pair();
    // Where ranges are not packed, each is a call.
    boolean isQuick = rig.transport().matches(".*:tcp|ucx:shm");
    Ranges ranges = Ranges.of(isQuick ? TransferList.MAX_SIZE : rig.count(5000), 2);
    Region local = pair.a().zeros(ranges.span());
    RemoteRegion remote = Grants.open(pair, pair.b().pattern(ranges.span(), 1), Access.READ);

    pair.await(pair.a().endpoint().get(ranges.over(local), remote));

    ranges.assertLocal(local, 1);
    assertThat(pair.a().worker().stats().submitted()).isOne();
  }

  @OnTransports
  void oneListServesTwoPeersAtOnceFromRegionsThatAreClosedMeanwhile(Rig rig) {
    Pair first = rig.pair();
    Pair second = rig.pair(first.a().fabric().newWorker(), first.b().worker());
    Ranges ranges = Ranges.of(20, 5000);
    TransferList shape = ranges.over(first.a().zeros(ranges.span()));
    List<Region> sources = ranges.sizes().stream().map(first.a()::zeros).toList();
    TransferList.Builder builder = TransferList.builder();
    IntStream.range(0, 20).forEach(at -> builder.add(sources.get(at), shape.remoteOffset(at)));
    TransferList list = Ranges.fill(builder.build(), 1);
    Region one = first.b().zeros(ranges.span());
    Region other = first.b().zeros(ranges.span());

    Request put = first.a().endpoint().put(list, Grants.open(first, one, Access.WRITE));
    second.a().endpoint().put(list, Grants.open(second, other, Access.WRITE));
    sources.forEach(Region::close);
    sources.forEach(closed -> first.a().pattern(5000, 2));
    first.await(first.a().endpoint().flush());
    second.await(second.a().endpoint().flush());

    assertThat(put.state()).isEqualTo(Request.State.DONE);
    ranges.assertRemote(one, 1);
    ranges.assertRemote(other, 1);
    assertThat(first.a().fabric().memoryStats().heldBytes()).isZero();
  }

  @OnTransports
  void revocationWaitsForAListThatHasStarted(Rig rig) {
    Pair pair = rig.pair();
    Region memory = pair.b().zeros(MIXED.span());
    Grant grant = memory.grant(pair.b().endpoint(), Access.WRITE);
    RemoteRegion remote = pair.a().endpoint().remoteRegion(grant.toBytes());
    TransferList list = Ranges.fill(MIXED.over(pair.a().zeros(MIXED.span())), 1);
    // Until the library has connected, the list would wait in the queue and be refused there.
    pair.assertWorks();
    pair.await(pair.a().endpoint().flush());

    Request put = pair.a().endpoint().put(list, remote);
    pair.await(grant.revoke());

    MIXED.assertRemote(memory, 1);
    assertThat(put.state()).isEqualTo(Request.State.DONE);
    assertThatThrownBy(() -> pair.a().endpoint().put(list, remote))
        .isInstanceOf(AccessDeniedException.class);
  }

  @OnTransports(only = "tcp") // Elsewhere a list may need no help from its target.
  void listsToAKilledTargetFailAndGiveTheirMemoryBack(Rig rig) {
    Peer peer =
        rig.peerJvm(
            side -> {
              Grants.offer(side, side.zeros(MIXED.span()), Access.READ_WRITE);
              side.hear("connected");
              side.tell("busy");
              side.hearWithoutPolling("never");
            });
    RemoteRegion remote = Grants.take(peer.side());
    Region local = peer.side().zeros(MIXED.span());
    TransferList list = MIXED.over(local);
    peer.endpoint().get(list, remote).await();
    peer.side().tell("connected");
    peer.side().hear("busy");
    List<Request> requests =
        List.of(peer.endpoint().get(list, remote), peer.endpoint().put(list, remote));
    local.close();

    peer.process().kill();
    peer.side().pollUntil(() -> peer.side().fabric().memoryStats().heldBytes() == 0);

    assertThat(requests)
        .allSatisfy(request -> assertThat(request.failure()).isInstanceOf(PeerLostException.class))
        .noneMatch(Request::isBufferHeld);
  }

  @OnTransports(once = true)
  void mistakeInAnyRangeIsRefusedBeforeAnythingMoves(Rig rig) {
    Pair pair = rig.pair();
    Endpoint peer = pair.a().endpoint();
    Region memory = pair.b().zeros(100);
    RemoteRegion remote = Grants.open(pair, memory, Access.READ_WRITE);
    Region good = pair.a().pattern(10, 1);
    Region other = pair.a().pattern(10, 2);
    Region readOnly = pair.a().fabric().register(ByteBuffer.allocateDirect(9).asReadOnlyBuffer());
    TransferList.Builder twice = TransferList.builder().add(good, 0);
    TransferList sound = twice.build();
    TransferList toBeClosed = TransferList.builder().add(good, 0).add(other, 20).build();
    TransferList beyond = TransferList.builder().add(good, 0).add(other, 91).build();
    TransferList ontoEachOther = TransferList.builder().add(good, 0).add(other, 9).build();
    TransferList foreign = TransferList.builder().add(good, 0).add(memory.slice(0, 1), 20).build();
    TransferList unwritable = TransferList.builder().add(good, 0).add(readOnly, 20).build();

    assertThatThrownBy(() -> peer.put(beyond, remote))
        .isInstanceOf(IndexOutOfBoundsException.class)
        .hasMessageContainingAll("offset 101", "100 bytes");
    assertThatThrownBy(() -> peer.put(ontoEachOther, remote))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining("overlap in the peer's memory");
    assertThatThrownBy(() -> peer.get(twice.add(good, 50).build(), remote))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining("overlap in local memory");
    assertThatThrownBy(() -> peer.put(foreign, remote)).hasMessageContaining("another fabric");
    assertThatThrownBy(() -> peer.get(unwritable, remote)).hasMessageContaining("read-only");
    assertThatThrownBy(() -> peer.put(sound, Grants.open(pair, memory, Access.READ)))
        .isInstanceOf(AccessDeniedException.class);
    other.close();
    assertThatThrownBy(() -> peer.put(toBeClosed, remote)).hasMessageContaining("closed");

    assertThat(pair.a().worker().stats().submitted()).isZero();
    assertThat(pair.await(peer.put(TransferList.builder().build(), remote)).length()).isZero();
    pair.await(peer.flush());
    Pattern.assertAll(memory, (byte) 0);
    Pattern.assertHolds(good, 1);

    // What is only read may overlap.
    peer.put(twice.build(), remote);
    pair.await(peer.flush());
    Pattern.assertHolds(memory.slice(0, 10), 1);
    Pattern.assertHolds(memory.slice(50, 10), 1);
  }

  @OnTransports(except = "sockets") // Too slow for thousands of operations.
  void reusingFormsAllocateNothingOnEitherSide(Rig rig) {
    Pair pair = rig.pair();
    Endpoint peer = pair.a().endpoint();
    Ranges ranges =
        new Ranges(IntStream.range(0, 21).mapToObj(at -> at == 0 ? 40_000 : 4096).toList());
    RemoteRegion remote = Grants.open(pair, pair.b().zeros(ranges.span()), Access.READ_WRITE);
    TransferList list = ranges.over(pair.a().zeros(ranges.span()));
    Request request = pair.a().worker().newRequest();

    Self.assertAllocatesNothing(
        100,
        () -> {
          for (int i = 0; i < 10; i++) {
            var unused =
                i % 2 == 0
                    ? peer.tryPut(request, list, remote)
                    : peer.tryGet(request, list, remote);
            while (!request.isFinished()) {
              pair.a().worker().poll();
              pair.b().worker().poll();
            }
            request.await();
          }
        });
    assertThat(pair.a().worker().stats().backPressure()).isZero();
  }
}
