package io.jfabric.messaging.internal.wire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.Arrays;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;

class MessengerAddressTest {
  private static final HexFormat HEX = HexFormat.of();
  private static final String CARD =
      "4a464d410201080706050403020109000000000000004080000000004000d0070000"
          + "076f66693a74637004657468300b31302e312e302e302f3234a86100002f1d01040a010002"
          + "f5b6b3d0";
  private static final String GREETING =
      "02010000" + "0a000000" + "0300000000000000" + "0400000000000000" + "0500000000000000" + CARD;

  @Test
  void cardHasItsGoldenBytes() throws UnknownHostException {
    assertThat(HEX.formatHex(address().toBytes())).isEqualTo(CARD);
    assertThat(MessengerAddress.parse(HEX.parseHex(CARD))).isEqualTo(address());
  }

  @Test
  void greetingHasItsGoldenBytes() throws UnknownHostException {
    Greeting greeting = new Greeting(Greeting.WELCOME, 0, 10, 3, 4, 5, address());

    assertThat(HEX.formatHex(greeting.toBytes())).isEqualTo(GREETING);
    assertThat(Greeting.parse(HEX.parseHex(GREETING))).isEqualTo(greeting);
  }

  @Test
  void everyCutAndEveryFlippedBitIsRefused() {
    byte[] whole = HEX.parseHex(CARD);
    for (int bit = 0; bit < 8 * whole.length; bit++) {
      byte[] flipped = whole.clone();
      flipped[bit / 8] ^= (byte) (1 << bit % 8);
      byte[] cut = Arrays.copyOf(whole, bit / 8);

      assertThatThrownBy(() -> MessengerAddress.parse(flipped))
          .isInstanceOf(IllegalArgumentException.class);
      assertThatThrownBy(() -> MessengerAddress.parse(cut))
          .isInstanceOf(IllegalArgumentException.class);
    }
  }

  @Test
  void otherVersionIsNamed() {
    byte[] later = HEX.parseHex(CARD);
    later[4] = 3;

    assertThatThrownBy(() -> MessengerAddress.parse(later)).hasMessageContaining("version 3");
  }

  @Test
  void announcementHasTheSameFieldsUnderVersion1() throws UnknownHostException {
    byte[] announced = address().toAnnouncement();

    assertThat(HEX.formatHex(announced))
        .startsWith("4a464d4101" + CARD.substring(10, CARD.length() - 8));
    assertThat(MessengerAddress.parse(announced)).isEqualTo(address());
  }

  @Test
  void greetingWithTheLargestCardTravelsInline() throws UnknownHostException {
    String name = "n".repeat(300);
    List<InetAddress> addresses =
        Collections.nCopies(MessengerAddress.MAX_ADDRESSES, InetAddress.getByAddress(new byte[16]));
    List<MessengerAddress.Entry> rails =
        Collections.nCopies(
            MessengerAddress.MAX_RAILS + 1,
            new MessengerAddress.Entry(name, name, name, 1, addresses, 1));
    MessengerAddress address = new MessengerAddress(1, 1, 1024, 4096, 1, rails);

    assertThat(new Greeting(0, 0, 0, 0, 0, 0, address).toBytes().length)
        .isLessThan(MessengerAddress.MAX_BYTES);
  }

  private static MessengerAddress address() throws UnknownHostException {
    List<InetAddress> addresses = List.of(InetAddress.getByAddress(new byte[] {10, 1, 0, 2}));
    MessengerAddress.Entry rail =
        new MessengerAddress.Entry("ofi:tcp", "eth0", "10.1.0.0/24", 25_000, addresses, 7471);
    return new MessengerAddress(0x0102030405060708L, 9, 32_832, 4 << 20, 2000, List.of(rail));
  }
}
