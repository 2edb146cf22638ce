package io.jfabric.tests.messaging;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.CancelledException;
import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.Region;
import io.jfabric.TimedOutException;
import io.jfabric.UnavailableException;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.internal.layers.Layers;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** What one peer's end, or an error in the messenger's own code, costs and leaves behind. */
class LossTest {
  private static final int LARGE = 16 << 20;

  // ofi:sockets needs seconds for each restart on two cores.
  @OnTransports(except = "sockets")
  void rendezvousThatIsCutCostsOnlyItsOwnPeer(Rig rig) {
    for (var mode : List.of(MessengerOptions.PieceMode.SEND, MessengerOptions.PieceMode.PUT)) {
      Duo cut = Duo.of(rig.set(MessengerOptions.RENDEZVOUS_MODE, mode));
      Messenger server = cut.b();
      Duo healthy = rig.own(Duo.connect(Duo.open(rig, 1), server));
      Operation receive = cut.toA().receive(rig.own(server.allocate(LARGE)), 1);
      cut.toB().send(rig.own(cut.a().allocate(LARGE)), 1);
      cut.until(() -> receive.length() > 0);

      receive.deadline(Duration.ZERO);
      Region buffer = rig.own(server.allocate(1 << 20));
      Operation other = healthy.toA().receive(buffer, 1);
      healthy.toB().send(Duo.pattern(healthy.a(), 1 << 20, 2), 1);
      Duo.pollUntil(() -> receive.isFinished() && other.isFinished(), server, cut.a(), healthy.a());

      assertThat(receive.failure()).isInstanceOf(TimedOutException.class);
      assertThat(cut.toA().stats().restarts()).isPositive();
      Pattern.assertHolds(buffer, 2);
      assertThat(healthy.toA().stats().restarts()).isZero();
    }
  }

  @OnTransports(only = "tcp")
  void messagesThatEndedPeersLeaveStayAndKeepNewPeersOutUntilReceived(Rig rig) {
    rig.set(MessengerOptions.WINDOW, 128L << 10).set(Option.CLOSE_TIMEOUT, Suite.patience());
    Messenger server = Duo.open(rig, 1);
    Messenger client = Duo.open(rig, 1);
    Region message = Duo.pattern(client, 60_000, 1);
    List<Peer> ended = new ArrayList<>();
    // Sixteen windows hold 30 of them.
    for (int count = 0; count < 31; count++) {
      Duo duo = Duo.connect(client, server);
      duo.toB().send(message, 1).onComplete(inPoll -> duo.toB().close());
      duo.until(() -> client.peers().isEmpty() && server.peers().isEmpty());
      ended.add(duo.toA());
    }

    Operation refused = client.peer(server.address()).connected();
    Duo.pollUntil(refused::isFinished, client, server);

    assertThat(refused.failure())
        .isInstanceOf(UnavailableException.class)
        .hasMessageContaining("full");
    for (Peer peer : ended) {
      Region buffer = Duo.zeros(server, 60_000);
      peer.receive(buffer, 1).await();
      Pattern.assertHolds(buffer, 1);
    }
    rig.own(Duo.connect(client, server));
  }

  @OnTransports(once = true)
  void repliesThatNobodyWaitsForDoNotPileUp(Rig rig) {
    Duo duo = Duo.of(rig.set(MessengerOptions.WINDOW, 128L << 10));
    List<Operation> replies = new ArrayList<>();
    duo.b().onMessage(1, request -> replies.add(request.reply(new byte[8])));
    Region memory = duo.b().allocate(60_000);
    IntStream.range(0, 3).forEach(fillsTheWindow -> duo.toA().send(memory, 1));
    Region word = duo.a().allocate(8);

    Operation request = duo.toB().request(1, word, word, Suite.patience());
    duo.until(() -> !replies.isEmpty());
    request.deadline(Duration.ZERO);

    assertThat(duo.finish(replies.get(0)).failure()).isInstanceOf(CancelledException.class);
  }

  @OnTransports(once = true)
  void errorWhileAMessageArrivesFailsAllThatWaitsOnBothSides(Rig rig) {
    for (int size : List.of(100_000, 1 << 20)) {
      Fabric failing = Faulty.of(rig.newFabric(), bytes -> bytes == size);
      Duo duo = rig.own(Duo.connect(Duo.open(rig, 1), rig.own(Messenger.over(List.of(failing)))));
      Operation here = duo.toA().receive(duo.b().allocate(8), 1);

      duo.toB().sendMessage(1, duo.a().allocate(size));
      Operation there = duo.toB().flush();

      assertThat(duo.finish(here).failure())
          .isInstanceOf(PeerLostException.class)
          .hasCauseInstanceOf(OutOfMemoryError.class);
      assertThat(duo.finish(there).failure()).isInstanceOf(PeerLostException.class);
    }
  }

  @OnTransports(once = true)
  void workerThatHasClosedFailsAllThatWaits(Rig rig) {
    Duo duo = Duo.of(rig);
    List<Operation> ended = new ArrayList<>();
    duo.toB().sendMatched(duo.a().allocate(8), 1).onComplete(ended::add);
    duo.a().receive(duo.a().allocate(8), 1).onComplete(ended::add);

    duo.a().rails().get(0).fabric().close();

    assertThatThrownBy(duo.a()::poll).hasMessageContaining("closed");
    assertThat(ended).hasSize(2).allMatch(operation -> operation.failure() != null);
  }

  @OnTransports(once = true)
  void handlerThatThrowsAfterKeepingFailsItsRequest(Rig rig) {
    Duo duo = Duo.of(rig);
    duo.b()
        .onMessage(
            1,
            request -> {
              rig.own(request.keep());
              throw new OutOfMemoryError("Java heap space");
            });
    Region word = duo.a().allocate(8);

    Operation request = duo.toB().request(1, word, word, Duration.ofDays(1));

    assertThat(duo.finish(request).failure()).hasMessageContaining("handler that threw");
    duo.await(duo.toB().flush());
  }

  @OnTransports(once = true)
  void errorInTheHandlerOfALayerEndsThePeerOnBothSides(Rig rig) {
    Duo duo = Duo.of(rig);
    Layers.onMessage(
        duo.b(),
        Layers.GROUPS,
        message -> {
          throw new OutOfMemoryError("Java heap space");
        });
    List<PeerLostException> losses = new ArrayList<>();
    duo.toA().onLost(losses::add);
    duo.toB().onLost(losses::add);

    duo.toB().sendMessage(Layers.GROUPS, new byte[8]);

    duo.until(() -> losses.size() == 2);
    assertThat(losses.get(0)).hasCauseInstanceOf(OutOfMemoryError.class);
  }
}
