package io.jfabric.collectives.internal.engine;

import io.jfabric.BackPressureException;
import io.jfabric.Region;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One group's collectives, in the order of the calls. A window of them is under way at a time, and
 * frames for those that have not started wait here.
 */
final class TaskQueue {
  /** The last broadcast of each window is acknowledged, which bounds how far a root runs ahead. */
  static final int WINDOW = 64;

  private static final int MOST_QUEUED = 4096;

  final long id;

  /** How many collectives have had to wait before their body. */
  long waits;

  private final World world;
  private final @Nullable Task[] running = new Task[WINDOW];
  private final ArrayDeque<Task> queued = new ArrayDeque<>();
  private final Map<Long, List<Early>> early = new HashMap<>();

  /** Why each of the last collectives failed. */
  private final @Nullable Fault[] faults = new Fault[WINDOW];

  /**
   * The numbers of the first that has not completed, that has not started, and that was not called.
   */
  private long oldest;

  private long unstarted;
  private long next;

  /** The first whose body may have waited since it was last stepped. */
  private long admitted;

  private boolean advancing;
  private @Nullable GroupImpl group;
  private boolean closed;

  /** A frame that waits for its collective; or, without bytes, why it could not be kept. */
  private record Early(@Nullable Region bytes, Link from, @Nullable Throwable loss) {
    void close() {
      if (bytes != null) {
        bytes.close();
      }
    }
  }

  TaskQueue(World world, long id) {
    this.world = world;
    this.id = id;
  }

  static boolean endsWindow(long sequence) {
    return slot(sequence) == WINDOW - 1;
  }

  void belongTo(GroupImpl owner) {
    group = owner;
  }

  boolean isClosed() {
    return closed;
  }

  boolean isBusy() {
    return oldest < next;
  }

  /** Whether all collectives have completed, and no frame waits for the next. */
  boolean isClear() {
    return !isBusy() && (early.isEmpty() || !early.containsKey(next));
  }

  /** Counts a collective that needed no task, while all {@link #isClear}. */
  void skip() {
    assert isClear() : "a collective is under way";
    faults[slot(next)] = null;
    next++;
    unstarted = next;
    oldest = next;
  }

  /**
   * Whether a task may run its body, which takes working memory. The oldest always may, since later
   * ones may wait for ranks that are still at that.
   */
  boolean admits(Task task) {
    return task.sequence - oldest < world.tuning.banks;
  }

  long nextSequence() {
    return next;
  }

  void checkRoom() {
    if (queued.size() >= MOST_QUEUED) {
      throw new BackPressureException(
          MOST_QUEUED + " collectives wait to start. Let some complete first.");
    }
  }

  Task add(Task task) {
    task.sequence = next++;
    queued.add(task);
    advance();
    return task;
  }

  void ended(Task task) {
    running[slot(task.sequence)] = null;
    faults[slot(task.sequence)] = task.fault();
    advance();
  }

  /** Starts what may start, and stirs what waits to be admitted. */
  void advance() {
    if (advancing) {
      return;
    }
    advancing = true;
    try {
      do {
        while (oldest < unstarted && running[slot(oldest)] == null) {
          oldest++;
        }
      } while (startNext() || admitNext());
    } catch (RuntimeException | Error thrown) {
      world.breakDown(thrown);
    } finally {
      advancing = false;
    }
  }

  void deliver(Frame frame, Link from) {
    if (frame.sequence >= unstarted && !closed && !frame.isInSlot()) {
      early.computeIfAbsent(frame.sequence, sequence -> new ArrayList<>(2)).add(keep(frame, from));
      return;
    }
    Task task = running[slot(frame.sequence)];
    if (task != null && task.sequence == frame.sequence) {
      task.receive(frame, from);
    } else {
      turnAway(frame, from);
    }
  }

  void checkLinks() {
    for (Task task : running.clone()) {
      if (task != null) {
        task.step();
      }
    }
  }

  void close() {
    closed = true;
    if (group != null) {
      Throwable breakdown = world.breakdown();
      Fault left =
          breakdown == null
              ? Fault.of(group.rank(), "has left the group.")
              : Fault.thrown(group.rank(), breakdown);
      Stream.concat(Stream.of(running).filter(Objects::nonNull), queued.stream())
          .toList()
          .forEach(task -> task.abandon(left));
      advance();
    }
    early.values().forEach(frames -> frames.forEach(Early::close));
    early.clear();
  }

  private boolean admitNext() {
    admitted = Math.max(admitted, oldest);
    if (admitted >= Math.min(unstarted, oldest + world.tuning.banks)) {
      return false;
    }
    Task task = running[slot(admitted++)];
    if (task != null) {
      task.step();
    }
    return true;
  }

  private boolean startNext() {
    Task task = queued.peek();
    if (task == null || unstarted - oldest >= WINDOW || !task.isReady()) {
      return false;
    }
    queued.remove();
    assert task.sequence == unstarted && running[slot(unstarted)] == null : "started out of turn";
    running[slot(unstarted++)] = task;
    task.start();
    List<Early> frames = early.isEmpty() ? null : early.remove(task.sequence);
    if (frames != null) {
      replay(frames, task);
    }
    task.watchLinks();
    return true;
  }

  private Early keep(Frame frame, Link from) {
    try {
      return new Early(frame.keep(world.messenger), from, null);
    } catch (RuntimeException | Error noMemory) {
      return new Early(null, from, noMemory);
    }
  }

  private void replay(List<Early> frames, Task task) {
    try {
      Frame frame = new Frame();
      for (Early each : frames) {
        if (each.bytes != null) {
          frame.read(each.bytes, 0, each.bytes.length());
          deliver(frame, each.from);
        } else if (each.loss != null) {
          task.failBy(each.loss);
        }
      }
    } finally {
      frames.forEach(Early::close);
    }
  }

  /**
   * A rank that waits for an answer in a collective that has completed here must not wait for ever.
   */
  private void turnAway(Frame frame, Link from) {
    if (frame.kind == Frame.Kind.OPEN && frame.has(Frame.WAITS) && group != null) {
      boolean recent = frame.sequence < unstarted && unstarted - frame.sequence <= WINDOW;
      Fault fault = recent ? faults[slot(frame.sequence)] : null;
      if (fault == null) {
        fault = Fault.of(group.rank(), closed ? "has left the group." : Fault.DISAGREES);
      }
      from.tellOrAbort(fault.describe(new Frame().reset(Frame.Kind.FAIL, id, frame.sequence)));
    }
  }

  private static int slot(long sequence) {
    return (int) sequence & (WINDOW - 1);
  }
}
