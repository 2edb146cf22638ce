package io.jfabric.collectives.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Fabric;
import io.jfabric.Region;
import io.jfabric.collectives.ElementType;
import io.jfabric.collectives.Reduction;
import io.jfabric.collectives.internal.data.Shape;
import io.jfabric.testkit.MemoryNetwork;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The bytes between ranks. */
class FrameTest {
  private static final String GOLDEN =
      "02040504"
          + "06000000"
          + "0700000000000000"
          + "0800000000000000"
          + "0900000000000000"
          + "0a000000"
          + "0b000000"
          + "0c000000"
          + "0d000000"
          + "abcd";

  private final MemoryNetwork network = MemoryNetwork.create(1);
  private final Fabric fabric = network.builder().open();
  private final Region memory = fabric.allocate(100);

  @AfterEach
  void close() {
    fabric.close();
    network.close();
  }

  @Test
  void sharedStagingBufferHasItsGoldenBytes() {
    long ring = new Random().nextLong();
    SharedStagingBuffer.create(fabric, ring);
    Region written = SharedStagingBuffer.attach(fabric, ring);

    assertThat(SharedFile.path(SharedStagingBuffer.name(ring))).doesNotExist();
    assertThat(written.length()).isEqualTo(4096 + 4 * 131_072);
    assertThat(HexFormat.of().formatHex(written.slice(0, 8).toByteArray()))
        .isEqualTo("4a464753" + "02000000");
  }

  @Test
  void frameHasItsGoldenBytes() {
    Frame frame = new Frame().reset(Frame.Kind.OPEN, 7, 8);
    frame.flags = Frame.WAITS | Frame.ZERO_COPY;
    frame.slot = 4;
    frame.from = 6;
    frame.size = 9;
    frame.key = 11L << 32 | 10;
    frame.number = 12;
    frame.detail = 13;
    frame.outgoing = Shape.array(HexFormat.of().parseHex("abcd"));
    frame.write(memory, 0);

    assertThat(HexFormat.of().formatHex(memory.slice(0, 50).toByteArray())).isEqualTo(GOLDEN);
    assertThat(Arrays.toString(Frame.Kind.values()))
        .isEqualTo("[HELLO, BYE, DOORBELL, FREE, OPEN, READY, DATA, FAIL]");
    assertThat(Arrays.toString(Schedule.Call.values()))
        .isEqualTo(
            "[BROADCAST, BARRIER, ALLREDUCE, REDUCE, REDUCE_SCATTER, ALLGATHER, GATHER, SCATTER,"
                + " ALL_TO_ALL, SPLIT]");
    assertThat(Arrays.toString(ElementType.values()) + Arrays.toString(Reduction.values()))
        .isEqualTo("[INT, LONG, FLOAT, DOUBLE][SUM, MIN, MAX]");
  }

  @Test
  void damagedFrameIsReadAsItIsOrRefused() {
    Random random = new Random(1);
    int refused = 0;
    for (int round = 0; round < 20_000; round++) {
      byte[] bytes = Arrays.copyOf(HexFormat.of().parseHex(GOLDEN), 40 + random.nextInt(60));
      bytes[random.nextInt(bytes.length)] = (byte) random.nextInt();
      memory.putBytes(0, bytes);
      Frame frame = new Frame();
      if (frame.read(memory, 0, bytes.length)) {
        assertThat(Fault.read(frame).text()).doesNotContain("\u001b", "\n");
        frame.outgoing = Shape.array(frame.payload());
        memory.fill((byte) 0);
        frame.write(memory, 0);
        assertThat(memory.slice(0, bytes.length).toByteArray()).isEqualTo(bytes);
      } else {
        refused++;
      }
    }
    assertThat(refused).isBetween(1000, 19_000);
  }
}
