package io.jfabric.benchmarks.compare;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.jfabric.benchmarks.compare.Highlights.Line;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The results file, and the pages and charts that are made of it. */
class ResultsTest {
  private static final Target CLOSE = Target.atMost(1.25).named("close");
  private static final Outcome SHM = Scripted.besideC("tag-latency/ucx:shm/8", "us", 3, 2, CLOSE);
  private static final Outcome TCP = Scripted.besideC("tag-latency/ofi:tcp/8", "us", 11, 10, CLOSE);
  private static final Outcome BULK =
      Scripted.besideC("tag-rate/ucx:tcp/1M", "MB/s", 3000, 4000, Target.atLeast(0.5));
  private static final String PAGE =
      """
      before
      <!-- Written by ci/bench, up to the next comment. -->
      stale
      <!-- End of what ci/bench writes. -->
      after
      """;

  @TempDir Path folder;

  @Test
  void aLineHasTheseBytes() throws IOException {
    String golden =
        """
        {"version":1,"row":"tag-latency/ucx:shm/8","conditions":{"machine":"a mock",\
        "rounds":"3 rounds","commit":"abc123","date":"2000-01-02"},"seconds":1.5,"findings":[{\
        "row":"tag-latency/ucx:shm/8","unit":"us",\
        "subject":{"label":"jfabric","values":[3.0,3.0,3.0],"allocations":[]},\
        "rival":{"label":"C","values":[2.0,2.0,2.0],"allocations":[]},\
        "target":{"upper":true,"bound":1.25,"goal":"close"}}]}
        """;

    assertThat(Results.line(SHM)).isEqualTo(golden);
    assertThat(Results.read(Files.writeString(folder.resolve("a"), golden)).values())
        .containsExactly(SHM);
  }

  @Test
  void theLastLineAboutARowCountsAcrossFiles() throws IOException {
    Path first = folder.resolve("new/first");
    Path second = folder.resolve("second");
    Results.append(first, Scripted.outcome(SHM.row(), List.of()));
    Results.append(first, TCP);
    Results.append(second, SHM);

    assertThat(Results.read(first, folder.resolve("absent"), second).values())
        .containsExactly(SHM, TCP);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"{\"version\":1,\"row\":\"cut", "{\"version\":2}", "{\"version\":1}", "null"})
  void aLineThatIsNoResultIsNamed(String line) throws IOException {
    Path file = Files.writeString(folder.resolve("results"), Results.line(SHM) + line);

    assertThatIOException()
        .isThrownBy(() -> Results.read(file))
        .withMessageStartingWith("Line 2 of " + file);
  }

  @Test
  void pagesGetTheFiguresOfTheRowsThatStillExist() throws IOException {
    Outcome gone = Scripted.besideC("gone", "us", 9, 1, CLOSE);

    write(List.of(TCP.row(), SHM.row(), BULK.row(), "unmeasured"), SHM, TCP, BULK, gone);

    assertThat(read("docs/performance.md"))
        .startsWith("before\n")
        .endsWith("-->\nafter\n")
        .contains("Measured on 2000-01-02. Run at commit abc123,\non a mock.")
        .contains("| 1 MiB messages, `ucx:tcp` | 3 / 4 GB/s = 0.75 |  |  |")
        .contains("Not measured in this run: `tag-latency/ucx:tcp/8`, ")
        .contains("(performance/latency.svg)")
        .doesNotContain("stale", "gone", "rate.svg");
    assertThat(read(Pages.FOLDER + "/targets.md"))
        .contains("3 of the 4 rows")
        .contains("| close | <= 1.25 | **1 of 2** | 1.30 | 1.50 | `tag-latency/ucx:shm/8` |")
        .contains("| `tag-rate`: rate over C | >= 0.5 | 1 of 1 | 0.75 | 0.75 |")
        .doesNotContain("gone");
    assertThat(read("README.md")).contains("| 8-byte latency, `ucx:shm` | 3 / 2 µs = 1.50 |");
    assertThat(read(Pages.FOLDER + "/rows.md"))
        .contains("| 3 (0%) | C | 2 (0%) | 1.50 | <= 1.25 **missed** |");
    assertThat(Results.read(folder.resolve(Pages.RESULTS)).values())
        .containsExactly(TCP, SHM, BULK);
  }

  @ParameterizedTest
  @ValueSource(ints = {3, 4})
  void everyPrintedPairWasMeasuredInOneTurnAndDividesToItsRatio(int turns) throws IOException {
    // The machine changes speed within the row, so the programs' own medians give other ratios.
    Series ours = series("jfabric", 1.3, 3.7, 3.3, 4.5).first(turns);
    List<Series> rivals =
        List.of(series("C", 1.0, 1.1, 3.0, 2.5), series(CoreRows.JUCX, 2.9, 4.1, 5.3, 9.7));
    List<Finding> findings =
        rivals.stream()
            .map(rival -> new Finding(SHM.row(), "us", ours, rival.first(turns), CLOSE))
            .toList();

    write(List.of(SHM.row()), Scripted.outcome(SHM.row(), findings));

    String cell = "(\\S+) / (\\S+) µs = (\\S+)";
    String line = "(\\S+) \\(\\d+%\\) \\| \\w+ \\| (\\S+) \\(\\d+%\\) \\| (\\S+)";
    for (String page : List.of("README.md", "docs/performance.md", Pages.FOLDER + "/rows.md")) {
      Matcher pair = Pattern.compile(page.endsWith("rows.md") ? line : cell).matcher(read(page));
      for (Series rival : rivals) {
        assertThat(pair.find()).as("%s beside %s", page, rival.label()).isTrue();
        double mine = Double.parseDouble(pair.group(1));
        double theirs = Double.parseDouble(pair.group(2));
        assertThat(ours.values()).contains(mine);
        assertThat(theirs).isEqualTo(rival.values().get(ours.values().indexOf(mine)));
        assertThat(pair.group(3)).isEqualTo(Report.twoDecimals(mine / theirs));
      }
    }
  }

  @Test
  void ofTwoMiddleTurnsTheOneThatIsWorseForJfabricCounts() {
    Series ours = series("jfabric", 8, 1, 9, 4);
    Series theirs = series("C", 2, 1, 3, 2);

    assertThat(new Finding("time", "s/GB", ours, theirs, null))
        .extracting(Finding::ours, Finding::theirs, Finding::judged)
        .containsExactly(9.0, 3.0, 3.0);
    assertThat(new Finding("rate", "MB/s", ours, theirs, null))
        .extracting(Finding::ours, Finding::theirs, Finding::judged)
        .containsExactly(4.0, 2.0, 2.0);
    assertThat(new Finding("alone", "ms", ours, null, null).judged()).isEqualTo(8);
  }

  @Test
  void barsShowEachProgramsOwnMedianOverTheTurnsThatAllTook() {
    Series ours = series("jfabric", 1.2, 3.6, 3.7, 9, 9);
    Outcome outcome =
        Scripted.outcome(
            SHM.row(),
            List.of(
                new Finding(SHM.row(), "us", ours, series("C", 1, 1.1, 3, 8, 8), CLOSE),
                new Finding(SHM.row(), "us", ours, series("NIO", 5, 6, 7), null)));

    assertThat(Charts.of(Map.of(SHM.row(), outcome)).get(1).data())
        .contains("\"jfabric\" 3.6 ", "\"C\" 1.1 ", "\"NIO\" 6 ");
  }

  @Test
  void aLineNamesAFindingWhicheverRowHoldsIt() {
    Finding time = new Finding("a/ofi:tcp", "s/GB", series("j", 3), series("stock", 4), null);
    Finding rate = new Finding("b/ucx:shm/1M", "MB/s", series("j", 900), series("old", 600), null);
    Highlights highlights =
        new Highlights(Map.of("both", Scripted.outcome("both", List.of(time, rate))));

    assertThat(
            highlights.layers(List.of(new Line("Rate", rate.row()), new Line("Time", time.row()))))
        .endsWith(
            """
            | Rate, `ucx:shm` | old | 0.9 / 0.6 GB/s = 1.50 |
            | Time, `ofi:tcp` | stock | 3 / 4 s/GB = 0.75 |
            """);
  }

  private static Series series(String label, double... values) {
    return new Series(label, DoubleStream.of(values).boxed().toList(), List.of(), null);
  }

  @Test
  void theReadmeShowsOneRunAlone() throws IOException {
    Conditions rerun = new Conditions("a mock", "3 rounds", "def456", "2000-01-02");

    write(
        List.of(SHM.row(), TCP.row()),
        SHM,
        new Outcome(Outcome.VERSION, TCP.row(), rerun, 1, TCP.findings()));

    assertThat(read("README.md")).contains("`ucx:shm`").doesNotContain("`ofi:tcp`");
    assertThat(read("docs/performance.md")).contains("abc123 and def456", "| 11 / 10 µs = 1.10 |");
  }

  @Test
  void aRowThatWasNotMeasuredAgainStandsApartAndOnNoUsersPage() throws IOException {
    Conditions before = new Conditions("a mock", "3 rounds", "0ld", "1999-12-31");
    Outcome old = new Outcome(Outcome.VERSION, TCP.row(), before, 1, TCP.findings());

    write(List.of(old.row(), SHM.row()), old, SHM);

    for (String page : List.of("/targets.md", "/rows.md")) {
      assertThat(read(Pages.FOLDER + page))
          .containsSubsequence(
              "Measured on 2000-01-02",
              "abc123",
              SHM.row(),
              "Not measured since 1999-12-31",
              "0ld",
              old.row())
          .containsOnlyOnce(old.row());
    }
    assertThat(read("docs/performance.md"))
        .contains("3 / 2 µs")
        .doesNotContain("11 / 10 µs", "0ld");
    assertThat(read("README.md")).contains("3 / 2 µs").doesNotContain("11 / 10 µs");
  }

  @Test
  void theManualHasAPlaceForEachBlockOfFigures() throws IOException {
    Files.createDirectory(folder.resolve("docs"));
    for (String page : List.of("README.md", "docs/performance.md")) {
      Files.copy(Path.of(System.getProperty("project.root"), page), folder.resolve(page));
    }

    new Pages(List.of(SHM.row()), Map.of(SHM.row(), SHM)).write(folder);

    assertThat(read("README.md")).contains("| 3 / 2 µs = 1.50 |");
    assertThat(read("docs/performance.md")).contains("| 3 / 2 µs = 1.50 |");
  }

  private void write(List<String> rows, Outcome... outcomes) throws IOException {
    Files.writeString(folder.resolve("README.md"), PAGE);
    Files.writeString(
        Files.createDirectory(folder.resolve("docs")).resolve("performance.md"), PAGE.repeat(3));
    new Pages(rows, Stream.of(outcomes).collect(Collectors.toMap(Outcome::row, each -> each)))
        .write(folder);
  }

  private String read(String page) throws IOException {
    return Files.readString(folder.resolve(page));
  }

  @Test
  void theGridShowsSpeedForLatenciesAndRatesAlike() {
    assertThat(Charts.of(Map.of(SHM.row(), SHM, BULK.row(), BULK)).get(0).data())
        .isEqualTo("0 3 0 0.67\n1 1 3 0.75\n");
  }

  @Test
  void aLabelFromAFileCannotEndTheDataOfAChart() {
    Series odd = new Series("x\"\nEND\n`y`", List.of(1.0), List.of(), null);
    Outcome outcome =
        Scripted.outcome(SHM.row(), List.of(new Finding(SHM.row(), "us", odd, null, null)));

    assertThat(Charts.of(Map.of(SHM.row(), outcome)).get(0).data())
        .startsWith("4 0 \"xENDy\" 1 ")
        .hasLineCount(1);
  }
}
