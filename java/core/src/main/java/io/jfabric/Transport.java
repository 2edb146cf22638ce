package io.jfabric;

import java.net.InetAddress;
import java.util.List;
import java.util.Set;

/** A way to reach peers through one device. Immutable; holds no native memory. */
public interface Transport {
  /** Such as {@code ofi:tcp}. */
  String name();

  /** Such as {@code eth0} or {@code mlx5_0}; empty if the transport has no device here. */
  String device();

  /** Whether it can be opened. */
  boolean isAvailable();

  /** Why it cannot be opened, and the cure; empty if it can. */
  String reason();

  /** Whether {@code auto} may choose it. */
  boolean isAutomatic();

  /** Whether it runs on an RDMA device. */
  boolean isRdma();

  /** Whether it reaches only processes on this host, through shared memory. */
  boolean isSharedMemory();

  /** The version of libfabric or UCX; empty if the library is missing. */
  String libraryVersion();

  /** The library file that was loaded; empty if that is not known. */
  String libraryPath();

  /** What it can do in the installed version. */
  Set<Capability> capabilities();

  /** The workarounds that it needs on the installed library, those that are off too. */
  default List<Workaround> workarounds() {
    return List.of();
  }

  /** The device's IP addresses, if it has any. */
  List<InetAddress> addresses();

  /** The link's speed; 0 if that is not known. */
  long linkMbitPerSecond();
}
