package io.jfabric.cli.group;

import io.jfabric.cli.shell.Caught;
import io.jfabric.cli.shell.Failure;
import io.jfabric.collectives.GroupOptions;
import io.jfabric.internal.text.Text;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.PrintWriter;
import java.lang.ProcessBuilder.Redirect;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** The ranks of a group as processes on this host. They end with this JVM, unless it is killed. */
public final class LocalRanks {
  /** The most that {@link #run} starts. */
  public static final int MOST = 1024;

  private static final long STOP_SECONDS = 5;
  private static final long OUTPUT_MILLIS = 2000;
  private static final long STEP_MILLIS = 10;

  private final PrintWriter out;
  private final PrintWriter err;
  private final boolean prefixesResults;
  private final List<Process> ranks = new CopyOnWriteArrayList<>();
  private final List<LineRelay> relays = new ArrayList<>();
  private final Caught caught = new Caught();

  /** Each line of standard error gets its rank in front, and of standard output if asked for. */
  public LocalRanks(PrintWriter out, PrintWriter err, boolean prefixesResults) {
    this.out = out;
    this.err = err;
    this.prefixesResults = prefixesResults;
  }

  /**
   * Runs a command on each rank until all have ended, or one has failed. Rank 0 reads this JVM's
   * standard input.
   *
   * @param options reach the ranks through their environment
   */
  public void run(int count, List<String> command, Map<String, String> options) {
    Path folder;
    try {
      folder = Files.createTempDirectory("jfabric-run");
    } catch (IOException failed) {
      throw Failure.running("Cannot make a temporary folder: " + failed.getMessage(), failed);
    }
    Thread hook = new Thread(() -> stop(folder), "stop the ranks");
    Runtime.getRuntime().addShutdownHook(hook);
    try {
      Map<String, String> settings = new HashMap<>(options);
      settings.put(GroupOptions.SIZE.name(), String.valueOf(count));
      settings.put(GroupOptions.RENDEZVOUS.name(), "file:" + folder.resolve("rendezvous"));
      BlockingQueue<Process> ended = new LinkedBlockingQueue<>();
      for (int rank = 0; rank < count; rank++) {
        settings.put(GroupOptions.RANK.name(), String.valueOf(rank));
        var unused = start(rank, command, settings).onExit().thenAccept(ended::add);
      }
      for (int left = count; left > 0; left--) {
        Process process = ended.take();
        if (process.exitValue() != 0) {
          throw Failure.running(
              "Rank %s exited with %s%s."
                  .formatted(
                      ranks.indexOf(process),
                      process.exitValue(),
                      left > 1 ? ", so the others were stopped" : ""));
        }
      }
    } catch (InterruptedException interrupted) {
      Thread.currentThread().interrupt();
      throw Failure.running("Interrupted; the ranks were stopped.", interrupted);
    } finally {
      stop(folder);
      awaitOutput();
      forget(hook);
    }
    caught.rethrow();
  }

  private Process start(int rank, List<String> command, Map<String, String> options) {
    ProcessBuilder builder = new ProcessBuilder(command);
    builder.redirectInput(rank == 0 ? Redirect.INHERIT : Redirect.from(new File("/dev/null")));
    options.forEach(
        (name, value) ->
            builder
                .environment()
                .put("JFABRIC_" + name.toUpperCase(Locale.ROOT).replaceAll("[.-]", "_"), value));
    Process process;
    try {
      process = builder.start();
    } catch (IOException failed) {
      throw Failure.running(
          "Cannot start %s. Is it installed, and on the PATH?"
              .formatted(Text.quote(command.get(0))),
          failed);
    }
    ranks.add(process);
    String prefix = "[" + rank + "] ";
    relay(process.inputReader(Charset.defaultCharset()), out, prefixesResults ? prefix : "");
    relay(process.errorReader(Charset.defaultCharset()), err, prefix);
    return process;
  }

  private void relay(BufferedReader from, PrintWriter to, String prefix) {
    relays.add(LineRelay.start(from, to, prefix, caught));
  }

  /** A rank may be a script, so what it has started is stopped too. */
  private void stop(Path folder) {
    List<ProcessHandle> all =
        ranks.stream()
            .filter(Process::isAlive)
            .flatMap(rank -> Stream.concat(Stream.of(rank.toHandle()), rank.descendants()))
            .toList();
    all.forEach(ProcessHandle::destroy);
    CompletableFuture.allOf(
            all.stream().map(ProcessHandle::onExit).toArray(CompletableFuture<?>[]::new))
        .completeOnTimeout(null, STOP_SECONDS, TimeUnit.SECONDS)
        .join();
    all.forEach(ProcessHandle::destroyForcibly);
    folder.resolve("rendezvous").toFile().delete();
    folder.toFile().delete();
  }

  /**
   * A process that a rank has left behind may keep its output open for ever. The time that a slow
   * reader of this JVM's output takes does not count, or the last lines would be lost.
   */
  private void awaitOutput() {
    long left = OUTPUT_MILLIS;
    try {
      for (LineRelay relay : relays) {
        while (!relay.awaitEnd(STEP_MILLIS) && (left > 0 || relay.isWriting())) {
          left -= relay.isWriting() ? 0 : STEP_MILLIS;
        }
      }
    } catch (InterruptedException interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private static boolean forget(Thread hook) {
    try {
      return Runtime.getRuntime().removeShutdownHook(hook);
    } catch (IllegalStateException shuttingDown) {
      return false;
    }
  }
}
