package io.jfabric.zerocopy.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Access;
import io.jfabric.messaging.internal.local.ProcessLocation;
import io.jfabric.messaging.internal.local.RemoteAddress;
import io.jfabric.zerocopy.RemoteDescriptor;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The bytes that other releases must be able to read. */
class FormatTest {
  private static final HexFormat HEX = HexFormat.of();
  private static final ProcessLocation LOCATION = new ProcessLocation(0x11, 0x22, 0x33);
  private static final RemoteHandle HANDLE =
      new RemoteHandle(0x44, 0x55, new RemoteAddress(0x66, 0x77, 0x88));
  private static final String LOCATION_BYTES = "1100000000000000" + "2200000000000000" + "33000000";
  private static final String HANDLE_BYTES =
      "4400000000000000"
          + "5500000000000000"
          + "6600000000000000"
          + "7700000000000000"
          + "8800000000000000";
  private static final String DESCRIPTOR =
      "4a465a44"
          + "01"
          + "01"
          + "0100"
          + "0900000000000000"
          + "0a00000000000000"
          + LOCATION_BYTES
          + HANDLE_BYTES
          + "abcd"
          + "6009fb06";
  private static final String CONTROL =
      "02"
          + "03"
          + "0000"
          + "02000000"
          + "0700000000000000"
          + LOCATION_BYTES
          + HANDLE_BYTES
          + HANDLE_BYTES
          + "03000000"
          + "0300000000000000"
          + "4900000000000000"
          + "3c00000000000000"
          + "beef";

  @Test
  void descriptorHasItsGoldenBytes() {
    RemoteDescriptorImpl descriptor =
        new RemoteDescriptorImpl(Access.WRITE, true, 9, 10, LOCATION, HANDLE, HEX.parseHex("abcd"));
    assertThat(HEX.formatHex(descriptor.toBytes())).isEqualTo(DESCRIPTOR);
    assertThat(RemoteDescriptorImpl.parse(HEX.parseHex(DESCRIPTOR)))
        .usingRecursiveComparison()
        .isEqualTo(descriptor);
  }

  @Test
  void noteHasItsGoldenBytes() {
    ControlMessage control =
        new ControlMessage(
            ControlMessage.Kind.PARCEL,
            Status.NONE,
            7,
            LOCATION,
            List.of(HANDLE, HANDLE),
            new long[] {3, 0x49, 0x3c},
            HEX.parseHex("beef"));
    assertThat(HEX.formatHex(control.toBytes())).isEqualTo(CONTROL);
    assertThat(ControlMessage.parse(HEX.parseHex(CONTROL)))
        .usingRecursiveComparison()
        .isEqualTo(control);
    assertThat(Arrays.toString(ControlMessage.Kind.values()))
        .isEqualTo("[PUT_REQUEST, GET_REQUEST, COMPLETED, PARCEL, READ_REQUEST]");
    assertThat(Arrays.toString(Status.values()))
        .isEqualTo(
            "[NONE, COPIED, ATTACHED, MOVED, FAILED, REVOKED, NO_HANDLER, REFUSED, TOO_LARGE]");
    assertThat(Status.REVOKED.toBytes()).containsExactly(5, 0);
  }

  @Test
  void parcelWhoseAttachmentsDoNotFillTheirHandlesIsRefused() {
    String last = "3c00000000000000";
    List<String> wrong =
        List.of("3b00000000000000", "3d00000000000000", "ffffffffffffff7f", "ffffffffffffffff", "");

    for (String entry : wrong) {
      assertThatThrownBy(() -> ControlMessage.parse(HEX.parseHex(CONTROL.replace(last, entry))))
          .hasMessageContaining("do not fit");
    }
  }

  @Test
  void descriptorThatIsCutOrHasABitFlippedIsRefused() {
    byte[] whole = HEX.parseHex(DESCRIPTOR);
    for (int bit = 0; bit < 8 * whole.length; bit++) {
      byte[] flipped = whole.clone();
      flipped[bit / 8] ^= (byte) (1 << bit % 8);
      for (byte[] damaged : List.of(flipped, Arrays.copyOf(whole, bit / 8))) {
        assertThatThrownBy(() -> RemoteDescriptor.parse(damaged))
            .isInstanceOf(IllegalArgumentException.class);
      }
    }
  }
}
