package io.jfabric.internal.rma;

import io.jfabric.FabricException;
import io.jfabric.Option;
import io.jfabric.internal.am.ActiveMessageTransport;
import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.connection.Connection;
import io.jfabric.internal.connection.IncomingMessage;
import io.jfabric.internal.memory.FixedBuffer;
import io.jfabric.internal.memory.NativeMemory;
import io.jfabric.internal.memory.WorkerMemory;
import io.jfabric.internal.op.CompletionCallback;
import io.jfabric.internal.op.Operation;
import io.jfabric.internal.support.FixedBufferPool;
import org.jspecify.annotations.Nullable;

/**
 * The layout of packs, and one worker's staging buffers for them. A pack carries many short ranges
 * of a list in one link frame, where a put or get for each would be a message for each.
 *
 * <pre>
 * | grant | count | offset | length | offset | length | ... | the ranges' bytes |
 * '--------------- the table, in fields of 8 bytes ---------'
 * </pre>
 *
 * A put sends all of it. A get sends the table, and the answer has the bytes.
 */
public final class Packs {
  /** The size of the table's head, and of each entry. */
  static final int ENTRY = 2 * Long.BYTES;

  /** So that a table is always inline. */
  static final int MOST_RANGES = ActiveMessageTransport.LARGEST_INLINE / ENTRY - 1;

  /** How many packs a connection has under way. */
  static final int WINDOW = 4;

  private static final int BUFFER_BYTES = 256 << 10;
  private static final int MOST_BUFFERS = 64;
  private static final long PAUSE_NANOS = 1_000_000_000;

  /** The most bytes of a pack; 0 on a transport that gains nothing from packs. */
  final long capacity;

  final NativeMemory raw;

  private final ActiveMessageTransport transport;
  private final FixedBufferPool<FixedBuffer> buffers;
  private final long mostBuffers;
  private long reached;
  private long growAt = System.nanoTime();

  public Packs(WorkerConfig config, WorkerMemory memory, ActiveMessageTransport transport) {
    this.transport = transport;
    raw = memory.raw;
    buffers = memory.newPool(BUFFER_BYTES, BUFFER_BYTES);
    // They stay until the worker closes, so a small pool gives only a sixteenth.
    long poolLimit = config.option(Option.POOL_LIMIT);
    mostBuffers =
        poolLimit == 0 ? MOST_BUFFERS : Math.min(MOST_BUFFERS, poolLimit / 16 / BUFFER_BYTES);
    boolean gains = config.limits.traits.emulatesRma() && mostBuffers > 0;
    capacity = gains ? Math.min(BUFFER_BYTES, config.limits.maxMessageBytes) : 0;
  }

  static long tableBytes(long ranges) {
    return (ranges + 1) * ENTRY;
  }

  /** Whether enough buffers are free for a connection to have more than one. */
  boolean hasPlenty() {
    return buffers.taken() < mostBuffers / 2;
  }

  /** Null if there is none, and the ranges must go one by one. */
  @Nullable FixedBuffer tryTake() {
    long most = System.nanoTime() - growAt < 0 ? reached : mostBuffers;
    try {
      return buffers.taken() < most ? buffers.take() : null;
    } catch (FabricException poolIsFull) {
      // Asking a full pool makes it search the whole process for room.
      reached = buffers.taken();
      growAt = System.nanoTime() + PAUSE_NANOS;
      return null;
    }
  }

  /** A frame whose payload is the start of a buffer, not yet submitted. */
  Operation frame(Connection to, int type, long number, FixedBuffer payload, long length) {
    Operation frame = to.link.frame(type, number);
    frame.use(payload, 0, length);
    frame.rendezvous = length > transport.largestInlineFrame;
    return frame;
  }

  /** Fetches a frame's payload, and then runs the callback, perhaps inside this call. */
  void fetch(
      IncomingMessage frame,
      FixedBuffer into,
      long offset,
      Object context,
      CompletionCallback then) {
    Operation fetch = transport.prepareFetch(frame, into, offset);
    fetch.tag = frame.frameValue;
    fetch.context = context;
    fetch.callback = then;
    transport.fetch(fetch, frame);
  }
}
