package io.jfabric.ofi;

import io.jfabric.FabricException;
import io.jfabric.MemoryType;
import io.jfabric.UnavailableException;
import io.jfabric.bindings.boot.SignalHandlers;
import io.jfabric.bindings.libfabric.datapath.OfiDatapath;
import io.jfabric.host.NativeHost;
import io.jfabric.internal.text.PortRange;
import io.jfabric.internal.text.Text;
import io.jfabric.internal.text.Units;
import io.jfabric.spi.Buffering;
import io.jfabric.spi.Domain;
import io.jfabric.spi.Gpu;
import io.jfabric.spi.Host;
import io.jfabric.spi.Offer;
import io.jfabric.spi.Port;
import io.jfabric.spi.Registration;
import io.jfabric.spi.RegistrationLimitException;
import io.jfabric.spi.Traits;
import java.net.InetAddress;
import java.util.Set;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** A provider on one device. Thread-safe; owns the native domain. */
final class OfiDomain implements Domain {
  /** FI_ENOSYS on the architectures that libfabric supports. */
  private static final int NOT_IMPLEMENTED = 38;

  private static final String READ_ONLY =
      "Older Linux kernels cannot pin a read-only mapping: map it writable, or use Fabric.map.";

  private final Host host = NativeHost.instance();
  private final Entry entry;
  private final int gpuNumber;
  private final Offer.Medium medium;
  private final PortRange ipPorts;
  private final String where;
  private final long handle;
  private final Traits traits;
  private final boolean libraryCaches;

  OfiDomain(Offer offer, Entry entry, @Nullable Gpu gpu, PortRange ipPorts) {
    this.entry = entry;
    gpuNumber = gpu == null ? 0 : gpu.number();
    this.ipPorts = ipPorts;
    medium = offer.medium();
    where = offer.transport() + " on " + Text.printable(offer.device());
    Set<Quirk> quirks = Quirk.of(entry.provider(), Library.version());
    // Two userfaultfds cannot watch one range.
    libraryCaches = quirks.contains(Quirk.NEEDS_LIBRARY_CACHE) && Quirk.libraryUsesUserfaultfd();
    int flags = Quirk.nativeFlags(quirks);
    long domain =
        keepingSignals(
            () ->
                OfiDatapath.jf_ofi_domain_open(
                    entry.provider(), entry.abilities(), entry.domain(), entry.ip(), flags));
    if (domain < 0) {
      throw unavailable("Cannot open " + where, domain);
    }
    handle = domain;
    traits = traitsOf(domain, entry, quirks);
    if (medium == Offer.Medium.RDMA) {
      // Devices are listed that cannot make an endpoint, and `auto` must learn that now.
      try {
        OfiDatapath.jf_ofi_port_close(openNativePort(1));
      } catch (UnavailableException failure) {
        OfiDatapath.jf_ofi_domain_close(domain);
        throw failure;
      }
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
  public boolean cachesRegistrations() {
    return libraryCaches;
  }

  @Override
  public Port openPort(String name, int slots) {
    return new OfiPort(
        host,
        openNativePort(slots),
        entry.provider() + " on " + entry.device(),
        medium == Offer.Medium.SHARED_MEMORY,
        OfiDatapath.jf_ofi_domain_virtual_addresses(handle));
  }

  @Override
  @SuppressWarnings("EnumOrdinal") // The native side knows the order.
  public Registration register(long address, long length, boolean writable, MemoryType type) {
    boolean onDevice = type != MemoryType.HOST;
    if (onDevice && !entry.can(OfiDatapath.JF_OFI_CAN_DEVICE_MEMORY)) {
      throw unsupported(type);
    }
    long memory =
        OfiDatapath.jf_ofi_memory_register(
            handle, address, length, writable, type.ordinal(), gpuNumber);
    if (memory >= 0) {
      return new OfiMemory(memory, address, length);
    }
    NativeError error = NativeError.of(memory);
    String what = "Cannot register " + Units.size(length) + " with " + where;
    switch (error.code()) {
      case NativeError.NO_MEMORY, NativeError.NO_SPACE ->
          throw new RegistrationLimitException(
              error.explain(what, lockedMemoryAdvice()), error.call(), error.code());
      default ->
          throw onDevice && error.code() == NOT_IMPLEMENTED
              ? unsupported(type)
              : error.failure(what, writable || medium != Offer.Medium.RDMA ? "" : READ_ONLY);
    }
  }

  @Override
  public void close() {
    OfiDatapath.jf_ofi_domain_close(handle);
  }

  private static Traits traitsOf(long domain, Entry entry, Set<Quirk> quirks) {
    String protocol =
        Library.text((out, capacity) -> OfiDatapath.jf_ofi_domain_protocol(domain, out, capacity))
            + (entry.ip().contains(":") ? "/ipv6" : "")
            + (quirks.contains(Quirk.CHANGES_LAYOUT) ? "/libfabric-" + Library.versionText() : "")
            + (quirks.contains(Quirk.OMITS_HEADER) ? "/libfabric-before-1.20" : "")
            + Traits.tuning(System.getenv(), Quirk.variablesThatMustAgree(entry.provider()));
    return new Traits(
        protocol,
        OfiDatapath.jf_ofi_domain_max_message(domain),
        OfiDatapath.jf_ofi_domain_tag_bits(domain),
        quirks.contains(Quirk.HANGS_ON_TRUNCATED_LISTS)
            ? 1
            : OfiDatapath.jf_ofi_domain_max_parts(domain),
        false,
        0,
        false,
        quirks.contains(Quirk.EMULATES_RMA),
        bufferingOf(quirks, OfiDatapath.jf_ofi_domain_max_message(domain)));
  }

  /** Both sides of a connection must get the same, since both count credits with it. */
  private static Buffering bufferingOf(Set<Quirk> quirks, long largestMessage) {
    if (quirks.contains(Quirk.BUFFERS_WHOLE_MESSAGES)) {
      return new Buffering(512, largestMessage, Long.MAX_VALUE);
    }
    if (quirks.contains(Quirk.HOLDS_FEW_MESSAGES)) {
      return new Buffering(512, 4096, 512 << 20);
    }
    if (quirks.contains(Quirk.TAKES_LARGE_BUFFERS)) {
      return new Buffering(33 << 10, Sysfs.hasYama() ? largestMessage : 0, Long.MAX_VALUE);
    }
    // One of rxm's buffers, which holds the payload too if that has at most 16 KiB.
    boolean holdsMore =
        quirks.contains(Quirk.EARLY_RENDEZVOUS) || quirks.contains(Quirk.HOLDS_MEDIUM_MESSAGES);
    int held = holdsMore ? OfiDatapath.JF_OFI_LONG_EAGER_BYTES : 0;
    return new Buffering(17 << 10, 16 << 10, held, Long.MAX_VALUE);
  }

  private long openNativePort(int slots) {
    InetAddress address = entry.address();
    long port =
        ipPorts.isAny() || address == null || medium != Offer.Medium.SOCKETS
            ? tryNativePort(slots, 0)
            : ipPorts.bind(
                address,
                true,
                free -> {
                  long result = tryNativePort(slots, free);
                  return result == -NativeError.ADDRESS_IN_USE ? null : result;
                });
    if (port < 0) {
      throw unavailable("Cannot make a worker for " + where, port);
    }
    return port;
  }

  /** The first of two steps. */
  long createNativePort(int slots, int ipPort) {
    return keepingSignals(() -> OfiDatapath.jf_ofi_port_create(handle, slots, ipPort));
  }

  private long tryNativePort(int slots, int ipPort) {
    long port = createNativePort(slots, ipPort);
    long result = port < 0 ? port : keepingSignals(() -> OfiDatapath.jf_ofi_port_enable(port));
    return result < 0 ? result : port;
  }

  @SuppressWarnings("try")
  private static long keepingSignals(LongSupplier call) {
    try (SignalHandlers saved = SignalHandlers.save()) {
      return call.getAsLong();
    }
  }

  private FabricException unavailable(String what, long result) {
    NativeError error = NativeError.of(result);
    String advice = "";
    if (error.code() == NativeError.TOO_MANY_FILES) {
      advice = "Raise the limit on open files with `ulimit -n`.";
    } else if (error.code() == NativeError.NO_SPACE && medium == Offer.Medium.SHARED_MEMORY) {
      advice =
          "Each worker needs 16 MiB in /dev/shm: enlarge that, in Docker with `--shm-size=1g`.";
    } else if (error.code() == NOT_IMPLEMENTED && error.call().endsWith("layout")) {
      advice =
          "Unset FI_HOOK if it is set. Otherwise use libfabric 1.17 to 2.6, or a ucx transport.";
    } else if (error.code() == NativeError.PROTOCOL && medium == Offer.Medium.SHARED_MEMORY) {
      advice = "This build of libfabric has unknown queues. Use one without debugging, or ucx:shm.";
    } else if (error.code() == NativeError.NO_MEMORY) {
      advice = lockedMemoryAdvice();
    }
    return error.unavailable(what, advice.isEmpty() ? "FI_LOG_LEVEL=warn tells more." : advice);
  }

  private String lockedMemoryAdvice() {
    long limit = host.lockedMemoryLimit();
    return medium != Offer.Medium.RDMA || limit == Long.MAX_VALUE
        ? ""
        : "The locked-memory limit is "
            + Units.size(limit)
            + ". Raise it with `ulimit -l unlimited`, or `--ulimit memlock=-1` in Docker.";
  }

  private UnsupportedOperationException unsupported(MemoryType type) {
    return new UnsupportedOperationException(
        ("Cannot register %s memory with %s. That takes ofi:verbs or ofi:efa, and a libfabric that"
                + " was built for such devices and finds one.")
            .formatted(type, where));
  }
}
