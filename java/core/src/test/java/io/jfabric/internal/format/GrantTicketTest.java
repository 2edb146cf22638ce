package io.jfabric.internal.format;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.jfabric.Access;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.Test;

class GrantTicketTest {
  private static final byte[] GOLDEN =
      hex(
          "4a464702 0807060504030201 0500000000000000 03 02"
              + " 0210000000007f00 0000000001000000 0300 aabbcc ee57c906");

  private static final GrantTicket TICKET =
      new GrantTicket(
          0x0102030405060708L,
          5,
          Access.READ_WRITE,
          false,
          2,
          0x7f000000001002L,
          1L << 32,
          hex("aabbcc"));

  @Test
  void bytesAreAsDocumented() {
    assertThat(TICKET.toBytes()).isEqualTo(GOLDEN);
    assertThat(GrantTicket.parse(GOLDEN)).usingRecursiveComparison().isEqualTo(TICKET);
    assertThat(GrantTicket.parse(withByte(20, 1)).access()).isEqualTo(Access.READ);
    assertThat(GrantTicket.parse(withByte(20, 2)).access()).isEqualTo(Access.WRITE);
    GrantTicket onGpu = GrantTicket.parse(withByte(20, 0x81));
    assertThat(onGpu.onGpu()).isTrue();
    assertThat(onGpu.access()).isEqualTo(Access.READ);
    assertThat(onGpu.toBytes()).isEqualTo(withByte(20, 0x81));
  }

  @Test
  void otherVersionIsRefusedByItsNumber() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> GrantTicket.parse(withByte(3, 1)))
        .withMessageContaining("version 1");
  }

  private static byte[] withByte(int at, int value) {
    byte[] body = Arrays.copyOf(GOLDEN, GOLDEN.length - 4);
    body[at] = (byte) value;
    return sealed(body);
  }

  private static byte[] sealed(byte[] body) {
    CRC32C sum = new CRC32C();
    sum.update(body);
    ByteBuffer out = ByteBuffer.allocate(body.length + 4).order(ByteOrder.LITTLE_ENDIAN);
    return out.put(body).putInt((int) sum.getValue()).array();
  }

  private static byte[] hex(String digits) {
    return HexFormat.of().parseHex(digits.replace(" ", ""));
  }
}
