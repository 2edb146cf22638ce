package io.jfabric.internal.engine;

import io.jfabric.Capability;
import io.jfabric.FabricException;
import io.jfabric.Match;
import io.jfabric.ProbedMessage;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.spi.Call;
import io.jfabric.spi.Probed;
import org.jspecify.annotations.Nullable;

/** Probing, and receiving what a probe took. */
final class Probes extends Driver {
  Probes(Engine engine) {
    super(engine);
  }

  @Nullable ProbedMessage probe(Match match) {
    engine.abilities.require(Capability.PROBE);
    engine.receives.check(match);
    // A receive that still waits in the queue was posted first, and has the first choice.
    if (engine.receives.lane.queued() > 0) {
      return null;
    }
    Probed found = engine.port.probe(match.tag(), engine.abilities.mask(match));
    if (found == null) {
      return null;
    }
    engine.credits.received(found.tag(), found.length());
    return new Message(found);
  }

  @Override
  int start(Op op, long token) {
    return engine.port.receiveProbed(token, op.handle, op.address, op.length, op.registration);
  }

  /** The library keeps a probed message, and its sender waiting, until it is received. */
  @Override
  void interrupt(Op op, FabricException cause) {
    if (op.inLibrary()) {
      super.interrupt(op, cause);
      return;
    }
    op.borrowers = 1;
    super.interrupt(op, cause);
    op.borrowers = 0;
    engine.claims.submit(op);
  }

  private final class Message implements ProbedMessage {
    private final Probed found;
    private boolean received;

    Message(Probed found) {
      this.found = found;
    }

    @Override
    public long tag() {
      return found.tag();
    }

    @Override
    public long length() {
      return found.length();
    }

    @Override
    public Request receive(Slice buffer) {
      return engine.guard.call(() -> receiveInto(buffer));
    }

    private Request receiveInto(Slice buffer) {
      if (received) {
        throw new IllegalStateException("This message was already received. Probe for the next.");
      }
      MemorySlice memory = engine.borrowing.target(buffer, 0, found.length());
      RequestImpl request = engine.newRequest();
      engine.admitted(engine.operations.admits(0), request);
      Op op =
          engine.operations.begin(
              Kind.PROBED_RECEIVE, Probes.this, request, null, memory, 0, found.length());
      received = true;
      op.begun = true;
      op.handle = found.handle();
      op.tag = found.tag();
      op.call = Call.RECEIVE_PROBED;
      engine.claims.submit(op);
      return request;
    }
  }
}
