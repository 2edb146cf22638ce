package io.jfabric.benchmarks.compare;

import static io.jfabric.benchmarks.compare.Pages.cells;

import io.jfabric.cli.shell.Figures;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The few rows that the README and the users' page on performance show, as Markdown tables. */
final class Highlights {
  private static final List<Line> README =
      List.of(
          new Line("8-byte latency", "tag-latency/ucx:shm/8"),
          new Line("8-byte latency", "tag-latency/ofi:tcp/8"),
          new Line("8-byte messages", "tag-rate/ucx:shm/8"),
          new Line("1 MiB messages", "tag-rate/ucx:tcp/1M"));

  private static final List<Line> MESSAGES =
      Stream.of(
              new Line("8-byte latency", "tag-latency/%s/8"),
              new Line("8-byte messages", "tag-rate/%s/8"),
              new Line("1 MiB messages", "tag-rate/%s/1M"))
          .flatMap(line -> CoreRows.TRANSPORTS.stream().map(line::on))
          .toList();

  private static final List<Line> LAYERS =
      List.of(
          new Line("Get of 1,000 ranges as one list", "list-rate/ofi:tcp/1000x4K"),
          new Line("Messenger, coalesced 8-byte messages", "messenger-rate/ofi:tcp/8"),
          new Line("Messenger, 1 MiB messages", "messenger-rate/ofi:tcp/1M"),
          new Line("Service, blocks of 2 KiB", "blocks-rate/ofi:tcp/small"),
          new Line("Service, blocks of up to 4 MiB", "blocks-rate/ofi:tcp/mixed"),
          new Line("Service, blocks of up to 4 MiB", "blocks-rate/ucx:shm/mixed"),
          new Line("Netty, 64-byte latency", "netty-latency/ofi:tcp/64"),
          new Line("Netty, 64-byte latency", "netty-latency/ucx:shm/64"),
          new Line("Netty, 1 MiB writes", "netty-rate/ofi:tcp/1M"),
          new Line("Netty, 1 MiB writes", "netty-rate/ucx:shm/1M"),
          new Line("Arrow Flight, 1 MiB batches", "flight-rate/ofi:tcp/1M"),
          new Line("Spark, a whole shuffle", "shuffle-time/ofi:tcp"),
          new Line("Spark, its processor time", "shuffle-cpu/ofi:tcp"),
          new Line("Spark, fetching 16 KiB blocks", "fetch-rate/ofi:tcp/16K"),
          new Line("Spark, fetching 16 KiB blocks", "fetch-rate/ucx:shm/16K"),
          new Line("Spark, fetching 1 MiB blocks", "fetch-rate/ofi:tcp/1M"),
          new Line("Spark, fetching 1 MiB blocks", "fetch-rate/ucx:shm/1M"),
          new Line("Broadcast of 8 bytes, 4 ranks", "bcast-4/ofi:tcp/8"),
          new Line("Broadcast of 1 MiB, 4 ranks", "bcast-4/ofi:tcp/1M"),
          new Line("Allreduce of 8 bytes, 4 ranks", "allreduce-4/ofi:tcp/8"),
          new Line("Allreduce of 64 MiB, 4 ranks", "allreduce-4/ofi:tcp/64M"),
          new Line("All-to-all of 8 MiB blocks, 4 ranks", "all-to-all-4/ofi:tcp/8M"));

  /** By the name of a finding, each with the findings of that name alone. */
  private final Map<String, Outcome> outcomes = new HashMap<>();

  /** Names a finding, whichever row holds it. The name's second part is the transport. */
  record Line(String measure, String finding) {
    Line on(String transport) {
      return new Line(measure, finding.formatted(transport));
    }

    String title() {
      return measure + ", `" + finding.split("/", -1)[1] + "`";
    }
  }

  Highlights(Map<String, Outcome> rows) {
    for (Outcome row : rows.values()) {
      row.findings().forEach(finding -> outcomes.put(finding.row(), row.about(finding.row())));
    }
  }

  /** Leaves out a row that is from another run than the first, so that all figures are of one. */
  String readme() {
    List<Line> lines = README.stream().filter(this::isMeasured).toList();
    if (lines.isEmpty()) {
      return "";
    }
    Outcome first = outcome(lines.get(0));
    return messages(
            lines.stream()
                .filter(line -> outcome(line).conditions().equals(first.conditions()))
                .toList())
        + first.beside(CoreRows.JUCX).map(Highlights::heap).orElse("");
  }

  String messages() {
    return messages(MESSAGES);
  }

  String layers() {
    return layers(LAYERS);
  }

  /** Each line beside its first rival. */
  String layers(List<Line> lines) {
    return table(
        "| measure | compared with | jfabric / the other |\n|---|---|--:|\n",
        lines,
        outcome -> {
          Finding first = outcome.findings().get(0);
          return Stream.of(first.rivalLabel(), pair(first));
        });
  }

  private String messages(List<Line> lines) {
    return table(
        "| measure | jfabric / C | jfabric / JUCX | jfabric / NIO socket |\n|---|--:|--:|--:|\n",
        lines,
        outcome ->
            Stream.of(outcome.besideC(), outcome.beside(CoreRows.JUCX), outcome.beside("NIO"))
                .map(finding -> finding.map(Highlights::pair).orElse("")));
  }

  private String table(String heading, List<Line> lines, Function<Outcome, Stream<String>> rivals) {
    StringBuilder table = new StringBuilder(heading);
    for (Line line : lines.stream().filter(this::isMeasured).toList()) {
      Stream<String> cells = Stream.concat(Stream.of(line.title()), rivals.apply(outcome(line)));
      table.append(cells(cells.toArray(String[]::new)));
    }
    String absent =
        lines.stream()
            .filter(line -> !isMeasured(line))
            .map(line -> "`" + line.finding + "`")
            .collect(Collectors.joining(", "));
    return table + (absent.isEmpty() ? "" : "\nNot measured in this run: " + absent + ".\n");
  }

  private boolean isMeasured(Line line) {
    return outcomes.containsKey(line.finding);
  }

  private Outcome outcome(Line line) {
    return Objects.requireNonNull(outcomes.get(line.finding));
  }

  /** Such as {@code 0.303 / 0.199 µs = 1.52}. */
  private static String pair(Finding finding) {
    if (!finding.isComparison()) {
      return "";
    }
    String unit = finding.unit();
    int scale = unit.equals("MB/s") ? 1000 : 1;
    return (Figures.round(finding.ours() / scale, 3) + " / ")
        + (Figures.round(finding.theirs() / scale, 3) + " ")
        + Map.of("us", "µs", "Mmsg/s", "million/s", "MB/s", "GB/s").getOrDefault(unit, unit)
        + (" = " + Report.twoDecimals(finding.judged()));
  }

  private static String heap(Finding besideJucx) {
    Series ours = besideJucx.subject();
    Series theirs = Objects.requireNonNull(besideJucx.rival());
    if (!ours.hasAllocation() || !theirs.hasAllocation()) {
      return "";
    }
    String pair =
        Math.round(ours.medianAllocation()) + " / " + Math.round(theirs.medianAllocation());
    return cells("Java heap per round trip", "", pair + " bytes", "");
  }
}
