package io.jfabric.collectives.internal.data;

import io.jfabric.Slice;
import io.jfabric.collectives.ElementType;
import io.jfabric.collectives.Reduction;
import org.jspecify.annotations.Nullable;

/**
 * One reduction of one type, for one thread. It copies both operands into two arrays that stay in
 * the cache: the JIT vectorizes a loop only if it sees the same index on both sides, since it could
 * otherwise not rule out an overlap.
 */
public final class Reducer {
  private static final int CHUNK = 8 << 10;

  /** The type of the elements. */
  public final ElementType type;

  /** How they are combined. */
  public final Reduction how;

  private final Object mine;
  private final Object theirs;

  private Reducer(ElementType type, Reduction how) {
    this.type = type;
    this.how = how;
    mine = newChunk(type);
    theirs = newChunk(type);
  }

  /** Makes each reducer when it is first needed. For one thread. */
  public static final class Cache {
    private static final int REDUCTIONS = Reduction.values().length;

    private final @Nullable Reducer[] all = new Reducer[ElementType.values().length * REDUCTIONS];

    /** An empty one. */
    public Cache() {}

    /** The one for a type and a reduction. */
    @SuppressWarnings("EnumOrdinal")
    public Reducer get(ElementType type, Reduction how) {
      int index = type.ordinal() * REDUCTIONS + how.ordinal();
      Reducer known = all[index];
      if (known == null) {
        known = new Reducer(type, how);
        all[index] = known;
      }
      return known;
    }
  }

  /**
   * Combines a range of the operand with bytes that have arrived, into that range of the result.
   *
   * @param twice whether another rank computes the same. Which of two NaNs survives depends on the
   *     order of the operands, so all NaNs are then made the same
   */
  public void reduce(
      Slice arrived, long at, Shape operand, Shape result, long from, long length, boolean twice) {
    for (long done = 0; done < length; done += CHUNK) {
      int bytes = (int) Math.min(CHUNK, length - done);
      Bytes.copy(arrived, at + done, theirs, 0, bytes);
      operand.copy(from + done, bytes, mine, 0, true);
      switch (type) {
        case INT -> combine((int[]) mine, (int[]) theirs, bytes / Integer.BYTES);
        case LONG -> combine((long[]) mine, (long[]) theirs, bytes / Long.BYTES);
        case FLOAT -> combine((float[]) mine, (float[]) theirs, bytes / Float.BYTES);
        case DOUBLE -> combine((double[]) mine, (double[]) theirs, bytes / Double.BYTES);
      }
      if (twice) {
        unifyNans(bytes);
      }
      result.copy(from + done, bytes, mine, 0, false);
    }
  }

  private static Object newChunk(ElementType type) {
    int count = CHUNK / type.bytes();
    return switch (type) {
      case INT -> new int[count];
      case LONG -> new long[count];
      case FLOAT -> new float[count];
      case DOUBLE -> new double[count];
    };
  }

  private void unifyNans(int bytes) {
    if (mine instanceof float[] floats) {
      for (int i = 0; i < bytes / Float.BYTES; i++) {
        floats[i] = Float.isNaN(floats[i]) ? Float.NaN : floats[i];
      }
    } else if (mine instanceof double[] doubles) {
      for (int i = 0; i < bytes / Double.BYTES; i++) {
        doubles[i] = Double.isNaN(doubles[i]) ? Double.NaN : doubles[i];
      }
    }
  }

  private void combine(int[] a, int[] b, int count) {
    if (how == Reduction.SUM) {
      for (int i = 0; i < count; i++) {
        a[i] += b[i];
      }
    } else if (how == Reduction.MIN) {
      for (int i = 0; i < count; i++) {
        a[i] = Math.min(a[i], b[i]);
      }
    } else {
      for (int i = 0; i < count; i++) {
        a[i] = Math.max(a[i], b[i]);
      }
    }
  }

  private void combine(long[] a, long[] b, int count) {
    if (how == Reduction.SUM) {
      for (int i = 0; i < count; i++) {
        a[i] += b[i];
      }
    } else if (how == Reduction.MIN) {
      for (int i = 0; i < count; i++) {
        a[i] = Math.min(a[i], b[i]);
      }
    } else {
      for (int i = 0; i < count; i++) {
        a[i] = Math.max(a[i], b[i]);
      }
    }
  }

  private void combine(float[] a, float[] b, int count) {
    if (how == Reduction.SUM) {
      for (int i = 0; i < count; i++) {
        a[i] += b[i];
      }
    } else if (how == Reduction.MIN) {
      for (int i = 0; i < count; i++) {
        a[i] = Math.min(a[i], b[i]);
      }
    } else {
      for (int i = 0; i < count; i++) {
        a[i] = Math.max(a[i], b[i]);
      }
    }
  }

  private void combine(double[] a, double[] b, int count) {
    if (how == Reduction.SUM) {
      for (int i = 0; i < count; i++) {
        a[i] += b[i];
      }
    } else if (how == Reduction.MIN) {
      for (int i = 0; i < count; i++) {
        a[i] = Math.min(a[i], b[i]);
      }
    } else {
      for (int i = 0; i < count; i++) {
        a[i] = Math.max(a[i], b[i]);
      }
    }
  }
}
