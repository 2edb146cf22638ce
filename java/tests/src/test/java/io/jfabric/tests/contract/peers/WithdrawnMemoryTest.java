package io.jfabric.tests.contract.peers;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Access;
import io.jfabric.Fabric;
import io.jfabric.Match;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Side;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;

/** A peer reads large data out of its sender's memory, which the sender may have reused by then. */
class WithdrawnMemoryTest {
  private static final int SIZE = 1 << 20;
  private static final long SENT = 1;
  private static final long NEVER_SENT = 2;
  private static final Duration LONG_ENOUGH = Duration.ofMillis(200);
  private static final List<Consumer<Side>> DEPARTURES =
      List.of(side -> side.worker().close(), side -> side.endpoint().abort());

  @OnTransports(only = "ofi:shm")
  void receiveGetsWhatWasSentOrFails(Rig rig) {
    for (Consumer<Side> departure : DEPARTURES) {
      Pair pair = met(rig);
      Region message = pair.a().pattern(SIZE, SENT);
      pair.a().endpoint().send(message, 7);
      pair.settle();
      departAndReuse(pair.a(), departure, message);

      Region inbox = pair.b().zeros(SIZE);
      assertRightOrFailed(pair.b(), pair.b().worker().receive(inbox, Match.tag(7)), inbox);
    }
  }

  @OnTransports(only = "ofi:shm")
  void streamGivesWhatWasWrittenOrFails(Rig rig) {
    for (Consumer<Side> departure : DEPARTURES) {
      Pair pair = met(rig);
      Region written = pair.a().pattern(SIZE, SENT);
      pair.a().endpoint().stream().send(written);
      pair.settle();
      departAndReuse(pair.a(), departure, written);

      Region inbox = pair.b().zeros(SIZE);
      assertRightOrFailed(pair.b(), pair.b().endpoint().stream().receiveAll(inbox), inbox);
    }
  }

  @OnTransports(only = "ofi:shm")
  void putWritesWhatWasPutOrNothing(Rig rig) {
    for (Consumer<Side> departure : DEPARTURES) {
      Pair pair = met(rig);
      Region target = pair.b().pattern(SIZE, SENT);
      byte[] grant = target.grant(pair.b().endpoint(), Access.READ_WRITE).toBytes();
      RemoteRegion remote = pair.a().endpoint().remoteRegion(grant);
      Region source = pair.a().pattern(SIZE, SENT);
      pair.await(pair.a().endpoint().put(source, remote, 0));
      pair.a().endpoint().put(source, remote, 0);
      departAndReuse(pair.a(), departure, source);

      Polling.during(LONG_ENOUGH, pair.b().worker());

      Pattern.assertHolds(target, SENT);
    }
  }

  private static Pair met(Rig rig) {
    Pair pair = rig.pair();
    pair.assertWorks();
    return pair;
  }

  /** The other side is not polled, and so does not know. */
  private static void departAndReuse(Side side, Consumer<Side> departure, Region memory) {
    Fabric fabric = side.fabric();
    departure.accept(side);
    memory.close();
    // A closed worker may linger, and hold the memory meanwhile. An abort gives it back at once.
    if (!side.worker().isClosed()) {
      side.pollUntil(() -> fabric.memoryStats().heldBytes() == 0);
    }
    Pattern.fill(fabric.allocate(SIZE), NEVER_SENT);
  }

  private static void assertRightOrFailed(Side side, Request read, Region inbox) {
    side.pollUntil(read.deadline(LONG_ENOUGH)::isFinished);
    if (read.failure() == null) {
      assertThat(read.length()).isEqualTo(SIZE);
      Pattern.assertHolds(inbox, SENT);
    }
  }
}
