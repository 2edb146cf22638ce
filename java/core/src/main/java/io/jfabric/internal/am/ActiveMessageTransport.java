package io.jfabric.internal.am;

import io.jfabric.ActiveMessage;
import io.jfabric.Capability;
import io.jfabric.FabricException;
import io.jfabric.MemoryType;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.internal.config.TransportLimits;
import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.connection.Connection;
import io.jfabric.internal.connection.IncomingMessage;
import io.jfabric.internal.connection.Link;
import io.jfabric.internal.memory.FixedBuffer;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.memory.NativeMemory;
import io.jfabric.internal.memory.WorkerMemory;
import io.jfabric.internal.op.Driver;
import io.jfabric.internal.op.Failures;
import io.jfabric.internal.op.Kind;
import io.jfabric.internal.op.Operation;
import io.jfabric.internal.op.Operations;
import io.jfabric.internal.op.RequestImpl;
import io.jfabric.internal.poll.Poller;
import io.jfabric.spi.Call;
import io.jfabric.spi.Port;
import org.jspecify.annotations.Nullable;

/** Moves active messages: the library's own way, or jfabric's where the library has none. */
public abstract class ActiveMessageTransport extends Driver {
  /** The most bytes that every transport sends inline. */
  public static final int LARGEST_INLINE = 8192;

  /** Up to here, a copy at the receiver costs less than the round trip of a rendezvous. */
  private static final long LARGEST_EAGER = 64 << 10;

  /** The longest payload that a link frame carries inline. */
  public final long largestInlineFrame;

  public final Dispatcher dispatcher;
  final TransportLimits limits;
  final Port port;
  final WorkerMemory buffers;
  final NativeMemory raw;
  private final boolean isNative;
  private final long inlineLimit;
  private final int largestHeader;

  @SuppressWarnings({"NullAway", "this-escape"}) // The dispatcher only keeps this.
  ActiveMessageTransport(
      WorkerConfig config, Port port, Poller poller, Operations operations, WorkerMemory buffers) {
    super(operations);
    limits = config.limits;
    this.port = port;
    this.buffers = buffers;
    raw = buffers.raw;
    inlineLimit = config.option(Option.AM_INLINE_LIMIT);
    isNative = limits.traits.nativeActiveMessages();
    long eager = isNative ? limits.buffering.eagerLimit() : 0;
    largestInlineFrame = Math.max(LARGEST_INLINE, Math.min(eager, LARGEST_EAGER));
    largestHeader =
        Math.min(
            ActiveMessage.MAX_HEADER,
            isNative ? limits.traits.maxActiveMessageHeader() : Integer.MAX_VALUE);
    dispatcher = new Dispatcher(config, poller, operations, buffers, this);
  }

  /** Starts to receive. */
  public abstract void open();

  /** Makes sure that messages with this id arrive. */
  void expect(int id) {}

  /** Stops receiving, just before the port closes. */
  public void close(FabricException cause) {}

  /** Gets ready for a new connection. */
  public void attach(Connection connection) {}

  /** Returns false at a bound. */
  public boolean send(
      Connection to,
      Request reused,
      int id,
      byte[] header,
      Slice payload,
      long offset,
      long length) {
    limits.require(Capability.AM);
    if (!isNative) {
      to.link.require("An active message on this transport");
    }
    RequestImpl request = operations.reusable(reused);
    Dispatcher.checkId(id);
    if (header.length > largestHeader) {
      throw new IllegalArgumentException(
          "A header has at most %s bytes, not %s. Put the rest in the payload."
              .formatted(largestHeader, header.length));
    }
    MemorySlice memory = buffers.source(payload, offset, length);
    if (isNative) {
      limits.checkLength(length);
    }
    if (!operations.admission.admits(to, to.queue.queued())) {
      return false;
    }
    to.used = true;
    Operation op = operations.draft(Kind.ACTIVE_MESSAGE_SEND, this, to, limits.frameCall);
    op.id = id;
    op.headerLength = header.length;
    if (header.length > 0) {
      System.arraycopy(header, 0, op.header, 0, header.length);
    }
    op.rendezvous = length > (memory.memoryType() == MemoryType.HOST ? inlineLimit : 0);
    operations.submit(op, to.queue, request, memory, offset, length, !op.rendezvous);
    return true;
  }

  /** The driver of fetches. */
  public abstract Driver fetcher();

  abstract void startFetch(Operation op, IncomingMessage arrival);

  abstract void drop(IncomingMessage arrival);

  /** An operation that will fetch a rendezvous payload. If this throws, nothing has changed. */
  public final Operation prepareFetch(
      IncomingMessage arrival, @Nullable RequestImpl request, MemorySlice memory, long offset) {
    return operations.begin(draftFetch(arrival), request, memory, offset, arrival.length);
  }

  /** As the other form, into a buffer that the caller keeps until the operation completes. */
  public final Operation prepareFetch(IncomingMessage arrival, FixedBuffer memory, long offset) {
    Operation op = operations.begin(draftFetch(arrival), null);
    op.use(memory, offset, arrival.length);
    return op;
  }

  private Operation draftFetch(IncomingMessage arrival) {
    return operations.draft(
        Kind.ACTIVE_MESSAGE_RECEIVE, fetcher(), arrival.sender, Call.RECEIVE_ACTIVE);
  }

  /** Fetches a rendezvous payload. The operation may end inside this call. */
  public final void fetch(Operation op, IncomingMessage arrival) {
    op.begun = true;
    op.handle = arrival.data;
    FabricException gone = arrival.sender == null ? null : whyUnreadable(arrival.sender);
    if (gone == null) {
      arrival.rendezvous = false;
      startFetch(op, arrival);
    } else {
      decline(arrival);
      operations.complete(op, gone);
    }
  }

  /**
   * Why a peer's payloads cannot be trusted any more. Shared memory can be read even after the
   * peer's worker has closed, and its application has reused it.
   */
  static @Nullable FabricException whyUnreadable(Connection sender) {
    if (sender.isDown() || !sender.hasFailed()) {
      return sender.endCause();
    }
    return new PeerLostException(
        "The peer " + sender.name + " is lost, and its payload with it.", sender.peerClosed());
  }

  /** Lets the sender of a rendezvous go, unless that is settled. */
  public final void decline(IncomingMessage arrival) {
    if (arrival.rendezvous) {
      arrival.rendezvous = false;
      drop(arrival);
    }
  }

  /** Whether a message may go out now; completes the header of a link frame. */
  final boolean prepare(Operation op) {
    Link link = Connection.of(op).link;
    if (op.id == Link.ID) {
      link.address(op);
    }
    return link.allows(op);
  }

  @Override
  public void failed(Operation op, FabricException failure) {
    // The peer would wait for ever for a frame of the engine's, or for a gap in the sequence.
    if ((op.kind == Kind.LINK_FRAME || op.tracked) && !(failure instanceof PeerLostException)) {
      Connection.of(op)
          .markFailed(Failures.lost(Connection.of(op), "a frame could not be sent.", failure), 0);
    }
    operations.abandon(op, failure);
  }
}
