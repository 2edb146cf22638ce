package io.jfabric.spark.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.Set;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BooleanSupplier;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.executor.ShuffleReadMetrics;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;

/** A driver in this JVM, with executors of one core each in processes of their own. */
public final class Cluster implements AutoCloseable {
  private static final Duration PATIENCE =
      Duration.ofSeconds(100L * Integer.getInteger("jfabric.test.timeScale", 1));

  public final JavaSparkContext spark;
  public final Readings readings;

  /** Spark's own counts, from its tasks. */
  public final LongAdder remoteBytes = new LongAdder();

  public final LongAdder remoteBytesToDisk = new LongAdder();
  public final LongAdder failedTasks = new LongAdder();

  /** Takes settings as {@code name=value}. System properties are settings too. */
  public Cluster(int executors, String... settings) throws Exception {
    SparkConf conf =
        new SparkConf()
            .setAppName("test")
            .setMaster("local-cluster[" + executors + ",1,1024]")
            .set("spark.locality.wait", "0")
            .set("spark.shuffle.reduceLocality.enabled", "false");
    readings = Readings.attach(conf);
    for (String setting : settings) {
      conf.set(setting.split("=", 2)[0], setting.split("=", 2)[1]);
    }
    spark = new JavaSparkContext(conf);
    spark.sc().addSparkListener(new Counts());
    try {
      // From then on, the first tasks of a stage go to different executors.
      until(() -> executors() == executors && executorsThatRun(executors) == executors);
      settle();
    } catch (Throwable late) {
      close();
      throw late;
    }
  }

  public static void until(BooleanSupplier condition) throws InterruptedException {
    for (long start = System.nanoTime(); !condition.getAsBoolean(); Thread.sleep(10)) {
      assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(PATIENCE);
    }
  }

  public int executors() {
    return spark.sc().getExecutorMemoryStatus().size() - 1;
  }

  private int executorsThatRun(int tasks) {
    return Set.copyOf(
            spark
                .parallelize(Collections.nCopies(tasks, 0), tasks)
                .map(any -> SparkEnv.get().executorId())
                .collect())
        .size();
  }

  public ProcessHandle process(String executor) {
    long pid = Long.parseLong(readings.of(executor, "pid"));
    return ProcessHandle.current()
        .descendants()
        .filter(process -> process.pid() == pid)
        .findFirst()
        .orElseThrow();
  }

  public String log(String executor) throws IOException {
    return Files.readString(
        Path.of(
            System.getenv("SPARK_HOME"), "work", spark.sc().applicationId(), executor, "stderr"));
  }

  /** Waits until the counts have every task that has ended. */
  public void settle() throws TimeoutException {
    spark.sc().listenerBus().waitUntilEmpty(PATIENCE.toMillis());
  }

  /** Every remote byte that Spark counted came over the fabric, and no memory is left. */
  public void assertAllCrossedTheFabric() throws TimeoutException {
    settle();
    assertThat(remoteBytes.sum()).isPositive();
    assertThat(readings.sum("fallbacks")).as("%s", readings.all()).isZero();
    assertThat(readings.sum("bytesFetched")).isGreaterThanOrEqualTo(remoteBytes.sum());
    assertThat(readings.sum("bytesHeld")).isZero();
  }

  @Override
  public void close() {
    spark.close();
  }

  private final class Counts extends SparkListener {
    @Override
    public void onTaskEnd(SparkListenerTaskEnd end) {
      if (end.taskInfo().failed()) {
        failedTasks.increment();
      } else if (end.taskMetrics() != null) {
        ShuffleReadMetrics read = end.taskMetrics().shuffleReadMetrics();
        remoteBytes.add(read.remoteBytesRead());
        remoteBytesToDisk.add(read.remoteBytesReadToDisk());
      }
    }
  }
}
