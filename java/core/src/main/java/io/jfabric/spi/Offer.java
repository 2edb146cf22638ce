package io.jfabric.spi;

import io.jfabric.Capability;
import java.net.InetAddress;
import java.util.List;
import java.util.Set;

/**
 * A transport on one device, as discovery found it. Immutable.
 *
 * @param transport such as {@code ofi:tcp}
 * @param device such as {@code lo} or {@code mlx5_0}; empty if there is none
 * @param unavailable why it cannot be used, and the cure; empty if it can
 * @param library the library's version; empty if it did not load
 * @param libraryPath the file that was loaded; empty if unknown
 * @param capabilities what works in the installed version
 * @param medium what carries the data
 * @param rank where {@code auto} tries it, lowest first; {@link #NEVER_AUTOMATIC} for never
 * @param addresses the device's IP addresses, the one that the transport binds first
 * @param linkMbitPerSecond the link's speed, or 0 if the library does not know
 */
public record Offer(
    String transport,
    String device,
    String unavailable,
    String library,
    String libraryPath,
    Set<Capability> capabilities,
    Medium medium,
    int rank,
    List<InetAddress> addresses,
    long linkMbitPerSecond) {

  /** The rank of libfabric on RDMA hardware; UCX's is one more. */
  public static final int RANK_HARDWARE = 10;

  /** The rank of libfabric's tcp; UCX's is one more. */
  public static final int RANK_TCP = 20;

  /** The rank of libfabric's sockets provider. */
  public static final int RANK_LAST_RESORT = 30;

  /** The rank of a transport that is used only when it is named. */
  public static final int NEVER_AUTOMATIC = Integer.MAX_VALUE;

  /** What carries the data. */
  public enum Medium {
    RDMA,
    SOCKETS,
    SHARED_MEMORY
  }

  /** Copies the collections. */
  public Offer {
    capabilities = Set.copyOf(capabilities);
    addresses = List.copyOf(addresses);
  }

  /** The same offer, to be opened on the first of these addresses. */
  public Offer withAddresses(List<InetAddress> reordered) {
    return new Offer(
        transport,
        device,
        unavailable,
        library,
        libraryPath,
        capabilities,
        medium,
        rank,
        reordered,
        linkMbitPerSecond);
  }

  /** Whether it can be opened. */
  public boolean available() {
    return unavailable.isEmpty();
  }
}
