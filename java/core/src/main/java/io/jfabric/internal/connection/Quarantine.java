package io.jfabric.internal.connection;

import io.jfabric.FabricException;
import io.jfabric.PeerLostException;
import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.op.Driver;
import io.jfabric.internal.op.Kind;
import io.jfabric.internal.op.Operation;
import io.jfabric.internal.op.Operations;
import io.jfabric.internal.support.Timer;
import io.jfabric.internal.support.Timers;
import io.jfabric.spi.Call;
import io.jfabric.spi.Events;
import io.jfabric.spi.Port;
import io.jfabric.spi.Status;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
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
 * it is not cut. The peer is asked through it to drop unreceived messages, and to confirm that it
 * has finished.
 */
public final class Quarantine extends Driver {
  /** They fit into the liveness timeout, with two to spare. */
  private static final int ROUNDS = 8;

  private final Port port;
  private final Timers timers;
  private final ConnectionTable connections;
  private final long roundNanos;
  private final Map<Connection, Remains> byEndpoint = new HashMap<>();

  /** Those that wait behind a shared connection. */
  private final Map<Long, Set<Remains>> byHandle = new HashMap<>();

  private final Map<Long, Remains> byLink = new HashMap<>();

  /** Handles whose cut waits for a slot. */
  private final Set<Long> toCut = new HashSet<>();

  public Quarantine(
      WorkerConfig config,
      Port port,
      Timers timers,
      Operations operations,
      ConnectionTable connections) {
    super(operations);
    this.port = port;
    this.timers = timers;
    this.connections = connections;
    roundNanos = config.livenessNanos / (ROUNDS + 2);
  }

  /** Keeps memory that the peer of an ending connection could reach, until it cannot. */
  public void hold(Connection connection, Runnable release) {
    remainsOf(connection).releases.add(release);
  }

  /** Lets go of the handle of a connection that has left the worker's table. */
  void letGo(Connection connection, boolean orderly) {
    Remains remains = remainsOf(connection);
    operations.forEach(
        connection,
        op -> {
          // The last frames of an orderly close complete by themselves.
          boolean lastFrame = orderly && op.isOwn();
          if (op.inLibrary() && op.kind != Kind.RECEIVE && !lastFrame) {
            remains.calls.add(op);
          }
        });
    long handle = connection.handle;
    if (handle == Events.NO_PEER) {
      remains.release();
      return;
    }
    remains.await();
    letGo(handle, orderly, () -> connection.tell(ConnectionListener::disconnecting));
  }

  /** Lets go of one use of a handle, and cuts the connection if that is needed and possible. */
  void letGo(long handle, boolean orderly, Runnable beforehand) {
    if (isShared(handle) || (orderly && !byHandle.containsKey(handle)) || !toCut.add(handle)) {
      beforehand.run();
      port.disconnect(handle);
    } else {
      Operation op = operations.begin(Kind.SEVER, this, null, null);
      op.handle = handle;
      op.context = beforehand;

      operations.unordered.submit(op);
    }
  }

  /** Whether a handle's connection has ended, and the library has yet to be told. */
  public boolean awaitsCut(long handle) {
    return !toCut.isEmpty() && toCut.contains(handle);
  }

  /** A peer asks whether this side has finished with a connection that the peer has ended. */
  void asked(Connection through, long link) {
    Connection open = connections.byLink(link);
    Remains remains = byLink.get(link);
    if (open != null) {
      if (open.handle == through.handle) {
        String why = "The peer " + open.name + " is lost: it aborted the connection.";
        open.markFailed(new PeerLostException(why, false), Connection.DATA_LINGER);
      }
    } else if (remains == null || !remains.reachesPeer()) {
      through.protocols.flushQuietly(
          true,
          (flush, failure) -> {
            if (failure == null) {
              through.link.send(Link.FINISHED, link);
            }
          });
    }
  }

  /** The answer, which names the connection as the peer knows it. */
  void answered(Connection through, long link) {
    for (Remains remains : List.copyOf(byHandle.getOrDefault(through.handle, Set.of()))) {
      if (remains.connection.link.remoteId == link) {
        remains.releaseMemory();
      }
    }
  }

  /** After the port has closed. */
  public void close() {
    List.copyOf(byEndpoint.values()).forEach(Remains::release);
  }

  @Override
  public int start(Operation op, long token) {
    op.context(Runnable.class).run();
    toCut.remove(op.handle);
    // While this waited for a slot, a new endpoint may have taken the connection.
    if (isShared(op.handle)) {
      op.context = null;
      port.disconnect(op.handle);
      return Status.DONE;
    }
    int status = port.sever(token, op.handle);
    Remains[] cut = byHandle.getOrDefault(op.handle, Set.of()).toArray(Remains[]::new);
    List.of(cut).forEach(Remains::stopWaiting);
    op.context = cut;
    return status;
  }

  @Override
  public void completing(Operation op, @Nullable FabricException failure) {
    if (op.context instanceof Runnable beforehand) {
      beforehand.run(); // The port closes next.
    }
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
      timers.schedule(release, ROUNDS * roundNanos);
    }
  }

  private boolean isShared(long handle) {
    return !connections.sharing(handle).isEmpty();
  }

  private Remains remainsOf(Connection connection) {
    return byEndpoint.computeIfAbsent(connection, Remains::new);
  }

  /** What one ended connection holds. */
  private final class Remains extends Timer {
    final Connection connection;
    final List<Runnable> releases = new ArrayList<>();
    final List<Operation> calls = new ArrayList<>();

    Remains(Connection connection) {
      this.connection = connection;
    }

    void await() {
      if (isEmpty()) {
        release();
      } else {
        byHandle.computeIfAbsent(connection.handle, none -> new LinkedHashSet<>()).add(this);
        byLink.put(connection.link.localId, this);
        timers.schedule(this, 0);
      }
    }

    /** Whether an operation of this side's may still read or write the peer's memory. */
    boolean reachesPeer() {
      return !isEmpty()
          && calls.stream()
              .anyMatch(op -> op.call == Call.PUT || op.call == Call.GET || op.call == Call.ATOMIC);
    }

    @Override
    public void expire() {
      if (isEmpty()) {
        release();
        return;
      }
      timers.schedule(this, roundNanos);
      for (Operation op : calls) {
        if (op.call == Call.SEND_TAGGED && connection.link.exists()) {
          port.withdraw(op.token);
        }
      }
      if (!releases.isEmpty()) {
        connections.sharing(connection.handle).stream()
            .filter(other -> other.link.exists() && other.isOpen() && !other.queue.isStalled())
            .findFirst()
            .ifPresent(other -> other.link.send(Link.ASK_FINISHED, connection.link.remoteId));
      }
    }

    void stopWaiting() {
      timers.cancel(this);
      byLink.remove(connection.link.localId, this);
      Set<Remains> waiting = byHandle.get(connection.handle);
      if (waiting != null && waiting.remove(this) && waiting.isEmpty()) {
        byHandle.remove(connection.handle);
      }
    }

    void releaseMemory() {
      List<Runnable> due = List.copyOf(releases);
      releases.clear();
      due.forEach(Runnable::run);
    }

    void release() {
      stopWaiting();
      byEndpoint.remove(connection);
      releaseMemory();
    }

    private boolean isEmpty() {
      // Records are reused, but never again for this endpoint's calls.
      calls.removeIf(op -> op.peer != connection || !op.inLibrary());
      return releases.isEmpty() && calls.isEmpty();
    }
  }
}
