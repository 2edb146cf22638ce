package io.jfabric.netty;

import io.jfabric.ByteStream;
import io.jfabric.Fabric;
import io.jfabric.FabricException;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.Worker;
import io.jfabric.netty.SharedWorker.Hold;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * A connection's send buffer: a queue of pieces, each a copy or a loan. Only a few are in flight,
 * so that a slow peer takes few of the worker's operations, and small writes that come meanwhile
 * share a piece. Its callers hold the worker's lock, except for {@link #end}.
 */
final class Outbound {
  /** The stream's largest chunk. Each piece above 8 KiB costs an exchange with the peer. */
  static final int LARGEST_PIECE = 1 << 20;

  private static final int MOST_IN_FLIGHT = 8;

  /** The least size of a piece that has to wait, and so may be added to. */
  private static final int WAITING_PIECE = 16 << 10;

  /** The place in the stream of the first byte in Netty's queue. Only the loop uses it. */
  long dequeued;

  private final Connection connection;
  private final Worker worker;
  private final ByteStream stream;
  private final ArrayDeque<Piece> waiting = new ArrayDeque<>(4);
  private final ArrayDeque<Piece> inFlight = new ArrayDeque<>(MOST_IN_FLIGHT);
  private final ArrayDeque<Request> idle = new ArrayDeque<>(MOST_IN_FLIGHT);

  /** Places in the stream: of the next byte to take, and of the first that is not sent. */
  private long taken;

  private long sent;

  /** The lent pieces that the library may read: of both queues, and those that were abandoned. */
  private final ArrayDeque<Piece> loans = new ArrayDeque<>(0);

  /** The place of the first lent piece that was abandoned. */
  private long firstLost = Long.MAX_VALUE;

  private boolean ending;
  private @Nullable Request end;
  private @Nullable IOException failure;

  private static final class Piece {
    final Region memory;
    final @Nullable Loan loan;
    final long start;
    int length;
    @Nullable Request request;

    Piece(Region memory, @Nullable Loan loan, long start) {
      this.memory = memory;
      this.loan = loan;
      this.start = start;
    }

    int room() {
      return loan == null ? (int) memory.length() - length : 0;
    }

    boolean isInUse() {
      return request != null && (!request.isFinished() || request.isBufferHeld());
    }

    void release() {
      if (loan == null) {
        memory.close();
      } else {
        loan.end(!isInUse());
      }
    }
  }

  Outbound(Connection connection) {
    this.connection = connection;
    worker = connection.endpoint.worker();
    stream = connection.endpoint.stream();
  }

  Fabric fabric() {
    return worker.fabric();
  }

  /** How many bytes were ever copied or lent. */
  long taken() {
    return taken;
  }

  /** How many of those are not sent yet. */
  long backlog() {
    return taken - sent;
  }

  boolean hasSent(long place) {
    return sent >= place;
  }

  /** Whether all that was lent before a place in the stream has been sent. */
  boolean hasSentLoansBefore(long place) {
    Piece first = loans.peek();
    return place <= firstLost && (first == null || place <= first.start);
  }

  /** Whether the library may still read lent memory. No callback tells when a failed send ends. */
  boolean hasLoans() {
    while (failure != null
        && !loans.isEmpty()
        && (worker.isClosed() || !loans.element().isInUse())) {
      loans.remove().release();
    }
    return !loans.isEmpty();
  }

  @Nullable IOException failure() {
    return failure;
  }

  boolean hasFailed() {
    return failure != null;
  }

  /** Throws why it takes no more bytes, if it has failed. */
  void checkHealth() throws IOException {
    if (failure != null) {
      throw failure;
    }
  }

  boolean hasEnded() {
    return end != null && end.isFinished();
  }

  /**
   * Whether a small buffer that does not fit behind many bytes had better wait for the next piece.
   * A piece is one read of the peer's, and a decoder that is left with half a frame copies all of
   * the next read behind it.
   */
  static boolean staysWhole(long length, long room, long ahead) {
    return length > room && length <= ahead / 8;
  }

  /**
   * Copies all that remains of a buffer.
   *
   * @param expected how many bytes are about to be copied, these included
   */
  void copy(ByteBuffer source, long expected) {
    int limit = source.limit();
    for (long coming = Math.max(expected, source.remaining()); source.hasRemaining(); ) {
      Piece piece = waiting.peekLast();
      if (piece == null
          || piece.room() == 0
          || staysWhole(source.remaining(), piece.room(), piece.length)) {
        long later = inFlight.size() < MOST_IN_FLIGHT ? 0 : Math.max(backlog(), WAITING_PIECE);
        long size = Math.max(coming, later);
        piece = new Piece(fabric().allocate(Math.min(size, LARGEST_PIECE)), null, taken);
        waiting.add(piece);
      }
      int length = Math.min(piece.room(), source.remaining());
      piece.memory.putBytes(piece.length, source.limit(source.position() + length));
      source.limit(limit);
      piece.length += length;
      taken += length;
      coming -= length;
    }
  }

  /** Sends up to {@link #LARGEST_PIECE} from a loan, and then ends it. */
  void lend(Loan loan, int length) {
    Piece piece = new Piece(loan.region, loan, taken);
    piece.length = length;
    loans.add(piece);
    waiting.add(piece);
    taken += length;
  }

  /** Ends the stream after what was taken. */
  void end() {
    try (Hold held = connection.hold()) {
      ending = true;
      submit();
    }
  }

  /** Takes what the last poll brought. */
  void advance() {
    for (Piece piece = inFlight.peek(); piece != null; piece = inFlight.peek()) {
      Request request = piece.request;
      if (request == null || !request.isFinished() || abandonIfFailed(request)) {
        break;
      }
      inFlight.remove();
      if (piece.loan != null) {
        loans.remove();
      }
      piece.release();
      sent += piece.length;
      idle.push(request);
    }
    submit();
  }

  /** Starts as many sends as may be in flight. */
  void submit() {
    try {
      while (failure == null && !waiting.isEmpty() && inFlight.size() < MOST_IN_FLIGHT) {
        if (!start(waiting.element())) {
          connection.retry();
          return;
        }
        inFlight.add(waiting.remove());
      }
      if (ending && end == null && failure == null && waiting.isEmpty()) {
        end = stream.end().onComplete(request -> connection.schedule());
      }
    } catch (FabricException | IllegalStateException cause) {
      connection.fail(Connection.reset(cause));
    }
  }

  /** Drops what is not sent. The library may still be reading what is in flight. */
  void abandon(IOException cause) {
    if (failure == null) {
      failure = cause;
    }
    if (!loans.isEmpty()) {
      firstLost = Math.min(firstLost, loans.element().start);
      connection.watch();
    }
    drop(inFlight);
    drop(waiting);
  }

  private static void drop(ArrayDeque<Piece> pieces) {
    for (Piece piece = pieces.poll(); piece != null; piece = pieces.poll()) {
      if (piece.loan == null) {
        piece.release();
      }
    }
  }

  private boolean abandonIfFailed(Request request) {
    FabricException cause = request.failure();
    if (cause != null) {
      abandon(Connection.reset(cause));
    }
    return cause != null;
  }

  private boolean start(Piece piece) {
    if (idle.isEmpty()) {
      idle.push(worker.newRequest().onComplete(request -> connection.schedule()));
    }
    int offset = piece.loan == null ? 0 : piece.loan.offset;
    if (!stream.trySend(idle.element(), piece.memory, offset, piece.length)) {
      return false;
    }
    piece.request = idle.pop();
    return true;
  }
}
