package io.jfabric.netty;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** A class of the tests in a JVM of its own, which takes and writes lines. */
final class Subprocess implements AutoCloseable {
  private static final String END = "The process has ended.";
  private static final int MOST_OUTPUT = 1 << 16;

  private final Process process;
  private final BlockingQueue<String> lines = new LinkedBlockingQueue<>(MOST_OUTPUT);
  private final StringBuffer output = new StringBuffer();

  Subprocess(String transport, List<String> flags, Class<?> main, Object... arguments)
      throws IOException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"));
    command.addAll(
        List.of("--enable-native-access=ALL-UNNAMED", "-Djfabric.transport=" + transport));
    if (!transport.endsWith(":shm")) {
      command.add("-Djfabric.device=" + Stack.DEVICE);
    }
    command.addAll(flags);
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
    Stream.of(arguments).map(String::valueOf).forEach(command::add);
    process = new ProcessBuilder(command).redirectErrorStream(true).start();
    Thread reader = new Thread(this::read, "output of " + process.pid());
    reader.setDaemon(true);
    reader.start();
  }

  /** Waits for a line that starts with a word, and returns the rest of it. */
  String await(String word) throws InterruptedException {
    while (true) {
      String line = lines.poll(90, TimeUnit.SECONDS);
      assertThat(line).as("Awaiting '%s' after:%n%s", word, output).isNotNull().isNotEqualTo(END);
      if (line.startsWith(word)) {
        return line.substring(word.length()).strip();
      }
    }
  }

  void tell(String line) throws IOException {
    process.getOutputStream().write((line + "\n").getBytes(UTF_8));
    process.getOutputStream().flush();
  }

  String output() {
    return output.toString();
  }

  int awaitExit() throws InterruptedException {
    return process.waitFor();
  }

  /** Sends SIGSTOP. */
  void stop() throws IOException, InterruptedException {
    assertThat(new ProcessBuilder("sh", "-c", "kill -STOP " + process.pid()).start().waitFor())
        .isZero();
  }

  /** Kills it, and deletes the shared memory that bears its process id. */
  @Override
  public void close() throws IOException {
    if (!process.isAlive()) {
      return;
    }
    String own = ".* /dev/shm/(\\S*\\D)?" + process.pid() + "(\\D\\S*)?";
    List<String> maps = List.of();
    try {
      maps = Files.readAllLines(Path.of("/proc/" + process.pid() + "/maps"));
    } catch (IOException exitedMeanwhile) {
      output.append(exitedMeanwhile).append('\n');
    }
    process.destroyForcibly().onExit().join();
    for (String line : maps) {
      if (line.matches(own)) {
        Files.deleteIfExists(Path.of(line.substring(line.indexOf("/dev/shm/"))));
      }
    }
  }

  private void read() {
    try (BufferedReader reader = process.inputReader(UTF_8)) {
      for (String line = reader.readLine(); line != null; line = reader.readLine()) {
        if (output.length() < MOST_OUTPUT) {
          output.append(line).append('\n');
        }
        lines.offer(line);
      }
    } catch (IOException killed) {
      output.append(killed).append('\n');
    }
    lines.offer(END);
  }
}
