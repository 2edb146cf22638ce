package io.jfabric.tests.wire;

import static io.jfabric.tests.wire.MockPeer.NOTHING;
import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Access;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.Worker;
import io.jfabric.spi.RemoteKey;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Ranges;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Stopwatch;
import io.jfabric.tests.harness.Suite;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;

/** A peer that breaks a protocol is dropped with a reason, and the worker serves the others. */
class MalformedFrameTest {
  private static final byte[] TEN = new byte[10];

  @OnTransports
  void streamDataBeyondTheCreditDropsThePeer(Rig rig) {
    for (long offset : new long[] {0x10000 - 9, -1, Long.MAX_VALUE, Long.MIN_VALUE}) {
      assertDropped(
          rig, "beyond its credit", mock -> mock.sendLink(Bytes.STREAM_DATA, offset, TEN));
    }
  }

  @OnTransports(only = "tcp")
  void streamDataThatOverlapsOrIsScatteredDropsThePeer(Rig rig) {
    assertDropped(
        rig,
        "out of sequence",
        mock -> {
          mock.sendLink(Bytes.STREAM_DATA, 20, TEN);
          mock.sendLink(Bytes.STREAM_DATA, 11, TEN);
        });
    assertDropped(
        rig,
        "out of sequence",
        mock -> {
          for (int frame = 1; frame < 1100; frame++) {
            mock.sendLink(Bytes.STREAM_DATA, 11L * frame, TEN);
          }
        });
  }

  @OnTransports(only = "tcp")
  void streamThatEndsAtTheWrongPlaceDropsThePeer(Rig rig) {
    for (long end : new long[] {19, -1, Long.MAX_VALUE}) {
      assertDropped(
          rig,
          "at the wrong place",
          mock -> {
            mock.sendLink(Bytes.STREAM_DATA, 10, TEN);
            mock.sendLink(Bytes.STREAM_END, end, NOTHING);
          });
    }
    assertDropped(
        rig,
        "its end",
        mock -> {
          mock.sendLink(Bytes.STREAM_END, 9, NOTHING);
          mock.sendLink(Bytes.STREAM_DATA, 0, TEN);
        });
  }

  @OnTransports(once = true)
  void revocationOfANegativeNumberDropsThePeer(Rig rig) {
    assertDropped(rig, "cannot exist", mock -> mock.sendLink(Bytes.REVOKE, -1, NOTHING));
  }

  @OnTransports(only = "tcp", once = true)
  void packThatIsDamagedOrBeyondItsGrantDropsThePeerAndWritesNothing(Rig rig) {
    assertPackDropped(rig, Bytes.PACKED_GET, "damaged table", 0);
    assertPackDropped(rig, Bytes.PACKED_GET, "damaged table", 0, -1);
    assertPackDropped(rig, Bytes.PACKED_PUT, "damaged table", 1, 3, 0, 1);
    assertPackDropped(rig, Bytes.PACKED_GET, "no grant", 2, 1, 0, 1);
    assertPackDropped(rig, Bytes.PACKED_GET, "no grant", 1, 1, 0, 1);
    assertPackDropped(rig, Bytes.PACKED_PUT, "no grant", 0, 1, 0, 1, -1);
    assertPackDropped(rig, Bytes.PACKED_PUT, "outside", 1, 1, 93, 8, -1);
    assertPackDropped(rig, Bytes.PACKED_PUT, "outside", 1, 1, -1, 8, -1);
    assertPackDropped(rig, Bytes.PACKED_PUT, "outside", 1, 1, 0, 9, -1);
    assertPackDropped(rig, Bytes.PACKED_GET, "outside", 0, 1, Long.MAX_VALUE, 8);
    assertPackDropped(rig, Bytes.PACKED_GET, "outside", 0, 2, 0, 200_000, 0, 200_000);
    assertDropped(
        rig,
        "not inline",
        mock ->
            mock.offer(
                Bytes.LINK_ID, Bytes.linkHeader(Bytes.PACKED_GET, mock.workersLink, 0), 0, 20_000));
  }

  @OnTransports(only = "tcp")
  void answerToAPackWithTheWrongLengthDropsThePeer(Rig rig) {
    Ranges ranges = Ranges.of(8, 1);
    assertDropped(
        rig,
        "wrong number of bytes",
        mock -> {
          mock.endpoint.get(
              ranges.over(mock.worker.fabric().allocate(ranges.span())), mock.grant(100));
          mock.nextMessage();
          mock.sendLink(Bytes.PACK_DONE, 0, TEN);
        });
  }

  @OnTransports(once = true)
  void creditThatNobodyAskedForOrANegativeReportDropsThePeer(Rig rig) {
    assertDropped(rig, "cannot be", mock -> mock.sendLink(Bytes.TAG_CREDIT, 1000, NOTHING));
    assertDropped(
        rig,
        "cannot be",
        mock -> {
          Bytes report = new Bytes().add(Bytes.linkHeader(Bytes.TAG_REQUEST, mock.workersLink, 0));
          mock.send(Bytes.LINK_ID, report.add(-1, 8).add(0, 8).add(0, 8).toArray(), NOTHING);
        });
  }

  @OnTransports(only = "ofi", once = true)
  void ringFrameThatIsDamagedOrOutOfSequenceDropsThePeer(Rig rig) {
    assertDropped(
        rig,
        "damaged frame",
        mock -> mock.bare.sendUntagged(Arrays.copyOf(mock.inlineFrame(1, TEN, NOTHING), 30)));
    assertDropped(
        rig,
        "damaged frame",
        mock -> mock.bare.sendUntagged(mock.offerFrame(1, TEN, mock.bare.source(0), -5)));
    for (int jump : new int[] {-1, 5000}) {
      assertDropped(
          rig,
          "out of sequence",
          mock -> {
            mock.sent += jump;
            mock.send(1, NOTHING, NOTHING);
          });
    }
    assertDropped(
        rig,
        "never sent",
        mock -> {
          mock.taken += 100;
          mock.send(1, NOTHING, NOTHING);
        });
  }

  @OnTransports(only = "ofi", once = true)
  void ringFrameThatNeverComesDropsThePeerWithinTheLivenessTimeout(Rig rig) {
    rig.set(Option.LIVENESS_TIMEOUT, Suite.seconds(1));
    Worker worker = rig.worker();
    MockPeer mock = rig.own(new MockPeer(worker)).greet();

    mock.sent++;
    mock.send(1, NOTHING, NOTHING);
    mock.pollUntil(() -> !mock.losses.isEmpty());

    assertThat(mock.losses.get(0)).hasMessageContaining("never arrived");
    assertThat(worker.stats().unhandledMessages()).isZero();
  }

  @OnTransports(only = "ofi", once = true)
  void offerWithAKeyOfTheWrongSizeDropsThePeer(Rig rig) {
    for (int keyBytes : new int[] {0, 3, 200}) {
      assertDropped(rig, "key has 8 bytes", mock -> offerWithKey(mock, keyBytes));
    }
  }

  @OnTransports(only = "ofi")
  void offerWithAWrongKeyDropsThePeer(Rig rig) {
    assertDropped(rig, "is lost", mock -> offerWithKey(mock, Long.BYTES));
  }

  @OnTransports
  void frameOfALaterVersionOrForNoConnectionIsPassedOver(Rig rig) {
    MockPeer mock = rig.own(new MockPeer(rig.worker())).greet();
    List<Long> handled = new ArrayList<>();
    rig.worker().onActiveMessage(1, message -> handled.add(message.length()));
    byte[] later = Bytes.linkHeader(Bytes.CLOSE, mock.workersLink, 0);
    later[0] = 3;

    mock.sendLink(200, 5, TEN);
    mock.offer(Bytes.LINK_ID, Bytes.linkHeader(200, mock.workersLink, 0), 0, 20_000);
    mock.send(Bytes.LINK_ID, later, NOTHING);
    mock.send(Bytes.LINK_ID, TEN, NOTHING);
    mock.sendLink(Bytes.RELEASED, 7, NOTHING);
    mock.sendLink(Bytes.CLOSED, 0, NOTHING);
    mock.sendLink(Bytes.PACK_DONE, 0, TEN);
    if (mock.bare.hasRing()) {
      mock.bare.sendUntagged(NOTHING);
      mock.bare.sendUntagged(mock.notice(Bytes.FETCHED, 99));
      mock.bare.sendUntagged(mock.notice(100, 0));
    } else {
      mock.send(Bytes.LINK_ID, Bytes.linkHeader(Bytes.INTRODUCE, 12345, 0), TEN);
    }
    mock.send(1, NOTHING, TEN);
    mock.pollUntil(() -> !handled.isEmpty());

    assertThat(handled).containsExactly(10L);
    assertThat(mock.endpoint.isOpen()).isTrue();
  }

  @OnTransports
  void lateIntroductionDoesNotBringBackAConnectionThatWasAborted(Rig rig) {
    MockPeer mock = rig.own(new MockPeer(rig.worker())).greet();
    mock.endpoint.abort();

    mock.sendLink(Bytes.INTRODUCE, 0, mock.address);
    Stopwatch waited = new Stopwatch();
    mock.pollUntil(() -> waited.elapsed().compareTo(Suite.millis(50)) > 0);

    assertThat(rig.worker().stats().endpoints()).isZero();
  }

  private static void offerWithKey(MockPeer mock, int keyBytes) {
    byte[] key = new byte[keyBytes];
    Arrays.fill(key, (byte) 0x5a);
    byte[] header = Bytes.linkHeader(Bytes.STREAM_DATA, mock.workersLink, 0);
    mock.bare.sendUntagged(mock.offerFrame(Bytes.LINK_ID, header, new RemoteKey(8, key), 10_000));
  }

  /** Grant 0 lets the peer read 200,000 bytes, and grant 1 lets it write 100 among them. */
  private static void assertPackDropped(Rig rig, int type, String reason, long... fields) {
    try (Region memory = rig.worker().fabric().allocate(200_000)) {
      memory.fill((byte) 0);
      assertDropped(
          rig,
          reason,
          mock -> {
            memory.grant(mock.endpoint, Access.READ);
            memory.slice(100, 100).grant(mock.endpoint, Access.WRITE);
            mock.sendLink(type, 0, Bytes.table(fields).toArray());
          });
      Pattern.assertAll(memory, (byte) 0);
    }
  }

  private static void assertDropped(Rig rig, String reason, Consumer<MockPeer> misbehaviour) {
    try (Worker worker = rig.worker().fabric().newWorker();
        Pair others = rig.pair(rig.worker(), worker);
        MockPeer mock = new MockPeer(worker).greet();
        Region target = worker.fabric().allocate(1 << 16)) {
      Request read = mock.endpoint.stream().receiveAll(target);

      misbehaviour.accept(mock);
      mock.pollUntil(() -> !mock.losses.isEmpty() && read.isFinished());

      assertThat(mock.losses.get(0)).hasMessageContaining(reason);
      assertThat(read.failure()).isInstanceOf(PeerLostException.class);
      others.assertWorks();
    }
  }
}
