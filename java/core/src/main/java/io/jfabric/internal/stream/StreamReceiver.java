package io.jfabric.internal.stream;

import io.jfabric.FabricException;
import io.jfabric.Option;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.internal.am.ActiveMessageTransport;
import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.connection.Connection;
import io.jfabric.internal.connection.ConnectionListener;
import io.jfabric.internal.connection.IncomingMessage;
import io.jfabric.internal.connection.Link;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.memory.NativeMemory;
import io.jfabric.internal.memory.WorkerMemory;
import io.jfabric.internal.op.CompletionCallback;
import io.jfabric.internal.op.Driver;
import io.jfabric.internal.op.Failures;
import io.jfabric.internal.op.Kind;
import io.jfabric.internal.op.Operation;
import io.jfabric.internal.op.OperationQueue;
import io.jfabric.internal.op.Operations;
import io.jfabric.internal.op.RequestImpl;
import io.jfabric.internal.support.Timer;
import io.jfabric.internal.support.Timers;
import io.jfabric.spi.Call;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Hands a stream's bytes to receives, and gives credit as they are taken. A large chunk lands
 * straight in the first receive with room if it fits there, and otherwise in the pool. A receive
 * counts such chunks as its borrowers, and their bytes as its piece.
 */
final class StreamReceiver extends Driver implements CompletionCallback, ConnectionListener {
  /** How long a chunk waits at its sender for a receive, before it goes into the pool. */
  private static final long PATIENCE = TimeUnit.MILLISECONDS.toNanos(1);

  /** A frame out of order takes a block of its own, however small it is. */
  private static final int MOST_DISORDER = 1024;

  /** How many windows of credit the sender may get in all, for the sake of pending receives. */
  private static final int MOST_WINDOWS = 8;

  private final Timers timers;
  private final WorkerMemory buffers;
  private final NativeMemory raw;
  private final ActiveMessageTransport transport;
  private final Connection connection;
  private final long window;
  private final OperationQueue waiting = new OperationQueue();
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

  /** The position from which credit is given again. The first is small, so that is at once. */
  private long creditDue;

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

  StreamReceiver(
      WorkerConfig config,
      Timers timers,
      Operations operations,
      WorkerMemory buffers,
      ActiveMessageTransport transport,
      Connection connection) {
    super(operations);
    this.timers = timers;
    this.buffers = buffers;
    raw = buffers.raw;
    this.transport = transport;
    this.connection = connection;
    window = config.option(Option.STREAM_WINDOW);
    creditDue = StreamImpl.FIRST_CREDIT - window + window / 4;
    backlog = new StreamBacklog(buffers);
    freeMemory = backlog::clear;
    if (!connection.isDown()) {
      buffers.heldUntilClose.add(freeMemory);
    }
  }

  boolean receive(Request reused, Slice buffer, long offset, long length, boolean all) {
    RequestImpl request = operations.reusable(reused);
    MemorySlice memory =
        WorkerMemory.onHost(
            buffers.target(buffer, offset, length), "A stream receive", "tagged messages");
    if (length == 0 && !all) {
      throw new IllegalArgumentException(
          "The buffer is empty, and a length of 0 would mean the end of the stream. Pass one with room.");
    }
    // Without its first receive, two workers that are full of sends would wait for each other.
    if (!waiting.isEmpty() && !operations.admission.admits(null, waiting.size())) {
      return false;
    }
    Operation op = operations.draft(Kind.STREAM_RECEIVE, this, connection, Call.CONNECTION);
    operations.begin(op, request, memory, offset, length);
    op.all = all;
    waiting.add(op);
    if (backlog.first() != null || length == 0 || end >= 0 || connection.endCause() != null) {
      advance(false);
    }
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
        && ((first != null && isNext(first, position)) || position == end || connection.isDown());
  }

  void data(IncomingMessage frame, long offset) {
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
      for (Operation op = waiting.first();
          op != null && taken < length && offset + taken == position;
          op = waiting.first()) {
        taken += copyInto(op, frame.data + taken, length - taken);
        finishIfServed(op);
      }
      if (taken < length) {
        store(offset + taken, frame.data + taken, length - taken);
      }
    }
    if (waiting.isEmpty() && offers == 0) {
      giveCredit();
    } else {
      advance(false);
    }
  }

  void end(long totalBytes) {
    if (end >= 0 || totalBytes < furthest || totalBytes > allowed) {
      drop("it ended its stream at the wrong place");
      return;
    }
    end = totalBytes;
    advance(false);
  }

  @Override
  public void closedLocally() {
    if (connection.isDown()) {
      discard();
    }
  }

  @Override
  public void down(FabricException cause, boolean orderly) {
    timers.cancel(patience);
    for (StreamPiece piece = backlog.first(); piece != null; piece = piece.next) {
      transport.decline(piece.offer);
    }
    offers = 0;
    advance(false);
    if (connection.isClosedLocally() || available() == 0) {
      discard();
    }
  }

  /** Frees the unread bytes of a connection that is down. */
  private void discard() {
    for (StreamPiece piece = backlog.first(); piece != null; piece = piece.next) {
      if (piece.ready) {
        detach(piece);
      }
    }
    backlog.clear();
    buffers.heldUntilClose.remove(freeMemory);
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
    giveCredit();
  }

  private void giveCredit() {
    if (position >= creditDue && announced > 0 && end < 0) {
      creditDue = position + window / 4;
      long limit = position + window + Math.min(awaited(), (MOST_WINDOWS - 1) * window);
      if (limit > allowed) {
        allowed = limit;
        connection.link.send(Link.STREAM_CREDIT, allowed);
      }
    }
  }

  /** The bytes that the first receives are sure to take, and that so need no room in the window. */
  private long awaited() {
    long bytes = 0;
    Operation op = waiting.first();
    for (int count = 0; op != null && op.all && count < StreamSender.MOST_CHUNKS; count++) {
      bytes += op.length - op.done;
      op = op.next;
    }
    return bytes;
  }

  /** A fetch has ended. */
  @Override
  public void completed(Operation fetch, @Nullable FabricException failure) {
    StreamPiece piece = fetch.context(StreamPiece.class);
    if (failure != null || connection.isDown()) {
      detach(piece);
      if (failure != null && !connection.hasFailed()) {
        connection.markFailed(
            Failures.lost(connection, "stream data could not be fetched.", failure), 0);
      }
      return;
    }
    piece.ready = true;
    rescue(piece);
    advance(false);
  }

  @Override
  public void cancel(Operation op) {
    super.cancel(op);
    advance(false);
  }

  @Override
  public void interrupt(Operation op, FabricException cause) {
    giveUp(op, cause);
    advance(false);
  }

  /** The bytes on their way to it go to the next receive, and so push all later ones along. */
  private void giveUp(Operation op, FabricException cause) {
    boolean shifts = op.borrowers > 0;
    operations.abandon(op, cause);
    for (StreamPiece piece = backlog.first(); shifts && piece != null; piece = piece.next) {
      if (piece.target != null && !piece.stray) {
        piece.stray = true;
        strays++;
        rescue(piece);
      }
    }
  }

  private void deliver() {
    for (Operation op = waiting.first(); op != null; op = waiting.first()) {
      StreamPiece piece = backlog.first();
      if (op.done == op.length) {
        finish(op);
      } else if (piece != null && isNext(piece, position) && (strays == 0 || op.borrowers == 0)) {
        take(op, piece);
      } else if (op.borrowers == 0 && ((op.done > 0 && !op.all) || isAtEnd())) {
        finish(op);
      } else if (connection.endCause() != null) {
        giveUp(op, connection.endCause());
      } else {
        return;
      }
    }
  }

  private void take(Operation op, StreamPiece piece) {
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

  private long copyInto(Operation op, long address, long length) {
    long size = Math.min(length, op.length - op.done);
    raw.copy(address, op.address + op.done, size);
    op.begun = true;
    op.done += size;
    position += size;
    return size;
  }

  private void finishIfServed(Operation op) {
    if (op.borrowers == 0 && (op.done == op.length || !op.all)) {
      finish(op);
    }
  }

  private void finish(Operation op) {
    op.length = op.done;
    operations.complete(op, null);
  }

  private boolean isAtEnd() {
    return position == end
        || (connection.isDown() && connection.peerClosed() && position == announced);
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
    Operation op = waiting.first();
    if (op != null) {
      fetchFor(op, piece);
    } else if (overdue) {
      fetchIntoPool(piece);
    } else {
      timers.scheduleByLatest(patience, PATIENCE);
    }
  }

  /** Passes over receives that fetches are about to fill, so that several are under way at once. */
  private void fetchFor(Operation first, StreamPiece piece) {
    long place = position;
    for (Operation op = first; op != null && strays == 0; op = op.next) {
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

  private void fetchInto(Operation receive, StreamPiece piece) {
    Operation fetch =
        operations.begin(Kind.ACTIVE_MESSAGE_RECEIVE, transport.fetcher(), null, connection);
    fetch.share(receive, receive.done + receive.piece, piece.length);
    receive.begun = true;
    receive.borrowers++;
    receive.piece += piece.length;
    piece.target = receive;
    launch(fetch, piece);
  }

  private void fetchIntoPool(StreamPiece piece) {
    try {
      MemorySlice block = buffers.bounce(piece.length);
      piece.block = block;
      launch(transport.prepareFetch(piece.offer, null, block, 0), piece);
    } catch (FabricException noMemory) {
      outOfMemory(noMemory);
    }
  }

  private void launch(Operation fetch, StreamPiece piece) {
    if (--offers == 0) {
      timers.cancel(patience);
    }
    again = true;
    piece.address = fetch.address;
    fetch.context = piece;
    fetch.callback = this;
    transport.fetch(fetch, piece.offer);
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
        MemorySlice block = buffers.bounce(piece.length);
        raw.copy(piece.address, block.address(), piece.length);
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
    Operation receive = piece.target;
    if (receive != null) {
      piece.target = null;
      strays -= piece.stray ? 1 : 0;
      piece.stray = false;
      receive.piece -= piece.length;
      if (--receive.borrowers == 0 && receive.abandoned) {
        operations.complete(receive, receive.cause);
      }
    }
  }

  private void drop(String why) {
    connection.markFailed(Failures.misbehaved(connection, why), 0);
  }

  private void outOfMemory(FabricException cause) {
    connection.markFailed(
        Failures.lost(connection, "there is no memory for its stream data.", cause), 0);
  }
}
