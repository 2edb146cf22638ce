package io.jfabric.testkit.internal;

import io.jfabric.testkit.Traffic;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** What the fabrics of one network share. Its monitor guards it, and all that it leads to. */
public final class Wire {
  private static final int MAX_VIOLATIONS = 100;
  private static final long PATIENCE_NANOS = 2_000_000_000;
  private static final long NAP_NANOS = 200_000;
  private static final Map<String, Wire> OPEN = new ConcurrentHashMap<>();
  private static final AtomicLong NETWORKS = new AtomicLong();

  final long number = NETWORKS.incrementAndGet();
  final Map<Long, Station> stations = new LinkedHashMap<>();
  final Map<Long, MemoryRegistration> registrations = new HashMap<>();
  final Map<Long, GpuAllocation> gpuMemory = new HashMap<>();
  int openDomains;

  private final Shape shape;
  private final Map<String, Device> devices = new HashMap<>();
  private final Map<Traffic, Long> counts = new EnumMap<>(Traffic.class);
  private final List<String> violations = new ArrayList<>();
  private long lastPort;
  private long lastRegistration;
  private long lastDevice;

  private Wire(Shape shape) {
    this.shape = shape;
  }

  /** Makes a network that discovery can find. */
  public static Wire open(Shape shape) {
    Wire wire = new Wire(shape);
    OPEN.put(wire.transport(), wire);
    return wire;
  }

  static @Nullable Wire find(String transport) {
    return OPEN.get(transport);
  }

  /** The name of the transport. */
  public String transport() {
    return MemoryBackend.NAME + ":net" + number;
  }

  /** Its limits and habits. */
  public Shape shape() {
    return shape;
  }

  /** The device of this name, which is made on first use. */
  public Device device(String name) {
    return devices.computeIfAbsent(name, Device::new);
  }

  /** Breaks every connection between two devices. */
  public void cut(Device one, Device other) {
    one.cutFrom.add(other);
    other.cutFrom.add(one);
    for (Station station : stations.values()) {
      station.loseUnreachablePeers();
    }
  }

  /** Undoes a cut. */
  public void mend(Device one, Device other) {
    one.cutFrom.remove(other);
    other.cutFrom.remove(one);
  }

  /** Whether no port has anything to do. */
  public boolean isIdle() {
    return stations.values().stream().noneMatch(Station::hasWork);
  }

  /** How many such operations were taken. */
  public long count(Traffic kind) {
    return counts.getOrDefault(kind, 0L);
  }

  /** The breaches so far. */
  public List<String> violations() {
    return List.copyOf(violations);
  }

  /** Cuts every connection, and waits for the closed fabrics that kept theirs open for a peer. */
  public void endLingering() {
    synchronized (this) {
      devices.values().forEach(device -> device.cutFromAll = true);
      stations.values().forEach(Station::loseUnreachablePeers);
    }
    long start = System.nanoTime();
    while (isInUse() && System.nanoTime() - start < PATIENCE_NANOS) {
      LockSupport.parkNanos(NAP_NANOS);
    }
  }

  private synchronized boolean isInUse() {
    return openDomains > 0 && OPEN.containsKey(transport());
  }

  /** Withdraws the network from discovery; false if that was done before. */
  public boolean close() {
    if (OPEN.remove(transport()) == null) {
      return false;
    }
    if (openDomains > 0) {
      violate("the network was closed with " + openDomains + " fabrics open");
    }
    return true;
  }

  void violate(String what) {
    if (violations.size() < MAX_VIOLATIONS) {
      violations.add(what);
    }
  }

  void took(Traffic kind) {
    counts.merge(kind, 1L, Long::sum);
  }

  long nextPort() {
    return ++lastPort;
  }

  long nextRegistration() {
    return ++lastRegistration;
  }

  String nextDeviceName() {
    return "mem" + ++lastDevice;
  }
}
