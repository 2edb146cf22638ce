package io.jfabric.benchmarks.compare;

import java.util.List;
import java.util.Objects;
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

  /** jfabric's figures and then each rival's, as they are shown. */
  List<Series> figures() {
    return Stream.concat(
            findings.stream().limit(1).map(this::ours), comparisons().map(this::theirs))
        .toList();
  }

  /** Leaves out the turns that only some took, when the machine may have had another speed. */
  Series ours(Finding finding) {
    return finding.subject().first(commonTurns());
  }

  /**
   * The rival's samples, scaled so that jfabric's median over theirs is the finding's ratio. Their
   * own median may be from a turn in which the machine had another speed than in jfabric's.
   */
  Series theirs(Finding finding) {
    Series samples = Objects.requireNonNull(finding.rival()).first(commonTurns());
    return samples.isEmpty()
        ? samples
        : samples.withMedian(ours(finding).median() / finding.judged());
  }

  private int commonTurns() {
    return Stream.concat(
            findings.stream().limit(1).map(Finding::subject),
            comparisons().flatMap(finding -> Stream.ofNullable(finding.rival())))
        .mapToInt(series -> series.values().size())
        .min()
        .orElse(0);
  }

  private Stream<Finding> comparisons() {
    return findings.stream()
        .filter(finding -> !finding.row().endsWith(Duel.TAIL))
        .filter(finding -> finding.rival() != null && !finding.rivalFailed());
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
