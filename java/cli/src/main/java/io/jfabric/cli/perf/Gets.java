package io.jfabric.cli.perf;

import io.jfabric.RemoteRegion;
import io.jfabric.Request;

/** Gets. */
final class Gets extends OneSided {
  private final Request[] gets;

  Gets(Link link, Plan plan) {
    super(link, plan);
    gets = link.newRequests(window);
  }

  @Override
  void operate(RemoteRegion source, long count, Laps laps) {
    if (timesEach && !verify) {
      oneAtATime(source, count, laps);
      return;
    }
    long burst = verify ? window : count;
    for (long done = 0; done < count; done += burst) {
      long operations = Math.min(burst, count - done);
      if (verify) {
        askTarget((int) operations);
      }
      get(source, operations);
      if (timesEach && done > 0) {
        laps.lap();
      }
      link.finishAll(gets);
      if (verify) {
        checkData((int) operations);
      }
    }
  }

  @Override
  void assist(int operations) {
    writeData(operations);
  }

  /** The loops of a window would cost as much as a get from shared memory. */
  private void oneAtATime(RemoteRegion source, long count, Laps laps) {
    Request get = gets[0];
    for (long done = 0; done < count; done++) {
      while (!link.peer.tryGet(get, memory, 0, size, source, 0)) {
        link.progress();
      }
      if (done > 0) {
        laps.lap();
      }
      link.finish(get);
    }
  }

  private void get(RemoteRegion source, long operations) {
    int slot = 0;
    for (long done = 0; done < operations; done++) {
      link.finish(gets[slot]);
      long offset = verify ? slot * size : 0;
      while (!link.peer.tryGet(gets[slot], memory, offset, size, source, offset)) {
        link.progress();
      }
      slot = slot + 1 == window ? 0 : slot + 1;
    }
  }
}
