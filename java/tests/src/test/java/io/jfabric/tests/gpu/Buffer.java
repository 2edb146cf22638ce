package io.jfabric.tests.gpu;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Fabric;
import io.jfabric.MemoryType;
import io.jfabric.Region;
import io.jfabric.testkit.GpuMemory;
import io.jfabric.testkit.MemoryNetwork;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Side;
import io.jfabric.unsafe.RawMemory;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/** A region that a test can fill and check wherever it is. Its release frees its memory. */
record Buffer(Region region, Supplier<byte[]> content) {
  /** The open networks by transport. A fabric on none of them has CUDA's memory. */
  static final Map<String, MemoryNetwork> NETWORKS = new ConcurrentHashMap<>();

  static Buffer onGpu(Side side, int length, long seed) {
    return onGpu(side.fabric(), length, seed);
  }

  static Buffer onGpu(Fabric fabric, int length, long seed) {
    MemoryNetwork network = NETWORKS.get(fabric.transport().name());
    GpuMemory memory = network == null ? new Cuda(length) : network.allocateOnGpu(length);
    memory.write(0, Pattern.bytes(length, seed));
    return new Buffer(
        RawMemory.register(fabric, memory.address(), length, MemoryType.CUDA, memory::close),
        memory::read);
  }

  static Buffer of(Side side, boolean onGpu, int length, long seed) {
    if (onGpu) {
      return onGpu(side, length, seed);
    }
    Region region = side.pattern(length, seed);
    return new Buffer(region, region::toByteArray);
  }

  void assertHolds(long seed) {
    assertHolds(seed, 0, (int) region.length());
  }

  /** Asserts that a range has the bytes that a pattern has there. */
  void assertHolds(long seed, int from, int to) {
    byte[] actual = Arrays.copyOfRange(content.get(), from, to);
    assertThat(Arrays.mismatch(actual, Pattern.bytes(to - from, seed, from)))
        .as("the first wrong byte after %d of %s", from, region)
        .isEqualTo(-1);
  }

  /** Closes the region, and polls until its memory is freed. */
  void free(Side side) {
    region.close();
    side.pollUntil(() -> RawMemory.isReleased(region));
  }
}
