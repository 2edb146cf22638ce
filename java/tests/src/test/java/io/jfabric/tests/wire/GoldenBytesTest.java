package io.jfabric.tests.wire;

import static io.jfabric.tests.wire.Bytes.hex;
import static io.jfabric.tests.wire.MockPeer.NOTHING;
import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Access;
import io.jfabric.ByteStream;
import io.jfabric.Grant;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.TransferList;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Ranges;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Stopwatch;
import io.jfabric.tests.harness.Suite;
import io.jfabric.tests.wire.BarePort.Message;
import io.jfabric.unsafe.RawPeers;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The bytes of each protocol. A change that fails a test here needs a new version. */
class GoldenBytesTest {
  @Test
  void linkNumberOfAConnectionByAddress() {
    // The other tests show that a worker computes the same.
    assertThat(Bytes.linkNumber(1, 2, 3)).isEqualTo(0x6ea43fa50cdbd352L);
  }

  @OnTransports
  void workerIntroducesItselfBeforeItsFirstMessage(Rig rig) {
    MockPeer mock = rig.own(new MockPeer(rig.worker()));
    mock.bare.port.expectActive(5);

    mock.endpoint.sendActiveMessage(5, hex("aabbcc"), hex("0102"));
    Message introduction = assertLink(mock, "02 01 000000000000", "0000000000000000");
    assertThat(introduction.payload()).isEqualTo(rig.worker().address());
    assertSilent(mock);
    sendLink(mock, "02 02 000000000000", "0000000000000000", NOTHING);

    Message message = mock.nextMessage();
    assertThat(message.id()).isEqualTo(5);
    assertThat(message.header()).isEqualTo(hex("aabbcc"));
    assertThat(message.payload()).isEqualTo(hex("0102"));
  }

  @OnTransports
  void workerAsksForAndConfirmsAClose(Rig rig) {
    MockPeer asked = rig.own(new MockPeer(rig.worker())).greet();
    Request close = asked.endpoint.startClose(Suite.patience());
    assertLink(asked, "02 03 000000000000", "0000000000000000");
    assertThat(close.isFinished()).isFalse();
    sendLink(asked, "02 04 000000000000", "0000000000000000", NOTHING);
    asked.pollUntil(close::isFinished);
    close.await();

    MockPeer asking = rig.own(new MockPeer(rig.worker().fabric().newWorker())).greet();
    sendLink(asking, "02 03 000000000000", "0000000000000000", NOTHING);
    assertLink(asking, "02 04 000000000000", "0000000000000000");
    asking.pollUntil(() -> !asking.losses.isEmpty());
    assertThat(asking.losses.get(0).isGraceful()).isTrue();
  }

  @OnTransports(once = true)
  void workerConfirmsAndAnswersForAConnectionThatHasEnded(Rig rig) {
    MockPeer mock = rig.own(new MockPeer(rig.worker())).greet();

    sendLink(mock, "02 0c 000000000000", "0000000000000000", NOTHING);
    assertLink(mock, "02 0d 000000000000", "0000000000000000");
    sendLink(mock, "02 0a 000000000000", "0700000000000000", NOTHING);
    assertLink(mock, "02 0b 000000000000", "0700000000000000");

    sendLink(mock, "02 0a 000000000000", hex(mock.workersLink), NOTHING);
    mock.pollUntil(() -> !mock.losses.isEmpty());
    assertThat(mock.losses.get(0)).hasMessageContaining("aborted");
  }

  @OnTransports(once = true)
  void workerGivesCreditForAnyTagUntilHalfOfItsBoundIsInUse(Rig rig) {
    MockPeer mock = rig.own(new MockPeer(rig.worker())).greet();
    String request = "02 0e 000000000000" + hex(mock.workersLink) + hex(5);

    mock.send(1023, hex(request + hex(0) + hex(0) + hex(0)), NOTHING);
    assertLink(mock, "02 10 000000000000", hex(2 << 20));
    mock.send(1023, hex(request + hex(64 << 20) + hex(0) + hex(0)), NOTHING);
    assertLink(mock, "02 11 000000000000", hex(2 << 20));
  }

  @OnTransports(only = "ucx:tcp")
  void workerAsksForCreditWhenHalfOfItsFirstIsSpent(Rig rig) {
    MockPeer mock = rig.own(new MockPeer(rig.worker())).greet();
    long cost = mock.bare.domain.traits().buffering().cost(0);
    long messages = (32 << 10) / cost + 1;

    for (int i = 0; i < messages; i++) {
      Request send = mock.endpoint.send(NOTHING, 9);
      mock.pollUntil(send::isFinished);
    }

    String start = "02 0e 000000000000" + hex(mock.ownLink) + hex(9);
    assertThat(mock.nextMessage().header())
        .isEqualTo(hex(start + hex(messages * cost) + hex(0) + hex(0)));
  }

  @OnTransports
  void workerRevokesAndReleasesGrantsByNumber(Rig rig) {
    MockPeer mock = rig.own(new MockPeer(rig.worker())).greet();
    Region memory = rig.worker().fabric().allocate(64);
    memory.grant(mock.endpoint, Access.READ);
    Grant second = memory.slice(3, 17).grant(mock.endpoint, Access.WRITE);
    assertThat(second.toBytes())
        .startsWith(hex("4a46 47 02" + hex(mock.ownLink) + "0100000000000000 02 03"));

    Request revoke = second.revoke();
    assertLink(mock, "02 05 000000000000", "0100000000000000");
    assertThat(revoke.isFinished()).isFalse();
    sendLink(mock, "02 06 000000000000", "0100000000000000", NOTHING);
    mock.pollUntil(revoke::isFinished);
    revoke.await();

    sendLink(mock, "02 05 000000000000", "0900000000000000", NOTHING);
    assertLink(mock, "02 06 000000000000", "0900000000000000");
  }

  @OnTransports(only = "tcp")
  void workerServesPacks(Rig rig) {
    MockPeer mock = rig.own(new MockPeer(rig.worker())).greet();
    Region memory = rig.worker().fabric().allocate(8);
    memory.putBytes(0, hex("0001020304050607"));
    memory.grant(mock.endpoint, Access.READ);
    memory.slice(1, 7).grant(mock.endpoint, Access.READ_WRITE);
    String table = hex(1) + hex(2) + hex(4) + hex(3) + hex(0) + hex(1);

    sendLink(mock, "02 12 000000000000", hex(9), hex(table));
    assertThat(assertLink(mock, "02 14 000000000000", hex(9)).payload()).isEqualTo(hex("05060701"));
    sendLink(mock, "02 13 000000000000", hex(10), hex(table + "aabbcc dd"));
    assertThat(assertLink(mock, "02 14 000000000000", hex(10)).payload()).isEmpty();
    assertThat(memory.toByteArray()).isEqualTo(hex("00dd020304aabbcc"));
  }

  @OnTransports(only = "tcp")
  void workerSendsPacksAndFallsBackToPlainGetsIfOneIsDeclined(Rig rig) {
    MockPeer mock = rig.own(new MockPeer(rig.worker())).greet();
    RemoteRegion remote = mock.grant(100);
    Ranges ranges = Ranges.of(8, 1);
    Region local = rig.worker().fabric().allocate(ranges.span());
    local.fill((byte) 0);
    TransferList list = ranges.over(local);
    StringBuilder table = new StringBuilder(hex(5) + hex(8));
    for (int range = 0; range < 8; range++) {
      table.append(hex(3 + 4 * range)).append(hex(1));
    }

    Request get = mock.endpoint.get(list, remote);
    assertThat(assertLink(mock, "02 12 000000000000", hex(0)).payload()).isEqualTo(hex("" + table));
    sendLink(mock, "02 14 000000000000", hex(0), hex("1011121314151617"));
    mock.pollUntil(get::isFinished);
    Request put = mock.endpoint.put(list, remote);
    assertThat(assertLink(mock, "02 13 000000000000", hex(1)).payload())
        .isEqualTo(hex(table + "1011121314151617"));
    assertThat(put.isFinished()).isFalse();
    sendLink(mock, "02 14 000000000000", hex(1), NOTHING);
    mock.pollUntil(put::isFinished);
    put.await();

    Request declined = mock.endpoint.get(list, remote);
    assertLink(mock, "02 12 000000000000", hex(2));
    sendLink(mock, "02 15 000000000000", hex(2), NOTHING);
    mock.pollUntil(declined::isFinished);
    declined.await();
    ranges.assertLocal(local, BarePort.SOURCE_SEED);
  }

  @OnTransports
  void workerSendsAStreamAsFarAsItsCredit(Rig rig) {
    MockPeer mock = rig.own(new MockPeer(rig.worker())).greet();
    ByteStream stream = mock.endpoint.stream();
    Region source = Pattern.fill(rig.worker().fabric().allocate(0x10005), 1);

    stream.send(source.slice(0, 3));
    stream.send(source.slice(3, 0x10002));
    stream.end();

    assertThat(assertLink(mock, "02 07 000000000000", "0000000000000000").payload())
        .isEqualTo(Pattern.bytes(3, 1));
    Message offered = assertLink(mock, "02 07 000000000000", "0300000000000000");
    boolean inline = rig.worker().fabric().transport().name().equals("ucx:tcp");
    assertThat(offered.rendezvous()).isEqualTo(!inline);
    assertThat(offered.length()).isEqualTo(0xfffd);
    assertSilent(mock);
    sendLink(mock, "02 08 000000000000", "0000020000000000", NOTHING);
    assertThat(assertLink(mock, "02 07 000000000000", "0000010000000000").payload())
        .isEqualTo(Pattern.bytes(5, 1, 0x10000));
    assertLink(mock, "02 09 000000000000", "0500010000000000");
  }

  @OnTransports
  void workerReceivesAStreamInAnyOrderAndTellsItsWindow(Rig rig) {
    MockPeer mock = rig.own(new MockPeer(rig.set(Option.STREAM_WINDOW, 1L << 20).worker())).greet();
    Region target = rig.worker().fabric().allocate(0x5000);
    long seed = BarePort.SOURCE_SEED;

    sendLink(mock, "02 07 000000000000", "0300000000000000", Pattern.bytes(2, seed, 3));
    assertLink(mock, "02 08 000000000000", "0000100000000000");
    sendLink(mock, "02 09 000000000000", "0540000000000000", NOTHING);
    mock.offer(1023, hex("0207000000000000" + hex(mock.workersLink) + hex(5)), 5, 0x4000);
    sendLink(mock, "02 07 000000000000", "0000000000000000", Pattern.bytes(3, seed));
    Request read = mock.endpoint.stream().receiveAll(target);
    mock.pollUntil(read::isFinished);

    assertThat(read.await().length()).isEqualTo(0x4005);
    Pattern.assertHolds(target.slice(0, 0x4005), seed);
  }

  @OnTransports(only = "ofi")
  void ringSendsInlineFramesAndOffers(Rig rig) {
    MockPeer mock = rig.own(new MockPeer(rig.worker())).greet();
    Region large = rig.worker().fabric().allocate(0x3000);
    RawPeers.Exposure where = RawPeers.expose(rig.worker(), large);

    mock.endpoint.sendActiveMessage(0x205, hex("aabbcc"), hex("0102"));
    assertThat(mock.nextRaw().payload())
        .isEqualTo(
            hex(
                "01 01 0502 0300 0000"
                    + hex(mock.ownLink)
                    + "01000000 01000000 aabbcc0000000000 0102"));

    Request offer = mock.endpoint.sendActiveMessage(6, hex("dd"), large);
    String head = "01 02 0600 0100 0800" + hex(mock.ownLink) + "02000000 01000000";
    String key = HexFormat.of().formatHex(where.key());
    assertThat(mock.nextRaw().payload())
        .isEqualTo(
            hex(head + "0000000000000000 0030000000000000" + hex(where.address()) + key + "dd"));

    assertThat(offer.isFinished()).isFalse();
    mock.bare.sendUntagged(
        hex("01 03 0000 0000 0000" + hex(mock.workersLink) + "01000000 03000000 0000000000000000"));
    mock.pollUntil(offer::isFinished);
    offer.await();
  }

  @OnTransports(only = "ofi")
  void ringAnswersAnOfferAndGivesCreditAtHalfItsWindow(Rig rig) {
    MockPeer mock = rig.own(new MockPeer(rig.worker())).greet();
    List<Long> lengths = new ArrayList<>();
    rig.worker().onActiveMessage(6, message -> lengths.add(message.length()));

    mock.offer(6, NOTHING, 0, 0x3000);
    assertThat(mock.nextRaw().payload())
        .isEqualTo(
            hex("01 03 0000 0000 0000" + hex(mock.ownLink) + "01000000 02000000 0200000000000000"));
    for (int i = 0; i < 32; i++) {
      mock.send(6, NOTHING, NOTHING);
    }

    assertThat(mock.nextRaw().payload())
        .isEqualTo(
            hex("01 04 0000 0000 0000" + hex(mock.ownLink) + "01000000 22000000 0000000000000000"));
    assertThat(lengths).hasSize(33).startsWith(0x3000L, 0L);
  }

  @OnTransports(only = "ofi")
  void ringSendsSixtyFourFramesAheadOfItsPeer(Rig rig) {
    MockPeer mock = rig.own(new MockPeer(rig.worker())).greet();
    for (int i = 0; i < 100; i++) {
      mock.endpoint.sendActiveMessage(6, NOTHING, NOTHING);
    }

    // The answer to the introduction is the first.
    mock.pollUntil(() -> mock.bare.arrived.size() == 63);
    mock.bare.arrived.clear();
    assertSilent(mock);
    mock.bare.sendUntagged(
        hex("01 04 0000 0000 0000" + hex(mock.workersLink) + "01000000 0a000000 0000000000000000"));
    mock.pollUntil(() -> mock.bare.arrived.size() == 10);
    mock.bare.arrived.clear();
    assertSilent(mock);
  }

  private static void sendLink(MockPeer mock, String start, String value, byte[] payload) {
    mock.send(1023, hex(start + hex(mock.workersLink) + value), payload);
  }

  private static Message assertLink(MockPeer mock, String start, String value) {
    Message message = mock.nextMessage();
    assertThat(message.id()).isEqualTo(1023);
    assertThat(message.header()).isEqualTo(hex(start + hex(mock.ownLink) + value));
    return message;
  }

  private static void assertSilent(MockPeer mock) {
    Stopwatch waited = new Stopwatch();
    mock.pollUntil(() -> waited.elapsed().compareTo(Suite.millis(30)) > 0);
    assertThat(mock.bare.arrived).isEmpty();
  }
}
