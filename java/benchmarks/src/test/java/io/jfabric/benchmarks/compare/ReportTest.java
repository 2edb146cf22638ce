package io.jfabric.benchmarks.compare;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The arithmetic between samples and verdicts. */
class ReportTest {
  private static final Workload LATENCY = new Workload("tag-latency", "ofi:tcp", 8);
  private static final Workload BANDWIDTH = new Workload("put-rate", "ucx:shm", 1 << 20);

  private final Scripted script = new Scripted();
  private final Report report = new Report(true);

  @Test
  void contestantsTakeTurnsAndAreComparedTurnByTurn() throws IOException {
    Duel duel =
        new Duel("row", LATENCY, script.contestant("j", 0, 12_000, 90_000, 24_000))
            .against("C", script.contestant("c", 0, 10_000, 10_000, 20_000), Target.atMost(1.10))
            .against("other", script.contestant("o", 0, 24_000, 180_000, 48_000), null);

    assertThat(linesOf(duel))
        .contains("| row | us | 12 (163%) | C | 10 (50%) | 1.20 | <= 1.1 MISSED | 0.00 met |")
        .contains("| | | 45 (163%) | other | 90 (163%) | 0.50 |");
    assertThat(String.join("", script.turns)).isEqualTo("jcojcojco");
    assertThat(report.summary()).isEqualTo("1 of 2 targets were met. Missed: row.");
    assertThat(report.exitCode(false)).isZero();
    assertThat(report.exitCode(true)).isOne();
  }

  @Test
  void theFasterOfTwoSetUpsIsTheTargetForTimesAndForRates() throws IOException {
    assertThat(linesOf(besideTwoSetUps(LATENCY, 2e3, 1e3, 1e3, 1.8e3)))
        .containsSubsequence(
            "| defaults | 0.5 (40%) | 2.00 | <= 1 MISSED", "| C | 1 (0%) | 1.00 | |");
    assertThat(linesOf(besideTwoSetUps(LATENCY, 2e3, 4e3, 4e3, 1e3)))
        .containsSubsequence("| C | 1 (0%) | 1.00 | <= 1 met |", "| defaults | 2 (38%) | 0.50 | |");
    assertThat(linesOf(besideTwoSetUps(BANDWIDTH, 2e3, 1e3, 1e3, 1e3)))
        .containsSubsequence("| defaults |", "| 0.50 | >= 1 MISSED |", "| C |", "| 1.00 | |");
  }

  @Test
  void theSlowerSetUpCannotStandInForOneThatFailed() throws IOException {
    assertThat(linesOf(besideTwoSetUps(LATENCY, 4e3, 1e3))).doesNotContain("<= 1");
    assertThat(report.exitCode(false)).isOne();
  }

  /** jfabric takes 2 µs in each turn. */
  private Duel besideTwoSetUps(Workload workload, double first, double... second) {
    return new Duel("row", workload, (lab, unused) -> iterations -> new Contestant.Sample(2e3))
        .against(
            "C",
            (lab, unused) -> iterations -> new Contestant.Sample(first),
            workload.isRate() ? Target.atLeast(1) : Target.atMost(1))
        .orIfFaster("defaults", script.contestant("d", 0, second));
  }

  @Test
  void anOpenVerdictGetsMoreTurnsUntilItIsDecided() throws IOException {
    Duel duel =
        new Duel("row", LATENCY, script.contestant("j", 0, 2e3, 4e3, 2e3, 8e3, 8e3, 8e3, 8e3))
            .against(
                "C",
                script.contestant("c", 0, 2e3, 2e3, 2e3, 8e3, 8e3, 8e3, 8e3),
                Target.atMost(1.1))
            .against("other", script.contestant("o", 0, 4e3, 4e3, 4e3), null);

    // Each line is about the turns that its two programs took.
    assertThat(linesOf(duel))
        .contains("| 4 (63%) | C | 4 (75%) | 1.00 | <= 1.1 met |")
        .contains("| 1 (50%) | other | 2 (0%) | 0.50 |");
    assertThat(String.join("", script.turns)).isEqualTo("jco".repeat(3) + "jc".repeat(4));
  }

  @Test
  void aVerdictThatStaysOpenSaysSo() throws IOException {
    double[] wavering =
        IntStream.range(0, 9).mapToDouble(turn -> turn % 2 == 0 ? 4e3 : 2e3).toArray();
    double[] steady = IntStream.range(0, 9).mapToDouble(turn -> 2e3).toArray();
    Duel duel =
        new Duel("row", LATENCY, script.contestant("j", 0, wavering))
            .against("C", script.contestant("c", 0, steady), Target.atMost(1.1));

    assertThat(linesOf(duel)).contains("| 2.00 | <= 1.1 MISSED? |");
    assertThat(script.turns).hasSize(18);
  }

  @Test
  void theTailHasALineAndATargetOfItsOwn() throws IOException {
    Duel duel =
        new Duel("row", LATENCY, script.contestant("j", 0, 4e3, 4e3, 4e3))
            .against(
                "C",
                script.contestant("c", 0, 2e3, 2e3, 2e3),
                Target.atMost(3),
                Target.atMost(1.5));

    assertThat(linesOf(duel))
        .contains("| row p99 | us | 4 (0%) | C | 2 (0%) | 2.00 | <= 1.5 MISSED | |");
    assertThat(report.summary()).isEqualTo("2 of 3 targets were met. Missed: row p99.");
  }

  @Test
  void bandwidthIsInMillionsOfBytesAndAllocationIsATargetToo() throws IOException {
    Duel duel =
        new Duel(BANDWIDTH.name(), BANDWIDTH, script.contestant("j", 16, 1e6, 1e6, 1e6))
            .against("C", script.contestant("c", 0, 2e6, 2e6, 2e6), Target.atLeast(0.95));

    assertThat(linesOf(duel))
        .contains("| put-rate/ucx:shm/1M | MB/s | 1049 (0%) | C | 524 (0%) | 2.00 | >= 0.95 met |")
        .contains("16.00 MISSED");
  }

  @Test
  void aRivalThatFailsFailsTheRunButLeavesTheOtherComparisons() throws IOException {
    Duel duel =
        new Duel("row", LATENCY, script.contestant("j", 0, 2e3, 2e3, 2e3))
            .against("frail", script.contestant("f", 0, 9e3), Target.atMost(1))
            .against("C", script.contestant("c", 0, 2e3, 2e3, 2e3), Target.atMost(1.1));

    assertThat(linesOf(duel)).contains("| frail | DID NOT RUN | | |").contains("| <= 1.1 met |");
    assertThat(String.join("", script.turns)).isEqualTo("jfcjfcjc");
    assertThat(report.summary()).isEqualTo("2 of 2 targets were met. Did not run: row.");
    assertThat(report.exitCode(false)).isOne();
  }

  @Test
  void aRateNeedsNoTailButATimeOfZeroIsAFailure() throws IOException {
    Contestant.Sample withoutLaps = new Contestant.Sample(1e6).withTail(0);
    Duel duel =
        new Duel("row", BANDWIDTH, script.contestant("j", 0, 1e6, 1e6, 1e6))
            .against("C", (lab, workload) -> iterations -> withoutLaps, null)
            .against("stopped clock", script.contestant("s", 0, 0), null);

    assertThat(linesOf(duel)).contains("| C | 1049 (0%) | 1.00 |", "| stopped clock | DID NOT RUN");
  }

  @Test
  void aRowThatDidNotRunFailsTheRun() {
    assertThat(report.add(Scripted.outcome("row", List.of()))).contains("DID NOT RUN");
    assertThat(report.exitCode(false)).isOne();
  }

  private String linesOf(Duel duel) throws IOException {
    return report.add(script.run(duel)).replaceAll(" +", " ");
  }
}
