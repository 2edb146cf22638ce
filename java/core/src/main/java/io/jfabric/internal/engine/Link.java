package io.jfabric.internal.engine;

import io.jfabric.ActiveMessage;
import io.jfabric.Capability;
import io.jfabric.FabricException;
import io.jfabric.internal.format.WorkerAddress;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.support.Log;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/**
 * The engine's own talk with the other end of a connection, as active messages of one reserved id.
 * A header has a version, a type, the number by which the receiver knows the connection, and one
 * value.
 */
final class Link {
  static final int ID = ActiveMessage.MAX_ID + 1;

  /** Makes the other end of a connection by address. The payload is the sender's address. */
  static final int INTRODUCE = 1;

  static final int INTRODUCED = 2;
  static final int CLOSE = 3;
  static final int CLOSED = 4;
  static final int REVOKE = 5;
  static final int RELEASED = 6;
  static final int STREAM_DATA = 7;
  static final int STREAM_CREDIT = 8;
  static final int STREAM_END = 9;
  static final int ASK_FINISHED = 10;
  static final int FINISHED = 11;
  static final int CONFIRM = 12;
  static final int CONFIRMED = 13;
  static final int TAG_REQUEST = 14;
  static final int TAG_REPORT = 15;
  static final int TAG_CREDIT = 16;
  static final int TAG_CREDIT_BOUND = 17;

  static final int HEADER = 24;

  private static final int VERSION = 2;
  private static final int LINK_AT = 8;
  private static final int VALUE_AT = 16;

  /** A report of spent credit has three more values. */
  private static final int REPORT_HEADER = HEADER + 3 * Long.BYTES;

  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  long localId;
  long remoteId;

  /** For a connection by address, its place among those of the two workers. */
  int ordinal;

  private final Engine engine;
  private final EndpointImpl endpoint;
  private final OpQueue untilKnown = new OpQueue();
  private boolean known;
  private boolean introducing;

  Link(Engine engine, EndpointImpl endpoint) {
    this.engine = engine;
    this.endpoint = endpoint;
    known = endpoint.origin != EndpointImpl.Origin.ADDRESS;
  }

  /** Whether a message is a link frame that this version reads. */
  static boolean isFrame(PinnedMemory pinned, Arrival arrival) {
    return arrival.id == ID
        && arrival.headerLength >= HEADER
        && pinned.getByte(arrival.header) == VERSION;
  }

  static @Nullable EndpointImpl existingAddressee(Engine engine, Arrival frame) {
    return engine.endpoints.byLink(engine.pinned.getLong(frame.header + LINK_AT));
  }

  /** The endpoint that a frame is for, which an introduction makes; null if there is none. */
  static @Nullable EndpointImpl addressee(Engine engine, Arrival frame) {
    PinnedMemory pinned = engine.pinned;
    long link = pinned.getLong(frame.header + LINK_AT);
    EndpointImpl endpoint = engine.endpoints.byLink(link);
    if (endpoint != null
        || pinned.getByte(frame.header + 1) != INTRODUCE
        || frame.rendezvous
        || engine.guard.isCloseRequested()) {
      return endpoint;
    }
    int ordinal = (int) pinned.getLong(frame.header + VALUE_AT);
    byte[] address = new byte[(int) frame.length];
    pinned.read(frame.data, address);
    try {
      WorkerAddress peer = WorkerAddress.parse(address);
      boolean meant =
          engine.address.dialect().speaks(peer.dialect())
              && link == engine.endpoints.pairing.linkFrom(peer.workerId(), ordinal);
      // A connection that this side has had, and has ended, must not come back.
      boolean past =
          !engine.abilities.traits.pairsByOrder()
              && ordinal < engine.endpoints.pairing.nextByAddress(peer.workerId());
      return meant && !past ? engine.endpoints.byAddress(peer, ordinal) : null;
    } catch (FabricException | IllegalArgumentException refused) {
      Log.debug("An introduction was dropped: " + refused.getMessage());
      return null;
    }
  }

  void name(long local, long remote, boolean peerHasItsEnd) {
    localId = local;
    remoteId = remote;
    known = peerHasItsEnd;
  }

  /** Whether the peer speaks this protocol. */
  boolean exists() {
    return endpoint.origin != EndpointImpl.Origin.FOREIGN && engine.abilities.has(Capability.AM);
  }

  void require(String use) {
    if (endpoint.origin == EndpointImpl.Origin.FOREIGN) {
      throw new UnsupportedOperationException(
          use
              + " needs jfabric at both ends, and this endpoint is native. Connect to Worker.listen, or by Worker.address.");
    }
    engine.abilities.require(Capability.AM);
  }

  /** Whether the connection ends where it starts. */
  boolean isLoop() {
    return endpoint.origin == EndpointImpl.Origin.ADDRESS && localId == remoteId;
  }

  boolean isKnown() {
    return known;
  }

  /** Whether a message may go out. If the peer may lack its end, it is first introduced. */
  boolean allows(Op message) {
    if (known || (message.id == ID && message.header()[1] <= INTRODUCED)) {
      return true;
    }
    introduce();
    return false;
  }

  /** A frame without a payload, not yet submitted. */
  Op frame(int type, long value) {
    return fill(
        engine.operations.begin(Kind.LINK_FRAME, engine.carrier, null, endpoint), type, value);
  }

  /** Writes the header of a frame that goes out without a record. */
  void writeHeader(long at, int type, long value) {
    engine.pinned.putLong(at, firstWord(type));
    engine.pinned.putLong(at + LINK_AT, remoteId);
    engine.pinned.putLong(at + VALUE_AT, value);
  }

  void sendUrgent(int type, long value) {
    if (!endpoint.life.isReleased()) {
      submit(frame(type, value));
    }
  }

  /** Sends a report of spent credit. */
  void sendUrgent(int type, long tag, long spentOpen, long spentBound, long unfinished) {
    if (!endpoint.life.isReleased()) {
      Op op = frame(type, tag);
      op.headerLength = REPORT_HEADER;
      LONGS.set(op.header(), HEADER, spentOpen);
      LONGS.set(op.header(), HEADER + Long.BYTES, spentBound);
      LONGS.set(op.header(), HEADER + 2 * Long.BYTES, unfinished);
      submit(op);
    }
  }

  /** Acts on a frame. Types of later versions are passed over. */
  void receive(Arrival frame) {
    int type = engine.pinned.getByte(frame.header + 1);
    long value = engine.pinned.getLong(frame.header + VALUE_AT);
    becomeKnown();
    boolean lingering = endpoint.life.isDown();
    if (type == STREAM_DATA && !lingering) {
      endpoint.ownStream().receiver.data(frame, value);
      return;
    }
    engine.carrier.decline(frame);
    switch (type) {
      case INTRODUCE -> sendUrgent(INTRODUCED, 0);
      case CLOSE -> endpoint.closing.peerCloses();
      case CLOSED -> endpoint.closing.peerConfirmed();
      case CONFIRM -> sendUrgent(CONFIRMED, 0);
      case CONFIRMED -> endpoint.confirmation.answered();
      default -> {
        if (!lingering) {
          serve(frame, type, value);
        }
      }
    }
  }

  /** Where no heartbeat tells of the peer's death, a frame that cannot be sent does. */
  void ping() {
    if (endpoint.origin == EndpointImpl.Origin.ADDRESS && exists() && !endpoint.lane.isStalled()) {
      endpoint.lane.submitUrgent(frame(INTRODUCED, 0));
    }
  }

  /** Tells the peer that this side has ended the connection, which the peer then does too. */
  void announceEnd() {
    if (exists() && known && !isLoop()) {
      sendUrgent(ASK_FINISHED, remoteId);
    }
  }

  /** Makes the peer its end of a connection by address, unless that is done or under way. */
  void introduceIfUnknown() {
    if (!known) {
      introduce();
    }
  }

  private void serve(Arrival frame, int type, long value) {
    switch (type) {
      case REVOKE -> endpoint.regions.revoked(value);
      case RELEASED -> endpoint.grants.released(value);
      case STREAM_CREDIT -> endpoint.ownStream().sender.credit(value);
      case STREAM_END -> endpoint.ownStream().receiver.end(value);
      case ASK_FINISHED -> engine.quarantine.asked(endpoint, value);
      case FINISHED -> engine.quarantine.answered(endpoint, value);
      case TAG_REQUEST, TAG_REPORT -> reported(frame, type == TAG_REQUEST, value);
      case TAG_CREDIT, TAG_CREDIT_BOUND -> endpoint.credit.granted(value, type == TAG_CREDIT);
      default -> {}
    }
  }

  private void reported(Arrival frame, boolean wantsMore, long tag) {
    if (frame.headerLength >= REPORT_HEADER) {
      long at = frame.header + HEADER;
      PinnedMemory pinned = engine.pinned;
      engine.credits.reported(
          endpoint,
          pinned.getLong(at),
          pinned.getLong(at + Long.BYTES),
          pinned.getLong(at + 2 * Long.BYTES));
      if (wantsMore) {
        engine.credits.requested(endpoint, tag);
      }
    }
  }

  private void submit(Op frame) {
    if (known) {
      endpoint.lane.submitUrgent(frame);
    } else {
      untilKnown.add(frame);
      introduce();
    }
  }

  private static long firstWord(int type) {
    return VERSION | type << 8;
  }

  private Op fill(Op op, int type, long value) {
    op.id = ID;
    op.headerLength = HEADER;
    byte[] header = op.header();
    LONGS.set(header, 0, firstWord(type));
    LONGS.set(header, VALUE_AT, value);
    return op;
  }

  /** Writes the receiver's number, which a frame made while connecting could not know. */
  void address(Op frame) {
    LONGS.set(frame.header(), LINK_AT, remoteId);
  }

  private void becomeKnown() {
    if (!known) {
      known = true;
      for (Op op = untilKnown.first(); op != null; op = untilKnown.first()) {
        op.dequeue();
        endpoint.lane.submitUrgent(op);
      }
      endpoint.lane.resume();
    }
  }

  private void introduce() {
    if (introducing) {
      return;
    }
    introducing = true;
    byte[] address = engine.address.toBytes();
    try {
      MemorySlice copy = engine.borrowing.bounce(address.length);
      copy.putBytes(0, address);
      Op op =
          engine.operations.begin(
              Kind.LINK_FRAME, engine.carrier, null, endpoint, copy, 0, address.length);
      copy.lease().close();
      endpoint.lane.submitUrgent(fill(op, INTRODUCE, ordinal));
    } catch (FabricException noMemory) {
      endpoint.life.doom(Failures.lost(endpoint, "it could not be greeted.", noMemory), 0);
    }
  }
}
