package io.jfabric.benchmarks.compare;

import io.jfabric.cli.shell.Figures;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** Picks each chart's data from the results. The gnuplot scripts beside this class draw them. */
final class Charts {
  private static final int OURS = 0x1f6fb2;
  private static final int THEIRS = 0xa9b1ba;

  private Charts() {}

  /** Its data is gnuplot's text. */
  record Chart(String file, String title, String script, String data) {}

  /** Those that have something to show. */
  static List<Chart> of(Map<String, Outcome> outcomes) {
    return Stream.of(
            new Chart(
                "beside-c.svg",
                "Speed of jfabric over that of the faster C on the same library (higher is better)",
                "grid.gp",
                grid(outcomes)),
            new Chart(
                "latency.svg",
                "Latency of an 8-byte message, in microseconds (lower is better)",
                "bars.gp",
                bars(outcomes, "tag-latency", CoreRows.SMALL)),
            new Chart(
                "rate.svg",
                "Millions of 8-byte messages a second (higher is better)",
                "bars.gp",
                bars(outcomes, "tag-rate", CoreRows.SMALL)),
            new Chart(
                "bandwidth.svg",
                "Bandwidth with 1 MiB messages, in MB/s (higher is better)",
                "bars.gp",
                bars(outcomes, "tag-rate", CoreRows.LARGE)))
        .filter(chart -> !chart.data.isEmpty())
        .toList();
  }

  static void draw(Map<String, Outcome> outcomes, Path folder) throws IOException {
    Path script = Files.createTempFile("chart", ".gp");
    try {
      for (Chart chart : of(outcomes)) {
        try (InputStream drawing =
            Objects.requireNonNull(Charts.class.getResourceAsStream(chart.script))) {
          Files.writeString(
              script,
              ("heading = '" + chart.title + "'\n")
                  + ("file = '" + ("" + folder.resolve(chart.file)).replace("'", "''") + "'\n")
                  + ("transports = '" + String.join(" ", CoreRows.TRANSPORTS) + "'\n")
                  + ("tests = '" + String.join(" ", CoreRows.TESTS) + "'\n")
                  + ("$data << END\n" + chart.data + "END\n")
                  + new String(drawing.readAllBytes(), StandardCharsets.UTF_8));
        }
        Program.outputOf(List.of("gnuplot", script.toString()));
      }
    } finally {
      Files.delete(script);
    }
  }

  /** A line for each bar: panel, place, label, median as text, quartiles and colour. */
  private static String bars(Map<String, Outcome> outcomes, String test, long size) {
    StringBuilder data = new StringBuilder();
    for (int panel = 0; panel < CoreRows.TRANSPORTS.size(); panel++) {
      Outcome outcome =
          outcomes.get(new Workload(test, CoreRows.TRANSPORTS.get(panel), size).name());
      List<Series> figures = outcome == null ? List.of() : outcome.figures();
      for (int place = 0; place < figures.size(); place++) {
        Series series = figures.get(place);
        data.append(
            line(
                panel + 1,
                place,
                '"' + series.label().replaceAll("[^\\w ,]", "") + '"',
                Figures.round(series.median(), 3),
                series.quantile(0.25),
                series.quantile(0.75),
                place == 0 ? OURS : THEIRS));
      }
    }
    return data.toString();
  }

  /** A line for each cell: test, transport, size, and jfabric's speed over C's. */
  private static String grid(Map<String, Outcome> outcomes) {
    StringBuilder data = new StringBuilder();
    for (Workload workload : CoreRows.workloads()) {
      Optional.ofNullable(outcomes.get(workload.name()))
          .flatMap(Outcome::besideC)
          .map(finding -> workload.isRate() ? finding.judged() : 1 / finding.judged())
          .ifPresent(
              speed ->
                  data.append(
                      line(
                          CoreRows.TESTS.indexOf(workload.test()),
                          CoreRows.TRANSPORTS.indexOf(workload.transport()),
                          CoreRows.SIZES.indexOf(workload.size()),
                          Report.twoDecimals(speed))));
    }
    return data.toString();
  }

  private static String line(Object... columns) {
    return String.join(" ", Stream.of(columns).map(Object::toString).toList()) + "\n";
  }
}
