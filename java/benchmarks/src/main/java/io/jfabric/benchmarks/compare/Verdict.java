package io.jfabric.benchmarks.compare;

import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** How one row did against one target. */
record Verdict(String row, Target target, double value, boolean undecided) {
  /** Under one object in a thousand operations, which a timer or a deoptimization may make. */
  static final Target NO_ALLOCATION =
      Target.atMost(0.016).named("Java heap for an operation, in bytes");

  /** All that the findings of one row give. */
  static Stream<Verdict> all(List<Finding> findings) {
    return Stream.concat(
        findings.stream().flatMap(finding -> onSpeed(finding).stream()),
        findings.stream().limit(1).flatMap(finding -> onAllocation(finding).stream()));
  }

  static Optional<Verdict> onSpeed(Finding finding) {
    Target target = finding.target();
    if (target == null || finding.rivalFailed()) {
      return Optional.empty();
    }
    if (target.goal().isEmpty()) {
      String test = "`" + finding.row().replaceFirst("/.*", "") + "`";
      String measure = finding.isRate() ? "rate" : "time";
      target =
          target.named(
              finding.rival() == null
                  ? test + ", in " + finding.unit()
                  : test + ": " + measure + " over " + finding.rivalLabel());
    }
    return Optional.of(new Verdict(finding.row(), target, finding.judged(), finding.isUndecided()));
  }

  static Optional<Verdict> onAllocation(Finding finding) {
    return Optional.of(finding.subject())
        .filter(Series::hasAllocation)
        .map(series -> new Verdict(finding.row(), NO_ALLOCATION, series.medianAllocation(), false));
  }

  boolean isMet() {
    return target.isMetBy(value);
  }
}
