package io.jfabric.internal.setup;

import io.jfabric.FabricException;
import io.jfabric.Option;
import io.jfabric.Transport;
import io.jfabric.UnavailableException;
import io.jfabric.internal.support.HostNetwork;
import io.jfabric.internal.support.HostNetwork.Reach;
import io.jfabric.internal.text.Text;
import io.jfabric.spi.Backend;
import io.jfabric.spi.Domain;
import io.jfabric.spi.Offer;
import io.jfabric.spi.Settings;
import java.lang.System.Logger.Level;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.ServiceLoader;
import java.util.StringJoiner;
import java.util.stream.Collectors;

/** Finds transports, and opens the best of those that the options allow. One thread uses it. */
final class Discovery {
  private static final String AUTO = "auto";
  private static final List<String> WELL_KNOWN =
      List.of(
          AUTO,
          "ofi",
          "ucx",
          "ofi:verbs",
          "ofi:efa",
          "ofi:cxi",
          "ofi:opx",
          "ofi:psm3",
          "ofi:tcp",
          "ofi:sockets",
          "ofi:shm",
          "ucx:rdma",
          "ucx:tcp",
          "ucx:shm");

  private final Settings settings;
  private final List<Backend> backends = new ArrayList<>();
  private final String wanted;
  private final String library;
  private final String kind;
  private final HostNetwork network = new HostNetwork(Path.of("/"));

  record Opened(Transport transport, Domain domain) {}

  Discovery(Settings settings) {
    this.settings = settings;
    ServiceLoader.load(Backend.class, Backend.class.getClassLoader()).forEach(backends::add);
    String typed = settings.get(Option.TRANSPORT);
    wanted = typed.isEmpty() ? AUTO : typed;
    int colon = wanted.indexOf(':');
    library = colon < 0 ? wanted : wanted.substring(0, colon);
    kind = colon < 0 ? "" : wanted.substring(colon + 1);
  }

  List<Transport> list() {
    List<Candidate> all = new ArrayList<>();
    for (Backend backend : backends) {
      List<Candidate> found = discover(backend, "");
      all.addAll(found);
      if (backend.name().equals(library)
          && !kind.isEmpty()
          && found.stream().noneMatch(one -> one.offer().transport().equals(wanted))) {
        all.addAll(discover(backend, kind));
      }
    }
    all.sort(
        Comparator.comparing((Candidate one) -> !one.offer().available())
            .thenComparing(Candidate.BEST_FIRST));
    return all.stream().<Transport>map(Candidate::transport).toList();
  }

  Opened open() {
    DeviceOption device = new DeviceOption(settings.get(Option.DEVICE), network);
    Map<String, String> obstacles = new LinkedHashMap<>();
    Map<String, List<String>> otherDevices = new LinkedHashMap<>();
    Reach failedReach = Reach.LOOPBACK;
    FabricException firstFailure = null;
    for (Candidate candidate : candidates()) {
      String name = candidate.offer().transport();
      if (!candidate.offer().available()) {
        obstacles.putIfAbsent(name, candidate.offer().unavailable());
        continue;
      }
      Offer offer = device.pin(candidate.offer());
      if (offer == null) {
        otherDevices
            .computeIfAbsent(name, none -> new ArrayList<>())
            .add(candidate.offer().device());
        continue;
      }
      if (device.isEmpty() && candidate.reach().compareTo(failedReach) > 0) {
        continue; // A device that fewer hosts reach is no substitute.
      }
      Transport transport = describe(candidate.backend(), offer);
      try {
        String unbindable = device.whyUnbindable(offer);
        if (!unbindable.isEmpty()) {
          throw new UnavailableException(unbindable);
        }
        Opened opened = new Opened(transport, openAndTry(candidate.backend(), offer));
        // A transport that auto never takes, such as the testkit's, may be meant for one host.
        boolean unmeant = device.isEmpty() && offer.rank() != Offer.NEVER_AUTOMATIC;
        logChoice(transport, obstacles, unmeant && candidate.reach() == Reach.LOOPBACK);
        return opened;
      } catch (FabricException failure) {
        firstFailure = firstFailure == null ? failure : firstFailure;
        failedReach = transport.isRdma() ? failedReach : candidate.reach();
        obstacles.putIfAbsent(transport.toString(), String.valueOf(failure.getMessage()));
      }
    }
    otherDevices.forEach(
        (name, devices) -> {
          if (obstacles.keySet().stream().noneMatch(tried -> tried.startsWith(name + " on "))) {
            obstacles.putIfAbsent(name, device.whyAbsent(devices));
          }
        });
    String message = "Cannot open the transport " + Text.quote(wanted) + "." + explain(obstacles);
    throw firstFailure == null
        ? new UnavailableException(message)
        : new UnavailableException(
            message, firstFailure.nativeCall(), firstFailure.nativeCode(), firstFailure);
  }

  private List<Candidate> candidates() {
    List<Candidate> found = new ArrayList<>();
    boolean served = false;
    for (Backend backend : backends) {
      if (wanted.equals(AUTO) || backend.name().equals(library)) {
        served = true;
        found.addAll(discover(backend, kind));
      }
    }
    if (!served) {
      throw noBackend();
    }
    if (kind.isEmpty()) {
      found.removeIf(one -> one.offer().rank() == Offer.NEVER_AUTOMATIC);
    }
    found.sort(Candidate.BEST_FIRST);
    return found;
  }

  private List<Candidate> discover(Backend backend, String ofKind) {
    return backend.discover(ofKind, settings).stream()
        .map(offer -> describe(backend, offer))
        .map(transport -> new Candidate(backend, transport, network.rate(transport)))
        .toList();
  }

  private TransportInfo describe(Backend backend, Offer offer) {
    boolean known = offer.linkMbitPerSecond() > 0 || offer.device().isEmpty();
    return new TransportInfo(
        offer,
        known ? offer.linkMbitPerSecond() : network.speed(offer.device()),
        offer.available() ? List.copyOf(backend.workarounds(offer, settings)) : List.of());
  }

  private Domain openAndTry(Backend backend, Offer offer) {
    Domain domain = backend.open(offer, settings);
    // Hardware that is listed may still refuse its first queue, and then the next choice is better.
    if (kind.isEmpty() && offer.medium() == Offer.Medium.RDMA) {
      try {
        domain.openPort("trial", 1).close();
      } catch (FabricException failure) {
        domain.close();
        throw failure;
      }
    }
    return domain;
  }

  private void logChoice(Transport chosen, Map<String, String> passedOver, boolean loopback) {
    if (!kind.isEmpty() && passedOver.isEmpty() && !loopback) {
      return;
    }
    System.Logger log = System.getLogger("io.jfabric");
    if (loopback) {
      log.log(
          Level.WARNING,
          "No other host can reach %s, and no other interface is up with an address that it can use. If that is meant, set the option device to lo."
              .formatted(chosen));
    }
    if (passedOver.isEmpty()) {
      log.log(Level.INFO, "Chose " + chosen + ", the best that is here.");
      return;
    }
    // A reason's first sentence is the cause, which transports often share. The rest is the cure.
    Map<String, StringJoiner> byCause = new LinkedHashMap<>();
    passedOver.forEach(
        (name, reason) ->
            byCause
                .computeIfAbsent(reason.split("(?<=\\.)\\s", 2)[0], first -> new StringJoiner(", "))
                .add(Text.printable(name)));
    StringBuilder line = new StringBuilder("Chose " + chosen + ".");
    byCause.forEach((cause, names) -> line.append(" Not " + names + ": " + cause));
    log.log(Level.INFO, line.toString());
    log.log(Level.DEBUG, () -> "These transports cannot be used:" + explain(passedOver));
  }

  private String explain(Map<String, String> obstacles) {
    if (obstacles.isEmpty()) {
      return " No library offers it. Did you mean " + Text.nearest(wanted, WELL_KNOWN) + "?";
    }
    String reasons =
        obstacles.entrySet().stream()
            .map(entry -> "\n  " + Text.printable(entry.getKey()) + ": " + entry.getValue())
            .collect(Collectors.joining());
    boolean mistyped = !WELL_KNOWN.contains(wanted) && WELL_KNOWN.contains(library);
    return mistyped
        ? reasons + "\n  The nearest well-known name is " + Text.nearest(wanted, WELL_KNOWN) + "."
        : reasons;
  }

  private RuntimeException noBackend() {
    if (WELL_KNOWN.contains(library) && (kind.isEmpty() || !library.equals(AUTO))) {
      return new UnavailableException(
          "No backend for the transport %s is on the class or module path. Depend on io.jfabric:jfabric; a shaded jar must merge META-INF/services."
              .formatted(Text.quote(wanted)));
    }
    return new IllegalArgumentException(
        "Option transport: %s is unknown. Did you mean %s?".formatted(Text.quote(wanted), meant()));
  }

  /** A name that only lacks its library, such as tcp, is spelt more like ucx than like ofi:tcp. */
  private String meant() {
    String ending = ":" + wanted.toLowerCase(Locale.ROOT);
    List<String> whole = WELL_KNOWN.stream().filter(name -> name.endsWith(ending)).toList();
    return whole.isEmpty() ? Text.nearest(wanted, WELL_KNOWN) : String.join(" or ", whole);
  }
}
