package io.jfabric.tests.contract.loading;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.tests.harness.Child;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Self;
import io.jfabric.tests.harness.Setup;
import io.jfabric.tests.harness.Stopwatch;
import io.jfabric.tests.harness.Suite;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

class ProcessTest {
  @OnTransports(needsWorkarounds = true)
  void jvmExitsAtOnceThoughNothingWasClosed(Rig rig) {
    Child application = rig.start(Launch.java().main(Application.class, argument(rig.transport())));
    application.awaitOutput("delivered 42");
    Stopwatch watch = new Stopwatch();

    String output = application.awaitSuccess();

    watch.assertWithin(Duration.ZERO);
    assertThat(output).as("nothing else is printed").isEqualTo(rig.transport() + " delivered 42\n");
    assertThat(Path.of("/dev/shm").toFile().list())
        .noneMatch(name -> name.matches("(.*\\D)?" + application.pid() + "(\\D.*)?"));
  }

  @OnTransports(once = true)
  void librariesLogToStandardErrorAlone(Rig rig) {
    Path errors = rig.newFolder().resolve("errors");
    Launch talkative =
        Launch.java()
            .env("FI_LOG_LEVEL", "info")
            .env("UCX_LOG_LEVEL", "info")
            .under("sh", "-c", "exec \"$@\" 2>\"$0\"", errors.toString());

    String output = rig.start(talkative.main(Application.class, everyTransport())).awaitSuccess();

    assertThat(output.lines()).isEqualTo(deliveries());
    Suite.transports()
        .forEach(
            name ->
                assertThat(errors)
                    .content()
                    .contains(name.startsWith("ofi") ? "libfabric:" : " UCX "));
  }

  @OnTransports(seconds = 120)
  void smallHeapKeepsGibibytesRegisteredWithoutAForcedCollection(Rig rig) {
    // JavaCPP's own limit on resident memory is four times the heap.
    int heapMebibytes = Suite.isSoak() ? 128 : 32;
    long size = Suite.load(Suite.isSoak() ? 2L << 30 : 192L << 20);
    Jvm jvm = rig.newJvm(Launch.java().flags("-Xmx" + heapMebibytes + "m", "-Xlog:gc"));

    rig.runIn(
        jvm,
        there -> {
          Region kept = there.worker().fabric().allocate(size);
          kept.fill((byte) 1);
          assertThat(Self.residentBytes()).isGreaterThan(size);

          Pair pair = there.pair(there.worker(), there.newFabric().newWorker());
          Region target = pair.b().zeros(4096);
          pair.awaitAll(
              pair.b().worker().receive(target, Match.tag(1)),
              pair.a().endpoint().send(kept.slice(size - 4096, 4096), 1));
          Pattern.assertAll(target, (byte) 1);
        });

    assertThat(jvm.process().output()).contains("[gc]").doesNotContain("System.gc()");
  }

  static String[] everyTransport() {
    return Suite.transports().stream().map(ProcessTest::argument).toArray(String[]::new);
  }

  private static List<String> deliveries() {
    return Suite.transports().stream().map(name -> name + " delivered 42").toList();
  }

  private static String argument(String transport) {
    return transport + "=" + Setup.of(transport).options().getOrDefault(Option.DEVICE.name(), "");
  }
}
