package io.jfabric.messaging.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.internal.local.LocalCopier;
import io.jfabric.messaging.internal.local.Packing;
import io.jfabric.messaging.internal.local.Ranges;
import io.jfabric.messaging.internal.local.RemoteAddress;
import io.jfabric.messaging.internal.wire.Kind;
import io.jfabric.messaging.internal.wire.MalformedException;
import java.util.ArrayDeque;
import java.util.Objects;

/**
 * Copies the pieces of a call's reply, or of a collective's fragment, straight out of a {@link
 * Lender}'s process. That is one copy where shared memory makes two, and the two threads need not
 * run at the same time.
 *
 * <p>It is for replies from a peer that this side dialled, and for the ranks of a group: a client
 * must not choose which memory a server reads.
 */
final class Borrower {
  static final int MOST_LOANS = 32;

  private final Session peer;
  private final ArrayDeque<Question> questions = new ArrayDeque<>(0);
  private final ArrayDeque<Answer> answers = new ArrayDeque<>(0);
  private long bytes;

  /** The process that has shown a token, and the only one that is read; 0 before the first. */
  private int provenPid;

  private boolean denied;

  private record Question(Incoming arrival, long offset, long length) {}

  /** A pid of 0 is a refusal. */
  private record Answer(Question asked, int pid, RemoteAddress loan) {}

  Borrower(Session peer) {
    this.peer = peer;
  }

  boolean serves(Incoming arrival) {
    if (arrival.kind == Kind.TAGGED) {
      return peer.inGroupOnThisHost && arrival.first < 0 && !denied;
    }
    return arrival.receiver instanceof Call
        && !denied
        && peer.routes.leads()
        && peer.engine.limits.pieceMode == MessengerOptions.PieceMode.AUTO
        && peer.routes.sharesMemory();
  }

  /** Only replies may be packed, and so take the lender's buffers. */
  boolean hasRoom(Incoming arrival) {
    return questions.size() + answers.size() < MOST_LOANS
        && (arrival.kind == Kind.TAGGED || bytes <= Packing.MOST_BYTES - Ranges.MOST_PACKED);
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
    answers.add(new Answer(asked, (int) pid, new RemoteAddress(address, tokenAddress, secret)));
    peer.needsService();
  }

  /** One piece in each turn, so that the peer's own questions are answered in between. */
  void copyNext() {
    Answer answer = answers.poll();
    if (answer == null) {
      return;
    }
    Question asked = answer.asked;
    bytes -= asked.length;
    Incoming arrival = asked.arrival;
    try {
      if (answer.pid != 0 && !arrival.isAbandoned() && copy(asked, answer.pid, answer.loan)) {
        peer.counters.pieces++;
        Objects.requireNonNull(arrival.receiver).borrowed += asked.length;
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
    answers.clear();
  }

  private boolean copy(Question asked, int pid, RemoteAddress loan) {
    LocalCopier copier = peer.engine.copier();
    denied |= asked.arrival.kind == Kind.TAGGED && pid != peer.rankPid;
    // Rights or a namespace may rule it out, and then the number may be another process's.
    denied |= pid != provenPid && (provenPid != 0 || !copier.lasts(pid, loan));
    if (denied) {
      return false;
    }
    provenPid = pid;
    Ranges destination = asked.arrival.destination();
    Slice direct = destination.contiguous(asked.offset, asked.length);
    try (Region buffer = direct == null ? peer.engine.allocate(asked.length) : null) {
      Slice target = direct == null ? Objects.requireNonNull(buffer) : direct;
      if (!copier.read(pid, loan, 0, target)) {
        return false;
      }
      if (direct == null) {
        destination.scatter(asked.offset, target, 0, asked.length);
      }
      return true;
    }
  }
}
