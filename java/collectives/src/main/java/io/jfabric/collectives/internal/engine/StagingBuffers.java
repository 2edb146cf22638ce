package io.jfabric.collectives.internal.engine;

import io.jfabric.Region;
import io.jfabric.messaging.Messenger;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A group's staging buffers, of which a broadcast that copies its fragments takes one. The last one
 * is kept for the oldest collective, since later ones may wait for ranks that are still at that.
 */
final class StagingBuffers {
  private final Schedule schedule;
  private final Messenger pool;

  private final TreeMap<Long, Claim> waiting = new TreeMap<>();
  private int free;
  private long waits;

  private record Claim(Task task, long bytes, Consumer<Region> taker) {}

  StagingBuffers(Schedule schedule, Messenger pool, int count) {
    this.schedule = schedule;
    this.pool = pool;
    free = count;
  }

  long waits() {
    return waits;
  }

  /** A staging buffer; or null, and then the taker gets one later. */
  @Nullable Region take(Task task, long bytes, Consumer<Region> taker) {
    if (mayTake(task)) {
      return open(bytes);
    }
    waits++;
    waiting.put(task.sequence, new Claim(task, bytes, taker));
    return null;
  }

  void giveBack(Task task, @Nullable Region staging) {
    waiting.remove(task.sequence);
    if (staging != null) {
      free++;
      staging.close();
    }
  }

  /** False if no broadcast that waits can have a staging buffer now. */
  boolean serveNext() {
    Claim claim = waiting.isEmpty() ? null : waiting.firstEntry().getValue();
    if (claim == null || !mayTake(claim.task)) {
      return false;
    }
    waiting.pollFirstEntry();
    try {
      claim.taker.accept(open(claim.bytes));
      claim.task.step();
    } catch (RuntimeException | Error thrown) {
      claim.task.failBy(thrown);
    }
    return true;
  }

  private boolean mayTake(Task task) {
    return free > (schedule.isOldest(task) ? 0 : 1);
  }

  private Region open(long bytes) {
    Region staging = pool.allocate(bytes);
    free--;
    return staging;
  }
}
