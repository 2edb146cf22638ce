package io.jfabric.benchmarks.compare;

import io.jfabric.cli.shell.Figures;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The samples of one contestant in one row, in the order of their turns. Empty if it failed.
 *
 * @param profile of further rounds, if one was taken
 */
record Series(
    String label, List<Double> values, List<Double> allocations, @Nullable Profile profile) {
  private static final int DIGITS = 4;

  /** So many standard deviations to each side hold 90% of a normal distribution. */
  private static final double CONFIDENCE = 1.645;

  Series(String label) {
    this(label, new ArrayList<>(), new ArrayList<>(), null);
  }

  void add(double value) {
    values.add(Figures.round(value, DIGITS).doubleValue());
  }

  void addAllocation(double bytesPerOperation) {
    allocations.add(Figures.round(bytesPerOperation, DIGITS).doubleValue());
  }

  boolean isEmpty() {
    return values.isEmpty();
  }

  Series first(int turns) {
    return new Series(label, values.stream().limit(turns).toList(), allocations, profile);
  }

  Series with(Profile taken) {
    return new Series(label, values, allocations, taken);
  }

  /** The ratio in each turn that both took part in. */
  Series over(Series other) {
    Series ratios = new Series(label);
    for (int turn = 0; turn < Math.min(values.size(), other.values.size()); turn++) {
      ratios.values.add(values.get(turn) / other.values.get(turn));
    }
    return ratios;
  }

  double median() {
    return quantile(0.5);
  }

  double quantile(double share) {
    return quantile(values, share);
  }

  /** The distance between the quartiles, as a share of the median. */
  double spread() {
    return (quantile(0.75) - quantile(0.25)) / median();
  }

  /** The two samples between which the true median lies nine times in ten, by the sign test. */
  List<Double> medianInterval() {
    List<Double> sorted = values.stream().sorted().toList();
    int count = sorted.size();
    int outside = (int) Math.max(0, (count - CONFIDENCE * Math.sqrt(count)) / 2);
    return List.of(sorted.get(outside), sorted.get(count - 1 - outside));
  }

  boolean hasAllocation() {
    return !allocations.isEmpty();
  }

  double medianAllocation() {
    return quantile(allocations, 0.5);
  }

  private static double quantile(List<Double> samples, double share) {
    List<Double> sorted = samples.stream().sorted().toList();
    double position = share * (sorted.size() - 1);
    double below = sorted.get((int) Math.floor(position));
    return below + (sorted.get((int) Math.ceil(position)) - below) * (position % 1);
  }
}
