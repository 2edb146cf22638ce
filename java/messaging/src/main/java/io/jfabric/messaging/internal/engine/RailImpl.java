package io.jfabric.messaging.internal.engine;

import io.jfabric.Fabric;
import io.jfabric.Transport;
import io.jfabric.messaging.Rail;
import io.jfabric.messaging.TrafficStats;
import io.jfabric.messaging.internal.rails.Device;
import io.jfabric.messaging.internal.rails.Sysfs;
import io.jfabric.messaging.internal.wire.MessengerAddress;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A rail: a fabric and its worker. */
final class RailImpl implements Rail {
  final int index;
  final Device device;
  final TrafficCounters counters = new TrafficCounters();
  private final Engine engine;
  private final Fabric fabric;
  private @Nullable RailWorker railWorker;
  private int lastTag;

  RailImpl(Engine engine, int index, Device device, Fabric fabric) {
    this.engine = engine;
    this.index = index;
    this.device = device;
    this.fabric = fabric;
  }

  RailWorker railWorker() {
    return Objects.requireNonNull(railWorker);
  }

  void open() {
    railWorker = new RailWorker(engine, this);
  }

  MessengerAddress.Entry entry() {
    return device.entry(railWorker().port());
  }

  /** A tag that no piece in flight has. */
  int nextTag() {
    lastTag = lastTag == Integer.MAX_VALUE ? 1 : lastTag + 1;
    return lastTag;
  }

  /** Whether pieces come as RDMA writes. A writer to shared memory could not be shut out. */
  boolean takesPuts() {
    Transport transport = device.transport();
    return switch (engine.limits.pieceMode) {
      case AUTO -> transport.isRdma();
      case PUT -> !transport.isSharedMemory();
      case SEND -> false;
    };
  }

  @Override
  public Fabric fabric() {
    return fabric;
  }

  @Override
  public String name() {
    return device.name();
  }

  @Override
  public String network() {
    return device.network();
  }

  @Override
  public long mbitPerSecond() {
    return device.mbitPerSecond();
  }

  @Override
  public Duration latency() {
    return Duration.ofNanos(device.latencyNanos());
  }

  @Override
  public TrafficStats stats() {
    engine.checkThread();
    return counters.snapshot();
  }

  @Override
  public Map<String, Long> deviceCounters() {
    return Sysfs.SYSTEM.counters(name());
  }

  @Override
  public String toString() {
    return device.transport().name() + " on " + name() + " (" + network() + ")";
  }
}
