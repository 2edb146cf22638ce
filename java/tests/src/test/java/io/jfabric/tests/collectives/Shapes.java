package io.jfabric.tests.collectives;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.collectives.ElementType;
import io.jfabric.collectives.Layout;
import io.jfabric.messaging.Messenger;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** A layout of some kind over some bytes, and a way to read them back without it. */
record Shapes(Layout layout, Supplier<byte[]> content) {
  static final int KINDS = 11;
  static final int SIZE = 48_000;

  private static final byte GAP = 0x55;

  static Shapes of(Messenger pool, int kind, byte[] bytes) {
    ByteBuffer data = ByteBuffer.wrap(bytes.clone()).order(LITTLE_ENDIAN);
    switch (kind) {
      case 0 -> {
        return new Shapes(Layout.of(data.array()), data::array);
      }
      case 1 -> {
        short[] array = new short[bytes.length / Short.BYTES];
        data.asShortBuffer().get(array);
        return array(Layout.of(array), out -> out.asShortBuffer().put(array));
      }
      case 2 -> {
        int[] array = new int[bytes.length / Integer.BYTES];
        data.asIntBuffer().get(array);
        return array(Layout.of(array), out -> out.asIntBuffer().put(array));
      }
      case 3 -> {
        long[] array = new long[bytes.length / Long.BYTES];
        data.asLongBuffer().get(array);
        return array(Layout.of(array), out -> out.asLongBuffer().put(array));
      }
      case 4 -> {
        float[] array = new float[bytes.length / Float.BYTES];
        data.asFloatBuffer().get(array);
        return array(Layout.of(array), out -> out.asFloatBuffer().put(array));
      }
      case 5 -> {
        double[] array = new double[bytes.length / Double.BYTES];
        data.asDoubleBuffer().get(array);
        return array(Layout.of(array), out -> out.asDoubleBuffer().put(array));
      }
      default -> {
        return blocks(pool, kind, bytes);
      }
    }
  }

  /** An array of the type, a byte array, a slice or scattered blocks; it adds what is to close. */
  static Shapes of(Messenger pool, ElementType type, int kind, byte[] bytes, List<Region> regions) {
    if (kind < 2) {
      return of(pool, kind == 0 ? 0 : List.of(2, 3, 4, 5).get(type.ordinal()), bytes);
    }
    // The blocks cut elements in two.
    int block = kind == 2 ? bytes.length + 1 : 1021;
    Region memory = pool.allocate(2L * bytes.length + 3);
    regions.add(memory);
    List<Slice> parts = new ArrayList<>();
    for (int at = 0; at < bytes.length; at += block) {
      Slice part = memory.slice(3 + 2L * at, Math.min(block, bytes.length - at));
      part.putBytes(0, bytes, at, (int) part.length());
      parts.add(part);
    }
    Layout layout = Layout.of(parts);
    return new Shapes(
        layout,
        () -> {
          ByteBuffer out = ByteBuffer.allocate((int) layout.length());
          parts.forEach(part -> out.put(part.toByteArray()));
          return out.array();
        });
  }

  private static Shapes array(Layout layout, Consumer<ByteBuffer> writer) {
    return new Shapes(
        layout,
        () -> {
          ByteBuffer out = ByteBuffer.allocate((int) layout.length()).order(LITTLE_ENDIAN);
          writer.accept(out);
          return out.array();
        });
  }

  private static Shapes blocks(Messenger pool, int kind, byte[] bytes) {
    int length = List.of(SIZE, 15, 24_000, 750, 12_000).get(kind - 6);
    int count = SIZE / length;
    int stride = length + 3;
    boolean backwards = kind > 8;
    Region memory = pool.allocate(5 + (long) count * stride);
    memory.fill(GAP);
    long[] offsets = new long[count];
    Arrays.setAll(offsets, block -> 5 + (long) (backwards ? count - 1 - block : block) * stride);
    List<Slice> parts = Arrays.stream(offsets).mapToObj(at -> memory.slice(at, length)).toList();
    for (int block = 0; block < count; block++) {
      parts.get(block).putBytes(0, bytes, block * length, length);
    }
    Layout layout =
        switch (kind) {
          case 6 -> Layout.of(parts.get(0));
          case 7, 8 -> Layout.strided(memory, 5, count, length, stride);
          case 9 ->
              Layout.indexed(memory, offsets, Arrays.stream(offsets).map(at -> length).toArray());
          default -> Layout.of(parts);
        };
    return new Shapes(
        layout,
        () -> {
          ByteBuffer out = ByteBuffer.allocate(SIZE);
          parts.forEach(part -> out.put(part.toByteArray()));
          assertThat(Arrays.stream(offsets))
              .allMatch(at -> memory.getByte(at - 1) == GAP && memory.getByte(at + length) == GAP);
          return out.array();
        });
  }
}
