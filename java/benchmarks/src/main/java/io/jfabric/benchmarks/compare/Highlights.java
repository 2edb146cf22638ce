package io.jfabric.benchmarks.compare;

import static io.jfabric.benchmarks.compare.Pages.cells;

import io.jfabric.cli.shell.Figures;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiFunction;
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
          new Line("Broadcast of 8 bytes, 4 ranks", "bcast-4/ofi:tcp/8"),
          new Line("Broadcast of 1 MiB, 4 ranks", "bcast-4/ofi:tcp/1M"));

  private final Map<String, Outcome> outcomes;

  private record Line(String measure, String row) {
    Line on(String transport) {
      return new Line(measure, row.formatted(transport));
    }

    String title() {
      return measure + ", `" + row.split("/", -1)[1] + "`";
    }
  }

  Highlights(Map<String, Outcome> outcomes) {
    this.outcomes = outcomes;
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
        + cells(
            "Java heap per round trip",
            heap(Optional.of(first.findings().get(0).subject())),
            "",
            heap(first.beside(CoreRows.JUCX).map(Finding::rival)),
            "");
  }

  String messages() {
    return messages(MESSAGES);
  }

  String layers() {
    return table(
        "| measure | jfabric | compared with | its figure |\n|---|--:|---|--:|\n",
        LAYERS,
        (outcome, first) -> List.of(first.rivalLabel(), theirs(outcome, Optional.of(first))));
  }

  private String messages(List<Line> lines) {
    return table(
        "| measure | jfabric | C | JUCX | NIO socket |\n|---|--:|--:|--:|--:|\n",
        lines,
        (outcome, first) ->
            Stream.of(outcome.besideC(), outcome.beside(CoreRows.JUCX), outcome.beside("NIO"))
                .map(finding -> theirs(outcome, finding))
                .toList());
  }

  private String table(
      String heading, List<Line> lines, BiFunction<Outcome, Finding, List<String>> rivals) {
    StringBuilder table = new StringBuilder(heading);
    for (Line line : lines.stream().filter(this::isMeasured).toList()) {
      Outcome outcome = outcome(line);
      Finding first = outcome.findings().get(0);
      List<String> cells = new ArrayList<>();
      cells.addAll(List.of(line.title(), withUnit(outcome.ours(first), first.unit())));
      cells.addAll(rivals.apply(outcome, first));
      table.append(cells(cells.toArray(String[]::new)));
    }
    String absent =
        lines.stream()
            .filter(line -> !isMeasured(line))
            .map(line -> "`" + line.row + "`")
            .collect(Collectors.joining(", "));
    return table + (absent.isEmpty() ? "" : "\nNot measured in this run: " + absent + ".\n");
  }

  private boolean isMeasured(Line line) {
    Outcome outcome = outcomes.get(line.row);
    return outcome != null && !outcome.findings().isEmpty();
  }

  private Outcome outcome(Line line) {
    return Objects.requireNonNull(outcomes.get(line.row));
  }

  private static String theirs(Outcome outcome, Optional<Finding> comparison) {
    return comparison
        .filter(finding -> finding.rival() != null && !finding.rivalFailed())
        .map(
            finding ->
                withUnit(outcome.theirs(finding), finding.unit())
                    + (" (" + Report.twoDecimals(finding.judged()) + "×)"))
        .orElse("");
  }

  private static String heap(Optional<Series> series) {
    return series
        .filter(Series::hasAllocation)
        .map(each -> Math.round(each.medianAllocation()) + " bytes")
        .orElse("");
  }

  private static String withUnit(Series series, String unit) {
    return unit.equals("MB/s")
        ? Figures.round(series.median() / 1000, 3) + " GB/s"
        : Figures.round(series.median(), 3)
            + " "
            + Map.of("us", "µs", "Mmsg/s", "million/s").getOrDefault(unit, unit);
  }
}
