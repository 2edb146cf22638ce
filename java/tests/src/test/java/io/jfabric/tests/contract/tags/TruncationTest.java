package io.jfabric.tests.contract.tags;

import static io.jfabric.Request.State.DONE;
import static io.jfabric.Request.State.FAILED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Match;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.TruncatedException;
import io.jfabric.Worker;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Peer;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Side;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

class TruncationTest {
  private static final int GUARD = 2 << 20;
  private static final byte UNTOUCHED = 0x5a;
  private static final long MARKER = 2;

  /** The bytes sent and the room to receive them, for each of the libraries' protocols. */
  private static int[][] cases(int longest) {
    return new int[][] {
      {17, 16},
      {longest, 16},
      {1, 0},
      {longest, 0},
      {3000, 16},
      {5000, 4999},
      {40_000, 16},
      {100_000, 20_000},
      {longest, longest - 1}
    };
  }

  @OnTransports
  void longMessageFailsItsPostedReceiveAndNothingElse(Rig rig) {
    truncateEach(rig, true);
  }

  @OnTransports
  void longMessageThatCameFirstFailsItsReceiveAndNothingElse(Rig rig) {
    truncateEach(rig, false);
  }

  @OnTransports
  void longMessageFailsAReceiveIntoAnArrayOrAList(Rig rig) {
    Pair pair = rig.pair();
    Region buffer = pair.b().zeros(64);
    ByteBuffer heap = ByteBuffer.allocate(16);
    Worker receiver = pair.b().worker();

    for (Request receive :
        List.of(
            receiver.receive(new byte[16], Match.tag(1)),
            receiver.receive(heap, Match.tag(1)),
            receiver.receive(List.of(buffer.slice(0, 8), buffer.slice(32, 8)), Match.tag(1)))) {
      pair.await(pair.a().endpoint().send(pair.a().pattern(17, 1), 1));
      assertThat(pair.finish(receive).failure()).isInstanceOf(TruncatedException.class);
    }

    assertThat(heap.position()).isZero();
    Pattern.assertAll(buffer.slice(8, 24), (byte) 0);
    Pattern.assertAll(buffer.slice(40, 24), (byte) 0);
    pair.assertWorks();
  }

  @OnTransports(
      only = {"ofi:tcp", "ofi:sockets", "ofi:shm"},
      needsWorkarounds = true)
  void whatDoesNotFitTakesNoMemory(Rig rig) {
    // Another JVM, so that no other test's pages count.
    rig.runIn(rig.sharedJvm(), TruncationTest::truncateAHugeMessage);
  }

  private static void truncateAHugeMessage(Rig rig) throws IOException {
    Pair pair = rig.pair();
    // Never written, so it takes no memory itself.
    Region huge = pair.a().fabric().allocate(256 << 20);
    pair.assertWorks();
    Files.writeString(Path.of("/proc/self/clear_refs"), "5");
    long before = peakResidentBytes();

    Request receive = pair.b().worker().receive(pair.b().zeros(16), Match.tag(1));
    pair.await(pair.a().endpoint().send(huge, 1));

    assertThat(pair.finish(receive).failure()).isInstanceOf(TruncatedException.class);
    assertThat(peakResidentBytes() - before).isLessThan(96 << 20);
  }

  private static long peakResidentBytes() throws IOException {
    return Files.readAllLines(Path.of("/proc/self/status")).stream()
        .filter(line -> line.startsWith("VmHWM:"))
        .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")) << 10)
        .sum();
  }

  private static void truncateEach(Rig rig, boolean receiveFirst) {
    // efa strands the sender from 1 MiB on, which StrictProviderTest pins.
    int longest = rig.transport().equals("ofi:efa") ? (1 << 20) - 1 : 1 << 20;
    int[][] cases = cases(longest);
    Peer peer = rig.peerJvm(side -> receiveEach(side, cases, receiveFirst));
    Region source = peer.side().pattern(1 << 20, 1);

    for (int[] sizes : cases) {
      peer.side().hear("ready");
      Request tooLong = peer.endpoint().send(source.slice(0, sizes[0]), 1);
      Request next = peer.endpoint().send(Pattern.bytes(50, sizes[0]), 1);
      peer.endpoint().send(new byte[0], MARKER).await();
      assertThat(tooLong.await().state()).isEqualTo(DONE);
      next.await();
    }
  }

  private static void receiveEach(Side side, int[][] cases, boolean receiveFirst) {
    Worker worker = side.worker();
    Region buffer = side.zeros(GUARD);
    for (int[] sizes : cases) {
      buffer.fill(UNTOUCHED);
      Slice room = buffer.slice(0, sizes[1]);
      Request posted = receiveFirst ? worker.receive(room, Match.tag(1)) : null;
      side.tell("ready");
      worker.receive(new byte[0], Match.tag(MARKER)).await();
      Request receive = posted != null ? posted : worker.receive(room, Match.tag(1));

      assertThatThrownBy(receive::await, "%d bytes into %d", sizes[0], sizes[1])
          .isInstanceOf(TruncatedException.class);
      assertThat(receive.state()).isEqualTo(FAILED);
      byte[] next = new byte[50];
      assertThat(worker.receive(next, Match.tag(1)).await().length()).isEqualTo(50);
      assertThat(next).isEqualTo(Pattern.bytes(50, sizes[0]));
      Pattern.assertAll(buffer.slice(sizes[1], GUARD - sizes[1]), UNTOUCHED);
    }
  }
}
