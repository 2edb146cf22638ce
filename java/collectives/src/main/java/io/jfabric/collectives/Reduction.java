package io.jfabric.collectives;

/** How a reduction combines values. Immutable. */
public enum Reduction {
  /** Adds them; integers wrap round. */
  SUM,
  /** As {@link Math#min}. */
  MIN,
  /** As {@link Math#max}. */
  MAX
}
