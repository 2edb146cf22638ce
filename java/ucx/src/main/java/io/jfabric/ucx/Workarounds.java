package io.jfabric.ucx;

import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_workaround;

import io.jfabric.Capability;
import io.jfabric.Option;
import io.jfabric.Workaround;
import io.jfabric.spi.Settings;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Which groups of workarounds a transport needs, and gets. {@code workaround_groups.cpp} has what
 * is in them. Thread-safe.
 */
final class Workarounds {
  /** Only with this can tcp send less than its read buffer holds. */
  static final String SOCKETS = "sockets";

  /** Only with this can tcp be given a port, and be kept from listing every interface. */
  static final String BINDING = "binding";

  private static final String LISTENER = "listener";
  private static final String ATOMICS = "atomics";
  private static final Set<String> WARNED = ConcurrentHashMap.newKeySet();

  private final Kind kind;
  private final Quirks quirks;
  private final boolean wanted;

  Workarounds(Kind kind, Quirks quirks, Settings settings) {
    this.kind = kind;
    this.quirks = quirks;
    wanted = settings.get(Option.WORKAROUNDS);
  }

  /** Whether jfabric may rely on what is internal to UCX. */
  boolean areAllowed() {
    return wanted && quirks.isSourceKnown();
  }

  /** What {@link #install} would give. */
  List<Workaround> list() {
    return needed().stream().map(name -> prepare(name, false)).toList();
  }

  /** Installs what the transport needs, and gives the names of those that are active. */
  Set<String> install() {
    return install(needed());
  }

  /** On RDMA, only a native listener has sockets. */
  void installForListener() {
    if (kind == Kind.RDMA) {
      install(List.of(LISTENER));
    }
  }

  private Set<String> install(List<String> names) {
    List<Workaround> all = names.stream().map(name -> prepare(name, true)).toList();
    List<Workaround> off = all.stream().filter(each -> !each.isActive()).toList();
    if (wanted && !off.isEmpty()) {
      String warning =
          "%s runs without the workarounds %s, so UCX may abort the process or hang when a connection breaks. %s"
              .formatted(
                  kind.transport(),
                  off.stream().map(Workaround::name).toList(),
                  off.get(0).offReason());
      if (WARNED.add(warning)) {
        System.getLogger("io.jfabric").log(System.Logger.Level.WARNING, warning);
      }
    }
    return Set.copyOf(all.stream().filter(Workaround::isActive).map(Workaround::name).toList());
  }

  private List<String> needed() {
    // These bugs are in UCP, above every transport.
    List<String> names = new ArrayList<>(List.of("progress", "endpoints", "messages"));
    if (quirks.needsNewProtocols()) {
      names.add(ATOMICS);
    }
    if (kind == Kind.TCP) {
      names.addAll(List.of(SOCKETS, LISTENER, "tcp", BINDING));
    }
    if (quirks.usesSharedMemory()) {
      names.addAll(List.of("shm", "keys"));
    }
    return names;
  }

  private Workaround prepare(String name, boolean install) {
    String offReason;
    if (!wanted) {
      offReason = "The option workarounds is false. Set it to true.";
    } else if (!quirks.isSourceKnown()) {
      offReason = "jfabric does not know the source of this version of UCX. Use 1.13 to 1.22.";
    } else {
      offReason = Library.text("dlsym", (out, room) -> jf_ucx_workaround(name, install, out, room));
    }
    return new Workaround(
        name, offReason, name.equals(ATOMICS) ? Set.of(Capability.ATOMIC) : Set.of());
  }
}
