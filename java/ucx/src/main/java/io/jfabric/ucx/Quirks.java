package io.jfabric.ucx;

import io.jfabric.Option;
import io.jfabric.bindings.ucx.datapath.UcxDatapath;
import io.jfabric.spi.Buffering;
import io.jfabric.spi.Settings;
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

  private final int version;
  private final Set<String> environment;
  private final Map<String, String> chosen = new LinkedHashMap<>();

  /** For a version of UCX, and the names of the environment variables that are set. */
  Quirks(int version, Set<String> environment) {
    this.version = version;
    this.environment = environment;
  }

  /** Older versions index their table of handlers with an id from the wire before checking it. */
  boolean trustsActiveIds() {
    return version < Library.version(1, 22);
  }

  /**
   * Wraps the functions in which UCX aborts when a connection breaks; {@code workarounds.cpp} lists
   * them. They are internal to UCX, so a version whose source is unknown is left alone.
   *
   * @return whether all were wrapped
   */
  boolean installWorkarounds() {
    return version < Library.version(1, 24)
        && UcxDatapath.jf_ucx_install_workarounds()
        && (UcxDatapath.jf_ucx_install_protocol_workarounds() || !needsNewProtocols());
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
  String wireProtocol(Kind kind) {
    String release = (version >> 16) + "." + (version >> 8 & 0xff);
    return "ucp-" + release + "/" + kind.ucxName + "/2";
  }

  /** Credits need the exact size above which a message waits at its sender, so we choose it. */
  static Buffering buffering(Kind kind) {
    return new Buffering(512, kind == Kind.TCP ? 64 << 10 : ONE_FRAGMENT, Long.MAX_VALUE);
  }

  /** The value of {@code UCX_TLS} for host memory. */
  static String transports(Kind kind, boolean hasSystemV) {
    // One kind of segment only. Of two, one may go out of reach during the handshake, when its
    // process ends, and UCX then aborts with "endpoint reconfiguration not supported yet".
    // No cma, which reads a sender's buffer even after the sender has taken it back.
    return kind != Kind.SHM ? kind.ucxName : hasSystemV ? "sysv" : "posix";
  }

  /**
   * The most bytes in a fragment, or 0 to leave that to UCX. Whoever sets the size of tcp's buffers
   * gets UCX's own behaviour. Only the workarounds can send less than the read buffer holds.
   */
  int maxFragment(Kind kind) {
    boolean usersChoice =
        environment.stream().anyMatch(name -> name.matches("UCX_(TCP_)?[RT]X_SEG_SIZE"));
    return kind == Kind.TCP && !usersChoice && installWorkarounds() ? TCP_FRAGMENT : 0;
  }

  /** The arguments of {@code ucp_config_modify}. */
  Map<String, String> settings(Kind kind, boolean softRoce, Settings options) {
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
    switch (kind) {
      case TCP -> {
        // UCX would wait inside ucp_ep_create for a host that does not answer.
        set("TCP_", "CONN_NB", "y");
        // Such a put names no endpoint, so it would still land after its sender was severed.
        set("TCP_", "PUT_ENABLE", "n");
        if (maxFragment(kind) != 0) {
          // Error handling makes every large transfer a run of fragments, each with its system
          // calls.
          set("TCP_", "TX_SEG_SIZE", "64k");
          set("TCP_", "RX_SEG_SIZE", "256k");
        }
        // rdmacm comes first by default, and takes addresses that it cannot serve over tcp.
        set("", "SOCKADDR_TLS_PRIORITY", "tcp");
      }
      case SHM -> {
        // Shared memory is otherwise left out of endpoints that handle failed peers.
        set("", "MM_ERROR_HANDLING", "y");
        // Only the keepalive notices a dead process, and its default is 20 s.
        long interval = options.get(Option.LIVENESS_TIMEOUT).toMillis() / 4;
        set("", "KEEPALIVE_INTERVAL", interval + "ms");
      }
      case RDMA -> {
        if (version < Library.version(1, 14)) {
          // The keepalive's lane aborts when it is closed before the peer ever answered.
          set("", "KEEPALIVE_INTERVAL", "inf");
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
    if (!environment.contains("UCX_" + prefix + name)) {
      // Version 1.13 knows a transport's setting only without its prefix, and 1.22 only with it.
      chosen.put(name, value);
      chosen.put(prefix + name, value);
    }
  }
}
