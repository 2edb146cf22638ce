package io.jfabric.spark;

import com.codahale.metrics.Counter;
import com.codahale.metrics.Gauge;
import com.codahale.metrics.MetricRegistry;
import io.jfabric.Transport;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.apache.spark.metrics.source.Source;

/** An executor's counters, as a source of Spark's metrics system. Thread-safe. */
final class ShuffleMetrics implements Source {
  private final MetricRegistry registry = new MetricRegistry();

  final Counter requests = registry.counter("requests");
  final Counter blocksFetched = registry.counter("blocksFetched");
  final Counter bytesFetched = registry.counter("bytesFetched");
  final Counter bytesServed = registry.counter("bytesServed");
  final Counter bytesHeld = registry.counter("bytesHeld");
  final Counter connections = registry.counter("connections");

  private final Counter fallbacks = registry.counter("fallbacks");
  private final Counter fallbackBlocks = registry.counter("fallbackBlocks");
  private final Set<Obstacle.Kind> logged = ConcurrentHashMap.newKeySet();
  private volatile String transport = "none";

  ShuffleMetrics() {
    Gauge<String> gauge = () -> transport;
    registry.register("transport", gauge);
  }

  @Override
  public String sourceName() {
    return "jfabric";
  }

  @Override
  public MetricRegistry metricRegistry() {
    return registry;
  }

  void opened(List<Transport> rails) {
    transport = rails.isEmpty() ? "none" : names(rails, ",");
  }

  /** Most sinks take only numbers, so the transport is in a counter's name as well. */
  Counter bytesFetchedOver(List<Transport> rails) {
    return registry.counter("bytesFetchedOver." + names(rails, "_and_").replace(':', '_'));
  }

  void fellBack(Obstacle why, int blocks) {
    fallbacks.inc();
    fallbackBlocks.inc(blocks);
    String text = "Spark's own client fetches shuffle blocks, because {}";
    if (logged.add(why.kind)) {
      FabricShuffleManager.LOG.warn(
          text + " (logged once; the metric jfabric.fallbacks counts)", why.getMessage());
    } else {
      FabricShuffleManager.LOG.debug(text, why.getMessage());
    }
  }

  private static String names(List<Transport> rails, String between) {
    return rails.stream().map(Transport::name).distinct().collect(Collectors.joining(between));
  }
}
