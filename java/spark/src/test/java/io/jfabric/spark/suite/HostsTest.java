package io.jfabric.spark.suite;

import static io.jfabric.spark.cluster.Cluster.until;
import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.spark.cluster.Cluster;
import io.jfabric.spark.cluster.Job;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.junit.jupiter.api.Test;

/**
 * Executors on the hosts of ci/spark/hosts. Each has a network for Spark, and two slow rails, over
 * which this job's fetches take some seconds.
 */
class HostsTest {
  private static final Job JOB = new Job(4, Collections.nCopies(2, 12_000_000L));

  @Test
  void oneRailGoesDownAndThenAnExecutorIsKilledInMidFetch() throws Exception {
    try (Cluster cluster = onHosts("spark.jfabric.messenger.rails=rail*")) {
      JavaPairRDD<Integer, byte[]> shuffled = JOB.shuffled(cluster.spark);
      CompletableFuture<Long> result = startFetching(shuffled, "rail1");
      ip("link", "set", "host1rail1", "down");
      try {
        assertThat(result).isNotDone();
        assertThat(result.get()).isEqualTo(JOB.expected());
      } finally {
        ip("link", "set", "host1rail1", "up");
      }
      cluster.assertAllCrossedTheFabric();
      assertThat(cluster.failedTasks.sum()).isZero();

      result = startFetching(shuffled, "rail2");
      cluster.process("0").destroyForcibly();

      assertThat(result.get()).isEqualTo(JOB.expected());
      cluster.settle();
      assertThat(cluster.failedTasks.sum()).isPositive();
      assertThat(cluster.log("1")).containsOnlyOnce("a fetch over the fabric failed");
      assertThat(cluster.readings.sum("fallbackBlocks")).isPositive();
    }
  }

  @Test
  void fabricIsMissingOnOneExecutorOfThree() throws Exception {
    Job job = new Job(9, Collections.nCopies(9, 50_000L));
    try (Cluster cluster = onHosts(3, "spark.executorEnv.WITHOUT_FABRIC=2")) {
      assertThat(Job.checksum(job.shuffled(cluster.spark))).isEqualTo(job.expected());

      assertThat(cluster.readings.of("2", "transport")).isEqualTo("none");
      assertThat(cluster.log("2")).containsOnlyOnce("this executor has no fabric");
      assertThat(cluster.log("0"))
          .containsOnlyOnce("the executor that has them has no fabric")
          // By default it keeps to Spark's own network.
          .contains("ofi:tcp on eth0")
          .doesNotContain("on rail");
      assertThat(cluster.readings.sum("bytesFetched")).isPositive();
      assertThat(cluster.readings.sum("fallbackBlocks")).isPositive();
    }
  }

  /** Spark starts a second attempt only on another host. */
  @Test
  void speculativeAttemptOvertakesOneThatHoldsBlocks() throws Exception {
    Job job = new Job(4, Collections.nCopies(4, 500_000L));
    try (Cluster cluster =
        onHosts(
            "spark.speculation=true",
            "spark.speculation.quantile=0.5",
            "spark.speculation.efficiency.enabled=false")) {
      AtomicBoolean overtaken = new AtomicBoolean();
      cluster
          .spark
          .sc()
          .addSparkListener(
              new SparkListener() {
                @Override
                public void onTaskEnd(SparkListenerTaskEnd end) {
                  overtaken.compareAndSet(
                      false, end.taskType().equals("ResultTask") && end.taskInfo().killed());
                }
              });
      JavaPairRDD<Integer, byte[]> slow =
          job.shuffled(cluster.spark)
              .mapToPair(
                  record -> {
                    TaskContext task = TaskContext.get();
                    until(() -> task.partitionId() + task.attemptNumber() > 0);
                    return record;
                  });

      assertThat(Job.checksum(slow)).isEqualTo(job.expected());

      until(overtaken::get);
      until(() -> cluster.readings.sum("bytesHeld") == 0);
      cluster.assertAllCrossedTheFabric();
    }
  }

  private static Cluster onHosts(String... settings) throws Exception {
    return onHosts(2, settings);
  }

  private static Cluster onHosts(int executors, String... settings) throws Exception {
    Stream<String> common =
        Stream.of(
            "spark.executorEnv.JAVA_HOME=" + System.getProperty("jfabric.test.hosts"),
            "spark.jfabric.messenger.shared-memory=false");
    return new Cluster(
        executors, Stream.concat(common, Stream.of(settings)).toArray(String[]::new));
  }

  /** Returns when a rail has brought some of the blocks to host 1. */
  private static CompletableFuture<Long> startFetching(
      JavaPairRDD<Integer, byte[]> shuffled, String rail) throws InterruptedException {
    long before = bytesToHost1(rail);
    CompletableFuture<Long> result = CompletableFuture.supplyAsync(() -> Job.checksum(shuffled));
    until(() -> bytesToHost1(rail) > before + 1_000_000);
    return result;
  }

  private static long bytesToHost1(String rail) {
    try {
      Path counter = Path.of("/sys/class/net/host1" + rail + "/statistics/tx_bytes");
      return Long.parseLong(Files.readString(counter).strip());
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  private static void ip(String... arguments) throws Exception {
    String[] command = Stream.concat(Stream.of("ip"), Stream.of(arguments)).toArray(String[]::new);
    assertThat(new ProcessBuilder(command).inheritIO().start().waitFor()).isZero();
  }
}
