package io.jfabric.tests.contract.peers;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Access;
import io.jfabric.Endpoint;
import io.jfabric.PeerLostException;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.UnavailableException;
import io.jfabric.Worker;
import io.jfabric.tests.harness.Echo;
import io.jfabric.tests.harness.Namespaces;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Peer;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import io.jfabric.unsafe.RawPeers;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** When the lock of a worker's queue is broken. The test takes it, as a sender would. */
class SegmentLockTest {
  private static final Duration MANY_CHANCES_TO_BREAK_IT = Duration.ofMillis(500);

  /** The word by which the worker's first peer names itself. */
  private static final int FIRST_PEER = -0x10001;

  /** A program that is not jfabric leaves no name. */
  private static final int NAMELESS = -1;

  @OnTransports(only = "ofi:shm")
  void lockIsBrokenOnlyByItsHoldersDeathInAnyPidNamespace(Rig rig) throws IOException {
    Lock lock = rig.own(new Lock(rig.worker()));
    Peer holder = rig.peerJvm(rig.newJvm(Namespaces.asFirstProcess()), Rig.ANY_PORT, Echo::serve);
    Echo.assertAnswers(holder.endpoint());
    Peer bystander = rig.peerThread(Echo::serve);
    Echo.assertAnswers(bystander.endpoint());
    Peer victim = rig.peerJvm(side -> {});
    victim.join();
    Polling.during(MANY_CHANCES_TO_BREAK_IT, rig.worker());
    lock.write(FIRST_PEER);

    victim.process().kill();
    victim.side().pollUntil(() -> !victim.endpoint().isOpen());
    Polling.during(MANY_CHANCES_TO_BREAK_IT, rig.worker());
    int meanwhile = lock.read();
    holder.process().kill();

    assertThat(meanwhile).isEqualTo(FIRST_PEER);
    Echo.assertAnswers(bystander.endpoint());
  }

  @OnTransports(only = "ofi:shm")
  void workerWhoseLockStaysHeldFailsItsPeersAndServesAgainAfterwards(Rig rig) throws IOException {
    Lock lock = rig.own(new Lock(rig.worker()));
    int free = lock.read();
    Peer peer = rig.peerThread(Echo::serve);
    Echo.assertAnswers(peer.endpoint());
    List<Throwable> losses = new ArrayList<>();
    peer.endpoint().onLost(losses::add);
    byte[] another = rig.newFabric().newWorker().address();
    Polling.during(MANY_CHANCES_TO_BREAK_IT, rig.worker());
    lock.write(NAMELESS);

    while (losses.isEmpty()) {
      rig.worker().waitForEvent(Duration.ofMillis(50));
    }

    assertThat(lock.read()).isEqualTo(NAMELESS);
    assertThat(losses.get(0))
        .isInstanceOf(PeerLostException.class)
        .hasMessageContainingAll("hears no peer", "resume or kill");
    assertThatThrownBy(() -> rig.worker().connect(another))
        .isInstanceOf(UnavailableException.class)
        .hasMessageContaining("hears no peer");
    lock.write(free);
    rig.worker().poll();
    Echo.assertAnswers(rig.peerThread(Echo::serve).endpoint());
  }

  @OnTransports(only = "ofi:shm")
  void getTakesNoLockOfItsTarget(Rig rig) throws IOException {
    Pair pair = rig.pair();
    pair.assertWorks();
    Endpoint reader = pair.a().endpoint();
    Region source = pair.b().pattern(1 << 20, 1);
    RemoteRegion remote =
        reader.remoteRegion(source.grant(pair.b().endpoint(), Access.READ).toBytes());
    Region copy = pair.a().zeros(1 << 20);
    Lock lock = rig.own(new Lock(pair.b().worker()));
    int free = lock.read();
    lock.write(NAMELESS);

    try {
      reader.get(copy, remote, 0).await(Suite.patience());
    } finally {
      lock.write(free);
    }

    Pattern.assertHolds(copy, 1);
  }

  private static final class Lock implements AutoCloseable {
    private final RandomAccessFile segment;
    private final int offset;

    Lock(Worker worker) throws IOException {
      offset = worker.fabric().transport().libraryVersion().startsWith("1.17") ? 24 : 64;
      String address = new String(RawPeers.addressOf(worker), US_ASCII).trim();
      segment = new RandomAccessFile(address.replace("fi_ns://", "/dev/shm/"), "rw");
    }

    int read() throws IOException {
      segment.seek(offset);
      return Integer.reverseBytes(segment.readInt());
    }

    void write(int word) throws IOException {
      segment.seek(offset);
      segment.writeInt(Integer.reverseBytes(word));
    }

    @Override
    public void close() throws IOException {
      segment.close();
    }
  }
}
