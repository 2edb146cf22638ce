package io.jfabric.benchmarks.compare;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The collectives of {@code jfabric perf} beside Open MPI's, on the same two processors. */
final class CollectiveRows {
  private static final long MIB = 1 << 20;

  private CollectiveRows() {}

  static List<Row> all() {
    List<Row> rows = new ArrayList<>();
    for (String transport : List.of("ofi:tcp", "ucx:tcp", "ucx:shm")) {
      for (int ranks : List.of(2, 4)) {
        for (long size : List.of(8L, MIB, 64 * MIB)) {
          rows.add(row(new Workload("bcast", transport, size), ranks, Target.atLeast(1)));
          rows.add(row(new Workload("allreduce", transport, size), ranks, Target.atMost(1)));
        }
        rows.add(row(new Workload("all-to-all", transport, 8 * MIB), ranks, Target.atMost(1.1)));
        if (transport.equals(ranks == 2 ? "ucx:shm" : "ofi:tcp")) {
          for (String test :
              List.of("reduce", "reduce-scatter", "allgather", "gather", "scatter")) {
            rows.add(row(new Workload(test, transport, MIB), ranks, null));
          }
        }
      }
    }
    return rows;
  }

  private static Row row(Workload workload, int ranks, @Nullable Target large) {
    String test = workload.test();
    Duel row =
        new Duel(
                workload.name().replace(test, test + "-" + ranks),
                workload,
                JfabricPerf.group(workload, ranks))
            .against(
                "Open MPI",
                (lab, work) -> openMpi(lab, work, ranks),
                workload.size() < MIB
                    ? Target.atMost(1.3).named("8-byte " + test + ", time over Open MPI")
                    : large);
    if (test.equals("bcast") && ranks == 2 && !workload.isSharedMemory()) {
      row.against("C, one message", CollectiveRows::oneMessage, null);
    }
    return row;
  }

  /** The least that a broadcast between two ranks can take on the library: half a round trip. */
  private static Contestant oneMessage(Lab lab, Workload broadcast) {
    Contestant roundTrips =
        NativeTools.likeJfabric(
            lab, new Workload("tag-latency", broadcast.transport(), broadcast.size()));
    return new Contestant() {
      @Override
      public Sample sample(long iterations) throws IOException {
        return new Sample(roundTrips.sample(iterations).nanos() / 2);
      }

      @Override
      public void close() {
        roundTrips.close();
      }
    };
  }

  /** Both sides spin while each rank has a processor, and else yield when they are idle. */
  private static Contestant openMpi(Lab lab, Workload workload, int ranks) throws IOException {
    List<String> command = new ArrayList<>(List.of("mpirun", "-n", "" + ranks));
    command.addAll(List.of("--allow-run-as-root", "--oversubscribe", "--bind-to", "none"));
    Map.of(
            "pml", "ob1",
            "btl", workload.isSharedMemory() ? "self,vader" : "self,tcp",
            "btl_tcp_if_include", "lo",
            "oob_tcp_if_include", "lo",
            "mpi_yield_when_idle", ranks > lab.cpus().size() ? "1" : "0")
        .forEach((name, value) -> command.addAll(List.of("--mca", name, value)));
    command.addAll(
        List.of("" + lab.twins().resolve("mpi_twin"), workload.test(), "" + workload.size()));
    Program mpi = lab.pinned(Lab.BOTH, Map.of(), command);
    return new Contestant() {
      @Override
      public Sample sample(long iterations) throws IOException {
        mpi.tell(iterations);
        return new Sample(Double.parseDouble(mpi.await("^nanos (\\S+)").group(1)));
      }

      @Override
      public void close() {
        mpi.close();
      }
    };
  }
}
