package io.jfabric.tests.docs;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.examples.Blocks;
import io.jfabric.examples.Digest;
import io.jfabric.examples.Download;
import io.jfabric.examples.Echo;
import io.jfabric.examples.Hello;
import io.jfabric.examples.KeyValueStore;
import io.jfabric.examples.NettyEcho;
import io.jfabric.examples.Rpc;
import io.jfabric.examples.Training;
import io.jfabric.tests.harness.Launch;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs each example as its Javadoc says, in two JVMs. */
@Timeout(value = 2, unit = TimeUnit.MINUTES, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ExamplesTest {
  private final List<Process> started = new ArrayList<>();

  @TempDir Path folder;

  @AfterEach
  void stop() {
    started.forEach(Process::destroyForcibly);
  }

  @Test
  void helloGreetsBothWays() throws Exception {
    assertThat(run(Hello.class, "ofi:tcp", "", ""))
        .containsExactly("Hello from the listening side", "Hello from the connecting side");
  }

  @Test
  void echoReturnsTheText() throws Exception {
    assertThat(run(Echo.class, "ucx:tcp", "", "there-and-back")).containsExactly("there-and-back");
  }

  @Test
  void rpcPrintsTheAnswer() throws Exception {
    assertThat(run(Rpc.class, "ofi:tcp", "", "quiet")).containsExactly("Reply 1: QUIET");
  }

  @Test
  void theStoreFindsKeysThatCollideAndMissesOthers() throws Exception {
    // Aa, BB and C# have the same hash code.
    assertThat(run(KeyValueStore.class, "ucx:tcp", "Aa=1 BB=2 k=old k=new", "BB Aa C# k"))
        .containsExactly("BB=2", "Aa=1", "C# is absent", "k=new");
  }

  @Test
  void theMessengersServerDigestsALargeFile() throws Exception {
    Path file = largeFile();
    byte[] digest = MessageDigest.getInstance("SHA-256").digest(Files.readAllBytes(file));

    assertThat(run(Digest.class, "ofi:tcp", "", file.toString()))
        .containsExactly(HexFormat.of().formatHex(digest));
  }

  @Test
  void theDownloadIsACopyOfTheFile() throws Exception {
    Path file = largeFile();
    Path copy = folder.resolve("copy");

    // The route depends on whether this kernel lets one process read another.
    assertThat(run(Download.class, "ucx:tcp", file.toString(), copy.toString()))
        .singleElement()
        .isIn("Got 1000003 bytes by CROSS_MEMORY", "Got 1000003 bytes by RAILS");
    assertThat(copy).hasSameBinaryContentAs(file);
  }

  @Test
  void nettyEchoReturnsTheText() throws Exception {
    assertThat(run(NettyEcho.class, "ofi:tcp", "", "there-and-back"))
        .containsExactly("there-and-back");
  }

  @Test
  void everyRankOfTheTrainingFindsTheLine() throws Exception {
    for (int rank = 0; rank < 3; rank++) {
      started.add(
          Launch.java()
              .flags(
                  "-Djfabric.device=lo", "-Djfabric.group.size=3", "-Djfabric.group.rank=" + rank)
              .flags("-Djfabric.group.rendezvous=file:" + folder.resolve("rendezvous"))
              .main(Training.class)
              .redirectError(ProcessBuilder.Redirect.appendTo(folder.resolve("errors").toFile()))
              .start());
    }
    for (Process rank : started) {
      assertThat(rank.inputReader().lines()).as(errors()).containsExactly("y = 3.000 x + 2.000");
      assertThat(rank.waitFor()).as(errors()).isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(classes = {Hello.class, Echo.class, Rpc.class})
  void theFirstExamplesFitOnAPage(Class<?> example) throws IOException {
    assertThat(linesOf(example)).hasSizeLessThan(60);
  }

  /** {@code BlockServerTest} runs it. */
  @Test
  void theBlockServerFitsOnTwo() throws IOException {
    assertThat(linesOf(Blocks.class)).hasSizeLessThan(100);
  }

  private Path largeFile() throws IOException {
    byte[] bytes = new byte[1_000_003];
    new Random(1).nextBytes(bytes);
    return Files.write(folder.resolve("file"), bytes);
  }

  private static List<String> linesOf(Class<?> example) throws IOException {
    Path source =
        Path.of(System.getProperty("project.root"), "java/examples/src/main/java")
            .resolve(example.getName().replace('.', '/') + ".java");
    return Files.readAllLines(source);
  }

  /** The lines that the connecting side printed, then those of the listening side. */
  private List<String> run(Class<?> example, String transport, String served, String asked)
      throws Exception {
    Process server = start(example, transport, "listen 127.0.0.1:0 " + served);
    BufferedReader serverOutput = server.inputReader();
    String listening = serverOutput.readLine();
    assertThat(listening).as(errors()).startsWith("Listening on port ");
    String address = "127.0.0.1:" + listening.replaceAll("\\D", "");
    Process client = start(example, transport, "connect " + address + " " + asked);

    List<String> lines = new ArrayList<>(client.inputReader().lines().toList());
    assertThat(client.waitFor()).as(errors()).isZero();
    lines.addAll(serverOutput.lines().toList());
    assertThat(server.waitFor()).as(errors()).isZero();
    assertThat(errors()).doesNotContain("WARNING", "Exception");
    return lines;
  }

  private Process start(Class<?> example, String transport, String arguments) throws IOException {
    Process process =
        Launch.java()
            .flags("-Djfabric.transport=" + transport, "-Djfabric.device=lo")
            .flags("-Dio.netty.machineId=02:00:00:00:00:01") // Netty warns if there is no NIC.
            .main(example, arguments.strip().split(" "))
            .redirectError(ProcessBuilder.Redirect.appendTo(folder.resolve("errors").toFile()))
            .start();
    started.add(process);
    return process;
  }

  private String errors() throws IOException {
    return Files.readString(folder.resolve("errors"));
  }
}
