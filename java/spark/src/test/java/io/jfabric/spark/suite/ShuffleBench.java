package io.jfabric.spark.suite;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.spark.cluster.Cluster;
import io.jfabric.spark.cluster.Job;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.shuffle.ShuffleHandle;
import scala.Product2;
import scala.Tuple2;
import scala.collection.Iterator;

/**
 * The driver behind ci/bench's shuffle. It takes {@code stock} or a transport, and then on each
 * line of its input {@code job}, or the size of the blocks to fetch.
 */
public final class ShuffleBench {
  private static final long DATA = 256 << 20;
  private static final Job JOB = new Job(16, Collections.nCopies(64, DATA / 16 / 64));
  private static final int FETCH_MAPS = 32;
  private static final String CHECKSUMS = "spark.shuffle.checksum.enabled";

  private ShuffleBench() {}

  public static void main(String[] arguments) throws Exception {
    boolean stock = arguments[0].equals("stock");
    List<String> settings =
        new ArrayList<>(
            List.of(
                "spark.executor.extraJavaOptions=" + System.getenv().getOrDefault("JAVA_OPTS", ""),
                "spark.serializer=org.apache.spark.serializer.KryoSerializer",
                "spark.shuffle.compress=false", // The bytes are random.
                "spark.cleaner.referenceTracking.blocking.shuffle=true",
                "spark.jfabric.messenger.shared-memory=" + arguments[0].endsWith(":shm"),
                stock ? "spark.shuffle.manager=sort" : "spark.jfabric.transport=" + arguments[0]));
    long expected = JOB.expected();
    Map<String, JavaPairRDD<Integer, byte[]>> written = new HashMap<>();
    try (Cluster cluster = new Cluster(2, settings.toArray(String[]::new))) {
      JavaSparkContext spark = cluster.spark;
      System.out.println("Ready");
      BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        if (line.equals("job")) {
          JavaPairRDD<Integer, byte[]> shuffled = JOB.shuffled(spark);
          String result = time(cluster, () -> Job.checksum(shuffled) == expected ? DATA : 0);
          shuffled.rdd().cleanShuffleDependencies(true);
          report(cluster, stock, result);
        } else {
          int block = Integer.parseInt(line);
          var shuffled = written.computeIfAbsent(line, size -> write(spark, block));
          report(cluster, stock, time(cluster, () -> fetch(spark, shuffled, block)));
        }
      }
    }
  }

  private static void report(Cluster cluster, boolean stock, String result) throws Exception {
    if (!stock) {
      cluster.assertAllCrossedTheFabric();
    }
    System.out.println(result);
  }

  /** Seconds for each GB, by the clock and of both executors' processor time. */
  private static String time(Cluster cluster, LongSupplier work) {
    List<ProcessHandle> executors = List.of(cluster.process("0"), cluster.process("1"));
    long used = -processorNanos(executors);
    long start = System.nanoTime();
    double bytes = work.getAsLong();
    long nanos = System.nanoTime() - start;
    used += processorNanos(executors);
    assertThat(bytes).as("a right result").isPositive();
    return "seconds " + nanos / bytes + " " + used / bytes;
  }

  private static long processorNanos(List<ProcessHandle> executors) {
    return executors.stream()
        .mapToLong(each -> each.info().totalCpuDuration().orElseThrow().toNanos())
        .sum();
  }

  /** Each executor fills its own half of the partitions, so that the other finds all remote. */
  private static JavaPairRDD<Integer, byte[]> write(JavaSparkContext spark, int block) {
    int half = half(block);
    JavaPairRDD<Integer, byte[]> shuffled =
        spark
            .parallelize(Collections.nCopies(FETCH_MAPS, 0), FETCH_MAPS)
            .flatMapToPair(
                any -> {
                  byte[] bytes = new byte[block];
                  return IntStream.range(executor() * half, (executor() + 1) * half)
                      .mapToObj(partition -> new Tuple2<>(partition, bytes))
                      .iterator();
                })
            .partitionBy(new HashPartitioner(2 * half));
    ((ShuffledRDD<?, ?, ?>) shuffled.rdd()).setSerializer(new RawBytes());
    shuffled.take(1);
    return shuffled;
  }

  /** Each executor reads all that the other wrote, and does nothing with it. */
  private static long fetch(JavaSparkContext spark, JavaPairRDD<?, ?> shuffled, int block) {
    ShuffleHandle handle =
        ((ShuffleDependency<?, ?, ?>) shuffled.rdd().dependencies().head()).shuffleHandle();
    int half = half(block);
    int passes = block < 100_000 ? 2 : 4;
    long bytes =
        spark
            .parallelize(List.of(0, 1), 2)
            .map(
                any -> {
                  SparkEnv.get().conf().set(CHECKSUMS, "false");
                  long sum = 0;
                  for (int pass = 0; pass < passes; pass++) {
                    sum += read(handle, (1 - executor()) * half, half);
                  }
                  SparkEnv.get().conf().remove(CHECKSUMS);
                  return sum;
                })
            .fold(0L, Long::sum);
    return bytes == passes * DATA ? bytes : 0;
  }

  private static long read(ShuffleHandle handle, int first, int count) {
    TaskContext task = TaskContext.get();
    Iterator<Product2<Object, Long>> blocks =
        SparkEnv.get()
            .shuffleManager()
            .<Object, Long>getReader(
                handle,
                first,
                first + count,
                task,
                task.taskMetrics().createTempShuffleReadMetrics())
            .read();
    long bytes = 0;
    while (blocks.hasNext()) {
      bytes += blocks.next()._2();
    }
    return bytes;
  }

  private static int half(int block) {
    return (int) (DATA / FETCH_MAPS / block);
  }

  private static int executor() {
    return Integer.parseInt(SparkEnv.get().executorId());
  }
}
