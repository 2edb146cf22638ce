package io.jfabric.tests.contract.peers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Access;
import io.jfabric.Endpoint;
import io.jfabric.Fabric;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.TransferList;
import io.jfabric.Worker;
import io.jfabric.tests.harness.Child;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Peer;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Setup;
import io.jfabric.tests.harness.Side;
import io.jfabric.tests.harness.Stopwatch;
import io.jfabric.tests.harness.Suite;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** As on a socket, what was reported done reaches a living peer after a close or an exit. */
class LingerTest {
  private static final int SIZE = 4000;
  private static final int MOST = 200;
  private static final long TAG = 8;

  private enum Leaving {
    CLOSE_ENDPOINT,
    CLOSE_FABRIC,
    CLOSE_WITH_UNFINISHED_SEND,
    RETURN,
    EXIT_FROM_CALLBACK,
    CLOSE_IN_HOOK
  }

  @OnTransports(together = true)
  void pausedReceiverGetsAllThatWasDoneBeforeAClose(Rig rig) {
    assertAllArrives(rig, Leaving.CLOSE_FABRIC);
    assertAllArrives(rig, Leaving.CLOSE_WITH_UNFINISHED_SEND);
  }

  @OnTransports(together = true)
  void pausedReceiverGetsAllThatWasDoneBeforeAnExit(Rig rig) {
    assertAllArrives(rig, Leaving.RETURN);
  }

  @OnTransports(once = true)
  void everyOtherWayOfLeavingLingersToo(Rig rig) {
    assertAllArrives(rig, Leaving.CLOSE_ENDPOINT);
    assertAllArrives(rig, Leaving.EXIT_FROM_CALLBACK);
    assertAllArrives(rig, Leaving.CLOSE_IN_HOOK);
  }

  @OnTransports(together = true)
  void closeIsPromptAndGivesUpOnAPeerThatNeverPolls(Rig rig) {
    Duration liveness = Suite.seconds(2);
    Pair pair = rig.set(Option.LIVENESS_TIMEOUT, liveness).pair();
    pair.assertWorks();
    Region region = pair.a().zeros(8);
    pair.a().endpoint().send(region, 1).await();

    Stopwatch watch = new Stopwatch();
    pair.a().fabric().close();

    assertThat(watch.elapsed()).isLessThan(liveness);
    assertThatThrownBy(() -> region.getLong(0)).isInstanceOf(IllegalStateException.class);
    Polling.until(() -> pair.a().fabric().memoryStats().mappedBytes() == 0);
    watch.assertTook(liveness);
  }

  // Elsewhere a get needs no poll by its target, or is never taken back.
  @OnTransports(only = ":tcp")
  void listsMemoryIsNotWrittenAfterItsWorkersCloseByAPeerThatPaused(Rig rig) {
    Pair pair = rig.pair();
    Region source = pair.b().pattern(1 << 20, 1);
    Region target = pair.a().zeros(1 << 20);
    Endpoint endpoint = pair.a().endpoint();
    RemoteRegion remote =
        endpoint.remoteRegion(source.grant(pair.b().endpoint(), Access.READ).toBytes());
    pair.await(endpoint.get(target.slice(0, 8), remote, 0));
    endpoint.send(new byte[8], 1).await();
    endpoint.get(
        TransferList.builder()
            .add(target.slice(0, 100_000), 200_000)
            .add(target.slice(200_000, 100_000), 0)
            .build(),
        remote);
    Worker paused = pair.b().worker();
    Thread later =
        new Thread(
            () -> {
              Polling.during(Suite.millis(300));
              Polling.during(Suite.millis(200), paused);
              paused.close();
            });
    paused.handOver(later);
    later.start();

    pair.a().worker().close();
    target.fill((byte) 7);

    Polling.until(() -> !later.isAlive());
    Pattern.assertAll(target, (byte) 7);
  }

  @OnTransports(together = true)
  void bufferThatIsReusedAfterItsWorkersCloseNeverReachesAPausedPeer(Rig rig) {
    Peer peer =
        rig.peerThread(
            side -> {
              side.worker().receive(new byte[8], Match.tag(1)).await();
              Polling.during(Suite.millis(50), side.worker());
              side.tell("pausing");
              Region large = side.zeros(4 << 20);
              side.hearWithoutPolling("closing");
              Polling.during(Suite.millis(400));
              side.worker().receive(new byte[8], Match.tag(2)).await();
              side.hear("reused");
              Request receive = side.worker().receive(large, Match.tag(3));
              side.pollUntil(receive.deadline(Suite.millis(200))::isFinished);
              if (receive.failure() == null) {
                Pattern.assertHolds(large, 1);
              }
              side.tell("checked");
            });
    Side near = peer.side();
    Region large = near.pattern(4 << 20, 1);
    near.endpoint().send(new byte[8], 1).await();
    near.hear("pausing");
    near.endpoint().send(new byte[8], 2).await();
    Request send = near.endpoint().send(large, 3);
    near.tell("closing");

    near.worker().close();

    assertThat(send.isBufferHeld()).isFalse();
    Pattern.fill(large, 2);
    near.tell("reused");
    near.hearWithoutPolling("checked");
  }

  @OnTransports(once = true, needsWorkarounds = true)
  void exitWaitsForNoPeerThatHasConfirmed(Rig rig) {
    var listener = rig.worker().listen(Rig.ANY_PORT);
    String port = String.valueOf(listener.address().getPort());
    Child sender = rig.start(Launch.java().main(Idler.class, rig.transport(), port));

    Request last = rig.worker().receive(new byte[8], Match.tag(TAG));
    Polling.until(() -> sender.output().contains("idle"), rig.worker());
    Stopwatch watch = new Stopwatch();

    assertThat(sender.awaitSuccess()).isEqualTo("idle\n");
    watch.assertWithin(Duration.ZERO);
    assertThat(last.state()).isEqualTo(Request.State.DONE);
  }

  @OnTransports(once = true, needsWorkarounds = true)
  void applicationsHookGoesOnUsingItsWorkerDuringTheExit(Rig rig) {
    var listener = rig.worker().listen(Rig.ANY_PORT);
    String port = String.valueOf(listener.address().getPort());
    Child sender = rig.start(Launch.java().main(LateTalker.class, rig.transport(), port));
    Endpoint peer = listener.accept();
    rig.worker().onActiveMessage(1, ask -> peer.sendActiveMessage(2, new byte[0], ask.payload()));

    Polling.until(() -> !sender.isAlive(), rig.worker());

    assertThat(sender.awaitSuccess()).isEqualTo("answers: " + MOST + "\n");
  }

  private static void assertAllArrives(Rig rig, Leaving way) {
    Worker worker = rig.newFabric().newWorker();
    var listener = worker.listen(Rig.ANY_PORT);
    String port = String.valueOf(listener.address().getPort());
    Child sender = rig.start(Launch.java().main(Sender.class, rig.transport(), port, way.name()));
    Endpoint peer = listener.accept();
    List<byte[]> handled = new ArrayList<>();
    worker.onActiveMessage(1, message -> handled.add(message.payload().toByteArray()));
    Region buffer = worker.fabric().allocate(SIZE);
    worker.receive(buffer, Match.tag(1)).await();
    peer.send(buffer.slice(0, 8), 2).await();
    Polling.until(() -> sender.output().contains("ready"), worker);

    // From here on it does not poll, until the sender has long been on its way out.
    sender.awaitOutput("leaving");
    Polling.during(Suite.millis(400));
    peer.send(new byte[8], 9);

    String[] done = sender.output().replaceAll("(?s).*leaving ([\\d ]+)\n.*", "$1").split(" ", -1);
    assertThat(Integer.parseInt(done[0])).as("sends that were done").isPositive();
    for (int index = 0; index < Integer.parseInt(done[0]); index++) {
      worker.receive(buffer, Match.tag(TAG).unlessLost(peer)).await();
      Pattern.assertHolds(buffer, index);
    }
    for (int index = 0; index < Integer.parseInt(done[1]); index++) {
      assertThat(peer.stream().receiveAll(buffer).await().length()).isEqualTo(SIZE);
      Pattern.assertHolds(buffer, index);
    }
    Polling.until(() -> !peer.isOpen(), worker);
    assertThat(handled).hasSizeGreaterThanOrEqualTo(Integer.parseInt(done[2]));
    for (int index = 0; index < handled.size(); index++) {
      assertThat(handled.get(index)).isEqualTo(Pattern.bytes(SIZE, index));
    }
    assertThat(sender.awaitSuccess()).doesNotContain("has not confirmed");
  }

  private static Endpoint connect(String[] arguments) {
    return Setup.of(arguments[0]).open().newWorker().connect("127.0.0.1:" + arguments[1]);
  }

  /** Sends for as long as sends complete, says how many did, and leaves. */
  static final class Sender {
    private Sender() {}

    public static void main(String[] arguments) {
      Endpoint peer = connect(arguments);
      Worker worker = peer.worker();
      Fabric fabric = worker.fabric();
      peer.send(new byte[8], 1);
      worker.receive(new byte[8], Match.tag(2)).await();
      Polling.during(Suite.millis(50), worker);
      System.out.println("ready");
      Polling.during(Suite.millis(100));

      int[] done = new int[3];
      boolean moving = true;
      for (int index = 0; index < MOST && moving; index++) {
        Region message = Pattern.fill(fabric.allocate(SIZE), index);
        // A stream's first credit, and the window of active messages, last for these.
        for (int kind = 0; kind < (index < 10 ? 3 : 1) && moving; kind++) {
          Request send =
              switch (kind) {
                case 0 -> peer.send(message, TAG);
                case 1 -> peer.stream().send(message);
                default -> peer.sendActiveMessage(1, new byte[0], message);
              };
          moving = Polling.until(send::isFinished, Suite.millis(100), worker);
          done[kind] += send.state() == Request.State.DONE ? 1 : 0;
        }
        message.close();
      }
      System.out.println("leaving " + done[0] + " " + done[1] + " " + done[2]);
      leave(peer, Leaving.valueOf(arguments[2]));
    }

    private static void leave(Endpoint peer, Leaving way) {
      Worker worker = peer.worker();
      Fabric fabric = worker.fabric();
      switch (way) {
        case CLOSE_ENDPOINT -> peer.close();
        case CLOSE_FABRIC -> fabric.close();
        case CLOSE_WITH_UNFINISHED_SEND -> {
          peer.send(fabric.allocate(4 << 20), TAG + 1);
          fabric.close();
        }
        case EXIT_FROM_CALLBACK -> {
          peer.connected().onComplete(connected -> System.exit(0));
          worker.poll();
        }
        case CLOSE_IN_HOOK -> Runtime.getRuntime().addShutdownHook(new Thread(fabric::close));
        default -> {}
      }
    }
  }

  /** Sends, waits for a while, and returns from main. */
  static final class Idler {
    private Idler() {}

    public static void main(String[] arguments) {
      Endpoint peer = connect(arguments);
      peer.send(new byte[8], TAG).await();
      Stopwatch watch = new Stopwatch();
      while (watch.elapsed().compareTo(Suite.seconds(1)) < 0) {
        peer.worker().waitForEvent(Duration.ofMillis(100));
      }
      System.out.println("idle");
    }
  }

  /** Asks and hears answers from a shutdown hook, with pauses in which jfabric's hook polls. */
  static final class LateTalker {
    private LateTalker() {}

    public static void main(String[] arguments) {
      Endpoint peer = connect(arguments);
      Worker worker = peer.worker();
      // A second peer, which confirms late, keeps jfabric's hook at work.
      Worker deaf = Setup.of(arguments[0]).open().newWorker();
      Endpoint toDeaf = worker.connect(deaf.listen(Rig.ANY_PORT).address());
      Pair.assertDelivers(toDeaf, deaf);
      Thread hook = new Thread(() -> talk(peer, deaf));
      worker.handOver(hook);
      deaf.handOver(hook);
      Runtime.getRuntime().addShutdownHook(hook);
    }

    private static void talk(Endpoint peer, Worker deaf) {
      Thread own = Thread.currentThread();
      int[] answers = {0};
      peer.worker()
          .onActiveMessage(
              2,
              answer -> {
                boolean next = answer.payload().getByte(0) == (byte) answers[0];
                answers[0] += next && Thread.currentThread().equals(own) ? 1 : 0;
              });
      // Inside a batch no other thread polls it, so it confirms nothing.
      deaf.batch(
          () -> {
            for (int index = 0; index < MOST; index++) {
              peer.sendActiveMessage(1, new byte[0], new byte[] {(byte) index});
              Polling.during(Duration.ofMillis(1));
            }
            Polling.until(() -> answers[0] == MOST, peer.worker());
          });
      System.out.println("answers: " + answers[0]);
    }
  }
}
