package io.jfabric.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.internal.support.Timer;
import io.jfabric.internal.text.Units;
import io.jfabric.spi.Call;
import io.jfabric.spi.Events;
import io.jfabric.spi.Status;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Takes back what an ended connection still holds: operations in the library, and memory that its
 * peer could reach. A late access is first made impossible, by cutting the library's connection.
 *
 * <p>On libfabric all endpoints to one worker share that connection. While another of them is open,
 * the peer is asked through it to confirm that it has finished, and the cut comes only if something
 * is still held when the liveness timeout runs out.
 */
final class Quarantine extends Driver {
  /** Rounds and not a deadline, so that a worker that was not polled gets time to catch up. */
  private static final int ROUNDS = 8;

  private final long roundNanos;
  private final Map<EndpointImpl, Remains> byEndpoint = new HashMap<>();

  /** Those that wait behind a shared connection. */
  private final Map<Long, Set<Remains>> byHandle = new HashMap<>();

  private final Map<Long, Remains> byLink = new HashMap<>();

  Quarantine(Engine engine) {
    super(engine);
    roundNanos = engine.livenessNanos / (ROUNDS + 2);
  }

  /** Keeps memory that the peer of an ending connection could reach, until it cannot. */
  void hold(EndpointImpl endpoint, Runnable release) {
    remainsOf(endpoint).releases.add(release);
  }

  /** Lets go of the handle of a connection that has left the worker's table. */
  void letGo(EndpointImpl endpoint, boolean orderly) {
    Remains remains = remainsOf(endpoint);
    engine.operations.forEach(
        op -> {
          // The last frames of an orderly close complete by themselves.
          boolean lastFrame = orderly && op.isOwn();
          if (op.endpoint == endpoint && op.inLibrary() && op.kind != Kind.RECEIVE && !lastFrame) {
            remains.operations.add(op);
          }
        });
    long handle = endpoint.handle;
    if (handle == Events.NO_PEER) {
      remains.release();
      return;
    }
    remains.await();
    letGo(handle, orderly);
  }

  /** Lets go of one use of a handle, and cuts the connection if that is needed and possible. */
  void letGo(long handle, boolean orderly) {
    if (isShared(handle) || (orderly && !byHandle.containsKey(handle))) {
      engine.port.disconnect(handle);
    } else {
      Op op = engine.operations.begin(Kind.SEVER, this, null, null);
      op.handle = handle;
      op.call = Call.CONNECTION;
      engine.claims.submit(op);
    }
  }

  /** A peer asks whether this side has finished with a connection that the peer has ended. */
  void asked(EndpointImpl through, long link) {
    EndpointImpl open = engine.endpoints.byLink(link);
    Remains remains = byLink.get(link);
    if (open != null) {
      if (open.handle == through.handle) {
        String why = "The peer " + open.name + " is lost: it aborted the connection.";
        open.life.doom(new PeerLostException(why, false), Life.DATA_LINGER);
      }
    } else if (remains == null || !remains.reachesPeer()) {
      through.oneSided.flushQuietly(
          true,
          (flush, failure) -> {
            if (failure == null) {
              through.link.sendUrgent(Link.FINISHED, link);
            }
          });
    }
  }

  /** The answer, which names the connection as the peer knows it. */
  void answered(EndpointImpl through, long link) {
    for (Remains remains : List.copyOf(byHandle.getOrDefault(through.handle, Set.of()))) {
      if (remains.endpoint.link.remoteId == link) {
        remains.releaseMemory();
      }
    }
  }

  /** After the port has closed. */
  void close() {
    List.copyOf(byEndpoint.values()).forEach(Remains::release);
  }

  @Override
  int start(Op op, long token) {
    // While this waited for a slot, a new endpoint may have taken the connection.
    if (isShared(op.handle)) {
      engine.port.disconnect(op.handle);
      return Status.DONE;
    }
    int status = engine.port.sever(token, op.handle);
    if (status != Status.AGAIN) {
      Remains[] cut = byHandle.getOrDefault(op.handle, Set.of()).toArray(Remains[]::new);
      List.of(cut).forEach(Remains::stopWaiting);
      op.context = cut;
    }
    return status;
  }

  @Override
  void ending(Op op, @Nullable FabricException failure) {
    if (!(op.context instanceof Remains[] cut)) {
      return;
    }
    Timer release =
        new Timer() {
          @Override
          public void expire() {
            List.of(cut).forEach(Remains::release);
          }
        };
    if (failure == null) {
      release.expire();
    } else {
      // The library cannot cut it. By then a dead peer's writes have landed, and what a living one
      // was granted is retired.
      engine.timers.schedule(release, ROUNDS * roundNanos);
    }
  }

  private boolean isShared(long handle) {
    return !engine.endpoints.sharing(handle).isEmpty();
  }

  private Remains remainsOf(EndpointImpl endpoint) {
    return byEndpoint.computeIfAbsent(endpoint, Remains::new);
  }

  /** What one ended connection holds. */
  private final class Remains extends Timer {
    final EndpointImpl endpoint;
    final List<Runnable> releases = new ArrayList<>();
    final List<Op> operations = new ArrayList<>();
    private int rounds;

    Remains(EndpointImpl endpoint) {
      this.endpoint = endpoint;
    }

    void await() {
      if (isEmpty()) {
        release();
      } else {
        byHandle.computeIfAbsent(endpoint.handle, none -> new LinkedHashSet<>()).add(this);
        byLink.put(endpoint.link.localId, this);
        engine.timers.schedule(this, 0);
      }
    }

    /** Whether an operation of this side's may still read or write the peer's memory. */
    boolean reachesPeer() {
      return !isEmpty()
          && operations.stream()
              .anyMatch(op -> op.call == Call.PUT || op.call == Call.GET || op.call == Call.ATOMIC);
    }

    @Override
    public void expire() {
      List<EndpointImpl> others = List.copyOf(engine.endpoints.sharing(endpoint.handle));
      if (isEmpty()) {
        release();
      } else if (rounds++ < ROUNDS) {
        engine.timers.schedule(this, roundNanos);
        if (!releases.isEmpty()) {
          others.stream()
              .filter(other -> other.link.exists() && other.life.isOpen())
              .findFirst()
              .ifPresent(other -> other.link.sendUrgent(Link.ASK_FINISHED, endpoint.link.remoteId));
        }
      } else {
        String why =
            "for %s it neither received nor gave back what an ended connection to the same worker had left, and the two share the library's connection"
                .formatted(Units.duration(engine.fabric.option(Option.LIVENESS_TIMEOUT)));
        others.forEach(other -> other.life.doom(Failures.misbehaved(other, why), 0));
      }
    }

    void stopWaiting() {
      engine.timers.cancel(this);
      byLink.remove(endpoint.link.localId, this);
      Set<Remains> waiting = byHandle.get(endpoint.handle);
      if (waiting != null && waiting.remove(this) && waiting.isEmpty()) {
        byHandle.remove(endpoint.handle);
      }
    }

    void releaseMemory() {
      List<Runnable> due = List.copyOf(releases);
      releases.clear();
      due.forEach(Runnable::run);
    }

    void release() {
      stopWaiting();
      byEndpoint.remove(endpoint);
      releaseMemory();
    }

    private boolean isEmpty() {
      // Records are reused, but never again for this endpoint's calls.
      operations.removeIf(op -> op.endpoint != endpoint || !op.inLibrary());
      return releases.isEmpty() && operations.isEmpty();
    }
  }
}
