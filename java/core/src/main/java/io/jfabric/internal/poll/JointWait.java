package io.jfabric.internal.poll;

import io.jfabric.WaitStrategy;
import io.jfabric.Worker;
import io.jfabric.internal.support.WaitLoop;
import io.jfabric.internal.text.Units;
import io.jfabric.spi.Port;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Function;

/** One wait for several workers, in the first one's sleep. Only their owner thread may call it. */
public final class JointWait extends WaitLoop {
  private static final int MOST_WORKERS = 64;

  private final InterruptibleSleep sleep;
  private final Waiting[] members = new Waiting[MOST_WORKERS];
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
  public static boolean forAny(
      List<? extends Worker> workers, Function<Worker, Waiting> waitingOf, Duration timeout) {
    if (workers.isEmpty() || workers.size() > MOST_WORKERS) {
      throw new IllegalArgumentException(
          "A wait takes 1 to " + MOST_WORKERS + " workers, not " + workers.size() + ".");
    }
    Waiting first = waitingOf.apply(workers.get(0));
    first.poller.guard.checkThread();
    return first.joint().await(workers, waitingOf, Units.nanos(timeout));
  }

  private boolean await(
      List<? extends Worker> workers, Function<Worker, Waiting> waitingOf, long nanos) {
    if (count > 0) {
      throw new IllegalStateException(
          "Waiting is not allowed inside a callback. Use onComplete, or do it after the poll.");
    }
    try {
      for (int index = 0; index < workers.size(); index++) {
        Waiting member = waitingOf.apply(workers.get(index));
        entries[index] = member.poller.guard.enter();
        members[count++] = member;
        member.poller.refuseInCallback("Waiting");
      }
      return pollUntil(event, nanos);
    } finally {
      for (int index = count - 1; index >= 0; index--) {
        members[index].poller.guard.exit(entries[index]);
      }
      Arrays.fill(members, 0, count, null);
      count = 0;
    }
  }

  @Override
  public int poll() {
    happened = false;
    for (int index = 0; index < count; index++) {
      Poller poller = members[index].poller;
      // A callback of one worker may have closed another.
      happened |= poller.guard.isClosed() || poller.poll() > 0;
      happened |= poller.inbox.takeWakeUp();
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
        Poller poller = members[index].poller;
        descriptors[index] = poller.arm(now, idle);
        if (descriptors[index] == Port.BUSY
            || !poller.inbox.sleepIn(sleep)
            || poller.inbox.isWoken()) {
          return;
        }
        length = Math.min(length, members[index].sleepLength(descriptors[index], now, idle));
      }
      sleep.sleep(descriptors, count, length);
    } finally {
      for (int index = 0; index < count; index++) {
        members[index].poller.inbox.sleepIn(null);
      }
    }
  }
}
