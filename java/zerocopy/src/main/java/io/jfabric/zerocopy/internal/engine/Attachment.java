package io.jfabric.zerocopy.internal.engine;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * Where one attachment of a parcel waits. Those that share a handle are a pack: they follow each
 * other in its memory, each at the next multiple of 8.
 *
 * @param handle its index among the parcel's handles
 */
record Attachment(int handle, long offset, long length) {
  static final int BYTES = Integer.BYTES + Long.BYTES;

  /** Where the attachment after so many bytes starts. */
  static long aligned(long end) {
    return (end + Long.BYTES - 1) & -Long.BYTES;
  }

  /** Reads a count and the attachments, which must fill their handles exactly. */
  static List<Attachment> readAll(ByteBuffer in, List<RemoteHandle> handles) {
    int count = in.remaining() < Integer.BYTES ? -1 : in.getInt();
    require(count >= handles.size() && count <= in.remaining() / BYTES);
    long[] ends = new long[handles.size()];
    List<Attachment> all = new ArrayList<>(count);
    while (all.size() < count) {
      int handle = in.getInt();
      long length = in.getLong();
      require(handle >= 0 && handle < ends.length);
      long offset = aligned(ends[handle]);
      require((offset | length) >= 0 && length <= handles.get(handle).length() - offset);
      ends[handle] = offset + length;
      all.add(new Attachment(handle, offset, length));
    }
    for (int handle = 0; handle < ends.length; handle++) {
      require(ends[handle] == handles.get(handle).length());
    }
    return all;
  }

  static void writeAll(ByteBuffer out, List<Attachment> all) {
    out.putInt(all.size());
    all.forEach(each -> out.putInt(each.handle).putLong(each.length));
  }

  private static void require(boolean sound) {
    if (!sound) {
      throw new IllegalArgumentException("It has attachments that do not fit its handles.");
    }
  }
}
