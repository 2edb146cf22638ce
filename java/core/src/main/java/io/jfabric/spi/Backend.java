package io.jfabric.spi;

import io.jfabric.Workaround;
import java.util.List;

/**
 * One native library, found with {@link java.util.ServiceLoader}. Constructing a backend loads no
 * native code. Thread-safe.
 */
public interface Backend {
  /** The part of a transport's name before the colon, such as {@code ofi}. */
  String name();

  /**
   * Lists transports and devices, those that are unavailable too, best first. A missing library is
   * an unavailable offer, not an exception.
   *
   * @param kind the part of the name after the colon, or empty for every well-known one
   */
  List<Offer> discover(String kind, Settings settings);

  /**
   * Lists the workarounds that an available offer needs, as {@link #open} would leave them. It
   * installs none. The offer already lacks the capabilities of those that are off.
   */
  default List<Workaround> workarounds(Offer offer, Settings settings) {
    return List.of();
  }

  /**
   * Opens an available offer. One on sockets binds exactly its first address, or is refused.
   *
   * @throws io.jfabric.FabricException if the library refuses
   */
  Domain open(Offer offer, Settings settings);
}
