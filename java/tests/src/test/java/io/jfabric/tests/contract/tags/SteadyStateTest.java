package io.jfabric.tests.contract.tags;

import static io.jfabric.Request.State.DONE;
import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Match;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.Worker;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Self;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Tag;

class SteadyStateTest {
  @OnTransports
  void reusingFormsAllocateNothing(Rig rig) {
    Pair pair = rig.pair();

    for (int size : new int[] {8, 100_000}) {
      Batch batch = new Batch(pair, size);
      int batches = rig.count(size == 8 ? 50 : 5);
      batch.run(2 * batches);
      Self.assertAllocatesNothing(40, () -> batch.run(batches));
    }
  }

  @Tag("allocator")
  @OnTransports(seconds = 180)
  void manyOperationsLeaveMemoryDescriptorsAndReferencesFlat(Rig rig) {
    int quick = rig.transport().endsWith(":shm") ? 2_000_000 : 200_000;
    int batches = rig.count(quick, 10_000_000) / Batch.OPERATIONS;
    Launch fixedHeap = Launch.java().flags("-Xms64m", "-Xmx64m", "-XX:+AlwaysPreTouch");
    // A compilation in the background holds a JNI reference, which looks like a leak.
    fixedHeap.flags("-Xbatch");
    // Else rxm has a ring of 12 MiB, whose first lap looks like a leak.
    fixedHeap.env("FI_UNIVERSE_SIZE", "8");

    rig.runIn(rig.newJvm(fixedHeap), there -> assertFlat(there.pair(), batches));
  }

  private static void assertFlat(Pair pair, int batches) {
    Batch small = new Batch(pair, 8);
    Batch large = new Batch(pair, 100_000);
    small.run(batches / 10);
    large.run(2);
    String references = Self.jniReferences();
    int descriptors = Self.descriptors();
    long doneBefore = pair.a().worker().stats().done() + pair.b().worker().stats().done();

    long[] growth = new long[5];
    for (int round = 0; round < growth.length; round++) {
      long resident = Self.residentBytes();
      small.run(batches / growth.length + 1);
      large.run(batches / growth.length / 1000 + 1);
      growth[round] = Self.residentBytes() - resident;
    }

    long done = pair.a().worker().stats().done() + pair.b().worker().stats().done() - doneBefore;
    assertThat(done).isGreaterThanOrEqualTo((long) batches * Batch.OPERATIONS);
    // The median, since the libraries' pools grow in steps, whereas a leak shows in every round.
    Arrays.sort(growth);
    assertThat(growth[2]).as("growth in bytes: %s", Arrays.toString(growth)).isLessThan(512 << 10);
    assertThat(Self.descriptors()).isLessThanOrEqualTo(descriptors);
    assertThat(Self.jniReferences()).isEqualTo(references);
  }

  /** Sends and receives with reused requests, and itself allocates nothing. */
  private static final class Batch {
    static final int MESSAGES = 16;
    static final int OPERATIONS = 2 * MESSAGES;

    private final Request[] requests = new Request[OPERATIONS];
    private final Match match = Match.tag(1);
    private final Pair pair;
    private final Region source;
    private final Region target;
    private final int size;
    private long ended;

    Batch(Pair pair, int size) {
      this.pair = pair;
      this.size = size;
      source = pair.a().pattern(size, 1);
      target = pair.b().zeros((long) size * MESSAGES);
      Arrays.setAll(
          requests,
          i -> (i < MESSAGES ? pair.a() : pair.b()).worker().newRequest().onComplete(this::count));
    }

    void run(int times) {
      for (int time = 0; time < times; time++) {
        long goal = ended + OPERATIONS;
        // Every other batch arrives before its receives.
        if (time % 2 == 0) {
          receive();
          send();
        } else {
          send();
          poll();
          receive();
        }
        while (ended < goal) {
          poll();
        }
        for (Request request : requests) {
          if (request.state() != DONE) {
            throw new AssertionError(request.describe(), request.failure());
          }
        }
      }
    }

    private void count(Request unused) {
      ended++;
    }

    private void poll() {
      check(!Thread.currentThread().isInterrupted(), "Interrupted.");
      if (pair.a().worker().poll() + pair.b().worker().poll() == 0) {
        LockSupport.parkNanos(1000); // Leaves the core to the library's threads.
      }
    }

    private void send() {
      for (int i = 0; i < MESSAGES; i++) {
        check(pair.a().endpoint().trySend(requests[i], source, 0, size, 1), "Back pressure.");
      }
    }

    private void receive() {
      Worker worker = pair.b().worker();
      for (int i = 0; i < MESSAGES; i++) {
        Request request = requests[MESSAGES + i];
        check(worker.tryReceive(request, target, (long) size * i, size, match), "Back pressure.");
      }
    }

    private static void check(boolean holds, String otherwise) {
      if (!holds) {
        throw new AssertionError(otherwise);
      }
    }
  }
}
