package io.jfabric.tests.contract.active;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.ActiveMessage;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.TimedOutException;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Peer;
import io.jfabric.tests.harness.Rig;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

class LargePayloadTest {
  private static final int ID = 1;
  private static final int SIZE = 300_000;
  private static final byte[] HEADER = Pattern.bytes(10, 9);

  @OnTransports
  void handlerChoosesWhereAPayloadLandsOnce(Rig rig) {
    Pair pair = rig.pair();
    Region landing = pair.b().zeros(SIZE + 20);
    Request receive = pair.b().worker().newRequest();

    ViewTest.inHandler(
        pair,
        SIZE,
        message -> {
          assertThat(message.isInline()).isFalse();
          assertThat(message.length()).isEqualTo(SIZE);
          assertThatIllegalStateException().isThrownBy(message::payload);
          assertThatIndexOutOfBoundsException()
              .isThrownBy(() -> message.receive(landing.slice(0, SIZE - 1)));
          assertThatIndexOutOfBoundsException()
              .isThrownBy(() -> message.tryReceive(receive, landing, 21));
          assertThat(message.tryReceive(receive, landing, 7)).isTrue();
          return assertThatIllegalStateException().isThrownBy(() -> message.receive(landing));
        });

    assertThat(pair.await(receive).length()).isEqualTo(SIZE);
    Pattern.assertHolds(landing.slice(7, SIZE), 1);
    Pattern.assertAll(landing.slice(0, 7), (byte) 0);
    Pattern.assertAll(landing.slice(7 + SIZE, 13), (byte) 0);
  }

  @OnTransports
  void memoryThatIsRegisteredAgainIsOfferedWithItsNewKey(Rig rig) {
    Pair pair = rig.set(Option.CACHE_MAX_ENTRIES, 0).pair();
    Inbox inbox = new Inbox(pair.b().worker(), ID);
    ByteBuffer memory = ByteBuffer.allocateDirect(SIZE);

    for (int round = 0; round < 10; round++) {
      try (Region region = Pattern.fill(pair.a().fabric().register(memory), round)) {
        pair.await(pair.a().endpoint().sendActiveMessage(ID, HEADER, region));
      }
      assertThat(inbox.next(pair.a().worker(), pair.b().worker()).payload())
          .isEqualTo(Pattern.bytes(SIZE, round));
    }
  }

  @OnTransports
  void declinedPayloadCompletesItsSenderAndFreesItsMemory(Rig rig) {
    Pair pair = rig.pair();
    AtomicInteger handled = new AtomicInteger();
    pair.b()
        .worker()
        .onActiveMessage(
            ID,
            message -> {
              switch (handled.getAndIncrement() % 3) {
                case 0 -> message.close();
                case 1 -> message.keep().close();
                default -> {}
              }
            });
    Region payload = pair.a().zeros(SIZE);

    List<Request> sends =
        Stream.generate(() -> pair.a().endpoint().sendActiveMessage(ID, HEADER, payload))
            .limit(99)
            .toList();
    payload.close();
    pair.awaitAll(sends);

    assertThat(handled).hasValue(99);
    assertThat(pair.a().fabric().memoryStats().heldBytes()).isZero();
    assertThat(pair.b().worker().stats().unhandledMessages()).isZero();
  }

  @OnTransports
  void keptPayloadsWaitAtTheirSenderAndAreFetchedInAnyOrder(Rig rig) {
    int count = 50;
    int size = 10_000;
    Pair pair = rig.pair();
    List<ActiveMessage> kept = new ArrayList<>();
    pair.b().worker().onActiveMessage(ID, message -> kept.add(message.keep()));
    List<Request> sends = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      sends.add(pair.a().endpoint().sendActiveMessage(ID, HEADER, pair.a().pattern(size, i)));
    }

    pair.pollUntil(() -> kept.size() == count);
    pair.assertWorks();

    Region landing = pair.b().zeros(size);
    for (int i = count - 1; i >= 0; i--) {
      assertThat(sends.get(i).state()).isEqualTo(Request.State.PENDING);
      assertThat(kept.get(i).header().toByteArray()).isEqualTo(HEADER);
      Request receive = kept.get(i).receive(landing);
      kept.get(i).close();
      pair.awaitAll(receive, sends.get(i));
      Pattern.assertHolds(landing, i);
    }
  }

  @OnTransports
  void payloadsInBothDirectionsFailAsPeerLostWhenThePeerIsKilled(Rig rig) {
    List<ActiveMessage> kept = new ArrayList<>();
    rig.worker().onActiveMessage(ID, message -> kept.add(message.keep()));
    Peer peer =
        rig.peerJvm(
            side -> {
              List<ActiveMessage> theirs = new ArrayList<>();
              side.worker().onActiveMessage(ID, message -> theirs.add(message.keep()));
              side.endpoint().sendActiveMessage(ID, HEADER, side.zeros(SIZE));
              side.endpoint().sendActiveMessage(ID, HEADER, side.zeros(SIZE));
              side.hear("both kept");
              side.pollUntil(() -> !theirs.isEmpty());
              side.tell("busy");
              side.hearWithoutPolling("never");
            });
    peer.side().pollUntil(() -> kept.size() == 2);
    Request send = peer.endpoint().sendActiveMessage(ID, HEADER, peer.side().zeros(SIZE));
    peer.side().tell("both kept");
    peer.side().hear("busy");

    peer.process().kill();

    assertThatThrownBy(send::await).isInstanceOf(PeerLostException.class);
    peer.side().pollUntil(() -> !peer.endpoint().isOpen());
    assertThat(kept.get(0).header().toByteArray()).isEqualTo(HEADER);
    assertThatThrownBy(kept.get(0).receive(peer.side().zeros(SIZE))::await)
        .isInstanceOf(PeerLostException.class);
    kept.forEach(ActiveMessage::close);
  }

  @OnTransports
  void payloadOfAWorkerThatHasClosedIsNotReadFromItsReusedMemory(Rig rig) {
    Pair pair = rig.pair();
    List<ActiveMessage> kept = new ArrayList<>();
    pair.b().worker().onActiveMessage(ID, message -> kept.add(message.keep()));
    Region payload = pair.a().pattern(SIZE, 1);
    Region landing = pair.b().zeros(SIZE);
    pair.a().endpoint().sendActiveMessage(ID, HEADER, payload);
    pair.pollUntil(() -> !kept.isEmpty());

    pair.a().worker().close();
    Pattern.fill(payload, 2);
    pair.pollUntil(() -> !pair.b().endpoint().isOpen());

    assertThat(pair.finish(kept.get(0).receive(landing)).failure())
        .isInstanceOf(PeerLostException.class);
  }

  @OnTransports
  void payloadWhoseSendTimedOutIsHeldUntilItsReceiverLetsGo(Rig rig) {
    Pair pair = rig.pair();
    List<ActiveMessage> kept = new ArrayList<>();
    pair.b().worker().onActiveMessage(ID, message -> kept.add(message.keep()));
    Region payload = pair.a().pattern(SIZE, 1);
    Request send = pair.a().endpoint().sendActiveMessage(ID, HEADER, payload);
    pair.pollUntil(() -> !kept.isEmpty());

    pair.finish(send.deadline(Duration.ofMillis(1)));
    payload.close();
    Stream.generate(() -> pair.a().zeros(SIZE)).limit(16).toList().forEach(Region::close);

    assertThat(send.failure()).isInstanceOf(TimedOutException.class);
    assertThat(send.isBufferHeld()).isTrue();
    Region landing = pair.b().zeros(SIZE);
    pair.await(kept.get(0).receive(landing));
    Pattern.assertHolds(landing, 1);
    pair.pollUntil(() -> !send.isBufferHeld());
    assertThat(pair.a().fabric().memoryStats().heldBytes()).isZero();
  }
}
