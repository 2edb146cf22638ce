package io.jfabric.benchmarks.compare;

import io.jfabric.benchmarks.lists.ScatteredGets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A list of 1,000 scattered gets of 4 KiB beside as many single gets. */
final class ListRows {
  private static final int RANGES = 1000;
  private static final int SIZE = 4 << 10;

  private ListRows() {}

  static List<Row> all() {
    List<Row> rows = new ArrayList<>();
    for (String transport : CoreRows.TRANSPORTS) {
      Workload workload = new Workload("list-rate", transport, (long) RANGES * SIZE);
      rows.add(
          new Duel("list-rate/" + transport + "/1000x4K", workload, as(ScatteredGets.Mode.LIST))
              .against(
                  "single gets",
                  as(ScatteredGets.Mode.SINGLE),
                  workload.isSharedMemory() ? null : Target.atLeast(3)));
    }
    return rows;
  }

  private static Contestant.Entry as(ScatteredGets.Mode mode) {
    return (lab, workload) -> {
      String main = ScatteredGets.class.getName();
      List<String> arguments =
          new ArrayList<>(List.of(workload.transport(), "" + RANGES, "" + SIZE));
      Program owner = lab.java(Lab.RESPONDER, Map.of(), main, arguments);
      arguments.addAll(List.of(mode.name(), owner.await("^Listening on port (\\d+)").group(1)));
      return new CountedRounds(lab, lab.java(Lab.DRIVER, Map.of(), main, arguments), owner);
    };
  }
}
