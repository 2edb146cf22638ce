package io.jfabric.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.MemoryType;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.internal.memory.Lease;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.memory.Pinner;
import io.jfabric.spi.Call;
import io.jfabric.spi.Status;
import org.jspecify.annotations.Nullable;

/** Cuts a stream's sends into link frames, as far as the receiver's credit reaches. */
final class StreamSender extends Driver implements Op.Sequel {
  static final int MOST_CHUNKS = 32;

  private static final long LARGEST_CHUNK = 1 << 20;

  private final EndpointImpl endpoint;
  private final long largestChunk;
  private final OpQueue waiting = new OpQueue();
  private long sent;
  private long limit = StreamImpl.FIRST_CREDIT;
  private int chunks;
  private boolean pumping;
  private @Nullable RequestImpl ending;

  StreamSender(EndpointImpl endpoint) {
    super(endpoint.engine);
    this.endpoint = endpoint;
    largestChunk = Math.min(LARGEST_CHUNK, engine.abilities.traits.maxMessageBytes());
  }

  boolean send(Request reused, Slice bytes, long offset, long length) {
    if (ending != null) {
      throw new IllegalStateException("The stream has been ended, and takes no more bytes.");
    }
    RequestImpl request = RequestImpl.reusable(engine, reused);
    MemorySlice memory = engine.borrowing.source(bytes, offset, length);
    // Without its first send, idle receives and stalled peers could silence every other stream.
    if ((chunks > 0 || !waiting.isEmpty()) && !engine.operations.admits(endpoint, waiting.size())) {
      return false;
    }
    if (canSendAtOnce(memory, length)) {
      sendAtOnce(request, memory.lease(), memory.address() + offset, length);
    } else {
      submit(
          engine.operations.begin(
              Kind.STREAM_SEND, this, request, endpoint, memory, offset, length));
    }
    return true;
  }

  @Nullable RequestImpl ending() {
    return ending;
  }

  /** No bound refuses it, since there is only one. */
  Request end() {
    RequestImpl request = new RequestImpl(engine, false);
    ending = request;
    Op op = engine.operations.begin(Kind.STREAM_END, this, request, endpoint);
    op.begun = true;
    submit(op);
    return request;
  }

  void credit(long newLimit) {
    limit = Math.max(limit, newLimit);
    pump();
  }

  @Override
  void cancel(Op op) {
    super.cancel(op);
    pump();
  }

  @Override
  void interrupt(Op op, FabricException cause) {
    if (op.begun) {
      breakStream(cause);
    }
    super.interrupt(op, cause);
    pump();
  }

  /** A chunk has ended. */
  @Override
  public void after(Op chunk, @Nullable FabricException failure) {
    Op whole = chunk.context(Op.class);
    chunks--;
    whole.borrowers--;
    if (failure != null) {
      breakStream(failure);
      engine.operations.stop(whole, failure);
    } else if (whole.borrowers == 0 && whole.queue == null) {
      engine.operations.end(whole, null);
    }
    pump();
  }

  /** Whether it is one inline chunk, with nothing in its way, for the library's own messages. */
  private boolean canSendAtOnce(MemorySlice memory, long length) {
    return engine.carrier instanceof NativeCarrier
        && length > 0
        && length <= Math.min(largestInline(memory.memoryType()), limit - sent)
        && !memory.isTransient()
        && waiting.isEmpty()
        && hasRoom()
        && engine.carrier.isReady(endpoint, Link.HEADER)
        && endpoint.lane.allowsCall();
  }

  /** The native call comes first, and a send that ends inside it never gets its two records. */
  private void sendAtOnce(RequestImpl request, Lease lease, long address, long length) {
    boolean standing = engine.pinner.pin(lease);
    Cells.Cell header = engine.smallCells.take();
    endpoint.used = true;
    endpoint.link.writeHeader(header.address(), Link.STREAM_DATA, sent);
    int status =
        engine.port.sendActive(
            engine.operations.nextToken(),
            endpoint.handle,
            Link.ID,
            header.address(),
            Link.HEADER,
            address,
            length,
            lease.registration(),
            false);
    if (status == Status.DONE) {
      sent += length;
      header.giveBack();
      endpoint.lane.passed();
      request.doneAtOnce(Kind.STREAM_SEND, endpoint, lease.type(), length, 0);
      Pinner.unpin(lease, standing);
    } else {
      Op chunk =
          cut(
              engine.operations.adopt(
                  Kind.STREAM_SEND, this, request, endpoint, lease, standing, address, length));
      chunk.cell = header;
      chunk.call = Call.SEND_ACTIVE;
      endpoint.lane.attempted(chunk, status);
    }
  }

  private long largestInline(MemoryType type) {
    return type == MemoryType.HOST ? Math.min(RingFrame.LARGEST_PAYLOAD, largestChunk) : 0;
  }

  private void submit(Op op) {
    FabricException gone = endpoint.life.endCause();
    if (gone != null) {
      engine.operations.end(op, gone);
    } else {
      endpoint.used = true;
      waiting.add(op);
      pump();
    }
  }

  private void pump() {
    if (pumping) {
      return;
    }
    pumping = true;
    try {
      for (Op op = waiting.first(); op != null && canSend(op); op = waiting.first()) {
        sendChunk(op);
      }
    } finally {
      pumping = false;
    }
  }

  private boolean canSend(Op op) {
    return (sent < limit || op.length == 0) && hasRoom();
  }

  private boolean hasRoom() {
    return chunks < MOST_CHUNKS && !endpoint.life.isDoomed() && !endpoint.life.isDown();
  }

  private void sendChunk(Op whole) {
    if (whole.length == 0 && whole.kind == Kind.STREAM_SEND) {
      engine.operations.end(whole, null);
    } else {
      endpoint.lane.submit(cut(whole));
    }
  }

  /** A send's next chunk, which counts as sent. */
  private Op cut(Op whole) {
    long size = Math.min(Math.min(whole.length - whole.done, limit - sent), largestChunk);
    Op chunk =
        endpoint.link.frame(
            whole.kind == Kind.STREAM_END ? Link.STREAM_END : Link.STREAM_DATA, sent);
    chunk.share(whole, whole.done, size);
    chunk.rendezvous = size > largestInline(whole.memoryType);
    chunk.context = whole;
    chunk.sequel = this;
    chunks++;
    sent += size;
    whole.begun = true;
    whole.borrowers++;
    whole.done += size;
    if (whole.done == whole.length) {
      whole.dequeue();
    }
    return chunk;
  }

  private void breakStream(FabricException cause) {
    if (!endpoint.life.isDoomed()) {
      endpoint.life.doom(
          Failures.lost(endpoint, "a send broke off, and left a gap in the stream.", cause), 0);
    }
  }
}
