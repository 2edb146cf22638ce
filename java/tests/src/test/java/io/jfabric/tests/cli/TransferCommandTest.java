package io.jfabric.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import io.jfabric.cli.Main;
import io.jfabric.tests.harness.Child;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.Namespaces;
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
import java.nio.file.StandardOpenOption;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.stream.Stream;

/** {@code jfabric send} and {@code jfabric receive}. */
class TransferCommandTest {
  private static final int SIZE = (24 << 20) + 5;
  private static final int BLOCK = 256 << 10;

  @OnTransports(only = {"tcp", "verbs", "rdma"})
  void fileArrivesWholeAndTheSenderReportsItsRails(Rig rig) throws IOException {
    for (int size : new int[] {0, SIZE}) {
      Transfer transfer = new Transfer(rig, size);
      CompletableFuture<Outcome> receiver = transfer.receiveHere(0, () -> {});

      JsonObject report = Outcome.of(transfer.send("--json")).json().get(0);

      receiver.join().succeeded();
      transfer.assertWhole();
      assertThat(report.keySet()).contains("seconds", "mb_per_s");
      assertThat(report.get("bytes").getAsLong()).isEqualTo(size);
      assertThat(report.get("bytes_sent").getAsLong()).isEqualTo(size);
      JsonObject rail = report.getAsJsonArray("rails").get(0).getAsJsonObject();
      assertThat(rail.get("device").getAsString()).isEqualTo(Suite.device());
      assertThat(rail.get("bytes").getAsLong()).isGreaterThan(size);
      assertThat(rail.get("failed").getAsBoolean()).isFalse();
    }
  }

  @OnTransports(once = true)
  void rerunSendsOnlyTheRestAfterEitherSideWasKilled(Rig rig) throws IOException {
    Transfer transfer = new Transfer(rig, SIZE);
    CompletableFuture<Child> sender = new CompletableFuture<>();
    CompletableFuture<Outcome> bereft = transfer.receiveHere(2, () -> sender.join().kill());
    sender.complete(transfer.start(Launch.java(), transfer.send("")));
    assertThat(bereft.join().failedWith(1)).contains("sender was lost", "again to send the rest");

    Child receiver = transfer.receiveIn(Launch.java());
    assertThat(run(transfer.send(""), new Trigger(3, receiver::kill)).failedWith(1))
        .contains("Resuming after", "receiver was lost");
    assertThat(transfer.output).doesNotExist();

    long rest = SIZE - Files.size(transfer.part);
    CompletableFuture<Outcome> last = transfer.receiveHere(0, () -> {});
    JsonObject report = Outcome.of(transfer.send("--json")).json().get(0);
    last.join().succeeded();
    transfer.assertWhole();
    assertThat(report.get("bytes_sent").getAsLong())
        .isBetween(rest, rest + BLOCK)
        .isLessThan(SIZE * 2 / 3);
  }

  @OnTransports(once = true)
  void sourceThatChangesLeavesTheOldOutputAsItWas(Rig rig) throws IOException {
    Transfer transfer = new Transfer(rig, SIZE);
    Files.writeString(transfer.output, "old");
    CompletableFuture<Outcome> receiver = transfer.receiveHere(0, () -> {});
    Trigger change =
        new Trigger(
            1, () -> Files.write(transfer.source, new byte[] {1}, StandardOpenOption.WRITE));

    assertThat(run(transfer.send(""), change).failedWith(1)).contains("has changed");

    assertThat(receiver.join().failedWith(1)).contains("has changed");
    assertThat(transfer.output).hasContent("old");
    assertThat(transfer.part).doesNotExist();
  }

  @OnTransports(once = true)
  void diskThatIsFullOrFillsUpIsReportedOnBothSides(Rig rig) throws IOException {
    Transfer transfer = new Transfer(rig, SIZE);
    Path folder = transfer.output.getParent();
    String mount = "mount -t tmpfs -o size=%dm tmpfs '%s'";
    transfer.receiveIn(Namespaces.withMounts(mount.formatted(1, folder)));
    assertThat(Outcome.of(transfer.send("")).failedWith(1)).contains("disk is too full");

    Child receiver = transfer.receiveIn(Namespaces.withMounts(mount.formatted(25, folder)));
    Path filler = Path.of("/proc/" + receiver.pid() + "/root" + folder, "filler");
    Trigger fill = new Trigger(1, () -> Files.write(filler, new byte[8 << 20]));

    assertThat(run(transfer.send(""), fill).failedWith(1)).contains("No space left", "Make room");
    assertThat(receiver.awaitExit(Suite.patience())).isEqualTo(1);
    assertThat(receiver.output()).contains("No space left").doesNotContain("Stored");
  }

  @OnTransports(once = true)
  void transferOverAFileIsRefusedIfTheDiskHasRoomOnlyForThePart(Rig rig) throws IOException {
    Transfer transfer = new Transfer(rig, SIZE);
    String script = "mount -t tmpfs -o size=30m tmpfs '%s'; echo old >'%s'";
    transfer.receiveIn(
        Namespaces.withMounts(script.formatted(transfer.output.getParent(), transfer.output)));

    assertThat(Outcome.of(transfer.send("")).failedWith(1)).contains("disk is too full");
  }

  @OnTransports(once = true)
  void standardOutputGetsTheFileAndNoResult(Rig rig) throws IOException {
    Transfer transfer = new Transfer(rig, BLOCK + 5);
    // The output is a link to the pipe, as /dev/stdout is.
    String script = "ln -s /proc/self/fd/1 \"$0\"; \"$@\" | cat >\"$0.copy\"";
    Child receiver =
        transfer.receiveIn(Launch.java().under("sh", "-ec", script, transfer.output.toString()));

    Outcome.of(transfer.send("")).succeeded();

    assertThat(receiver.awaitSuccess()).contains("Stored");
    assertThat(Path.of(transfer.output + ".copy")).hasSameBinaryContentAs(transfer.source);
  }

  @OnTransports(once = true)
  void wrongPathsAreRefusedBeforeAnythingConnects(Rig rig) {
    Path folder = rig.newFolder();

    assertThat(Outcome.of("send " + folder + "/none --connect 127.0.0.1:0").failedWith(2))
        .contains("no such file");
    assertThat(Outcome.of("send " + folder + " --connect 127.0.0.1:0").failedWith(2))
        .contains("not a regular file");
    assertThat(
            Outcome.of("receive --listen 127.0.0.1:0 --output " + folder + "/none/").failedWith(2))
        .contains("is no folder");
    assertThat(folder).isEmptyDirectory();
  }

  private static Outcome run(String line, StringWriter err) {
    StringWriter out = new StringWriter();
    int code = Main.run(new PrintWriter(out, true), new PrintWriter(err, true), line.split(" +"));
    return new Outcome(code, out.toString(), err.toString());
  }

  /** Standard error, which holds its command up at a line of progress, one for each tenth. */
  private static final class Trigger extends StringWriter {
    private final int line;
    private final Jvm.Action action;
    private boolean pulled;

    Trigger(int line, Jvm.Action action) {
      this.line = line;
      this.action = action;
    }

    @Override
    public void flush() {
      if (!pulled && toString().lines().filter(text -> text.endsWith("MB/s")).count() >= line) {
        pulled = true;
        try {
          action.run();
        } catch (Exception failed) {
          throw new AssertionError(failed);
        }
      }
    }
  }

  /** One source and one output, and the command lines that join them. */
  private static final class Transfer {
    final Path source;
    final Path output;
    final Path part;
    private final Rig rig;
    private final String flags;
    private String address = "";

    Transfer(Rig rig, int size) throws IOException {
      this.rig = rig;
      source = Files.write(rig.newFolder().resolve("source"), Pattern.bytes(size, 1));
      output = rig.newFolder().resolve("output");
      part = output.resolveSibling("output.jfabric-part");
      flags =
          " --transport=%s --rails=%s --set=messenger.reconnect.retries=3"
              .formatted(rig.transport(), Suite.device());
    }

    String send(String more) {
      return "send "
          + source
          + " --connect="
          + address
          + " --block-size="
          + BLOCK
          + flags
          + " "
          + more;
    }

    String receive() {
      return "receive --listen=" + Rig.ANY_PORT + " --output=" + output + flags;
    }

    Child start(Launch launch, String line) {
      return rig.start(launch.main(Main.class, line.split(" ")));
    }

    Child receiveIn(Launch launch) {
      Child receiver = start(launch, receive());
      awaitAddress(receiver::output);
      return receiver;
    }

    CompletableFuture<Outcome> receiveHere(int tenths, Jvm.Action then) {
      Trigger err = new Trigger(tenths, then);
      CompletableFuture<Outcome> outcome =
          CompletableFuture.supplyAsync(
              () -> run(receive(), err), task -> new Thread(task).start());
      awaitAddress(err::toString);
      return outcome;
    }

    private void awaitAddress(Supplier<String> messages) {
      Matcher line = java.util.regex.Pattern.compile("Listening on (\\S+)\n").matcher("");
      Polling.until(() -> line.reset(messages.get()).find());
      address = line.group(1);
    }

    void assertWhole() throws IOException {
      assertThat(Files.mismatch(source, output)).isEqualTo(-1);
      try (Stream<Path> files = Files.list(output.getParent())) {
        assertThat(files).containsExactly(output);
      }
    }
  }
}
