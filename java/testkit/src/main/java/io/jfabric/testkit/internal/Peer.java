package io.jfabric.testkit.internal;

import java.util.ArrayList;
import java.util.List;

/**
 * A port's handle for another: the only one, counted as libfabric's address vector counts it, or
 * with native active messages one for each connection, as in UCX.
 */
final class Peer {
  final long handle;
  final Station target;

  /** Puts and atomic operations that the target has not seen yet. */
  final List<Operation> unseenWrites = new ArrayList<>();

  int connections;
  int keys;
  boolean lossReported;

  /** Whether the target has cut the connection. */
  boolean severed;

  /** The error of a write that had completed before it failed, for the next flush. */
  int lateError;

  Peer(long handle, Station target) {
    this.handle = handle;
    this.target = target;
  }

  /** The handle of the n-th connection to a port, which is known before that is made. */
  static long handle(Station target, int ordinal) {
    return target.number << Integer.SIZE | ordinal;
  }

  /** The handle that the other end has, or will have, for this connection. */
  long handleAtTarget(Station origin) {
    return handle(origin, (int) handle);
  }

  /** An imported key. */
  static final class Key {
    final Peer peer;
    final long registration;
    int users;

    Key(Peer peer, long registration) {
      this.peer = peer;
      this.registration = registration;
    }
  }
}
