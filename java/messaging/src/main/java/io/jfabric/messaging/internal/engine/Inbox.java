package io.jfabric.messaging.internal.engine;

import io.jfabric.Access;
import io.jfabric.CancelledException;
import io.jfabric.FabricException;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.TruncatedException;
import io.jfabric.messaging.internal.local.Ranges;
import io.jfabric.messaging.internal.wire.AtomicCode;
import io.jfabric.messaging.internal.wire.Kind;
import io.jfabric.messaging.internal.wire.MalformedException;
import io.jfabric.messaging.internal.wire.Status;
import io.jfabric.messaging.internal.wire.Wire;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Reads a peer's records, finds each message its place, and delivers in order: a message that has a
 * place waits in one queue until all before it are whole.
 */
final class Inbox {
  final RendezvousScheduler rendezvous;
  final Borrower borrower;
  final StreamInbox stream;
  final Unanswered unanswered;
  private final Session peer;
  private final Engine engine;
  private final ArrayDeque<Incoming> queue = new ArrayDeque<>();

  /** Announced messages for handlers, until memory may be allocated for them. */
  private final ArrayDeque<Incoming> roomless = new ArrayDeque<>();

  /** Messages that their sender can still withdraw, by id. */
  private final Map<Long, Incoming> revocable = new HashMap<>();

  private final RangeTable table = new RangeTable();

  /** The ranges of the peer's lists that are still being served. */
  private int listedRanges;

  private int queuedReplies;

  /** The message that fragments belong to. */
  private @Nullable Incoming partial;

  /** The bytes that are allocated for announced messages. */
  private long assembling;

  /** Whether bytes of the stream were lost with the peer. */
  private boolean streamGap;

  Inbox(Session peer) {
    this.peer = peer;
    engine = peer.engine;
    rendezvous = new RendezvousScheduler(peer);
    borrower = new Borrower(peer);
    stream = new StreamInbox(peer);
    unanswered = new Unanswered(peer);
  }

  /** Reads the records of one frame. */
  void read(Slice frame, long from, long end) {
    for (long at = from; at < end && !peer.hasEnded(); ) {
      if (end - at < Wire.SHORT_HEADER) {
        throw new MalformedException("a frame that ends in a record");
      }
      long head = frame.getLong(at);
      Kind kind = Wire.kind(head);
      int inline = Wire.inline(head);
      long data = at + kind.header();
      if (inline < 0 || inline > end - data) {
        throw new MalformedException("a record that is longer than its frame");
      }
      switch (kind) {
        case SHORT -> onShort(frame, head, data, inline);
        case FRAGMENT -> onFragment(frame, data, inline);
        case PULL -> peer.outbox.onPull(frame, at, inline);
        case DONE -> peer.outbox.onDone(frame, at, Status.of(Wire.type(head)), inline);
        case RANGES -> table.read(frame, data, inline, Wire.type(head) == Wire.CONTINUED);
        case BORROW ->
            peer.outbox.lender.lend(
                Wire.id(frame, at), Wire.first(frame, at), Wire.length(frame, at));
        case LEND ->
            borrower.onLend(
                Wire.id(frame, at),
                Wire.length(frame, at),
                Wire.first(frame, at),
                Wire.second(frame, at));
        case RETURN -> peer.outbox.lender.onReturn();
        case WITHDRAW -> onWithdraw(Wire.id(frame, at));
        default -> onMessage(frame, at, head, inline);
      }
      at = data + Wire.padded(inline);
    }
  }

  /** Gives a tagged message or a reply to the operation that takes it. */
  void match(Incoming arrival, Op receiver) {
    bind(arrival, receiver);
    long room = receiver.target().length();
    if (arrival.size > room) {
      receiver.giveUp(
          new TruncatedException(
              "The %s got %s bytes for a buffer of %s. Pass a larger one."
                  .formatted(receiver, arrival.size, room)));
    } else {
      arrival.landIn(receiver.target());
    }
  }

  /** As {@link #match}, for an operation that finds the place itself. */
  void bind(Incoming arrival, Op receiver) {
    receiver.peer = peer;
    receiver.arrival = arrival;
    arrival.receiver = receiver;
    queue.add(arrival);
  }

  /** Reads past a reply that nobody waits for. */
  void discard(Incoming reply) {
    reply.starts = null;
    reply.abandon(Status.OK);
    queue.add(reply);
  }

  void enqueue(Incoming arrival) {
    queue.add(arrival);
  }

  /**
   * Delivers what is whole and next.
   *
   * @param inPoll whether handlers may run
   */
  void deliver(boolean inPoll) {
    while (!queue.isEmpty()) {
      Incoming next = queue.element();
      boolean forHandler = isForHandler(next);
      if (forHandler && unanswered.isFull() && !next.isAbandoned()) {
        deliverReplies();
        return;
      }
      if (!next.isSettled()) {
        return;
      }
      if (!inPoll && (forHandler || next.kind == Kind.BYE)) {
        peer.needsService();
        return;
      }
      deliver(queue.remove());
    }
  }

  /** Allocates for announced messages: a window's worth at a time, or one message. */
  void makeRoom() {
    while (!roomless.isEmpty()) {
      Incoming next = roomless.element();
      if (assembling > 0 && next.size > engine.limits.window - assembling && !next.isAbandoned()) {
        return;
      }
      roomless.remove();
      if (!next.isAbandoned()) {
        allocate(next);
        assembling += next.owned == null ? 0 : next.size;
      }
    }
  }

  /** The message has left the messenger: answers its sender, and frees its credit. */
  void settle(Incoming arrival, long value) {
    if (arrival.flags != 0) {
      revocable.remove(arrival.id);
      if (!arrival.isWithdrawn()
          && (arrival.status != Status.OK || !arrival.has(Wire.WANTS_REPLY))) {
        if (arrival.isAnnounced()) {
          peer.outbox.answerAnnounced(arrival.id, arrival.status);
        } else {
          peer.outbox.answer(arrival.id, arrival.status, value);
        }
      }
    }
    peer.credit.free(arrival.cost);
    if (arrival.offsets != null) {
      listedRanges -= arrival.offsets.length;
    }
    if (!arrival.isAbandoned() && arrival.kind.isCounted()) {
      peer.counters.received(arrival.size);
    }
  }

  int size() {
    return queue.size();
  }

  /**
   * The peer is lost. Delivers what is whole, also behind a gap that fails an operation here, since
   * its sender may have been told that it is done.
   */
  void deliverRest(FabricException why) {
    while (!queue.isEmpty() && !peer.hasEnded()) {
      Incoming next = queue.element();
      if (next.isSettled() && !(streamGap && next.whole != null)) {
        deliver(queue.remove());
      } else if (isBarrier(next)) {
        return;
      } else {
        streamGap |= next.whole != null;
        queue.remove().withdraw(why);
        next.retire();
      }
    }
  }

  /** The peer has ended. What is whole and waits for a receive may stay. */
  void failAll(FabricException why, boolean keep) {
    streamGap |= queue.stream().anyMatch(arrival -> arrival.whole != null);
    long gap =
        queue.stream()
            .filter(arrival -> isBarrier(arrival) && !arrival.isWhole())
            .mapToLong(arrival -> arrival.id)
            .min()
            .orElse(Long.MAX_VALUE);
    List<Incoming> lost = List.copyOf(queue);
    queue.clear();
    for (Incoming arrival : lost) {
      arrival.withdraw(why);
      arrival.retire();
    }
    roomless.clear();
    revocable.clear();
    partial = null;
    rendezvous.clear();
    borrower.clear();
    unanswered.peerEnded();
    engine.matcher.peerEnded(peer, why, keep ? gap : 0);
    stream.peerEnded(keep && !streamGap ? gap : 0);
  }

  @Override
  public String toString() {
    return "arrivals: " + queue.size() + " being delivered";
  }

  /** Nothing on this side tells of its loss, so what follows it must not be delivered. */
  private static boolean isBarrier(Incoming arrival) {
    return (arrival.kind == Kind.MESSAGE || arrival.kind == Kind.PUT) && !arrival.isAbandoned();
  }

  private static boolean isForHandler(Incoming arrival) {
    return arrival.kind == Kind.MESSAGE || arrival.kind == Kind.SHORT;
  }

  /** Replies pass the calls that wait for earlier answers, since those answers may need them. */
  private void deliverReplies() {
    while (queuedReplies > 0) {
      Incoming next = queue.stream().filter(any -> !isForHandler(any)).findFirst().orElse(null);
      if (next == null || next.kind != Kind.REPLY || !next.isSettled()) {
        return;
      }
      queue.remove(next);
      deliver(next);
    }
  }

  /** Whether a handler may have a message at once. */
  private boolean isClear() {
    return queue.isEmpty() && !unanswered.isFull();
  }

  private void onShort(Slice frame, long head, long data, int length) {
    if (isClear()) {
      peer.counters.received(length);
      long cost = Kind.SHORT.cost(length);
      peer.credit.take(cost);
      peer.credit.free(cost);
      engine.handlers.run(peer, Wire.type(head), 0, frame, data, length, null);
    } else {
      place(new Incoming(peer, head, 0, length, 0, 0), frame, data, length);
    }
  }

  private void onMessage(Slice frame, long at, long head, int inline) {
    Kind kind = Wire.kind(head);
    long length = Wire.length(frame, at);
    long size = kind == Kind.GET ? 0 : length;
    boolean announced = (Wire.flags(head) & Wire.ANNOUNCED) != 0;
    if (length < 0
        || (announced && (inline > 0 || size == 0 || !kind.carriesData()))
        || (kind == Kind.ATOMIC ? inline != AtomicCode.PAYLOAD : size > 0 && !kind.carriesData())
        || (!announced && size > engine.limits.window)) {
      throw new MalformedException("a " + kind + " record of impossible length");
    }
    Incoming arrival =
        new Incoming(
            peer, head, Wire.id(frame, at), size, Wire.first(frame, at), Wire.second(frame, at));
    arrival.wanted = length;
    if (arrival.type == Wire.LISTED
        && (kind == Kind.REPLY || kind == Kind.PUT || kind == Kind.GET)) {
      describe(arrival);
    }
    place(arrival, frame, at + Wire.LONG_HEADER, inline);
  }

  private void describe(Incoming arrival) {
    table.describe(arrival);
    int ranges = Objects.requireNonNull(arrival.offsets).length;
    // Twice the sender's bound, since it stops counting what it has given up before this side does.
    if (ranges > 2 * Outbox.MOST_RANGES - listedRanges) {
      arrival.starts = null;
      arrival.offsets = null;
      arrival.abandon(Status.TOO_MANY_RANGES);
    } else {
      listedRanges += ranges;
    }
  }

  private void place(Incoming arrival, Slice frame, long data, int inline) {
    if (partial != null) {
      throw new MalformedException("a message in the middle of another");
    }
    boolean pushed = !arrival.isAnnounced();
    arrival.cost = arrival.kind.cost(pushed ? arrival.size : 0);
    peer.credit.take(arrival.cost);
    if (arrival.flags != 0) {
      revocable.put(arrival.id, arrival);
    }
    switch (arrival.kind) {
      case SHORT, MESSAGE -> {
        if (pushed && inline == arrival.size && isClear()) {
          handle(arrival, frame, data);
          return;
        }
        placeForHandler(arrival);
      }
      case TAGGED -> {
        if (!engine.matcher.offer(arrival)) {
          stage(arrival);
        }
      }
      case REPLY -> placeReply(arrival);
      case STREAM, END -> stream.add(stage(arrival));
      case PUT -> placePut(arrival);
      default -> queue.add(stage(arrival));
    }
    if (pushed) {
      partial = arrival;
      onFragment(frame, data, inline);
    } else {
      stream.advance();
    }
  }

  private static Incoming stage(Incoming arrival) {
    if (!arrival.isAnnounced()) {
      arrival.staged = new byte[(int) arrival.size];
    }
    return arrival;
  }

  private void placeForHandler(Incoming arrival) {
    queue.add(arrival);
    if (!arrival.isAnnounced()) {
      allocate(arrival);
    } else if (arrival.size > engine.limits.handlerLimit) {
      arrival.abandon(Status.NO_MEMORY);
    } else {
      roomless.add(arrival);
    }
  }

  private void allocate(Incoming arrival) {
    try {
      arrival.owned = engine.allocate(Math.max(1, arrival.size));
      arrival.landIn(Ranges.of(arrival.owned));
    } catch (FabricException full) {
      if (arrival.flags == 0) {
        // Its sender cannot be told, and going on would leave a gap.
        throw full;
      }
      arrival.abandon(Status.NO_MEMORY);
    }
  }

  private void placeReply(Incoming reply) {
    queuedReplies++;
    Outgoing asked = peer.outbox.pending(reply.first);
    if (asked != null && asked.has(Wire.WANTS_REPLY) && asked.arrival == null) {
      // A list's ranges are known to both sides.
      reply.starts = asked.table == null ? reply.starts : asked.target().starts;
      if (asked.table != null && reply.size != asked.target().length()) {
        throw new MalformedException("an answer of another length than its list");
      }
      asked.takeReply(reply);
    } else {
      discard(reply);
    }
  }

  private void placePut(Incoming put) {
    queue.add(put);
    WindowImpl window = admit(put, put.size, Access.WRITE);
    if (window != null) {
      put.window = window.use();
      put.landIn(rangesIn(window, put));
    }
  }

  /** The window that a put, get or atomic operation may use; otherwise it is abandoned. */
  private @Nullable WindowImpl admit(Incoming arrival, long length, Access access) {
    if (arrival.isAbandoned()) {
      return null;
    }
    WindowImpl window = engine.windows.get(arrival.first);
    Status status = window == null ? Status.NO_WINDOW : window.check(arrival, length, access);
    if (status != Status.OK) {
      arrival.abandon(status);
      return null;
    }
    return window;
  }

  private static Ranges rangesIn(WindowImpl window, Incoming arrival) {
    return arrival.offsets == null
        ? Ranges.of(window.memory, arrival.second, arrival.wanted)
        : Ranges.of(window.memory, arrival.offsets, Objects.requireNonNull(arrival.starts));
  }

  private void onFragment(Slice frame, long data, int length) {
    Incoming arrival = partial;
    if (arrival == null) {
      throw new MalformedException("a fragment of no message");
    }
    arrival.append(frame, data, length);
    if (arrival.isWhole()) {
      partial = null;
      stream.advance();
      deliver(true);
    }
  }

  private void onWithdraw(long id) {
    Incoming arrival = partial != null && partial.id == id ? partial : revocable.get(id);
    if (arrival == null) {
      unanswered.cancel(id);
      peer.outbox.dropReply(id);
      return;
    }
    if (arrival.kind == Kind.STREAM) {
      throw new MalformedException("a gap in its stream");
    }
    if (arrival.equals(partial)) {
      partial = null;
    }
    arrival.withdraw(new CancelledException("A message was given up by its sender, " + peer + "."));
    if (arrival.kind == Kind.TAGGED && engine.matcher.remove(arrival)) {
      settle(arrival, 0);
    }
  }

  /** It has left the queue, so nothing else would fail its receiver if this throws. */
  private void deliver(Incoming arrival) {
    try {
      handOver(arrival);
    } catch (RuntimeException | Error thrown) {
      peer.drop(thrown);
      arrival.withdraw(peer.ending());
      arrival.retire();
    }
  }

  private void handOver(Incoming arrival) {
    if (arrival.whole != null) {
      stream.landed(arrival);
      return;
    }
    if (arrival.owned != null && arrival.isAnnounced()) {
      assembling -= arrival.size;
    }
    queuedReplies -= arrival.kind == Kind.REPLY ? 1 : 0;
    if (arrival.receiver instanceof Outgoing asked) {
      peer.outbox.forget(asked);
    }
    if (arrival.isAbandoned()) {
      settle(arrival, 0);
    } else {
      switch (arrival.kind) {
        case SHORT, MESSAGE -> handle(arrival, Objects.requireNonNull(arrival.owned), 0);
        case GET -> serveGet(arrival);
        case ATOMIC -> serveAtomic(arrival);
        default -> settle(arrival, 0);
      }
      if (arrival.receiver != null) {
        arrival.receiver.end(null);
      }
    }
    arrival.retire();
    if (arrival.kind == Kind.BYE) {
      peer.onBye();
    }
  }

  private void handle(Incoming arrival, Slice memory, long offset) {
    Region owned = arrival.owned;
    arrival.owned = null;
    settle(arrival, 0);
    long replyTo = arrival.has(Wire.WANTS_REPLY) ? arrival.id : 0;
    engine.handlers.run(peer, arrival.type, replyTo, memory, offset, arrival.size, owned);
  }

  private void serveGet(Incoming get) {
    WindowImpl window = admit(get, get.wanted, Access.READ);
    if (window != null) {
      Outgoing reply = new Outgoing(peer, Kind.REPLY, "answer to a get");
      reply.from(rangesIn(window, get)).first = get.id;
      reply.afterwards(window.use()::release);
      if (get.offsets != null) {
        int ranges = get.offsets.length;
        get.offsets = null;
        reply.afterwards(() -> listedRanges -= ranges);
      }
      peer.outbox.add(reply);
      peer.needsService();
    }
    settle(get, 0);
  }

  private void serveAtomic(Incoming atomic) {
    ByteBuffer operands =
        ByteBuffer.wrap(Objects.requireNonNull(atomic.staged)).order(ByteOrder.LITTLE_ENDIAN);
    WindowImpl window = admit(atomic, Long.BYTES, Access.READ_WRITE);
    long old = 0;
    if (window != null) {
      try {
        old = window.memory.getLong(atomic.second);
        window.memory.putLong(
            atomic.second,
            AtomicCode.apply(atomic.type, old, operands.getLong(0), operands.getLong(Long.BYTES)));
      } catch (IllegalStateException closed) {
        atomic.abandon(Status.MEMORY_GONE);
      }
    }
    settle(atomic, old);
  }
}
