package io.jfabric.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import io.jfabric.cli.Main;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** {@code run}, {@code bcast} and {@code perf bcast}. */
class GroupCommandTest {
  @OnTransports(once = true)
  void runTellsEachRankWhoItIsAndPrefixesItsOutput(Rig rig) {
    String script = "echo $JFABRIC_GROUP_RANK/$JFABRIC_GROUP_SIZE $JFABRIC_WAIT; printf oops >&2";
    Outcome run =
        run("run", "-n", "3", "--set", "wait=yield", "--", "sh", "-c", script).succeeded();

    assertThat(run.out().lines())
        .containsExactlyInAnyOrder("[0] 0/3 yield", "[1] 1/3 yield", "[2] 2/3 yield");
    assertThat(run.err().lines()).containsExactlyInAnyOrder("[0] oops", "[1] oops", "[2] oops");
  }

  @OnTransports(once = true)
  void runStopsAllWhenOneFails(Rig rig) throws IOException {
    Path pid = rig.newFolder().resolve("pid");
    String script =
        """
        if [ $JFABRIC_GROUP_RANK = 0 ]; then sleep 600 & echo $! >"$0"; wait; fi
        until [ -s "$0" ]; do sleep 0.02; done; exit 7
        """;
    assertThat(run("run", "-n", "2", "--", "sh", "-c", script, pid.toString()).failedWith(1))
        .contains("Rank 1 exited with 7");

    // Without a parent it may stay a zombie, which has no command.
    long sleeper = Long.parseLong(Files.readString(pid).strip());
    assertThat(ProcessHandle.of(sleeper).flatMap(process -> process.info().command())).isEmpty();
  }

  @OnTransports(once = true)
  void runLosesNoLineToASlowReader(Rig rig) {
    StringWriter slow =
        new StringWriter() {
          @Override
          public void flush() {
            if (toString().equals("[0] 1\n")) {
              Polling.during(Duration.ofMillis(2500));
            }
          }
        };

    assertThat(runInto(slow, new StringWriter(), "seq", "100")).isZero();

    assertThat(slow.toString().lines()).hasSize(100);
  }

  @OnTransports(once = true)
  void errorInAThreadOfTheCommandFailsIt(Rig rig) {
    StringWriter full =
        new StringWriter() {
          @Override
          public void write(String text, int offset, int length) {
            throw new OutOfMemoryError("made up");
          }
        };
    StringWriter err = new StringWriter();

    assertThat(runInto(full, err, "echo", "lost")).isEqualTo(1);

    assertThat(err.toString()).contains("OutOfMemoryError: made up", "-Xmx").hasLineCount(2);
  }

  @OnTransports(once = true)
  void ranksMayShareAnOutputEvenIfItIsTheSource(Rig rig) throws IOException {
    Path folder = rig.newFolder();
    byte[] bytes = Pattern.bytes((3 << 20) + 5, 1);
    Path file = Files.write(folder.resolve("model"), bytes);
    for (String output : List.of("copy", "model")) {
      String line =
          ("bcast %s --output %s/%s --transport %s --device %s --set group.size=2"
                  + " --set group.rendezvous=file:%s/port --set group.rank=")
              .formatted(file, folder, output, rig.transport(), Suite.device(), rig.newFolder());
      CompletableFuture<Outcome> other =
          CompletableFuture.supplyAsync(
              () -> Outcome.of(line + 1), task -> new Thread(task).start());

      Outcome.of(line + 0).succeeded();

      other.join().succeeded();
      assertThat(folder.resolve(output)).hasBinaryContent(bytes);
      assertThat(folder.toFile().list()).containsExactlyInAnyOrder("model", "copy");
    }
  }

  @OnTransports(once = true)
  void bcastRefusesASourceThatChangesMeanwhile(Rig rig) throws IOException {
    Path folder = rig.newFolder();
    Path file = Files.write(folder.resolve("model"), new byte[1 << 20]);
    // The pipe holds the command up until its reader has written to the source.
    String script = "mkfifo out; echo ready; exec <out; printf x 1<>model; cat >/dev/null";
    rig.start(new ProcessBuilder("sh", "-ec", script).directory(folder.toFile()))
        .awaitOutput("ready");
    String line =
        "bcast %s --output %s/out --transport %s --device %s --set group.size=1 --set group.rank=0";

    assertThat(
            Outcome.of(line.formatted(file, folder, rig.transport(), Suite.device())).failedWith(1))
        .contains("has changed");
  }

  @OnTransports(once = true)
  void wrongUsageIsExplained(Rig rig) {
    assertThat(Outcome.of("run -n 0 -- true").failedWith(2)).contains("-n is from 1");
    assertThat(Outcome.of("run -n 1 --set wiat=spin -- true").failedWith(2)).contains("wait");
    assertThat(Outcome.of("run -n 1 -- /no/such/program").failedWith(1)).contains("Cannot start");
    assertThat(Outcome.of("bcast a --output b").failedWith(2)).contains("jfabric run");
    assertThat(Outcome.of("perf bcast --ranks 0").failedWith(2)).contains("--ranks is from 1");
    assertThat(Outcome.of("perf tag-latency --ranks 2").failedWith(2)).contains("is for bcast");
    String alone = " --set group.rank=0 --set group.size=1 --transport " + rig.transport();
    alone += " --device " + Suite.device() + " --set messenger.shared-memory=false";
    Path folder = rig.newFolder();
    assertThat(
            Outcome.of("bcast " + folder + "/none --output " + folder + "/b" + alone).failedWith(1))
        .contains("no such file");
    assertThat(Outcome.of("bcast a --output b --root 1" + alone).failedWith(2)).contains("--root");
    assertThat(folder).isEmptyDirectory();
  }

  @OnTransports(once = true, seconds = 120)
  void bcastPutsTheRootsFileOnEveryRank(Rig rig) throws IOException {
    Path folder = rig.newFolder();
    Path file = Files.write(folder.resolve("model"), Pattern.bytes((33 << 20) + 5, 1));
    List<String> line = new ArrayList<>(List.of("run", "-n", "3", "--transport", rig.transport()));
    line.addAll(List.of("--device", Suite.device(), "--"));
    String output = "--output=" + folder.resolve("copy-{rank}");
    line.addAll(
        Launch.java().main(Main.class, "bcast", "" + file, output, "--root=1", "--json").command());

    String out = run(line.toArray(String[]::new)).succeeded().out();

    assertThat(out).startsWith("[1] {\"bytes\":" + Files.size(file) + ",\"ranks\":3,");
    assertThat(folder.toFile().list())
        .containsExactlyInAnyOrder("model", "copy-0", "copy-1", "copy-2");
    for (int rank = 0; rank < 3; rank++) {
      assertThat(Files.mismatch(file, folder.resolve("copy-" + rank))).isEqualTo(-1);
    }
  }

  @OnTransports(once = true, seconds = 120)
  void perfBcastStartsItsRanksAndVerifies(Rig rig) {
    List<JsonObject> results =
        Outcome.of(
                "perf bcast --ranks 2 --size 0,1M --iterations 4 --warm-up 0 --verify --json --blocking"
                    + (" --transport " + rig.transport() + " --device " + Suite.device()))
            .json();

    assertThat(results.stream().map(each -> each.get("size").getAsLong()))
        .containsExactly(0L, 1L << 20);
    assertThat(results.get(1).get("ranks").getAsInt()).isEqualTo(2);
    assertThat(results.get(1).get("verified").getAsBoolean()).isTrue();
    assertThat(results.get(1).get("mb_per_s").getAsDouble()).isPositive();
  }

  @OnTransports(once = true, seconds = 120)
  void perfMeasuresAndVerifiesEachOtherCollective(Rig rig) {
    String tests = "barrier allreduce reduce reduce-scatter allgather gather scatter all-to-all";
    for (String test : tests.split(" ")) {
      String place = "file:" + rig.newFolder().resolve("rendezvous");
      String command =
          "perf %s%s --iterations 2 --warm-up 0 --verify --json --blocking --transport %s --device %s"
                  .formatted(
                      test,
                      test.equals("barrier") ? "" : " --size 40000",
                      rig.transport(),
                      Suite.device())
              + " --set group.size=2 --set group.rendezvous="
              + place
              + " --set group.rank=";
      CompletableFuture<Outcome> other =
          CompletableFuture.supplyAsync(
              () -> Outcome.of(command + 1), task -> new Thread(task).start());

      JsonObject result = Outcome.of(command + 0).json().get(0);

      assertThat(other.join().json()).isEmpty();
      assertThat(result.get("test").getAsString()).isEqualTo(test);
      assertThat(result.get("verified").getAsBoolean()).isTrue();
      assertThat(result.get("mean_us").getAsDouble()).isPositive();
    }
    assertThat(Outcome.of("perf allreduce --size 6").failedWith(2)).contains("multiple of 4");
  }

  private static int runInto(StringWriter out, StringWriter err, String program, String argument) {
    return Main.run(
        new PrintWriter(out, true),
        new PrintWriter(err, true),
        "run",
        "-n1",
        "--",
        program,
        argument);
  }

  private static Outcome run(String... arguments) {
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    int code = Main.run(new PrintWriter(out, true), new PrintWriter(err, true), arguments);
    return new Outcome(code, out.toString(), err.toString());
  }
}
