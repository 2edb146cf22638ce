package io.jfabric.tests.zerocopy;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.AccessDeniedException;
import io.jfabric.Fabric;
import io.jfabric.MemoryType;
import io.jfabric.PeerLostException;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import io.jfabric.tests.messaging.Duo;
import io.jfabric.tests.messaging.Faulty;
import io.jfabric.zerocopy.Parcel;
import io.jfabric.zerocopy.Route;
import io.jfabric.zerocopy.Transfer;
import io.jfabric.zerocopy.ZeroCopy;
import io.jfabric.zerocopy.ZeroCopyOptions;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Messages with attachments. */
class ParcelTest {
  private static final byte[] BODY = "shuffle 7".getBytes(UTF_8);
  private static final List<Integer> SIZES = List.of(1 << 20, 0, 1, 70_000, 300_000);

  @OnTransports(only = "tcp")
  void attachmentsLandInThePoolOfAnotherProcess(Rig rig) throws Exception {
    for (Route route : List.of(Route.CROSS_MEMORY, Route.RAILS)) {
      rig.set(ZeroCopyOptions.CROSS_MEMORY, route == Route.CROSS_MEMORY);
      Party.play(
          rig,
          rig.sharedJvm(),
          party -> {
            party.hear();
            Transfer sent =
                party.zeroCopy.send(party.other(), 7, BODY, attachments(party.messenger));
            assertThat(sent.await().route()).isEqualTo(route);
            assertThat(sent.length()).isEqualTo(SIZES.stream().mapToLong(size -> size).sum());
          },
          party -> {
            List<Parcel> kept = new ArrayList<>();
            party.zeroCopy.onParcel(7, parcel -> kept.add(parcel.keep()));
            party.tell();
            party.until(() -> !kept.isEmpty());
            assertWhole(kept.get(0));
            kept.get(0).close();
            assertThatThrownBy(() -> kept.get(0).attachments().get(0).getByte(0))
                .hasMessageContaining("closed");
          });
    }
  }

  @OnTransports(except = "sockets") // Too slow for thousands of gets.
  void parcelMayHaveNoAttachmentOrMoreThanAPeerMayHavePending(Rig rig) {
    Duo duo = withoutPacks(rig.set(MessengerOptions.MAX_PENDING, 8), 1 << 20);
    List<byte[]> seen = new ArrayList<>();
    ZeroCopy.of(duo.b())
        .onParcel(1, parcel -> parcel.attachments().forEach(each -> seen.add(each.toByteArray())));
    Region data = Duo.pattern(duo.a(), 1000, 3);
    for (int count : List.of(0, 1000)) {
      List<Slice> parts = IntStream.range(0, count).mapToObj(at -> data.slice(at, 1)).toList();
      Transfer sent = ZeroCopy.of(duo.a()).send(duo.toB(), 1, BODY, parts);
      duo.until(() -> sent.isFinished() && seen.size() == count);
      sent.await();
    }
    IntStream.range(0, 1000)
        .forEach(at -> assertThat(seen.get(at)).containsExactly(data.getByte(at)));
  }

  @OnTransports(once = true)
  void receiverIsAskedWhereAttachmentsLandAndMayAnswerLater(Rig rig) {
    Duo duo = Duo.of(rig.set(ZeroCopyOptions.COPY, false));
    List<Parcel.Offer> offers = new ArrayList<>();
    List<Parcel> arrived = new ArrayList<>();
    ZeroCopy.of(duo.b()).onParcel(1, offers::add, arrived::add);
    Transfer sent = ZeroCopy.of(duo.a()).send(duo.toB(), 1, BODY, attachments(duo.a()));
    duo.until(() -> !offers.isEmpty());
    duo.await(duo.toA().flush());
    Parcel.Offer offer = offers.get(0);
    assertThat(sent.isFinished()).isFalse();
    assertThat(offer.body()).isEqualTo(BODY);

    List<Region> chosen =
        Arrays.stream(offer.lengths()).mapToObj(size -> Duo.zeros(duo.b(), size + 1)).toList();
    assertThatThrownBy(() -> offer.accept(chosen.subList(0, 2))).hasMessageContaining("has 5");
    assertThatThrownBy(() -> offer.accept(Collections.nCopies(5, chosen.get(1))))
        .hasMessageContaining("Attachment 0");
    assertThatThrownBy(() -> offer.accept(chosen.stream().map(ParcelTest::asDevice).toList()))
        .hasMessageContaining("Attachment 0 cannot land in CUDA memory");
    offer.accept(chosen);
    assertThatThrownBy(offer::reject).hasMessageContaining("answered");
    duo.until(() -> sent.isFinished() && !arrived.isEmpty());

    assertThat(sent.failure()).isNull();
    assertWhole(arrived.get(0));
    Pattern.assertHolds(chosen.get(0).slice(0, SIZES.get(0)), 0);
    assertThat(chosen.get(0).getByte(SIZES.get(0))).isZero();
  }

  @OnTransports(once = true)
  void senderHearsWhyAParcelWasNotTaken(Rig rig) {
    Duo duo = Duo.of(rig.set(ZeroCopyOptions.PARCEL_MEMORY, 1000L));
    ZeroCopy.of(duo.b()).onParcel(2, Parcel.Offer::reject, parcel -> {});
    ZeroCopy.of(duo.b()).onParcel(3, parcel -> {});
    Map.of(1, "no handler", 2, "refused", 3, "zerocopy.parcel-memory")
        .forEach(
            (type, why) -> {
              Transfer sent =
                  ZeroCopy.of(duo.a()).send(duo.toB(), type, BODY, attachments(duo.a()));
              duo.until(sent::isFinished);
              assertThat(sent.failure())
                  .isInstanceOf(AccessDeniedException.class)
                  .hasMessageContaining(why);
            });
  }

  @OnTransports(once = true)
  void senderHearsThatThePeerHasNoZeroCopy(Rig rig) {
    Duo duo = Duo.of(rig);
    Transfer sent = ZeroCopy.of(duo.a()).send(duo.toB(), 1, BODY, List.of());
    duo.until(sent::isFinished);
    assertThat(sent.failure()).hasMessageContaining("Call ZeroCopy.of");
  }

  @OnTransports(once = true)
  void parcelsWaitForRoomInThePool(Rig rig) {
    Duo duo = withoutPacks(rig, 6_000_000);
    List<Long> open = new ArrayList<>();
    Fabric pool = duo.b().rails().get(0).fabric();
    ZeroCopy.of(duo.b()).onParcel(1, parcel -> open.add(pool.memoryStats().openRegions()));
    for (int parcel = 0; parcel < 5; parcel++) {
      List<Slice> parts = Collections.nCopies(100, Duo.zeros(duo.a(), 36_000));
      ZeroCopy.of(duo.a()).send(duo.toB(), 1, BODY, parts);
    }
    duo.until(() -> open.size() == 5);
    assertThat(Collections.max(open) - pool.memoryStats().openRegions()).isBetween(100L, 199L);
  }

  @OnTransports(once = true)
  void handlerHearsThatTheSenderOfAnAcceptedParcelIsLost(Rig rig) {
    rig.set(ZeroCopyOptions.COPY, false).set(MessengerOptions.RECONNECT_TIMEOUT, Suite.millis(300));
    Duo duo = Duo.of(rig);
    List<Parcel.Offer> offers = new ArrayList<>();
    List<Parcel> arrived = new ArrayList<>();
    ZeroCopy.of(duo.b()).onParcel(1, offers::add, arrived::add);
    ZeroCopy.of(duo.a()).send(duo.toB(), 1, BODY, List.of(Duo.zeros(duo.a(), 8)));
    duo.until(() -> !offers.isEmpty());

    duo.toB().abort();
    offers.get(0).accept(List.of(Duo.zeros(duo.b(), 8)));
    duo.until(() -> !arrived.isEmpty());

    assertThatThrownBy(arrived.get(0)::attachments).isInstanceOf(PeerLostException.class);
  }

  @OnTransports(once = true)
  void offersOfALostSenderAreLetGo(Rig rig) {
    Duo duo = Duo.of(rig);
    ZeroCopy receiver = ZeroCopy.of(duo.b());
    Fabric pool = duo.b().rails().get(0).fabric();
    long regions = pool.memoryStats().openRegions();
    receiver.onParcel(1, unanswered -> {}, parcel -> {});
    ZeroCopy.of(duo.a()).send(duo.toB(), 1, BODY, attachments(duo.a()));
    duo.until(() -> receiver.pending() == 1);

    duo.toB().abort();

    duo.until(() -> receiver.pending() == 0);
    assertThat(pool.memoryStats().openRegions()).isEqualTo(regions);
  }

  @OnTransports(once = true)
  void errorAtTheReceiverFailsTheSendersTransfer(Rig rig) {
    // The kept note, an attachment, and the answer.
    for (long size : List.of(36L + 40 + 12 + BODY.length, 5000L, 2L)) {
      Fabric failing = Faulty.of(rig.newFabric(), bytes -> bytes == size);
      Duo duo = rig.own(Duo.connect(Duo.open(rig, 1), rig.own(Messenger.over(List.of(failing)))));
      ZeroCopy.of(duo.b()).onParcel(1, parcel -> {});

      Transfer sent =
          ZeroCopy.of(duo.a()).send(duo.toB(), 1, BODY, List.of(Duo.zeros(duo.a(), 5000)));

      duo.until(() -> sent.isFinished() && ZeroCopy.of(duo.b()).pending() == 0);
      assertThat(sent.failure()).isNotNull();
    }
  }

  /** The sender has no memory for packs, so each attachment is fetched by itself. */
  private static Duo withoutPacks(Rig rig, long receiversMemory) {
    rig.set(ZeroCopyOptions.COPY, false);
    Messenger sender = Duo.open(rig.set(ZeroCopyOptions.PARCEL_MEMORY, 0L), 1);
    Messenger receiver = Duo.open(rig.set(ZeroCopyOptions.PARCEL_MEMORY, receiversMemory), 1);
    return rig.own(Duo.connect(sender, receiver));
  }

  private static List<Region> attachments(Messenger owner) {
    return IntStream.range(0, SIZES.size())
        .mapToObj(index -> Duo.pattern(owner, SIZES.get(index), index))
        .toList();
  }

  /** No library registers device memory without a device, so this only says that it is some. */
  private static Slice asDevice(Slice memory) {
    InvocationHandler answers =
        (self, method, arguments) ->
            method.getName().equals("memoryType")
                ? MemoryType.CUDA
                : method.invoke(memory, arguments);
    return (Slice)
        Proxy.newProxyInstance(Slice.class.getClassLoader(), new Class<?>[] {Slice.class}, answers);
  }

  private static void assertWhole(Parcel parcel) {
    assertThat(parcel.body()).isEqualTo(BODY);
    assertThat(parcel.attachments().stream().map(each -> (int) each.length()).toList())
        .isEqualTo(SIZES);
    for (int index = 0; index < SIZES.size(); index++) {
      Pattern.assertHolds(parcel.attachments().get(index), index);
    }
  }
}
