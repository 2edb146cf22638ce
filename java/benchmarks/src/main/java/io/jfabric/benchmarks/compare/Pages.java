package io.jfabric.benchmarks.compare;

import io.jfabric.cli.shell.Figures;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Everything in the manual that holds the benchmark's figures, written from its results. */
final class Pages {
  static final String CHARTS = "docs/performance";
  static final String FOLDER = "docs/contributing/benchmark";
  static final String RESULTS = FOLDER + "/results.jsonl";

  private static final String BEGIN = "<!-- Written by ci/bench, up to the next comment. -->\n";
  private static final String END = "<!-- End of what ci/bench writes. -->\n";
  private static final List<Headline> HEADLINES =
      List.of(
          new Headline("8-byte latency, `ucx:shm`", "tag-latency/ucx:shm/8"),
          new Headline("8-byte latency, `ofi:tcp`", "tag-latency/ofi:tcp/8"),
          new Headline("8-byte messages, `ucx:shm`", "tag-rate/ucx:shm/8"),
          new Headline("1 MiB messages, `ucx:tcp`", "tag-rate/ucx:tcp/1M"));

  private final List<String> names;
  private final Map<String, Outcome> outcomes = new LinkedHashMap<>();

  private record Headline(String measure, String row) {}

  /** Takes the results of the rows that are named, in that order. */
  Pages(List<String> names, Map<String, Outcome> results) {
    this.names = names;
    names.stream()
        .map(results::get)
        .filter(Objects::nonNull)
        .forEach(outcome -> outcomes.put(outcome.row(), outcome));
  }

  /** Adds a run's results to those in the manual, and writes the tables and charts of them all. */
  static void publish(Path root, Path run) throws IOException {
    Pages pages =
        new Pages(
            Rows.all().stream().map(Row::name).toList(), Results.read(root.resolve(RESULTS), run));
    if (pages.outcomes.isEmpty()) {
      throw new IOException(run + " holds no results. Run ci/bench first.");
    }
    Charts.draw(pages.latest(), Files.createDirectories(root.resolve(CHARTS)));
    pages.write(root);
  }

  void write(Path root) throws IOException {
    Files.createDirectories(root.resolve(FOLDER));
    Files.writeString(
        root.resolve(RESULTS),
        outcomes.values().stream().map(Results::line).collect(Collectors.joining()));
    Files.writeString(root.resolve(FOLDER + "/rows.md"), everyRow());
    Files.writeString(root.resolve(FOLDER + "/profiles.md"), profiles());
    replaceBlock(root.resolve("docs/performance.md"), summaries());
    replaceBlock(root.resolve("README.md"), headlines());
  }

  private static void replaceBlock(Path page, String block) throws IOException {
    String text = Files.readString(page);
    int begin = text.indexOf(BEGIN);
    int end = text.indexOf(END);
    if (begin < 0 || end < begin) {
      throw new IOException(page + " needs these two lines around its figures:\n" + BEGIN + END);
    }
    Files.writeString(
        page, text.substring(0, begin) + BEGIN + "\n" + block + "\n" + text.substring(end));
  }

  /** The results of each day, from the latest. Those of different days share no table or chart. */
  private List<List<Outcome>> days() {
    Map<String, List<Outcome>> days = new TreeMap<>(Comparator.reverseOrder());
    for (Outcome outcome : outcomes.values()) {
      days.computeIfAbsent(outcome.conditions().date(), any -> new ArrayList<>()).add(outcome);
    }
    return List.copyOf(days.values());
  }

  private Map<String, Outcome> latest() {
    return days().get(0).stream().collect(Collectors.toMap(Outcome::row, outcome -> outcome));
  }

  private String heading(String level, List<Outcome> day) {
    String date = day.get(0).conditions().date();
    long whole = day.stream().filter(Outcome::isWhole).count();
    return (latest().containsKey(day.get(0).row())
            ? level + " Measured on " + date + "\n\n"
            : level + " Not measured since " + date + "\n\n")
        + (whole + " of the " + names.size() + " rows, at commit ")
        + (distinct(day, Conditions::commit, ", ") + ", by the targets of that commit.\n")
        + ("On " + distinct(day, Conditions::machine, "; and on ") + ".\n")
        + ("Each timing is the median of " + distinct(day, Conditions::rounds, " or ") + ".\n\n");
  }

  private static String distinct(
      List<Outcome> day, Function<Conditions, String> part, String between) {
    return day.stream()
        .map(Outcome::conditions)
        .map(part)
        .distinct()
        .collect(Collectors.joining(between));
  }

  private String summaries() {
    List<String> parts =
        new ArrayList<>(days().stream().map(day -> heading("###", day) + summary(day)).toList());
    parts.set(
        0,
        parts.get(0)
            + "\n[Every row](contributing/benchmark/rows.md) has a line of its own, with its spread.\n"
            + charts());
    return String.join("\n", parts);
  }

  private static String summary(List<Outcome> day) {
    Map<Target, List<Verdict>> byTarget = new LinkedHashMap<>();
    KeyTargets.ALL.forEach(target -> byTarget.put(target, new ArrayList<>()));
    day.stream()
        .flatMap(outcome -> Verdict.all(outcome.findings()))
        .forEach(
            verdict ->
                byTarget.computeIfAbsent(verdict.target(), any -> new ArrayList<>()).add(verdict));
    byTarget.values().removeIf(List::isEmpty);
    StringBuilder table =
        new StringBuilder(
            """
            | measure | target | rows that meet it | median | worst | in row |
            |---|---|--:|--:|--:|---|
            """);
    byTarget.forEach((target, verdicts) -> table.append(summaryLine(target, verdicts)));
    return table.toString();
  }

  private static String summaryLine(Target target, List<Verdict> verdicts) {
    Comparator<Verdict> byValue = Comparator.comparingDouble(Verdict::value);
    Verdict worst =
        verdicts.stream().max(target.upper() ? byValue : byValue.reversed()).orElseThrow();
    Series values = new Series("");
    verdicts.forEach(verdict -> values.add(verdict.value()));
    long met = verdicts.stream().filter(Verdict::isMet).count();
    String tally = met + " of " + verdicts.size();
    return cells(
        target.goal(),
        target.toString(),
        met == verdicts.size() ? tally : "**" + tally + "**",
        Report.twoDecimals(values.median()),
        Report.twoDecimals(worst.value()),
        "`" + worst.row() + "`");
  }

  private String charts() {
    return Charts.of(latest()).stream()
        .map(chart -> "\n![" + chart.title() + "](performance/" + chart.file() + ")\n")
        .collect(Collectors.joining());
  }

  private String headlines() {
    StringBuilder table =
        new StringBuilder("| measure | jfabric | C | JUCX |\n|---|--:|--:|--:|\n");
    for (Headline headline : HEADLINES) {
      table.append(headline(headline, Pages::withUnit));
    }
    Headline heap = new Headline("Java heap for a round trip", HEADLINES.get(0).row);
    return table
        + headline(
            heap,
            (outcome, series) ->
                series.hasAllocation() ? Math.round(series.medianAllocation()) + " bytes" : "");
  }

  private String headline(Headline headline, BiFunction<Outcome, Series, String> cell) {
    Outcome outcome = latest().get(headline.row);
    if (outcome == null || outcome.findings().isEmpty()) {
      return "";
    }
    Function<String, String> of =
        label ->
            outcome.figures().stream()
                .filter(series -> series.label().equals(label))
                .map(series -> cell.apply(outcome, series))
                .findFirst()
                .orElse("");
    return cells(
        headline.measure,
        of.apply("jfabric"),
        outcome.besideC().map(Finding::rivalLabel).map(of).orElse(""),
        of.apply(CoreRows.JUCX));
  }

  private static String withUnit(Outcome outcome, Series series) {
    String unit = outcome.findings().get(0).unit();
    return unit.equals("MB/s")
        ? Figures.round(series.median() / 1000, 3) + " GB/s"
        : Figures.round(series.median(), 3) + (unit.equals("us") ? " µs" : " million/s");
  }

  private String everyRow() {
    StringBuilder page =
        new StringBuilder(
            """
            # Every row of the benchmark

            `ci/bench --publish` writes this page from [results.jsonl](results.jsonl).
            [The benchmark](../benchmarks.md) has the method. The spread is in brackets.
            A question mark follows a verdict that the noise leaves open.

            """);
    Report report = new Report(true);
    for (List<Outcome> day : days()) {
      Map<String, String> tables = new LinkedHashMap<>();
      for (Outcome outcome : day) {
        tables.merge(outcome.row().replaceFirst("[-/].*", ""), report.add(outcome), String::concat);
      }
      page.append(heading("##", day));
      tables.forEach(
          (family, lines) ->
              page.append("### `" + family + "`\n\n")
                  .append(
                      (Report.HEADING + lines)
                          .replaceAll(" +", " ")
                          .replace("MISSED", "**missed**"))
                  .append('\n'));
    }
    return page.toString().stripTrailing() + "\n";
  }

  private String profiles() {
    List<String> parts = Stream.of(Profile.Part.values()).map(part -> part.heading).toList();
    StringBuilder page =
        new StringBuilder(
            """
            # Profiles of the rows that miss a target

            `ci/bench --publish` writes this page from [results.jsonl](results.jsonl). The figures are
            percent of `perf`'s samples, on the connecting / the listening side's processor. Both sides
            spin, so waiting counts too. [The benchmark](../benchmarks.md#where-the-time-goes) reads them.

            """);
    page.append(cells("row", "commit", "program", String.join(" | ", parts)))
        .append("|---|---|---|" + "--:|".repeat(parts.size()) + "\n");
    for (Outcome outcome : days().stream().flatMap(List::stream).toList()) {
      for (Series series : outcome.figures()) {
        Profile profile = series.profile();
        if (profile != null) {
          String shares = String.join(" | ", profile.cells());
          page.append(cells(outcome.row(), outcome.conditions().commit(), series.label(), shares));
        }
      }
    }
    return page.toString();
  }

  private static String cells(String... cells) {
    return "| " + String.join(" | ", cells) + " |\n";
  }
}
