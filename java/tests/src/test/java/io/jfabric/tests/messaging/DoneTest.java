package io.jfabric.tests.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Access;
import io.jfabric.CancelledException;
import io.jfabric.Fabric;
import io.jfabric.PeerLostException;
import io.jfabric.Region;
import io.jfabric.TimedOutException;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import io.jfabric.testkit.MemoryNetwork;
import io.jfabric.tests.harness.Child;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Self;
import io.jfabric.tests.harness.Setup;
import io.jfabric.tests.harness.Stopwatch;
import io.jfabric.tests.harness.Suite;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.stream.LongStream;

/** A send that was reported done reaches a living receiver, whatever its sender does next. */
class DoneTest {
  private static final int MOST = 300;
  private static final String LEFT = "left after ";

  private enum Way {
    CLOSE_PEER,
    CLOSE_MESSENGER,
    EXIT
  }

  // ofi:sockets is too slow for three JVMs at once.
  @OnTransports(except = "sockets", together = true, seconds = 120)
  void receiverThatPausesGetsAllThatWasDone(Rig rig) {
    Messenger receiver = Duo.open(rig, 1);
    String port = String.valueOf(receiver.listen(Rig.ANY_PORT).getPort());
    List<Long> arrived = new ArrayList<>();
    receiver.onMessage(
        1,
        message -> {
          Pattern.assertHolds(message.payload(), arrived.size());
          arrived.add(message.length());
        });
    for (Way way : Way.values()) {
      arrived.clear();
      Child sender = rig.start(Launch.java().main(Sender.class, rig.transport(), port, way.name()));
      Duo.pollUntil(() -> !arrived.isEmpty(), receiver);

      sender.awaitOutput(" done.");
      int done = Integer.parseInt(sender.output().replaceAll("(?s).*" + LEFT + "(\\d+).*", "$1"));
      Polling.during(Suite.millis(500));
      Duo.pollUntil(() -> receiver.peers().isEmpty(), receiver);

      assertThat(arrived.size()).as("%s, %s", way, sender.output()).isGreaterThanOrEqualTo(done);
      Duo.pollUntil(() -> !sender.isAlive(), receiver);
      sender.awaitSuccess();
    }
  }

  @OnTransports(once = true)
  void sendIsNotDoneBehindAPutThatHasYetToBePulled(Rig rig) {
    Duo duo = Duo.of(rig);
    long key = duo.b().expose(duo.b().allocate(1 << 20), Access.WRITE).key();
    Region word = duo.a().allocate(8);
    duo.toB().put(duo.a().allocate(1 << 20), key, 0);

    Operation notice = duo.toB().send(word, 1);

    Stopwatch watch = new Stopwatch();
    Duo.pollUntil(() -> watch.elapsed().toMillis() > 100, duo.a());
    assertThat(notice.isFinished()).isFalse();
    assertThat(duo.toB().trySendMessage(1, word, 0, 8)).isFalse();
    duo.await(notice);
  }

  @OnTransports(once = true)
  void messageThatTheLibraryDoesNotTakeIsRefusedAndKeepsTheConnection(Rig rig) {
    MemoryNetwork network = rig.own(MemoryNetwork.create(1));
    Fabric congested = rig.own(network.builder().open());
    Messenger sender = rig.own(Messenger.over(List.of(congested)));
    Messenger receiver = rig.own(Messenger.over(List.of(rig.own(network.builder().open()))));
    Duo duo = rig.own(Duo.connect(sender, receiver));
    List<Long> arrived = new ArrayList<>();
    receiver.onMessage(1, message -> arrived.add(message.payload().getLong(0)));
    Region word = sender.allocate(8);
    duo.await(duo.toB().flush());

    network.congest(congested);
    assertThat(duo.toB().trySendMessage(1, word, 0, 8)).isFalse();
    network.resume(congested);

    // The network also asks for one send in ten again.
    for (long number = 0; number < 100; number++) {
      word.putLong(0, number);
      duo.until(() -> duo.toB().trySendMessage(1, word, 0, 8));
    }
    duo.await(duo.toB().flush());
    assertThat(arrived).isEqualTo(LongStream.range(0, 100).boxed().toList());
    assertThat(duo.toB().stats().restarts()).isZero();
  }

  @OnTransports
  void senderThatOutrunsItsReceiverKeepsTheConnection(Rig rig) {
    Duo duo = Duo.of(rig);
    long[] arrived = {0};
    duo.b()
        .onMessage(1, message -> assertThat(message.payload().getLong(0)).isEqualTo(arrived[0]++));
    Region message = duo.a().allocate(4096);
    long sent = 0;

    for (int round = 0; round < 5; round++) {
      message.putLong(0, sent);
      while (duo.toB().trySendMessage(1, message, 0, message.length())) {
        message.putLong(0, ++sent);
      }
      duo.await(duo.toB().flush());
    }

    assertThat(arrived[0]).isPositive().isEqualTo(sent);
    assertThat(duo.toB().stats().restarts()).isZero();
  }

  @OnTransports
  void refusedSenderAllocatesNothingAndMaySleep(Rig rig) {
    Duo duo = Duo.of(rig);
    Region message = duo.a().allocate(4096);
    BooleanSupplier taken = () -> duo.toB().trySendMessage(1, message, 0, message.length());
    Duo.pollUntil(() -> !taken.getAsBoolean() && duo.a().poll() == 0, duo.a());

    Self.assertAllocatesNothing(
        20,
        () -> {
          for (int attempt = 0; attempt < 1000; attempt++) {
            taken.getAsBoolean();
          }
        });
  }

  @OnTransports(only = "tcp")
  void doneSendOutlivesAnEarlierOneThatWasNeverReceived(Rig rig) {
    Duo duo = Duo.of(rig);
    Operation large = duo.toB().send(duo.a().allocate(1 << 20), 1);
    duo.await(duo.toB().send(Duo.pattern(duo.a(), 100, 7), 1));

    duo.toB().connected().onComplete(inPoll -> duo.toB().close());
    duo.until(() -> !duo.toA().isOpen());

    assertThat(large.failure()).isInstanceOf(CancelledException.class);
    Region buffer = duo.b().allocate(1 << 20);
    assertThat(duo.toA().receive(buffer, 1).failure()).isInstanceOf(PeerLostException.class);
    Pattern.assertHolds(buffer.slice(0, duo.await(duo.toA().receive(buffer, 1)).length()), 7);
  }

  @OnTransports(only = "tcp", together = true, seconds = 120)
  void exitSendsAgainWhatABrokenRailLost(Rig rig) throws IOException {
    for (Leaver.Owner owner : Leaver.Owner.values()) {
      Messenger receiver = Duo.open(rig, 1);
      String port = String.valueOf(receiver.listen(Rig.ANY_PORT).getPort());
      List<Long> arrived = new ArrayList<>();
      receiver.onMessage(1, message -> arrived.add(message.payload().getLong(0)));
      Path wait = Files.createFile(rig.newFolder().resolve("wait"));
      Child sender =
          rig.start(
              Launch.java()
                  .main(Leaver.class, rig.transport(), port, owner.name(), wait.toString()));
      Duo.pollUntil(() -> sender.output().contains("ready"), receiver);

      // The sender does not poll, so its next frame goes into the broken connection.
      receiver.peers().get(0).restart();
      Stopwatch watch = new Stopwatch();
      long pause = owner.ordinal() % 2 == 0 ? 700 : 100; // After the longer one, both sides dial.
      Duo.pollUntil(() -> watch.elapsed().toMillis() > pause, receiver);
      Files.delete(wait);
      Duo.pollUntil(() -> !sender.isAlive() && receiver.peers().isEmpty(), receiver);

      assertThat(arrived).as("%s: %s", owner, sender.output()).containsExactly(7L);
      sender.awaitSuccess();
    }
  }

  /** Sends once a file has gone, and exits with its messenger open. */
  static final class Leaver {

    /** What the messenger's owner does while the JVM exits. */
    enum Owner {
      HAS_ENDED,
      EXITS_IN_A_CALLBACK,
      WAITS_FOR_ANOTHER,
      POLLS
    }

    private Leaver() {}

    public static void main(String[] arguments) {
      Owner owner = Owner.valueOf(arguments[2]);
      List<Fabric> fabrics = List.of(Setup.of(arguments[0]).open());
      Messenger messenger = Messenger.over(fabrics);
      Messenger another = Messenger.over(fabrics);
      Peer peer = messenger.connect("127.0.0.1:" + arguments[1]);
      peer.flush().await();
      System.out.println("ready");
      Polling.until(() -> Files.notExists(Path.of(arguments[3])));
      Region message = messenger.allocate(8);
      message.putLong(0, 7);
      while (!peer.trySendMessage(1, message, 0, 8)) {
        messenger.poll();
      }
      if (owner == Owner.EXITS_IN_A_CALLBACK) {
        peer.connected().onComplete(done -> System.exit(0));
      } else if (owner != Owner.HAS_ENDED) {
        new Thread(() -> System.exit(0)).start();
      }
      while (owner != Owner.HAS_ENDED) {
        (owner == Owner.WAITS_FOR_ANOTHER ? another : messenger).waitForEvent(Suite.patience());
      }
    }
  }

  /** Sends until a send has to wait for the receiver, and leaves. */
  static final class Sender {
    private Sender() {}

    public static void main(String[] arguments) {
      Fabric fabric = Setup.of(arguments[0]).open();
      Messenger messenger = Messenger.over(List.of(fabric));
      Peer peer = messenger.connect("127.0.0.1:" + arguments[1]);
      int done = 0;
      while (done < MOST && send(messenger, peer, done)) {
        done++;
      }
      switch (Way.valueOf(arguments[2])) {
        case CLOSE_PEER -> peer.close();
        case CLOSE_MESSENGER -> {
          messenger.close();
          fabric.close();
        }
        case EXIT -> {}
      }
      System.out.println(LEFT + done + " were done.");
    }

    private static boolean send(Messenger messenger, Peer peer, int number) {
      Region message = Duo.pattern(messenger, number % 100 == 99 ? 100_000 : 4000, number);
      if (number % 2 == 0 && peer.trySendMessage(1, message, 0, message.length())) {
        return true;
      }
      try {
        peer.sendMessage(1, message).await(number == 0 ? Suite.patience() : Suite.millis(200));
        return true;
      } catch (TimedOutException waits) {
        return false;
      }
    }
  }
}
