package io.jfabric.collectives.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Fabric;
import io.jfabric.Region;
import io.jfabric.testkit.MemoryNetwork;
import java.util.HexFormat;
import java.util.concurrent.ThreadLocalRandom;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The golden bytes of the files that ranks on one host share. */
class SharedFileTest {
  private final MemoryNetwork network = MemoryNetwork.create(1);
  private final Fabric fabric = network.builder().open();
  private final long name = ThreadLocalRandom.current().nextLong();

  @AfterEach
  void tidyUp() {
    SharedFile.delete(name);

    fabric.close();
    network.close();
  }

  @Test
  void ringIsAsInVersion1() {
    Ring writer = Ring.create(fabric, name);
    Ring reader = Ring.attach(fabric, name);
    for (int frame = 0; frame < 2; frame++) {
      writer.memory.putBytes(writer.claim(3), new byte[] {1, 2, 3});
      writer.publish(3);
    }
    reader.consume();
    reader.setSleeping(true);

    assertThat(reader.memory.length()).isEqualTo(65_920);
    assertThat(hex(reader.memory, 0, 16)).isEqualTo("4a464747010000000100000000000000");
    assertThat(hex(reader.memory, 128, 8)).isEqualTo("0100000000000000");
    assertThat(hex(reader.memory, 256, 8)).isEqualTo("0100000000000000");
    assertThat(hex(reader.memory, 384, 11)).isEqualTo("0300010000000000010203");
    assertThat(hex(reader.memory, 2432, 11)).isEqualTo("0300020000000000010203");
  }

  private static String hex(Region memory, long at, int length) {
    return HexFormat.of().formatHex(memory.slice(at, length).toByteArray());
  }
}
