package io.jfabric.internal.config;

import io.jfabric.Option;
import io.jfabric.Transport;
import io.jfabric.internal.format.WorkerAddress;
import io.jfabric.internal.text.Text;
import io.jfabric.internal.text.Units;
import io.jfabric.spi.Settings;

/** One worker's identity, options and limits. Immutable. */
public final class WorkerConfig {
  public final String name;

  /** The name, safe to print. */
  public final String label;

  public final Transport transport;
  public final TransportLimits limits;
  public final WorkerAddress address;
  public final long timeoutNanos;
  public final long closeNanos;
  public final long livenessNanos;
  public final long slowNanos;
  private final Settings settings;

  public WorkerConfig(
      String name,
      Transport transport,
      TransportLimits limits,
      WorkerAddress address,
      Settings settings) {
    this.name = name;
    this.transport = transport;
    this.limits = limits;
    this.address = address;
    this.settings = settings;
    label = Text.quote(name);
    timeoutNanos = Units.nanos(option(Option.TIMEOUT));
    closeNanos = Units.nanos(option(Option.CLOSE_TIMEOUT));
    livenessNanos = Units.nanos(option(Option.LIVENESS_TIMEOUT));
    slowNanos = Units.nanos(option(Option.SLOW_OPERATION));
  }

  public <T> T option(Option<T> option) {
    return settings.get(option);
  }
}
