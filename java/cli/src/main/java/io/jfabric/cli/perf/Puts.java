package io.jfabric.cli.perf;

import io.jfabric.RemoteRegion;
import io.jfabric.Request;

/** Puts. A flush follows each one of a latency test, and the last one of a rate test. */
final class Puts extends OneSided {
  private final Request[] puts;
  private final Request flush;
  private final boolean batched;
  private final int together;
  private final Burst batch;
  private int slot;

  Puts(Link link, Plan plan) {
    super(link, plan);
    puts = link.newRequests(window);
    flush = link.worker.newRequest();
    batched = plan.batched();
    together = plan.burst();
    batch = new Burst(link, this::tryPutNext);
  }

  @Override
  void operate(RemoteRegion target, long count, Laps laps) {
    if (timesEach && !verify) {
      oneAtATime(target, count, laps);
      return;
    }
    long burst = verify ? window : count;
    for (long done = 0; done < count; done += burst) {
      long operations = Math.min(burst, count - done);
      if (verify) {
        writeData((int) operations);
      }
      put(operations);
      while (!link.peer.tryFlush(flush)) {
        link.progress();
      }
      if (timesEach && done > 0) {
        laps.lap();
      }
      link.finish(flush);
      link.finishAll(puts);
      if (verify) {
        askTarget((int) operations);
      }
    }
  }

  @Override
  void assist(int operations) {
    checkData(operations);
  }

  /** The loops of a window would cost as much as a put to shared memory. */
  private void oneAtATime(RemoteRegion target, long count, Laps laps) {
    Request put = puts[0];
    for (long done = 0; done < count; done++) {
      while (!link.peer.tryPut(put, memory, 0, size, target, 0)) {
        link.progress();
      }
      while (!link.peer.tryFlush(flush)) {
        link.progress();
      }
      if (done > 0) {
        laps.lap();
      }
      link.finish(flush);
      link.finish(put);
    }
  }

  private void put(long operations) {
    slot = 0;
    for (long done = 0; done < operations; done += together) {
      if (batched) {
        int count = (int) Math.min(together, operations - done);
        link.finish(puts, slot, count);
        batch.submit(count);
      } else {
        link.finish(puts[slot]);
        while (!tryPutNext()) {
          link.progress();
        }
      }
    }
  }

  private boolean tryPutNext() {
    long offset = verify ? slot * size : 0;
    if (!link.peer.tryPut(puts[slot], memory, offset, size, remote(), offset)) {
      return false;
    }
    slot = slot + 1 == window ? 0 : slot + 1;
    return true;
  }
}
