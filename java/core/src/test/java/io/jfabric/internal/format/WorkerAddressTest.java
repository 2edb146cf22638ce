package io.jfabric.internal.format;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HexFormat;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.Test;

class WorkerAddressTest {
  private static final Dialect DIALECT = new Dialect("ofi:tcp", "rxm");
  private static final byte[] NATIVE = hex("aabbcc");
  private static final String BODY = "0807060504030201 0700 6f66693a746370 0300 72786d 0300 aabbcc";
  private static final byte[] GOLDEN = hex("4a46 41 02" + BODY + "6804890a");

  @Test
  void bytesAreAsDocumented() {
    assertThat(new WorkerAddress(0x0102030405060708L, DIALECT, NATIVE).toBytes()).isEqualTo(GOLDEN);

    WorkerAddress read = WorkerAddress.parse(GOLDEN);

    assertThat(read.workerId()).isEqualTo(0x0102030405060708L);
    assertThat(read.dialect()).isEqualTo(DIALECT);
    assertThat(read.nativeAddress()).isEqualTo(NATIVE);
  }

  @Test
  void fieldsThatALaterReleaseAppendsArePassedOver() {
    assertThat(WorkerAddress.parse(summed(hex("4a46 41 02" + BODY + "ffff"))).toBytes())
        .isEqualTo(GOLDEN);
  }

  @Test
  void anotherVersionOrAGrantIsRefusedAsSuch() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> WorkerAddress.parse(summed(hex("4a46 41 01" + BODY))))
        .withMessageContainingAll("version 2", "version 1");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> WorkerAddress.parse(summed(hex("4a46 47 02" + BODY))))
        .withMessageContaining("not a worker's address");
  }

  private static byte[] summed(byte[] bytes) {
    CRC32C sum = new CRC32C();
    sum.update(bytes);
    ByteBuffer out = ByteBuffer.allocate(bytes.length + Integer.BYTES);
    return out.order(ByteOrder.LITTLE_ENDIAN).put(bytes).putInt((int) sum.getValue()).array();
  }

  private static byte[] hex(String spaced) {
    return HexFormat.of().parseHex(spaced.replace(" ", ""));
  }
}
