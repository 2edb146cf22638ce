package io.jfabric.messaging;

/**
 * Memory that peers may put to or get from while its messenger is polled. It borrows the memory
 * until {@link #revoke} has completed. Only the thread that owns the messenger may call it.
 */
public interface Window {
  /** What a peer passes to {@link Peer#put} and {@link Peer#get}: random, and never 0. */
  long key();

  /**
   * Refuses new operations, and is done when those that have begun have completed. Calling it again
   * gives the same operation.
   */
  Operation revoke();
}
