package io.jfabric.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.Option;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.support.Timer;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Hands a stream's bytes to receives, and gives credit as they are taken. A large chunk lands
 * straight in the first receive with room if it fits there, and otherwise in the pool. A receive
 * counts such chunks as its borrowers, and their bytes as its piece.
 */
final class StreamReceiver extends Driver implements Op.Sequel {
  /** How long a chunk waits at its sender for a receive, before it goes into the pool. */
  private static final long PATIENCE = TimeUnit.MILLISECONDS.toNanos(1);

  /** A frame out of order takes a block of its own, however small it is. */
  private static final int MOST_DISORDER = 1024;

  private final EndpointImpl endpoint;
  private final long window;
  private final OpQueue waiting = new OpQueue();
  private final StreamBacklog backlog;
  private final Runnable freeMemory;
  private final Timer patience =
      new Timer() {
        @Override
        public void expire() {
          advance(true);
        }
      };

  /** Bytes that receives have taken, that were announced, and that the sender may send. */
  private long position;

  private long announced;
  private long allowed = StreamImpl.FIRST_CREDIT;
  private long end = -1;

  /**
   * Where the last byte that was announced ends, and the frames out of order since a gap opened.
   */
  private long furthest;

  private int disorder;
  private int offers;
  private int strays;
  private boolean advancing;
  private boolean again;

  /** Whether a blocking reader waits, for whom no receive is posted. */
  boolean wantsBytes;

  StreamReceiver(EndpointImpl endpoint) {
    super(endpoint.engine);
    this.endpoint = endpoint;
    window = engine.fabric.option(Option.STREAM_WINDOW);
    backlog = new StreamBacklog(engine);
    freeMemory = backlog::clear;
    if (!endpoint.life.isDown()) {
      engine.heldUntilClose.add(freeMemory);
    }
  }

  boolean receive(Request reused, Slice buffer, long offset, long length, boolean all) {
    RequestImpl request = RequestImpl.reusable(engine, reused);
    MemorySlice memory =
        Borrowing.onHost(engine.borrowing.target(buffer, offset, length), "A stream receive");
    if (length == 0 && !all) {
      throw new IllegalArgumentException(
          "The buffer is empty, and a length of 0 would mean the end of the stream. Pass one with room.");
    }
    // Without its first receive, two workers that are full of sends would wait for each other.
    if (!waiting.isEmpty() && !engine.operations.admits(waiting.size())) {
      return false;
    }
    Op op =
        engine.operations.begin(
            Kind.STREAM_RECEIVE, this, request, endpoint, memory, offset, length);
    op.all = all;
    waiting.add(op);
    advance(false);
    return true;
  }

  long available() {
    long reached = position;
    for (StreamPiece piece = backlog.first();
        piece != null && isNext(piece, reached);
        piece = piece.next) {
      reached = piece.end();
    }
    return reached - position;
  }

  /** Whether a receive posted now would end at once. */
  boolean isReadable() {
    StreamPiece first = backlog.first();
    return waiting.isEmpty()
        && ((first != null && isNext(first, position))
            || position == end
            || endpoint.life.isDown());
  }

  void data(Arrival frame, long offset) {
    long length = frame.length;
    if (length <= 0 || offset < position || length > (end < 0 ? allowed : end) - offset) {
      drop("it sent stream data beyond its credit or its end");
      return;
    }
    if (offset != furthest && (++disorder > MOST_DISORDER || backlog.overlaps(offset, length))) {
      drop("its stream data is out of sequence");
      return;
    }
    announced += length;
    furthest = Math.max(furthest, offset + length);
    disorder = announced == furthest ? 0 : disorder;
    if (frame.rendezvous) {
      backlog.insert(offset, length).offer.takeOver(frame);
      offers++;
    } else {
      long taken = 0;
      for (Op op = waiting.first();
          op != null && taken < length && offset + taken == position;
          op = waiting.first()) {
        taken += copyInto(op, frame.data + taken, length - taken);
        finishIfServed(op);
      }
      if (taken < length) {
        store(offset + taken, frame.data + taken, length - taken);
      }
    }
    advance(false);
  }

  void end(long totalBytes) {
    if (end >= 0 || totalBytes < furthest || totalBytes > allowed) {
      drop("it ended its stream at the wrong place");
      return;
    }
    end = totalBytes;
    advance(false);
  }

  void connectionEnded() {
    engine.timers.cancel(patience);
    for (StreamPiece piece = backlog.first(); piece != null; piece = piece.next) {
      engine.carrier.decline(piece.offer);
    }
    offers = 0;
    advance(false);
    if (endpoint.life.isClosedHere() || available() == 0) {
      discard();
    }
  }

  /** Frees the unread bytes of a connection that is down. */
  void discard() {
    for (StreamPiece piece = backlog.first(); piece != null; piece = piece.next) {
      if (piece.ready) {
        detach(piece);
      }
    }
    backlog.clear();
    engine.heldUntilClose.remove(freeMemory);
  }

  /** Moves bytes on, as far as they can go now. */
  void advance(boolean overdue) {
    again = true;
    if (advancing) {
      return;
    }
    advancing = true;
    try {
      while (again) {
        again = false;
        deliver();
        if (offers > 0) {
          fetchNext(overdue || wantsBytes);
        }
      }
    } finally {
      advancing = false;
    }
    // The first credit is small, so the real window is told at once.
    if (position + window - allowed >= window / 4 && announced > 0 && end < 0) {
      allowed = position + window;
      endpoint.link.sendUrgent(Link.STREAM_CREDIT, allowed);
    }
  }

  /** A fetch has ended. */
  @Override
  public void after(Op fetch, @Nullable FabricException failure) {
    StreamPiece piece = fetch.context(StreamPiece.class);
    if (failure != null || endpoint.life.isDown()) {
      detach(piece);
      if (failure != null && !endpoint.life.isDoomed()) {
        endpoint.life.doom(
            Failures.lost(endpoint, "stream data could not be fetched.", failure), 0);
      }
      return;
    }
    piece.ready = true;
    rescue(piece);
    advance(false);
  }

  @Override
  void cancel(Op op) {
    super.cancel(op);
    advance(false);
  }

  @Override
  void interrupt(Op op, FabricException cause) {
    giveUp(op, cause);
    advance(false);
  }

  /** The bytes on their way to it go to the next receive, and so push all later ones along. */
  private void giveUp(Op op, FabricException cause) {
    boolean shifts = op.borrowers > 0;
    engine.operations.stop(op, cause);
    for (StreamPiece piece = backlog.first(); shifts && piece != null; piece = piece.next) {
      if (piece.target != null && !piece.stray) {
        piece.stray = true;
        strays++;
        rescue(piece);
      }
    }
  }

  private void deliver() {
    for (Op op = waiting.first(); op != null; op = waiting.first()) {
      StreamPiece piece = backlog.first();
      if (op.done == op.length) {
        finish(op);
      } else if (piece != null && isNext(piece, position) && (strays == 0 || op.borrowers == 0)) {
        take(op, piece);
      } else if (op.borrowers == 0 && ((op.done > 0 && !op.all) || isAtEnd())) {
        finish(op);
      } else if (endpoint.life.endCause() != null) {
        giveUp(op, endpoint.life.endCause());
      } else {
        return;
      }
    }
  }

  private void take(Op op, StreamPiece piece) {
    if (op.equals(piece.target)) {
      op.done += piece.length;
      position += piece.length;
      piece.consumed = piece.length;
      detach(piece);
    } else {
      piece.consumed += copyInto(op, piece.address + piece.consumed, piece.length - piece.consumed);
    }
    if (piece.consumed == piece.length) {
      backlog.removeFirst(piece);
    }
  }

  private long copyInto(Op op, long address, long length) {
    long size = Math.min(length, op.length - op.done);
    engine.pinned.copy(address, op.address + op.done, size);
    op.begun = true;
    op.done += size;
    position += size;
    return size;
  }

  private void finishIfServed(Op op) {
    if (op.borrowers == 0 && (op.done == op.length || !op.all)) {
      finish(op);
    }
  }

  private void finish(Op op) {
    op.length = op.done;
    engine.operations.end(op, null);
  }

  private boolean isAtEnd() {
    Life life = endpoint.life;
    return position == end || (life.isDown() && life.peerClosed() && position == announced);
  }

  private static boolean isNext(StreamPiece piece, long place) {
    return piece.ready && piece.offset + piece.consumed == place;
  }

  /** Starts the fetch of the first offer, unless a better place may soon be there. */
  private void fetchNext(boolean overdue) {
    StreamPiece piece = backlog.first();
    while (piece != null && !piece.waitsAtSender()) {
      piece = piece.next;
    }
    if (piece == null) {
      return;
    }
    Op op = waiting.first();
    if (op != null) {
      fetchFor(op, piece);
    } else if (overdue) {
      fetchIntoPool(piece);
    } else {
      engine.timers.scheduleByLatest(patience, PATIENCE);
    }
  }

  /** Passes over receives that fetches are about to fill, so that several are under way at once. */
  private void fetchFor(Op first, StreamPiece piece) {
    long place = position;
    for (Op op = first; op != null && strays == 0; op = op.next) {
      place += op.piece;
      long room = op.length - op.done - op.piece;
      if (room > 0) {
        if (piece.offset == place && piece.length <= room) {
          fetchInto(op, piece);
        } else if (piece.length > op.length || piece.equals(backlog.first())) {
          fetchIntoPool(piece);
        }
        return;
      }
    }
  }

  private void fetchInto(Op receive, StreamPiece piece) {
    Op fetch =
        engine.operations.begin(
            Kind.ACTIVE_MESSAGE_RECEIVE, engine.carrier.fetcher(), null, endpoint);
    fetch.share(receive, receive.done + receive.piece, piece.length);
    receive.begun = true;
    receive.borrowers++;
    receive.piece += piece.length;
    piece.target = receive;
    launch(fetch, piece);
  }

  private void fetchIntoPool(StreamPiece piece) {
    try {
      MemorySlice block = engine.borrowing.bounce(piece.length);
      piece.block = block;
      launch(engine.carrier.prepareFetch(piece.offer, null, block, 0), piece);
    } catch (FabricException noMemory) {
      outOfMemory(noMemory);
    }
  }

  private void launch(Op fetch, StreamPiece piece) {
    if (--offers == 0) {
      engine.timers.cancel(patience);
    }
    again = true;
    piece.address = fetch.address;
    fetch.context = piece;
    fetch.sequel = this;
    engine.carrier.fetch(fetch, piece.offer);
  }

  private void store(long offset, long address, long length) {
    try {
      backlog.store(offset, address, length);
    } catch (FabricException noMemory) {
      outOfMemory(noMemory);
    }
  }

  /** Saves bytes that have landed where they no longer belong. */
  private void rescue(StreamPiece piece) {
    if (piece.ready && piece.stray) {
      try {
        MemorySlice block = engine.borrowing.bounce(piece.length);
        engine.pinned.copy(piece.address, block.address(), piece.length);
        piece.block = block;
        piece.address = block.address();
      } catch (FabricException noMemory) {
        piece.ready = false;
        outOfMemory(noMemory);
      }
      detach(piece);
    }
  }

  private void detach(StreamPiece piece) {
    Op receive = piece.target;
    if (receive != null) {
      piece.target = null;
      strays -= piece.stray ? 1 : 0;
      piece.stray = false;
      receive.piece -= piece.length;
      if (--receive.borrowers == 0 && receive.abandoned) {
        engine.operations.end(receive, receive.cause);
      }
    }
  }

  private void drop(String why) {
    endpoint.life.doom(Failures.misbehaved(endpoint, why), 0);
  }

  private void outOfMemory(FabricException cause) {
    endpoint.life.doom(
        Failures.lost(endpoint, "there is no memory for its stream data.", cause), 0);
  }
}
