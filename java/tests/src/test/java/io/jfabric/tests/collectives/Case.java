package io.jfabric.tests.collectives;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Region;
import io.jfabric.collectives.Collective;
import io.jfabric.collectives.ElementType;
import io.jfabric.collectives.Group;
import io.jfabric.collectives.Layout;
import io.jfabric.collectives.Reduction;
import java.io.ByteArrayOutputStream;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * One call of a collective with seeded inputs. The seed also picks each rank's kinds of memory,
 * whether it blocks, and whether it works in place.
 *
 * @param count the elements of a block; if they vary, their mean
 */
record Case(Call call, int ranks, int count, boolean varies, long seed) implements Serializable {
  /** The order is that of mpi_reference.c. */
  enum Call {
    BROADCAST,
    ALLREDUCE,
    REDUCE,
    REDUCE_SCATTER,
    ALLGATHER,
    GATHER,
    SCATTER,
    ALL_TO_ALL
  }

  /** A call that has started, and the rank's result once it has completed. */
  record Started(Collective handle, Supplier<byte[]> result) {}

  /** Each collective at each count, with equal blocks and with varying ones. */
  static List<Case> all(int ranks, long seed, int... counts) {
    List<Case> all = new ArrayList<>();
    for (int count : counts) {
      for (Call call : Call.values()) {
        for (boolean varies : List.of(false, true)) {
          all.add(new Case(call, ranks, count, varies, seed * 1000 + all.size()));
        }
      }
    }
    return all;
  }

  ElementType type() {
    return ElementType.values()[random(-1, 0).nextInt(ElementType.values().length)];
  }

  /** Half are sums, whose order matters. */
  Reduction how() {
    return Reduction.values()[random(-2, 0).nextInt(4) % 3];
  }

  int root() {
    return random(-3, 0).nextInt(ranks);
  }

  /** The elements of a block. Only an all-to-all has other sizes for each sender. */
  int count(int from, int block) {
    SplittableRandom random = random(-4 - (call == Call.ALL_TO_ALL ? from : 0), block);
    return !varies ? count : random.nextInt(5) == 0 ? 0 : random.nextInt(2 * count + 1);
  }

  byte[] input(int rank) {
    int elements =
        switch (call) {
          case BROADCAST, ALLREDUCE, REDUCE -> count(0, 0);
          case ALLGATHER, GATHER -> count(0, rank);
          default -> IntStream.range(0, ranks).map(block -> count(rank, block)).sum();
        };
    ByteBuffer bytes = ByteBuffer.allocate(elements * type().bytes()).order(LITTLE_ENDIAN);
    SplittableRandom random = random(rank, 0);
    ElementType type = type();
    while (bytes.hasRemaining()) {
      switch (type) {
        // No sum overflows, since Open MPI does not say what then happens.
        case INT -> bytes.putInt(random.nextInt() >> 10);
        case LONG -> bytes.putLong(random.nextLong() >> 10);
        case FLOAT -> bytes.putFloat((float) random.nextDouble(-1, 1));
        case DOUBLE -> bytes.putDouble(random.nextDouble(-1, 1));
      }
    }
    return bytes.array();
  }

  /** A rank's result by the definition of the collective. */
  byte[] expected(int rank) {
    if (rank != root() && (call == Call.REDUCE || call == Call.GATHER)) {
      return new byte[0];
    }
    ByteArrayOutputStream joined = new ByteArrayOutputStream();
    switch (call) {
      case BROADCAST -> joined.writeBytes(input(root()));
      case ALLREDUCE, REDUCE -> joined.writeBytes(reduced());
      case REDUCE_SCATTER -> joined.writeBytes(block(reduced(), 0, rank));
      case SCATTER -> joined.writeBytes(block(input(root()), root(), rank));
      case ALLGATHER, GATHER ->
          IntStream.range(0, ranks).forEach(from -> joined.writeBytes(input(from)));
      case ALL_TO_ALL ->
          IntStream.range(0, ranks)
              .forEach(from -> joined.writeBytes(block(input(from), from, rank)));
    }
    return joined.toByteArray();
  }

  /** Floating-point sums agree within rounding, and all else in every bit. */
  void assertAgrees(byte[] got, byte[] expected) {
    assertThat(got.length).as("the size in %s", this).isEqualTo(expected.length);
    boolean reduces = call == Call.ALLREDUCE || call == Call.REDUCE || call == Call.REDUCE_SCATTER;
    ElementType type = type();
    if (!reduces || how() != Reduction.SUM || type == ElementType.INT || type == ElementType.LONG) {
      assertThat(Arrays.mismatch(got, expected))
          .as("the first difference in %s", this)
          .isEqualTo(-1);
      return;
    }
    ByteBuffer a = ByteBuffer.wrap(got).order(LITTLE_ENDIAN);
    ByteBuffer b = ByteBuffer.wrap(expected).order(LITTLE_ENDIAN);
    boolean single = type == ElementType.FLOAT;
    double worst = 0;
    while (a.hasRemaining()) {
      double error = single ? a.getFloat() - b.getFloat() : a.getDouble() - b.getDouble();
      worst = Math.max(worst, Math.abs(error));
    }
    // Each of the additions rounds a sum of at most the number of ranks.
    assertThat(worst)
        .as("the largest error in %s", this)
        .isLessThanOrEqualTo(ranks * (single ? Math.ulp((float) ranks) : Math.ulp((double) ranks)));
  }

  /** Takes this rank's part, and returns its result. */
  byte[] play(Group group) {
    Memories memories = new Memories(group);
    if (memories.random.nextBoolean()) {
      Started started = start(memories);
      started.handle.await();
      return started.result.get();
    }
    Layout in = memories.source;
    Layout out = memories.target;
    switch (call) {
      case BROADCAST -> group.broadcast(out, root());
      case ALLREDUCE -> group.allreduce(in, out, type(), how());
      case REDUCE -> group.reduce(in, out, type(), how(), root());
      case REDUCE_SCATTER -> group.reduceScatter(in, out, type(), how());
      case ALLGATHER -> group.allgather(in, out);
      case GATHER -> group.gather(in, out, root());
      case SCATTER -> group.scatter(in, out, root());
      case ALL_TO_ALL -> group.allToAll(in, out);
    }
    return memories.result();
  }

  Started start(Group group) {
    return start(new Memories(group));
  }

  private Started start(Memories memories) {
    Group group = memories.group;
    Layout in = memories.source;
    Layout out = memories.target;
    Collective handle =
        switch (call) {
          case BROADCAST -> group.startBroadcast(out, root());
          case ALLREDUCE -> group.startAllreduce(in, out, type(), how());
          case REDUCE -> group.startReduce(in, out, type(), how(), root());
          case REDUCE_SCATTER -> group.startReduceScatter(in, out, type(), how());
          case ALLGATHER -> group.startAllgather(in, out);
          case GATHER -> group.startGather(in, out, root());
          case SCATTER -> group.startScatter(in, out, root());
          case ALL_TO_ALL -> group.startAllToAll(in, out);
        };
    return new Started(handle, memories::result);
  }

  private SplittableRandom random(int first, int second) {
    return new SplittableRandom(new SplittableRandom(seed).nextLong() + 65_537L * first + second);
  }

  private long[] lengthsSentBy(int rank) {
    return IntStream.range(0, ranks).mapToLong(to -> bytes(rank, to)).toArray();
  }

  private int bytes(int from, int block) {
    return count(from, block) * type().bytes();
  }

  private byte[] block(byte[] all, int from, int block) {
    int start = IntStream.range(0, block).map(before -> bytes(from, before)).sum();
    return Arrays.copyOfRange(all, start, start + bytes(from, block));
  }

  private byte[] reduced() {
    ElementType type = type();
    Reduction how = how();
    ByteBuffer sum = ByteBuffer.wrap(input(0)).order(LITTLE_ENDIAN);
    for (int rank = 1; rank < ranks; rank++) {
      ByteBuffer next = ByteBuffer.wrap(input(rank)).order(LITTLE_ENDIAN);
      for (int at = 0; at < sum.limit(); at += type.bytes()) {
        switch (type) {
          case INT -> sum.putInt(at, (int) whole(how, sum.getInt(at), next.getInt(at)));
          case LONG -> sum.putLong(at, whole(how, sum.getLong(at), next.getLong(at)));
          case FLOAT -> sum.putFloat(at, (float) real(how, sum.getFloat(at), next.getFloat(at)));
          case DOUBLE -> sum.putDouble(at, real(how, sum.getDouble(at), next.getDouble(at)));
        }
      }
    }
    return sum.array();
  }

  private static long whole(Reduction how, long a, long b) {
    return how == Reduction.SUM ? a + b : how == Reduction.MIN ? Math.min(a, b) : Math.max(a, b);
  }

  private static double real(Reduction how, double a, double b) {
    return how == Reduction.SUM ? a + b : how == Reduction.MIN ? Math.min(a, b) : Math.max(a, b);
  }

  /** One rank's two layouts. */
  private final class Memories {
    final Group group;
    final SplittableRandom random;
    final Layout source;
    final Layout target;

    private final List<Region> regions = new ArrayList<>();
    private final Shapes in;
    private final Shapes out;
    private final int offset;

    Memories(Group group) {
      this.group = group;
      int me = group.rank();
      random = random(me, 1);
      in = Shapes.of(group.messenger(), type(), random.nextInt(4), input(me), regions);
      long[] arriving =
          IntStream.range(0, ranks)
              .mapToLong(from -> call == Call.ALL_TO_ALL ? bytes(from, me) : bytes(0, from))
              .toArray();
      boolean gathers = call == Call.ALLGATHER || call == Call.GATHER || call == Call.ALL_TO_ALL;
      boolean scatters = call == Call.SCATTER || call == Call.REDUCE_SCATTER;
      int length = gathers ? (int) Arrays.stream(arriving).sum() : bytes(0, scatters ? me : 0);
      boolean inPlace =
          call == Call.BROADCAST || (!gathers && call != Call.SCATTER && random.nextBoolean());
      out =
          inPlace
              ? in
              : Shapes.of(group.messenger(), type(), random.nextInt(4), new byte[length], regions);
      offset = inPlace && scatters ? (int) Arrays.stream(arriving, 0, me).sum() : 0;
      boolean divided = scatters || call == Call.ALL_TO_ALL;
      source = varies && divided ? in.layout().split(lengthsSentBy(me)) : in.layout();
      target =
          varies && gathers ? out.layout().split(arriving) : out.layout().slice(offset, length);
    }

    byte[] result() {
      byte[] all = out.content().get();
      // Made again, since the inputs of 1,024 ranks in one JVM would fill its heap.
      assertThat(in.equals(out) || Arrays.equals(in.content().get(), input(group.rank())))
          .as("whether %s has left its source alone", Case.this)
          .isTrue();
      regions.forEach(Region::close);
      boolean idle = group.rank() != root() && (call == Call.REDUCE || call == Call.GATHER);
      return Arrays.copyOfRange(all, offset, idle ? offset : offset + (int) target.length());
    }
  }
}
