package io.jfabric.ucx;

import io.jfabric.Option;
import io.jfabric.spi.Buffering;
import io.jfabric.spi.Gpu;
import io.jfabric.spi.Settings;
import io.jfabric.spi.Traits;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;

/** Everything in which we depart from UCX's defaults, or in which its versions differ. */
final class Quirks {
  /** A larger tagged message would go in fragments, and only a socket tells whose those are. */
  private static final int ONE_FRAGMENT = 8192;

  /**
   * With tcp's header it fits one segment on loopback, and one offloaded write on a NIC. It also
   * fits the read buffer of a peer with UCX's defaults, which is 64 KiB.
   */
  private static final int TCP_FRAGMENT = 65_400;

  /**
   * A sender takes its own value of these for the receiver's: the sizes of its buffers and of its
   * queue, and the form of its address. A variable may name the transport, a family of them, or
   * none.
   */
  private static final String TCP_SIZES = "UCX_(TCP_)?[RT]X_SEG_SIZE";

  private static final String SHM_SIZES =
      "UCX_((SYSV|POSIX|MM)_)?(SEG_SIZE|FIFO_SIZE|FIFO_ELEM_SIZE)";
  private static final String RDMA_SIZES = "UCX_((IB|RC|DC|UD)_((VERBS|MLX5)_)?)?SEG_SIZE";
  private static final String ADDRESS_FORM = "UCX_UNIFIED_MODE";

  private final Kind kind;
  private final int version;
  private final Map<String, String> environment;
  private final Settings options;
  private final Map<String, String> chosen = new LinkedHashMap<>();

  /** For a transport on a version of UCX. */
  Quirks(Kind kind, int version, Map<String, String> environment, Settings options) {
    this.kind = kind;
    this.version = version;
    this.environment = environment;
    this.options = options;
  }

  /** Older versions index their table of handlers with an id from the wire before checking it. */
  boolean trustsActiveIds() {
    return version < Library.version(1, 22);
  }

  /** The workarounds use what is internal to UCX, so any other version is left alone. */
  boolean isSourceKnown() {
    return version < Library.version(1, 24);
  }

  boolean usesSharedMemory() {
    return kind == Kind.SHM || (kind == Kind.RDMA && new RdmaLanes(options).includeSharedMemory());
  }

  /** Debian 12's build loses the operand of and, or and xor on shared memory. Others may. */
  boolean hasBitwiseAtomics() {
    return !usesSharedMemory();
  }

  /** The old protocols have put and get in 1.20, and not in 1.22. */
  boolean needsNewProtocols() {
    return version >= Library.version(1, 21);
  }

  /**
   * What two sides must have in common. Between 1.13 and 1.22, keys and shared memory fail. The
   * last number is the version of our own conventions, such as the names of writers on shared
   * memory.
   */
  String wireProtocol() {
    String release = (version >> 16) + "." + (version >> 8 & 0xff);
    return "ucp-" + release + "/" + kind.ucxName + "/2";
  }

  /** The settings that two sides must have in common, where they are not the defaults. */
  String tuning() {
    String network = kind == Kind.RDMA ? new RdmaLanes(options).networkTransports() : "rc";
    String mustAgree =
        ADDRESS_FORM
            + (kind == Kind.TCP ? "|" + TCP_SIZES : "")
            + (kind == Kind.RDMA ? "|" + RDMA_SIZES : "")
            + (usesSharedMemory() ? "|" + SHM_SIZES : "");
    return (network.equals("rc") ? "" : " " + Option.UCX_RDMA_TRANSPORTS + "=" + network)
        + Traits.tuning(environment, mustAgree);
  }

  /** Credits need the exact size above which a message waits at its sender, so we choose it. */
  static Buffering buffering(Kind kind) {
    return new Buffering(512, kind == Kind.TCP ? 64 << 10 : ONE_FRAGMENT, Long.MAX_VALUE);
  }

  /** The value of {@code UCX_TLS} for host memory. */
  String transports(boolean hasSystemV) {
    // One kind of segment only. Of two, one may go out of reach during the handshake, when its
    // process ends, and UCX then aborts with "endpoint reconfiguration not supported yet".
    // No cma, which reads a sender's buffer even after the sender has taken it back.
    String segments = hasSystemV ? "sysv" : "posix";
    return switch (kind) {
      case TCP -> kind.ucxName;
      case SHM -> segments;
      case RDMA ->
          new RdmaLanes(options).networkTransports() + (usesSharedMemory() ? "," + segments : "");
    };
  }

  /**
   * The most bytes in a fragment, or 0 to leave that to UCX. Whoever sets the size of tcp's buffers
   * gets UCX's own behaviour.
   */
  int maxFragment(Set<String> workarounds) {
    boolean usersChoice = environment.keySet().stream().anyMatch(name -> name.matches(TCP_SIZES));
    return workarounds.contains(Workarounds.SOCKETS) && !usersChoice ? TCP_FRAGMENT : 0;
  }

  /** The arguments of {@code ucp_config_modify}. */
  Map<String, String> settings(boolean softRoce, Set<String> workarounds) {
    chosen.clear();
    // Without it, peers name requests by raw pointers, and a late reply writes to a reused one.
    set("", "PROTO_INDIRECT_ID", "on");
    if (!needsNewProtocols()) {
      // The new protocols learnt only bit by bit to end a request whose connection breaks.
      set("", "PROTO_ENABLE", "n");
    }
    // The handshake starts with the endpoint, so that a disconnect can tell whether it is over.
    set("", "RESOLVE_REMOTE_EP_ID", "y");
    // An unreceived message of more than 1 KiB would take a buffer of the largest size.
    set("", "RX_MPOOL_SIZES", "64,256,1k,2k,4k,8k,16k,32k");
    set("", "RNDV_THRESH", String.valueOf(buffering(kind).eagerLimit() + 1));
    if (kind != Kind.TCP) {
      // Then tcp lists no interfaces. That takes quadratic time, and for ever from 256 on.
      set("TCP_", "AF_PRIO", "");
    }
    if (usesSharedMemory()) {
      // Shared memory is otherwise left out of endpoints that handle failed peers.
      set("", "MM_ERROR_HANDLING", "y");
      // Only the keepalive notices a dead process, and its default is 20 s.
      long interval = options.get(Option.LIVENESS_TIMEOUT).toMillis() / 4;
      set("", "KEEPALIVE_INTERVAL", interval + "ms");
    }
    switch (kind) {
      case TCP -> {
        // UCX would wait inside ucp_ep_create for a host that does not answer.
        set("TCP_", "CONN_NB", "y");
        // Such a put names no endpoint, so it would still land after its sender was severed.
        set("TCP_", "PUT_ENABLE", "n");
        if (maxFragment(workarounds) != 0) {
          // Error handling makes every large transfer a run of fragments, each with its system
          // calls.
          set("TCP_", "TX_SEG_SIZE", "64k");
          set("TCP_", "RX_SEG_SIZE", "256k");
        }
        // rdmacm comes first by default, and takes addresses that it cannot serve over tcp.
        set("", "SOCKADDR_TLS_PRIORITY", "tcp");
      }
      case SHM -> {}
      case RDMA -> {
        // Without its cache UCX reckons with a registration for each transfer, and copies instead.
        // Ours come registered, so they cost what a hit in that cache would.
        set("IB_", "MEM_REG_OVERHEAD", version < Library.version(1, 14) ? "180ns" : "50ns");
        set("IB_", "MEM_REG_GROWTH", "0ns");
        if (version < Library.version(1, 14) + 1) {
          // A put or get ignores our registration, and would make its own. Rendezvous does not.
          set("", "ZCOPY_THRESH", "inf");
        }
        if (version < Library.version(1, 14)) {
          // The keepalive's lane aborts when it is closed before the peer ever answered.
          set("", "KEEPALIVE_INTERVAL", "inf");
          if (chosen.containsKey("ZCOPY_THRESH") && Gpu.of(options) == null) {
            // A rendezvous that reads loses our registration too. One that writes keeps it.
            set("RC_", "MAX_GET_ZCOPY", "0");
          }
        }
        if (softRoce) {
          // The check reads a field that only Mellanox NICs fill, and drops every packet.
          set("", "UD_ETH_DGID_CHECK", "n");
          // Soft-RoCE takes the default, 7, as "for ever".
          set("", "RC_RETRY_COUNT", "6");
        }
      }
    }
    return new LinkedHashMap<>(chosen);
  }

  /** Sets a value, unless the user has. */
  private void set(String prefix, String name, String value) {
    if (!environment.containsKey("UCX_" + prefix + name)) {
      // Version 1.13 knows a transport's setting only without its prefix, and 1.22 only with it.
      chosen.put(name, value);
      chosen.put(prefix + name, value);
    }
  }
}
