package io.jfabric.tests.contract.peers;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Access;
import io.jfabric.Endpoint;
import io.jfabric.Match;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.Worker;
import io.jfabric.tests.harness.AnyJdk;
import io.jfabric.tests.harness.Echo;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Peer;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Side;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** A peer that dies takes its segments with it, and leaves ours as they were at that instant. */
@AnyJdk
class SharedMemoryLossTest {
  private static final int FILE_BYTES = 1 << 30;
  private static final int MESSAGE_BYTES = 4000;

  @OnTransports(only = "shm", seconds = 300, needsWorkarounds = true)
  void senderThatIsKilledInTheMiddleOfAWriteStopsNoOtherPeer(Rig rig) throws IOException {
    Peer bystander = rig.peerJvm(Echo::serve);
    Echo.assertAnswers(bystander.endpoint());
    Path folder = rig.newFolder();
    for (int round = 0; round < rig.count(4, 30); round++) {
      String file = folder.resolve("sparse" + round).toString();
      Peer victim = rig.peerJvm(side -> sendFromColdPages(side, file));
      Region landing = victim.side().zeros(MESSAGE_BYTES);
      Match flood = Match.tag(5).unlessLost(victim.endpoint());
      rig.worker().receive(landing, flood).await();

      // From another thread, so that this one is in the middle of its polls too.
      CompletableFuture<?> killed =
          CompletableFuture.runAsync(
              victim.process()::kill, CompletableFuture.delayedExecutor(20, TimeUnit.MILLISECONDS));
      while (victim.endpoint().isOpen()) {
        victim.side().pollUntil(rig.worker().receive(landing, flood)::isFinished);
      }
      killed.join();

      Echo.assertAnswers(bystander.endpoint());
    }
  }

  @OnTransports(only = "ucx:shm", needsWorkarounds = true)
  void targetSurvivesAReplyToASegmentThatWentWithItsInitiator(Rig rig) {
    Peer victim = rig.peerJvm(SharedMemoryLossTest::getIntoANewSegment);
    Endpoint endpoint = victim.endpoint();
    // The target serves memory that is not from the pool itself, by replies.
    Region memory = rig.worker().fabric().register(ByteBuffer.allocateDirect(MESSAGE_BYTES));
    victim.side().tell(memory.grant(endpoint, Access.READ).toBytes());
    victim.side().hear("grown");
    victim.side().tell("get");
    victim.side().hearWithoutPolling("asked");

    victim.process().kill();

    victim.side().pollUntil(() -> !endpoint.isOpen());
    Echo.assertAnswers(rig.peerJvm(Echo::serve).endpoint());
    assertThat(rig.worker().stats().peersLost()).isEqualTo(1);
  }

  /** Most of the time goes into page faults, which fall inside the copy to the receiver's queue. */
  private static void sendFromColdPages(Side side, String file) throws IOException {
    try (RandomAccessFile sparse = new RandomAccessFile(file, "rw")) {
      sparse.setLength(FILE_BYTES);
    }
    Region pages = side.fabric().map(Path.of(file), Access.READ);
    for (long at = 0; at < FILE_BYTES; at += 128 << 10) {
      side.endpoint().send(pages.slice(at, MESSAGE_BYTES), 5).await();
    }
    side.hear("never");
  }

  private static void getIntoANewSegment(Side side) {
    RemoteRegion remote = side.endpoint().remoteRegion(side.hear(byte[].class));
    Region local = side.zeros(1000);
    side.endpoint().get(local.slice(0, 8), remote, 0).await();
    // Messages that nobody receives use up the first segment of receive buffers.
    Worker third = side.fabric().newWorker();
    Endpoint filler = third.connect(side.worker().address());
    for (int sent = 0; sent < 1500; sent++) {
      Request send = filler.send(local, 99);
      Polling.until(send::isFinished, third, side.worker());
      side.worker().poll();
    }
    side.tell("grown");
    side.hear("get");
    side.endpoint().get(local, remote, 0);
    side.tell("asked");
    side.hearWithoutPolling("never");
  }
}
