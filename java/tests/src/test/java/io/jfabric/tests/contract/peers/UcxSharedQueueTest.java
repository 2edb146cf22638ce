package io.jfabric.tests.contract.peers;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Access;
import io.jfabric.Endpoint;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.Worker;
import io.jfabric.tests.harness.AnyJdk;
import io.jfabric.tests.harness.Echo;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Peer;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Side;
import io.jfabric.tests.harness.Suite;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** All peers write to one queue of a worker, which reads it in order. */
@AnyJdk
class UcxSharedQueueTest {
  private static final int FILE_BYTES = 1 << 30;

  @OnTransports(only = "ucx:shm", needsWorkarounds = true)
  void workerThatAStoppedWriterHasMadeDeafSaysSoAndHearsAgainLater(Rig rig) {
    Worker worker = rig.set(Option.LIVENESS_TIMEOUT, Suite.seconds(2)).worker();
    worker.onActiveMessage(1, message -> {});
    Peer other = rig.peerJvm(Echo::serve);
    Echo.assertAnswers(other.endpoint());
    Pair bystander = rig.pair(rig.newFabric().newWorker(), worker);
    bystander.assertWorks();
    List<PeerLostException> losses = new ArrayList<>();
    bystander.b().endpoint().onLost(losses::add);
    String file = rig.newFolder().resolve("sparse").toString();
    Peer writer = rig.peerJvm(side -> sendFromColdPages(side, file));
    writer.side().hear("sending");
    Request behindTheGap = stopInTheMiddleOfAWrite(writer, bystander);

    // Another's death must not be taken for the writer's.
    other.process().kill();

    bystander.pollUntil(() -> !losses.isEmpty());
    assertThat(losses.get(0)).hasMessageContaining("hears no peer");
    assertThat(behindTheGap.isFinished()).isFalse();
    writer.process().kill();
    assertThat(bystander.await(behindTheGap).length()).isEqualTo(8);
    Pair.assertDelivers(rig.pair(rig.newFabric().newWorker(), worker).a().endpoint(), worker);
  }

  /** Returns the receive of a message that waits behind the writer's. */
  private static Request stopInTheMiddleOfAWrite(Peer writer, Pair bystander) {
    Worker worker = bystander.b().worker();
    while (true) {
      // From another thread, so that this one goes on making room.
      CompletableFuture<?> stopped = CompletableFuture.runAsync(writer.process()::stop);
      bystander.pollUntil(stopped::isDone);
      Request receive = worker.receive(new byte[8], Match.tag(2));
      Request send = bystander.a().endpoint().send(new byte[8], 2);
      if (!Polling.until(receive::isFinished, Suite.millis(300), worker, bystander.a().worker())) {
        if (send.isFinished()) {
          return receive;
        }
        // Others have filled the queue behind the gap, so this one would never be sent.
        writer.process().resume();
        bystander.await(receive);
      } else {
        writer.process().resume();
      }
    }
  }

  /** Most of the time goes into page faults, which fall inside the copy to the receiver's queue. */
  private static void sendFromColdPages(Side side, String file) throws IOException {
    try (RandomAccessFile sparse = new RandomAccessFile(file, "rw")) {
      sparse.setLength(FILE_BYTES);
    }
    Endpoint endpoint = side.endpoint();
    side.tell("sending");
    for (int lap = 0; lap < 1000; lap++) {
      try (Region pages = side.fabric().map(Path.of(file), Access.READ)) {
        for (long at = 0; at < FILE_BYTES; at += 128 << 10) {
          endpoint.sendActiveMessage(1, new byte[0], pages.slice(at, 4000)).await();
        }
      }
    }
  }
}
