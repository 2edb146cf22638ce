package io.jfabric.spark;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.shuffle.ShuffleWriter;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Spark's sort shuffle, with remote blocks fetched over the fabric. Name it in {@code
 * spark.shuffle.manager}.
 *
 * <p>Spark makes one in each process, and any of its threads may call it. On an executor it owns
 * two services and their memory, until {@link #stop}.
 */
public final class FabricShuffleManager extends SortShuffleManager {
  static final Logger LOG = LoggerFactory.getLogger(FabricShuffleManager.class);

  /** Tasks wait so long for the fabric to open, and then go on without it for good. */
  private static final long START_SECONDS = 120;

  private static final long POLL_NANOS = 20_000_000;

  private final SparkConf conf;
  private final boolean isDriver;
  private final ShuffleMetrics metrics = new ShuffleMetrics();
  private final CompletableFuture<ExecutorFabric> fabric = new CompletableFuture<>();

  /** Starts in the background, so that it never delays or fails the start of Spark. */
  public FabricShuffleManager(SparkConf conf, boolean isDriver) {
    super(conf);
    this.conf = conf;
    this.isDriver = isDriver;
    var unused = fabric.orTimeout(START_SECONDS, TimeUnit.SECONDS);
    Daemons.named("start").newThread(this::start).start();
  }

  @Override
  public <K, V> ShuffleWriter<K, V> getWriter(
      ShuffleHandle handle, long mapId, TaskContext context, ShuffleWriteMetricsReporter written) {
    if (!isDriver && !fabric.isDone()) {
      // Whoever learns of this map's output then finds its executor in the directory.
      TaskCompletionListener waits = this::awaitStart;
      context.addTaskCompletionListener(waits);
    }
    return super.getWriter(handle, mapId, context, written);
  }

  @Override
  public <K, C> ShuffleReader<K, C> getReader(
      ShuffleHandle handle,
      int startMap,
      int endMap,
      int startPartition,
      int endPartition,
      TaskContext context,
      ShuffleReadMetricsReporter read) {
    ShuffleReader<K, C> reader =
        super.getReader(handle, startMap, endMap, startPartition, endPartition, context, read);
    // The driver reads only in local mode, where no block is remote.
    if (!isDriver) {
      try {
        Readers.replaceClient(
            reader, stock -> new TaskClient(stock, fabric, metrics).within(context));
      } catch (ReflectiveOperationException | RuntimeException | LinkageError unknown) {
        metrics.fellBack(new Obstacle(Obstacle.Kind.SPARK_VERSION, unknown.toString()), 0);
      }
    }
    return reader;
  }

  @Override
  public void stop() {
    if (!fabric.cancel(false) && !fabric.isCompletedExceptionally()) {
      fabric.join().close();
    }
    super.stop();
  }

  private void awaitStart(TaskContext task) {
    while (!fabric.isDone() && !task.isInterrupted() && !Thread.currentThread().isInterrupted()) {
      LockSupport.parkNanos(POLL_NANOS);
    }
  }

  private void start() {
    try {
      while (!isReady(SparkEnv.get())) {
        if (fabric.isDone()) {
          return;
        }
        LockSupport.parkNanos(POLL_NANOS);
      }
      SparkEnv env = SparkEnv.get();
      if (isDriver) {
        Directory.serve(env.rpcEnv());
        fabric.cancel(false);
        return;
      }
      env.metricsSystem().registerSource(metrics);
      ExecutorFabric.open(env, shuffleBlockResolver(), metrics, fabric);
    } catch (Throwable failure) {
      // Spark ends an executor in which any thread throws. Its first fetch logs this.
      if (fabric.completeExceptionally(failure) && isDriver) {
        LOG.warn("Executors will not find each other's fabrics.", failure);
      }
    }
  }

  /** Spark 3 makes its shuffle manager before the rest of its environment. */
  @SuppressWarnings("ReferenceEquality") // An earlier context of this JVM may still be there.
  private boolean isReady(@Nullable SparkEnv env) {
    return env != null
        && env.conf() == conf
        && (isDriver || env.blockManager().blockManagerId() != null);
  }
}
