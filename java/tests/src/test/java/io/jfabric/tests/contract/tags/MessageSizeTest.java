package io.jfabric.tests.contract.tags;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Match;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.Worker;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Peer;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Side;
import io.jfabric.tests.harness.Suite;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.IntStream;

class MessageSizeTest {
  private static final int GUARD = 64;
  private static final byte UNTOUCHED = 0x5a;
  private static final long DATA = 1;
  private static final long MARKER = 2;
  private static final long READY = 3;

  @OnTransports(seconds = 120)
  void everySizeAroundAThresholdArrivesWholeInAPostedReceive(Rig rig) {
    exchangeEverySize(rig, true);
  }

  @OnTransports(seconds = 120)
  void everySizeAroundAThresholdArrivesWholeBeforeItsReceive(Rig rig) {
    exchangeEverySize(rig, false);
  }

  @OnTransports(seconds = 180)
  void hugeMessageArrivesInAnotherProcess(Rig rig) {
    long size = Suite.load(Suite.isSoak() ? 1L << 30 : 1L << 27);
    Peer peer =
        rig.peerJvm(
            side -> {
              Region buffer = side.fabric().allocate(size);
              Request receive = side.worker().receive(buffer, Match.tag(DATA));
              assertThat(receive.await(Suite.seconds(150)).length()).isEqualTo(size);
              Pattern.assertHolds(buffer, 5);
            });

    Request send = peer.endpoint().send(peer.side().pattern(size, 5), DATA);

    assertThat(send.await(Suite.seconds(150)).length()).isEqualTo(size);
  }

  private static void exchangeEverySize(Rig rig, boolean receiveFirst) {
    int[] sizes = sizes(rig.count(50) == 50 ? 100 : 1);
    int largest = sizes[sizes.length - 1];
    Peer peer = rig.peerJvm(side -> receiveEach(side, sizes, receiveFirst));
    Region source = peer.side().pattern(largest + 8, 1);

    for (int size : sizes) {
      rig.worker().receive(new byte[0], Match.tag(READY).unlessLost(peer.endpoint())).await();
      Request send = peer.endpoint().send(source.slice(size % 8, size), DATA);
      peer.endpoint().send(new byte[0], MARKER).await();
      assertThat(send.await().length()).isEqualTo(size);
    }
  }

  private static void receiveEach(Side side, int[] sizes, boolean receiveFirst) {
    Worker worker = side.worker();
    Region buffer = side.zeros(sizes[sizes.length - 1] + 2 * GUARD);
    for (int size : sizes) {
      buffer.slice(0, size + 2 * GUARD).fill(UNTOUCHED);
      Slice target = buffer.slice(GUARD, size);
      Request posted = receiveFirst ? worker.receive(target, Match.tag(DATA)) : null;
      side.endpoint().send(new byte[0], READY).await();
      worker.receive(new byte[0], Match.tag(MARKER)).await();
      Request receive = posted != null ? posted : worker.receive(target, Match.tag(DATA));

      assertThat(receive.await().length()).isEqualTo(size);
      Pattern.assertHolds(target, 1, size % 8);
      Pattern.assertAll(buffer.slice(0, GUARD), UNTOUCHED);
      Pattern.assertAll(buffer.slice(GUARD + size, GUARD), UNTOUCHED);
    }
  }

  /**
   * The libraries switch protocol at a power of two or at the size of a segment, less a header that
   * differs by version. So this sweeps all sizes near those.
   */
  private static int[] sizes(int sweep) {
    SortedSet<Integer> sizes = new TreeSet<>();
    for (int power = 1; power <= 4 << 20; power *= 2) {
      sizes.addAll(List.of(power - 1, power, power + 1));
    }
    for (int limit : new int[] {100, 192, 256, 1024, 2048, 4096, 8192, 8256, 16_384, 65_536}) {
      IntStream.rangeClosed(limit - sweep, limit + 1).forEach(sizes::add);
    }
    return sizes.stream().mapToInt(Integer::intValue).toArray();
  }
}
