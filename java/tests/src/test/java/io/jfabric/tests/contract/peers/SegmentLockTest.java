package io.jfabric.tests.contract.peers;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Worker;
import io.jfabric.tests.harness.Echo;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.Namespaces;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Peer;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.unsafe.RawPeers;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.time.Duration;
import org.junit.jupiter.api.Assumptions;

/** When the lock of a worker's queue is broken. The test takes it, as a sender would. */
class SegmentLockTest {
  private static final Duration TWO_CHANCES_TO_BREAK_IT = Duration.ofMillis(2500);

  @OnTransports(only = "ofi:shm")
  void peerThatClosedInOrderDoesNotExplainAHeldLock(Rig rig) throws IOException {
    Lock lock = rig.own(new Lock(rig.worker()));
    Peer leaver = rig.peerJvm(side -> {});
    leaver.join();
    lock.take();

    try {
      leaver.close();
      leaver.process().kill();
      Polling.during(TWO_CHANCES_TO_BREAK_IT, rig.worker());

      assertThat(lock.isHeld()).isTrue();
    } finally {
      lock.release();
    }
  }

  @OnTransports(only = "ofi:shm")
  void timeWithoutPollsDoesNotCountAsTimeHeld(Rig rig) throws Exception {
    Lock lock = rig.own(new Lock(rig.worker()));
    Peer victim = rig.peerJvm(side -> {});
    victim.join();
    victim.process().kill();
    victim.endpoint().abort();
    Thread.sleep(TWO_CHANCES_TO_BREAK_IT.toMillis());
    lock.take();

    rig.worker().poll();

    assertThat(lock.isHeld()).isTrue();
    Echo.assertAnswers(rig.peerJvm(Echo::serve).endpoint());
  }

  @OnTransports(only = "ofi:shm")
  void deathExplainsAHeldLockOnceNoOtherPeerIsStopped(Rig rig) throws IOException {
    Lock lock = rig.own(new Lock(rig.worker()));
    Peer sleeper = rig.peerJvm(rig.newJvm(Launch.java()), Rig.ANY_PORT, Echo::serve);
    Peer victim = rig.peerJvm(side -> {});
    victim.join();
    Echo.assertAnswers(sleeper.endpoint());
    sleeper.process().stop();
    lock.take();

    victim.process().kill();
    victim.side().pollUntil(() -> !victim.endpoint().isOpen());
    Polling.during(TWO_CHANCES_TO_BREAK_IT, rig.worker());
    boolean heldMeanwhile = lock.isHeld();
    sleeper.process().resume();

    assertThat(heldMeanwhile).isTrue();
    Echo.assertAnswers(sleeper.endpoint());
  }

  @OnTransports(only = "ofi:shm")
  void deathInAnotherPidNamespaceExplainsAHeldLock(Rig rig) throws IOException {
    Lock lock = rig.own(new Lock(rig.worker()));
    Peer victim = rig.peerJvm(rig.newJvm(Namespaces.asFirstProcess()), Rig.ANY_PORT, side -> {});
    victim.join();
    lock.take();

    victim.process().kill();

    Echo.assertAnswers(rig.peerJvm(Echo::serve).endpoint());
  }

  // Peers of other releases read this byte.
  @OnTransports(only = "ofi:shm")
  void closeSetsTheSecondByteOfTheFile(Rig rig) throws IOException {
    Worker worker = rig.worker();
    Lock lock = rig.own(new Lock(worker));
    assertThat(lock.read(1)).isZero();

    worker.close();

    assertThat(lock.read(1)).isOne();
  }

  private static final class Lock implements AutoCloseable {
    private static final int OFFSET = 24;

    private final RandomAccessFile segment;
    // 1 or 0, by architecture.
    private final int free;

    Lock(Worker idle) throws IOException {
      Assumptions.assumeTrue(
          idle.fabric().transport().libraryVersion().matches("1\\.1[78]\\b.*"),
          "From 1.19 on, libfabric's queue has no lock.");
      String address = new String(RawPeers.addressOf(idle), US_ASCII).trim();
      segment = new RandomAccessFile(address.replace("fi_ns://", "/dev/shm/"), "rw");
      free = read(OFFSET);
    }

    void take() throws IOException {
      write(1 - free);
    }

    void release() throws IOException {
      write(free);
    }

    boolean isHeld() throws IOException {
      return read(OFFSET) != free;
    }

    @Override
    public void close() throws IOException {
      segment.close();
    }

    int read(int offset) throws IOException {
      segment.seek(offset);
      return segment.read();
    }

    private void write(int value) throws IOException {
      segment.seek(OFFSET);
      segment.write(value);
    }
  }
}
