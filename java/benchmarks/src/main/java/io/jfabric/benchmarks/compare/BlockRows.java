package io.jfabric.benchmarks.compare;

import io.jfabric.benchmarks.blocks.BlockFetch;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A block server on a service, beside one on blocking sockets. */
final class BlockRows {
  private static final Target TCP =
      Target.atLeast(1).named("a block server's rate over blocking sockets', TCP");
  private static final Target ONE_HOST =
      Target.atLeast(2).named("a block server's rate over blocking sockets', shared memory");

  private BlockRows() {}

  static List<Row> all() {
    List<Row> rows = new ArrayList<>();
    for (String mix : List.of("small", "mixed")) {
      for (String transport : CoreRows.TRANSPORTS) {
        Workload workload = new Workload("blocks-rate", transport, 1 << 20);
        rows.add(
            new Duel("blocks-rate/" + transport + "/" + mix, workload, over(transport, mix))
                .allocating()
                .against(
                    "NIO",
                    Kept.asItIs(List.of(BlockFetch.class, mix), workload, over("nio", mix)),
                    workload.isSharedMemory() ? ONE_HOST : TCP));
      }
    }
    return rows;
  }

  private static Contestant.Entry over(String transport, String mix) {
    return (lab, workload) -> {
      String main = BlockFetch.class.getName();
      List<String> arguments = new ArrayList<>(List.of(transport, mix));
      Program server = lab.java(Lab.BOTH, Map.of(), main, arguments);
      arguments.add(server.await("^Listening on port (\\d+)").group(1));
      return new CountedRounds(lab, lab.java(Lab.BOTH, Map.of(), main, arguments), server);
    };
  }
}
