package io.jfabric.collectives.internal.join;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.jfabric.internal.support.HostId;
import io.jfabric.messaging.internal.local.ProcessLocation;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;

/** Every rank's entry, kept as it came: a large group needs few of them. Immutable. */
public final class RankTable {
  /** The largest entry. */
  static final int MOST_ENTRY = 8 << 10;

  private static final int HOST = ProcessLocation.BYTES;
  private static final int RACK_LENGTH = HOST + Long.BYTES;
  private static final int RACK = RACK_LENGTH + 1;
  private static final int LONGEST_RACK = 255;

  private final ByteBuffer table;

  /** Where each entry starts; its length stands before it. */
  private final int[] starts;

  /**
   * Reads a table.
   *
   * @throws IllegalArgumentException if it is damaged
   */
  RankTable(byte[] bytes, int size) {
    table = ByteBuffer.wrap(bytes).order(LITTLE_ENDIAN);
    starts = new int[size];
    int at = 0;
    for (int rank = 0; rank < size; rank++) {
      int length = bytes.length - at < Integer.BYTES ? -1 : table.getInt(at);
      at += Integer.BYTES;
      if (length < 0 || length > bytes.length - at || !isEntry(bytes, at, length)) {
        throw new IllegalArgumentException("The entry of rank " + rank + " is damaged.");
      }
      starts[rank] = at;
      at += length;
    }
  }

  /** One rank's entry. An empty host stands for the location's own. */
  public static byte[] entry(ProcessLocation location, String host, String rack, byte[] address) {
    byte[] label = rack.getBytes(UTF_8);
    if (label.length > LONGEST_RACK) {
      throw new IllegalArgumentException("A rack's label has at most " + LONGEST_RACK + " bytes.");
    }
    ByteBuffer out = ByteBuffer.allocate(RACK + label.length + address.length).order(LITTLE_ENDIAN);
    location.write(out);
    out.putLong(host.isEmpty() ? location.host() : HostId.digest(host.getBytes(UTF_8)));
    return out.put((byte) label.length).put(label).put(address).array();
  }

  static boolean isEntry(byte[] bytes, int at, int length) {
    return length >= RACK && length - RACK >= Byte.toUnsignedInt(bytes[at + RACK_LENGTH]);
  }

  static byte[] table(List<byte[]> entries) {
    int size = entries.stream().mapToInt(entry -> Integer.BYTES + entry.length).sum();
    ByteBuffer out = ByteBuffer.allocate(size).order(LITTLE_ENDIAN);
    entries.forEach(entry -> out.putInt(entry.length).put(entry));
    return out.array();
  }

  /** The number of ranks. */
  public int size() {
    return starts.length;
  }

  /** Where a rank really runs. */
  public ProcessLocation location(int rank) {
    return ProcessLocation.read(
        table.slice(starts[rank], ProcessLocation.BYTES).order(LITTLE_ENDIAN));
  }

  /** Equal for ranks that count as one host. */
  public long host(int rank) {
    return table.getLong(starts[rank] + HOST);
  }

  /** A rank's rack. */
  public String rack(int rank) {
    return new String(table.array(), starts[rank] + RACK, rackLength(rank), UTF_8);
  }

  /** The address of a rank's messenger. */
  public byte[] address(int rank) {
    int start = starts[rank];
    int end = start + table.getInt(start - Integer.BYTES);
    return Arrays.copyOfRange(table.array(), start + RACK + rackLength(rank), end);
  }

  private int rackLength(int rank) {
    return Byte.toUnsignedInt(table.get(starts[rank] + RACK_LENGTH));
  }
}
