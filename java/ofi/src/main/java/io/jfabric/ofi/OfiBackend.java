package io.jfabric.ofi;

import io.jfabric.Capability;
import io.jfabric.Option;
import io.jfabric.UnavailableException;
import io.jfabric.Workaround;
import io.jfabric.bindings.libfabric.datapath.OfiDatapath;
import io.jfabric.internal.text.PortRange;
import io.jfabric.internal.text.Text;
import io.jfabric.spi.Backend;
import io.jfabric.spi.Domain;
import io.jfabric.spi.Gpu;
import io.jfabric.spi.Offer;
import io.jfabric.spi.Settings;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Finds and opens libfabric's providers. Thread-safe; owns no native memory. */
public final class OfiBackend implements Backend {
  private static final String PREFIX = "ofi:";

  /** For {@link java.util.ServiceLoader}. */
  public OfiBackend() {}

  @Override
  public String name() {
    return "ofi";
  }

  @Override
  public List<Offer> discover(String kind, Settings settings) {
    List<Offer> offers = new ArrayList<>();
    for (Provider provider : kind.isEmpty() ? Provider.WELL_KNOWN : List.of(Provider.named(kind))) {
      offers.addAll(offers(provider, settings));
    }
    return offers;
  }

  @Override
  public List<Workaround> workarounds(Offer offer, Settings settings) {
    return redirections(offer).stream().map(group -> group.describe(settings)).toList();
  }

  @Override
  public Domain open(Offer offer, Settings settings) {
    if (!offer.available()) {
      throw new UnavailableException(offer.unavailable());
    }
    Provider provider = Provider.named(offer.transport().substring(PREFIX.length()));
    InetAddress address = offer.addresses().isEmpty() ? null : offer.addresses().get(0);
    Optional<Entry> entry =
        devices(provider, settings).getOrDefault(offer.device(), List.of()).stream()
            .filter(each -> Objects.equals(each.address(), address))
            .findFirst();
    if (entry.isEmpty()) {
      throw new UnavailableException(
          "Cannot open %s: libfabric no longer finds the device %s."
              .formatted(provider.transport(), Text.quote(offer.device())));
    }
    redirections(offer).forEach(group -> group.install(settings));
    return new OfiDomain(
        offer, entry.get(), Gpu.of(settings), PortRange.parse(settings.get(Option.PORTS)));
  }

  private static List<Redirections> redirections(Offer offer) {
    return Redirections.of(offer.transport().substring(PREFIX.length()));
  }

  private static List<Offer> offers(Provider provider, Settings settings) {
    if (!Library.unavailable().isEmpty()) {
      return List.of(unavailable(provider, Library.unavailable(), "", ""));
    }
    if (provider.transport().equals("ofi:shm") && !Quirk.knowsSharedMemoryOf(Library.version())) {
      String why =
          ("On libfabric %s a peer that goes can leave wrong bytes or stop the others, and jfabric"
                  + " prevents that only on 1.17 and 2.6. Use one of those, or ucx:shm.")
              .formatted(Library.versionText());
      return List.of(unavailable(provider, why, Library.versionText(), Library.path()));
    }
    if (Redirections.of(provider.query()).contains(Redirections.SHM)) {
      String off = Redirections.SHM.offReason(settings);
      if (!off.isEmpty()) {
        String why =
            "Without the workaround shm, a peer that goes can leave wrong bytes or stop the others. "
                + off;
        return List.of(unavailable(provider, why, Library.versionText(), Library.path()));
      }
    }
    String reason;
    try {
      List<Offer> offers =
          devices(provider, settings).values().stream()
              .map(entries -> offer(provider.on(entries.get(0).device()), entries))
              .sorted(
                  Comparator.comparing(OfiBackend::isLoopback)
                      .thenComparing(Comparator.comparingLong(Offer::linkMbitPerSecond).reversed()))
              .toList();
      if (!offers.isEmpty()) {
        return offers;
      }
      reason = provider.whyAbsent();
    } catch (UnavailableException refused) {
      reason = String.valueOf(refused.getMessage());
    }
    return List.of(unavailable(provider, reason, Library.versionText(), Library.path()));
  }

  /** The entries of each device, the one to open first. */
  private static Map<String, List<Entry>> devices(Provider provider, Settings settings) {
    InetAddress wanted = Entry.parseIp(settings.get(Option.DEVICE));
    Map<String, List<Entry>> devices = new LinkedHashMap<>();
    for (Entry entry : entries(provider, Gpu.of(settings))) {
      List<Entry> entries = devices.computeIfAbsent(entry.device(), name -> new ArrayList<>());
      // For sockets, libfabric lists an interface's primary IPv4 address last.
      boolean reversed = provider.medium() == Offer.Medium.SOCKETS && !entry.ip().contains(":");
      entries.add(reversed ? 0 : entries.size(), entry);
    }
    for (List<Entry> entries : devices.values()) {
      entries.sort(Comparator.comparingInt(entry -> entry.preference(wanted)));
    }
    return devices;
  }

  /** With FI_HMEM, rxm makes a CUDA context, so only those who name a GPU ask for it. */
  private static List<Entry> entries(Provider provider, @Nullable Gpu gpu) {
    // The workarounds for the software providers copy with the CPU.
    boolean able = gpu == null || provider.medium() == Offer.Medium.RDMA;
    List<Entry> entries = able ? provider.entries(gpu != null) : List.of();
    if (gpu != null && entries.isEmpty() && !provider.entries(false).isEmpty()) {
      throw new UnavailableException(
          ("It cannot carry the memory of the GPU %s: that takes an RDMA provider that offers"
                  + " FI_HMEM. Use one, or a ucx transport, or set the option gpu to off.")
              .formatted(gpu));
    }
    return entries;
  }

  private static Offer offer(Provider provider, List<Entry> entries) {
    Entry first = entries.get(0);
    String unfit = Quirk.whyUnfit(first.provider(), System::getenv);
    if (!unfit.isEmpty()) {
      throw new UnavailableException(unfit);
    }
    // libfabric 1.x reports 0 for InfiniBand's HDR and NDR.
    long reported = first.bitsPerSecond() / 1_000_000;
    return new Offer(
        provider.transport(),
        first.device(),
        "",
        Library.versionText(),
        Library.path(),
        capabilities(first),
        provider.medium(),
        provider.rank(),
        entries.stream().map(Entry::address).filter(Objects::nonNull).distinct().toList(),
        reported > 0 ? reported : Sysfs.mbitPerSecond(first.device()));
  }

  private static Set<Capability> capabilities(Entry entry) {
    Set<Quirk> quirks = Quirk.of(entry.provider(), Library.version());
    Set<Capability> capabilities = EnumSet.of(Capability.TAG);
    if (!quirks.contains(Quirk.IGNORES_MASKS)) {
      capabilities.add(Capability.TAG_MASK);
    }
    if (!quirks.contains(Quirk.CANNOT_PEEK)) {
      capabilities.add(Capability.PROBE);
    }
    if (entry.can(OfiDatapath.JF_OFI_CAN_RMA)) {
      // Large active messages, and so streams, are fetched with a get.
      capabilities.addAll(List.of(Capability.RMA, Capability.AM, Capability.STREAM));
    }
    if (entry.can(OfiDatapath.JF_OFI_CAN_ATOMIC)) {
      capabilities.add(Capability.ATOMIC);
    }
    return capabilities;
  }

  private static boolean isLoopback(Offer offer) {
    return offer.addresses().stream().anyMatch(InetAddress::isLoopbackAddress);
  }

  private static Offer unavailable(Provider provider, String reason, String version, String path) {
    return new Offer(
        provider.transport(),
        "",
        reason,
        version,
        path,
        Set.of(),
        provider.medium(),
        provider.rank(),
        List.of(),
        0);
  }
}
