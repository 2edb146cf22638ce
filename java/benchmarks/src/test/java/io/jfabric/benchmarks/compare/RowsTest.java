package io.jfabric.benchmarks.compare;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** Which rows run, and which processes they share. */
class RowsTest {
  private static final Workload WORKLOAD = new Workload("tag-latency", "ofi:tcp", 8);
  private static final long FATAL_SIZE = 13;

  private final Scripted script = new Scripted();
  private final List<String> events = new ArrayList<>();

  @Test
  void rowsHaveDistinctNames() {
    assertThat(Rows.all().stream().map(Row::name)).doesNotHaveDuplicates();
  }

  @Test
  void onlyRowsWithATargetAreLeftForTheShortRun() {
    assertThat(Rows.core().stream().flatMap(row -> row.targetsOnly().stream()).map(Row::name))
        .contains("tag-latency/ofi:tcp/8", "am-rate/ofi:shm/8", "get-rate/ofi:tcp/1M")
        .contains("put-latency/ucx:tcp/64K", "first-message/ucx:shm", "growth-size/ofi:shm/10M")
        .doesNotContain("tag-latency/ofi:tcp/4K", "tag-rate/ofi:tcp/8", "put-latency/ofi:shm/1M");
  }

  @Test
  void theKeyRunHasTheRowsOfEachKeyTarget() {
    assertThat(Rows.all().stream().filter(Row::isKey).map(Row::name))
        .contains("instructions/ucx:shm/8", "am-latency/ofi:shm/8", "stream-latency/ucx:shm/8")
        .contains("get-rate/ofi:shm/8", "atomic-latency/ucx:shm/8", "stream-rate/ofi:shm/4K")
        .contains("put-rate/ucx:tcp/1M", "stream-latency/ucx:tcp/64K", "stream-rate/ucx:shm/64K")
        .contains("tag-latency/ofi:tcp/8", "tag-latency/ofi:tcp/64K", "idle-worker/ofi:tcp/new")
        .hasSize(52);
  }

  @Test
  void resumingRepeatsWhatFailedOrLackedARival() throws IOException {
    Row whole =
        new Duel("row", WORKLOAD, script.contestant("j", 0, 1, 1, 1))
            .against("C", script.contestant("c", 0, 1, 1, 1), Target.atMost(2))
            .against("other", script.contestant("o", 0), null);
    Row judged = whole.targetsOnly().orElseThrow();
    Map<String, Outcome> earlier = Map.of("row", script.run(judged));

    assertThat(script.turns).doesNotContain("o");
    assertThat(Bench.missing(List.of(judged), earlier)).isEmpty();
    assertThat(Bench.missing(List.of(whole), earlier)).containsExactly(whole);
    assertThat(Bench.missing(List.of(judged), Map.of())).containsExactly(judged);
    Row start = new StartRow("ofi:tcp");
    assertThat(
            Bench.missing(
                List.of(start), Map.of(start.name(), Scripted.outcome(start.name(), List.of()))))
        .containsExactly(start);
  }

  @Test
  void neighboursShareProcessesWhichEndBeforeAnotherRowIsTimed() throws IOException {
    List<Row> rows = List.of(row("a", 1), row("a", 2), row("b", 3), row("a", 4));
    try (Pool pool = script.lab.pool()) {
      for (int index = 0; index < rows.size(); index++) {
        pool.advanceTo(rows.subList(index, rows.size()));
        rows.get(index).run(script.lab);
      }
    }

    assertThat(events)
        .containsExactly("start a [1, 2]", "end a", "start b [3]", "end b", "start a [4]", "end a");
  }

  @Test
  void processesThatFailedAreNotHandedToTheNextRow() throws IOException {
    List<Row> rows = LongStream.of(FATAL_SIZE, 14).mapToObj(size -> row("a", size)).toList();
    script.lab.pool().advanceTo(rows);
    assertThatIOException().isThrownBy(() -> rows.get(0).run(script.lab));
    script.lab.pool().advanceTo(rows.subList(1, 2));
    rows.get(1).run(script.lab);

    assertThat(events).containsExactly("start a [13, 14]", "end a", "start a [14]");
  }

  private Row row(String key, long size) {
    Kept.Starter starter =
        (lab, ahead) -> {
          events.add("start " + key + " " + ahead.stream().map(Workload::size).toList());
          return new Kept.Processes() {
            @Override
            public Contestant.Sample sample(Workload workload) throws IOException {
              if (workload.size() == FATAL_SIZE) {
                throw new IOException("It has ended.");
              }
              return new Contestant.Sample(1000);
            }

            @Override
            public void close() {
              events.add("end " + key);
            }
          };
        };
    return new Duel(key + size, WORKLOAD, new Kept(key, WORKLOAD.withSize(size), starter));
  }
}
