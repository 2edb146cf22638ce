package io.jfabric.messaging.internal.engine;

import io.jfabric.BackPressureException;
import io.jfabric.Option;
import io.jfabric.Slice;
import io.jfabric.TimedOutException;
import io.jfabric.messaging.internal.engine.FramePool.Chunk;
import io.jfabric.messaging.internal.wire.MalformedException;
import io.jfabric.messaging.internal.wire.Wire;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One reliable sequence of frames each way, over whichever connections work. Records are written
 * straight into the open frame. A frame is kept until it is acknowledged, and goes again if its
 * connection ends; the receiver puts frames in order and drops those that it has had.
 *
 * <p>The core delivers a send that it has completed even if this process then exits. So a message
 * is reported done only when the sends of its frames, and of all before them, have completed.
 */
final class ReliableChannel {
  /** From {@link #reserve}. */
  static final long NO_ROOM = -1;

  /** Of a frame that is not kept. */
  static final long NO_SEQUENCE = Long.MIN_VALUE;

  private static final int CLOSED = -1;

  /** With so many pieces in flight, a connection does not run dry while a few records wait. */
  private static final int BUSY_PIECES = 8;

  final long heartbeat;

  private final Session peer;
  private final FramePool pool;
  private final List<RailConnection> connections;
  private final int chunkBytes;
  private final int frameLimit;

  private final ArrayDeque<Frame> unsent = new ArrayDeque<>();
  private final ArrayDeque<Frame> unacknowledged = new ArrayDeque<>();
  private final ArrayDeque<Frame> spare = new ArrayDeque<>();
  private final Map<Integer, Early> early = new HashMap<>();

  /** Frames that were acknowledged in a borrowed turn, and wait for the owner. */
  private final ArrayDeque<Early> held = new ArrayDeque<>(0);

  private @Nullable Chunk filling;
  private int used;
  private int openAt = CLOSED;
  private boolean openIsUrgent;

  /** The bytes and the number of the open frame's records that only steer a rendezvous. */
  private int steeringBytes;

  private int steeringRecords;
  private int nextSequence;
  private long unsentBytes;

  /** For each unacknowledged frame, by its sequence number, whether its send has completed. */
  private final boolean[] completed = new boolean[Wire.FRAME_WINDOW];

  /** The first frame whose send has not completed. */
  private int firstIncomplete;

  /** The frame after the last that holds a message which was reported done. */
  private int promisedEnd;

  private int stranded;
  private long ackWait;

  private int expected;
  private int lastAck;
  private boolean ackDue;

  /** A sealed frame. One that was sent and has no connection is stranded. */
  private static final class Frame {
    @Nullable Chunk chunk;
    long at;
    int length;
    int sequence;
    @Nullable RailConnection connection;

    Chunk chunk() {
      return Objects.requireNonNull(chunk);
    }
  }

  /** A frame that cannot be read yet. */
  private record Early(Chunk chunk, int length) {}

  ReliableChannel(Session peer, List<RailConnection> connections) {
    this.peer = peer;
    this.connections = connections;
    pool = peer.engine.pool;
    Limits limits = peer.engine.limits;
    chunkBytes = limits.frameBytes;
    frameLimit = Math.min(chunkBytes, peer.remoteAddress().frameBytes() & -8);
    heartbeat =
        Math.min(limits.railTimeout, peer.remoteAddress().railTimeoutMillis() * 1_000_000L) / 4;
  }

  /** The most bytes that one record carries. */
  int recordLimit() {
    return frameLimit - Wire.FRAME_HEADER - Wire.LONG_HEADER;
  }

  /** The memory that {@link #reserve} has pointed into. */
  Slice memory() {
    return Objects.requireNonNull(filling).memory;
  }

  /**
   * Finds room for a record, which counts once it is committed.
   *
   * @param control whether the record must not wait, as the peer's progress may depend on it
   */
  long reserve(int bytes, boolean control) {
    if (openAt != CLOSED && (used + bytes > chunkBytes || used + bytes - openAt > frameLimit)) {
      send();
    }
    Chunk chunk = filling;
    if (openAt == CLOSED) {
      if (!control && (!unsent.isEmpty() || connections.isEmpty())) {
        return NO_ROOM;
      }
      if (chunk == null || used + Wire.FRAME_HEADER + bytes > chunkBytes) {
        dropFilling();
        // Peers that acknowledge nothing must not starve the others of buffers.
        chunk = pool.takeForSending(control || unacknowledged.isEmpty());
        if (chunk == null && control) {
          throw new BackPressureException("No buffer is left. Raise " + Option.POOL_LIMIT + ".");
        } else if (chunk == null) {
          peer.needsRoom();
          return NO_ROOM;
        }
        filling = chunk;
      }
      openAt = used;
      used += Wire.FRAME_HEADER;
    }
    openIsUrgent |= control;
    return Objects.requireNonNull(chunk).base + used;
  }

  void commit(int bytes) {
    assert openAt != CLOSED && used + bytes <= chunkBytes : "committed without a reservation";
    used += bytes;
  }

  /**
   * Commits a record of a rendezvous, which may wait for others while pieces fill every connection.
   */
  void commitSteering(int bytes) {
    commit(bytes);
    steeringBytes += bytes;
    steeringRecords++;
  }

  /** After a small message: it waits for company only if that is asked for, and a link is busy. */
  void sendUnlessCoalescing() {
    if ((!peer.engine.limits.coalesce || isIdle()) && !mayWait()) {
      send();
    }
  }

  /** Sends what is open or waits; true if a new frame could then go at once. */
  boolean makeWay() {
    if (openAt != CLOSED || !unsent.isEmpty() || stranded > 0) {
      send();
    }
    return unsent.isEmpty() && stranded == 0 && unacknowledged.size() < Wire.FRAME_WINDOW;
  }

  /** After {@link #makeWay} and one record: gives it to the library, or else takes it back. */
  boolean sendOrRetract() {
    seal();
    Frame frame = unsent.remove();
    unsentBytes -= frame.length;
    if (launch(frame, frame.chunk(), frame.at, true)) {
      unacknowledged.add(frame);
      return true;
    }
    nextSequence--;
    used -= frame.length;
    recycle(frame);
    return false;
  }

  /** The number of the frame after that which holds the last record. */
  int end() {
    return openAt != CLOSED && used > openAt + Wire.FRAME_HEADER ? nextSequence + 1 : nextSequence;
  }

  /** The core has completed the send of a frame. */
  void sendCompleted(long sequence) {
    int ahead = (int) sequence - firstIncomplete;
    if (sequence != NO_SEQUENCE && ahead >= 0) {
      completed[index((int) sequence)] = true;
    }
  }

  /** Whether the sends of all frames before an {@link #end} have completed. */
  boolean isCompleteUpTo(int end) {
    int launched = nextSequence - unsent.size();
    while (firstIncomplete != launched && completed[index(firstIncomplete)]) {
      firstIncomplete++;
    }
    return firstIncomplete - end >= 0;
  }

  /** A message before this {@link #end} is reported done. */
  void promise(int end) {
    promisedEnd = end - promisedEnd > 0 ? end : promisedEnd;
  }

  /** Whether a message that was reported done may not have arrived. */
  boolean owes() {
    return promisedEnd - firstUnacknowledged() > 0;
  }

  /** Whether such a message would be lost with this channel, as the core does not have it. */
  boolean owesFromOwnBuffers() {
    return owes() && !isCompleteUpTo(promisedEnd);
  }

  long unsentBytes() {
    return unsentBytes;
  }

  /** Seals the open frame, and sends what may be sent. */
  void send() {
    seal();
    transmit();
  }

  private void seal() {
    if (openAt != CLOSED && used > openAt + Wire.FRAME_HEADER) {
      Chunk chunk = Objects.requireNonNull(filling);
      Frame frame = spare.isEmpty() ? new Frame() : spare.pop();
      frame.chunk = chunk.retain();
      frame.at = chunk.base + openAt;
      frame.length = used - openAt;
      frame.sequence = nextSequence++;
      unsent.add(frame);
      unsentBytes += frame.length;
    } else if (openAt != CLOSED) {
      used = openAt;
    }
    openAt = CLOSED;
    openIsUrgent = false;
    steeringBytes = 0;
    steeringRecords = 0;
  }

  /** Sends frames that had to wait. */
  void transmit() {
    if (connections.isEmpty() || (stranded > 0 && !resend())) {
      return;
    }
    while (!unsent.isEmpty() && unacknowledged.size() < Wire.FRAME_WINDOW) {
      Frame frame = unsent.element();
      if (!launch(frame, frame.chunk(), frame.at, false)) {
        return;
      }
      unsentBytes -= frame.length;
      unacknowledged.add(unsent.remove());
    }
  }

  /** At the end of a turn: sends what must not wait, and an acknowledgement if one is due. */
  void flush() {
    if (openAt != CLOSED && (openIsUrgent || isIdle()) && !mayWait()) {
      send();
    }
    if (!connections.isEmpty()
        && (ackDue || expected - lastAck >= Wire.FRAME_WINDOW / 4 || peer.credit.isReturnDue())) {
      sendBare(connections.get(0));
    }
    if (openAt == CLOSED && unsent.isEmpty() && unacknowledged.isEmpty()) {
      dropFilling();
    }
  }

  void linkIdle() {
    if (openAt != CLOSED) {
      peer.needsService();
    }
  }

  /** Sends a header alone: an acknowledgement, credit, and a sign of life. */
  void sendBare(RailConnection connection) {
    Engine engine = peer.engine;
    long at = engine.scratch.claim(Wire.FRAME_HEADER);
    if (!put(connection, engine.scratch.chunk(), at, Wire.FRAME_HEADER, NO_SEQUENCE, false)) {
      ackDue = true;
    }
  }

  /** The connection has ended, and may have taken frames and acknowledgements with it. */
  void strand(RailConnection connection) {
    for (Frame frame : unacknowledged) {
      if (connection.equals(frame.connection)) {
        frame.connection = null;
        completed[index(frame.sequence)] = false;
        stranded++;
        peer.counters.retries++;
        Objects.requireNonNull(connection.rail()).counters.retries++;
      }
    }
    firstIncomplete = firstUnacknowledged();
    ackWait = 0;
    ackDue = true;
    peer.needsService();
  }

  void receive(Chunk chunk, int length) {
    Slice memory = chunk.memory;
    acknowledge(Wire.frameAck(memory, chunk.base));
    peer.outbox.completeSent();
    peer.credit.regain(Wire.frameCredit(memory, chunk.base));
    if (length == Wire.FRAME_HEADER) {
      return;
    }
    int sequence = Wire.frameSequence(memory, chunk.base);
    int ahead = sequence - expected;
    if (ahead < 0) {
      ackDue = true;
    } else if (ahead >= Wire.FRAME_WINDOW) {
      throw new MalformedException("a frame beyond the window");
    } else if (ahead > 0) {
      early.computeIfAbsent(sequence, absent -> new Early(chunk.retain(), length));
    } else {
      process(chunk, length);
      Early next;
      while (!early.isEmpty() && (next = early.remove(expected)) != null) {
        try {
          process(next.chunk(), next.length());
        } finally {
          next.chunk().release();
        }
      }
    }
  }

  void readHeld() {
    for (Early frame = held.poll(); frame != null; frame = held.poll()) {
      try {
        read(frame.chunk(), frame.length());
      } finally {
        frame.chunk().release();
      }
    }
  }

  void acknowledgeSoon() {
    if (expected != lastAck) {
      ackDue = true;
      peer.needsService();
    }
  }

  void tick(long elapsed, boolean peerIsHeard, boolean beat) {
    if (steeringRecords > 0) {
      send();
    }
    Frame oldest = unacknowledged.peek();
    ackWait = oldest == null ? 0 : ackWait + (peerIsHeard ? elapsed : 0);
    // A library may drop a frame and keep the connection.
    if (oldest != null
        && ackWait / 2 > peer.engine.limits.railTimeout
        && oldest.connection instanceof NetworkConnection connection) {
      connection.fail(new TimedOutException("A frame was not acknowledged."));
    }
    boolean news = expected != lastAck || peer.credit.hasReturn();
    for (RailConnection connection : connections) {
      if (news || (beat && connection.framesInFlight == 0 && needsHeartbeat(connection))) {
        sendBare(connection);
        news = false;
      }
    }
  }

  void release() {
    for (ArrayDeque<Frame> frames : List.of(unsent, unacknowledged)) {
      frames.forEach(frame -> frame.chunk().release());
      frames.clear();
    }
    early.values().forEach(frame -> frame.chunk().release());
    early.clear();
    held.forEach(frame -> frame.chunk().release());
    held.clear();
    stranded = 0;
    steeringRecords = 0;
    openAt = CLOSED;
    dropFilling();
  }

  @Override
  public String toString() {
    return "frames: %s unsent, %s unacknowledged, %s early"
        .formatted(unsent.size(), unacknowledged.size(), early.size());
  }

  private boolean needsHeartbeat(RailConnection connection) {
    return connection instanceof NetworkConnection
        && peer.engine.now() - connection.lastSent > heartbeat;
  }

  private void process(Chunk chunk, int length) {
    expected++;
    ackDue |= (Wire.frameFlags(chunk.memory, chunk.base) & Wire.ACK_NOW) != 0;
    if (peer.engine.isBorrowed()) {
      held.add(new Early(chunk.retain(), length));
    } else {
      read(chunk, length);
    }
  }

  private void read(Chunk chunk, int length) {
    peer.inbox.read(chunk.memory, chunk.base + Wire.FRAME_HEADER, chunk.base + length);
  }

  private void acknowledge(int ack) {
    if (ack - (nextSequence - unsent.size()) > 0) {
      throw new MalformedException("an acknowledgement of what was not sent");
    }
    while (!unacknowledged.isEmpty() && ack - unacknowledged.element().sequence > 0) {
      Frame frame = unacknowledged.remove();
      if (frame.connection == null) {
        stranded--;
      } else {
        frame.connection.unacknowledged -= frame.length;
      }
      recycle(frame);
      ackWait = 0;
    }
    // Neither may fall so far behind that the numbers wrap around it.
    int first = firstUnacknowledged();
    firstIncomplete = first - firstIncomplete > 0 ? first : firstIncomplete;
    promise(first);
  }

  private void recycle(Frame frame) {
    frame.chunk().release();
    frame.chunk = null;
    frame.connection = null;
    spare.push(frame);
  }

  private int firstUnacknowledged() {
    return nextSequence - unsent.size() - unacknowledged.size();
  }

  private static int index(int sequence) {
    return sequence & (Wire.FRAME_WINDOW - 1);
  }

  /** Sends copies, since the dead connection's library may still be reading the frames. */
  private boolean resend() {
    Scratch scratch = peer.engine.scratch;
    for (Frame frame : unacknowledged) {
      if (frame.connection == null) {
        long at = scratch.claim(frame.length);
        if (at != NO_ROOM) {
          scratch.chunk().memory.putBytes(at, frame.chunk().memory, frame.at, frame.length);
        }
        if (!launch(frame, scratch.chunk(), at, false)) {
          return false;
        }
        stranded--;
      }
    }
    return true;
  }

  private boolean launch(Frame frame, Chunk chunk, long at, boolean now) {
    RailConnection connection = connectionFor(frame.length);
    completed[index(frame.sequence)] = false;
    if (!put(connection, chunk, at, frame.length, frame.sequence, now)) {
      return false;
    }
    frame.connection = connection;
    connection.unacknowledged += frame.length;
    RailImpl rail = connection.rail();
    if (rail != null && frame.length > frameLimit - Wire.LONG_HEADER) {
      rail.counters.fragments++;
    }
    return true;
  }

  private boolean put(
      RailConnection connection, Chunk chunk, long at, int length, long sequence, boolean now) {
    Credit credit = peer.credit;
    if (at != NO_ROOM) {
      boolean bare = sequence == NO_SEQUENCE;
      int flags = !bare && pool.isScarce() ? Wire.ACK_NOW : 0;
      int number = bare ? 0 : (int) sequence;
      Wire.putFrame(
          chunk.memory, at, flags, connection.remoteNumber, number, expected, credit.freed());
    }
    if (at == NO_ROOM || !connection.sendFrame(chunk, at, length, sequence, now)) {
      peer.needsRoom();
      return false;
    }
    lastAck = expected;
    ackDue = false;
    credit.returned();
    return true;
  }

  /** Small frames take the quickest connection, and large ones that which will be free first. */
  private RailConnection connectionFor(int length) {
    RailConnection best = connections.get(0);
    if (length >= frameLimit / 2) {
      for (int index = 1; index < connections.size(); index++) {
        RailConnection connection = connections.get(index);
        if (backlog(connection, length) < backlog(best, length)) {
          best = connection;
        }
      }
    }
    return best;
  }

  private static double backlog(RailConnection connection, int length) {
    return (double) (connection.unacknowledged + length) / (double) connection.outboundSpeed;
  }

  /** The end of each piece asks again. A frame for each message would cost a tenth of the speed. */
  private boolean mayWait() {
    if (steeringRecords == 0 || used != openAt + Wire.FRAME_HEADER + steeringBytes) {
      return false;
    }
    int needed = Math.max(BUSY_PIECES, 2 * steeringRecords);
    for (int index = 0; index < connections.size(); index++) {
      if (!(connections.get(index) instanceof NetworkConnection connection)
          || connection.pieces.size() < needed) {
        return false;
      }
    }
    return !connections.isEmpty();
  }

  private boolean isIdle() {
    return !connections.isEmpty() && connections.get(0).framesInFlight == 0;
  }

  private void dropFilling() {
    if (filling != null) {
      filling.release();
      filling = null;
    }
    used = 0;
  }
}
