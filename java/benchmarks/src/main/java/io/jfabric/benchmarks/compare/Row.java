package io.jfabric.benchmarks.compare;

import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** One comparison of the benchmark. */
interface Row {
  /** What filters match, and what its results are stored under. */
  String name();

  List<Finding> run(Lab lab) throws IOException;

  /** The row without the rivals that have no target, or nothing if none has. */
  default Optional<Row> targetsOnly() {
    return Optional.of(this);
  }

  /** Whether it has one of the {@link KeyTargets} of speed or size. */
  default boolean isKey() {
    return false;
  }

  /** Whether earlier findings under its name lack no rival that it has. */
  default boolean isCoveredBy(List<Finding> findings) {
    return true;
  }

  default List<Kept> kept() {
    return List.of();
  }
}
