package io.jfabric.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.google.gson.JsonObject;
import io.jfabric.cli.Main;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(value = 5, unit = TimeUnit.MINUTES, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class PerfCommandTest {
  private static final String BRIEF = " --warm-up 0 --iterations 5 ";
  private static final String OFI = " --transport ofi:tcp --device lo ";
  private static final String UCX = " --transport ucx:tcp --device lo ";

  @Test
  void theTourVerifiesEveryOperationOnEveryTransport() {
    List<JsonObject> lines = Outcome.of("perf --json --window 4" + BRIEF).json();

    for (String transport : Suite.transports()) {
      assertThat(lines)
          .filteredOn(line -> line.get("transport").getAsString().equals(transport))
          .extracting(line -> line.get("test").getAsString())
          .contains("tag-latency", "am-latency", "stream-latency", "put-latency", "get-latency")
          .contains("atomic-latency", "tag-rate", "am-rate", "stream-rate", "put-rate", "get-rate")
          .contains("register");
    }
    for (JsonObject line : lines) {
      String test = line.get("test").getAsString();
      assertThat(line.get("iterations").getAsLong()).isEqualTo(5);
      assertThat(line.has("p50_us") && line.has("p99_us") && line.has("mean_us"))
          .isEqualTo(test.endsWith("-latency"));
      assertThat(line.has("messages_per_s") && line.has("mb_per_s"))
          .isEqualTo(test.endsWith("-rate"));
      assertThat(line.has("first_us") && line.has("cached_us")).isEqualTo(test.equals("register"));
      if (!test.equals("register")) {
        assertThat(line.get("verified").getAsBoolean()).isTrue();
      }
      if (line.get("transport").getAsString().endsWith(":tcp")) {
        assertThat(line.get("device").getAsString()).isEqualTo("lo");
      }
    }
  }

  @OnTransports(only = {"verbs", "rdma"})
  void twoSidesVerifyEachKindOfOperationOnAnRdmaDevice(Rig rig) throws IOException {
    String way = " --transport %s --device %s ".formatted(rig.transport(), Suite.device());
    for (String test :
        List.of("tag-latency", "am-rate", "stream-rate", "put-rate", "get-latency")) {
      String address = freeAddress();
      CompletableFuture<Outcome> listening = start("perf" + way + "--listen " + address);

      List<JsonObject> lines =
          Outcome.of(
                  "perf "
                      + test
                      + " --size 8,100KiB --verify --json"
                      + BRIEF
                      + way
                      + "--connect "
                      + address)
              .json();

      listening.join().succeeded();
      assertThat(lines).hasSize(2).allMatch(line -> line.get("verified").getAsBoolean());
    }
  }

  @Test
  void theListenerTakesTheTestFromTheOtherSideWhichMayStartFirst() throws IOException {
    String address = freeAddress();
    CompletableFuture<Outcome> connecting =
        start(
            "perf am-rate --size 0,9KiB,0.5M --window 3 --verify --json --idle-endpoints 2 --blocking"
                + BRIEF
                + UCX
                + "--connect "
                + address);

    Outcome listening = Outcome.of("perf" + UCX + "--listen " + address).succeeded();

    assertThat(listening.out()).isEmpty();
    assertThat(listening.err()).contains("Listening on " + address + " with ucx:tcp on lo");
    List<JsonObject> lines = connecting.join().json();
    assertThat(lines)
        .extracting(line -> line.get("size").getAsInt())
        .containsExactly(0, 9216, 524288);
    JsonObject last = lines.get(2);
    assertThat(last.get("window").getAsInt()).isEqualTo(3);
    assertThat(last.get("idle_endpoints").getAsInt()).isEqualTo(2);
    assertThat(last.get("mb_per_s").getAsDouble())
        .isCloseTo(last.get("messages_per_s").getAsDouble() * 524288 / 1e6, withinPercentage(0.2));
  }

  @Test
  void aFloodOfManyBatchesArrivesWholeAndAllocatesNothing() throws IOException {
    JsonObject line =
        between(OFI, "tag-rate --size 21 --verify --json --warm-up 50ms --iterations 50000" + OFI)
            .json()
            .get(0);

    assertThat(line.get("verified").getAsBoolean()).isTrue();
    assertThat(line.get("allocated_bytes_per_op").getAsDouble()).isLessThan(1);
  }

  @Test
  void batchedRatesArriveWhole() throws IOException {
    for (String test : List.of("tag-rate", "am-rate", "put-rate")) {
      String flags = " --batch --window 7 --size 21 --verify --json --warm-up 0 --iterations 1000";

      JsonObject line = between(UCX, test + flags + UCX).json().get(0);

      assertThat(line.get("batch").getAsInt()).isEqualTo(3);
      assertThat(line.get("verified").getAsBoolean()).isTrue();
    }
  }

  @Test
  void theTableIgnoresTheLocale() throws IOException {
    Locale before = Locale.getDefault();
    Locale.setDefault(Locale.forLanguageTag("ar-EG"));
    try {
      assertThat(between(OFI, "atomic-latency --size 4" + BRIEF + OFI).succeeded().out())
          .matches(
              "TRANSPORT .*\nofi:tcp +atomic-latency +4 B +5( +[0-9.]+){3} +- +- +[0-9.]+ +-\n");
    } finally {
      Locale.setDefault(before);
    }
  }

  @Test
  void aMissingTransportOrDeviceExitsWithThree() {
    assertThat(Outcome.of("perf tag-latency --transport ofi:efa --device lo").failedWith(3))
        .contains("ofi:efa");
    assertThat(Outcome.of("perf --transport ofi:tcp --device nosuch0").failedWith(3))
        .contains("nosuch0");
  }

  @Test
  void aClosedPortExitsWithOne() throws IOException {
    try (Socket reserved = new Socket()) {
      reserved.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
      String address = "127.0.0.1:" + reserved.getLocalPort();

      Outcome outcome = Outcome.of("perf --timeout 500ms" + OFI + "--connect " + address);

      assertThat(outcome.failedWith(1)).contains(address);
    }
  }

  @Test
  void onlyThePeerWithTheKeyIsServed(@TempDir Path folder) throws IOException {
    String key = " --key-file " + Files.writeString(folder.resolve("key"), "0123456789abcdef0123");
    String wrong =
        " --key-file " + Files.writeString(folder.resolve("bad"), "fedcba9876543210fedc");
    String address = freeAddress();
    String connect = "perf tag-latency" + BRIEF + OFI + "--connect " + address;
    CompletableFuture<Outcome> listening = start("perf" + OFI + "--listen " + address + key);

    assertThat(Outcome.of(connect + wrong).failedWith(1)).contains("key");
    Outcome.of(connect + key).succeeded();
    listening.join().succeeded();
  }

  @Test
  void killingEitherJvmEndsTheOther(@TempDir Path folder) throws Exception {
    for (boolean killPeer : new boolean[] {true, false}) {
      Path log = folder.resolve("output");
      Process parent =
          Launch.java()
              .main(Main.class, ("perf tag-latency --json --paced" + BRIEF + OFI).split(" +"))
              .redirectErrorStream(true)
              .redirectOutput(log.toFile())
              .start();
      try {
        parent.getOutputStream().write('\n');
        parent.getOutputStream().flush();
        Polling.until(() -> read(log).contains("p50_us") || !parent.isAlive(), Suite.patience());
        ProcessHandle peer = parent.children().findFirst().orElseThrow();

        (killPeer ? peer : parent.toHandle()).destroyForcibly();

        if (killPeer) {
          parent.getOutputStream().write('\n');
          parent.getOutputStream().flush();
          assertThat(parent.waitFor()).isOne();
          assertThat(read(log)).containsPattern("jfabric: .*(lost|ended)").doesNotContain("\tat ");
        } else {
          // An orphan may stay a zombie, which has no command.
          Polling.until(() -> peer.info().command().isEmpty(), Suite.patience());
          assertThat(peer.info().command()).isEmpty();
        }
      } finally {
        parent.destroyForcibly();
      }
    }
  }

  private static Outcome between(String listenerFlags, String driverFlags) throws IOException {
    String address = freeAddress();
    CompletableFuture<Outcome> listening = start("perf" + listenerFlags + "--listen " + address);
    Outcome driving = Outcome.of("perf " + driverFlags + " --connect " + address).succeeded();
    listening.join().succeeded();
    return driving;
  }

  private static CompletableFuture<Outcome> start(String line) {
    return CompletableFuture.supplyAsync(
        () -> Outcome.of(line + " --timeout " + Suite.patience().toSeconds() + "s"),
        task -> new Thread(task, "other side").start());
  }

  private static String freeAddress() throws IOException {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return "127.0.0.1:" + socket.getLocalPort();
    }
  }

  private static String read(Path file) {
    try {
      return Files.readString(file);
    } catch (IOException failed) {
      throw new AssertionError(failed);
    }
  }
}
