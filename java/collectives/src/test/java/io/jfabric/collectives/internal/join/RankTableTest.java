package io.jfabric.collectives.internal.join;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.messaging.internal.local.ProcessLocation;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The bytes of the rendezvous. */
class RankTableTest {
  private static final HexFormat HEX = HexFormat.of();
  private static final String ENTRY =
      "1100000000000000" + "2200000000000000" + "33000000" + "1100000000000000" + "027231" + "abcd";

  @Test
  void rendezvousHasItsGoldenBytes() {
    byte[] entry =
        RankTable.entry(new ProcessLocation(0x11, 0x22, 0x33), "", "r1", HEX.parseHex("abcd"));
    assertThat(HEX.formatHex(Rendezvous.request(new JoinSpec(2, 3, "a:1"), 1000, entry)))
        .isEqualTo(
            "4a464751"
                + "01000000" // The first release's layout, and so its version.
                + "03000000"
                + "02000000"
                + "e803000000000000"
                + "21000000"
                + ENTRY);
    assertThat(HEX.formatHex(Rendezvous.reply(Rendezvous.TABLE, RankTable.table(List.of(entry)))))
        .isEqualTo("4a464752" + "0100" + "0000" + "25000000" + "21000000" + ENTRY);

    RankTable rankTable = new RankTable(HEX.parseHex(("21000000" + ENTRY).repeat(2)), 2);
    assertThat(rankTable.location(1)).isEqualTo(new ProcessLocation(0x11, 0x22, 0x33));
    assertThat(rankTable.rack(1)).isEqualTo("r1");
    assertThat(rankTable.address(1)).asHexString().isEqualTo("ABCD");
  }
}
