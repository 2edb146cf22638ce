package io.jfabric.tests.contract.rma;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Access;
import io.jfabric.AccessDeniedException;
import io.jfabric.Atomic;
import io.jfabric.Capability;
import io.jfabric.Endpoint;
import io.jfabric.Fabric;
import io.jfabric.Grant;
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
import io.jfabric.tests.harness.Side;
import io.jfabric.tests.harness.Suite;
import io.jfabric.unsafe.RawMemory;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

class RevocationTest {
  private static final int SIZE = 64 << 10;

  @OnTransports
  void loopOfGetsThatEndAtOnceLetsARevocationThrough(Rig rig) {
    Peer peer =
        rig.peerJvm(
            side -> {
              Grant grant = Grants.offer(side, side.zeros(8), Access.READ);
              side.hear("reading");
              grant.revoke().await();
              side.hear("denied");
            });
    RemoteRegion remote = Grants.take(peer.side());
    Region landing = peer.side().zeros(8);
    peer.endpoint().get(landing, remote, 0).await();
    peer.side().tell("reading");

    assertThatThrownBy(() -> Polling.repeat(() -> peer.endpoint().get(landing, remote, 0).await()))
        .isInstanceOf(AccessDeniedException.class);
    peer.side().tell("denied");
  }

  @OnTransports
  void useAfterRevocationIsDeniedAndChangesNothing(Rig rig) {
    Peer peer =
        rig.peerJvm(
            side -> {
              Region memory = side.zeros(SIZE);
              Grant grant = Grants.offer(side, memory, Access.READ_WRITE);
              side.hear("written");
              assertThat(grant.revoke().await()).isSameAs(grant.revoke());
              side.tell("revoked");
              side.hear("tried");
              Pattern.assertHolds(memory, 1);
            });
    Endpoint endpoint = peer.endpoint();
    byte[] grant = peer.side().hear(byte[].class);
    RemoteRegion remote = endpoint.remoteRegion(grant);
    Region other = peer.side().pattern(SIZE, 2);
    endpoint.put(peer.side().pattern(SIZE, 1), remote, 0).await();
    peer.side().tell("written");

    peer.side().hear("revoked");

    assertThat(remote.isRevoked()).isTrue();
    GrantTest.assertDenied(() -> endpoint.put(other, remote, 0));
    GrantTest.assertDenied(() -> endpoint.putAndNotify(other, remote, 0, 1));
    GrantTest.assertDenied(() -> endpoint.get(other, remote, 0));
    GrantTest.assertDenied(() -> endpoint.remoteRegion(grant));
    if (rig.has(Capability.ATOMIC)) {
      GrantTest.assertDenied(() -> endpoint.atomicLong(Atomic.ADD, remote, 0, 1));
    }
    endpoint.flush().await();
    peer.side().tell("tried");
  }

  @OnTransports
  void noWriteOfABusyHolderLandsAfterTheRevocationIsDone(Rig rig) {
    int rounds = rig.count(10, 500);
    Peer peer =
        rig.peerJvm(
            side -> {
              Region ones = side.zeros(SIZE);
              ones.fill((byte) 1);
              for (int round = 0; round < rounds; round++) {
                writeUntilDenied(side, ones, Grants.take(side));
                side.tell("denied");
              }
            });
    Region memory = peer.side().zeros(SIZE);

    for (int round = 0; round < rounds; round++) {
      Grant grant = Grants.offer(peer.side(), memory, Access.WRITE);
      peer.side().pollUntil(() -> memory.getByte(SIZE - 1) == 1);
      grant.revoke().await();
      memory.fill((byte) 0);

      peer.side().hear("denied");
      Pattern.assertAll(memory, (byte) 0);
    }
  }

  @OnTransports(once = true)
  void grantThatIsRevokedBeforeItIsOpenedCannotBeOpenedAndSparesOthers(Rig rig) {
    Pair pair = rig.pair();
    Endpoint holder = pair.a().endpoint();
    Region memory = pair.b().pattern(64, 1);
    List<Grant> grants =
        Stream.generate(() -> memory.grant(pair.b().endpoint(), Access.READ)).limit(6).toList();

    pair.awaitAll(grants.get(4).revoke(), grants.get(1).revoke(), grants.get(2).revoke());

    for (int revoked : new int[] {1, 2, 4}) {
      GrantTest.assertDenied(() -> holder.remoteRegion(grants.get(revoked).toBytes()));
    }
    for (int spared : new int[] {0, 3, 5}) {
      Region copy = pair.a().zeros(64);
      pair.await(holder.get(copy, holder.remoteRegion(grants.get(spared).toBytes()), 0));
      Pattern.assertHolds(copy, 1);
    }
  }

  @OnTransports
  void closedRegionIsReusedOnlyAfterEachHolderHasLetGo(Rig rig) {
    Pair quick = rig.pair();
    Side owner = quick.b();
    Pair slow = rig.pair(rig.worker(), owner.worker());
    Region memory = owner.zeros(SIZE);
    long address = RawMemory.addressOf(memory);
    RemoteRegion ofQuick = Grants.open(quick, memory, Access.WRITE);
    RemoteRegion ofSlow = Grants.open(slow, memory, Access.WRITE);

    memory.close();
    quick.pollUntil(ofQuick::isRevoked);
    quick.settle();
    List<Region> others = Grants.drainPool(owner, SIZE);

    assertThat(owner.fabric().memoryStats().heldBytes()).isGreaterThanOrEqualTo(SIZE);
    assertThat(Grants.addresses(others)).doesNotContain(address);
    slow.finish(slow.a().endpoint().put(slow.a().pattern(SIZE, 1), ofSlow, 0));
    slow.pollUntil(() -> owner.fabric().memoryStats().heldBytes() == 0);
    assertThat(ofSlow.isRevoked()).isTrue();
    others.forEach(region -> Pattern.assertAll(region, (byte) 0));
    assertThat(Grants.addresses(Grants.drainPool(owner, SIZE))).contains(address);
  }

  @OnTransports
  void gracefulCloseOfEitherEndReleasesTheMemory(Rig rig) {
    Worker holder = rig.worker();
    Worker owner = rig.newFabric().newWorker();

    for (boolean holderCloses : new boolean[] {true, false}) {
      Pair pair = rig.pair(holder, owner);
      Region memory = pair.b().zeros(SIZE);
      RemoteRegion remote = Grants.open(pair, memory, Access.WRITE);
      pair.await(pair.a().endpoint().put(pair.a().pattern(SIZE, 1), remote, 0));

      pair.await((holderCloses ? pair.a() : pair.b()).endpoint().startClose(Suite.patience()));

      Pattern.assertHolds(memory, 1);
      memory.close();
      pair.pollUntil(() -> owner.fabric().memoryStats().heldBytes() == 0);
      assertThat(owner.stats().quarantined()).isZero();
    }
  }

  @OnTransports
  void memoryOfAKilledHolderComesBackAndServesAgain(Rig rig) {
    Peer peer =
        rig.peerJvm(
            side -> {
              side.endpoint().put(side.pattern(SIZE, 1), Grants.take(side), 0).await();
              side.endpoint().flush().await();
              side.tell("written");
              side.hearWithoutPolling("never");
            });
    Fabric fabric = peer.side().fabric();
    Region memory = peer.side().zeros(SIZE);
    long address = RawMemory.addressOf(memory);
    Grant grant = Grants.offer(peer.side(), memory, Access.WRITE);
    peer.side().hear("written");
    Request revoke = grant.revoke();
    memory.close();

    peer.process().kill();

    assertThatThrownBy(revoke::await).isInstanceOf(PeerLostException.class);
    peer.side().pollUntil(() -> fabric.memoryStats().heldBytes() == 0);
    assertThat(rig.worker().stats().quarantined()).isZero();
    assertThat(Grants.addresses(Grants.drainPool(peer.side(), SIZE))).contains(address);
  }

  @OnTransports
  void writeOfAHolderThatWasGivenUpHitsNoOtherRegion(Rig rig) {
    Peer peer =
        rig.peerJvm(
            side -> {
              RemoteRegion remote = Grants.take(side);
              Region data = side.pattern(SIZE, 1);
              side.endpoint().put(data, remote, 0).await();
              side.endpoint().flush().await();
              side.tell("written");
              side.hearWithoutPolling("given up");
              Request late = side.endpoint().put(data, remote, 0);
              side.pollUntil(() -> late.isFinished() && !side.endpoint().isOpen());
              side.tell("tried");
            });
    Region memory = peer.side().zeros(SIZE);
    Grants.offer(peer.side(), memory, Access.WRITE);
    peer.side().hear("written");

    peer.endpoint().abort();
    memory.close();
    peer.side().pollUntil(() -> peer.side().fabric().memoryStats().heldBytes() == 0);
    List<Region> others = Grants.drainPool(peer.side(), SIZE);
    peer.side().tell("given up");
    peer.side().hear("tried");

    Polling.during(Suite.millis(50), rig.worker());
    others.forEach(region -> Pattern.assertAll(region, (byte) 0));
    peer.side().pollUntil(() -> rig.worker().stats().quarantined() == 0);
    assertThat(peer.side().fabric().memoryStats().heldBytes()).isZero();
  }

  @OnTransports(once = true)
  void manyGrantsAndRevocationsLeaveNothingBehind(Rig rig) {
    Pair pair = rig.pair();
    Fabric owner = pair.b().fabric();
    List<RemoteRegion> remotes = new ArrayList<>();

    // More at once than any queue between the two workers holds.
    for (int i = 0; i < rig.count(6_000); i++) {
      try (Region memory = owner.allocate(64)) {
        remotes.add(Grants.open(pair, memory, Access.READ));
      }
    }

    pair.pollUntil(() -> owner.memoryStats().heldBytes() == 0);
    assertThat(remotes).allMatch(RemoteRegion::isRevoked);
    assertThat(pair.b().worker().stats().pending()).isZero();
    assertThat(pair.b().worker().stats().quarantined()).isZero();
  }

  private static void writeUntilDenied(Side side, Slice source, RemoteRegion remote) {
    List<Request> window = Stream.generate(side.worker()::newRequest).limit(8).toList();
    side.pollUntil(
        () -> {
          for (Request request : window) {
            if (request.failure() != null) {
              assertThat(request.failure()).isInstanceOf(AccessDeniedException.class);
            }
            if (request.isFinished() && !remote.isRevoked()) {
              side.endpoint().tryPut(request, source, 0, SIZE, remote, 0);
            }
          }
          return remote.isRevoked() && window.stream().allMatch(Request::isFinished);
        });
    remote.close();
  }
}
