package io.jfabric.benchmarks.compare;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** {@code jfabric perf bcast} beside Open MPI's {@code MPI_Bcast}, on the same two processors. */
final class BroadcastRows {
  private BroadcastRows() {}

  static List<Row> all() {
    List<Row> rows = new ArrayList<>();
    for (String transport : List.of("ofi:tcp", "ucx:tcp", "ucx:shm")) {
      for (int ranks : List.of(2, 4)) {
        for (long size : List.of(8L, 1L << 20, 64L << 20)) {
          Workload workload = new Workload("bcast", transport, size);
          Duel row =
              new Duel(
                      workload.name().replace("bcast", "bcast-" + ranks),
                      workload,
                      JfabricPerf.kept(workload, "--ranks=" + ranks))
                  .against(
                      "Open MPI",
                      (lab, work) -> iterations -> openMpi(lab, work, ranks, iterations),
                      workload.isBandwidth() ? Target.atLeast(1.0) : Target.atMost(1.5));
          if (ranks == 2 && !workload.isSharedMemory()) {
            row.against("C, one message", BroadcastRows::oneMessage, null);
          }
          rows.add(row);
        }
      }
    }
    return rows;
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

  private static Contestant.Sample openMpi(Lab lab, Workload workload, int ranks, long iterations)
      throws IOException {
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
        List.of("" + lab.twins().resolve("mpi_twin"), "" + workload.size(), "" + iterations));
    try (Program mpi = lab.pinned(Lab.BOTH, Map.of(), command)) {
      return new Contestant.Sample(Double.parseDouble(mpi.await("^nanos (\\S+)").group(1)));
    }
  }
}
