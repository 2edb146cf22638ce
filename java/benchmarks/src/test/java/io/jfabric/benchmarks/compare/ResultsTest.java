package io.jfabric.benchmarks.compare;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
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
    Path readme = Files.writeString(folder.resolve("README.md"), PAGE);
    Path page =
        Files.writeString(
            Files.createDirectory(folder.resolve("docs")).resolve("performance.md"), PAGE);
    Outcome gone = Scripted.besideC("gone", "us", 9, 1, CLOSE);

    new Pages(
            List.of(TCP.row(), SHM.row(), BULK.row(), "unmeasured"),
            Map.of(SHM.row(), SHM, TCP.row(), TCP, BULK.row(), BULK, gone.row(), gone))
        .write(folder);

    assertThat(Files.readString(page))
        .startsWith("before\n")
        .endsWith("-->\nafter\n")
        .contains("Measured on 2000-01-02", "3 of the 4 rows, at commit abc123", "On a mock.")
        .contains("| close | <= 1.25 | **1 of 2** | 1.30 | 1.50 | `tag-latency/ucx:shm/8` |")
        .contains("| `tag-rate`: rate over C | >= 0.5 | 1 of 1 | 0.75 | 0.75 |")
        .contains("(performance/latency.svg)")
        .doesNotContain("stale", "gone", "rate.svg");
    assertThat(Files.readString(readme))
        .contains("| 8-byte latency, `ucx:shm` | 3 µs | 2 µs |  |")
        .contains("| 1 MiB messages, `ucx:tcp` | 3 GB/s | 4 GB/s |  |");
    assertThat(Files.readString(folder.resolve("docs/contributing/benchmark/rows.md")))
        .contains("| 3 (0%) | C | 2 (0%) | 1.50 | <= 1.25 **missed** |");
    assertThat(Results.read(folder.resolve(Pages.RESULTS)).values())
        .containsExactly(TCP, SHM, BULK);
  }

  @Test
  void aRowThatWasNotMeasuredAgainStandsApartAndInNoChart() throws IOException {
    Path readme = Files.writeString(folder.resolve("README.md"), PAGE);
    Path page =
        Files.writeString(
            Files.createDirectory(folder.resolve("docs")).resolve("performance.md"), PAGE);
    Conditions before = new Conditions("a mock", "3 rounds", "0ld", "1999-12-31");
    Outcome old = new Outcome(Outcome.VERSION, BULK.row(), before, 1, BULK.findings());

    new Pages(List.of(old.row(), SHM.row()), Map.of(old.row(), old, SHM.row(), SHM)).write(folder);

    assertThat(Files.readString(page))
        .containsSubsequence(
            "Measured on 2000-01-02",
            "abc123",
            SHM.row(),
            "Not measured since 1999-12-31",
            "0ld",
            old.row())
        .containsOnlyOnce(old.row())
        .doesNotContain("bandwidth.svg");
    assertThat(Files.readString(folder.resolve("docs/contributing/benchmark/rows.md")))
        .containsSubsequence(SHM.row(), "Not measured since 1999-12-31", old.row());
    assertThat(Files.readString(readme)).contains("8-byte latency").doesNotContain("1 MiB");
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
