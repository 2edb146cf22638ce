package io.jfabric.tests.zerocopy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Access;
import io.jfabric.AccessDeniedException;
import io.jfabric.CancelledException;
import io.jfabric.PeerLostException;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Peer;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import io.jfabric.tests.messaging.Duo;
import io.jfabric.zerocopy.Deregistration;
import io.jfabric.zerocopy.Descriptor;
import io.jfabric.zerocopy.Registration;
import io.jfabric.zerocopy.RemoteDescriptor;
import io.jfabric.zerocopy.Route;
import io.jfabric.zerocopy.Transfer;
import io.jfabric.zerocopy.ZeroCopy;
import io.jfabric.zerocopy.ZeroCopyOptions;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Grants, refusals and losses. */
class DescriptorTest {
  private static final int SIZE = 100_000;

  @OnTransports
  void getFromASourceGrantedToSomeoneElseBecomesAPutByItsOwner(Rig rig) {
    rig.set(ZeroCopyOptions.COPY, false);
    Duo duo = Duo.of(rig);
    Messenger third = Duo.open(rig, 1);
    List<Transfer> ended = new ArrayList<>();
    Descriptor source = describe(duo.a(), Duo.pattern(duo.a(), SIZE, 1), ended).create();
    RemoteDescriptor forB = RemoteDescriptor.parse(source.grant(duo.toB(), Access.READ));

    Region target = Duo.zeros(third, SIZE);
    Transfer get =
        ZeroCopy.of(third)
            .get(
                ZeroCopy.of(third).descriptor(target).create(),
                RemoteDescriptor.parse(forB.toBytes()));
    Duo.pollUntil(() -> get.isFinished() && !ended.isEmpty(), duo.a(), duo.b(), third);

    assertThat(get.await().isMovedByPeer()).isTrue();
    assertThat(ended.get(0).isMovedByPeer()).isFalse();
    Pattern.assertHolds(target, 1);
    assertThat(source.isRegistered()).isFalse();
  }

  @OnTransports(once = true)
  void wrongTransfersAreRefusedBeforeAByteMoves(Rig rig) {
    Duo duo = Duo.of(rig);
    List<Transfer> ended = new ArrayList<>();
    Region small = Duo.zeros(duo.a(), SIZE - 1);
    Descriptor tooSmall = describe(duo.a(), small, ended).create();
    Descriptor large = describe(duo.b(), Duo.pattern(duo.b(), SIZE, 1), ended).create();
    RemoteDescriptor writable = RemoteDescriptor.parse(tooSmall.grant(duo.toB(), Access.WRITE));
    RemoteDescriptor readable = RemoteDescriptor.parse(large.grant(duo.toA(), Access.READ));
    ZeroCopy a = ZeroCopy.of(duo.a());
    ZeroCopy b = ZeroCopy.of(duo.b());
    ByteBuffer readOnly = ByteBuffer.allocateDirect(SIZE).asReadOnlyBuffer();

    assertThatThrownBy(() -> a.get(tooSmall, readable)).hasMessageContaining("99999 bytes");
    assertThatThrownBy(() -> b.put(large, writable)).hasMessageContaining("99999 bytes");
    assertThatThrownBy(() -> b.get(large, writable)).isInstanceOf(AccessDeniedException.class);
    assertThatThrownBy(() -> a.put(tooSmall, readable)).isInstanceOf(AccessDeniedException.class);
    assertThatThrownBy(() -> a.put(large, writable)).hasMessageContaining("another ZeroCopy");
    assertThatThrownBy(() -> a.get(a.descriptor(readOnly).create(), readable))
        .hasMessageContaining("read-only");
    assertThatThrownBy(() -> a.descriptor(ByteBuffer.allocate(8))).hasMessageContaining("heap");
    assertThatThrownBy(() -> a.descriptor(readOnly).registration(Registration.POOLED))
        .hasMessageContaining("not from the pool");
    duo.await(duo.toB().flush());
    assertThat(ended).isEmpty();
    Pattern.assertAll(small, (byte) 0);
  }

  @OnTransports(once = true)
  void grantServesOnceOrUntilItsOwnerDeregisters(Rig rig) {
    Duo duo = Duo.of(rig);
    for (Deregistration end : Deregistration.values()) {
      List<Transfer> ended = new ArrayList<>();
      Region data = Duo.pattern(duo.a(), SIZE, 1);
      Descriptor source = describe(duo.a(), data, ended).deregistration(end).create();
      RemoteDescriptor remote = RemoteDescriptor.parse(source.grant(duo.toB(), Access.READ));
      int rounds = end == Deregistration.BY_OWNER ? 3 : 1;
      for (int round = 1; round <= rounds; round++) {
        Region target = Duo.zeros(duo.b(), SIZE);
        Pattern.fill(data, round);
        get(duo, target, remote).await();
        duo.until(() -> ZeroCopy.of(duo.a()).pending() == 0);
        Pattern.assertHolds(target, round);
        assertThat(ended).hasSize(round);
      }
      if (end == Deregistration.BY_OWNER) {
        source.deregister();
      }
      Region late = Duo.zeros(duo.b(), SIZE);
      assertThat(get(duo, late, remote).failure()).isInstanceOf(AccessDeniedException.class);
      Pattern.assertAll(late, (byte) 0);
      assertThat(ended).hasSize(rounds);
      assertThat(source.isRegistered()).isFalse();
    }
  }

  @OnTransports(once = true)
  void closingCancelsGrantsAndTransfers(Rig rig) {
    Duo duo = Duo.of(rig);
    List<Transfer> ended = new ArrayList<>();
    Descriptor unused = describe(duo.a(), Duo.zeros(duo.a(), SIZE), ended).create();
    unused.grant(duo.toB(), Access.WRITE);
    ZeroCopy.of(duo.b()).onParcel(1, offer -> {}, parcel -> {});
    ZeroCopy closing = ZeroCopy.of(duo.a());
    closing.send(duo.toB(), 1, new byte[0], List.of(Duo.zeros(duo.a(), 8))).onComplete(ended::add);

    closing.close();
    duo.until(() -> closing.pending() == 0);

    assertThat(ended).hasSize(2).allMatch(each -> each.failure() instanceof CancelledException);
    assertThat(unused.isRegistered()).isFalse();
    assertThatThrownBy(() -> unused.grant(duo.toB(), Access.READ)).hasMessageContaining("closed");
  }

  @OnTransports(once = true)
  void sourceThatWasTakenBackIsNotReadFromAnotherProcess(Rig rig) throws Exception {
    Party.play(
        rig,
        rig.sharedJvm(),
        party -> {
          RemoteDescriptor stale = RemoteDescriptor.parse(party.hear());
          Region target = Duo.zeros(party.messenger, SIZE);
          Transfer get = party.zeroCopy.get(party.zeroCopy.descriptor(target).create(), stale);
          assertThatThrownBy(get::await).isInstanceOf(AccessDeniedException.class);
          Pattern.assertAll(target, (byte) 0);
        },
        party -> {
          Descriptor source =
              party.zeroCopy.descriptor(Duo.pattern(party.messenger, SIZE, 1)).create();
          byte[] grant = source.grant(party.other(), Access.READ);
          source.close();
          party.tell(grant);
        });
  }

  @OnTransports(only = "tcp")
  void deathOfAPartyEndsGrantsAndTransfersAndReleasesTheirMemory(Rig rig) throws Exception {
    rig.set(MessengerOptions.RECONNECT_TIMEOUT, Suite.millis(300));
    Jvm victim = rig.newJvm(Launch.java());
    Party.play(
        rig,
        victim,
        party -> {
          Peer doomed = party.other();
          RemoteDescriptor unregistered = RemoteDescriptor.parse(party.hear());
          victim.process().stop();
          List<Transfer> ended = new ArrayList<>();
          List<Region> memory =
              Stream.generate(() -> party.messenger.allocate(SIZE)).limit(3).toList();
          Descriptor granted = describe(party.messenger, memory.get(0), ended).create();
          Descriptor waiting = describe(party.messenger, memory.get(1), ended).create();
          granted.grant(doomed, Access.READ);
          party.zeroCopy.get(waiting, unregistered);
          party.zeroCopy.send(doomed, 1, new byte[0], memory.subList(2, 3)).onComplete(ended::add);

          victim.process().kill();
          party.until(() -> ended.size() == 3 && party.zeroCopy.pending() == 0);

          assertThat(ended).allMatch(each -> each.failure() instanceof PeerLostException);
          assertThat(granted.isRegistered() || waiting.isRegistered()).isFalse();
          memory.forEach(Region::close);
          party.until(() -> party.fabric.memoryStats().heldBytes() == 0);
        },
        party -> {
          Descriptor source = party.zeroCopy.descriptor(ByteBuffer.allocateDirect(SIZE)).create();
          party.tell(source.grant(party.other(), Access.READ));
          party.hear();
        });
  }

  @OnTransports(once = true)
  void sideWithoutCrossMemoryIsNotWrittenToByASideWithIt(Rig rig) throws Exception {
    Party.play(
        rig,
        rig.sharedJvm(),
        party -> {
          RemoteDescriptor source = RemoteDescriptor.parse(party.hear());
          rig.set(ZeroCopyOptions.CROSS_MEMORY, false);
          try (Party wary = new Party(rig.setup());
              Region target = Duo.zeros(wary.messenger, SIZE)) {
            Transfer get = wary.zeroCopy.get(wary.zeroCopy.descriptor(target).create(), source);
            wary.until(get::isFinished);
            assertThat(get.await().isMovedByPeer()).isTrue();
            assertThat(get.route()).isEqualTo(Route.RAILS);
            Pattern.assertHolds(target, 1);
          }
        },
        party -> {
          Region data = Duo.pattern(party.messenger, SIZE, 1);
          party.tell(party.zeroCopy.descriptor(data).create().grant(party.other(), Access.READ));
        });
  }

  @OnTransports(once = true)
  void noProcessWritesIntoAnother(Rig rig) throws Exception {
    Party.play(
        rig,
        rig.sharedJvm(),
        party -> {
          RemoteDescriptor unregistered = RemoteDescriptor.parse(party.hear());
          Region target = Duo.zeros(party.messenger, SIZE);

          Transfer get =
              party.zeroCopy.get(party.zeroCopy.descriptor(target).create(), unregistered);

          // A write that needs no poll of this side could also come after the transfer has failed.
          Thread.sleep(300);
          Pattern.assertAll(target, (byte) 0);
          assertThat(get.await().route()).isEqualTo(Route.CROSS_MEMORY);
          Pattern.assertHolds(target, 1);
        },
        party -> {
          ByteBuffer data = ByteBuffer.allocateDirect(SIZE).put(0, Pattern.bytes(SIZE, 1));
          party.tell(party.zeroCopy.descriptor(data).create().grant(party.other(), Access.READ));
        });
  }

  @OnTransports(once = true)
  void grantEndsWhenThisSideDropsItsHolder(Rig rig) {
    Duo duo = Duo.of(rig);
    List<Transfer> ended = new ArrayList<>();
    Descriptor source = describe(duo.a(), Duo.pattern(duo.a(), SIZE, 1), ended).create();
    RemoteDescriptor grant = RemoteDescriptor.parse(source.grant(duo.toB(), Access.READ));

    duo.a().close();

    assertThat(ended).singleElement().matches(each -> each.failure() instanceof CancelledException);
    Region target = Duo.zeros(duo.b(), SIZE);
    Transfer get =
        ZeroCopy.of(duo.b()).get(ZeroCopy.of(duo.b()).descriptor(target).create(), grant);
    Duo.pollUntil(get::isFinished, duo.b());
    assertThat(get.failure()).isInstanceOf(PeerLostException.class);
    Pattern.assertAll(target, (byte) 0);
  }

  private static Descriptor.Builder describe(Messenger owner, Slice memory, List<Transfer> ended) {
    return ZeroCopy.of(owner).descriptor(memory).onTransfer(ended::add);
  }

  private static Transfer get(Duo duo, Slice target, RemoteDescriptor source) {
    ZeroCopy b = ZeroCopy.of(duo.b());
    Transfer get = b.get(b.descriptor(target).create(), source);
    duo.until(get::isFinished);
    duo.await(duo.toA().flush());
    return get;
  }
}
