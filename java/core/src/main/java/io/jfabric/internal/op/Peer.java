package io.jfabric.internal.op;

import io.jfabric.FabricException;
import io.jfabric.PeerLostException;
import io.jfabric.spi.Events;
import org.jspecify.annotations.Nullable;

/** What operations know of their connection. */
public abstract class Peer {
  /** Safe to print. */
  public final String name;

  public final SendQueue queue;

  /** The library's handle, once it has one. */
  public long handle = Events.NO_PEER;

  /** Whether anything was submitted or has completed since the peer was last asked to confirm. */
  public boolean used;

  /** Requests and link frames that have not completed, by their role. */
  public int outgoing;

  public int waiting;

  /** Requests that have completed, while the library still has their operations. */
  int abandoned;

  /** The number of its latest record, which leads to all the others. */
  int newest = OperationTable.NONE;

  @SuppressWarnings("this-escape") // The queue only keeps it.
  protected Peer(String name, Operations operations) {
    this.name = name;
    queue = new SendQueue(operations, this);
  }

  /** What operations fail with, once the connection is down. */
  public abstract @Nullable FabricException endCause();

  /** The library reports a loss; returns what the operation that met it fails with. */
  public abstract FabricException libraryFailed(PeerLostException cause);

  /** The library still asks to retry the first operation. */
  protected abstract void firstContactRefused();

  final void count(Kind kind, int change) {
    if (kind.role == Kind.Role.OUTGOING) {
      outgoing += change;
    } else if (kind.role == Kind.Role.WAITING) {
      waiting += change;
    }
    assert outgoing >= 0 && waiting >= 0;
  }
}
