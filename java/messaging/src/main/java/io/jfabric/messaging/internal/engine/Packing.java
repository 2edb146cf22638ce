package io.jfabric.messaging.internal.engine;

import io.jfabric.BackPressureException;
import io.jfabric.Fabric;
import io.jfabric.Region;
import org.jspecify.annotations.Nullable;

/**
 * The buffers in which one connection's pieces are packed, in one direction. It may always have
 * one, so that peers which take nothing cannot starve it. More come from the messenger's share.
 */
final class Packing {
  /** Enough to keep a link busy, and few enough to stay in the processor's cache. */
  static final long MOST_BYTES = 4 * Ranges.MOST_PACKED;

  private final Fabric fabric;
  private final Engine engine;
  private long bytes;

  Packing(Engine engine, Fabric fabric) {
    this.engine = engine;
    this.fabric = fabric;
  }

  /** Null if it has to wait for one to come back. */
  @Nullable Region take(long length) {
    long share = (long) engine.limits.poolMax * engine.limits.frameBytes;
    if (bytes > 0 && (bytes + length > MOST_BYTES || engine.packedBytes + length > share)) {
      return null;
    }
    try {
      Region buffer = fabric.allocate(length);
      bytes += length;
      engine.packedBytes += length;
      return buffer;
    } catch (BackPressureException full) {
      if (engine.packedBytes == 0) {
        throw full;
      }
      return null;
    }
  }

  void giveBack(long length) {
    bytes -= length;
    engine.packedBytes -= length;
  }
}
