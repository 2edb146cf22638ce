package io.jfabric.benchmarks.instructions;

import io.jfabric.Access;
import io.jfabric.Atomic;
import io.jfabric.ByteStream;
import io.jfabric.Endpoint;
import io.jfabric.FabricException;
import io.jfabric.Match;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.Worker;

/**
 * One worker's calls. Those of {@link Call} are compiled each on its own, and only what runs inside
 * them is counted.
 */
abstract class Side {
  private static final long TAG = 1;

  final Worker worker;
  final Endpoint peer;
  final int size;
  final Region outbox;
  final Region inbox;
  final Request sent;
  final Request received;

  Side(Endpoint peer, int size) {
    this.peer = peer;
    this.size = size;
    worker = peer.worker();
    outbox = worker.fabric().allocate(size);
    inbox = worker.fabric().allocate(size);
    sent = worker.newRequest();
    received = worker.newRequest();
  }

  /** One operation from this side to the other, to its completion. */
  abstract void operate(Side other);

  /** Gets ready for a message. */
  void receive() {}

  abstract void submit();

  /** Polls, and returns whether what this side waits for has completed. */
  boolean poll() {
    worker.poll();
    return isDone(received);
  }

  /** Without these in its profile, the compiler would leave the branches of waiting out. */
  final void idlePoll() {
    worker.poll();
  }

  static boolean isDone(Request request) {
    if (!request.isFinished()) {
      return false;
    }
    FabricException failure = request.failure();
    if (failure != null) {
      throw failure;
    }
    return true;
  }

  static void accepted(boolean accepted) {
    if (!accepted) {
      throw new IllegalStateException("An idle worker refused an operation.");
    }
  }

  /** A side whose peer takes part. As in a ping-pong, its next poll completes its send. */
  abstract static class Messages extends Side {
    Messages(Endpoint peer, int size) {
      super(peer, size);
    }

    @Override
    final void operate(Side other) {
      while (!isDone(sent)) {
        other.poll();
        poll();
      }
      other.receive();
      submit();
      while (!other.poll()) {
        poll();
      }
      other.idlePoll();
    }
  }

  static final class Tags extends Messages {
    private static final Match MATCH = Match.tag(TAG);

    Tags(Endpoint peer, int size) {
      super(peer, size);
    }

    @Override
    void receive() {
      accepted(worker.tryReceive(received, inbox, 0, size, MATCH));
    }

    @Override
    void submit() {
      accepted(peer.trySend(sent, outbox, 0, size, TAG));
    }
  }

  static final class Stream extends Messages {
    private final ByteStream stream;

    Stream(Endpoint peer, int size) {
      super(peer, size);
      stream = peer.stream();
    }

    @Override
    void receive() {
      accepted(stream.tryReceiveAll(received, inbox, 0, size));
    }

    @Override
    void submit() {
      accepted(stream.trySend(sent, outbox, 0, size));
    }
  }

  static final class ActiveMessages extends Messages {
    private static final int ID = 1;
    private static final byte[] NO_HEADER = {};

    private boolean arrived;

    ActiveMessages(Endpoint peer, int size) {
      super(peer, size);
      worker.onActiveMessage(
          ID,
          message -> {
            accepted(message.isInline() || message.tryReceive(received, inbox, 0));
            arrived = true;
          });
    }

    @Override
    void receive() {
      arrived = false;
    }

    @Override
    void submit() {
      accepted(peer.trySendActiveMessage(sent, ID, NO_HEADER, outbox, 0, size));
    }

    @Override
    boolean poll() {
      worker.poll();
      return arrived && isDone(received);
    }
  }

  /** A side that works on the other's memory. The target polls only while it must. */
  abstract static class OneSided extends Side {
    final RemoteRegion remote;

    OneSided(Endpoint peer, Endpoint target, int size) {
      super(peer, size);
      Region memory = target.worker().fabric().allocate(size);
      remote = peer.remoteRegion(memory.grant(target, Access.READ_WRITE).toBytes());
    }

    @Override
    final void operate(Side other) {
      submit();
      while (!isDone(sent) || !isDone(received)) {
        other.poll();
        poll();
      }
      idlePoll();
    }
  }

  /** A put and a flush, as in {@code jfabric perf put-latency}. */
  static final class Puts extends OneSided {
    Puts(Endpoint peer, Endpoint target, int size) {
      super(peer, target, size);
    }

    @Override
    void submit() {
      accepted(peer.tryPut(sent, outbox, 0, size, remote, 0) && peer.tryFlush(received));
    }
  }

  static final class Gets extends OneSided {
    Gets(Endpoint peer, Endpoint target, int size) {
      super(peer, target, size);
    }

    @Override
    void submit() {
      accepted(peer.tryGet(received, inbox, 0, size, remote, 0));
    }
  }

  static final class FetchAdds extends OneSided {
    FetchAdds(Endpoint peer, Endpoint target) {
      super(peer, target, Long.BYTES);
    }

    @Override
    void submit() {
      accepted(peer.tryAtomicLong(received, Atomic.FETCH_ADD, remote, 0, 1));
    }
  }
}
