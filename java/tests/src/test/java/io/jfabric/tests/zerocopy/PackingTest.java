package io.jfabric.tests.zerocopy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Fabric;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.Peer;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.messaging.Duo;
import io.jfabric.zerocopy.Parcel;
import io.jfabric.zerocopy.Route;
import io.jfabric.zerocopy.Transfer;
import io.jfabric.zerocopy.ZeroCopy;
import io.jfabric.zerocopy.ZeroCopyOptions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

/** Small attachments travel together. */
class PackingTest {
  private static final byte[] BODY = {};
  private static final long AMPLE = 1 << 30;
  private static final int POOLED = 1;
  private static final int PLACED = 2;
  private static final int[] KINDS = {2048, 0, 1, 32_768, 13, 32_769, 4099, 8};

  /** Two packs, and 30 attachments that are too large for one. */
  private static final List<Integer> MIXED =
      IntStream.range(0, 240).mapToObj(index -> KINDS[index % KINDS.length]).toList();

  @OnTransports(only = "tcp")
  void fiveHundredSmallAttachmentsTakeAsManyMessagesAsOneLarge(Rig rig) {
    Duo duo = connect(rig.set(ZeroCopyOptions.COPY, false), AMPLE, AMPLE);
    long large = messagesFor(duo, POOLED, List.of(500 * 2048));

    assertThat(messagesFor(duo, POOLED, Collections.nCopies(500, 2048))).isEqualTo(large);
    assertThat(messagesFor(duo, PLACED, Collections.nCopies(500, 2048))).isEqualTo(large);
    assertThat(messagesFor(duo, PLACED, MIXED)).isEqualTo(large - 1 + 2 + 30);
  }

  @OnTransports(once = true)
  void placerWithRoomForOnePackAtATimeTakesThemInTurn(Rig rig) {
    Duo duo = connect(rig.set(ZeroCopyOptions.COPY, false), AMPLE, 1 << 20);
    long large = messagesFor(duo, PLACED, List.of(1 << 20));

    assertThat(messagesFor(duo, PLACED, Collections.nCopies(3 * 64, 16 << 10)))
        .isEqualTo(large + 2);
  }

  @OnTransports(once = true)
  void packsOfParcelsThatWaitStayWithinTheSendersLimitAndComeBack(Rig rig) {
    Duo duo = connect(rig.set(ZeroCopyOptions.COPY, false), 20_000, AMPLE);
    List<Parcel.Offer> offers = new ArrayList<>();
    ZeroCopy.of(duo.b()).onParcel(3, offers::add, parcel -> {});
    List<Integer> sizes = Collections.nCopies(10, 2000);
    long packed = messagesFor(duo, POOLED, sizes);

    Transfer waiting = ZeroCopy.of(duo.a()).send(duo.toB(), 3, BODY, attachments(duo.a(), sizes));
    duo.until(() -> !offers.isEmpty());
    assertThat(messagesFor(duo, POOLED, sizes)).isEqualTo(packed + 9);

    offers.get(0).reject();
    duo.until(waiting::isFinished);
    assertThat(messagesFor(duo, POOLED, sizes)).isEqualTo(packed);
  }

  @OnTransports(once = true)
  void packedAttachmentsArriveOnEveryRouteAlsoAtAPlacerWithoutRoom(Rig rig) throws Exception {
    for (long room : List.of(AMPLE, 0L)) {
      for (boolean copies : List.of(true, false)) {
        Duo duo = connect(rig.set(ZeroCopyOptions.COPY, copies), AMPLE, room);
        assertThat(deliver(duo, PLACED, MIXED).route())
            .isEqualTo(copies ? Route.COPY : Route.RAILS);
      }
      Party.play(
          rig.set(ZeroCopyOptions.PARCEL_MEMORY, AMPLE),
          rig.sharedJvm(),
          party -> {
            Messenger receiver = Duo.open(rig.set(ZeroCopyOptions.PARCEL_MEMORY, room), 1);
            List<Parcel> arrived = listen(receiver);
            party.tell(receiver.address());
            Duo.pollUntil(
                () -> !arrived.isEmpty() && ZeroCopy.of(receiver).pending() == 0,
                receiver,
                party.messenger);
            assertWhole(arrived.get(0), MIXED);
            List<Parcel> last = listen(party.messenger);
            party.tell();
            Duo.pollUntil(() -> !last.isEmpty(), receiver, party.messenger);
            assertWhole(last.get(0), MIXED);
          },
          party -> {
            List<Slice> parts = attachments(party.messenger, MIXED);
            Peer receiver = party.messenger.peer(party.hear());
            Transfer placed = party.zeroCopy.send(receiver, PLACED, BODY, parts);
            assertThat(placed.await().route()).isEqualTo(Route.CROSS_MEMORY);
            receiver.abort();
            party.hear();
            Transfer pooled = party.zeroCopy.send(party.other(), POOLED, BODY, parts);
            assertThat(pooled.await().route()).isEqualTo(Route.CROSS_MEMORY);
          });
    }
  }

  @OnTransports(once = true)
  void closedMemoryFailsItsParcelAndLeavesNoPackBehind(Rig rig) {
    Duo duo = connect(rig.set(ZeroCopyOptions.COPY, false), AMPLE, AMPLE);
    deliver(duo, PLACED, List.of(8, 8));
    Fabric senders = duo.a().rails().get(0).fabric();
    Fabric receivers = duo.b().rails().get(0).fabric();
    Region open = Duo.zeros(duo.a(), 8);
    Region closed = Duo.zeros(duo.a(), 8);
    closed.close();
    long sending = senders.memoryStats().openRegions();
    long receiving = receivers.memoryStats().openRegions();
    List<Parcel> arrived = new ArrayList<>();
    ZeroCopy.of(duo.b())
        .onParcel(
            3,
            offer -> {
              try (Region place = duo.b().allocate(16)) {
                offer.accept(List.of(place.slice(0, 8), place.slice(8, 8)));
              }
            },
            arrived::add);

    assertThatThrownBy(() -> ZeroCopy.of(duo.a()).send(duo.toB(), 3, BODY, List.of(open, closed)))
        .hasMessageContaining("closed");
    Transfer sent = ZeroCopy.of(duo.a()).send(duo.toB(), 3, BODY, List.of(open, open));
    duo.until(() -> sent.isFinished() && !arrived.isEmpty());

    assertThat(sent.failure()).isNotNull();
    assertThat(arrived.get(0).failure()).hasMessageContaining("closed");
    duo.until(
        () ->
            senders.memoryStats().openRegions() <= sending
                && receivers.memoryStats().openRegions() <= receiving);
  }

  private static Duo connect(Rig rig, long sendersMemory, long receiversMemory) {
    Messenger sender = Duo.open(rig.set(ZeroCopyOptions.PARCEL_MEMORY, sendersMemory), 1);
    Messenger receiver = Duo.open(rig.set(ZeroCopyOptions.PARCEL_MEMORY, receiversMemory), 1);
    return rig.own(Duo.connect(sender, receiver));
  }

  /**
   * What the receiver sends for one parcel: a get for each piece that it fetches, and its answer.
   */
  private static long messagesFor(Duo duo, int type, List<Integer> sizes) {
    long before = duo.toA().stats().messagesSent();
    deliver(duo, type, sizes);
    return duo.toA().stats().messagesSent() - before;
  }

  private static Transfer deliver(Duo duo, int type, List<Integer> sizes) {
    List<Parcel> arrived = listen(duo.b());
    Transfer sent = ZeroCopy.of(duo.a()).send(duo.toB(), type, BODY, attachments(duo.a(), sizes));
    duo.until(() -> sent.failure() != null || (sent.isFinished() && !arrived.isEmpty()));
    assertThat(sent.await().length()).isEqualTo(sizes.stream().mapToLong(size -> size).sum());
    assertWhole(arrived.get(0), sizes);
    return sent;
  }

  private static List<Parcel> listen(Messenger receiver) {
    List<Parcel> arrived = new ArrayList<>();
    ZeroCopy.of(receiver).onParcel(POOLED, parcel -> arrived.add(parcel.keep()));
    ZeroCopy.of(receiver)
        .onParcel(
            PLACED,
            offer ->
                offer.accept(
                    Arrays.stream(offer.lengths())
                        .mapToObj(size -> Duo.zeros(receiver, size))
                        .toList()),
            arrived::add);
    return arrived;
  }

  private static List<Slice> attachments(Messenger owner, List<Integer> sizes) {
    return IntStream.range(0, sizes.size())
        .<Slice>mapToObj(index -> Duo.pattern(owner, sizes.get(index), index))
        .toList();
  }

  private static void assertWhole(Parcel parcel, List<Integer> sizes) {
    assertThat(parcel.attachments().stream().map(each -> (int) each.length()).toList())
        .isEqualTo(sizes);
    for (int index = 0; index < sizes.size(); index++) {
      Pattern.assertHolds(parcel.attachments().get(index), index);
    }
  }
}
