package io.jfabric.tests.contract.active;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Access;
import io.jfabric.ActiveMessage;
import io.jfabric.Endpoint;
import io.jfabric.Match;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.Worker;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Self;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.stream.Stream;

/** The message that a handler gets, and the one that it keeps. */
class ViewTest {
  private static final int ID = 5;
  private static final byte[] HEADER = Pattern.bytes(10, 9);

  @OnTransports
  void messageAndItsViewsThrowOnceTheHandlerHasReturned(Rig rig) {
    Pair pair = rig.pair();
    Region landing = pair.b().zeros(100);
    List<Slice> views = new ArrayList<>();

    ActiveMessage gone =
        inHandler(
            pair,
            100,
            message -> {
              assertThat(message.id()).isEqualTo(ID);
              Pattern.assertHolds(message.payload().slice(4, 8), 1, 4);
              views.addAll(
                  List.of(message.header(), message.payload(), message.payload().slice(4, 8)));
              return message;
            });

    assertThatIllegalStateException().isThrownBy(gone::header);
    assertThatIllegalStateException().isThrownBy(gone::payload);
    assertThatIllegalStateException().isThrownBy(gone::length);
    assertThatIllegalStateException().isThrownBy(gone::sender);
    assertThatIllegalStateException().isThrownBy(gone::keep);
    assertThatIllegalStateException().isThrownBy(() -> gone.receive(landing));
    for (Slice view : views) {
      assertThatIllegalStateException().isThrownBy(() -> view.getByte(0));
      assertThatIllegalStateException().isThrownBy(view::toByteArray);
      assertThatIllegalStateException().isThrownBy(view::asByteBuffer);
      assertThatIllegalStateException().isThrownBy(() -> landing.putBytes(0, view, 0, 1));
      assertThatIllegalStateException().isThrownBy(() -> pair.b().endpoint().send(view, 1));
    }
    inHandler(
        pair,
        100,
        later -> assertThatIllegalStateException().isThrownBy(() -> views.get(2).getByte(0)));
  }

  @OnTransports(once = true)
  void viewIsBoundedAndReadOnly(Rig rig) {
    Pair pair = rig.pair();

    inHandler(
        pair,
        100,
        message -> {
          Slice payload = message.payload();
          assertThat(payload.isReadOnly()).isTrue();
          assertThatIndexOutOfBoundsException().isThrownBy(() -> payload.getByte(100));
          assertThatIndexOutOfBoundsException().isThrownBy(() -> payload.getLong(-1));
          assertThatIndexOutOfBoundsException().isThrownBy(() -> message.header().getShort(9));
          assertThatThrownBy(() -> payload.putByte(0, (byte) 1))
              .isInstanceOf(UnsupportedOperationException.class);
          assertThatIllegalArgumentException()
              .isThrownBy(() -> pair.b().worker().receive(payload, Match.any()));
          assertThatIllegalArgumentException()
              .isThrownBy(() -> payload.grant(pair.b().endpoint(), Access.READ));
          Pattern.assertHolds(payload, 1);
          return message;
        });
  }

  @OnTransports
  void viewThatIsSentOnOrLandedOutlivesItsMessage(Rig rig) {
    int size = 8000;
    Pair pair = rig.pair();
    Endpoint back = pair.b().endpoint();
    List<Region> atA = Stream.generate(() -> pair.a().zeros(size)).limit(3).toList();
    RemoteRegion remote =
        back.remoteRegion(atA.get(2).grant(pair.a().endpoint(), Access.WRITE).toBytes());
    Region landing = pair.b().zeros(size + 1);

    List<Request> requests =
        inHandler(
            pair,
            size,
            message ->
                List.of(
                    back.fence(),
                    back.send(message.payload(), 1),
                    back.stream().send(message.payload()),
                    back.put(message.payload(), remote, 0),
                    message.receive(landing),
                    back.flush()));
    overwriteReceiveBuffers(pair);
    pair.await(pair.a().worker().receive(atA.get(0), Match.tag(1)));
    pair.await(pair.a().endpoint().stream().receiveAll(atA.get(1)));
    pair.awaitAll(requests);

    atA.forEach(region -> Pattern.assertHolds(region, 1));
    Pattern.assertHolds(landing.slice(0, size), 1);
    assertThat(requests.get(4).length()).isEqualTo(size);
  }

  @OnTransports
  void keptMessagesStayWholeAndHoldUpNoOther(Rig rig) {
    int count = rig.count(300);
    Pair pair = rig.pair();
    List<ActiveMessage> kept = new ArrayList<>();
    pair.b().worker().onActiveMessage(ID, message -> kept.add(message.keep()));

    for (int i = 0; i < count; i++) {
      pair.a().endpoint().sendActiveMessage(ID, Pattern.bytes(i % 9, -i), Pattern.bytes(27 * i, i));
    }
    pair.pollUntil(() -> kept.size() == count);
    overwriteReceiveBuffers(pair);

    for (int i = 0; i < count; i++) {
      ActiveMessage message = kept.get(i);
      Slice payload = message.payload();
      assertThat(message.sender()).isSameAs(pair.b().endpoint());
      assertThat(message.header().toByteArray()).isEqualTo(Pattern.bytes(i % 9, -i));
      assertThat(payload.toByteArray()).isEqualTo(Pattern.bytes(27 * i, i));
      assertThat(payload.isReadOnly()).isTrue();
      message.close();
      message.close();
      assertThatIllegalStateException().isThrownBy(message::payload);
      assertThatIllegalStateException().isThrownBy(payload::toByteArray);
    }
    assertThat(pair.b().fabric().memoryStats().openRegions()).isZero();
  }

  @OnTransports(once = true)
  void keptMessageTakesThePlaceOfTheHandlersAndEndsWithItsWorker(Rig rig) {
    Pair pair = rig.pair();

    ActiveMessage kept =
        inHandler(
            pair,
            100,
            message -> {
              ActiveMessage successor = message.keep();
              assertThatIllegalStateException().isThrownBy(message::keep);
              message.close();
              return successor;
            });
    Slice payload = kept.payload();
    Pattern.assertHolds(payload, 1);
    pair.close();
    pair.b().fabric().close();

    assertThatIllegalStateException().isThrownBy(() -> payload.getByte(0));
    kept.close();
  }

  @OnTransports
  void smallMessagesAreSentAndReadWithoutAllocating(Rig rig) {
    Pair pair = rig.pair();
    Worker sender = pair.a().worker();
    Worker receiver = pair.b().worker();
    Endpoint endpoint = pair.a().endpoint();
    Region payload = pair.a().zeros(8);
    payload.putLong(0, 1);
    Request send = sender.newRequest();
    AtomicLong sum = new AtomicLong();
    receiver.onActiveMessage(ID, message -> sum.addAndGet(message.payload().getLong(0)));
    int messages = rig.count(500);

    Self.assertAllocatesNothing(
        50,
        () -> {
          for (int i = 0; i < messages; i++) {
            long expected = sum.get() + 1;
            endpoint.trySendActiveMessage(send, ID, HEADER, payload, 0, 8);
            while (sum.get() < expected || !send.isFinished()) {
              sender.poll();
              receiver.poll();
            }
          }
        });
  }

  /** Sends a pattern to {@code b}, and returns what its handler makes of it, or throws that. */
  static <T> T inHandler(Pair pair, int size, Function<ActiveMessage, T> handler) {
    CompletableFuture<T> result = new CompletableFuture<>();
    pair.b()
        .worker()
        .onActiveMessage(
            ID, message -> result.completeAsync(() -> handler.apply(message), Runnable::run));
    pair.a().endpoint().sendActiveMessage(ID, HEADER, Pattern.bytes(size, 1));
    pair.pollUntil(result::isDone);
    return result.join();
  }

  private static void overwriteReceiveBuffers(Pair pair) {
    int count = 70;
    AtomicInteger handled = new AtomicInteger();
    pair.b().worker().onActiveMessage(ID + 1, message -> handled.incrementAndGet());
    for (int i = 0; i < count; i++) {
      pair.a().endpoint().sendActiveMessage(ID + 1, new byte[16], new byte[8192]);
    }
    pair.pollUntil(() -> handled.get() == count);
  }
}
