package io.jfabric.messaging.internal.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.jfabric.BackPressureException;
import io.jfabric.CancelledException;
import io.jfabric.FabricException;
import io.jfabric.Slice;
import io.jfabric.internal.text.Text;
import io.jfabric.messaging.CallFailedException;
import io.jfabric.messaging.internal.wire.Kind;
import io.jfabric.messaging.internal.wire.MalformedException;
import io.jfabric.messaging.internal.wire.Status;
import io.jfabric.messaging.internal.wire.Wire;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CodingErrorAction;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Turns a peer's sends into records, in order, as credit and buffers allow. */
final class Outbox {
  /** Far more than two peers with the deepest pipelines keep in flight. */
  private static final int MOST_PIECES = 2048;

  private static final byte[] NO_TEXT = {};

  /** The most ranges of lists that may be pending. The peer keeps each until it has served it. */
  static final int MOST_RANGES = 1 << 18;

  final Lender lender;

  private final Session peer;
  private final Limits limits;
  private final ReliableChannel channel;
  private final int eager;
  private final ArrayDeque<Outgoing> queue = new ArrayDeque<>();

  /** Those that were written and wait for the peer, by id. */
  private final Map<Long, Outgoing> pending = new LinkedHashMap<>();

  /** Those that are in frames and want no answer, in order, until their arrival is certain. */
  private final ArrayDeque<Outgoing> sent = new ArrayDeque<>();

  /** Those of the stream that are in frames, behind one that is still being pulled. */
  private final ArrayDeque<Outgoing> sentOnStream = new ArrayDeque<>();

  /**
   * Announced messages and puts. The peer delivers nothing that follows one before it has pulled
   * it, so nothing that follows is done until then.
   */
  private final ArrayDeque<Outgoing> barriers = new ArrayDeque<>();

  private final ArrayDeque<Outgoing> streamBarriers = new ArrayDeque<>();

  private long lastId;
  private int listedRanges;
  private boolean stalled;

  Outbox(Session peer, ReliableChannel channel) {
    this.peer = peer;
    this.channel = channel;
    limits = peer.engine.limits;
    lender = new Lender(peer);
    eager = Math.min(limits.eager, channel.recordLimit());
  }

  int eagerLimit() {
    return eager;
  }

  int size() {
    return queue.size() + pending.size();
  }

  @Nullable Outgoing pending(long id) {
    return pending.get(id);
  }

  /** Takes a request or get out of the waiting ones, as its reply has ended. */
  void forget(Outgoing asked) {
    pending.remove(asked.id);
  }

  /** Writes a whole small message for a handler, if nothing stands in its way. */
  boolean tryShort(int type, Slice source, long offset, int length) {
    long cost = Kind.SHORT.cost(length);
    int bytes = Wire.SHORT_HEADER + Wire.padded(length);
    long at =
        queue.isEmpty()
                && firstBarrier(barriers) == Long.MAX_VALUE
                && peer.credit.covers(cost)
                && (limits.coalesce || channel.makeWay())
            ? channel.reserve(bytes, false)
            : ReliableChannel.NO_ROOM;
    if (at == ReliableChannel.NO_ROOM) {
      stall();
      return false;
    }
    Slice frame = channel.memory();
    clearPadding(frame, at + Wire.SHORT_HEADER, length);
    frame.putBytes(at + Wire.SHORT_HEADER, source, offset, length);
    Wire.putHead(frame, at, Kind.SHORT, 0, type, length);
    channel.commit(bytes);
    if (limits.coalesce) {
      channel.sendUnlessCoalescing();
    } else if (!channel.sendOrRetract()) {
      stall();
      return false;
    }
    channel.promise(channel.end());
    peer.credit.spend(cost);
    peer.counters.sent(length);
    stalled = false;
    return true;
  }

  /** Refuses a list at a bound, or counts it. */
  void admitList(Outgoing transfer, int ranges) {
    // Not left to the submit: a transfer that it refuses would still start its notification.
    if (size() >= limits.maxPending) {
      throw peer.engine.noRoom(size(), "operations towards " + peer);
    }
    if (ranges > MOST_RANGES - listedRanges) {
      throw new BackPressureException(
          "Lists of %s ranges are pending towards %s, and %s may be. Let some complete first."
              .formatted(listedRanges, peer, MOST_RANGES));
    }
    listedRanges += ranges;
    transfer.afterwards(() -> listedRanges -= ranges);
  }

  void add(Outgoing send) {
    send.id = ++lastId;
    if (send.size > eager
        && send.kind != Kind.ATOMIC
        && (send.size >= limits.rendezvous
            || Wire.MESSAGE_COST + send.size > peer.credit.mostForOne())) {
      send.flags |= Wire.ANNOUNCED;
    }
    queue.add(send);
  }

  /** Writes as much of the queue as may go now. */
  void pump() {
    while (!queue.isEmpty()) {
      Outgoing send = queue.element();
      try {
        if (!write(send)) {
          if (letReplyPass(send)) {
            continue;
          }
          stall();
          break;
        }
      } catch (IllegalStateException closed) {
        loseSource(send, closed);
        continue;
      }
      stalled = false;
      queue.remove();
      if (send.flags == 0) {
        send.framed = true;
        send.frameEnd = channel.end();
        (isOfStream(send) ? sentOnStream : sent).add(send);
      } else {
        pending.put(send.id, send);
      }
      if (send.has(Wire.ANNOUNCED) && send.kind == Kind.STREAM) {
        streamBarriers.add(send);
      } else if (send.has(Wire.ANNOUNCED) && (send.kind == Kind.MESSAGE || send.kind == Kind.PUT)) {
        barriers.add(send);
      }
    }
    completeSent();
  }

  /** Completes the sends that will reach a living peer, whatever this side does next. */
  void completeSent() {
    long barrier = firstBarrier(barriers);
    complete(sent, barrier);
    complete(sentOnStream, Math.min(barrier, firstBarrier(streamBarriers)));
  }

  /** The peer no longer waits for the answer to a request or a get. */
  void dropReply(long id) {
    for (Outgoing send : queue) {
      if (send.kind == Kind.REPLY && send.first == id) {
        send.giveUp(new CancelledException("The " + send + " is no longer waited for."));
        return;
      }
    }
  }

  boolean unqueue(Outgoing send) {
    peer.needsService();
    return queue.remove(send);
  }

  /** Gives up a send that has begun, and has been told to end. */
  void withdraw(Outgoing send) {
    if (send.kind == Kind.STREAM) {
      peer.breakStream();
      return;
    }
    if (send.equals(queue.peek())) {
      queue.remove();
    }
    pending.remove(send.id);
    tell(Kind.WITHDRAW, send.id, 0, 0, 0);
    if (send.arrival == null) { // Else the pieces are its reply's, which has seen to them.
      peer.routes.restart(send::hasPieceOn, "an operation was given up");
    }
  }

  void answer(long id, Status status, long value) {
    control(Kind.DONE, status.code(), id, 0, value, 0, NO_TEXT, false);
  }

  /** Writes a record that waits for nothing. */
  void tell(Kind kind, long id, long length, long first, long second) {
    control(kind, 0, id, length, first, second, NO_TEXT, false);
  }

  void answerWithError(long id, String text) {
    ByteBuffer bytes = ByteBuffer.allocate(Wire.LONGEST_TEXT);
    UTF_8
        .newEncoder()
        .onMalformedInput(CodingErrorAction.REPLACE)
        .encode(CharBuffer.wrap(text), bytes, true);
    control(
        Kind.DONE,
        Status.FAILED.code(),
        id,
        0,
        0,
        0,
        Arrays.copyOf(bytes.array(), bytes.position()),
        false);
  }

  /** Says how a rendezvous completed. */
  void answerAnnounced(long id, Status status) {
    control(Kind.DONE, status.code(), id, 0, 0, 0, NO_TEXT, true);
  }

  void pull(long id, long offset, long length, RailConnection connection, int tag, byte[] grant) {
    int inline = Long.BYTES + grant.length;
    int bytes = Wire.LONG_HEADER + Wire.padded(inline);
    long at = channel.reserve(bytes, true);
    Slice frame = channel.memory();
    long where = Integer.toUnsignedLong(connection.remoteNumber) | (long) tag << 32;
    frame.putLong(at + bytes - Long.BYTES, 0);
    Wire.putHead(frame, at, Kind.PULL, 0, 0, inline);
    Wire.putFields(frame, at, id, length, offset, where);
    frame.putLong(at + Wire.LONG_HEADER, connection.inbound.speed());
    frame.putBytes(at + Wire.LONG_HEADER + Long.BYTES, grant);
    channel.commitSteering(bytes);
  }

  /** A pull for a send that was given up, or on a connection that has ended, needs no answer. */
  void onPull(Slice frame, long at, int inline) {
    Outgoing send = pending.get(Wire.id(frame, at));
    long where = Wire.second(frame, at);
    NetworkConnection connection = peer.engine.registry.connection((int) where);
    if (send == null || connection == null || connection.isDead()) {
      return;
    }
    long offset = Wire.first(frame, at);
    long length = Wire.length(frame, at);
    int tag = (int) (where >>> 32);
    if (!send.has(Wire.ANNOUNCED)
        || !connection.peer.equals(peer)
        || inline < Long.BYTES
        || tag <= 0
        || offset < 0
        || length <= 0
        || length > send.size - offset) {
      throw new MalformedException("a pull that fits no message");
    }
    if (connection.pieces.size() >= MOST_PIECES) {
      throw new MalformedException("more pulls than a connection takes");
    }
    connection.outboundSpeed = Math.max(1, frame.getLong(at + Wire.LONG_HEADER));
    byte[] grant = new byte[inline - Long.BYTES];
    frame.getBytes(at + Wire.LONG_HEADER + Long.BYTES, grant, 0, grant.length);
    // The pull proves the connection, even if it overtook the connection's own first frame.
    connection.heard();
    try {
      Piece.serve(connection, send, offset, length, tag, grant);
    } catch (IllegalStateException | FabricException unusable) {
      loseSource(send, unusable);
    }
  }

  void onDone(Slice frame, long at, Status status, int inline) {
    Outgoing send = pending.get(Wire.id(frame, at));
    if (send == null) {
      return;
    }
    if (send.arrival != null || (status == Status.OK && send.has(Wire.WANTS_REPLY))) {
      throw new MalformedException("a confirmation in place of a reply, or beside one");
    }
    pending.remove(send.id);
    if (status == Status.FAILED) {
      String text = new String(frame.slice(at + Wire.LONG_HEADER, inline).toByteArray(), UTF_8);
      send.end(new CallFailedException("The " + send + " failed: " + Text.quote(text), text));
    } else if (status == Status.OK) {
      send.value = Wire.first(frame, at);
      send.moved = send.kind == Kind.ATOMIC ? Long.BYTES : send.size;
      send.end(null);
    } else {
      send.end(status.failure(send.name, peer.toString()));
    }
    if (send.kind == Kind.BYE) {
      peer.closed();
    }
  }

  void failAll(FabricException why) {
    for (Collection<Outgoing> sends : List.of(sent, sentOnStream, pending.values(), queue)) {
      sends.forEach(send -> send.end(why));
      sends.clear();
    }
    barriers.clear();
    streamBarriers.clear();
  }

  @Override
  public String toString() {
    return "sends: "
        + queue.size()
        + " queued, "
        + (sent.size() + sentOnStream.size())
        + " leaving, "
        + pending.size()
        + " unanswered";
  }

  private void complete(ArrayDeque<Outgoing> sends, long barrier) {
    for (Outgoing send = sends.peek();
        send != null && send.id < barrier && channel.isCompleteUpTo(send.frameEnd);
        send = sends.peek()) {
      channel.promise(send.frameEnd);
      send.end(null);
      sends.remove();
    }
  }

  /** The id of the first that is still being pulled. */
  private static long firstBarrier(ArrayDeque<Outgoing> announced) {
    while (!announced.isEmpty() && !announced.element().isBeingPulled()) {
      announced.remove();
    }
    return announced.isEmpty() ? Long.MAX_VALUE : announced.element().id;
  }

  private static boolean isOfStream(Outgoing send) {
    return send.kind == Kind.STREAM || send.kind == Kind.END;
  }

  /** Calls that lack credit may be waiting for the peer's handlers, and those for this reply. */
  private boolean letReplyPass(Outgoing first) {
    if (!(first instanceof Call) || first.begun) {
      return false;
    }
    for (Outgoing send : queue) {
      if (send.kind == Kind.REPLY) {
        queue.remove(send);
        queue.addFirst(send);
        return true;
      } else if (!(send instanceof Call)) {
        break;
      }
    }
    return false;
  }

  /** False if the rest has to wait. */
  private boolean write(Outgoing send) {
    if (!send.begun && !(writeTable(send) && begin(send))) {
      return false;
    }
    boolean pushed = !send.has(Wire.ANNOUNCED);
    while (pushed && send.written < send.size) {
      int length = (int) Math.min(send.size - send.written, channel.recordLimit());
      int bytes = Wire.SHORT_HEADER + Wire.padded(length);
      long at = channel.reserve(bytes, false);
      if (at == ReliableChannel.NO_ROOM) {
        return false;
      }
      putPayload(channel.memory(), at + Wire.SHORT_HEADER, send, length);
      Wire.putHead(channel.memory(), at, Kind.FRAGMENT, 0, 0, length);
      channel.commit(bytes);
      wrote(send, length);
    }
    if (pushed && send.size > eager) {
      channel.send();
    } else {
      channel.sendUnlessCoalescing();
    }
    return true;
  }

  /** A table whose message is given up does no harm, since the next one starts afresh. */
  private boolean writeTable(Outgoing send) {
    long[] words = send.table;
    while (words != null && send.tableWritten < words.length) {
      int first = Math.max(0, send.tableWritten);
      int count = Math.min(words.length - first, channel.recordLimit() / Long.BYTES);
      int inline = count * Long.BYTES;
      long at = channel.reserve(Wire.SHORT_HEADER + inline, false);
      if (at == ReliableChannel.NO_ROOM) {
        return false;
      }
      Wire.putHead(channel.memory(), at, Kind.RANGES, 0, first > 0 ? Wire.CONTINUED : 0, inline);
      channel.memory().putLongs(at + Wire.SHORT_HEADER, words, first, count);
      channel.commit(Wire.SHORT_HEADER + inline);
      send.tableWritten = first + count;
    }
    return true;
  }

  private boolean begin(Outgoing send) {
    long pushed = send.has(Wire.ANNOUNCED) ? 0 : send.size;
    int inline = (int) Math.min(pushed, channel.recordLimit());
    long cost = send.kind.cost(pushed);
    int bytes = Wire.LONG_HEADER + Wire.padded(inline);
    long at = peer.credit.covers(cost) ? channel.reserve(bytes, false) : ReliableChannel.NO_ROOM;
    if (at == ReliableChannel.NO_ROOM) {
      return false;
    }
    Slice frame = channel.memory();
    if (inline > 0) {
      putPayload(frame, at + Wire.LONG_HEADER, send, inline);
    }
    long length = send.kind == Kind.GET ? send.target().length() : send.size;
    Wire.putHead(frame, at, send.kind, send.flags, send.type, inline);
    Wire.putFields(frame, at, send.id, length, send.first, send.second);
    if (send.has(Wire.ANNOUNCED)) {
      channel.commitSteering(bytes);
    } else {
      channel.commit(bytes);
    }
    peer.credit.spend(cost);
    send.begun = true;
    if (send.kind.isCounted()) {
      peer.counters.sent(send.size);
    }
    if (inline > 0) {
      wrote(send, inline);
    }
    return true;
  }

  private void wrote(Outgoing send, int bytes) {
    send.written += bytes;
    send.served(bytes);
    peer.counters.fragments += send.size > eager ? 1 : 0;
  }

  private static void putPayload(Slice frame, long at, Outgoing send, int length) {
    clearPadding(frame, at, length);
    send.source().gather(send.written, frame, at, length);
  }

  /** It would otherwise carry what the buffer held before. */
  private static void clearPadding(Slice frame, long at, int length) {
    if (length % Long.BYTES != 0) {
      frame.putLong(at + (length & -Long.BYTES), 0);
    }
  }

  private void control(
      Kind kind,
      int type,
      long id,
      long length,
      long first,
      long second,
      byte[] text,
      boolean steering) {
    if (peer.hasEnded()) {
      return;
    }
    try {
      int bytes = Wire.LONG_HEADER + Wire.padded(text.length);
      long at = channel.reserve(bytes, true);
      Slice frame = channel.memory();
      Wire.putHead(frame, at, kind, 0, type, text.length);
      Wire.putFields(frame, at, id, length, first, second);
      clearPadding(frame, at + Wire.LONG_HEADER, text.length);
      frame.putBytes(at + Wire.LONG_HEADER, text);
      if (steering) {
        channel.commitSteering(bytes);
      } else {
        channel.commit(bytes);
      }
      peer.needsService();
    } catch (RuntimeException | Error thrown) {
      peer.dropLater(thrown);
    }
  }

  void loseSource(Outgoing send, RuntimeException cause) {
    boolean unheard = !send.begun;
    send.giveUp(Checks.unusableMemory(send, cause));
    if (unheard && send.kind == Kind.REPLY) {
      answer(send.first, Status.MEMORY_GONE, 0);
    } else if (send.kind == Kind.STREAM) {
      peer.breakStream();
    }
  }

  private void stall() {
    if (!stalled && peer.wasConnected()) {
      stalled = true;
      peer.counters.stalls++;
    }
  }
}
