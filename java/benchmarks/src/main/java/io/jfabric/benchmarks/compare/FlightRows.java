package io.jfabric.benchmarks.compare;

import static io.jfabric.benchmarks.compare.Target.atLeast;
import static io.jfabric.benchmarks.compare.Target.atMost;

import io.jfabric.benchmarks.netty.BusyCore;
import io.jfabric.benchmarks.netty.FlightCalls;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Arrow Flight on the fabric's Netty transport, beside the same program on sockets. */
final class FlightRows {
  /** Arrow asks for it. */
  private static final List<String> FLAGS = List.of("--add-opens=java.base/java.nio=ALL-UNNAMED");

  private FlightRows() {}

  static List<Row> all() {
    List<Row> rows = new ArrayList<>();
    for (String transport : CoreRows.TRANSPORTS) {
      Workload get = new Workload("flight-rate", transport, 1 << 20);
      rows.add(duel(get, "epoll", "Flight, epoll", atLeast(get.isSharedMemory() ? 1.5 : 1)));
    }
    for (String transport : CoreRows.TRANSPORTS) {
      Workload call = new Workload("flight-busy-call", transport, 64);
      rows.add(duel(call, "nio", "Flight, NIO", atMost(1.1)));
    }
    return rows;
  }

  private static Duel duel(Workload workload, String sockets, String label, Target target) {
    Kept rival = Kept.asItIs(List.of(sockets, workload.test()), workload, over(sockets));
    return new Duel(workload.name(), workload, over(workload.transport()))
        .against(label, rival, target);
  }

  private static Contestant.Entry over(String transport) {
    return (lab, workload) -> {
      boolean pinned = workload.isRate();
      String main = FlightCalls.class.getName();
      List<String> arguments =
          new ArrayList<>(List.of(transport, workload.test(), "" + workload.size()));
      Program server =
          lab.java(pinned ? Lab.RESPONDER : Lab.BOTH, Map.of(), FLAGS, main, arguments);
      arguments.add(server.await("^Listening on port (\\d+)").group(1));
      Program client = lab.java(pinned ? Lab.DRIVER : Lab.BOTH, Map.of(), FLAGS, main, arguments);
      Contestant rounds = new CountedRounds(lab, client, server);
      return new Turns(rounds, pinned ? List.of() : busyCores(lab));
    };
  }

  private static List<Program> busyCores(Lab lab) throws IOException {
    String main = BusyCore.class.getName();
    return List.of(
        lab.java(Lab.DRIVER, Map.of(), main, List.of()),
        lab.java(Lab.RESPONDER, Map.of(), main, List.of()));
  }

  /**
   * A turn is several rounds, since one has too few time slices and collections. The other work
   * runs only during turns, so that the compilers have the cores for the warm-up.
   */
  private static final class Turns implements Contestant {
    private static final int ROUNDS = 5;

    private final Contestant rounds;
    private final List<Program> otherWork;
    private boolean warm;

    Turns(Contestant rounds, List<Program> otherWork) {
      this.rounds = rounds;
      this.otherWork = otherWork;
    }

    @Override
    public Sample sample(long iterations) throws IOException {
      if (!warm) {
        rounds.sample(iterations);
        warm = true;
      }
      switchOtherWork();
      try {
        // This one finds the count that fills a round.
        rounds.sample(iterations);
        double sum = 0;
        for (int round = 0; round < ROUNDS; round++) {
          sum += rounds.sample(iterations).nanos();
        }
        return new Sample(sum / ROUNDS);
      } finally {
        switchOtherWork();
      }
    }

    @Override
    public void close() {
      otherWork.forEach(Program::close);
      rounds.close();
    }

    private void switchOtherWork() throws IOException {
      for (Program program : otherWork) {
        program.tell(1);
        program.await("^nanos");
      }
    }
  }
}
