package io.jfabric.internal.op;

import io.jfabric.spi.Registration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A worker's records, and the tokens by which the library knows them. A record keeps its kind, so
 * that most of its references are the same from one use to the next.
 */
final class OperationTable {
  static final int NONE = -1;

  private static final int FIRST_RECORDS = 64;
  private static final long GENERATION = 1L << 32;

  /** The token of the next native call; {@link Operation#NO_TOKEN} if no slot is free. */
  long nextToken;

  private final Driver idle;
  private final Registration nothing;
  private Operation[] all = new Operation[FIRST_RECORDS];
  private int made;

  /** The first spare record of each kind. */
  private final int[] spare = new int[Kind.values().length];

  /** For a free slot the next free token, with its generation; else the number of its record. */
  private final long[] slots;

  OperationTable(int slotCount, Driver idle, Registration nothing) {
    this.idle = idle;
    this.nothing = nothing;
    slots = new long[slotCount];
    Arrays.setAll(slots, slot -> slot + 1 < slotCount ? slot + 1 : Operation.NO_TOKEN);
    Arrays.fill(spare, NONE);
  }

  /** The first spare record of a kind, which stays spare until {@link #add}. */
  Operation spare(Kind kind) {
    int number = spare[kind.index()];
    return number == NONE ? make(kind) : all[number];
  }

  boolean hasSpare(Kind kind) {
    return spare[kind.index()] != NONE;
  }

  void add(Operation op) {
    assert !op.live && spare[op.kind.index()] == op.number : "Another draft came in between.";
    spare[op.kind.index()] = op.older;
    op.live = true;
    Peer peer = op.peer;
    if (peer != null) {
      op.older = peer.newest;
      op.newer = NONE;
      if (op.older != NONE) {
        all[op.older].newer = op.number;
      }
      peer.newest = op.number;
    }
  }

  void remove(Operation op) {
    assert !op.live && !op.inLibrary() && op.queue == null && op.lease() == null;
    Peer peer = op.peer;
    if (peer != null) {
      if (op.older != NONE) {
        all[op.older].newer = op.newer;
      }
      if (op.newer == NONE) {
        peer.newest = op.older;
      } else {
        all[op.newer].older = op.older;
      }
    }
    makeSpare(op);
  }

  /** The library has an operation, under {@link #nextToken}. */
  void occupy(Operation op) {
    assert !op.inLibrary();
    op.token = nextToken;
    nextToken = slots[(int) op.token];
    slots[(int) op.token] = op.number;
  }

  /** Frees an operation's slot, for the next generation. */
  void vacate(Operation op) {
    slots[(int) op.token] = nextToken;
    nextToken = (op.token + GENERATION) & Long.MAX_VALUE;
    op.token = Operation.NO_TOKEN;
  }

  @Nullable Operation byToken(long token) {
    int slot = (int) token;
    if (slot < 0 || slot >= slots.length) {
      return null;
    }
    int number = (int) slots[slot];
    Operation op = number < 0 || number >= all.length ? null : all[number];
    return op != null && op.token == token ? op : null;
  }

  /** Visits every live record. The visitor may complete or begin any. */
  void forEach(Consumer<Operation> visitor) {
    for (int number = 0; number < made; number++) {
      if (all[number].live) {
        visitor.accept(all[number]);
      }
    }
  }

  /** A peer's records, the oldest first. */
  List<Operation> of(Peer peer) {
    List<Operation> found = new ArrayList<>();
    for (int number = peer.newest; number != NONE; number = all[number].older) {
      found.add(all[number]);
    }
    Collections.reverse(found);
    return found;
  }

  /** Lets the collector have what spare records still name. */
  void sweep() {
    for (int number = 0; number < made; number++) {
      if (!all[number].live) {
        all[number].forget(idle);
      }
    }
  }

  private void makeSpare(Operation op) {
    op.older = spare[op.kind.index()];
    spare[op.kind.index()] = op.number;
  }

  private Operation make(Kind kind) {
    if (made == all.length) {
      all = Arrays.copyOf(all, 2 * made);
    }
    Operation op = new Operation(made, kind, idle, nothing);
    all[made++] = op;
    makeSpare(op);
    return op;
  }
}
