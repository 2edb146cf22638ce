package io.jfabric;

/** What a waiting thread does while its worker is idle. Immutable. */
public enum WaitStrategy {
  /** Polls without a pause: the lowest latency, for a core of its own. */
  SPIN,
  /** Polls, and offers its core to other threads in between. */
  YIELD,
  /**
   * Polls for {@link Option#WAIT_SPIN_TIME}, then sleeps until something happens. While other
   * threads need its core, it sleeps at once.
   */
  SLEEP
}
