package io.jfabric.tests.soak;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.tests.harness.Child;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import io.jfabric.tests.soak.Node.Report;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;

/**
 * Run by {@code ci/soak}, in a network and a {@code /dev/shm} of its own. Node 0 is never killed.
 */
class Soak {
  private static final Duration LENGTH =
      Duration.ofSeconds(Long.getLong("jfabric.test.soakSeconds", 1200));
  private static final long SEED = Long.getLong("jfabric.test.seed", 1);
  private static final int LEAST_ROUNDS = 4;
  private static final Object LINK = new Object();

  @OnTransports(together = true, seconds = 86_400)
  void nodesVerifyEveryByteThroughKillsPausesAndLinkFaults(Rig rig) throws Exception {
    Cluster cluster = new Cluster(rig, new Random(SEED + rig.transport().hashCode()));
    List<Report> history = new ArrayList<>();
    int[] troubles = new int[4];
    long end = System.nanoTime() + LENGTH.toNanos();
    while (System.nanoTime() - end < 0 || history.size() < LEAST_ROUNDS) {
      cluster.awaitProgressOfAll();
      history.add(Report.of(cluster.folder, 0));
      troubles[cluster.trouble()]++;
    }
    cluster.awaitProgressOfAll();

    Report last = Report.of(cluster.folder, 0);
    long memory = growth(history, Report::residentBytes);
    long descriptors = growth(history, Report::descriptors);
    long threads = growth(history, Report::threads);
    System.out.printf(
        "%s, seed %d: %d kills, %d short and %d long pauses, %d link faults. Node 0 verified %d"
            + " exchanges on %d connections, holds %d KiB of closed regions, and in all grew by %d"
            + " KiB, %d descriptors and %d threads.%n",
        rig.transport(),
        SEED,
        troubles[0],
        troubles[1],
        troubles[2],
        troubles[3],
        last.verified(),
        last.connections(),
        last.heldBytes() >> 10,
        memory >> 10,
        descriptors,
        threads);
    assertThat(memory).as("growth in bytes").isLessThan(32 << 20);
    assertThat(descriptors).as("growth in descriptors").isLessThan(16);
    assertThat(threads).as("growth in threads").isLessThan(4);
    try (Stream<Path> files = Files.list(Path.of("/dev/shm"))) {
      assertThat(files).hasSizeLessThanOrEqualTo(4 * Node.COUNT);
    }
  }

  /**
   * From the median of the second quarter of the run, when pools have grown, to that of the last.
   */
  private static long growth(List<Report> history, ToLongFunction<Report> figure) {
    int size = history.size();
    return median(history.subList(size * 3 / 4, size), figure)
        - median(history.subList(size / 4, size / 2), figure);
  }

  private static long median(List<Report> reports, ToLongFunction<Report> figure) {
    List<Report> sorted = reports.stream().sorted(Comparator.comparingLong(figure)).toList();
    return figure.applyAsLong(sorted.get(sorted.size() / 2));
  }

  private static final class Cluster {
    final Path folder;

    private final Rig rig;
    private final Random random;
    private final Child[] nodes = new Child[Node.COUNT];

    Cluster(Rig rig, Random random) throws IOException {
      this.rig = rig;
      this.random = random;
      folder = rig.newFolder();
      for (int node = 0; node < nodes.length; node++) {
        start(node);
      }
    }

    /** Causes one kind of trouble, and returns which. */
    int trouble() throws Exception {
      Thread.sleep(random.nextInt(8000));
      int victim = 1 + random.nextInt(nodes.length - 1);
      int kind = random.nextInt(4);
      assertAlive();
      switch (kind) {
        case 0 -> {
          // Not by Child.kill, which would tidy /dev/shm up.
          nodes[victim].signal("KILL");
          nodes[victim].awaitExit(Suite.patience());
          start(victim);
        }
        case 1 -> pause(nodes[random.nextInt(nodes.length)], Node.LIVENESS.dividedBy(4));
        case 2 -> pause(nodes[victim], Node.LIVENESS.multipliedBy(3).dividedBy(2));
        default -> cutTheLink(random.nextInt(1000));
      }
      return kind;
    }

    /** No trouble follows until then, so none can clear a hang away. */
    void awaitProgressOfAll() throws Exception {
      for (int node = 0; node < nodes.length; node++) {
        long before = Report.of(folder, node).laps();
        long start = System.nanoTime();
        while (Report.of(folder, node).laps() <= before) {
          assertAlive();
          if (System.nanoTime() - start > Suite.seconds(120).toNanos()) {
            nodes[node].signal("QUIT");
            Thread.sleep(1000);
            throw new AssertionError("Node " + node + " makes no progress.");
          }
          Thread.sleep(100);
        }
      }
    }

    private void assertAlive() {
      for (Child node : nodes) {
        assertThat(node.isAlive()).as("alive, having written: %s", node.output()).isTrue();
      }
    }

    private void start(int node) throws IOException {
      Files.deleteIfExists(folder.resolve("node" + node));
      Launch launch = Launch.java().flags("-Xms48m", "-Xmx48m", "-XX:+AlwaysPreTouch");
      String seed = String.valueOf(random.nextLong());
      nodes[node] =
          rig.start(launch.main(Node.class, rig.transport(), "" + folder, "" + node, seed));
    }

    private static void pause(Child node, Duration length) throws InterruptedException {
      node.stop();
      Thread.sleep(length.toMillis());
      node.resume();
    }

    private void cutTheLink(int millis) throws Exception {
      try (Stream<Path> devices = Files.list(Path.of("/sys/class/net"))) {
        assertThat(devices).as("the devices of a private network").hasSize(1);
      }
      synchronized (LINK) {
        rig.start(new ProcessBuilder("ip", "link", "set", "lo", "down")).awaitSuccess();
        Thread.sleep(millis);
        rig.start(new ProcessBuilder("ip", "link", "set", "lo", "up")).awaitSuccess();
      }
    }
  }
}
