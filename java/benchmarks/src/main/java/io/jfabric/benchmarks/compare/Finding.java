package io.jfabric.benchmarks.compare;

import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One line of the report: jfabric's figure, beside a rival's if there is one. Both figures are
 * those of the median turn, so they were measured together and divide to the ratio.
 */
record Finding(
    String row, String unit, Series subject, @Nullable Series rival, @Nullable Target target) {
  double ours() {
    return subject.values().get(medianTurn());
  }

  /** Only for a finding that {@link #isComparison}. */
  double theirs() {
    return Objects.requireNonNull(rival).values().get(medianTurn());
  }

  /** What the target bounds: the ratio of the two figures, or jfabric's if it stands alone. */
  double judged() {
    return isComparison() ? ours() / theirs() : ours();
  }

  /** jfabric's samples, without the turns that it took only with other rivals. */
  Series compared() {
    return subject.first(judgedSeries().values().size());
  }

  boolean isComparison() {
    return rival != null && !rival.isEmpty();
  }

  boolean isRate() {
    return unit.endsWith("/s");
  }

  /** Whether the noise leaves it open on which side of the target the truth lies. */
  boolean isUndecided() {
    if (target == null || rivalFailed()) {
      return false;
    }
    List<Double> ends = judgedSeries().medianInterval();
    return target.isMetBy(ends.get(0)) != target.isMetBy(ends.get(1));
  }

  boolean rivalFailed() {
    return rival != null && rival.isEmpty();
  }

  String rivalLabel() {
    return rival == null ? "" : rival.label();
  }

  /** Of two middle turns, it is the one that is less favourable to jfabric. */
  private int medianTurn() {
    List<Double> judged = judgedSeries().values();
    Comparator<Integer> rising = Comparator.comparing(judged::get);
    List<Integer> bestFirst =
        IntStream.range(0, judged.size())
            .boxed()
            .sorted(isRate() ? rising.reversed() : rising)
            .toList();
    return bestFirst.get(bestFirst.size() / 2);
  }

  private Series judgedSeries() {
    return rival == null || rival.isEmpty() ? subject : subject.over(rival);
  }
}
