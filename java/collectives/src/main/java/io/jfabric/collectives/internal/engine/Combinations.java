package io.jfabric.collectives.internal.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.jfabric.collectives.GroupException;
import io.jfabric.collectives.Reduction;
import io.jfabric.internal.text.Units;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;

/** The barrier, allgather and allreduce, each as a {@link Combination}. */
final class Combinations {
  private static final int BARRIER = 0;
  private static final int GATHER = 1;

  /** An element's type; its code and a reduction's make a combination's. */
  enum Element {
    INT(0x10, Integer.BYTES),
    LONG(0x20, Long.BYTES),
    FLOAT(0x30, Float.BYTES),
    DOUBLE(0x40, Double.BYTES);

    final int code;
    final int width;

    Element(int code, int width) {
      this.code = code;
      this.width = width;
    }
  }

  private final GroupImpl group;

  Combinations(GroupImpl group) {
    this.group = group;
  }

  Combination barrier() {
    return new Combination(group, BARRIER, new byte[0], (mine, theirs) -> mine);
  }

  /** Each rank's bytes follow its number and their length. */
  List<byte[]> allgather(byte[] mine) {
    byte[] own = ownPart(2L * Integer.BYTES + mine.length);
    view(own).putInt(group.rank()).putInt(mine.length).put(mine);
    ByteBuffer all =
        run(
            GATHER,
            own,
            (a, b) -> ByteBuffer.wrap(room((long) a.length + b.length)).put(a).put(b).array());
    byte[][] byRank = new byte[group.size()][];
    for (int each = 0; each < byRank.length; each++) {
      requireSound(all.remaining() >= 2 * Integer.BYTES);
      int rank = all.getInt();
      int length = all.getInt();
      requireSound(rank >= 0 && rank < byRank.length && byRank[rank] == null);
      requireSound(length >= 0 && length <= all.remaining());
      byRank[rank] = new byte[length];
      all.get(byRank[rank]);
    }
    requireSound(!all.hasRemaining() && Arrays.equals(byRank[group.rank()], mine));
    return List.of(byRank);
  }

  /** Every rank's elements, which the packer writes, reduced. */
  ByteBuffer reduce(Element type, int count, Reduction how, Consumer<ByteBuffer> packer) {
    byte[] mine = ownPart((long) count * type.width);
    packer.accept(view(mine));
    int code =
        switch (how) {
          case SUM -> 0;
          case MIN -> 1;
          case MAX -> 2;
        };
    ByteBuffer result =
        run(type.code + code, mine, (a, b) -> a.length == b.length ? merge(type, how, a, b) : null);
    requireSound(result.remaining() == mine.length);
    return result;
  }

  private byte[] ownPart(long bytes) {
    try {
      return room(bytes);
    } catch (OutOfMemoryError full) {
      group.forfeit(full);
      throw full;
    }
  }

  private ByteBuffer run(int code, byte[] mine, Combination.Merger merger) {
    Combination combination = new Combination(group, code, mine, merger);
    group.finish(group.submit(combination));
    return view(combination.value());
  }

  private static byte[] merge(Element type, Reduction how, byte[] mine, byte[] theirs) {
    ByteBuffer a = view(mine);
    ByteBuffer b = view(theirs);
    for (int at = 0; at < mine.length; at += type.width) {
      switch (type) {
        case INT -> a.putInt(at, (int) whole(how, a.getInt(at), b.getInt(at)));
        case LONG -> a.putLong(at, whole(how, a.getLong(at), b.getLong(at)));
        case FLOAT -> a.putFloat(at, (float) real(how, a.getFloat(at), b.getFloat(at)));
        case DOUBLE -> a.putDouble(at, real(how, a.getDouble(at), b.getDouble(at)));
      }
    }
    return mine;
  }

  private static long whole(Reduction how, long a, long b) {
    return switch (how) {
      case SUM -> a + b;
      case MIN -> Math.min(a, b);
      case MAX -> Math.max(a, b);
    };
  }

  private static double real(Reduction how, double a, double b) {
    return switch (how) {
      case SUM -> a + b;
      case MIN -> Math.min(a, b);
      case MAX -> Math.max(a, b);
    };
  }

  private static void requireSound(boolean result) {
    if (!result) {
      throw new GroupException(
          "The result from rank 0 is damaged. Run the same release on every rank.", 0);
    }
  }

  private static ByteBuffer view(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(LITTLE_ENDIAN);
  }

  private static byte[] room(long bytes) {
    if (bytes > Frame.MOST_PAYLOAD) {
      throw new IllegalArgumentException(
          "Allgather and allreduce take up to 256 MiB, not " + Units.size(bytes) + ".");
    }
    return new byte[(int) bytes];
  }
}
