package io.jfabric.internal.poll;

import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.events.Counters;
import io.jfabric.internal.support.Log;
import java.util.ArrayDeque;

/** The application's callbacks that wait for a poll. */
public final class Callbacks {
  private static final int ALWAYS_LOGGED = 16;

  private final WorkerConfig config;
  private final Counters counters;
  private final ArrayDeque<Runnable> waiting = new ArrayDeque<>();

  /** Whether they must wait, since the application did not ask for this poll. */
  public boolean held;

  /** The size of the queue, which every poll asks for. */
  private int count;

  Callbacks(WorkerConfig config, Counters counters) {
    this.config = config;
    this.counters = counters;
  }

  public void later(Runnable callback) {
    waiting.add(callback);
    count++;
  }

  boolean isEmpty() {
    return count == 0;
  }

  /** Runs those that wait now. What they add waits for the next poll, so that this one ends. */
  int run() {
    if (held) {
      return 0;
    }
    int ran = count;
    for (int left = ran; left > 0; left--) {
      count--;
      now(waiting.remove());
    }
    return ran;
  }

  /** Runs a callback; the caller is inside a poll. */
  public void now(Runnable callback) {
    if (held) {
      later(callback);
      return;
    }
    try {
      callback.run();
    } catch (Throwable thrown) {
      threw(thrown);
    }
  }

  public void threw(Throwable thrown) {
    long failures = ++counters.callbackFailures;
    // A peer can make a handler throw for each message, and must not fill the disk that way.
    if (failures <= ALWAYS_LOGGED || Long.bitCount(failures) == 1) {
      Log.warn(
          "A callback of worker " + config.label + " threw (" + failures + " so far).", thrown);
    }
  }
}
