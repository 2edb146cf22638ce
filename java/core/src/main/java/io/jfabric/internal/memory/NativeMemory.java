package io.jfabric.internal.memory;

import io.jfabric.internal.support.LongMap;
import io.jfabric.spi.Host;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/**
 * Reads and writes by address, unchecked and little-endian. It is for memory that the engine has
 * retained, whose region may be closed already, and for what the library lends during a poll.
 */
public final class NativeMemory {
  /** A window starts at a multiple of this, and is nearly twice as long. */
  private static final int STRIDE = 1 << 30;

  private static final int LONGEST_COPY = STRIDE / 2;

  private final Host host;
  private final LongMap<ByteBuffer> windows = new LongMap<>();
  // The last two, since a copy out of the library's memory alternates between two.
  private @Nullable ByteBuffer latest;
  private long latestStart;
  private @Nullable ByteBuffer earlier;
  private long earlierStart;

  NativeMemory(Host host) {
    this.host = host;
  }

  public int getByte(long address) {
    return window(address).get(index(address)) & 0xff;
  }

  public int getShort(long address) {
    return window(address).getShort(index(address)) & 0xffff;
  }

  public int getInt(long address) {
    return window(address).getInt(index(address));
  }

  public long getLong(long address) {
    return window(address).getLong(index(address));
  }

  public void putInt(long address, int value) {
    window(address).putInt(index(address), value);
  }

  public void putLong(long address, long value) {
    window(address).putLong(index(address), value);
  }

  /** Reads 4 or 8 bytes in the machine's own order, and extends their sign. */
  public long getNative(long address, int width) {
    boolean little = ByteOrder.nativeOrder() == ByteOrder.LITTLE_ENDIAN;
    if (width == Long.BYTES) {
      return little ? getLong(address) : Long.reverseBytes(getLong(address));
    }
    return little ? getInt(address) : Integer.reverseBytes(getInt(address));
  }

  public void putNative(long address, int width, long value) {
    boolean little = ByteOrder.nativeOrder() == ByteOrder.LITTLE_ENDIAN;
    if (width == Long.BYTES) {
      putLong(address, little ? value : Long.reverseBytes(value));
    } else {
      putInt(address, little ? (int) value : Integer.reverseBytes((int) value));
    }
  }

  public void read(long address, byte[] target) {
    read(address, target, target.length);
  }

  public void read(long address, byte[] target, int length) {
    if (length > 0) {
      window(address).get(index(address), target, 0, length);
    }
  }

  /** Fills part of a buffer; at most 1 GiB. */
  public void read(long address, ByteBuffer target, int position, int length) {
    if (length > 0) {
      target.put(position, window(address), index(address), length);
    }
  }

  public void write(long address, byte[] source, int length) {
    window(address).put(index(address), source, 0, length);
  }

  /** Copies from part of a buffer; at most 1 GiB. */
  public void write(long address, ByteBuffer source, int position, int length) {
    window(address).put(index(address), source, position, length);
  }

  public void copy(long from, long to, long length) {
    if (length == Long.BYTES) {
      // A bulk copy takes longer than this to start.
      putLong(to, getLong(from));
      return;
    }
    for (long done = 0; done < length; done += LONGEST_COPY) {
      int part = (int) Math.min(LONGEST_COPY, length - done);
      window(to + done).put(index(to + done), window(from + done), index(from + done), part);
    }
  }

  private ByteBuffer window(long address) {
    long start = address - index(address);
    ByteBuffer window = start == latestStart ? latest : start == earlierStart ? earlier : null;
    return window != null ? window : find(start);
  }

  private ByteBuffer find(long start) {
    ByteBuffer window = windows.get(start);
    if (window == null) {
      window = host.window(start, Integer.MAX_VALUE).order(ByteOrder.LITTLE_ENDIAN);
      windows.put(start, window);
    }
    earlier = latest;
    earlierStart = latestStart;
    latest = window;
    latestStart = start;
    return window;
  }

  /** Windows start 8 bytes past their stride, since JNI refuses one at address 0. */
  private static int index(long address) {
    return (int) ((address - Long.BYTES) & (STRIDE - 1));
  }
}
