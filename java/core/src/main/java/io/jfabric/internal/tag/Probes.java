package io.jfabric.internal.tag;

import io.jfabric.Capability;
import io.jfabric.FabricException;
import io.jfabric.Match;
import io.jfabric.ProbedMessage;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.internal.config.TransportLimits;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.memory.WorkerMemory;
import io.jfabric.internal.op.Driver;
import io.jfabric.internal.op.Kind;
import io.jfabric.internal.op.Operation;
import io.jfabric.internal.op.Operations;
import io.jfabric.internal.op.RequestImpl;
import io.jfabric.internal.poll.ThreadGuard;
import io.jfabric.spi.Call;
import io.jfabric.spi.Port;
import io.jfabric.spi.Probed;
import org.jspecify.annotations.Nullable;

/** Probing, and receiving what a probe took. */
public final class Probes extends Driver {
  private final TransportLimits limits;
  private final Port port;
  private final ThreadGuard guard;
  private final WorkerMemory buffers;
  private final ReceiveCredits credits;
  private final TaggedReceives receives;

  public Probes(
      TransportLimits limits,
      Port port,
      ThreadGuard guard,
      Operations operations,
      WorkerMemory buffers,
      ReceiveCredits credits,
      TaggedReceives receives) {
    super(operations);
    this.limits = limits;
    this.port = port;
    this.guard = guard;
    this.buffers = buffers;
    this.credits = credits;
    this.receives = receives;
  }

  public @Nullable ProbedMessage probe(Match match) {
    limits.require(Capability.PROBE);
    limits.checkMatch(match);
    // A receive that still waits in the queue was posted first, and has the first choice.
    if (receives.queue.queued() > 0) {
      return null;
    }
    Probed found = port.probe(match.tag(), limits.mask(match));
    if (found == null) {
      return null;
    }
    credits.received(found.tag(), found.length());
    return new Message(found);
  }

  @Override
  public int start(Operation op, long token) {
    return port.receiveProbed(token, op.handle, op.address, op.length, op.registration);
  }

  /** The library keeps a probed message, and its sender waiting, until it is received. */
  @Override
  public void interrupt(Operation op, FabricException cause) {
    if (op.inLibrary()) {
      super.interrupt(op, cause);
      return;
    }
    op.borrowers = 1;
    super.interrupt(op, cause);
    op.borrowers = 0;
    operations.unordered.submit(op);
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
      return guard.call(() -> receiveInto(buffer));
    }

    private Request receiveInto(Slice buffer) {
      if (received) {
        throw new IllegalStateException("This message was already received. Probe for the next.");
      }
      MemorySlice memory = buffers.target(buffer, 0, found.length());
      RequestImpl request = operations.newRequest();
      operations.admitted(operations.admission.admits(null, 0), request);
      Operation op = operations.draft(Kind.PROBED_RECEIVE, Probes.this, null, Call.RECEIVE_PROBED);
      operations.begin(op, request, memory, 0, found.length());
      received = true;
      op.begun = true;
      op.handle = found.handle();
      op.tag = found.tag();

      operations.unordered.submit(op);
      return request;
    }
  }
}
