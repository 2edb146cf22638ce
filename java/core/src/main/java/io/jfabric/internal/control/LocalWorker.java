package io.jfabric.internal.control;

import io.jfabric.internal.format.WorkerAddress;

/** What a handshake needs of a worker, which may be busy. Thread-safe. */
public interface LocalWorker {
  /** The worker's address. */
  WorkerAddress address();

  /** Whether its data travels on a loopback address, which would lead another host to itself. */
  default boolean isOnLoopback() {
    return false;
  }

  /** Whether it can take another endpoint. */
  boolean hasRoom();

  /** Takes the place of the next connection among those to a worker. */
  int nextOrdinal(long peerWorkerId);
}
