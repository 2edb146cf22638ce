package io.jfabric.tests.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Access;
import io.jfabric.PeerLostException;
import io.jfabric.Region;
import io.jfabric.TransferList;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.Window;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/** The bytes of frames, seen and sent by a plain worker that plays the peer. */
class WireTest {
  private static final HexFormat HEX = HexFormat.of();
  private static final String ZERO = "0000000000000000";

  /** One record of each kind that needs no answer first, after its frame's header. */
  private static final List<String> RECORDS =
      List.of(
          "0100070003000000" + "0102030000000000",
          "0200070003000000" + fields(1, 3, 0, 0) + "0102030000000000",
          "0302000003000000" + fields(2, 3, 9, 0) + "0102030000000000",
          "0301000000000000" + fields(3, 1 << 20, 9, 0),
          "0204070003000000" + fields(4, 3, 0, 0) + "0102030000000000",
          "0500000003000000" + fields(5, 3, 0, 0) + "0102030000000000",
          "0600000000000000" + fields(6, 0, 0, 0),
          "0702000003000000" + fields(7, 3, 5, 6) + "0102030000000000",
          "0804000000000000" + fields(8, 3, 5, 6),
          "0902050010000000" + fields(9, 16, 5, 6) + "0200000000000000" + "0100000000000000",
          "0a02000000000000" + fields(10, 0, 0, 0),
          "1000000020000000"
              + fields(6, 1, 9, 2)
              + "0702010003000000"
              + fields(11, 3, 5, 0)
              + "0102030000000000");

  @OnTransports(once = true)
  void whatIsSentHasItsGoldenBytes(Rig rig) {
    Player player = player(rig);
    Peer peer = player.connect();
    Region bytes = player.messenger.allocate(3);
    bytes.putBytes(0, new byte[] {1, 2, 3});

    peer.trySendMessage(7, bytes, 0, 3);
    peer.sendMessage(7, bytes);
    peer.sendMatched(bytes, 9);
    peer.send(player.messenger.allocate(1 << 20), 9);
    peer.request(7, bytes, bytes, Suite.patience());
    peer.stream().send(bytes);
    peer.stream().end();
    peer.put(bytes, 5, 6);
    peer.get(bytes, 5, 6);
    peer.compareAndSwapLong(5, 6, 1, 2);
    peer.flush();
    peer.put(TransferList.builder().add(bytes.slice(0, 1), 6).add(bytes.slice(1, 2), 9).build(), 5);

    for (int sequence = 0; sequence < RECORDS.size(); sequence++) {
      String header = "020000002a000000" + word(sequence) + ZERO;
      assertThat(player.nextFrame()).isEqualTo(header + RECORDS.get(sequence));
    }
    peer.abort();
  }

  @OnTransports(once = true)
  void answersHaveTheirGoldenBytes(Rig rig) {
    Player player = player(rig);
    Peer peer = player.connect();
    player.messenger.onMessage(7, message -> message.reply(message.payload()));
    peer.receive(player.messenger.allocate(5000), 9);

    player.send(
        0,
        "0204070003000000"
            + fields(4, 4, 0, 0)
            + "0102030000000000"
            + "0c00000001000000"
            + "0400000000000000");
    assertThat(player.nextFrame().substring(48))
        .isEqualTo("0400000004000000" + fields(1, 4, 4, 0) + "0102030400000000");
    player.send(1, "0702000000000000" + fields(7, 0, 5, 6));
    assertThat(player.nextFrame().substring(48)).isEqualTo("0e00010000000000" + fields(7, 0, 0, 0));
    player.send(2, "0301000000000000" + fields(8, 5000, 9, 0));
    assertThat(player.nextFrame().substring(48))
        .isEqualTo("0d00000008000000" + fields(8, 5000, 0, 1L << 32 | 42) + word(125_000_000));
    peer.abort();
  }

  @OnTransports(once = true)
  void damagedFramesCostAtMostTheirSender(Rig rig) {
    Player player = player(rig);
    Messenger messenger = player.messenger;
    Region guarded = Duo.zeros(messenger, 3 * 64);
    Window window = messenger.expose(guarded.slice(64, 64), Access.READ_WRITE);
    messenger.onMessage(7, message -> {});
    Random random = new Random(Long.getLong("jfabric.test.seed", 1));
    List<String> records = new ArrayList<>(RECORDS);
    records.replaceAll(record -> record.replace(word(5) + word(6), word(window.key()) + word(6)));
    for (String kind : List.of("04", "0d", "0e", "0f", "11", "12", "13")) {
      records.add(kind + "00000008000000" + fields(1, 8, 1, 1L << 32) + ZERO);
    }
    records.replaceAll(record -> record.replace(word(5) + ZERO, word(window.key()) + ZERO));
    records.add("1000000010000000" + fields(3, 5) + "0400010008000000" + fields(1, 8, 1, 0) + ZERO);
    int dropped = 0;

    for (int round = 0; round < rig.count(40, 2000); round++) {
      Peer peer = player.connect();
      peer.receive(guarded.slice(64, 64), 0, 0);
      peer.stream().receive(guarded.slice(64, 64));
      if (round % 2 == 0) {
        peer.request(7, guarded.slice(64, 8), guarded.slice(64, 64), Suite.patience());
      } else {
        peer.call(
            7, guarded.slice(64, 8), lengths -> List.of(guarded.slice(64, 64)), Suite.patience());
      }
      for (int sequence = 0; sequence < 30 && peer.isOpen(); sequence++) {
        byte[] record = HEX.parseHex(records.get(random.nextInt(records.size())));
        record[random.nextInt(record.length)] ^= (byte) (1 << random.nextInt(8));
        player.send(sequence, HEX.formatHex(record));
      }
      if (!peer.isOpen()) {
        assertThat(peer.flush().failure()).isInstanceOf(PeerLostException.class);
        dropped++;
      }
      peer.abort();
    }

    assertThat(dropped).isPositive();
    Pattern.assertAll(guarded.slice(0, 64), (byte) 0);
    Pattern.assertAll(guarded.slice(128, 64), (byte) 0);
    Duo duo = rig.own(Duo.connect(Duo.open(rig, 1), messenger));
    duo.await(window.revoke());
    duo.await(duo.toB().flush());
  }

  private static String fields(long... words) {
    return LongStream.of(words).mapToObj(WireTest::word).collect(Collectors.joining());
  }

  private static String word(long value) {
    return HEX.toHexDigits(Long.reverseBytes(value));
  }

  private static Player player(Rig rig) {
    rig.set(MessengerOptions.RAILS_SPEED, "*=1000")
        .set(MessengerOptions.RAILS_TIMEOUT, Suite.patience());
    return new Player(Duo.open(rig, 1), rig.worker());
  }
}
