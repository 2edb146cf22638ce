package io.jfabric.internal.connection;

import io.jfabric.ActiveMessage;
import io.jfabric.Capability;
import io.jfabric.FabricException;
import io.jfabric.internal.config.TransportLimits;
import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.memory.NativeMemory;
import io.jfabric.internal.memory.WorkerMemory;
import io.jfabric.internal.op.Failures;
import io.jfabric.internal.op.Kind;
import io.jfabric.internal.op.Operation;
import io.jfabric.internal.op.OperationQueue;
import io.jfabric.internal.op.Operations;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/**
 * The engine's own talk with the other end of a connection, as active messages of one reserved id.
 * A header has a version, a type, the number by which the receiver knows the connection, and one
 * value.
 */
public final class Link {
  public static final int ID = ActiveMessage.MAX_ID + 1;

  /** Makes the other end of a connection by address. The payload is the sender's address. */
  static final int INTRODUCE = 1;

  static final int INTRODUCED = 2;
  static final int CLOSE = 3;
  static final int CLOSED = 4;
  public static final int REVOKE = 5;
  public static final int RELEASED = 6;
  public static final int STREAM_DATA = 7;
  public static final int STREAM_CREDIT = 8;
  public static final int STREAM_END = 9;
  static final int ASK_FINISHED = 10;
  static final int FINISHED = 11;
  static final int CONFIRM = 12;
  static final int CONFIRMED = 13;
  public static final int TAG_REQUEST = 14;
  public static final int TAG_REPORT = 15;
  public static final int TAG_CREDIT = 16;
  public static final int TAG_CREDIT_BOUND = 17;
  public static final int PACKED_GET = 18;
  public static final int PACKED_PUT = 19;
  public static final int PACK_DONE = 20;
  public static final int PACK_DECLINED = 21;

  static final int NO_FRAME = -1;

  public static final int HEADER = 24;

  private static final int VERSION = 2;
  private static final int LINK_AT = 8;
  private static final int VALUE_AT = 16;

  /** A report of spent credit has three more values. */
  public static final int REPORT_HEADER = HEADER + 3 * Long.BYTES;

  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  public long localId;
  public long remoteId;

  /** For a connection by address, its place among those of the two workers. */
  int ordinal;

  private final WorkerConfig config;
  private final TransportLimits limits;
  private final Operations operations;
  private final WorkerMemory buffers;

  private final Quarantine quarantine;
  private final Connection connection;
  private final OperationQueue untilKnown = new OperationQueue();
  private boolean known;
  private boolean introducing;

  Link(
      WorkerConfig config,
      Operations operations,
      WorkerMemory buffers,
      Quarantine quarantine,
      Connection connection) {
    this.config = config;
    limits = config.limits;
    this.operations = operations;
    this.buffers = buffers;

    this.quarantine = quarantine;
    this.connection = connection;
    known = connection.origin != Connection.Origin.ADDRESS;
  }

  /** Reads a message's header, if it is a link frame that this version knows. */
  public static void parse(NativeMemory raw, IncomingMessage message) {
    message.frameType = NO_FRAME;
    if (message.id == ID && message.headerLength >= HEADER) {
      long first = raw.getLong(message.header);
      if ((first & 0xff) == VERSION) {
        message.frameType = (int) (first >> 8) & 0xff;
        message.frameLink = raw.getLong(message.header + LINK_AT);
        message.frameValue = raw.getLong(message.header + VALUE_AT);
      }
    }
  }

  void name(long local, long remote, boolean peerHasItsEnd) {
    localId = local;
    remoteId = remote;
    known = peerHasItsEnd;
  }

  /** Whether the peer speaks this protocol. */
  boolean exists() {
    return connection.origin != Connection.Origin.FOREIGN && limits.has(Capability.AM);
  }

  public void require(String use) {
    if (connection.origin == Connection.Origin.FOREIGN) {
      throw new UnsupportedOperationException(
          use
              + " needs jfabric at both ends, and this endpoint is native. Connect to Worker.listen, or by Worker.address.");
    }
    limits.require(Capability.AM);
  }

  /** Whether the connection ends where it starts. */
  boolean isLoop() {
    return connection.origin == Connection.Origin.ADDRESS && localId == remoteId;
  }

  boolean isKnown() {
    return known;
  }

  /** Whether a message may go out. If the peer may lack its end, it is first introduced. */
  public boolean allows(Operation message) {
    if (known || (message.id == ID && message.header[1] <= INTRODUCED)) {
      return true;
    }
    introduce();
    return false;
  }

  /** A frame without a payload, not yet submitted. */
  public Operation frame(int type, long value) {
    return fill(operations.begin(draft(), null), type, value);
  }

  public void send(int type, long value) {
    if (!connection.isClosed()) {
      submit(frame(type, value));
    }
  }

  /** Sends a frame ahead of the application's operations, once the peer has its end. */
  public void submit(Operation frame) {
    if (known) {
      connection.queue.submitUrgent(frame);
    } else {
      untilKnown.add(frame);
      introduce();
    }
  }

  /** Sends a report of spent credit. */
  public void send(int type, long tag, long spentOpen, long spentBound, long unfinished) {
    if (!connection.isClosed()) {
      Operation op = frame(type, tag);
      op.headerLength = REPORT_HEADER;
      LONGS.set(op.header, HEADER, spentOpen);
      LONGS.set(op.header, HEADER + Long.BYTES, spentBound);
      LONGS.set(op.header, HEADER + 2 * Long.BYTES, unfinished);
      submit(op);
    }
  }

  /** Acts on a frame. Types of later versions are passed over. */
  public void receive(IncomingMessage frame) {
    int type = frame.frameType;
    becomeKnown();
    switch (type) {
      case INTRODUCE -> send(INTRODUCED, 0);
      case CLOSE -> connection.closing.peerCloses();
      case CLOSED -> connection.closing.peerConfirmed();
      case CONFIRM -> send(CONFIRMED, 0);
      case CONFIRMED -> connection.confirmation.answered();
      default -> {
        if (!connection.isDown()) {
          serve(frame, type, frame.frameValue);
        }
      }
    }
  }

  /** Where no heartbeat tells of the peer's death, a frame that cannot be sent does. */
  void ping() {
    if (connection.origin == Connection.Origin.ADDRESS
        && exists()
        && !connection.queue.isStalled()) {
      connection.queue.submitUrgent(frame(INTRODUCED, 0));
    }
  }

  /** Tells the peer that this side has ended the connection, which the peer then does too. */
  void announceEnd() {
    if (exists() && known && !isLoop()) {
      send(ASK_FINISHED, remoteId);
    }
  }

  /** Makes the peer its end of a connection by address, unless that is done or under way. */
  void introduceIfUnknown() {
    if (!known) {
      introduce();
    }
  }

  private void serve(IncomingMessage frame, int type, long value) {
    switch (type) {
      case ASK_FINISHED -> quarantine.asked(connection, value);
      case FINISHED -> quarantine.answered(connection, value);
      case TAG_CREDIT, TAG_CREDIT_BOUND -> connection.credit.granted(value, type == TAG_CREDIT);
      default -> connection.protocols.receive(type, value, frame);
    }
  }

  private Operation draft() {
    return operations.draft(
        Kind.LINK_FRAME, connection.protocols.frameDriver(), connection, limits.frameCall);
  }

  /** Makes an active message a frame. */
  public Operation fill(Operation op, int type, long value) {
    op.id = ID;
    op.headerLength = HEADER;
    byte[] header = op.header;
    LONGS.set(header, 0, (long) (VERSION | type << 8));
    LONGS.set(header, VALUE_AT, value);
    return op;
  }

  /** Writes the receiver's number, which a frame made while connecting could not know. */
  public void address(Operation frame) {
    LONGS.set(frame.header, LINK_AT, remoteId);
  }

  private void becomeKnown() {
    if (!known) {
      known = true;
      for (Operation op = untilKnown.first(); op != null; op = untilKnown.first()) {
        op.dequeue();
        connection.queue.submitUrgent(op);
      }
      connection.queue.resume();
    }
  }

  private void introduce() {
    if (introducing) {
      return;
    }
    introducing = true;
    byte[] address = config.address.toBytes();
    try {
      MemorySlice copy = buffers.bounce(address.length);
      copy.putBytes(0, address);
      Operation op = operations.begin(draft(), null, copy, 0, address.length);
      copy.lease().close();
      connection.queue.submitUrgent(fill(op, INTRODUCE, ordinal));
    } catch (FabricException noMemory) {
      connection.markFailed(Failures.lost(connection, "it could not be greeted.", noMemory), 0);
    }
  }
}
