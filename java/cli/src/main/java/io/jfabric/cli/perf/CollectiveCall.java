package io.jfabric.cli.perf;

import io.jfabric.Region;
import io.jfabric.collectives.ElementType;
import io.jfabric.collectives.Group;
import io.jfabric.collectives.Layout;
import io.jfabric.collectives.Reduction;
import java.util.ArrayList;
import java.util.List;

/** One rank's buffers for a collective at one size, and the call. Reductions sum floats. */
final class CollectiveCall implements AutoCloseable {
  /** Small whole numbers add up exactly. */
  private static final int PERIOD = 1021;

  private final Group group;
  private final PerfTest test;
  private final long size;
  private final List<Region> regions = new ArrayList<>();
  private final Region source;
  private final Region result;
  private final Layout in;
  private final Layout out;

  /** The size is that of one rank's block. Arrays are not verified. */
  CollectiveCall(Group group, PerfTest test, long size, boolean arrays) {
    this.group = group;
    this.test = test;
    this.size = size;
    boolean inPlace = test == PerfTest.BCAST || test == PerfTest.ALLREDUCE;
    long sent = scatters() ? size * group.size() : size;
    long received = gathers() ? size * group.size() : size;
    try {
      source = allocate(arrays ? 0 : sent);
      result = inPlace ? source : allocate(arrays ? 0 : received);
      in = arrays ? array(sent) : Layout.of(source);
      out = inPlace ? in : arrays ? array(received) : Layout.of(result);
    } catch (RuntimeException | Error noRoom) {
      regions.forEach(Region::close);
      throw noRoom;
    }
  }

  void call(int root) {
    switch (test) {
      case BCAST -> group.broadcast(in, root);
      case ALLREDUCE -> group.allreduce(in, ElementType.FLOAT, Reduction.SUM);
      case REDUCE -> group.reduce(in, out, ElementType.FLOAT, Reduction.SUM, root);
      case REDUCE_SCATTER -> group.reduceScatter(in, out, ElementType.FLOAT, Reduction.SUM);
      case ALLGATHER -> group.allgather(in, out);
      case GATHER -> group.gather(in, out, root);
      case SCATTER -> group.scatter(in, out, root);
      case ALL_TO_ALL -> group.allToAll(in, out);
      default -> group.barrier();
    }
  }

  /** Calls with data that no other call, rank or block has, and checks the result. */
  void verify(int root, long call) {
    int me = group.rank();
    if (test.reduces()) {
      for (long at = 0; at < source.length(); at += Float.BYTES) {
        source.putFloat(at, term(call, at) + me);
      }
    } else {
      for (int block = 0; block < (scatters() ? group.size() : 1); block++) {
        TestData.write(source, block * size, size, message(call, me, block));
      }
    }
    call(root);
    if (me != root && (test == PerfTest.REDUCE || test == PerfTest.GATHER)) {
      return;
    }
    int mine = scatters() ? me : 0;
    if (test.reduces()) {
      int ranks = group.size();
      for (long at = 0; at < size; at += Float.BYTES) {
        if (result.getFloat(at) != ranks * term(call, mine * size + at) + ranks * (ranks - 1) / 2) {
          throw TestData.corrupt("sum " + call + " differs at byte " + at);
        }
      }
    } else {
      for (int block = 0; block < (gathers() ? group.size() : 1); block++) {
        TestData.check(result, block * size, size, message(call, gathers() ? block : root, mine));
      }
    }
  }

  @Override
  public void close() {
    regions.forEach(Region::close);
  }

  private boolean scatters() {
    return test == PerfTest.SCATTER
        || test == PerfTest.REDUCE_SCATTER
        || test == PerfTest.ALL_TO_ALL;
  }

  private boolean gathers() {
    return test == PerfTest.GATHER || test == PerfTest.ALLGATHER || test == PerfTest.ALL_TO_ALL;
  }

  private long message(long call, int from, int block) {
    return (call * group.size() + from) * group.size() + block;
  }

  private static int term(long call, long at) {
    return (int) ((call + at / Float.BYTES) % PERIOD);
  }

  private Region allocate(long bytes) {
    Region memory = group.messenger().allocate(bytes);
    regions.add(memory);
    memory.fill((byte) 0);
    return memory;
  }

  private static Layout array(long bytes) {
    return Layout.of(new float[Math.toIntExact((bytes + 3) / Float.BYTES)]).slice(0, bytes);
  }
}
