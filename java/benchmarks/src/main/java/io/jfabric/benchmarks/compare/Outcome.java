package io.jfabric.benchmarks.compare;

import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * One run of one row: a line of the results file.
 *
 * @param seconds how long the row took, with the starts and warm-ups that fell to it
 * @param findings none if jfabric's own side failed
 */
record Outcome(
    int version, String row, Conditions conditions, double seconds, List<Finding> findings) {
  static final int VERSION = 1;

  /**
   * jfabric's samples and then each rival's. Leaves out the turns that only some took, when the
   * machine may have had another speed.
   */
  List<Series> figures() {
    List<Series> all =
        Stream.concat(
                findings.stream().limit(1).map(Finding::subject),
                findings.stream()
                    .filter(finding -> finding.isComparison() && !finding.row().endsWith(Duel.TAIL))
                    .flatMap(finding -> Stream.ofNullable(finding.rival())))
            .toList();
    int turns = all.stream().mapToInt(series -> series.values().size()).min().orElse(0);
    return all.stream().map(series -> series.first(turns)).toList();
  }

  /** This run with only the findings of one name. */
  Outcome about(String name) {
    List<Finding> named = findings.stream().filter(finding -> finding.row().equals(name)).toList();
    return new Outcome(version, row, conditions, seconds, named);
  }

  /** The comparison with the faster set-up of C, which comes before the other. */
  Optional<Finding> besideC() {
    return beside("C");
  }

  /** The comparison with a rival's first set-up, such as "NIO" or "NIO, Unix socket". */
  Optional<Finding> beside(String rival) {
    return findings.stream()
        .filter(finding -> (finding.rivalLabel() + ",").startsWith(rival + ","))
        .findFirst()
        .filter(finding -> !finding.rivalFailed());
  }

  boolean isWhole() {
    return !findings.isEmpty() && findings.stream().noneMatch(Finding::rivalFailed);
  }
}
