package io.jfabric.collectives.internal.engine;

import io.jfabric.Fabric;
import io.jfabric.Region;
import java.lang.invoke.VarHandle;

/**
 * Small frames from one rank to another on its host, through a file that both map. The writer makes
 * it, and the reader deletes its name. Each side has an object of its own.
 */
final class Ring {
  static final long NO_ROOM = -1;

  private static final int SLOTS = 32;
  private static final int SLOT = 2048;

  /** The largest frame. */
  static final int MOST_BYTES = SLOT - Long.BYTES;

  private static final long MAGIC = 0x1_4747464aL; // "JFGG", version 1

  // What the two sides write lies in different cache lines.
  private static final int ATTACHED = 8;
  private static final int CONSUMED = 128;
  private static final int SLEEPING = 256;
  private static final int FIRST_SLOT = 384;
  private static final int BYTES = FIRST_SLOT + SLOTS * SLOT;

  final Region memory;

  /** The frames that this side has written, or read. */
  private long count;

  /** The count up to which the writer knows that there is room. */
  private long limit;

  private Ring(Region memory) {
    this.memory = memory;
  }

  static Ring create(Fabric fabric, long name) {
    return new Ring(SharedFile.create(fabric, name, BYTES, MAGIC));
  }

  static Ring attach(Fabric fabric, long name) {
    Region memory = SharedFile.attach(fabric, name, BYTES, MAGIC);
    memory.putLongRelease(ATTACHED, 1);
    return new Ring(memory);
  }

  /** Where the writer may put a frame. */
  long claim(long bytes) {
    if (count >= limit && memory.getLongAcquire(ATTACHED) != 0) {
      limit = memory.getLongAcquire(CONSUMED) + SLOTS;
    }
    return count < limit && bytes <= MOST_BYTES ? next() : NO_ROOM;
  }

  /** True if the reader has to be woken. */
  boolean publish(long bytes) {
    assert count < limit && bytes <= MOST_BYTES : "published without a claim";
    long head = next() - Long.BYTES;
    count++;
    memory.putLongRelease(head, count << 16 | bytes);
    VarHandle.fullFence();
    return memory.getLongAcquire(SLEEPING) != 0;
  }

  /** The size of the frame at {@link #next}; 0 if none has come. */
  long peek() {
    long head = memory.getLongAcquire(next() - Long.BYTES);
    return head >>> 16 == count + 1 ? Math.min(head & 0xffff, MOST_BYTES) : 0;
  }

  long next() {
    return FIRST_SLOT + (count & (SLOTS - 1)) * SLOT + Long.BYTES;
  }

  void consume() {
    count++;
    memory.putLongRelease(CONSUMED, count);
  }

  /** The reader looks once more after it has said that it sleeps. */
  void setSleeping(boolean asleep) {
    memory.putLongRelease(SLEEPING, asleep ? 1 : 0);
    VarHandle.fullFence();
  }
}
