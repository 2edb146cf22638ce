package io.jfabric.tests.harness;

import io.jfabric.Fabric;
import io.jfabric.Option;
import java.io.Serializable;
import java.util.HashMap;
import java.util.Map;

/** The options of a fabric, in a form that can go to another JVM. Immutable. */
public record Setup(Map<String, String> options) implements Serializable {
  /** The suite's options for a transport. */
  public static Setup of(String transport) {
    Setup setup =
        new Setup(Map.of())
            .with(Option.TRANSPORT, transport)
            .with(Option.WORKAROUNDS, Suite.wantsWorkarounds())
            .with(Option.TIMEOUT, Suite.patience())
            .with(Option.CONNECT_TIMEOUT, Suite.seconds(10))
            .with(Option.LIVENESS_TIMEOUT, Suite.seconds(10))
            // A graceful close waits for the peer's poll, which a test on one thread never makes.
            .with(Option.CLOSE_TIMEOUT, Suite.millis(50));
    return transport.endsWith(":shm") ? setup : setup.with(Option.DEVICE, Suite.device());
  }

  /** These options with one changed. */
  public <T> Setup with(Option<T> option, T value) {
    Map<String, String> changed = new HashMap<>(options);
    changed.put(option.name(), option.format(value));
    return new Setup(Map.copyOf(changed));
  }

  /** A builder with these options. */
  public Fabric.Builder builder() {
    Fabric.Builder builder = Fabric.builder();
    options.forEach(builder::set);
    return builder;
  }

  /** Opens a fabric, which the caller closes. */
  public Fabric open() {
    return builder().open();
  }
}
