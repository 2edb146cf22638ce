package io.jfabric.spark.suite;

import static io.jfabric.spark.cluster.Cluster.until;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.spark.cluster.Cluster;
import io.jfabric.spark.cluster.Job;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.deploy.ExternalShuffleService;
import org.apache.spark.internal.config.package$;
import org.apache.spark.scheduler.ExecutorDecommissionInfo;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskStart;
import org.apache.spark.scheduler.cluster.CoarseGrainedSchedulerBackend;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import scala.Option;

/** What Spark does around a shuffle, with the plugin in place. */
class BehaviourTest {
  private static final Job JOB = new Job(6, Collections.nCopies(6, 400_000L));

  @Test
  void blockAbove2GibGoesToDisk() throws Exception {
    Job job = new Job(1, List.of((2L << 30) + (1 << 20)));
    try (Cluster cluster = new Cluster(2, "spark.shuffle.compress=false")) {
      JavaPairRDD<Integer, byte[]> shuffled = job.shuffled(cluster.spark);
      // Two tasks read the one block, so one of them runs where it is not.
      long twice = Job.checksum(shuffled.mapToPair(pair -> pair).union(shuffled));

      assertThat(twice).isEqualTo(2 * job.expected());
      cluster.assertAllCrossedTheFabric();
      assertThat(cluster.remoteBytesToDisk.sum()).isGreaterThan(2L << 30);
    }
  }

  @Test
  void cancelledTasksLeaveNothingAndIdleExecutorsSleep(@TempDir Path folder) throws Exception {
    try (Cluster cluster =
        new Cluster(
            2, "spark.jfabric.shuffle.idle-timeout=2s", "spark.reducer.maxSizeInFlight=1m")) {
      JavaPairRDD<Integer, byte[]> shuffled = JOB.shuffled(cluster.spark);
      String marks = folder.toString();
      JavaFutureAction<Void> stuck =
          shuffled.foreachPartitionAsync(
              records -> {
                records.next();
                Files.createTempFile(Path.of(marks), "reading", "");
                until(() -> TaskContext.get().isInterrupted());
                records.next();
              });
      until(() -> folder.toFile().list().length == 2);
      stuck.cancel(true);
      assertThatThrownBy(stuck::get).hasMessageContaining("cancelled");

      assertThat(shuffled.take(1)).hasSize(1);
      assertThat(Job.checksum(shuffled)).isEqualTo(JOB.expected());
      cluster.assertAllCrossedTheFabric();

      ProcessHandle executor = cluster.process("0");
      until(() -> sleepsFor3Seconds(executor));
      assertThat(Job.checksum(shuffled)).isEqualTo(JOB.expected());
      cluster.assertAllCrossedTheFabric();
    }
  }

  @Test
  void blocksOfADecommissionedExecutorComeFromWhereTheyMoved() throws Exception {
    try (Cluster cluster =
        new Cluster(
            3,
            "spark.decommission.enabled=true",
            "spark.storage.decommission.enabled=true",
            "spark.storage.decommission.shuffleBlocks.enabled=true",
            "spark.storage.decommission.replicationReattemptInterval=100")) {
      AtomicInteger tasks = countTasks(cluster);
      JavaPairRDD<Integer, byte[]> shuffled = JOB.shuffled(cluster.spark);
      assertThat(Job.checksum(shuffled)).isEqualTo(JOB.expected());
      ProcessHandle leaving = cluster.process("0");

      ((CoarseGrainedSchedulerBackend) cluster.spark.sc().schedulerBackend())
          .decommissionExecutor(
              "0", new ExecutorDecommissionInfo("test", Option.empty()), true, false);
      until(() -> !leaving.isAlive() && !cluster.spark.sc().getExecutorIds().contains("0"));

      assertThat(Job.checksum(shuffled)).isEqualTo(JOB.expected());
      cluster.assertAllCrossedTheFabric();
      assertThat(tasks).as("no map ran again").hasValue(3 * 6);
    }
  }

  @Test
  void shuffleServiceTakesOverFromExecutorsThatDynamicAllocationRemoved() throws Exception {
    SparkConf conf = new SparkConf().set("spark.shuffle.service.enabled", "true");
    ExternalShuffleService service =
        new ExternalShuffleService(
            conf,
            new org.apache.spark.SecurityManager(
                conf, Option.empty(), package$.MODULE$.AUTH_SECRET_FILE()));
    service.start();
    try (Cluster cluster =
        new Cluster(
            2,
            "spark.shuffle.service.enabled=true",
            "spark.dynamicAllocation.enabled=true",
            "spark.dynamicAllocation.initialExecutors=2",
            "spark.dynamicAllocation.minExecutors=1",
            "spark.dynamicAllocation.maxExecutors=2",
            "spark.dynamicAllocation.schedulerBacklogTimeout=1h",
            "spark.dynamicAllocation.executorIdleTimeout=30s")) {
      AtomicInteger tasks = countTasks(cluster);
      JavaPairRDD<Integer, byte[]> shuffled = JOB.shuffled(cluster.spark);
      assertThat(Job.checksum(shuffled)).isEqualTo(JOB.expected());
      cluster.assertAllCrossedTheFabric();
      List<ProcessHandle> both = List.of(cluster.process("0"), cluster.process("1"));

      until(() -> cluster.executors() == 1 && !both.stream().allMatch(ProcessHandle::isAlive));

      assertThat(Job.checksum(shuffled)).isEqualTo(JOB.expected());
      cluster.settle();
      assertThat(cluster.readings.sum("fallbackBlocks")).isPositive();
      assertThat(tasks).as("no map ran again").hasValue(3 * 6);
    } finally {
      service.stop();
    }
  }

  @Test
  void withNetworkEncryptionTheFabricStaysClosed() throws Exception {
    try (Cluster cluster =
        new Cluster(
            2,
            "spark.authenticate=true",
            "spark.authenticate.secret=not a real secret",
            "spark.network.crypto.enabled=true")) {
      assertThat(Job.checksum(JOB.shuffled(cluster.spark))).isEqualTo(JOB.expected());

      assertThat(cluster.readings.sum("fallbacks")).isGreaterThan(2);
      assertThat(cluster.readings.sum("requests")).isZero();
      assertThat(fabricThreads(cluster.process("0"))).isEmpty();
      assertThat(cluster.log("0"))
          .containsOnlyOnce("spark.network.crypto.enabled is on, and the fabric does not encrypt");
    }
  }

  private static AtomicInteger countTasks(Cluster cluster) {
    AtomicInteger tasks = new AtomicInteger();
    cluster
        .spark
        .sc()
        .addSparkListener(
            new SparkListener() {
              @Override
              public void onTaskStart(SparkListenerTaskStart start) {
                tasks.incrementAndGet();
              }
            });
    return tasks;
  }

  /** A fabric's clock ticks four times a second. Heartbeats would wake a service ten times. */
  private static boolean sleepsFor3Seconds(ProcessHandle executor) {
    try {
      Map<String, Long> before = fabricThreads(executor);
      assertThat(before).isNotEmpty();
      Thread.sleep(3000);
      return fabricThreads(executor).entrySet().stream()
          .allMatch(now -> now.getValue() - before.getOrDefault(now.getKey(), 0L) <= 3 * 5);
    } catch (IOException | InterruptedException ended) {
      return false;
    }
  }

  /** How often each thread of jfabric's has been put on a core. */
  private static Map<String, Long> fabricThreads(ProcessHandle executor) throws IOException {
    Map<String, Long> found = new TreeMap<>();
    try (Stream<Path> threads = Files.list(Path.of("/proc/" + executor.pid() + "/task"))) {
      for (Path thread : threads.toList()) {
        String name = Files.readString(thread.resolve("comm")).strip();
        if (name.startsWith("jfabric")) {
          String runs = Files.readString(thread.resolve("schedstat")).strip().split(" ")[2];
          found.put(name + thread.getFileName(), Long.parseLong(runs));
        }
      }
    }
    return found;
  }
}
