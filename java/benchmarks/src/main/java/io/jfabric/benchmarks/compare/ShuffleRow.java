package io.jfabric.benchmarks.compare;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;

/** Spark with the plugin beside stock Spark. Three clusters are up at once, and take turns. */
final class ShuffleRow implements Row {
  private static final String STOCK = "stock";
  private static final String TCP = "ofi:tcp";
  private static final String SHARED = "ucx:shm";
  private static final List<String> CLUSTERS = List.of(STOCK, TCP, SHARED);
  private static final List<Work> WORKS =
      List.of(new Work("job", "job"), new Work("16K", "16384"), new Work("1M", "1048576"));

  /** The compilers share two cores with the work, and Spark gives them much to do. */
  private static final int WARM_UP_TURNS = 12;

  private static final Target TIME = Target.atMost(1).named("a shuffle's time over Spark's, TCP");
  private static final Target PROCESSOR =
      Target.atMost(1).named("a shuffle's processor time over Spark's, TCP");
  private static final Target FETCH =
      Target.atLeast(1.5).named("a shuffle's fetch rate over Spark's, shared memory");

  private record Work(String name, String command) {}

  /** One cluster's samples of one kind of work. */
  private record Samples(Series secondsPerGb, Series megabytesPerSecond, Series processorPerGb) {
    static Samples of(String cluster) {
      String label = cluster.equals(STOCK) ? "stock Spark" : "jfabric";
      return new Samples(new Series(label), new Series(label), new Series(label));
    }

    void add(MatchResult answer) {
      secondsPerGb.add(Double.parseDouble(answer.group(1)));
      megabytesPerSecond.add(1000 / Double.parseDouble(answer.group(1)));
      processorPerGb.add(Double.parseDouble(answer.group(2)));
    }
  }

  @Override
  public String name() {
    return "shuffle";
  }

  @Override
  public List<Finding> run(Lab lab) throws IOException {
    List<Program> drivers = new ArrayList<>();
    try {
      for (String cluster : CLUSTERS) {
        drivers.add(lab.pinned(Lab.BOTH, Map.of(), List.of("ci/spark/bench", cluster)));
        drivers.get(drivers.size() - 1).await("^Ready");
      }
      List<Finding> findings = new ArrayList<>();
      for (Work work : WORKS) {
        List<Samples> samples = measure(lab, drivers, work);
        for (int index = 1; index < CLUSTERS.size(); index++) {
          findings.addAll(compare(work, CLUSTERS.get(index), samples.get(index), samples.get(0)));
        }
      }
      return findings;
    } finally {
      drivers.forEach(Program::close);
    }
  }

  private static List<Samples> measure(Lab lab, List<Program> drivers, Work work)
      throws IOException {
    List<Samples> samples = CLUSTERS.stream().map(Samples::of).toList();
    for (int turn = lab.smoke() ? 0 : -WARM_UP_TURNS; turn < lab.samples(); turn++) {
      for (int index = 0; index < drivers.size(); index++) {
        drivers.get(index).tell(work.command);
        MatchResult answer = drivers.get(index).await("^seconds (\\S+) (\\S+)");
        if (turn >= 0) {
          samples.get(index).add(answer);
        }
      }
    }
    return samples;
  }

  private static List<Finding> compare(Work work, String transport, Samples ours, Samples stock) {
    boolean tcp = transport.equals(TCP);
    if (work.name.equals("job")) {
      return List.of(
          new Finding(
              "shuffle-time/" + transport,
              "s/GB",
              ours.secondsPerGb,
              stock.secondsPerGb,
              tcp ? TIME : null),
          new Finding(
              "shuffle-cpu/" + transport,
              "s/GB",
              ours.processorPerGb,
              stock.processorPerGb,
              tcp ? PROCESSOR : null));
    }
    String rest = "/" + transport + "/" + work.name;
    return List.of(
        new Finding(
            "fetch-rate" + rest,
            "MB/s",
            ours.megabytesPerSecond,
            stock.megabytesPerSecond,
            tcp ? null : FETCH),
        new Finding("fetch-cpu" + rest, "s/GB", ours.processorPerGb, stock.processorPerGb, null));
  }
}
