package io.jfabric.internal.support;

import java.util.ArrayList;

/** A heap of timers, in which cancelling one takes logarithmic time. */
public final class Timers {
  private final ArrayList<Timer> heap = new ArrayList<>();

  /** Sets a timer, or moves it. */
  public void schedule(Timer timer, long fromNow) {
    cancel(timer);
    timer.due = System.nanoTime() + fromNow;
    heap.add(timer);
    rise(timer, heap.size() - 1);
  }

  /** Sets a timer, unless it is due sooner already. */
  public void scheduleByLatest(Timer timer, long fromNow) {
    if (!timer.isScheduled() || timer.due - System.nanoTime() > fromNow) {
      schedule(timer, fromNow);
    }
  }

  public void cancel(Timer timer) {
    int hole = timer.place;
    if (hole < 0) {
      return;
    }
    timer.place = -1;
    Timer last = heap.remove(heap.size() - 1);
    if (hole < heap.size()) {
      rise(last, sink(last, hole));
    }
  }

  /** Runs those that are due, and counts them. It reads the clock only if a timer is set. */
  public int expire() {
    return heap.isEmpty() ? 0 : expire(System.nanoTime());
  }

  /** Runs those that were due at this reading of the clock, and counts them. */
  public int expire(long now) {
    int count = 0;
    while (!heap.isEmpty() && heap.get(0).due - now <= 0) {
      Timer first = heap.get(0);
      cancel(first);
      first.expire();
      count++;
    }
    return count;
  }

  public boolean isEmpty() {
    return heap.isEmpty();
  }

  public long nanosToNext(long now) {
    return heap.isEmpty() ? Long.MAX_VALUE : heap.get(0).due - now;
  }

  private void rise(Timer timer, int from) {
    int hole = from;
    while (hole > 0 && heap.get((hole - 1) / 2).due - timer.due > 0) {
      put(heap.get((hole - 1) / 2), hole);
      hole = (hole - 1) / 2;
    }
    put(timer, hole);
  }

  private int sink(Timer timer, int from) {
    int hole = from;
    for (int child = 2 * hole + 1; child < heap.size(); child = 2 * hole + 1) {
      if (child + 1 < heap.size() && heap.get(child + 1).due - heap.get(child).due < 0) {
        child++;
      }
      if (heap.get(child).due - timer.due >= 0) {
        break;
      }
      put(heap.get(child), hole);
      hole = child;
    }
    return hole;
  }

  private void put(Timer timer, int place) {
    heap.set(place, timer);
    timer.place = place;
  }
}
