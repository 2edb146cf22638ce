package io.jfabric.collectives.internal.engine;

import io.jfabric.Fabric;
import io.jfabric.FabricException;
import io.jfabric.Region;

/**
 * Slots in a file that two ranks map: one packs into a slot while the other unpacks or reduces the
 * one before. The reader makes it, and the writer deletes its name. A slot is written only for a
 * receive that has begun, so the reader empties each at once, and none holds up another collective.
 */
final class SharedStagingBuffer {
  static final int SLOTS = 4;
  static final int SLOT = 128 << 10;

  private static final int START = 4096;
  private static final int BYTES = START + SLOTS * SLOT;
  private static final long MAGIC = 0x2_5347464aL; // "JFGS", version 2

  private SharedStagingBuffer() {}

  /** It is named after the ring that its maker writes to. */
  static long name(long ring) {
    return ring ^ 1;
  }

  static Region create(Fabric fabric, long ring) {
    if (!SharedFile.hasRoomToSpare(BYTES)) {
      throw new FabricException("Half of /dev/shm is in use.");
    }
    return SharedFile.create(fabric, name(ring), BYTES, MAGIC);
  }

  static Region attach(Fabric fabric, long ring) {
    return SharedFile.attach(fabric, name(ring), BYTES, MAGIC);
  }

  static long offsetOf(int slot) {
    return START + (long) slot * SLOT;
  }
}
