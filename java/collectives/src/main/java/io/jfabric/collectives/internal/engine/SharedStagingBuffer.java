package io.jfabric.collectives.internal.engine;

import io.jfabric.Fabric;
import io.jfabric.FabricException;
import io.jfabric.Region;
import java.lang.invoke.VarHandle;

/**
 * A staging buffer in a file that two ranks map: one packs a fragment into it while the other
 * unpacks the one before. It serves one broadcast at a time. The writer makes it, and the reader
 * deletes its name. Each side has an object of its own.
 */
final class SharedStagingBuffer {
  /** Where the staging buffer starts. */
  static final int START = 4096;

  private static final long MAGIC = 0x1_5347464aL; // "JFGS", version 1
  private static final int STREAM = 8;

  final Region memory;
  private boolean taken;

  private SharedStagingBuffer(Region memory) {
    this.memory = memory;
  }

  /** It is named after the ring between the same two ranks. */
  static long name(long ring) {
    return ring ^ 1;
  }

  static SharedStagingBuffer create(Fabric fabric, long ring, long bytes) {
    if (!SharedFile.hasRoomToSpare(START + bytes)) {
      throw new FabricException("Half of /dev/shm is in use.");
    }
    return new SharedStagingBuffer(SharedFile.create(fabric, name(ring), START + bytes, MAGIC));
  }

  static SharedStagingBuffer attach(Fabric fabric, long ring) {
    return new SharedStagingBuffer(SharedFile.attach(fabric, name(ring), START, MAGIC));
  }

  boolean fits(long bytes) {
    return bytes <= memory.length() - START;
  }

  /** False if another broadcast has it. */
  boolean take(int stream) {
    if (taken) {
      return false;
    }
    taken = true;
    memory.putLongRelease(STREAM, stream);
    VarHandle.storeStoreFence();
    return true;
  }

  void giveBack() {
    taken = false;
  }

  /** The reader asks after it has copied: a writer whose broadcast has failed does not wait. */
  boolean stillHolds(int stream) {
    VarHandle.loadLoadFence();
    return memory.getLongAcquire(STREAM) == stream;
  }
}
