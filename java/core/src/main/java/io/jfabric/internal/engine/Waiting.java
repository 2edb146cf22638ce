package io.jfabric.internal.engine;

import io.jfabric.CancelledException;
import io.jfabric.Option;
import io.jfabric.internal.support.WaitLoop;
import io.jfabric.internal.text.Units;
import io.jfabric.spi.Port;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** The waits of one worker. Any thread may wake it. */
final class Waiting extends WaitLoop {
  private static final long SHORTEST_NAP = TimeUnit.MICROSECONDS.toNanos(50);
  private static final long LONGEST_NAP = TimeUnit.MILLISECONDS.toNanos(100);
  private static final long SHORTEST_SLEEP = TimeUnit.MILLISECONDS.toNanos(1);
  private static final long LONGEST_SLEEP = TimeUnit.MILLISECONDS.toNanos(250);

  /** A sleep lasts this share of the time for which the worker has been idle. */
  private static final int SLEEP_SHARE = 8;

  /** A nap is shorter, since no message ends it. */
  private static final int NAP_SHARE = 16;

  private final Engine engine;
  private final InterruptibleSleep sleep;
  private final BooleanSupplier event = this::hadEvent;
  private int lastWork;
  private volatile boolean woken;
  private volatile boolean sleeping;

  /** The sleep that this worker shares with others, while {@link JointWait} is in it. */
  private volatile @Nullable InterruptibleSleep shared;

  private @Nullable JointWait joint;

  Waiting(Engine engine, FabricImpl fabric, InterruptibleSleep sleep) {
    super(fabric.option(Option.WAIT), Units.nanos(fabric.option(Option.WAIT_SPIN_TIME)));
    this.engine = engine;
    this.sleep = sleep;
  }

  void wakeUp() {
    woken = true;
    rouse();
  }

  /** Makes a sleeping worker poll. The caller has first published why. */
  void rouse() {
    if (sleeping) {
      sleep.wakeup();
    }
    InterruptibleSleep other = shared;
    if (other != null) {
      other.wakeup();
    }
  }

  /** The wait for several workers, of which this is the first. */
  JointWait joint() {
    if (joint == null) {
      joint = new JointWait(sleep, strategy, spinNanos);
    }
    return joint;
  }

  /** Sends wake-ups to another worker's sleep too; false if there is a reason not to sleep. */
  boolean share(@Nullable InterruptibleSleep other) {
    shared = other;
    return !woken && !engine.inbox.hasTasks() && !engine.guard.isCloseRequested();
  }

  /** Whether {@link #wakeUp} was called since the last wait. */
  boolean takeWakeUp() {
    boolean was = woken;
    if (was) {
      woken = false;
    }
    return was;
  }

  boolean forEvent(long nanos) {
    boolean happened = until(event, nanos);
    if (happened && woken) {
      woken = false;
    }
    return happened;
  }

  /**
   * Polls until the condition holds.
   *
   * @return false if the time was up first
   * @throws CancelledException if the thread is interrupted, or the worker closes first
   */
  boolean until(BooleanSupplier condition, long nanos) {
    Guard guard = engine.guard;
    int entry = guard.tryEnter();
    if (entry == Guard.GONE) {
      return guard.read(() -> afterClose(condition));
    }
    try {
      engine.progress.refuseInCallback("Waiting");
      return pollUntil(condition, nanos);
    } finally {
      guard.exit(entry);
    }
  }

  @Override
  public int poll() {
    lastWork = engine.progress.poll();
    return lastWork;
  }

  @Override
  public void refuseIfFutile() {
    if (engine.guard.isClosed()) {
      throw closedMeanwhile();
    }
  }

  @Override
  public void rest(BooleanSupplier condition, long now, long idle, long untilDeadline) {
    if (engine.endpoints.confirmWhenIdle(now, idle)) {
      return;
    }
    long atMost = Math.min(untilDeadline, engine.timers.nanosToNext(now));
    int descriptor = engine.port.arm();
    if (descriptor == Port.BUSY || atMost <= 0) {
      return;
    }
    long length = sleepLength(descriptor, idle);
    sleeping = true;
    try {
      if (!engine.inbox.hasTasks()
          && !engine.guard.isCloseRequested()
          && !condition.getAsBoolean()) {
        sleep.sleep(descriptor, Math.min(length, atMost));
      }
    } finally {
      sleeping = false;
    }
  }

  /** Sleeps grow with idleness even with a descriptor: some providers do not signal everything. */
  long sleepLength(int descriptor, long idle) {
    return descriptor == Port.NO_DESCRIPTOR || engine.progress.hasRetries()
        ? Math.max(SHORTEST_NAP, Math.min(idle / NAP_SHARE, LONGEST_NAP))
        : Math.max(SHORTEST_SLEEP, Math.min(idle / SLEEP_SHARE, LONGEST_SLEEP));
  }

  private boolean hadEvent() {
    return lastWork > 0 || woken || engine.guard.isCloseRequested();
  }

  private boolean afterClose(BooleanSupplier condition) {
    if (condition.getAsBoolean()) {
      return true;
    }
    throw closedMeanwhile();
  }

  private CancelledException closedMeanwhile() {
    return new CancelledException("Worker " + engine.label + " was closed during the wait.");
  }
}
