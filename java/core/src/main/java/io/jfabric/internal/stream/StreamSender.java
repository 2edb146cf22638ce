package io.jfabric.internal.stream;

import io.jfabric.FabricException;
import io.jfabric.MemoryType;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.internal.am.ActiveMessageTransport;
import io.jfabric.internal.config.TransportLimits;
import io.jfabric.internal.connection.Connection;
import io.jfabric.internal.connection.Link;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.memory.WorkerMemory;
import io.jfabric.internal.op.CompletionCallback;
import io.jfabric.internal.op.Driver;
import io.jfabric.internal.op.Failures;
import io.jfabric.internal.op.Kind;
import io.jfabric.internal.op.Operation;
import io.jfabric.internal.op.OperationQueue;
import io.jfabric.internal.op.Operations;
import io.jfabric.internal.op.RequestImpl;
import io.jfabric.spi.Call;
import org.jspecify.annotations.Nullable;

/** Cuts a stream's sends into link frames, as far as the receiver's credit reaches. */
final class StreamSender extends Driver implements CompletionCallback {
  static final int MOST_CHUNKS = 32;

  private static final long LARGEST_CHUNK = 1 << 20;

  private final WorkerMemory buffers;
  private final ActiveMessageTransport transport;
  private final Connection connection;
  private final Call frameCall;
  private final long largestChunk;
  private final long largestInline;
  private final OperationQueue waiting = new OperationQueue();
  private final Driver singleFrames;
  private long sent;
  private long limit = StreamImpl.FIRST_CREDIT;
  private int chunks;
  private boolean pumping;
  private @Nullable RequestImpl ending;

  StreamSender(
      TransportLimits limits,
      Operations operations,
      WorkerMemory buffers,
      ActiveMessageTransport transport,
      Connection connection) {
    super(operations);
    this.buffers = buffers;
    this.transport = transport;
    this.connection = connection;
    frameCall = limits.frameCall;
    largestChunk = Math.min(LARGEST_CHUNK, limits.maxMessageBytes);
    largestInline = Math.min(transport.largestInlineFrame, largestChunk);
    singleFrames = new SingleFrames();
  }

  boolean send(Request reused, Slice bytes, long offset, long length) {
    if (ending != null) {
      throw new IllegalStateException("The stream has been ended, and takes no more bytes.");
    }
    RequestImpl request = operations.reusable(reused);
    MemorySlice memory = buffers.source(bytes, offset, length);
    // Without its first send, idle receives and stalled peers could silence every other stream.
    if ((chunks > 0 || !waiting.isEmpty())
        && !operations.admission.admits(connection, waiting.size())) {
      return false;
    }
    if (isSingleFrame(memory, length)) {
      Operation op = operations.draft(Kind.STREAM_SEND, singleFrames, connection, frameCall);
      connection.link.fill(op, Link.STREAM_DATA, sent);
      connection.used = true;
      operations.submit(op, connection.queue, request, memory, offset, length, true);
    } else {
      Operation op = operations.draft(Kind.STREAM_SEND, this, connection, Call.CONNECTION);
      submit(operations.begin(op, request, memory, offset, length));
    }
    return true;
  }

  @Nullable RequestImpl ending() {
    return ending;
  }

  /** No bound refuses it, since there is only one. */
  Request end() {
    RequestImpl request = operations.newSingleUseRequest();
    ending = request;
    Operation op = operations.begin(Kind.STREAM_END, this, request, connection);
    op.begun = true;
    submit(op);
    return request;
  }

  void credit(long newLimit) {
    limit = Math.max(limit, newLimit);
    pump();
  }

  @Override
  public void cancel(Operation op) {
    super.cancel(op);
    pump();
  }

  @Override
  public void interrupt(Operation op, FabricException cause) {
    if (op.begun) {
      breakStream(cause);
    }
    super.interrupt(op, cause);
    pump();
  }

  /** A chunk has ended. */
  @Override
  public void completed(Operation chunk, @Nullable FabricException failure) {
    Operation whole = chunk.context(Operation.class);
    chunks--;
    assert chunks >= 0;
    whole.borrowers--;
    if (failure != null) {
      breakStream(failure);
      operations.abandon(whole, failure);
    } else if (whole.borrowers == 0 && whole.queue == null) {
      operations.complete(whole, null);
    }
    pump();
  }

  /** Whether it is one inline chunk, with nothing in its way. */
  private boolean isSingleFrame(MemorySlice memory, long length) {
    return length > 0
        && length <= Math.min(largestInline(memory.memoryType()), limit - sent)
        && waiting.isEmpty()
        && hasRoom()
        && connection.queue.isClear();
  }

  private long largestInline(MemoryType type) {
    return type == MemoryType.HOST ? largestInline : 0;
  }

  private void submit(Operation op) {
    FabricException gone = connection.endCause();
    if (gone != null) {
      operations.complete(op, gone);
    } else {
      connection.used = true;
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
      for (Operation op = waiting.first(); op != null && canSend(op); op = waiting.first()) {
        sendChunk(op);
      }
    } finally {
      pumping = false;
    }
  }

  private boolean canSend(Operation op) {
    return (sent < limit || op.length == 0) && hasRoom();
  }

  private boolean hasRoom() {
    return chunks < MOST_CHUNKS && !connection.hasFailed() && !connection.isDown();
  }

  private void sendChunk(Operation whole) {
    if (whole.length == 0 && whole.kind == Kind.STREAM_SEND) {
      operations.complete(whole, null);
    } else {
      connection.queue.submit(cut(whole));
    }
  }

  /** A send's next chunk, which counts as sent. */
  private Operation cut(Operation whole) {
    long size = Math.min(Math.min(whole.length - whole.done, limit - sent), largestChunk);
    Operation chunk =
        connection.link.frame(
            whole.kind == Kind.STREAM_END ? Link.STREAM_END : Link.STREAM_DATA, sent);
    chunk.share(whole, whole.done, size);
    chunk.rendezvous = size > largestInline(whole.memoryType);
    chunk.context = whole;
    chunk.callback = this;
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
    if (!connection.hasFailed()) {
      connection.markFailed(
          Failures.lost(connection, "a send broke off, and left a gap in the stream.", cause), 0);
    }
  }

  /** Sends that are their own one chunk, and so need no second record. */
  private final class SingleFrames extends Driver {
    SingleFrames() {
      super(StreamSender.this.operations);
    }

    @Override
    public int start(Operation op, long token) {
      return transport.start(op, token);
    }

    @Override
    public void completedInCall(Operation op) {
      transport.completedInCall(op);
      sent += op.length;
    }

    @Override
    public void began(Operation op) {
      op.begun = true;
      sent += op.length;
      chunks++;
    }

    @Override
    public void interrupt(Operation op, FabricException cause) {
      breakStream(cause);
      super.interrupt(op, cause);
    }

    @Override
    public void completing(Operation op, @Nullable FabricException failure) {
      chunks--;
      if (failure != null) {
        breakStream(failure);
      }
      pump();
    }
  }
}
