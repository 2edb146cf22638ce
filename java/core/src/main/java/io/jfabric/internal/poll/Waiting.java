package io.jfabric.internal.poll;

import io.jfabric.CancelledException;
import io.jfabric.Option;
import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.support.WaitLoop;
import io.jfabric.internal.text.Units;
import io.jfabric.spi.Port;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** The waits of one worker. */
public final class Waiting extends WaitLoop {
  private static final long SHORTEST_BACKOFF = TimeUnit.MICROSECONDS.toNanos(50);
  private static final long LONGEST_BACKOFF = TimeUnit.MILLISECONDS.toNanos(100);
  private static final long SHORTEST_SLEEP = TimeUnit.MILLISECONDS.toNanos(1);
  private static final long LONGEST_SLEEP = TimeUnit.MILLISECONDS.toNanos(250);

  /** A sleep lasts this share of the time for which the worker has been idle. */
  private static final int SLEEP_SHARE = 8;

  /** A timed back-off is shorter, since no message ends it. */
  private static final int BACKOFF_SHARE = 16;

  private final WorkerConfig config;
  final Poller poller;
  private final ThreadGuard guard;
  private final Inbox inbox;
  private final InterruptibleSleep sleep;
  private final BooleanSupplier event = this::hadEvent;
  private int lastWork;

  private @Nullable JointWait joint;

  public Waiting(WorkerConfig config, Poller poller, InterruptibleSleep sleep) {
    super(config.option(Option.WAIT), Units.nanos(config.option(Option.WAIT_SPIN_TIME)));
    this.config = config;
    this.poller = poller;
    guard = poller.guard;
    inbox = poller.inbox;
    this.sleep = sleep;
  }

  /** The wait for several workers, of which this is the first. */
  JointWait joint() {
    if (joint == null) {
      joint = new JointWait(sleep, strategy, spinNanos);
    }
    return joint;
  }

  public boolean forEvent(long nanos) {
    boolean happened = until(event, nanos);
    if (happened) {
      inbox.takeWakeUp();
    }
    return happened;
  }

  /**
   * Polls until the condition holds.
   *
   * @return false if the time was up first
   * @throws CancelledException if the thread is interrupted, or the worker closes first
   */
  public boolean until(BooleanSupplier condition, long nanos) {
    int entry = guard.tryEnter();
    if (entry == ThreadGuard.GONE) {
      return guard.read(() -> afterClose(condition));
    }
    try {
      poller.refuseInCallback("Waiting");
      return pollUntil(condition, nanos);
    } finally {
      guard.exit(entry);
    }
  }

  @Override
  public int poll() {
    lastWork = poller.poll();
    return lastWork;
  }

  @Override
  public void refuseIfFutile() {
    if (guard.isClosed()) {
      throw closedMeanwhile();
    }
  }

  @Override
  public void rest(BooleanSupplier condition, long now, long idle, long untilDeadline) {
    int descriptor = poller.arm(now, idle);
    long length = Math.min(untilDeadline, sleepLength(descriptor, now, idle));
    if (descriptor == Port.BUSY || length <= 0) {
      return;
    }
    try {
      if (inbox.sleepIn(sleep) && !condition.getAsBoolean()) {
        sleep.sleep(descriptor, length);
      }
    } finally {
      inbox.sleepIn(null);
    }
  }

  /** Sleeps grow with idleness even with a descriptor: some providers do not signal everything. */
  long sleepLength(int descriptor, long now, long idle) {
    long length =
        descriptor == Port.NO_DESCRIPTOR || poller.hasRetries()
            ? Math.max(SHORTEST_BACKOFF, Math.min(idle / BACKOFF_SHARE, LONGEST_BACKOFF))
            : Math.max(SHORTEST_SLEEP, Math.min(idle / SLEEP_SHARE, LONGEST_SLEEP));
    return Math.min(length, poller.timers.nanosToNext(now));
  }

  private boolean hadEvent() {
    return lastWork > 0 || inbox.isWoken() || guard.isCloseRequested();
  }

  private boolean afterClose(BooleanSupplier condition) {
    if (condition.getAsBoolean()) {
      return true;
    }
    throw closedMeanwhile();
  }

  private CancelledException closedMeanwhile() {
    return new CancelledException("Worker " + config.label + " was closed during the wait.");
  }
}
