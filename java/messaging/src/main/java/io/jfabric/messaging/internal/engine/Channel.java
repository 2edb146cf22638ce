package io.jfabric.messaging.internal.engine;

import io.jfabric.BackPressureException;
import io.jfabric.Option;
import io.jfabric.Slice;
import io.jfabric.TimedOutException;
import io.jfabric.messaging.internal.engine.Pool.Chunk;
import io.jfabric.messaging.internal.wire.MalformedException;
import io.jfabric.messaging.internal.wire.Wire;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One reliable sequence of frames each way, over whichever lanes work. Records are written straight
 * into the open frame. A frame is kept until it is acknowledged, and goes again if its lane ends;
 * the receiver puts frames in order and drops those that it has had.
 *
 * <p>The core delivers a send that it has completed even if this process then exits. So a message
 * is reported done only when the sends of its frames, and of all before them, have completed.
 */
final class Channel {
  /** From {@link #reserve}. */
  static final long NO_ROOM = -1;

  /** Of a frame that is not kept. */
  static final long NO_SEQUENCE = Long.MIN_VALUE;

  private static final int CLOSED = -1;

  /** With so many pieces in flight, a lane does not run dry while a few records wait. */
  private static final int BUSY_PIECES = 8;

  private final Session peer;
  private final Pool pool;
  private final List<Lane> lanes;
  private final int chunkBytes;
  private final int frameLimit;
  private final long heartbeat;
  private final ArrayDeque<Frame> unsent = new ArrayDeque<>();
  private final ArrayDeque<Frame> unacknowledged = new ArrayDeque<>();
  private final ArrayDeque<Frame> spare = new ArrayDeque<>();
  private final Map<Integer, Early> early = new HashMap<>();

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

  /** A sealed frame. One that was sent and has no lane is stranded. */
  private static final class Frame {
    @Nullable Chunk chunk;
    long at;
    int length;
    int sequence;
    @Nullable Lane lane;

    Chunk chunk() {
      return Objects.requireNonNull(chunk);
    }
  }

  /** A frame that overtook another. */
  private record Early(Chunk chunk, int length) {}

  Channel(Session peer, List<Lane> lanes) {
    this.peer = peer;
    this.lanes = lanes;
    pool = peer.engine.pool;
    Limits limits = peer.engine.limits;
    chunkBytes = limits.frameBytes;
    frameLimit = Math.min(chunkBytes, peer.card().frameBytes() & -8);
    heartbeat = Math.min(limits.railTimeout, peer.card().railTimeoutMillis() * 1_000_000L) / 4;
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
      if (!control && (!unsent.isEmpty() || lanes.isEmpty())) {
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

  /** Commits a record of a rendezvous, which may wait for others while pieces fill every lane. */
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
    if (lanes.isEmpty() || (stranded > 0 && !resend())) {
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
    if (!lanes.isEmpty()
        && (ackDue || expected - lastAck >= Wire.FRAME_WINDOW / 4 || peer.credit.isReturnDue())) {
      sendBare(lanes.get(0));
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
  void sendBare(Lane lane) {
    Engine engine = peer.engine;
    long at = engine.scratch.claim(Wire.FRAME_HEADER);
    if (!put(lane, engine.scratch.chunk(), at, Wire.FRAME_HEADER, NO_SEQUENCE, false)) {
      ackDue = true;
    }
  }

  /** The lane has ended, and may have taken frames and acknowledgements with it. */
  void strand(Lane lane) {
    for (Frame frame : unacknowledged) {
      if (lane.equals(frame.lane)) {
        frame.lane = null;
        completed[index(frame.sequence)] = false;
        stranded++;
        peer.tally.retries++;
        Objects.requireNonNull(lane.rail()).tally.retries++;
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

  void tick(long elapsed, boolean peerIsHeard, boolean beat) {
    if (steeringRecords > 0) {
      send();
    }
    Frame oldest = unacknowledged.peek();
    ackWait = oldest == null ? 0 : ackWait + (peerIsHeard ? elapsed : 0);
    // A library may drop a frame and keep the connection.
    if (oldest != null
        && ackWait / 2 > peer.engine.limits.railTimeout
        && oldest.lane instanceof NetworkLane lane) {
      lane.fail(new TimedOutException("A frame was not acknowledged."));
    }
    boolean news = expected != lastAck || peer.credit.hasReturn();
    for (Lane lane : lanes) {
      if (news || (beat && lane.framesInFlight == 0 && needsHeartbeat(lane))) {
        sendBare(lane);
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
    stranded = 0;
    steeringRecords = 0;
    openAt = CLOSED;
    dropFilling();
  }

  @Override
  public String toString() {
    return "frames: %d unsent, %d unacknowledged, %d early"
        .formatted(unsent.size(), unacknowledged.size(), early.size());
  }

  private boolean needsHeartbeat(Lane lane) {
    return lane instanceof NetworkLane && peer.engine.now() - lane.lastSent > heartbeat;
  }

  private void process(Chunk chunk, int length) {
    expected++;
    ackDue |= (Wire.frameFlags(chunk.memory, chunk.base) & Wire.ACK_NOW) != 0;
    peer.inbox.read(chunk.memory, chunk.base + Wire.FRAME_HEADER, chunk.base + length);
  }

  private void acknowledge(int ack) {
    if (ack - (nextSequence - unsent.size()) > 0) {
      throw new MalformedException("an acknowledgement of what was not sent");
    }
    while (!unacknowledged.isEmpty() && ack - unacknowledged.element().sequence > 0) {
      Frame frame = unacknowledged.remove();
      if (frame.lane == null) {
        stranded--;
      } else {
        frame.lane.unacknowledged -= frame.length;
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
    frame.lane = null;
    spare.push(frame);
  }

  private int firstUnacknowledged() {
    return nextSequence - unsent.size() - unacknowledged.size();
  }

  private static int index(int sequence) {
    return sequence & (Wire.FRAME_WINDOW - 1);
  }

  /** Sends copies, since the dead lane's library may still be reading the frames. */
  private boolean resend() {
    Scratch scratch = peer.engine.scratch;
    for (Frame frame : unacknowledged) {
      if (frame.lane == null) {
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
    Lane lane = laneFor(frame.length);
    completed[index(frame.sequence)] = false;
    if (!put(lane, chunk, at, frame.length, frame.sequence, now)) {
      return false;
    }
    frame.lane = lane;
    lane.unacknowledged += frame.length;
    OpenRail rail = lane.rail();
    if (rail != null && frame.length > frameLimit - Wire.LONG_HEADER) {
      rail.tally.fragments++;
    }
    return true;
  }

  private boolean put(Lane lane, Chunk chunk, long at, int length, long sequence, boolean now) {
    Credit credit = peer.credit;
    if (at != NO_ROOM) {
      boolean bare = sequence == NO_SEQUENCE;
      int flags = !bare && pool.isScarce() ? Wire.ACK_NOW : 0;
      int number = bare ? 0 : (int) sequence;
      Wire.putFrame(chunk.memory, at, flags, lane.remoteNumber, number, expected, credit.freed());
    }
    if (at == NO_ROOM || !lane.sendFrame(chunk, at, length, sequence, now)) {
      peer.needsRoom();
      return false;
    }
    lastAck = expected;
    ackDue = false;
    credit.returned();
    return true;
  }

  /** Small frames take the quickest lane, and large ones that which will be free first. */
  private Lane laneFor(int length) {
    Lane best = lanes.get(0);
    if (length >= frameLimit / 2) {
      for (int index = 1; index < lanes.size(); index++) {
        Lane lane = lanes.get(index);
        if (backlog(lane, length) < backlog(best, length)) {
          best = lane;
        }
      }
    }
    return best;
  }

  private static double backlog(Lane lane, int length) {
    return (double) (lane.unacknowledged + length) / (double) lane.outboundSpeed;
  }

  /** The end of each piece asks again. A frame for each message would cost a tenth of the speed. */
  private boolean mayWait() {
    if (steeringRecords == 0 || used != openAt + Wire.FRAME_HEADER + steeringBytes) {
      return false;
    }
    int needed = Math.max(BUSY_PIECES, 2 * steeringRecords);
    for (int index = 0; index < lanes.size(); index++) {
      if (!(lanes.get(index) instanceof NetworkLane lane) || lane.pieces.size() < needed) {
        return false;
      }
    }
    return !lanes.isEmpty();
  }

  private boolean isIdle() {
    return !lanes.isEmpty() && lanes.get(0).framesInFlight == 0;
  }

  private void dropFilling() {
    if (filling != null) {
      filling.release();
      filling = null;
    }
    used = 0;
  }
}
