package io.jfabric.benchmarks.compare;

import static io.jfabric.benchmarks.compare.Target.atLeast;
import static io.jfabric.benchmarks.compare.Target.atMost;

import io.jfabric.benchmarks.growth.IdleWorkers;
import io.jfabric.benchmarks.instructions.Instructions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Every row of the benchmark, with its targets. */
final class Rows {
  private static final long MIB = 1 << 20;
  private static final List<String> TCP = List.of("ofi:tcp", "ucx:tcp");
  private static final List<String> FAST = CoreRows.TRANSPORTS;

  private Rows() {}

  /** The core's operations, their costs, its start and its growth. */
  static List<Row> core() {
    List<Row> rows = new ArrayList<>(CoreRows.all());
    rows.add(
        new CountRow(
            "instructions/ucx:shm/8",
            "count",
            Instructions.class,
            List.of("ucx:shm", "tag"),
            "^ *(\\d+)[ \\d]+Java$",
            KeyTargets.INSTRUCTIONS));
    for (String state : List.of("new", "used")) {
      rows.add(
          new CountRow(
              "idle-worker/" + CoreRows.DEFAULT_TRANSPORT + "/" + state,
              "MiB",
              IdleWorkers.class,
              List.of(CoreRows.DEFAULT_TRANSPORT, "lo"),
              "^" + state + " (\\S+)",
              KeyTargets.IDLE_WORKER));
    }
    FAST.forEach(transport -> rows.add(new StartRow(transport)));
    rows.addAll(GrowthRows.all());
    return rows;
  }

  static List<Row> all() {
    List<Row> rows = core();
    rows.addAll(ListRows.all());
    messenger(rows);
    rows.addAll(BlockRows.all());
    netty(rows);
    rows.addAll(FlightRows.all());
    rows.add(new ShuffleRow());
    rows.addAll(ObservabilityRows.all());
    idleEndpoints(rows);
    memory(rows);
    rows.addAll(CollectiveRows.all());
    return rows;
  }

  private static void messenger(List<Row> rows) {
    for (String transport : TCP) {
      Workload small = new Workload("messenger-rate", transport, 8);
      Workload single = new Workload("tag-rate", transport, 8);
      rows.add(
          new Duel(small.name(), small, JfabricPerf.with("--coalesce"))
              .against(
                  "C, tagged", (lab, unused) -> NativeTools.likeJfabric(lab, single), atLeast(10))
              .against("not coalesced", JfabricPerf.with(), null));
      for (long size : List.of(MIB, 16 * MIB)) {
        Workload tagged = new Workload("tag-rate", transport, size);
        Workload large = small.withSize(size);
        rows.add(
            new Duel(
                    large.name(),
                    large,
                    JfabricPerf.primed(large, 256 << 10, Duration.ofSeconds(10)))
                .allocating()
                .against(
                    "core, tagged",
                    JfabricPerf.primed(tagged, 4 << 10, Duration.ofSeconds(1)),
                    atLeast(0.95)));
      }
    }
  }

  private static void netty(List<Row> rows) {
    for (String transport : FAST) {
      boolean tcp = TCP.contains(transport);
      Target better = atMost(0.333);
      rows.add(
          besideSockets(
              new Workload("netty-latency", transport, 64),
              tcp ? atMost(1.2) : better,
              tcp ? null : better));
    }
    for (String transport : FAST) {
      rows.add(besideSockets(new Workload("netty-rate", transport, MIB), null, null));
    }
  }

  private static Duel besideSockets(
      Workload workload, @Nullable Target nio, @Nullable Target epoll) {
    return new Duel(workload.name(), workload, Netty.over(workload.transport()))
        .against("Netty, NIO", onSockets("nio", workload), nio)
        .against("Netty, epoll", onSockets("epoll", workload), epoll);
  }

  /** The same JVMs stand beside each transport. */
  private static Kept onSockets(String kind, Workload workload) {
    return Kept.asItIs(List.of(kind, workload.test(), workload.size()), workload, Netty.over(kind));
  }

  private static void idleEndpoints(List<Row> rows) {
    for (String transport : List.of("ofi:tcp", "ucx:tcp", "ucx:shm")) {
      Workload workload = new Workload("tag-latency", transport, 8);
      rows.add(
          new Duel(
                  "200-idle/" + transport + "/8",
                  workload,
                  JfabricPerf.with("--idle-endpoints=200"))
              .against("none idle", JfabricPerf.with(), atMost(1.10)));
    }
  }

  private static void memory(List<Row> rows) {
    for (String transport : List.of("ofi:tcp", "ofi:sockets", "ofi:shm", "ucx:tcp", "ucx:shm")) {
      rows.add(new RegisterRow(new Workload("register", transport, 16 << 10), atMost(0.2)));
    }
    // The logarithm of 10,000 is four times that of 10.
    rows.add(
        new JmhRow(
            "cache-hit/10000-entries",
            "RegistrationCacheBenchmark.hit",
            List.of("entries=10000"),
            List.of("entries=10"),
            atMost(4)));
    rows.add(
        new JmhRow(
            "pool/4K",
            "PoolBenchmark.closeAndAllocate",
            List.of("size=4096", "open=256"),
            null,
            atMost(100)));
  }
}
