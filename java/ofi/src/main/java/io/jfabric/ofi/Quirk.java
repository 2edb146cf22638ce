package io.jfabric.ofi;

import io.jfabric.bindings.boot.Boot;
import io.jfabric.bindings.libfabric.datapath.OfiDatapath;
import io.jfabric.internal.text.Text;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Everything in which we depart from libfabric's defaults, or in which its providers differ. An
 * entry without a range of versions was found in 1.17 or 2.6, and is applied to all.
 */
enum Quirk {
  /**
   * Truncation breaks every software provider: shm spins for ever and sockets reads the rest as the
   * next header (1.17 and 2.6), and tcp drops the connection (1.17). So each receive ends in an
   * area that takes the rest.
   */
  BREAKS_ON_TRUNCATION(OfiDatapath.JF_OFI_OVERFLOW_AREA, "tcp", "net", "sockets", "shm"),

  /**
   * Endpoints of a domain share one progress engine and its lock, and sockets never frees the
   * entries of a closed one. Registering is cheap there, so each worker gets its own domain.
   */
  SHARES_PROGRESS(OfiDatapath.JF_OFI_DOMAIN_PER_PORT, "tcp", "net", "sockets"),

  /**
   * Each call takes a lock of the domain: on verbs from 1.19, on efa even an empty poll. So each
   * worker after the first gets its own domain, and all memory is registered there too.
   */
  LOCKS_THE_DOMAIN(
      OfiDatapath.JF_OFI_DOMAIN_PER_PORT | OfiDatapath.JF_OFI_KEEP_FIRST_DOMAIN, "verbs", "efa"),

  /** A poll reads the domain's table of keys without a lock, while another thread may register. */
  IS_NOT_THREAD_SAFE(
      OfiDatapath.JF_OFI_DOMAIN_PER_PORT | OfiDatapath.JF_OFI_LOCK_REGISTRATIONS, "opx"),

  /** fi_fabric takes SIGSEGV, SIGBUS, SIGINT, SIGTERM and SIGABRT. */
  TAKES_SIGNALS(OfiDatapath.JF_OFI_NO_SIGNAL_HANDLERS, "opx"),

  /** An error without an operation, such as a reply to a dead peer, needs an event queue. */
  ABORTS_WITHOUT_EVENT_QUEUE(OfiDatapath.JF_OFI_EVENT_QUEUE, "efa"),

  /** fi_close waits without a deadline for a peer that lives and does not poll. */
  BLOCKS_IN_CLOSE(OfiDatapath.JF_OFI_CLOSE_ON_A_THREAD, "efa"),

  /**
   * Removing an address drops that peer's unreceived messages, and restarts the numbering of
   * messages on this side alone. So none is removed.
   */
  FORGETS_WITH_THE_ADDRESS(OfiDatapath.JF_OFI_KEEP_ADDRESSES, "efa"),

  /** A bad key is FI_EINVAL; only the provider's own code tells it from other mistakes. */
  HIDES_BAD_KEYS(OfiDatapath.JF_OFI_EFA_STATUS, "efa"),

  /** Descriptors are ignored, so each message is mapped anew unless the library's cache is on. */
  NEEDS_LIBRARY_CACHE(0, "cxi"),

  /** The receiver holds an unreceived message of up to 64 KiB whole. */
  HOLDS_MEDIUM_MESSAGES(0, "efa", "opx", "psm3"),

  /**
   * Closing a connection in the middle of a read frees that read twice, and rxm then follows a null
   * pointer. A connection that fails is cleaned up correctly, so each is made to fail first.
   */
  CRASHES_ON_CLOSE(OfiDatapath.JF_OFI_FAIL_CONNECTIONS_FIRST, before(1, 18), "tcp", "net"),

  /** Each completion writes to a socket pair, and the next poll reads it back: 2.5 µs a message. */
  SIGNALS_EACH_COMPLETION(OfiDatapath.JF_OFI_MUTE_SIGNAL, before(1, 18), "tcp"),

  /**
   * rxm's rendezvous starts at 16 KiB, and takes three trips where a socket takes one (1.17 to
   * 2.6). So jfabric's workers send each other longer messages at once, and the receiver holds
   * those.
   */
  EARLY_RENDEZVOUS(0, "tcp", "net"),

  /** Each put and get is a message and a system call, so the short ranges of a list are packed. */
  EMULATES_RMA(0, "tcp", "net", "sockets"),

  /** There is no rendezvous: the receiver holds an unreceived message of any size. */
  BUFFERS_WHOLE_MESSAGES(0, "sockets"),

  /** Its table has room for 1,024 unreceived messages, so jfabric moves them out, up to 1 GiB. */
  HOLDS_FEW_MESSAGES(0, before(1, 19), "shm"),

  /** An unreceived message takes 32 KiB, and without cross-memory attach its whole size. */
  TAKES_LARGE_BUFFERS(0, since(1, 19), "shm"),

  /** An injected message leaves only at a later poll, which its finished sender need not make. */
  DEFERS_INJECTION(OfiDatapath.JF_OFI_NO_INJECT, "sockets"),

  /** Nothing makes the queue's descriptor readable unless somebody polls. */
  CANNOT_WAKE(OfiDatapath.JF_OFI_NO_DESCRIPTOR, "sockets", "shm", "opx", "psm3"),

  /** The same, until its queues got a descriptor. */
  CANNOT_WAKE_YET(OfiDatapath.JF_OFI_NO_DESCRIPTOR, before(2, 5), "efa"),

  /** The queues are software, and by default shorter than a worker's table of operations. */
  SHORT_QUEUES(OfiDatapath.JF_OFI_GROW_QUEUES, "ofi_rxm"),

  /**
   * A transfer whose connection ends never completes, or leaks, and an unreceived large message is
   * read from the wrong peer (1.17 to 2.6). So rxm's calls to the provider below it are hooked.
   */
  STRANDS_TRANSFERS(OfiDatapath.JF_OFI_HOOK_RXM, "ofi_rxm"),

  /** Closing a connection drops what has arrived on it. Shutting its socket down does not. */
  DROPS_UNREAD_DATA(OfiDatapath.JF_OFI_CUT_SOCKETS, "tcp", "net"),

  /**
   * No call ends a connection, a broken one is made again without a word, and half a message stays
   * for ever (1.17 to 2.6). So the provider's table of connections is read directly.
   */
  HIDES_CONNECTIONS(OfiDatapath.JF_OFI_WATCH_CONNECTION_TABLE, "sockets"),

  /**
   * Nothing is taken back when a peer goes: not its file, its address, its locks, or operations in
   * either direction (1.17 and 2.6). The workaround edits the provider's own queues.
   */
  NEGLECTS_LOST_PEERS(OfiDatapath.JF_OFI_SEGMENTS, "shm"),

  /** Tagged receives could take all slots, and leave none for those of active messages. */
  SHARES_RECEIVE_SLOTS(OfiDatapath.JF_OFI_SHARED_RECEIVE_SLOTS, before(1, 19), "shm"),

  /** The same for hardware, where the receive queue has one size for both kinds. */
  HAS_ONE_RECEIVE_QUEUE(OfiDatapath.JF_OFI_SHARED_RECEIVE_SLOTS, "efa"),

  /** A dead peer shows as FI_EIO, and a refused connection as FI_ENOENT. */
  HIDES_LOSS(OfiDatapath.JF_OFI_IO_ERROR_IS_LOSS, "sockets", "shm"),

  /** Every failure is FI_EIO; only the provider's own code tells a bad key from a dead peer. */
  HIDES_STATUS(OfiDatapath.JF_OFI_VERBS_STATUS, "verbs"),

  /** A waiting message is matched with the mask of an earlier receive, not of this one. */
  IGNORES_MASKS(0, before(1, 19), "shm"),

  /** FI_PEEK posts a real receive. */
  CANNOT_PEEK(0, before(1, 19), "shm"),

  /** Each version has its own layout in shared memory, and does not look at the peer's. */
  CHANGES_LAYOUT(0, "shm"),

  /** Tagged messages travel without rxm's header, which later versions expect. */
  OMITS_HEADER(0, before(1, 20), "tcp"),

  /** A receive that ends before a gathered message's last part waits for that part for ever. */
  HANGS_ON_TRUNCATED_LISTS(0, "verbs");

  /** How libfabric spells a switch. */
  private static final String ON = "(?i)1|true|yes|on";

  private static final String OFF = "(?i)0|false|no|off";

  /** What the hooks of {@link #STRANDS_TRANSFERS} rely on. */
  private static final List<Map.Entry<String, Boolean>> RXM_SWITCHES =
      List.of(
          Map.entry("FI_OFI_RXM_USE_SRX", true),
          Map.entry("FI_OFI_RXM_USE_RNDV_WRITE", false),
          Map.entry("FI_OFI_RXM_DATA_AUTO_PROGRESS", false));

  private static final String MONITOR = "FI_MR_CACHE_MONITOR";

  private final int nativeFlag;

  @SuppressWarnings("ImmutableEnumChecker") // A record of two numbers.
  private final Versions versions;

  private final String providers;

  Quirk(int nativeFlag, String... providers) {
    this(nativeFlag, since(0, 0), providers);
  }

  Quirk(int nativeFlag, Versions versions, String... providers) {
    this.nativeFlag = nativeFlag;
    this.versions = versions;
    this.providers = String.join(";", providers);
  }

  /** The quirks of a provider, such as {@code tcp;ofi_rxm}, in a version of the library. */
  static Set<Quirk> of(String provider, int version) {
    Set<Quirk> quirks = EnumSet.noneOf(Quirk.class);
    for (Quirk quirk : values()) {
      if (quirk.versions.include(version)
          && layers(provider).stream().anyMatch(layers(quirk.providers)::contains)) {
        quirks.add(quirk);
      }
    }
    return quirks;
  }

  /** Whether the workaround for {@link #NEGLECTS_LOST_PEERS} knows this version's queues. */
  static boolean knowsSharedMemoryOf(int version) {
    return version == Library.version(1, 17) || version == Library.version(2, 6);
  }

  static int nativeFlags(Set<Quirk> quirks) {
    return quirks.stream().mapToInt(quirk -> quirk.nativeFlag).reduce(0, (a, b) -> a | b);
  }

  /** Why a provider cannot keep jfabric's rules under these settings; empty if it can. */
  static String whyUnfit(String provider, Function<String, @Nullable String> environment) {
    if (layers(provider).contains("ofi_rxd")) {
      return "libfabric offers this as "
          + provider
          + ", and rxd cannot cut off a lost peer: its late write would land in memory that is in"
          + " use again, and half a message would hold a receive for ever. Use ofi:tcp.";
    }
    if (!layers(provider).contains("ofi_rxm")) {
      return "";
    }
    for (Map.Entry<String, Boolean> needed : RXM_SWITCHES) {
      String value = environment.apply(needed.getKey());
      if (value != null && value.matches(needed.getValue() ? OFF : ON)) {
        return "%s is %s, with which rxm cannot free what a lost peer held. Unset it."
            .formatted(needed.getKey(), Text.quote(value));
      }
    }
    return "";
  }

  /** A pattern for the variables whose value a sender takes for its receiver's. */
  static String variablesThatMustAgree(String provider) {
    return layers(provider).contains("ofi_rxm")
        ? "FI_OFI_RXM_(BUFFER_SIZE|EAGER_LIMIT|ENABLE_DYN_RBUF|ENABLE_PASSTHRU)"
        : "";
  }

  /** Whether the library's registration cache watches memory with userfaultfd. */
  static boolean libraryUsesUserfaultfd() {
    String given = System.getenv(MONITOR);
    return (given == null ? Sysfs.monitorForCxi() : given).matches("userfaultfd|uffd");
  }

  /** Changes the library's defaults, except where the user has. Comes before it is loaded. */
  static void setEnvironment() {
    String monitor = Sysfs.monitorForCxi();
    if (!monitor.isEmpty()) {
      // For NEEDS_LIBRARY_CACHE, with that provider's own size. These patch no allocator.
      Boot.setEnvIfUnset(MONITOR, monitor);
      Boot.setEnvIfUnset("FI_MR_CACHE_MAX_COUNT", "4096");
    }
    // With matching in hardware alone, cxi aborts when unreceived messages fill the adapter's list.
    Boot.setEnvIfUnset("FI_CXI_RX_MATCH_MODE", "hybrid");
    // The segments of a truncated message would match later receives.
    Boot.setEnvIfUnset("FI_OFI_RXM_SAR_LIMIT", "0");
    // Without a shared receive queue, a waiting message keeps a pointer to its closed connection.
    Boot.setEnvIfUnset("FI_OFI_RXM_USE_SRX", "1");
    if (!Sysfs.hasHardwareRdmaDevice()) {
      // The default posts 68 MiB for each worker. An adapter needs them: its shared receive queue
      // has no credits, and a sender that finds it empty pauses for 0.64 ms.
      Boot.setEnvIfUnset("FI_OFI_RXM_MSG_RX_SIZE", "512");
    }
    // A new connection would wait up to 10 ms to be noticed.
    Boot.setEnvIfUnset("FI_OFI_RXM_CM_PROGRESS_INTERVAL", "1000");
    // sockets connects inside the first send, by default for five times 15 s.
    Boot.setEnvIfUnset("FI_SOCKETS_CONN_TIMEOUT", "2000");
    Boot.setEnvIfUnset("FI_SOCKETS_MAX_CONN_RETRY", "1");
    // A full table of connections moves under its users, or gives a dead peer's place to the next.
    Boot.setEnvIfUnset("FI_SOCKETS_DEF_CONN_MAP_SZ", "524288");
    // Within a host efa would use shm, whose workarounds do not reach it there: it takes SIGSEGV,
    // for one.
    Boot.setEnvIfUnset("FI_EFA_ENABLE_SHM_TRANSFER", "0");
    if (Sysfs.restrictsCrossMemoryCopies()) {
      // shm tries one copy with its first peer, and believes the answer for all, in both
      // directions.
      Boot.setEnvIfUnset("FI_SHM_DISABLE_CMA", "1");
    }
    if (Sysfs.hasSoftwareRdmaDevice()) {
      // rxm sizes its completion queue by this, and the default is beyond Soft-RoCE's limit.
      Boot.setEnvIfUnset("FI_UNIVERSE_SIZE", "64");
    }
  }

  private static Versions before(int major, int minor) {
    return new Versions(0, Library.version(major, minor));
  }

  private static Versions since(int major, int minor) {
    return new Versions(Library.version(major, minor), Integer.MAX_VALUE);
  }

  private static List<String> layers(String names) {
    return List.of(names.split(";", -1));
  }

  private record Versions(int first, int fixed) {
    boolean include(int version) {
      return first <= version && version < fixed;
    }
  }
}
