package io.jfabric.benchmarks.compare;

import io.jfabric.cli.shell.Figures;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Findings as a Markdown table that also reads well in a terminal, and their tally. */
final class Report {
  private static final String FAILED = "DID NOT RUN";
  private static final String LINE =
      "| %-29s | %-6s | %14s | %-23s | %14s | %5s | %-15s | %-13s |\n";

  static final String HEADING =
      line("row", "unit", "jfabric", "beside", "its figure", "ratio", "target", "heap B/op")
          + LINE.replaceAll("%-(\\d+)s", "---").replaceAll("%\\d+s", "--:");

  private final boolean judges;
  private final List<Verdict> verdicts = new ArrayList<>();
  private final List<String> broken = new ArrayList<>();

  /** A report that does not judge is for figures that mean nothing. */
  Report(boolean judges) {
    this.judges = judges;
  }

  /** Adds one row, and returns its lines. */
  String add(Outcome outcome) {
    if (!outcome.isWhole()) {
      broken.add(outcome.row());
    }
    if (outcome.findings().isEmpty()) {
      return line(outcome.row(), "", FAILED, "", "", "", "", "");
    }
    Verdict.all(outcome.findings()).filter(verdict -> judges).forEach(verdicts::add);
    StringBuilder lines = new StringBuilder();
    String previous = "";
    for (Finding finding : outcome.findings()) {
      boolean first = !finding.row().equals(previous);
      previous = finding.row();
      Series rival = finding.rival();
      lines.append(
          line(
              first ? finding.row() : "",
              first ? finding.unit() : "",
              figure(finding.ours(), finding.compared()),
              finding.rivalLabel(),
              rival == null ? "" : rival.isEmpty() ? FAILED : figure(finding.theirs(), rival),
              finding.isComparison() ? twoDecimals(finding.judged()) : "",
              Verdict.onSpeed(finding).map(verdict -> verdict.target() + word(verdict)).orElse(""),
              allocation(finding, first)));
    }
    return lines.toString();
  }

  String summary() {
    List<String> missed =
        verdicts.stream().filter(verdict -> !verdict.isMet()).map(Report::subject).toList();
    String tally =
        judges
            ? (verdicts.size() - missed.size()) + " of " + verdicts.size() + " targets were met."
            : "This was a smoke run: its figures mean nothing.";
    return tally + named("Missed", missed) + named("Did not run", broken);
  }

  int exitCode(boolean failOnMiss) {
    return !broken.isEmpty() || (failOnMiss && !verdicts.stream().allMatch(Verdict::isMet)) ? 1 : 0;
  }

  static String twoDecimals(double value) {
    return String.format(Locale.ROOT, "%.2f", value);
  }

  private static String named(String what, List<String> rows) {
    return rows.isEmpty()
        ? ""
        : " " + what + ": " + String.join(", ", rows.stream().distinct().toList()) + ".";
  }

  private static String subject(Verdict verdict) {
    return verdict.row() + (verdict.target().equals(Verdict.NO_ALLOCATION) ? " (allocation)" : "");
  }

  private String allocation(Finding finding, boolean first) {
    if (first) {
      return Verdict.onAllocation(finding)
          .map(verdict -> twoDecimals(verdict.value()) + word(verdict))
          .orElse("");
    }
    Series rival = finding.rival();
    return rival != null && rival.hasAllocation() ? twoDecimals(rival.medianAllocation()) : "";
  }

  private String word(Verdict verdict) {
    return judges ? (verdict.isMet() ? " met" : " MISSED") + (verdict.undecided() ? "?" : "") : "";
  }

  private static String figure(double value, Series series) {
    return Figures.round(value, 3) + " (" + Math.round(100 * series.spread()) + "%)";
  }

  private static String line(Object... cells) {
    return String.format(Locale.ROOT, LINE, cells);
  }
}
