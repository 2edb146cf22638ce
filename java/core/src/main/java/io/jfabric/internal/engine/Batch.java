package io.jfabric.internal.engine;

import io.jfabric.internal.memory.Lease;
import io.jfabric.spi.Call;
import io.jfabric.spi.Registration;

/** Runs a batch under the rules of a callback. */
final class Batch {
  private final Engine engine;

  Batch(Engine engine) {
    this.engine = engine;
  }

  void run(Runnable submits) {
    boolean inCallback = engine.progress.beginCallback();
    try {
      submits.run();
    } finally {
      engine.progress.endCallback(inCallback);
    }
  }

  boolean takes(boolean gatherable, Lane lane) {
    return false;
  }

  void addSend(RequestImpl request, Call call, long peer, Lease lease, long first, long second) {}

  void addReceive(RequestImpl request, Registration memory) {}

  void add(Op op, long address, long length, Registration memory, long first, long second) {}

  void submit() {}
}
