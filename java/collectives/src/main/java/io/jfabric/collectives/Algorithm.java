package io.jfabric.collectives;

/** How a broadcast moves its data down the tree. Immutable. */
public enum Algorithm {
  /** One of the others, by size; see {@link GroupOptions}. */
  AUTO,
  /** In one message, of at most 256 MiB. The root does not wait for the other ranks. */
  EAGER,
  /** In fragments, through shared memory within a host. The root is done when every rank is. */
  PIPELINE,
  /** In fragments, from each rank's own buffer. The root is done when every rank is. */
  ZERO_COPY
}
