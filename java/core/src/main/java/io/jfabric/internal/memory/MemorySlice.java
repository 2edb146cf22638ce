package io.jfabric.internal.memory;

import io.jfabric.Access;
import io.jfabric.Endpoint;
import io.jfabric.Grant;
import io.jfabric.MemoryType;
import io.jfabric.Slice;
import io.jfabric.internal.text.Units;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.ReadOnlyBufferException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The one implementation of {@link Slice}. Any thread may call it; its lease owns the memory. */
public class MemorySlice implements Slice {
  private static final VarHandle INTS =
      MethodHandles.byteBufferViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
  private static final VarHandle LONGS =
      MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
  private static final int LONGEST_ARRAY = Integer.MAX_VALUE - 8;

  private final @Nullable Lease lease;
  private final boolean readOnly;

  // Only a transient view changes these. They are fields, so that the data path has no virtual
  // call.
  Windows windows;
  long position;
  long address;
  long length;

  MemorySlice(
      @Nullable Lease lease,
      Windows windows,
      long position,
      long address,
      long length,
      boolean readOnly) {
    this.lease = lease;
    this.windows = windows;
    this.position = position;
    this.address = address;
    this.length = length;
    this.readOnly = readOnly;
    // The bounds must be whole even for a thread that got this slice through a race.
    VarHandle.storeStoreFence();
  }

  /** All of a lease. */
  MemorySlice(Lease lease, boolean readOnly) {
    this(
        lease,
        lease.backing.storage.windows,
        lease.position,
        lease.backing.address + lease.position,
        lease.length,
        readOnly);
  }

  /** Refuses a slice that jfabric did not make. */
  public static MemorySlice of(Slice slice) {
    if (slice instanceof MemorySlice own) {
      return own;
    }
    throw new IllegalArgumentException(
        "Only a slice that a fabric made can be used here, not a "
            + Objects.requireNonNull(slice, "slice").getClass().getName()
            + ".");
  }

  /** The address at which the library knows byte 0. It checks nothing. */
  public final long address() {
    return address;
  }

  /**
   * The address at which Java reaches byte 0. It differs from {@link #address} where the library
   * made the mapping, and is the one that {@link Lease#neverReuse} keeps reserved.
   */
  public final long lastingAddress() {
    return windows.address + position;
  }

  @Override
  public final long length() {
    return length;
  }

  @Override
  public final MemoryType memoryType() {
    return lease == null ? MemoryType.HOST : lease.type();
  }

  @Override
  public final boolean isReadOnly() {
    return readOnly;
  }

  /** Whether it is a {@link TransientView}, which is not registered and has no lease. */
  public final boolean isTransient() {
    return lease == null;
  }

  /**
   * What keeps the memory.
   *
   * @throws IllegalArgumentException if it is transient
   */
  public final Lease lease() {
    if (lease == null) {
      throw new IllegalArgumentException(
          "An active message's bytes are only lent to its handler. Copy them into a region first.");
    }
    return lease;
  }

  /**
   * Checks that the slice is still usable and holds a range.
   *
   * @throws IllegalStateException if it is closed or has expired
   * @throws IndexOutOfBoundsException if the range does not lie in it
   */
  public final void checkRange(long offset, long length) {
    if (lease != null) {
      lease.checkOpen();
    } else {
      checkCurrent();
    }
    if ((offset | length) < 0 || length > this.length - offset) {
      throw outOfBounds(offset, length);
    }
  }

  /** The quick form of an operation's checks. If it is false, the full ones say why. */
  final boolean isUsable(MemoryManager manager, long offset, long length) {
    return lease != null && lease.isOpenIn(manager) && isIn(lease, offset, length);
  }

  /** Whether it is of this lease, and holds a range. */
  final boolean isIn(@Nullable Lease expected, long offset, long length) {
    return lease == expected && (offset | length) >= 0 && length <= this.length - offset;
  }

  @Override
  public MemorySlice slice(long offset, long length) {
    checkRange(offset, length);
    return new MemorySlice(lease, windows, position + offset, address + offset, length, readOnly);
  }

  @Override
  public final byte getByte(long offset) {
    long at = readable(offset, Byte.BYTES);
    return windows.at(at).get(Windows.index(at));
  }

  @Override
  public final void putByte(long offset, byte value) {
    long at = writable(offset, Byte.BYTES);
    windows.at(at).put(Windows.index(at), value);
  }

  @Override
  public final short getShort(long offset) {
    long at = readable(offset, Short.BYTES);
    return windows.at(at).getShort(Windows.index(at));
  }

  @Override
  public final void putShort(long offset, short value) {
    long at = writable(offset, Short.BYTES);
    windows.at(at).putShort(Windows.index(at), value);
  }

  @Override
  public final int getInt(long offset) {
    long at = readable(offset, Integer.BYTES);
    return windows.at(at).getInt(Windows.index(at));
  }

  @Override
  public final void putInt(long offset, int value) {
    long at = writable(offset, Integer.BYTES);
    windows.at(at).putInt(Windows.index(at), value);
  }

  @Override
  public final long getLong(long offset) {
    long at = readable(offset, Long.BYTES);
    return windows.at(at).getLong(Windows.index(at));
  }

  @Override
  public final void putLong(long offset, long value) {
    long at = writable(offset, Long.BYTES);
    windows.at(at).putLong(Windows.index(at), value);
  }

  @Override
  public final float getFloat(long offset) {
    long at = readable(offset, Float.BYTES);
    return windows.at(at).getFloat(Windows.index(at));
  }

  @Override
  public final void putFloat(long offset, float value) {
    long at = writable(offset, Float.BYTES);
    windows.at(at).putFloat(Windows.index(at), value);
  }

  @Override
  public final double getDouble(long offset) {
    long at = readable(offset, Double.BYTES);
    return windows.at(at).getDouble(Windows.index(at));
  }

  @Override
  public final void putDouble(long offset, double value) {
    long at = writable(offset, Double.BYTES);
    windows.at(at).putDouble(Windows.index(at), value);
  }

  @Override
  public final int getIntAcquire(long offset) {
    long at = aligned(readable(offset, Integer.BYTES), Integer.BYTES);
    ByteBuffer window = windows.at(at);
    try {
      return (int) INTS.getAcquire(window, Windows.index(at));
    } finally {
      Reference.reachabilityFence(window);
    }
  }

  @Override
  public final void putIntRelease(long offset, int value) {
    long at = aligned(writable(offset, Integer.BYTES), Integer.BYTES);
    ByteBuffer window = windows.at(at);
    try {
      INTS.setRelease(window, Windows.index(at), value);
    } finally {
      Reference.reachabilityFence(window);
    }
  }

  @Override
  public final long getLongAcquire(long offset) {
    long at = aligned(readable(offset, Long.BYTES), Long.BYTES);
    ByteBuffer window = windows.at(at);
    try {
      return (long) LONGS.getAcquire(window, Windows.index(at));
    } finally {
      Reference.reachabilityFence(window);
    }
  }

  @Override
  public final void putLongRelease(long offset, long value) {
    long at = aligned(writable(offset, Long.BYTES), Long.BYTES);
    ByteBuffer window = windows.at(at);
    try {
      LONGS.setRelease(window, Windows.index(at), value);
    } finally {
      Reference.reachabilityFence(window);
    }
  }

  @Override
  public final void getBytes(long offset, byte[] target, int targetOffset, int length) {
    long at = readable(offset, length);
    Objects.checkFromIndexSize(targetOffset, length, target.length);
    for (int done = 0, piece; done < length; done += piece, at += piece) {
      piece = piece(length - done);
      windows.at(at).get(Windows.index(at), target, targetOffset + done, piece);
    }
  }

  @Override
  public final void getBytes(long offset, ByteBuffer target) {
    int first = target.position();
    int length = target.remaining();
    long at = readable(offset, length);
    if (target.isReadOnly()) {
      throw new ReadOnlyBufferException();
    }
    for (int done = 0, piece; done < length; done += piece, at += piece) {
      piece = piece(length - done);
      target.put(first + done, windows.at(at), Windows.index(at), piece);
    }
    target.position(first + length);
  }

  @Override
  public final void putBytes(long offset, byte[] source) {
    putBytes(offset, source, 0, source.length);
  }

  @Override
  public final void putBytes(long offset, byte[] source, int sourceOffset, int length) {
    long at = writable(offset, length);
    Objects.checkFromIndexSize(sourceOffset, length, source.length);
    for (int done = 0, piece; done < length; done += piece, at += piece) {
      piece = piece(length - done);
      windows.at(at).put(Windows.index(at), source, sourceOffset + done, piece);
    }
  }

  @Override
  public final void putBytes(long offset, ByteBuffer source) {
    int first = source.position();
    int length = source.remaining();
    long at = writable(offset, length);
    for (int done = 0, piece; done < length; done += piece, at += piece) {
      piece = piece(length - done);
      windows.at(at).put(Windows.index(at), source, first + done, piece);
    }
    source.position(first + length);
  }

  @Override
  public final void putBytes(long offset, Slice source, long sourceOffset, long length) {
    MemorySlice other = of(source);
    long to = writable(offset, length);
    long from = other.readable(sourceOffset, length);
    // Each piece may overlap itself, but must not overwrite a piece that is still to be copied.
    boolean backwards = windows.address + to > other.windows.address + from;
    for (long done = 0; done < length; ) {
      int piece = piece(length - done);
      long skip = backwards ? length - done - piece : done;
      ByteBuffer read = other.windows.at(from + skip);
      windows.at(to + skip).put(Windows.index(to + skip), read, Windows.index(from + skip), piece);
      done += piece;
    }
  }

  @Override
  public final void getBooleans(long offset, boolean[] target, int first, int count) {
    copy(
        false,
        offset,
        1,
        target.length,
        first,
        count,
        (bytes, index, n) -> {
          for (int at = 0; at < n; at++) {
            target[index + at] = bytes.get(at) != 0;
          }
        });
  }

  @Override
  public final void putBooleans(long offset, boolean[] source, int first, int count) {
    copy(
        true,
        offset,
        1,
        source.length,
        first,
        count,
        (bytes, index, n) -> {
          for (int at = 0; at < n; at++) {
            bytes.put(at, (byte) (source[index + at] ? 1 : 0));
          }
        });
  }

  @Override
  public final void getShorts(long offset, short[] target, int first, int count) {
    copy(
        false,
        offset,
        Short.BYTES,
        target.length,
        first,
        count,
        (bytes, index, n) -> bytes.asShortBuffer().get(target, index, n));
  }

  @Override
  public final void putShorts(long offset, short[] source, int first, int count) {
    copy(
        true,
        offset,
        Short.BYTES,
        source.length,
        first,
        count,
        (bytes, index, n) -> bytes.asShortBuffer().put(source, index, n));
  }

  @Override
  public final void getChars(long offset, char[] target, int first, int count) {
    copy(
        false,
        offset,
        Character.BYTES,
        target.length,
        first,
        count,
        (bytes, index, n) -> bytes.asCharBuffer().get(target, index, n));
  }

  @Override
  public final void putChars(long offset, char[] source, int first, int count) {
    copy(
        true,
        offset,
        Character.BYTES,
        source.length,
        first,
        count,
        (bytes, index, n) -> bytes.asCharBuffer().put(source, index, n));
  }

  @Override
  public final void getInts(long offset, int[] target, int first, int count) {
    copy(
        false,
        offset,
        Integer.BYTES,
        target.length,
        first,
        count,
        (bytes, index, n) -> bytes.asIntBuffer().get(target, index, n));
  }

  @Override
  public final void putInts(long offset, int[] source, int first, int count) {
    copy(
        true,
        offset,
        Integer.BYTES,
        source.length,
        first,
        count,
        (bytes, index, n) -> bytes.asIntBuffer().put(source, index, n));
  }

  @Override
  public final void getLongs(long offset, long[] target, int first, int count) {
    copy(
        false,
        offset,
        Long.BYTES,
        target.length,
        first,
        count,
        (bytes, index, n) -> bytes.asLongBuffer().get(target, index, n));
  }

  @Override
  public final void putLongs(long offset, long[] source, int first, int count) {
    copy(
        true,
        offset,
        Long.BYTES,
        source.length,
        first,
        count,
        (bytes, index, n) -> bytes.asLongBuffer().put(source, index, n));
  }

  @Override
  public final void getFloats(long offset, float[] target, int first, int count) {
    copy(
        false,
        offset,
        Float.BYTES,
        target.length,
        first,
        count,
        (bytes, index, n) -> bytes.asFloatBuffer().get(target, index, n));
  }

  @Override
  public final void putFloats(long offset, float[] source, int first, int count) {
    copy(
        true,
        offset,
        Float.BYTES,
        source.length,
        first,
        count,
        (bytes, index, n) -> bytes.asFloatBuffer().put(source, index, n));
  }

  @Override
  public final void getDoubles(long offset, double[] target, int first, int count) {
    copy(
        false,
        offset,
        Double.BYTES,
        target.length,
        first,
        count,
        (bytes, index, n) -> bytes.asDoubleBuffer().get(target, index, n));
  }

  @Override
  public final void putDoubles(long offset, double[] source, int first, int count) {
    copy(
        true,
        offset,
        Double.BYTES,
        source.length,
        first,
        count,
        (bytes, index, n) -> bytes.asDoubleBuffer().put(source, index, n));
  }

  @Override
  public final void fill(byte value) {
    long eight = Byte.toUnsignedLong(value) * 0x0101010101010101L;
    for (long done = 0; done == 0 || done < length; done += Windows.STRIDE / 2) {
      int piece = piece(length - done);
      long at = writable(done, piece);
      ByteBuffer window = windows.at(at);
      int index = Windows.index(at);
      int end = index + piece;
      for (; index <= end - Long.BYTES; index += Long.BYTES) {
        window.putLong(index, eight);
      }
      for (; index < end; index++) {
        window.put(index, value);
      }
    }
  }

  @Override
  public final byte[] toByteArray() {
    byte[] bytes = new byte[wholeLength(LONGEST_ARRAY, "an array")];
    getBytes(0, bytes, 0, bytes.length);
    return bytes;
  }

  @Override
  public final ByteBuffer asByteBuffer() {
    int size = wholeLength(Integer.MAX_VALUE, "a ByteBuffer");
    ByteBuffer view;
    if (lease == null || size == 0) {
      // Nothing could keep a transient view's memory for as long as the buffer lives.
      view = ByteBuffer.allocateDirect(size);
      getBytes(0, view.duplicate());
    } else {
      lease.retain();
      try {
        view = lease.owner().views.cut(lease, position, size);
      } finally {
        lease.release();
      }
    }
    return (readOnly ? view.asReadOnlyBuffer() : view).order(ByteOrder.LITTLE_ENDIAN);
  }

  @Override
  public final Grant grant(Endpoint holder, Access access) {
    return GrantTarget.of(holder).grant(this, Objects.requireNonNull(access, "access"));
  }

  @Override
  public String toString() {
    return (this instanceof AutoCloseable ? "Region[" : "Slice[")
        + Units.size(length)
        + (memoryType() == MemoryType.HOST ? "" : ", " + memoryType())
        + (readOnly ? ", read-only" : "")
        + (lease != null && lease.isClosed() ? ", closed]" : "]");
  }

  /** Throws unless a slice without a lease may be used now. */
  void checkCurrent() {}

  /** Moves {@code count} elements between a buffer of just their size and an array. */
  private interface ArrayCopy {
    void move(ByteBuffer bytes, int index, int count);
  }

  private void copy(
      boolean in, long offset, int width, int arrayLength, int first, int count, ArrayCopy copy) {
    long size = (long) count * width;
    long at = in ? writable(offset, size) : readable(offset, size);
    Objects.checkFromIndexSize(first, count, arrayLength);
    for (long done = 0, piece; done < size; done += piece, at += piece) {
      piece = piece(size - done);
      ByteBuffer window = windows.at(at);
      try {
        ByteBuffer bytes =
            window.slice(Windows.index(at), (int) piece).order(ByteOrder.LITTLE_ENDIAN);
        copy.move(bytes, first + (int) (done / width), (int) piece / width);
      } finally {
        Reference.reachabilityFence(window);
      }
    }
  }

  private long readable(long offset, long length) {
    checkRange(offset, length);
    if (windows.buffers.length == 0) {
      throw new UnsupportedOperationException(
          "Java cannot read or write " + memoryType() + " memory. Use it in operations only.");
    }
    return position + offset;
  }

  private long writable(long offset, long length) {
    long at = readable(offset, length);
    if (readOnly) {
      throw new UnsupportedOperationException("The slice is read-only.");
    }
    return at;
  }

  private long aligned(long at, int size) {
    if (((windows.address + at) & (size - 1)) != 0) {
      throw new IllegalArgumentException(
          "Acquire and release need an address that is aligned to "
              + size
              + " bytes, and offset "
              + (at - position)
              + " of this slice is not.");
    }
    return at;
  }

  private int wholeLength(int most, String holder) {
    readable(0, 0);
    if (length > most) {
      throw new IllegalStateException(
          Units.size(length) + " do not fit in " + holder + ". Take a slice of under 2 GiB first.");
    }
    return (int) length;
  }

  private IndexOutOfBoundsException outOfBounds(long offset, long length) {
    return new IndexOutOfBoundsException(
        length + " bytes at offset " + offset + " do not lie in a slice of " + this.length + ".");
  }

  /** As much as is sure to lie in one window, with room to count past its end in an int. */
  private static int piece(long remaining) {
    return (int) Math.min(remaining, Windows.STRIDE / 2);
  }
}
