package io.jfabric.benchmarks.compare;

import io.jfabric.Fabric;
import io.jfabric.Transport;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The environment in which another program's library behaves as it does under jfabric. */
final class LibrarySettings {
  final List<Transport> transports = Fabric.transports();

  private final Map<String, String> setByJfabric = new TreeMap<>();

  /** Loads the libraries, and asks a child what jfabric has put into the native environment. */
  LibrarySettings() throws IOException {
    Process env = new ProcessBuilder("env").start();
    env.inputReader()
        .lines()
        .filter(line -> line.matches("(FI|UCX|IPATH)_\\w+=.*"))
        .map(line -> line.split("=", 2))
        .forEach(pair -> setByJfabric.put(pair[0], pair[1]));
  }

  /** Only the choice of transport and device. */
  Map<String, String> defaults(Workload workload) {
    if (!workload.isUcx()) {
      return Map.of();
    }
    return workload.isSharedMemory()
        ? Map.of("UCX_TLS", "sm")
        : Map.of("UCX_TLS", "tcp", "UCX_NET_DEVICES", "lo");
  }

  Map<String, String> likeJfabric(Workload workload) {
    Map<String, String> environment = new HashMap<>(defaults(workload));
    if (workload.isUcx()) {
      // Those that bear on speed, of what the backend's Quirks passes to ucp_config_modify.
      environment.put("UCX_PROTO_INDIRECT_ID", "on");
      if (workload.isSharedMemory()) {
        environment.put("UCX_TLS", "sysv");
        environment.put("UCX_MM_ERROR_HANDLING", "y");
        environment.put("UCX_RNDV_THRESH", "8193");
      } else {
        environment.put("UCX_RNDV_THRESH", "65537");
        environment.put("UCX_TCP_PUT_ENABLE", "n");
        // No variable limits fragments as jfabric does, so these may be as large as the buffer.
        environment.put("UCX_TCP_TX_SEG_SIZE", "64k");
        environment.put("UCX_TCP_RX_SEG_SIZE", "256k");
      }
      environment.put("UCX_WARN_UNUSED_ENV_VARS", "n");
    }
    environment.putAll(setByJfabric);
    return environment;
  }
}
