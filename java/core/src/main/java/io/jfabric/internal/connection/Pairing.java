package io.jfabric.internal.connection;

import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.control.LocalWorker;
import io.jfabric.internal.format.WorkerAddress;
import io.jfabric.spi.Port;
import java.net.InetAddress;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;

/**
 * Numbers the connections between this worker and each other one, so that both agree on which ends
 * belong together. UCX joins the n-th endpoint that one side makes to the n-th of the other; so
 * where a connection was abandoned or overtaken, spare endpoints keep the count. The control thread
 * may call the methods of {@link LocalWorker}.
 */
final class Pairing implements LocalWorker {
  private static final int REMEMBERED_WORKERS = 1 << 16;
  private static final int MOST_SPARES = 1024;

  private final WorkerConfig config;
  private final Port port;
  private final BooleanSupplier room;
  private final boolean byOrder;
  private final Map<Long, History> histories = new LinkedHashMap<>(16, 0.75f, true);
  private final Map<Long, History> spareHandles = new HashMap<>();

  private static final class History {
    /** The first place that was not handed out. */
    int next;

    /** How many native endpoints were made. */
    int made;

    final Map<Integer, Long> spares = new HashMap<>();
  }

  Pairing(WorkerConfig config, Port port, BooleanSupplier room) {
    this.config = config;
    this.port = port;
    this.room = room;
    byOrder = config.limits.traits.pairsByOrder();
  }

  @Override
  public WorkerAddress address() {
    return config.address;
  }

  @Override
  public boolean isOnLoopback() {
    List<InetAddress> addresses = config.transport.addresses();
    return !addresses.isEmpty() && addresses.get(0).isLoopbackAddress();
  }

  @Override
  public boolean hasRoom() {
    return room.getAsBoolean();
  }

  @Override
  public synchronized int nextOrdinal(long peerWorkerId) {
    if (!isOrdered(peerWorkerId)) {
      return 0;
    }
    History history = historyOf(peerWorkerId);
    history.next = Math.max(history.next, history.made);
    return history.next++;
  }

  synchronized int nextByAddress(long peerWorkerId) {
    return historyOf(peerWorkerId).next;
  }

  /** The application has got, or can no longer get, the connection by address in that place. */
  synchronized void taken(long peerWorkerId, int ordinal) {
    History history = historyOf(peerWorkerId);
    if (history.next == ordinal) {
      history.next++;
    }
  }

  /** The number by which this side knows a connection by address. */
  long linkFrom(long peerWorkerId, int ordinal) {
    return linkId(config.address.workerId(), peerWorkerId, ordinal);
  }

  /** The number by which the peer knows it. */
  long linkTo(long peerWorkerId, int ordinal) {
    return linkId(peerWorkerId, config.address.workerId(), ordinal);
  }

  static long linkId(long receiver, long sender, int ordinal) {
    return mix(mix(mix(receiver) + sender) + ordinal);
  }

  /** Connects in the place that a handshake agreed on. */
  long connectAgreed(WorkerAddress peer, int ordinal) {
    if (isOrdered(peer.workerId())) {
      synchronized (this) {
        History history = historyOf(peer.workerId());
        history.next = Math.max(history.next, ordinal + 1);
      }
    }
    return connect(peer, ordinal);
  }

  long connect(WorkerAddress peer, int ordinal) {
    if (!isOrdered(peer.workerId())) {
      return port.connect(peer.nativeAddress());
    }
    History history = historyOf(peer.workerId());
    Long spare = history.spares.remove(ordinal);
    if (spare != null) {
      spareHandles.remove(spare);
      return spare;
    }
    while (history.made < ordinal && ordinal - history.made <= MOST_SPARES) {
      long handle = make(peer, history);
      history.spares.put(history.made - 1, handle);
      spareHandles.put(handle, history);
    }
    return make(peer, history);
  }

  /** Lets go of a failed handle if it was a spare. */
  boolean dropSpare(long handle) {
    History history = spareHandles.remove(handle);
    if (history != null) {
      history.spares.values().remove(handle);
      port.disconnect(handle);
    }
    return history != null;
  }

  private long make(WorkerAddress peer, History history) {
    // Beforehand, since UCX also counts an endpoint that it fails to make.
    synchronized (this) {
      history.made++;
    }
    return port.connect(peer.nativeAddress());
  }

  private boolean isOrdered(long peerWorkerId) {
    return byOrder && peerWorkerId != config.address.workerId();
  }

  private synchronized History historyOf(long peerWorkerId) {
    if (histories.size() > REMEMBERED_WORKERS) {
      histories.remove(histories.keySet().iterator().next());
    }
    return histories.computeIfAbsent(peerWorkerId, unknown -> new History());
  }

  /** The finalizer of SplitMix64. */
  private static long mix(long value) {
    long mixed = (value ^ value >>> 30) * 0xbf58476d1ce4e5b9L;
    mixed = (mixed ^ mixed >>> 27) * 0x94d049bb133111ebL;
    return mixed ^ mixed >>> 31;
  }
}
