package io.jfabric.internal.events;

import io.jfabric.WorkerStats;

/** A worker's running counts. */
public final class Counters {
  public long pending;
  public long done;
  public long failed;
  public long cancelled;
  public long retries;
  public long backPressure;
  public long peersLost;
  public long unhandledMessages;
  public long callbackFailures;

  record Snapshot(
      long submitted,
      long done,
      long failed,
      long cancelled,
      long pending,
      long quarantined,
      long retries,
      long backPressure,
      long endpoints,
      long peersLost,
      long unhandledMessages,
      long callbackFailures)
      implements WorkerStats {}

  public void add(Counters other) {
    pending += other.pending;
    done += other.done;
    failed += other.failed;
    cancelled += other.cancelled;
    retries += other.retries;
    backPressure += other.backPressure;
    peersLost += other.peersLost;
    unhandledMessages += other.unhandledMessages;
    callbackFailures += other.callbackFailures;
  }

  public WorkerStats snapshot(long quarantined, long endpoints) {
    return new Snapshot(
        pending + done + failed + cancelled,
        done,
        failed,
        cancelled,
        pending,
        quarantined,
        retries,
        backPressure,
        endpoints,
        peersLost,
        unhandledMessages,
        callbackFailures);
  }
}
