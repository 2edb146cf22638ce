package io.jfabric.internal.engine;

import io.jfabric.WaitStrategy;
import io.jfabric.Worker;
import io.jfabric.internal.support.WaitLoop;
import io.jfabric.internal.text.Units;
import io.jfabric.spi.Port;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.function.BooleanSupplier;

/** One wait for several workers, in the first one's sleep. Only their owner thread may call it. */
public final class JointWait extends WaitLoop {
  private static final int MOST_WORKERS = 64;

  private final InterruptibleSleep sleep;
  private final Engine[] engines = new Engine[MOST_WORKERS];
  private final int[] entries = new int[MOST_WORKERS];
  private final int[] descriptors = new int[MOST_WORKERS];
  private final BooleanSupplier event = this::hadEvent;
  private int count;
  private boolean happened;

  JointWait(InterruptibleSleep sleep, WaitStrategy strategy, long spinNanos) {
    super(strategy, spinNanos);
    this.sleep = sleep;
  }

  /** See {@link Worker#waitForAny}. */
  public static boolean forAny(List<? extends Worker> workers, Duration timeout) {
    if (workers.isEmpty() || workers.size() > MOST_WORKERS) {
      throw new IllegalArgumentException(
          "A wait takes 1 to " + MOST_WORKERS + " workers, not " + workers.size() + ".");
    }
    Engine first = WorkerImpl.engineOf(workers.get(0));
    first.guard.checkThread();
    return first.waiting.joint().await(workers, Units.nanos(timeout));
  }

  private boolean await(List<? extends Worker> workers, long nanos) {
    if (count > 0) {
      throw new IllegalStateException(
          "Waiting is not allowed inside a callback. Use onComplete, or do it after the poll.");
    }
    try {
      for (int index = 0; index < workers.size(); index++) {
        Engine engine = WorkerImpl.engineOf(workers.get(index));
        entries[index] = engine.guard.enter();
        engines[count++] = engine;
        engine.progress.refuseInCallback("Waiting");
      }
      return pollUntil(event, nanos);
    } finally {
      for (int index = count - 1; index >= 0; index--) {
        engines[index].guard.exit(entries[index]);
      }
      Arrays.fill(engines, 0, count, null);
      count = 0;
    }
  }

  @Override
  public int poll() {
    happened = false;
    for (int index = 0; index < count; index++) {
      Engine engine = engines[index];
      // A callback of one worker may have closed another.
      happened |= engine.guard.isClosed() || engine.progress.poll() > 0;
      happened |= engine.waiting.takeWakeUp();
    }
    return happened ? 1 : 0;
  }

  private boolean hadEvent() {
    return happened;
  }

  @Override
  public void rest(BooleanSupplier condition, long now, long idle, long atMost) {
    long length = atMost;
    try {
      for (int index = 0; index < count; index++) {
        Engine engine = engines[index];
        if (engine.endpoints.confirmWhenIdle(now, idle)) {
          return;
        }
        descriptors[index] = engine.port.arm();
        if (descriptors[index] == Port.BUSY || !engine.waiting.share(sleep)) {
          return;
        }
        length = Math.min(length, engine.waiting.sleepLength(descriptors[index], idle));
        length = Math.min(length, engine.timers.nanosToNext(now));
      }
      sleep.sleep(descriptors, count, length);
    } finally {
      for (int index = 0; index < count; index++) {
        engines[index].waiting.share(null);
      }
    }
  }
}
