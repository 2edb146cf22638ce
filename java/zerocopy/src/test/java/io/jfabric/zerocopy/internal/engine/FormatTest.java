package io.jfabric.zerocopy.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Access;
import io.jfabric.zerocopy.RemoteDescriptor;
import io.jfabric.zerocopy.internal.local.Place;
import io.jfabric.zerocopy.internal.local.Spot;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The bytes that other releases must be able to read. */
class FormatTest {
  private static final HexFormat HEX = HexFormat.of();
  private static final Place PLACE = new Place(0x11, 0x22, 0x33);
  private static final Door DOOR = new Door(0x44, 0x55, new Spot(0x66, 0x77, 0x88));
  private static final String PLACE_BYTES = "1100000000000000" + "2200000000000000" + "33000000";
  private static final String DOOR_BYTES =
      "4400000000000000"
          + "5500000000000000"
          + "6600000000000000"
          + "7700000000000000"
          + "8800000000000000";
  private static final String DEED =
      "4a465a44"
          + "01"
          + "01"
          + "0100"
          + "0900000000000000"
          + "0a00000000000000"
          + PLACE_BYTES
          + DOOR_BYTES
          + "abcd"
          + "6009fb06";
  private static final String NOTE =
      "02"
          + "03"
          + "0000"
          + "02000000"
          + "0700000000000000"
          + PLACE_BYTES
          + DOOR_BYTES
          + DOOR_BYTES
          + "beef";

  @Test
  void descriptorHasItsGoldenBytes() {
    Deed deed = new Deed(Access.WRITE, true, 9, 10, PLACE, DOOR, HEX.parseHex("abcd"));
    assertThat(HEX.formatHex(deed.toBytes())).isEqualTo(DEED);
    assertThat(Deed.parse(HEX.parseHex(DEED))).usingRecursiveComparison().isEqualTo(deed);
  }

  @Test
  void noteHasItsGoldenBytes() {
    Note note =
        new Note(
            Note.Kind.PARCEL, Answer.NONE, 7, PLACE, List.of(DOOR, DOOR), HEX.parseHex("beef"));
    assertThat(HEX.formatHex(note.toBytes())).isEqualTo(NOTE);
    assertThat(HEX.formatHex(Note.parse(HEX.parseHex(NOTE)).toBytes())).isEqualTo(NOTE);
    assertThat(Arrays.toString(Note.Kind.values()))
        .isEqualTo("[PLEASE_PUT, PLEASE_GET, ENDED, PARCEL, PLEASE_READ]");
    assertThat(Arrays.toString(Answer.values()))
        .isEqualTo(
            "[NONE, COPIED, ATTACHED, MOVED, FAILED, REVOKED, NO_HANDLER, REFUSED, TOO_LARGE]");
    assertThat(Answer.REVOKED.toBytes()).containsExactly(5, 0);
  }

  @Test
  void descriptorThatIsCutOrHasABitFlippedIsRefused() {
    byte[] whole = HEX.parseHex(DEED);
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
