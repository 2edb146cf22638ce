package io.jfabric.benchmarks.compare;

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

  private final List<String> names;
  private final Map<String, Outcome> outcomes = new LinkedHashMap<>();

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
    Files.writeString(root.resolve(FOLDER + "/targets.md"), targets());
    List<Outcome> day = days().get(0);
    Highlights highlights = new Highlights(latest());
    replaceBlocks(
        root.resolve("docs/performance.md"),
        highlights.messages() + "\nMeasured on " + date(day) + ". " + conditions(day),
        highlights.layers(),
        charts());
    replaceBlocks(root.resolve("README.md"), highlights.readme());
  }

  private static void replaceBlocks(Path page, String... blocks) throws IOException {
    String rest = Files.readString(page);
    StringBuilder text = new StringBuilder();
    for (String block : blocks) {
      int begin = rest.indexOf(BEGIN);
      int end = rest.indexOf(END);
      if (begin < 0 || end < begin) {
        throw new IOException(
            page
                + " needs "
                + blocks.length
                + " places for figures, each between:\n"
                + BEGIN
                + END);
      }
      text.append(rest, 0, begin).append(BEGIN + "\n" + block.strip() + "\n\n" + END);
      rest = rest.substring(end + END.length());
    }
    Files.writeString(page, text + rest);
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

  private String heading(List<Outcome> day) {
    long whole = day.stream().filter(Outcome::isWhole).count();
    return (latest().containsKey(day.get(0).row()) ? "## Measured on " : "## Not measured since ")
        + (date(day) + "\n\n")
        + (whole + " of the " + names.size() + " rows, by the targets of their commit.\n")
        + conditions(day)
        + "\n";
  }

  private static String date(List<Outcome> day) {
    return day.get(0).conditions().date();
  }

  private static String conditions(List<Outcome> day) {
    return ("Run at commit " + distinct(day, Conditions::commit, " and ") + ",\n")
        + ("on " + distinct(day, Conditions::machine, "; and on ") + ".\n")
        + ("Each timing comes from " + distinct(day, Conditions::rounds, " or ") + ".\n");
  }

  private static String distinct(
      List<Outcome> day, Function<Conditions, String> part, String between) {
    return day.stream()
        .map(Outcome::conditions)
        .map(part)
        .distinct()
        .collect(Collectors.joining(between));
  }

  private String targets() {
    return """
        # Targets of the benchmark

        `ci/bench --publish` writes this page from [results.jsonl](results.jsonl). Each line sums up
        the [rows](rows.md) that share a target. "A over B" means A divided by B.
        [The benchmark](../benchmarks.md) has the method.

        """
        + days().stream().map(day -> heading(day) + summary(day)).collect(Collectors.joining("\n"));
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

  private String everyRow() {
    StringBuilder page =
        new StringBuilder(
            """
            # Every row of the benchmark

            `ci/bench --publish` writes this page from [results.jsonl](results.jsonl).
            [The benchmark](../benchmarks.md#method) has the method. The two figures on a line are from
            the turn with the median ratio, and the ratio is jfabric's figure divided by the other's. The
            percentage after a figure is the interquartile range of that program's rounds. A question mark
            follows a verdict that is within the noise.

            """);
    Report report = new Report(true);
    for (List<Outcome> day : days()) {
      Map<String, String> tables = new LinkedHashMap<>();
      for (Outcome outcome : day) {
        tables.merge(outcome.row().replaceFirst("[-/].*", ""), report.add(outcome), String::concat);
      }
      page.append(heading(day));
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
            percentages of `perf`'s samples, first on the connecting side's processor and then on the
            listening side's. Both sides spin, so time spent waiting is included.
            [The benchmark](../benchmarks.md#where-the-time-goes) interprets them.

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

  static String cells(String... cells) {
    return "| " + String.join(" | ", cells) + " |\n";
  }
}
