package io.jfabric.tests.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Atomic;
import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Peer;
import io.jfabric.tests.harness.Child;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Setup;
import io.jfabric.tests.harness.Stopwatch;
import io.jfabric.tests.harness.Suite;
import io.jfabric.zerocopy.ZeroCopyOptions;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;

/**
 * A server outlives clients that leave in every way, and a healthy client beside them notices
 * nothing. {@code -Djfabric.test.clients=20000} makes it the full test.
 */
class MessengerChurnTest {
  private static final int CLIENTS = Integer.getInteger("jfabric.test.clients", 18);
  private static final int WIDTH = CLIENTS < 1000 ? 3 : 10;
  private static final int ROUNDS = Math.max(2, Math.min(50, CLIENTS / WIDTH / 2));
  private static final Duration LIVENESS = Suite.seconds(CLIENTS < 1000 ? 2 : 5);

  /** Of so many client processes, one is stopped and the others are killed. */
  private static final int STOP_EVERY = 6;

  private static final long HEAP_SLACK = 1 << 20;

  /** The pools, the libraries' too, keep some of what their busiest moment took. */
  private static final long RESIDENT_SLACK = 64 << 20;

  // ofi:sockets needs seconds for each lost connection on two cores.
  @OnTransports(
      except = "sockets",
      quick = {"ofi:tcp", "ucx:shm"},
      together = true,
      seconds = 1800)
  void serverEndsFlatAndItsHealthyClientSeesNoError(Rig rig) throws Exception {
    rig.set(Option.LIVENESS_TIMEOUT, LIVENESS).set(MessengerOptions.RENDEZVOUS_PIECE, 64L << 10);
    Setup serving =
        rig.setup()
            .with(MessengerOptions.RECONNECT_TIMEOUT, LIVENESS.dividedBy(2))
            .with(MessengerOptions.RECEIVES, 8);
    Jvm server =
        rig.newJvm(
            Launch.java()
                .flags(
                    "-Xms64m",
                    "-Xmx64m",
                    "-XX:+AlwaysPreTouch",
                    "-XX:MarkSweepAlwaysCompactCount=1"));
    ChurnServer.Entrance entrance = server.call(() -> ChurnServer.start(serving));
    Healthy healthy = rig.own(new Healthy(rig.setup(), entrance));
    healthy.pause();
    Thread.sleep(300); // For the last acknowledgement.
    ChurnServer.Holdings idle = server.call(ChurnServer::holdings);
    int batches = Math.max(2, CLIENTS / (WIDTH * ROUNDS));
    int warmUp = Math.max(1, batches / 5);

    churn(rig, server, entrance, healthy, 0, warmUp);
    ChurnServer.Usage before = settle(server, healthy, idle);
    churn(rig, server, entrance, healthy, warmUp, batches);
    ChurnServer.Usage after = settle(server, healthy, idle);

    ChurnServer.Outcome outcome = server.call(ChurnServer::outcome);
    System.out.printf(
        "%s: %s, %d healthy rounds%n  warm %s%n  last %s%n",
        rig.transport(), outcome, healthy.rounds.get(), before, after);
    assertThat(outcome.faults()).isEmpty();
    assertThat(outcome.engaged()).isGreaterThanOrEqualTo(batches * WIDTH * ROUNDS);
    assertThat(outcome.failedReceives()).isPositive();
    assertThat(after.regions()).isEqualTo(before.regions());
    assertThat(after.descriptors()).isLessThanOrEqualTo(before.descriptors());
    assertThat(after.heapBytes()).isLessThan(before.heapBytes() + HEAP_SLACK);
    assertThat(after.residentBytes()).isLessThan(before.residentBytes() + RESIDENT_SLACK);
  }

  private static void churn(
      Rig rig, Jvm server, ChurnServer.Entrance entrance, Healthy healthy, int from, int to) {
    healthy.resume();
    for (int batch = from; batch < to; batch++) {
      long seed = batch;
      var mode = batch % 2 == 0 ? MessengerOptions.PieceMode.SEND : MessengerOptions.PieceMode.PUT;
      Setup setup =
          rig.setup()
              .with(MessengerOptions.RENDEZVOUS_MODE, mode)
              .with(ZeroCopyOptions.CROSS_MEMORY, batch % 3 != 0)
              .with(Option.CLOSE_TIMEOUT, Suite.millis(20));
      boolean stops = batch % STOP_EVERY == 1;
      // In shared memory, a client that is stopped within a write blocks the others, as documented.
      boolean stopsItself = stops && rig.transport().endsWith(":shm");
      Jvm clients = rig.newJvm(Launch.java());
      CompletableFuture<Boolean> run =
          clients.start(() -> ChurnClients.run(setup, entrance, WIDTH, ROUNDS, seed, stopsItself));
      Child process = clients.process();
      BooleanSupplier ready = () -> run.isDone() || process.output().contains("ready");
      assertThat(Polling.until(ready, Suite.seconds(300))).as("batch %d in time", batch).isTrue();
      if (run.isDone()) {
        run.join();
      }
      if (stops) {
        if (!stopsItself) {
          process.stop();
        }
        Polling.until(() -> server.call(ChurnServer::holdings).peers() <= 1);
        // It goes on for a moment with all that it had begun.
        process.resume();
      }
      healthy.awaitRound();
      process.kill();
    }
  }

  /** Waits until the server holds what it did before the first client. */
  private static ChurnServer.Usage settle(Jvm server, Healthy healthy, ChurnServer.Holdings idle)
      throws InterruptedException {
    healthy.pause();
    Stopwatch watch = new Stopwatch();
    for (var now = server.call(ChurnServer::holdings);
        !now.equals(idle);
        now = server.call(ChurnServer::holdings)) {
      if (watch.elapsed().compareTo(LIVENESS.multipliedBy(4)) > 0) {
        assertThat(now).as(server.call(ChurnServer::describe)).isEqualTo(idle);
      }
      Thread.sleep(50);
    }
    return server.call(ChurnServer::usage);
  }

  /** A client on a thread of its own, which checks every byte. */
  private static final class Healthy implements AutoCloseable {
    private static final int LARGE = ChurnServer.LARGE;

    final AtomicLong rounds = new AtomicLong();

    private final CompletableFuture<Void> done;
    private volatile boolean paused;
    private volatile boolean idle;
    private volatile boolean closed;

    Healthy(Setup setup, ChurnServer.Entrance server) {
      Setup impatient = setup.with(MessengerOptions.RECONNECT_RETRIES, 3);
      done =
          CompletableFuture.runAsync(
              () -> run(impatient, server), work -> new Thread(work, "healthy client").start());
      awaitRound();
    }

    void awaitRound() {
      long before = rounds.get();
      await(() -> rounds.get() > before + 1);
    }

    void pause() {
      paused = true;
      await(() -> idle);
    }

    void resume() {
      paused = false;
      awaitRound();
    }

    @Override
    public void close() {
      closed = true;
      done.join();
    }

    private void await(BooleanSupplier condition) {
      BooleanSupplier over = () -> done.isDone() || condition.getAsBoolean();
      assertThat(Polling.until(over, Suite.seconds(60))).as("the healthy client moves").isTrue();
      if (done.isDone()) {
        done.join();
      }
    }

    private void run(Setup setup, ChurnServer.Entrance server) {
      try (Fabric fabric = setup.open();
          Messenger messenger = Messenger.over(List.of(fabric));
          Region out = messenger.allocate(LARGE);
          Region in = messenger.allocate(LARGE)) {
        Peer peer = messenger.connect("127.0.0.1:" + server.port());
        while (!closed) {
          boolean resting = paused;
          idle = resting;
          if (!resting) {
            exchange(peer, server.ownWindow(), out, in);
          }
          messenger.waitForEvent(Duration.ofMillis(10));
        }
        assertThat(peer.stats().restarts()).as("the healthy client's restarts").isZero();
      }
    }

    private void exchange(Peer peer, long key, Region out, Region in) {
      long round = rounds.get();
      int size = List.of(100, 70_000, LARGE).get((int) (round % 3));
      Slice sent = Pattern.fill(out.slice(0, size), round);
      Slice back = in.slice(0, size);
      peer.request(ChurnServer.ECHO, sent, back, Suite.patience()).await();
      Pattern.assertHolds(back, round);
      back.fill((byte) 0);
      peer.put(sent, key, 0).await();
      peer.get(back, key, 0).await();
      Pattern.assertHolds(back, round);
      assertThat(peer.atomicLong(Atomic.FETCH_ADD, key, LARGE, 1).await().value()).isEqualTo(round);
      rounds.incrementAndGet();
    }
  }
}
