package io.jfabric.ucx;

import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_domain_close;
import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_domain_open;
import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_memory_address;
import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_memory_allocate;
import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_memory_close;
import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_memory_register;
import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_port_close;
import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_port_max_active_header;
import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_port_open;

import io.jfabric.FabricException;
import io.jfabric.MemoryType;
import io.jfabric.Option;
import io.jfabric.UnavailableException;
import io.jfabric.host.NativeHost;
import io.jfabric.internal.text.PortRange;
import io.jfabric.internal.text.Text;
import io.jfabric.internal.text.Units;
import io.jfabric.spi.Domain;
import io.jfabric.spi.Host;
import io.jfabric.spi.Offer;
import io.jfabric.spi.Port;
import io.jfabric.spi.Registration;
import io.jfabric.spi.RegistrationLimitException;
import io.jfabric.spi.Settings;
import io.jfabric.spi.Traits;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntToLongFunction;
import org.jspecify.annotations.Nullable;

/** A UCP context on one device. Thread-safe; owns the context. */
final class UcxDomain implements Domain {
  /** UCX has no limit of its own. */
  private static final int MAX_VECTOR_PARTS = 1024;

  /** With UCX's default queues, a connected worker on Soft-RoCE locks 56 MiB. */
  private static final long RDMA_WORKER_BYTES = 64 << 20;

  private final Host host = NativeHost.instance();
  private final Quirks quirks;
  private final Workarounds workarounds;
  private final GpuSupport gpu;
  private final Kind kind;
  private final String where;
  private final PortRange ports;
  private final @Nullable TcpBinding binding;
  private final long handshakeMillis;
  private final long livenessMillis;
  private final long handle;
  private final Traits traits;

  UcxDomain(Kind kind, Offer offer, Settings settings) {
    this.kind = kind;
    gpu = new GpuSupport(settings);
    String device = offer.device();
    ports = PortRange.parse(settings.get(Option.PORTS));
    where = kind.transport() + " on " + Text.printable(device);
    livenessMillis = Math.min(settings.get(Option.LIVENESS_TIMEOUT).toMillis(), Integer.MAX_VALUE);
    handshakeMillis = Math.min(settings.get(Option.CONNECT_TIMEOUT).toMillis(), Integer.MAX_VALUE);
    quirks = new Quirks(kind, Library.version(), System.getenv(), settings);
    workarounds = new Workarounds(kind, quirks, settings);
    List<String> devices =
        kind == Kind.RDMA
            ? new RdmaLanes(settings).ports(device, transport -> Devices.of("ib", transport))
            : List.of(device);
    Set<String> active = workarounds.install();
    binding =
        kind == Kind.TCP
            ? new TcpBinding(offer, ports, active.contains(Workarounds.BINDING))
            : null;
    handle =
        jf_ucx_domain_open(
            configuration(devices, active),
            kind == Kind.TCP ? device : "",
            quirks.maxFragment(active),
            gpu.cuda,
            workarounds.areAllowed());
    if (handle < 0) {
      throw unavailable("Cannot open " + where, "ucp_init", handle);
    }
    try {
      String wireProtocol =
          quirks.wireProtocol()
              + (binding != null && binding.isIpv6() ? "/ipv6" : "")
              + quirks.tuning()
              + gpu.tuning(kind);
      traits =
          new Traits(
              wireProtocol,
              Long.MAX_VALUE,
              -1L,
              MAX_VECTOR_PARTS,
              true,
              maxActiveHeader(),
              true,
              /* emulatesRma= */ kind == Kind.TCP,
              Quirks.buffering(kind));
    } catch (FabricException failure) {
      jf_ucx_domain_close(handle);
      throw failure;
    }
  }

  @Override
  public Host host() {
    return host;
  }

  @Override
  public Traits traits() {
    return traits;
  }

  @Override
  public Port openPort(String name, int slots) {
    long port = openWorker(name, slots, quirks.trustsActiveIds());
    try {
      return new UcxPort(host, port, kind, ports, workarounds, quirks.hasBitwiseAtomics());
    } catch (FabricException failure) {
      jf_ucx_port_close(port);
      throw failure;
    }
  }

  @Override
  @SuppressWarnings("EnumOrdinal") // domain.cpp has a table in the same order.
  public Registration register(long address, long length, boolean writable, MemoryType type) {
    if (type != MemoryType.HOST) {
      gpu.check(address, length);
    }
    long memory = jf_ucx_memory_register(handle, address, length, writable, type.ordinal());
    if (memory < 0) {
      throw refusal(length, writable, memory);
    }
    return new UcxMemory(memory, address, length, type);
  }

  @Override
  public @Nullable Registration allocateShared(long length) {
    long memory = kind == Kind.SHM ? jf_ucx_memory_allocate(handle, length) : -1;
    if (memory < 0) {
      return null;
    }
    long address = jf_ucx_memory_address(memory);
    // Out of shared memory, UCX silently falls back to private memory, which has no alias.
    long alias = address > 0 && address % host.pageSize() == 0 ? host.alias(address, length) : 0;
    if (alias == 0) {
      jf_ucx_memory_close(memory);
      return null;
    }
    host.unmap(alias, length);
    return new UcxMemory(memory, address, length, MemoryType.HOST);
  }

  @Override
  public void close() {
    jf_ucx_domain_close(handle);
  }

  private String configuration(List<String> devices, Set<String> active) {
    boolean softRoce = kind == Kind.RDMA && devices.stream().anyMatch(Devices::isSoftRoce);
    Map<String, String> values = quirks.settings(softRoce, active);
    String transports = quirks.transports(!Devices.of("sysv", "sysv").isEmpty());
    values.put("TLS", transports + gpu.transports);
    values.put("NET_DEVICES", kind == Kind.SHM ? "all" : String.join(",", devices));
    if (binding != null) {
      binding.configure(values);
    }
    StringBuilder lines = new StringBuilder();
    values.forEach((name, value) -> lines.append(name).append('=').append(value).append('\n'));
    return lines.toString();
  }

  /** Only a worker knows it. Making one also proves that the transport works. */
  private int maxActiveHeader() {
    long port = openWorker("probe", 1, false);
    int limit = jf_ucx_port_max_active_header(port);
    jf_ucx_port_close(port);
    if (limit < 0) {
      throw unavailable("Cannot open " + where, "ucp_worker_query", limit);
    }
    return limit;
  }

  private long openWorker(String name, int slots, boolean guardActiveIds) {
    if (kind == Kind.RDMA) {
      checkRoomForWorker();
    }
    IntToLongFunction opener =
        ipPort ->
            jf_ucx_port_open(
                handle, name, slots, ipPort, guardActiveIds, handshakeMillis, livenessMillis);
    long port = binding == null ? opener.applyAsLong(0) : binding.openWorker(opener);
    if (port < 0) {
      throw unavailable("Cannot make a worker for " + where, "ucp_worker_create", port);
    }
    return port;
  }

  /** UCX spins for ever inside {@code ucp_worker_create} if it cannot lock its receive buffers. */
  private void checkRoomForWorker() {
    long limit = host.lockedMemoryLimit();
    if (limit == Long.MAX_VALUE || limit - Devices.pinnedBytes() >= RDMA_WORKER_BYTES) {
      return;
    }
    // The limit does not bind every process, and only an attempt tells.
    long address = host.map(RDMA_WORKER_BYTES, false);
    try {
      register(address, RDMA_WORKER_BYTES, true, MemoryType.HOST).close();
    } catch (RegistrationLimitException refused) {
      throw new UnavailableException(
          "Cannot make a worker for %s, since each locks up to %s. %s"
              .formatted(where, Units.size(RDMA_WORKER_BYTES), lockedMemoryAdvice(limit)),
          refused.nativeCall(),
          refused.nativeCode(),
          refused);
    } finally {
      host.unmap(address, RDMA_WORKER_BYTES);
    }
  }

  private static String lockedMemoryAdvice(long limit) {
    return "The locked-memory limit is "
        + Units.size(limit)
        + ". Raise it with `ulimit -l unlimited`, or `--ulimit memlock=-1` in Docker.";
  }

  private FabricException refusal(long length, boolean writable, long result) {
    String call = "ucp_mem_map";
    String message =
        Library.explain("Cannot register " + Units.size(length) + " with " + where, call, result);
    int code = Library.code(result);
    if (kind == Kind.RDMA && !writable) {
      message +=
          " UCX may register read-only memory for writing, which the device refuses: map it"
              + " writable, or use Fabric.map.";
    }
    // Verbs' ENOMEM for the locked-memory limit comes through as an I/O error.
    long limit = host.lockedMemoryLimit();
    boolean limited = kind == Kind.RDMA && limit != Long.MAX_VALUE && code == Library.IO_ERROR;
    if (limited) {
      message += " " + lockedMemoryAdvice(limit);
    }
    return limited || code == Library.NO_MEMORY || code == Library.EXCEEDS_LIMIT
        ? new RegistrationLimitException(message, call, code)
        : new FabricException(message, call, code, null);
  }

  private static UnavailableException unavailable(String what, String call, long result) {
    return new UnavailableException(
        Library.explain(what, call, result), call, Library.code(result), null);
  }
}
