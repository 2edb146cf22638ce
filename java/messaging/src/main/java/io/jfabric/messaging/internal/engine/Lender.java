package io.jfabric.messaging.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.messaging.internal.local.LocalCopier;
import io.jfabric.messaging.internal.local.Packing;
import io.jfabric.messaging.internal.local.ProcessLocation;
import io.jfabric.messaging.internal.local.Ranges;
import io.jfabric.messaging.internal.local.RemoteAddress;
import io.jfabric.messaging.internal.wire.Kind;
import io.jfabric.messaging.internal.wire.MalformedException;
import io.jfabric.messaging.internal.wire.Wire;
import java.util.ArrayDeque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Answers a {@link Borrower} on this host with a {@link LocalCopier}'s loan for each piece. */
final class Lender {
  private final Session peer;
  private final Packing packing;
  private final ArrayDeque<Loan> loans = new ArrayDeque<>(0);

  Lender(Session peer) {
    this.peer = peer;
    packing = new Packing(peer.engine.packingBudget, peer.engine.home);
  }

  /** Every question gets an answer, in order. A refusal sends the piece over a rail. */
  void lend(long id, long offset, long length) {
    if (loans.size() >= Borrower.MOST_LOANS) {
      throw new MalformedException("more questions for memory than may be open");
    }
    Outgoing send = peer.outbox.pending(id);
    Loan loan = new Loan(send);
    loans.add(loan);
    if (send != null && (peer.routes.sharesMemory() || peer.inGroupOnThisHost)) {
      if (!send.has(Wire.ANNOUNCED) || offset < 0 || length <= 0 || length > send.size - offset) {
        throw new MalformedException("a question for memory that fits no message");
      }
      try {
        if (loan.open(send, offset, length)) {
          return;
        }
      } catch (IllegalStateException | FabricException unusable) {
        loan.end();
      }
    }
    peer.outbox.tell(Kind.LEND, 0, 0, 0, 0);
  }

  void onReturn() {
    if (loans.isEmpty()) {
      throw new MalformedException("the return of no loan");
    }
    loans.remove().end();
  }

  /** A send has finished, and its memory is the application's again. */
  void recall(Outgoing send) {
    if (!send.has(Wire.ANNOUNCED)) {
      return;
    }
    for (Loan loan : loans) {
      if (send.equals(loan.send)) {
        loan.end();
      }
    }
  }

  private final class Loan {
    final @Nullable Outgoing send;
    private LocalCopier.@Nullable Loan lent;
    private @Nullable Region memory;
    private long packedBytes;

    Loan(@Nullable Outgoing send) {
      this.send = send;
    }

    boolean open(Outgoing from, long offset, long length) {
      Slice direct = from.source().contiguous(offset, length);
      if (direct != null) {
        memory = peer.engine.home.register(direct);
      } else if (length <= Ranges.MOST_PACKED && (memory = packing.take(length)) != null) {
        packedBytes = length;
        from.source().gather(offset, memory, 0, length);
      } else {
        return false;
      }
      lent = peer.engine.copier().lend(Objects.requireNonNull(memory));
      RemoteAddress at = lent.remoteAddress();
      peer.outbox.tell(Kind.LEND, at.token(), ProcessLocation.HERE.pid(), at.address(), at.cell());
      peer.counters.pieces++;
      from.served(length);
      return true;
    }

    void end() {
      if (lent != null) {
        lent.end();
        lent = null;
      }
      if (memory != null) {
        memory.close();
        memory = null;
      }
      packing.giveBack(packedBytes);
      packedBytes = 0;
    }
  }
}
