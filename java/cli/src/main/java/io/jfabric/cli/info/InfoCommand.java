package io.jfabric.cli.info;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import io.jfabric.Fabric;
import io.jfabric.Transport;
import io.jfabric.UnavailableException;
import io.jfabric.Workaround;
import io.jfabric.cli.shell.Errors;
import io.jfabric.cli.shell.Flags;
import io.jfabric.cli.shell.Table;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code jfabric info}. */
@Command(
    name = "info",
    description = "Lists libraries, transports and devices, and says what is missing and why.",
    footer = {"  jfabric info", "  jfabric info --json", "  jfabric info --options"})
public final class InfoCommand implements Runnable {
  @Option(names = "--options", description = "Lists every option instead.")
  private boolean listOptions;

  @Mixin private Flags flags = new Flags();

  /** Made by picocli. */
  public InfoCommand() {}

  @Override
  public void run() {
    if (listOptions) {
      new OptionList(flags).print();
      return;
    }
    List<Transport> transports = flags.transports();
    Optional<Choice> choice = Flags.configured(() -> choose(true));
    Optional<String> chosen = choice.map(Choice::transport);
    PrintWriter out = flags.out();
    if (flags.json()) {
      transports.forEach(
          each -> out.println(json(each, chosen.equals(Optional.of(nameAndDevice(each))))));
      return;
    }
    printLibraries(transports, out);
    printAvailable(transports, out);
    out.println();
    out.println(
        chosen
            .map(best -> "auto chooses " + Errors.harmless(best, " ") + ".")
            .orElse("auto finds nothing to choose."));
    printWorkarounds(transports, out);
    printUnavailable(transports, out);
    // A named device may have only a transport that auto never takes.
    Optional<Choice> inUse = choice.or(() -> Flags.configured(() -> choose(false)));
    List<String> advice =
        new Advice(Path.of("/")).on(transports, inUse.map(Choice::cacheDisabledReason).orElse(""));
    if (!advice.isEmpty()) {
      out.println();
      out.println("Advice:");
      advice.forEach(line -> out.println("  " + Errors.harmless(line, " ")));
    }
  }

  /** Opens a fabric to see, since a device that is listed may still refuse. */
  private Optional<Choice> choose(boolean auto) {
    Map<String, String> options = flags.options();
    if (auto) {
      options.put(io.jfabric.Option.TRANSPORT.name(), "auto");
    }
    try (Fabric fabric = Flags.builder(options).open()) {
      return Optional.of(
          new Choice(
              nameAndDevice(fabric.transport()), fabric.memoryStats().cacheDisabledReason()));
    } catch (UnavailableException none) {
      return Optional.empty();
    }
  }

  private record Choice(String transport, String cacheDisabledReason) {}

  private static void printLibraries(List<Transport> transports, PrintWriter out) {
    Table table = new Table("LIBRARY", "VERSION", "PATH");
    for (String backend : transports.stream().map(InfoCommand::backend).distinct().toList()) {
      Optional<Transport> loaded =
          transports.stream()
              .filter(each -> backend(each).equals(backend) && !each.libraryVersion().isEmpty())
              .findFirst();
      table.add(
          Map.of("ofi", "libfabric", "ucx", "UCX").getOrDefault(backend, backend),
          loaded.map(Transport::libraryVersion).orElse("not loaded"),
          loaded.map(Transport::libraryPath).orElse(""));
    }
    table.print(out);
  }

  private static void printAvailable(List<Transport> transports, PrintWriter out) {
    Table table = new Table("TRANSPORT", "DEVICE", "MBIT/S", "CAPABILITIES");
    for (Transport each : transports) {
      if (each.isAvailable()) {
        table.add(
            each.name(),
            each.device(),
            each.linkMbitPerSecond() == 0 ? "-" : Long.toString(each.linkMbitPerSecond()),
            String.join(" ", capabilities(each)));
      }
    }
    out.println();
    table.print(out);
  }

  /** One line for each transport and state, since a transport's devices share its workarounds. */
  private static void printWorkarounds(List<Transport> transports, PrintWriter out) {
    Map<List<String>, Set<String>> names = new LinkedHashMap<>();
    for (Transport each : transports) {
      for (Workaround workaround : each.workarounds()) {
        String state = workaround.isActive() ? "active" : "off: " + workaround.offReason();
        names
            .computeIfAbsent(List.of(each.name(), state), first -> new LinkedHashSet<>())
            .add(workaround.name());
      }
    }
    if (!names.isEmpty()) {
      Table table = new Table("TRANSPORT", "WORKAROUNDS", "STATE");
      names.forEach((key, group) -> table.add(key.get(0), String.join(" ", group), key.get(1)));
      out.println();
      table.print(out);
    }
  }

  private static void printUnavailable(List<Transport> transports, PrintWriter out) {
    if (transports.stream().allMatch(Transport::isAvailable)) {
      return;
    }
    Table table = new Table("UNAVAILABLE", "WHY");
    transports.stream()
        .filter(each -> !each.isAvailable())
        .forEach(each -> table.add(nameAndDevice(each), each.reason()));
    out.println();
    table.print(out);
  }

  private static JsonObject json(Transport transport, boolean chosen) {
    JsonObject line = new JsonObject();
    line.addProperty("transport", transport.name());
    line.addProperty("device", transport.device());
    line.addProperty("available", transport.isAvailable());
    line.addProperty("reason", transport.reason());
    line.addProperty("library_version", transport.libraryVersion());
    line.addProperty("library_path", transport.libraryPath());
    JsonArray capabilities = new JsonArray();
    capabilities(transport).forEach(capabilities::add);
    line.add("capabilities", capabilities);
    JsonArray active = new JsonArray();
    JsonObject off = new JsonObject();
    for (Workaround workaround : transport.workarounds()) {
      if (workaround.isActive()) {
        active.add(workaround.name());
      } else {
        off.addProperty(workaround.name(), workaround.offReason());
      }
    }
    line.add("workarounds", active);
    line.add("workarounds_off", off);
    line.addProperty("link_mbit_per_s", transport.linkMbitPerSecond());
    line.addProperty("rdma", transport.isRdma());
    line.addProperty("auto", chosen);
    return line;
  }

  private static List<String> capabilities(Transport transport) {
    return transport.capabilities().stream()
        .sorted()
        .map(capability -> capability.name().toLowerCase(Locale.ROOT))
        .toList();
  }

  private static String backend(Transport transport) {
    return transport.name().replaceFirst(":.*", "");
  }

  private static String nameAndDevice(Transport transport) {
    return transport.name() + (transport.device().isEmpty() ? "" : " on " + transport.device());
  }
}
