package io.jfabric.benchmarks.compare;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalDouble;

/** Contestants that say what they are told to, and a record of their turns. */
final class Scripted {
  static final Conditions CONDITIONS = new Conditions("a mock", "3 rounds", "abc123", "2000-01-02");

  final List<String> turns = new ArrayList<>();
  final Lab lab =
      new Lab(
          3, Duration.ofMinutes(1), List.of(0, 1), false, false, Path.of("."), null, new Pool());

  /** Its 99th percentile is twice its mean. It fails when it has no figure left. */
  Contestant.Entry contestant(String name, double allocated, double... nanos) {
    int[] next = {0};
    return (unused, workload) ->
        iterations -> {
          turns.add(name);
          if (next[0] == nanos.length) {
            throw new IOException(name + " has ended.");
          }
          double mean = nanos[next[0]++];
          return new Contestant.Sample(mean, OptionalDouble.of(allocated)).withTail(2 * mean);
        };
  }

  Outcome run(Row row) throws IOException {
    return outcome(row.name(), row.run(lab));
  }

  static Outcome outcome(String row, List<Finding> findings) {
    return new Outcome(Outcome.VERSION, row, CONDITIONS, 1.5, findings);
  }

  /** A row in which jfabric and C each gave one figure three times. */
  static Outcome besideC(String row, String unit, double ours, double theirs, Target target) {
    return outcome(
        row, List.of(new Finding(row, unit, thrice("jfabric", ours), thrice("C", theirs), target)));
  }

  private static Series thrice(String label, double value) {
    return new Series(label, List.of(value, value, value), List.of(), null);
  }
}
