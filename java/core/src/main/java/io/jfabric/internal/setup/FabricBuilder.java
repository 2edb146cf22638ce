package io.jfabric.internal.setup;

import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.Transport;
import io.jfabric.internal.worker.FabricImpl;
import io.jfabric.spi.Settings;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Collects options and opens a fabric. One thread uses it at a time. */
public final class FabricBuilder implements Fabric.Builder {
  private final Map<Option<?>, Object> chosen = new HashMap<>();
  private byte @Nullable [] key;

  @Override
  public Fabric.Builder transport(String name) {
    return set(Option.TRANSPORT, name);
  }

  @Override
  public Fabric.Builder device(String name) {
    return set(Option.DEVICE, name);
  }

  @Override
  public <T> Fabric.Builder set(Option<T> option, T value) {
    // Through text, so that a typed value meets the same bounds.
    chosen.put(option, option.parse(option.format(Objects.requireNonNull(value, "value"))));
    return this;
  }

  @Override
  public Fabric.Builder set(String name, String value) {
    Option<?> option = OptionValues.named(name);
    chosen.put(option, option.parse(Objects.requireNonNull(value, "value")));
    return this;
  }

  @Override
  public Fabric.Builder config(Path propertiesFile) {
    return set(Option.CONFIG, propertiesFile.toString());
  }

  @Override
  public Fabric.Builder key(byte[] sharedKey) {
    if (sharedKey.length == 0) {
      throw new IllegalArgumentException("The key is empty. Give it 16 or more random bytes.");
    }
    key = sharedKey.clone();
    return this;
  }

  @Override
  public <T> T option(Option<T> option) {
    return settings().get(Objects.requireNonNull(option, "option"));
  }

  @Override
  public List<Transport> transports() {
    return new Discovery(settings()).list();
  }

  @Override
  public Fabric open() {
    Settings settings = settings();
    byte[] sharedKey = key != null ? key : KeyFile.read(settings.get(Option.KEY_FILE));
    Discovery.Opened opened = new Discovery(settings).open();
    try {
      return new FabricImpl(opened.transport(), opened.domain(), settings, sharedKey);
    } catch (RuntimeException | Error failure) {
      opened.domain().close();
      throw failure;
    }
  }

  private Settings settings() {
    return new OptionValues(chosen, System.getProperties(), System.getenv());
  }
}
