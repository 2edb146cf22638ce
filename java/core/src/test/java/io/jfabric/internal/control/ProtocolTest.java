package io.jfabric.internal.control;

import static io.jfabric.internal.control.Golden.BYE;
import static io.jfabric.internal.control.Golden.CHALLENGE;
import static io.jfabric.internal.control.Golden.CLIENT;
import static io.jfabric.internal.control.Golden.HEARTBEAT;
import static io.jfabric.internal.control.Golden.HELLO;
import static io.jfabric.internal.control.Golden.HOLD;
import static io.jfabric.internal.control.Golden.JOIN;
import static io.jfabric.internal.control.Golden.KEYED_HELLO;
import static io.jfabric.internal.control.Golden.NONCE;
import static io.jfabric.internal.control.Golden.READY;
import static io.jfabric.internal.control.Golden.SERVER;
import static io.jfabric.internal.control.Golden.SHARED_CHALLENGE;
import static io.jfabric.internal.control.Golden.SHARED_JOIN;
import static io.jfabric.internal.control.Golden.WELCOME;
import static io.jfabric.internal.control.Golden.refusal;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.AccessDeniedException;
import io.jfabric.FabricException;
import io.jfabric.PeerLostException;
import io.jfabric.internal.format.WorkerAddress;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.api.Test;

/** Each side says and understands the golden bytes. */
class ProtocolTest {
  private static final String KEY = "correct horse battery staple";

  @Test
  void clientConnectsBeatsAndSaysGoodbye() throws Exception {
    try (Party client = new Party(CLIENT, "");
        Line line = client.callBack()) {
      line.hear(HELLO);
      line.say(CHALLENGE);
      line.hear(JOIN);
      line.say(WELCOME + READY);

      assertIntroduces(client, Golden.SERVER_LINK, SERVER);
      assertThat(client.next(String.class)).isEqualTo("ready");
      line.hear(HEARTBEAT);
      client.connection.announceReady(0);
      line.hear(READY);
      client.connection.announceReady(0x01020304);
      line.hear("4a46 02 06 04000000 04030201");
      client.connection.close(true);
      line.hear(BYE);
    }
  }

  @Test
  void listenerWelcomesAndPassesOverFramesOfALaterRelease() throws Exception {
    try (Party server = new Party(SERVER, "");
        Line line = Party.call(server.listen())) {
      line.say(HELLO);
      line.hear(CHALLENGE);
      line.say(JOIN);

      assertIntroduces(server, Golden.CLIENT_LINK, CLIENT);
      String link = HexFormat.of().toHexDigits(Long.reverseBytes(server.link));
      line.hear(WELCOME.replace("2200000000000000", link));
      line.say(HEARTBEAT + "4a46 02 63 02000000 ffff" + READY + BYE);
      assertThat(server.next(String.class)).isEqualTo("ready");
      assertThat(server.next(PeerLostException.class).isGraceful()).isTrue();
    }
  }

  @Test
  void sharedListenerHoldsAPeerThenChallengesOrRejectsIt() throws Exception {
    try (Party server = new Party(SERVER, "")) {
      InetSocketAddress address = server.listenShared();
      for (boolean accepted : new boolean[] {false, true}) {
        try (Line line = Party.call(address)) {
          line.say(HELLO);
          line.hear(SHARED_CHALLENGE);
          line.say(SHARED_JOIN);
          line.hear(HOLD);

          if (accepted) {
            server.next(HeldPeer.class).resume(server, Golden.SERVER_LINK, server);
            line.hear(CHALLENGE);
            line.say(JOIN);
            line.hear(WELCOME);
          } else {
            server.next(HeldPeer.class).reject();
            line.hear(refusal(7));
          }
        }
      }
    }
  }

  @Test
  void clientThatIsHeldJoinsAgain() throws Exception {
    try (Party client = new Party(CLIENT, "");
        Line line = client.callBack()) {
      line.hear(HELLO);
      line.say(SHARED_CHALLENGE);
      line.hear(SHARED_JOIN);
      line.say(HOLD + CHALLENGE);
      line.hear(JOIN);
      line.say(WELCOME);

      assertThat(client.next(String.class)).isEqualTo("held");
      assertIntroduces(client, Golden.SERVER_LINK, SERVER);
    }
  }

  @Test
  void clientDialsAgainIfItsSlowHandshakeIsDropped() throws Exception {
    try (Party client = new Party(CLIENT, "");
        ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      server.setSoTimeout(10_000);
      InetSocketAddress address = (InetSocketAddress) server.getLocalSocketAddress();
      client.plane.connect(address, null, Golden.CLIENT_LINK, client, client);
      try (Line first = new Line(server.accept())) {
        first.hear(HELLO);
        first.say("4a46 02");
        TimeUnit.NANOSECONDS.sleep(ControlListener.SQUATTER_NANOS);
      }

      try (Line second = new Line(server.accept())) {
        second.hear(HELLO);
        second.say(CHALLENGE);
        second.hear(JOIN);
        second.say(WELCOME);
        assertIntroduces(client, Golden.SERVER_LINK, SERVER);
      }
    }
  }

  @Test
  void listenerSaysWhyItRefuses() throws IOException {
    try (Party open = new Party(SERVER, "");
        Party locked = new Party(SERVER, KEY)) {
      assertRefuses(open, refusal(1), "4a46 01 01 00000000");
      assertRefuses(open, Golden.OTHER_DIALECT, HELLO.replace("6f6669", "756378"));
      assertRefuses(locked, refusal(3), KEYED_HELLO, JOIN);
      assertRefuses(locked, refusal(4), HELLO);
      assertRefuses(open, refusal(5), KEYED_HELLO);
      open.full = true;
      assertRefuses(open, refusal(6), HELLO, JOIN);
    }
  }

  @Test
  void listenerWarnsOnceOfClientsOfAnotherVersion() throws IOException {
    try (Party server = new Party(SERVER, "")) {
      InetSocketAddress listener = server.listen();
      for (int client = 0; client < 3; client++) {
        try (Line line = Party.call(listener)) {
          line.say("4a46 01 01 00000000");
          line.hear(refusal(1));
        }
      }

      assertThat(server.logged)
          .filteredOn(message -> message.contains("protocol version 1, and this side 2"))
          .hasSize(1);
    }
  }

  @Test
  void clientPutsEachRefusalIntoWords() throws Exception {
    Map<String, String> words =
        Map.of(
            "4a46 01 05 01000000 01",
            "protocol version 1, and this side 2",
            "4a464d41 01 01 0000",
            "a messenger listens there",
            Golden.OTHER_DIALECT.replace("6f6669", "756378"),
            "ucx:tcp and this side ofi:tcp",
            refusal(3),
            "another key",
            refusal(4),
            "wants a key",
            refusal(5),
            "the listener has none",
            refusal(6),
            "is full",
            refusal(7),
            "rejected",
            refusal(9),
            "the same jfabric version");
    try (Party client = new Party(CLIENT, "")) {
      for (String answer : words.keySet()) {
        try (Line line = client.callBack()) {
          line.say(answer);
          assertThat(client.next(FabricException.class)).hasMessageContaining(words.get(answer));
        }
      }
    }
  }

  @Test
  void listenerDropsAFrameThatIsOneByteTooLongBeforeItsBodyComes() throws IOException {
    try (Party server = new Party(SERVER, "")) {
      InetSocketAddress address = server.listen();
      try (Line line = Party.call(address)) {
        line.say("4a46 02 01 00040000" + HELLO.substring(19) + "00".repeat(1024 - 0x23));
        line.hear(CHALLENGE);
        line.say("4a46 02 03 01800000");
        assertDroppedAtOnce(server, line);
      }
      try (Line line = Party.call(address)) {
        line.say("4a46 02 01 01040000");
        assertDroppedAtOnce(server, line);
      }
    }
  }

  @Test
  void proofIsTheKeyedHashOfTheFrameWithTheNoncesInItsPlace() throws Exception {
    String counting = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";
    assertThat(signed(JOIN, counting))
        .contains("702dc57568750101dc978023e73c86fd979519766f7df64c998a7bd07feacd0a");

    try (Party client = new Party(CLIENT, KEY);
        Line line = client.callBack()) {
      String nonces = line.hear().substring(16, 48) + "cd".repeat(16);
      line.say(CHALLENGE.replace("18000000" + NONCE, "18000000" + "cd".repeat(16)));
      line.hear(signed(JOIN, nonces));
      line.say(signed(WELCOME, nonces));

      assertThat(nonces).doesNotStartWith(NONCE);
      assertIntroduces(client, Golden.SERVER_LINK, SERVER);
    }
  }

  @Test
  void listenerThatHandsTheClientsOwnProofBackIsDenied() throws Exception {
    try (Party client = new Party(CLIENT, KEY);
        Line line = client.callBack()) {
      line.hear();
      line.say(CHALLENGE);

      line.say(line.hear().replaceFirst("^4a460203", "4a460204"));

      assertThat(client.next(AccessDeniedException.class)).hasMessageContaining("could not prove");
    }
  }

  private static String signed(String frame, String nonces) throws Exception {
    Mac mac = Mac.getInstance("HmacSHA256");
    mac.init(new SecretKeySpec(KEY.getBytes(UTF_8), "HmacSHA256"));
    String place = "53000000" + Golden.PROOF;
    byte[] proof = mac.doFinal(Golden.bytes(frame.replace(place, "53000000" + nonces)));
    return frame.replace(place, "53000000" + HexFormat.of().formatHex(proof));
  }

  private static void assertIntroduces(Party party, long link, WorkerAddress address)
      throws InterruptedException {
    Introduction peer = party.next(Introduction.class);

    assertThat(List.of(peer.link(), peer.ordinal(), peer.livenessMillis()))
        .isEqualTo(List.of(link, Golden.ORDINAL, 10_000));
    assertThat(peer.address().toBytes()).isEqualTo(address.toBytes());
  }

  private static void assertRefuses(Party server, String refusal, String... frames)
      throws IOException {
    try (Line line = Party.call(server.listen())) {
      line.say(frames[0]);
      if (frames.length > 1) {
        line.hear();
        line.say(frames[1]);
      }
      line.hear(refusal);
      line.assertDropped();
    }
  }

  /** Not by the handshake's own timeout. */
  private static void assertDroppedAtOnce(Party server, Line line) throws IOException {
    long start = System.nanoTime();
    line.assertDropped();
    assertThat(System.nanoTime() - start).isLessThan(server.plane.handshakeNanos / 2);
  }
}
