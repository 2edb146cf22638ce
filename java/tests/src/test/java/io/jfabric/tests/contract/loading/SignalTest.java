package io.jfabric.tests.contract.loading;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Self;
import io.jfabric.tests.harness.Setup;
import io.jfabric.tests.harness.Suite;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;

/** The JVM uses signals for null checks and safepoints, and both libraries like to take them. */
class SignalTest {
  private static final int TERMINATED = 128 + 15;

  // One JVM opens every transport, and leaves them all open.
  @OnTransports(once = true, seconds = 120)
  void jvmKeepsItsSignalsUnderTrafficOnEveryTransport(Rig rig) {
    int exceptions = Suite.load(Suite.isSoak() ? 1_000_000 : 200_000);
    // Without a trace an exception is cheap, and each is still a real fault.
    Jvm jvm = rig.newJvm(Launch.java().flags("-XX:-StackTraceInThrowable", "-Xmx64m"));

    rig.runIn(
        jvm,
        there -> {
          Runtime.getRuntime()
              .addShutdownHook(new Thread(() -> System.out.println("The hook ran.")));
          List<String> handlers = Self.signalHandlers();
          assertThat(handlers).anyMatch(line -> line.contains("SIGSEGV"));
          List<Pair> pairs = new ArrayList<>();
          for (String transport : Suite.transports()) {
            Setup setup = Setup.of(transport);
            pairs.add(there.pair(setup.open().newWorker(), setup.open().newWorker()));
            pairs.get(pairs.size() - 1).assertWorks();
            assertThat(Self.signalHandlers()).as("after %s", transport).isEqualTo(handlers);
          }
          FutureTask<Integer> faults = new FutureTask<>(() -> fault(exceptions));

          new Thread(faults).start();
          while (!faults.isDone()) {
            pairs.forEach(Pair::assertWorks);
            Thread.sleep(2);
          }

          assertThat(faults.get()).isEqualTo(exceptions);
          assertThat(Self.signalHandlers()).isEqualTo(handlers);
        });
    jvm.process().signal("TERM");

    assertThat(jvm.process().awaitExit(Suite.patience())).isEqualTo(TERMINATED);
    assertThat(jvm.process().output()).contains("The hook ran.");
  }

  @SuppressWarnings("NullAway") // Following null is the point.
  private static int fault(int times) {
    int[][] arrays = new int[1][];
    int caught = 0;
    for (int i = 0; i < times; i++) {
      try {
        caught += arrays[0].length;
      } catch (NullPointerException expected) {
        caught++;
      }
      if (i % (times / 5 + 1) == 0) {
        System.gc();
      }
    }
    return caught;
  }
}
