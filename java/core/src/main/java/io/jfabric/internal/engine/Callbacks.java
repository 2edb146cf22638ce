package io.jfabric.internal.engine;

import io.jfabric.internal.support.Log;
import java.util.ArrayDeque;

/** The application's callbacks that wait for a poll. */
final class Callbacks {
  private static final int ALWAYS_LOGGED = 16;

  private final Engine engine;
  private final ArrayDeque<Runnable> waiting = new ArrayDeque<>();

  Callbacks(Engine engine) {
    this.engine = engine;
  }

  void later(Runnable callback) {
    waiting.add(callback);
  }

  /** Runs those that wait now. What they add waits for the next poll, so that this one ends. */
  int run() {
    if (waiting.isEmpty() || engine.progress.isQuiet()) {
      return 0;
    }
    int count = waiting.size();
    for (int left = count; left > 0; left--) {
      now(waiting.remove());
    }
    return count;
  }

  /** Runs a callback; the caller is inside a poll. */
  void now(Runnable callback) {
    if (engine.progress.isQuiet()) {
      later(callback);
      return;
    }
    try {
      callback.run();
    } catch (Throwable thrown) {
      threw(thrown);
    }
  }

  void threw(Throwable thrown) {
    long count = ++engine.counters.callbackFailures;
    // A peer can make a handler throw for each message, and must not fill the disk that way.
    if (count <= ALWAYS_LOGGED || Long.bitCount(count) == 1) {
      Log.warn("A callback of worker " + engine.label + " threw (" + count + " so far).", thrown);
    }
  }
}
