package io.jfabric.messaging.internal.engine;

import io.jfabric.messaging.TrafficStats;

/** The running counters of a rail or a peer. */
final class TrafficCounters {
  long bytesSent;
  long bytesReceived;
  long messagesSent;
  long messagesReceived;
  long fragments;
  long pieces;
  long retries;
  long stalls;
  long restarts;

  private record Snapshot(
      long bytesSent,
      long bytesReceived,
      long messagesSent,
      long messagesReceived,
      long fragments,
      long pieces,
      long retries,
      long stalls,
      long restarts)
      implements TrafficStats {}

  void sent(long bytes) {
    messagesSent++;
    bytesSent += bytes;
  }

  void received(long bytes) {
    messagesReceived++;
    bytesReceived += bytes;
  }

  @Override
  public String toString() {
    return snapshot().toString().replaceFirst("^\\w+\\[(.*)]$", "$1");
  }

  TrafficStats snapshot() {
    return new Snapshot(
        bytesSent,
        bytesReceived,
        messagesSent,
        messagesReceived,
        fragments,
        pieces,
        retries,
        stalls,
        restarts);
  }
}
