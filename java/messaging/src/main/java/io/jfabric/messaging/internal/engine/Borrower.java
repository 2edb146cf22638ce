package io.jfabric.messaging.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.internal.wire.Kind;
import io.jfabric.messaging.internal.wire.MalformedException;
import io.jfabric.unsafe.ProcessMemory;
import java.util.ArrayDeque;
import java.util.Objects;

/**
 * Copies the pieces of a call's reply straight out of a {@link Lender}'s process. That is one copy
 * where shared memory makes two, and the two threads need not run at the same time.
 *
 * <p>It is for replies from a peer that this side dialled: a client must not choose which memory a
 * server reads.
 */
final class Borrower {
  static final int MOST_LOANS = 32;

  private final Session peer;
  private final ArrayDeque<Question> questions = new ArrayDeque<>(0);
  private long bytes;

  /** The process that has shown a token; 0 before the first. */
  private long provenPid;

  private boolean denied;

  private record Question(Incoming arrival, long offset, long length) {}

  Borrower(Session peer) {
    this.peer = peer;
  }

  boolean serves(Incoming arrival) {
    return arrival.receiver instanceof Call
        && !denied
        && peer.routes.leads()
        && peer.engine.limits.pieceMode == MessengerOptions.PieceMode.AUTO
        && peer.routes.sharesMemory();
  }

  boolean hasRoom() {
    return questions.size() < MOST_LOANS && bytes <= Packing.MOST_BYTES - Ranges.MOST_PACKED;
  }

  void ask(Incoming arrival, long offset, long length) {
    questions.add(new Question(arrival, offset, length));
    bytes += length;
    peer.outbox.tell(Kind.BORROW, arrival.id, length, offset, 0);
  }

  void onLend(long secret, long pid, long address, long tokenAddress) {
    Question asked = questions.poll();
    if (asked == null) {
      throw new MalformedException("memory that nobody asked for");
    }
    bytes -= asked.length;
    Incoming arrival = asked.arrival;
    try {
      if (pid != 0 && !arrival.isAbandoned() && copy(asked, secret, pid, address, tokenAddress)) {
        peer.counters.pieces++;
        arrival.landed(asked.length);
      } else {
        peer.inbox.rendezvous.again(arrival, asked.offset, asked.length);
      }
    } catch (IllegalStateException | FabricException unusable) {
      arrival.loseDestination(unusable);
    }
    peer.outbox.tell(Kind.RETURN, 0, 0, 0, 0);
  }

  void clear() {
    questions.clear();
  }

  /** A token that is still there after the copy shows that the bytes were the reply's. */
  private boolean copy(Question asked, long secret, long pid, long address, long tokenAddress) {
    // Rights or a namespace may rule it out, and then the number may be another process's.
    denied |= pid != provenPid && !holds(pid, tokenAddress, secret);
    if (denied) {
      return false;
    }
    provenPid = pid;
    Ranges destination = asked.arrival.destination();
    Slice direct = destination.contiguous(asked.offset, asked.length);
    try (Region buffer = direct == null ? peer.engine.allocate(asked.length) : null) {
      Slice target = direct == null ? Objects.requireNonNull(buffer) : direct;
      if (ProcessMemory.read((int) pid, address, target) != 0
          || !holds(pid, tokenAddress, secret)) {
        return false;
      }
      if (direct == null) {
        destination.scatter(asked.offset, target, 0, asked.length);
      }
      return true;
    }
  }

  private boolean holds(long pid, long address, long secret) {
    try (Region word = peer.engine.allocate(Long.BYTES)) {
      return pid > 0
          && pid <= Integer.MAX_VALUE
          && ProcessMemory.read((int) pid, address, word) == 0
          && word.getLong(0) == secret;
    }
  }
}
