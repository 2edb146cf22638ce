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

  /** jfabric's samples and then each rival's, in the turns that all of them took. */
  List<Series> figures() {
    return everyone().map(this::comparable).toList();
  }

  /** Leaves out the turns that only some took, when the machine may have had another speed. */
  Series comparable(Series series) {
    return series.first(everyone().mapToInt(each -> each.values().size()).min().orElse(0));
  }

  private Stream<Series> everyone() {
    return Stream.concat(
            findings.stream().limit(1).map(Finding::subject),
            findings.stream()
                .filter(finding -> !finding.row().endsWith(Duel.TAIL))
                .flatMap(finding -> Stream.ofNullable(finding.rival())))
        .filter(series -> !series.isEmpty());
  }

  /** The comparison with the faster set-up of C, which comes before the other. */
  Optional<Finding> besideC() {
    return findings.stream()
        .filter(finding -> finding.rivalLabel().matches("C(, .*)?"))
        .findFirst()
        .filter(finding -> !finding.rivalFailed());
  }

  boolean isWhole() {
    return !findings.isEmpty() && findings.stream().noneMatch(Finding::rivalFailed);
  }
}
