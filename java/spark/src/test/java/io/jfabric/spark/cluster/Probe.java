package io.jfabric.spark.cluster;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import com.codahale.metrics.MetricRegistry;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskFailedReason;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.SparkPlugin;
import org.apache.spark.metrics.sink.Sink;

/**
 * After each task, and before the driver hears of its end, an executor writes what Spark's metrics
 * system shows of the fabric to a file.
 */
public final class Probe implements SparkPlugin, ExecutorPlugin {
  static final String FOLDER = "spark.probe.folder";

  private static final String SOURCE = ".jfabric.";
  private static volatile MetricRegistry registry;

  /** Gets the metrics as any sink would. */
  public static final class Tap implements Sink {
    public Tap(Properties settings, MetricRegistry all) {
      registry = all;
    }

    @Override
    public void start() {}

    @Override
    public void stop() {}

    @Override
    public void report() {}
  }

  @Override
  public DriverPlugin driverPlugin() {
    return null;
  }

  @Override
  public ExecutorPlugin executorPlugin() {
    return this;
  }

  @Override
  public void onTaskFailed(TaskFailedReason reason) {
    onTaskSucceeded();
  }

  @Override
  public synchronized void onTaskSucceeded() {
    if (registry == null) {
      return; // Local mode.
    }
    Properties values = new Properties();
    registry.getCounters().forEach((name, counter) -> put(values, name, counter.getCount()));
    registry
        .getGauges((name, gauge) -> name.contains(SOURCE))
        .forEach((name, gauge) -> put(values, name, gauge.getValue()));
    SparkEnv env = SparkEnv.get();
    values.setProperty("executor", env.executorId());
    values.setProperty("pid", "" + ProcessHandle.current().pid());
    Path folder = Path.of(env.conf().get(FOLDER));
    try {
      Path draft = Files.createTempFile(folder.getParent(), "probe", "");
      try (Writer out = Files.newBufferedWriter(draft)) {
        values.store(out, null);
      }
      Files.move(
          draft, folder.resolve(env.conf().getAppId() + "-" + env.executorId()), ATOMIC_MOVE);
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  private static void put(Properties values, String name, Object value) {
    if (name.contains(SOURCE)) {
      values.setProperty(name.substring(name.indexOf(SOURCE) + SOURCE.length()), "" + value);
    }
  }
}
