package io.jfabric.cli.perf;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.jfabric.cli.shell.Failure;
import io.jfabric.internal.text.SocketAddresses;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.lang.management.ManagementFactory;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;

/** The listening side as a second JVM on loopback. It ends with this one, however that ends. */
final class LocalPeer implements AutoCloseable {
  static final String LISTENING = "Listening on ";

  private static final String MAIN = "io.jfabric.cli.Main";
  private static final long EXIT_SECONDS = 5;

  /** Agents, recordings and management ports would collide with this JVM's own. */
  private static final Pattern NOT_INHERITED =
      Pattern.compile(
          "-(agentlib|agentpath|javaagent|Xrunjdwp|Xlog|XX:StartFlightRecording"
              + "|Dcom\\.sun\\.management|Djdk\\.module|-module-path).*");

  private final Process process;
  private final Thread relay;
  private final CompletableFuture<InetSocketAddress> address = new CompletableFuture<>();

  LocalPeer(Map<String, String> options, PrintWriter err) {
    try {
      process = new ProcessBuilder(command(options)).redirectErrorStream(true).start();
    } catch (IOException failed) {
      throw Failure.running("Cannot start a second JVM: " + failed.getMessage(), failed);
    }
    relay = new Thread(() -> relay(err), "output of the peer");
    relay.setDaemon(true);
    relay.start();
  }

  /** In the peer: exits when the pipe from its parent closes. */
  static void exitWithParent() {
    Thread watcher =
        new Thread(
            () -> {
              try {
                System.in.transferTo(OutputStream.nullOutputStream());
              } catch (IOException broken) {
                System.err.println(broken.getMessage());
              } finally {
                System.exit(1);
              }
            },
            "parent watcher");
    watcher.setDaemon(true);
    watcher.start();
  }

  InetSocketAddress address(Duration limit) {
    try {
      // Starting a JVM is not what a short --timeout is meant to limit.
      return address.orTimeout(Math.max(60, limit.toSeconds()), TimeUnit.SECONDS).join();
    } catch (CompletionException failed) {
      throw Failure.running("The second JVM did not start to listen.", failed);
    }
  }

  /** Waits for it to exit after a run. */
  void awaitSuccess() {
    if (exits() && process.exitValue() != 0) {
      throw Failure.running("The second JVM exited with " + process.exitValue() + ".");
    }
  }

  @Override
  public void close() {
    process.toHandle().destroy();
    if (!exits()) {
      process.destroyForcibly();
    }
  }

  private boolean exits() {
    try {
      relay.join(TimeUnit.SECONDS.toMillis(EXIT_SECONDS));
      return process.waitFor(1, TimeUnit.SECONDS);
    } catch (InterruptedException interrupted) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  private void relay(PrintWriter err) {
    try (BufferedReader lines = process.inputReader(UTF_8)) {
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        if (line.startsWith(LISTENING)) {
          address.complete(SocketAddresses.parse(line.split(" ", -1)[2]));
        } else {
          err.println("peer: " + line);
        }
      }
    } catch (IOException | RuntimeException | Error closed) {
      address.completeExceptionally(closed);
    }
    address.completeExceptionally(new IOException("Its output ended."));
  }

  /** What starts this program again, without its arguments. */
  static List<String> thisProgram() {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
        .filter(argument -> !NOT_INHERITED.matcher(argument).matches())
        .forEach(command::add);
    Module module = LocalPeer.class.getModule();
    command.addAll(
        module.isNamed()
            ? List.of(
                "-p", System.getProperty("jdk.module.path"), "-m", module.getName() + "/" + MAIN)
            : List.of("-cp", System.getProperty("java.class.path"), MAIN));
    return command;
  }

  private static List<String> command(Map<String, String> options) {
    List<String> command = thisProgram();
    command.addAll(List.of("perf", "--listen=127.0.0.1:0", "--exit-with-parent"));
    options.forEach((name, value) -> command.add("--set=" + name + "=" + value));
    return command;
  }
}
