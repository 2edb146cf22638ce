package io.jfabric.messaging.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.messaging.internal.wire.Kind;
import io.jfabric.messaging.internal.wire.MalformedException;
import io.jfabric.messaging.internal.wire.Wire;
import io.jfabric.unsafe.RawMemory;
import java.lang.invoke.VarHandle;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * Tells a {@link Borrower} on this host where the pieces of a reply lie. Each has a random token,
 * which is wiped before its memory can change, so a loan ends without asking the peer.
 */
final class Lender {
  private static final long PID = ProcessHandle.current().pid();

  private final Session peer;
  private final Packing packing;
  private final ArrayDeque<Loan> loans = new ArrayDeque<>(0);

  Lender(Session peer) {
    this.peer = peer;
    packing = new Packing(peer.engine, peer.engine.home);
  }

  /** Every question gets an answer, in order. A refusal sends the piece over a rail. */
  void lend(long id, long offset, long length) {
    if (loans.size() >= Borrower.MOST_LOANS) {
      throw new MalformedException("more questions for memory than may be open");
    }
    Outgoing send = peer.outbox.pending(id);
    Loan loan = new Loan(send);
    loans.add(loan);
    if (send != null && peer.routes.sharesMemory()) {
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
    private @Nullable Region token;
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
      long secret = ThreadLocalRandom.current().nextLong() | 1;
      token = peer.engine.allocate(Long.BYTES);
      token.putLongRelease(0, secret);
      long address = RawMemory.addressOf(Objects.requireNonNull(memory));
      peer.outbox.tell(Kind.LEND, secret, PID, address, RawMemory.addressOf(token));
      peer.counters.pieces++;
      from.served(length);
      return true;
    }

    void end() {
      if (token != null) {
        wipe(token);
        token = null;
      }
      if (memory != null) {
        memory.close();
        memory = null;
      }
      packing.giveBack(packedBytes);
      packedBytes = 0;
    }

    private void wipe(Region word) {
      try (word) {
        word.putLong(0, 0);
        VarHandle.fullFence();
      } catch (IllegalStateException fabricClosed) {
        Engine.LOG.log(System.Logger.Level.DEBUG, "A loan ended with its fabric.");
      }
    }
  }
}
