package io.jfabric.tests.properties;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Access;
import io.jfabric.Endpoint;
import io.jfabric.Fabric;
import io.jfabric.FabricException;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.TimedOutException;
import io.jfabric.TransferList;
import io.jfabric.Worker;
import io.jfabric.testkit.MemoryNetwork;
import io.jfabric.testkit.Traffic;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Ranges;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/** How lists travel, and how they fail, on the network in memory. */
class ListCueTest {
  private static final int SEEDS = 4;
  private static final Ranges RANGES = Ranges.of(1000, 1500);
  private static final long NO_LIMIT = 0;

  /** Too small a pool to spare a buffer for packs. */
  private static final long TIGHT = 3 << 20;

  /** Two connected workers, and a list of zeros at {@code a} towards zeros at {@code b}. */
  private record Stage(
      MemoryNetwork network,
      Endpoint a,
      Endpoint b,
      Region local,
      Region window,
      TransferList list,
      RemoteRegion remote)
      implements Connected {

    /** Returns how many puts and gets the network has taken. */
    long putAndGetBack() {
      a.put(Ranges.fill(list, 1), remote);
      finish(a.flush()).await();
      RANGES.assertRemote(window, 1);
      Pattern.fill(window, 2);
      finish(a.get(list, remote)).await();
      RANGES.assertLocal(local, 2);
      return network.count(Traffic.PUT) + network.count(Traffic.GET);
    }
  }

  @Test
  void shortRangesArePackedOnlyWhereRmaIsEmulated() {
    // Six packs each way, whose payloads the network counts as gets.
    onEachSeed(true, stage -> assertThat(stage.putAndGetBack()).isEqualTo(12));
    onEachSeed(false, stage -> assertThat(stage.putAndGetBack()).isEqualTo(2000));
  }

  @Test
  void rangesGoOneByOneIfEitherSideHasNoBuffer() {
    Consumer<Stage> test = stage -> assertThat(stage.putAndGetBack()).isEqualTo(2000);
    onEachSeed(true, TIGHT, NO_LIMIT, test);
    onEachSeed(true, NO_LIMIT, TIGHT, test);
  }

  @Test
  void packThatTheTargetFailsToFetchGoesAgainOneByOne() {
    onEachSeed(
        true,
        stage -> {
          stage.network.failNext(stage.b.worker().fabric(), Traffic.GET);

          // So do the ranges that were in no pack yet. The get is packed again.
          assertThat(stage.putAndGetBack()).isBetween(200L, 999L);
        });
  }

  @Test
  void silentPeerGetsABoundedNumberOfCallsAndTheDeadlineHolds() {
    for (boolean packed : new boolean[] {false, true}) {
      onEachSeed(
          packed,
          stage -> {
            stage.network.silence(stage.b.worker().fabric());
            Request get = stage.a.get(stage.list, stage.remote);
            Request second = stage.a.get(stage.list, stage.remote);
            for (int poll = 0; poll < 500; poll++) {
              stage.a.worker().poll();
            }

            assertThat(stage.finish(second.deadline(Duration.ZERO)).isBufferHeld()).isFalse();
            assertThat(stage.finish(get.deadline(Duration.ZERO)).isBufferHeld()).isTrue();
            assertThat(get.failure()).isInstanceOf(TimedOutException.class);
            stage.network.resume(stage.b.worker().fabric());
            Polling.until(() -> !get.isBufferHeld(), stage.a.worker(), stage.b.worker());
            stage.settle();
            assertThat(stage.network.count(Traffic.GET)).isEqualTo(packed ? 0 : 128);
            assertThat(stage.a.worker().stats().quarantined()).isZero();
            stage.putAndGetBack();
          });
    }
  }

  @Test
  void silentPeersLeaveAnotherItsShare() {
    for (boolean packed : new boolean[] {false, true}) {
      onEachSeed(
          packed,
          stage -> {
            Worker worker = stage.a.worker();
            try (Fabric silent = open(stage.network, NO_LIMIT)) {
              Worker far = silent.newWorker();
              Region memory = silent.allocate(RANGES.span());
              Region sink = worker.fabric().allocate(RANGES.span());
              List<Runnable> gets = new ArrayList<>();
              for (int peer = 0; peer < 50; peer++) {
                Endpoint near = worker.connect(far.address());
                byte[] grant = memory.grant(far.connect(worker.address()), Access.READ).toBytes();
                gets.add(() -> near.get(RANGES.over(sink), near.remoteRegion(grant)));
              }
              stage.network.silence(silent);
              gets.forEach(Runnable::run);

              stage.putAndGetBack();
              stage.network.cut(worker.fabric(), silent);
            }
          });
    }
  }

  @Test
  void listThatTheLibraryNeverTookFreesItsMemoryAtItsDeadlineAndFailsTheFlush() {
    onEachSeed(
        false,
        stage -> {
          stage.network.congest(stage.a.worker().fabric());
          Request put = stage.a.put(Ranges.fill(stage.list, 1), stage.remote);
          Request behind = stage.a.put(stage.list, stage.remote);
          behind.cancel();

          assertThat(stage.finish(behind).state()).isEqualTo(Request.State.CANCELLED);
          assertThat(stage.finish(put.deadline(Duration.ZERO)).failure())
              .isInstanceOf(TimedOutException.class);
          assertThat(put.isBufferHeld()).isFalse();
          stage.network.resume(stage.a.worker().fabric());
          assertThat(stage.finish(stage.a.flush()).failure())
              .hasCauseInstanceOf(TimedOutException.class);
          Pattern.assertAll(stage.window, (byte) 0);
        });
  }

  @Test
  void rangeThatFailsFailsItsListAndNoNotificationIsSent() {
    for (Traffic kind : List.of(Traffic.PUT, Traffic.GET)) {
      onEachSeed(
          false,
          stage -> {
            Request heard = stage.b.worker().receive(new byte[0], Match.any());
            stage.network.failNext(stage.a.worker().fabric(), kind);

            Request list =
                kind == Traffic.PUT
                    ? stage.a.putAndNotify(stage.list, stage.remote, 1)
                    : stage.a.getAndNotify(stage.list, stage.remote, 1);

            assertThat(stage.finish(list).failure())
                .isExactlyInstanceOf(FabricException.class)
                .hasMessageContaining("on cue");
            assertThat(stage.finish(stage.a.flush()).state())
                .isEqualTo(kind == Traffic.PUT ? Request.State.FAILED : Request.State.DONE);
            stage.a.send(new byte[0], 2);
            assertThat(stage.finish(heard).await().tag()).isEqualTo(2);
          });
    }
  }

  private static void onEachSeed(boolean emulated, Consumer<Stage> test) {
    onEachSeed(emulated, NO_LIMIT, NO_LIMIT, test);
  }

  private static void onEachSeed(
      boolean emulated, long poolOfA, long poolOfB, Consumer<Stage> test) {
    for (int seed = 1; seed <= SEEDS; seed++) {
      try (MemoryNetwork network =
              MemoryNetwork.setup(seed)
                  .nativeActiveMessages(seed % 2 == 0)
                  .emulatedRma(emulated)
                  .create();
          Fabric one = open(network, poolOfA);
          Fabric other = open(network, poolOfB)) {
        Worker first = one.newWorker();
        Worker second = other.newWorker();
        Endpoint a = first.connect(second.address());
        Endpoint b = second.connect(first.address());
        Region local = one.allocate(RANGES.span());
        Region window = other.allocate(RANGES.span());
        local.fill((byte) 0);
        window.fill((byte) 0);
        RemoteRegion remote = a.remoteRegion(window.grant(b, Access.READ_WRITE).toBytes());
        test.accept(new Stage(network, a, b, local, window, RANGES.over(local), remote));
        network.cut(one, other);
      } catch (RuntimeException | AssertionError failed) {
        throw new AssertionError("With seed " + seed + ": " + failed, failed);
      }
    }
  }

  /** Few slots, so that lists which took more than their share would use them up. */
  private static Fabric open(MemoryNetwork network, long poolLimit) {
    return network
        .builder()
        .set(Option.CLOSE_TIMEOUT, Duration.ZERO)
        .set(Option.LIVENESS_TIMEOUT, Duration.ofMinutes(10))
        .set(Option.WORKER_MAX_OPERATIONS, 64)
        .set(Option.POOL_SLAB_SIZE, 256L << 10)
        .set(Option.POOL_LIMIT, poolLimit)
        .open();
  }
}
