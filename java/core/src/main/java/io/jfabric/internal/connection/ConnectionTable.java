package io.jfabric.internal.connection;

import io.jfabric.FabricException;
import io.jfabric.internal.support.LongMap;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Finds a worker's connections. */
public final class ConnectionTable {
  private static final long IDLE_BEFORE_ASKING = TimeUnit.MILLISECONDS.toNanos(5);
  private static final long BETWEEN_ASKING = TimeUnit.MILLISECONDS.toNanos(250);

  private final int limit;

  /** Those that are not down. */
  private final Set<Connection> all = new LinkedHashSet<>();

  private final Set<Connection> lingering = new LinkedHashSet<>();
  private final LongMap<Connection> byLink = new LongMap<>();
  private final LongMap<Connection> byHandle = new LongMap<>();
  private final Map<Long, Set<Connection>> sharing = new HashMap<>();
  private volatile int count;
  private long lastAsked = System.nanoTime();

  public ConnectionTable(int limit) {
    this.limit = limit;
  }

  /** Any thread may call it. */
  public int count() {
    return count;
  }

  /** Any thread may call it. */
  boolean hasRoom() {
    return count < limit;
  }

  public List<Connection> all() {
    return List.copyOf(all);
  }

  public @Nullable Connection byLink(long link) {
    return byLink.get(link);
  }

  public @Nullable Connection byHandle(long handle) {
    return byHandle.get(handle);
  }

  /** The endpoints that use a handle. Only libfabric gives several the same. */
  Set<Connection> sharing(long handle) {
    return sharing.getOrDefault(handle, Set.of());
  }

  void detach(Connection connection) {
    if (byHandle.get(connection.handle) == connection) {
      byHandle.remove(connection.handle);
    }
    Set<Connection> others = sharing.get(connection.handle);
    if (others != null && others.remove(connection) && others.isEmpty()) {
      sharing.remove(connection.handle);
    }
  }

  void attach(Connection connection, long handle) {
    connection.handle = handle;
    byHandle.put(handle, connection);
    sharing.computeIfAbsent(handle, none -> new LinkedHashSet<>(2)).add(connection);
  }

  void name(Connection connection, long localId, long remoteId, boolean known) {
    byLink.put(localId, connection);
    connection.link.name(localId, remoteId, known);
  }

  /**
   * Has an idle worker's peers confirm what they were sent, now and then, so that a later close or
   * exit need not wait for them. Returns whether any was asked.
   */
  public boolean confirmWhenIdle(long now, long idle) {
    if (idle < IDLE_BEFORE_ASKING || now - lastAsked < BETWEEN_ASKING) {
      return false;
    }
    lastAsked = now;
    boolean asked = false;
    for (Connection connection : all) {
      if (connection.used && connection.outgoing == 0 && connection.control != null) {
        asked |= connection.confirmation.askUnlessPending();
      }
    }
    return asked;
  }

  void add(Connection connection) {
    all.add(connection);
    count = all.size();
  }

  /** The application's part of a connection has ended. */
  void hide(Connection connection) {
    all.remove(connection);
    count = all.size();
    lingering.add(connection);
  }

  void remove(Connection connection) {
    assert !all.contains(connection);
    lingering.remove(connection);
    if (byLink.get(connection.link.localId) == connection) {
      byLink.remove(connection.link.localId);
    }
    detach(connection);
  }

  /** Whether a connection is down, and not yet closed. */
  public boolean isLingering() {
    return !lingering.isEmpty();
  }

  public void startClosingAll(long nanos) {
    all().forEach(connection -> connection.closing.start(nanos));
  }

  /** Forces the closes that have not finished. */
  public void stopAll(FabricException cause) {
    all().forEach(connection -> connection.closing.stop(cause));
  }

  /** Also gives up the connections that linger. */
  public void dropAll(FabricException cause) {
    stopAll(cause);
    List.copyOf(lingering).forEach(connection -> connection.tearDown(cause, false));
  }
}
