package io.jfabric.tests.contract.memory;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Access;
import io.jfabric.Fabric;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import io.jfabric.unsafe.RawMemory;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ReadOnlyBufferException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.ObjLongConsumer;
import java.util.stream.Stream;

class SliceTest {
  private static final int SIZE = 64;

  /** One way to touch {@code width} bytes at an offset. */
  private record Touch(int width, boolean writes, ObjLongConsumer<Slice> call) {}

  private static final List<Touch> TOUCHES =
      List.of(
          new Touch(1, false, Slice::getByte),
          new Touch(2, false, Slice::getShort),
          new Touch(4, false, Slice::getInt),
          new Touch(8, false, Slice::getLong),
          new Touch(4, false, Slice::getFloat),
          new Touch(8, false, Slice::getDouble),
          new Touch(4, false, Slice::getIntAcquire),
          new Touch(8, false, Slice::getLongAcquire),
          new Touch(3, false, (slice, at) -> slice.getBytes(at, new byte[9], 1, 3)),
          new Touch(3, false, (slice, at) -> slice.getBytes(at, ByteBuffer.allocate(3))),
          new Touch(2, false, (slice, at) -> slice.getBooleans(at, new boolean[4], 1, 2)),
          new Touch(2, true, (slice, at) -> slice.putBooleans(at, new boolean[4], 1, 2)),
          new Touch(4, false, (slice, at) -> slice.getShorts(at, new short[4], 1, 2)),
          new Touch(4, true, (slice, at) -> slice.putShorts(at, new short[4], 1, 2)),
          new Touch(4, false, (slice, at) -> slice.getChars(at, new char[4], 1, 2)),
          new Touch(4, true, (slice, at) -> slice.putChars(at, new char[4], 1, 2)),
          new Touch(8, false, (slice, at) -> slice.getInts(at, new int[4], 1, 2)),
          new Touch(8, true, (slice, at) -> slice.putInts(at, new int[4], 1, 2)),
          new Touch(8, false, (slice, at) -> slice.getLongs(at, new long[4], 1, 1)),
          new Touch(8, true, (slice, at) -> slice.putLongs(at, new long[4], 1, 1)),
          new Touch(8, false, (slice, at) -> slice.getFloats(at, new float[4], 1, 2)),
          new Touch(8, true, (slice, at) -> slice.putFloats(at, new float[4], 1, 2)),
          new Touch(8, false, (slice, at) -> slice.getDoubles(at, new double[4], 1, 1)),
          new Touch(8, true, (slice, at) -> slice.putDoubles(at, new double[4], 1, 1)),
          new Touch(3, false, (slice, at) -> slice.slice(at, 3)),
          new Touch(1, true, (slice, at) -> slice.putByte(at, (byte) 0)),
          new Touch(2, true, (slice, at) -> slice.putShort(at, (short) 0)),
          new Touch(4, true, (slice, at) -> slice.putInt(at, 0)),
          new Touch(8, true, (slice, at) -> slice.putLong(at, 0)),
          new Touch(4, true, (slice, at) -> slice.putFloat(at, 0)),
          new Touch(8, true, (slice, at) -> slice.putDouble(at, 0)),
          new Touch(4, true, (slice, at) -> slice.putIntRelease(at, 0)),
          new Touch(8, true, (slice, at) -> slice.putLongRelease(at, 0)),
          new Touch(3, true, (slice, at) -> slice.putBytes(at, new byte[3])),
          new Touch(3, true, (slice, at) -> slice.putBytes(at, new byte[9], 1, 3)),
          new Touch(3, true, (slice, at) -> slice.putBytes(at, ByteBuffer.allocate(3))),
          new Touch(3, true, (slice, at) -> slice.putBytes(at, slice, 0, 3)),
          new Touch(3, true, (slice, at) -> slice.slice(at, 3).fill((byte) 0)));

  @OnTransports
  void everyKindOfRegionStoresLittleEndianValuesAtAnyOffset(Rig rig) throws IOException {
    ByteBuffer expected = ByteBuffer.allocate(48).order(LITTLE_ENDIAN);
    expected.put((byte) -1).putShort((short) -2).putInt(-3).putLong(-4).putFloat(5).putDouble(6);
    expected.putInt(36, 7).putLong(40, 8);

    for (Region region : everyKind(rig)) {
      Slice slice = region.slice(8, 48);
      slice.fill((byte) 0);
      slice.putByte(0, (byte) -1);
      slice.putShort(1, (short) -2);
      slice.putInt(3, -3);
      slice.putLong(7, -4);
      slice.putFloat(15, 5);
      slice.putDouble(19, 6);
      slice.putIntRelease(36, 7);
      slice.putLongRelease(40, 8);

      assertThat(slice.toByteArray()).isEqualTo(expected.array());
      assertThat(slice.asByteBuffer()).isEqualTo(expected.clear());
      assertThat(slice.asByteBuffer().getLong(7)).isEqualTo(-4);
      assertThat(List.<Number>of(region.getByte(8), region.getShort(9), region.getInt(11)))
          .containsExactly((byte) -1, (short) -2, -3);
      assertThat(List.<Number>of(region.getLong(15), region.getFloat(23), region.getDouble(27)))
          .containsExactly(-4L, 5f, 6d);
      assertThat(region.getIntAcquire(44)).isEqualTo(7);
      assertThat(region.getLongAcquire(48)).isEqualTo(8);
    }
  }

  @OnTransports(once = true)
  void arraysOfEveryTypeGoInAndOutLittleEndianAtAnyOffset(Rig rig) {
    ByteBuffer expected = ByteBuffer.allocate(59).order(LITTLE_ENDIAN).put((byte) 0);
    expected
        .put((byte) 1)
        .put((byte) 0)
        .putShort((short) -2)
        .putShort((short) 3)
        .putChar('a')
        .putChar('\u20ac');
    expected
        .putInt(-4)
        .putInt(5)
        .putLong(-6)
        .putLong(7)
        .putFloat(-8)
        .putFloat(9)
        .putDouble(-10)
        .putDouble(11);
    Region region = rig.newFabric().allocate(59);
    region.fill((byte) 0);
    boolean[] booleans = {true, true, false};
    short[] shorts = {1, -2, 3};
    char[] chars = {1, 'a', '\u20ac'};
    int[] ints = {1, -4, 5};
    long[] longs = {1, -6, 7};
    float[] floats = {1, -8, 9};
    double[] doubles = {1, -10, 11};

    region.putBooleans(1, booleans, 1, 2);
    region.putShorts(3, shorts, 1, 2);
    region.putChars(7, chars, 1, 2);
    region.putInts(11, ints, 1, 2);
    region.putLongs(19, longs, 1, 2);
    region.putFloats(35, floats, 1, 2);
    region.putDoubles(43, doubles, 1, 2);
    region.getBooleans(1, booleans, 0, 2);
    region.getShorts(3, shorts, 0, 2);
    region.getChars(7, chars, 0, 2);
    region.getInts(11, ints, 0, 2);
    region.getLongs(19, longs, 0, 2);
    region.getFloats(35, floats, 0, 2);
    region.getDoubles(43, doubles, 0, 2);

    assertThatIndexOutOfBoundsException().isThrownBy(() -> region.putInts(0, ints, 2, 2));
    assertThatIndexOutOfBoundsException().isThrownBy(() -> region.getLongs(0, longs, 0, -1));
    assertThat(region.toByteArray()).isEqualTo(expected.array());
    assertThat(booleans).containsExactly(true, false, false);
    assertThat(shorts).containsExactly(-2, 3, 3);
    assertThat(chars).containsExactly('a', '\u20ac', '\u20ac');
    assertThat(ints).containsExactly(-4, 5, 5);
    assertThat(longs).containsExactly(-6, 7, 7);
    assertThat(floats).containsExactly(-8, 9, 9);
    assertThat(doubles).containsExactly(-10, 11, 11);
  }

  @OnTransports(once = true)
  void noAccessLeavesItsSliceAndEachReachesTheLastByte(Rig rig) throws IOException {
    for (Region region : everyKind(rig)) {
      Slice middle = Pattern.fill(region, 1).slice(16, 16);
      for (Touch touch : TOUCHES) {
        for (long at :
            new long[] {-1, 17 - touch.width(), 1L << 32, Long.MAX_VALUE, Long.MIN_VALUE}) {
          assertThatIndexOutOfBoundsException().isThrownBy(() -> touch.call().accept(middle, at));
        }
      }
      assertThatIndexOutOfBoundsException().isThrownBy(() -> middle.slice(1, -1));
      assertThatIndexOutOfBoundsException().isThrownBy(() -> middle.slice(1, Long.MAX_VALUE));
      assertThatIndexOutOfBoundsException().isThrownBy(() -> middle.putBytes(0, new byte[4], 2, 3));
      assertThatIndexOutOfBoundsException().isThrownBy(() -> region.putBytes(0, middle, 1, 16));
      Pattern.assertHolds(region, 1);

      TOUCHES.forEach(touch -> touch.call().accept(middle, 16 - touch.width()));

      Pattern.assertHolds(region.slice(0, 24), 1);
      Pattern.assertHolds(region.slice(32, 32), 1, 32);
    }
  }

  @OnTransports(once = true)
  void everyAccessThrowsOnceTheRegionOrItsFabricIsClosed(Rig rig) throws IOException {
    List<Region> regions = everyKind(rig);
    List<Slice> slices = regions.stream().map(region -> region.slice(0, 16)).toList();
    Fabric other = rig.newFabric();
    Slice orphan = other.allocate(16);

    regions.forEach(Region::close);
    other.close();

    for (Slice slice : Stream.concat(slices.stream(), Stream.of(orphan)).toList()) {
      for (Touch touch : TOUCHES) {
        assertThatIllegalStateException()
            .isThrownBy(() -> touch.call().accept(slice, 0))
            .withMessageContaining("closed");
      }
      assertThatIllegalStateException().isThrownBy(slice::asByteBuffer);
      assertThatIllegalStateException().isThrownBy(slice::toByteArray);
      assertThatIllegalStateException().isThrownBy(() -> RawMemory.addressOf(slice));
    }
  }

  @OnTransports(once = true)
  void readOnlyRegionsRefuseEveryWrite(Rig rig) throws IOException {
    Fabric fabric = rig.newFabric();
    byte[] bytes = Pattern.bytes(SIZE, 1);
    Path file = Files.write(rig.newFolder().resolve("file"), bytes);
    ByteBuffer buffer = ByteBuffer.allocateDirect(SIZE).put(0, bytes).asReadOnlyBuffer();

    for (Region region : List.of(fabric.map(file, Access.READ), fabric.register(buffer))) {
      Slice slice = region.slice(8, 16);
      for (Touch touch : TOUCHES) {
        if (touch.writes()) {
          assertThatThrownBy(() -> touch.call().accept(slice, 0)).hasMessageContaining("read-only");
        } else {
          touch.call().accept(slice, 0);
        }
      }
      assertThatThrownBy(() -> slice.asByteBuffer().put(0, (byte) 0))
          .isInstanceOf(ReadOnlyBufferException.class);
      Pattern.assertHolds(region, 1);
    }
  }

  @OnTransports(once = true)
  void acquireAndReleaseNeedAnAlignedAddressNotAnAlignedOffset(Rig rig) {
    Slice odd = rig.newFabric().allocate(SIZE).slice(1, 32);

    odd.putLongRelease(7, 1);

    assertThat(odd.getIntAcquire(7)).isOne();
    assertThatIllegalArgumentException().isThrownBy(() -> odd.getLongAcquire(3));
    assertThatIllegalArgumentException().isThrownBy(() -> odd.putIntRelease(0, 1));
  }

  @OnTransports(once = true)
  void copiesMayOverlapAndAdvanceTheirBuffers(Rig rig) {
    Region region = Pattern.fill(rig.newFabric().allocate(10_000), 1);
    ByteBuffer buffer = ByteBuffer.allocateDirect(20).position(3).limit(13);

    region.putBytes(1, region, 0, 9_999);
    Pattern.assertHolds(region.slice(1, 9_999), 1);
    region.putBytes(0, region.slice(1, 9_999).asByteBuffer());
    Pattern.assertHolds(region.slice(0, 9_999), 1);
    region.getBytes(100, buffer);
    assertThat(buffer.position()).isEqualTo(13);
    region.putBytes(0, buffer.position(3));

    assertThat(buffer.hasRemaining()).isFalse();
    Pattern.assertHolds(region.slice(0, 10), 1, 100);
  }

  // A device would pin all five gibibytes of the sparse file.
  @OnTransports(once = true, only = "tcp")
  void accessesCrossEveryGibibyteMarkOfALargeRegion(Rig rig) throws IOException {
    long size = 5L << 30;
    Path path = rig.newFolder().resolve("sparse");
    try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
      file.setLength(size);
      Region region = rig.newFabric().map(path, Access.READ_WRITE);

      for (long mark = 1 << 30; mark < size; mark += 1 << 30) {
        Slice across = region.slice(mark - 50, 100);
        across.fill((byte) 7);
        Pattern.assertAll(across, (byte) 7);
        region.putBytes(mark - 50, Pattern.fill(region.slice(0, 100), mark), 0, 100);
        Pattern.assertHolds(across, mark);
        region.putLongs(mark - 11, new long[] {1, mark}, 0, 2);
        assertThat(region.getLong(mark - 3)).isEqualTo(mark);
        region.putLong(mark - 3, mark);

        file.seek(mark - 3);
        assertThat(Long.reverseBytes(file.readLong())).isEqualTo(mark);
        assertThat(across.asByteBuffer().getLong(47)).isEqualTo(mark);
      }
      ByteBuffer longest = region.slice((2L << 30) - 2, Integer.MAX_VALUE).asByteBuffer();
      assertThat(longest.getLong((1 << 30) - 1)).isEqualTo(3L << 30);
      assertThat(region.slice(size, 0).toByteArray()).isEmpty();
      assertThatThrownBy(region::asByteBuffer).hasMessageContaining("under 2 GiB");
    }
  }

  private static List<Region> everyKind(Rig rig) throws IOException {
    Fabric fabric = rig.newFabric();
    Path file = Files.write(rig.newFolder().resolve("file"), new byte[8 + SIZE]);
    Region lender = fabric.allocate(SIZE);
    return List.of(
        fabric.allocate(SIZE),
        fabric.register(ByteBuffer.allocateDirect(8 + SIZE).position(8)),
        fabric.map(file, Access.READ_WRITE, 8, SIZE),
        RawMemory.register(fabric, RawMemory.addressOf(lender), SIZE));
  }
}
