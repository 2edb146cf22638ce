// Also at run time: jfabric
package example;

import io.jfabric.Fabric;
import io.jfabric.Worker;
import io.jfabric.metrics.FabricMetrics;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;

/** Reads a fabric's meter. */
public final class Use {
  private Use() {}

  public static void main(String[] args) {
    try (Fabric fabric = Fabric.open();
        Worker worker = fabric.newWorker()) {
      MeterRegistry registry = new SimpleMeterRegistry();
      new FabricMetrics(fabric).bindTo(registry);
      worker.connect(worker.address());
      assert registry.get("jfabric.endpoints").gauge().value() == 1;
    }
  }
}
