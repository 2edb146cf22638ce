package io.jfabric.spi;

import io.jfabric.MemoryType;
import io.jfabric.Option;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * The value of {@link Option#GPU}. Immutable.
 *
 * @param type the kind of its memory
 * @param number its number among those that the process sees
 */
public record Gpu(MemoryType type, int number) {
  /** The GPU whose memory a fabric takes, or null. */
  public static @Nullable Gpu of(Settings settings) {
    String[] parts = settings.get(Option.GPU).toUpperCase(Locale.ROOT).split(":", -1);
    return parts.length < 2
        ? null
        : new Gpu(MemoryType.valueOf(parts[0]), Integer.parseInt(parts[1]));
  }

  /** As the option spells it. */
  @Override
  public String toString() {
    return type.name().toLowerCase(Locale.ROOT) + ":" + number;
  }
}
