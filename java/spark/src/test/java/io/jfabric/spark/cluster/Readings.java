package io.jfabric.spark.cluster;

import java.io.IOException;
import java.io.Reader;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;

/** What the {@link Probe} of each executor has last written. */
public record Readings(Path folder) {
  /** Sets up a cluster on this machine whose shuffle is the plugin's, and is probed. */
  public static Readings attach(SparkConf conf) throws IOException {
    Path home = Path.of(System.getenv("SPARK_HOME"));
    Files.createDirectories(home.resolve("jars"));
    Path folder = Files.createTempDirectory(Files.createDirectories(home.resolve("work")), "probe");
    conf.set("spark.shuffle.manager", "io.jfabric.spark.FabricShuffleManager")
        // Otherwise executors of one host read each other's files, and nothing is fetched.
        .set("spark.shuffle.readHostLocalDisk", "false")
        .set("spark.ui.enabled", "false")
        .set("spark.executor.extraClassPath", System.getProperty("java.class.path"))
        .set("spark.executor.extraJavaOptions", "-ea -XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
        .set("spark.plugins", Probe.class.getName())
        .set("spark.metrics.conf.executor.sink.probe.class", Probe.Tap.class.getName())
        .set(Probe.FOLDER, folder.toString());
    return new Readings(folder);
  }

  public List<Properties> all() {
    List<Properties> all = new ArrayList<>();
    try (Stream<Path> files = Files.list(folder)) {
      for (Path file : files.sorted().toList()) {
        try (Reader in = Files.newBufferedReader(file)) {
          all.add(new Properties());
          all.get(all.size() - 1).load(in);
        }
      }
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
    return all;
  }

  public String of(String executor, String name) {
    return all().stream()
        .filter(values -> values.getProperty("executor").equals(executor))
        .findFirst()
        .orElseThrow()
        .getProperty(name);
  }

  /** A counter, over all executors. One that none of them has fails. */
  public long sum(String name) {
    return all().stream()
        .filter(values -> values.containsKey(name))
        .mapToLong(values -> Long.parseLong(values.getProperty(name)))
        .reduce(Long::sum)
        .orElseThrow(() -> new AssertionError("No executor has " + name + ": " + all()));
  }
}
