package io.jfabric.cli.shell;

import org.jspecify.annotations.Nullable;

/**
 * Carries what a handler or a thread of the command threw to the thread that waits for it. Left to
 * itself it would only be logged. Thread-safe.
 */
public final class Caught {
  private volatile @Nullable Throwable first;

  /** Keeps an unchecked exception or an error, unless it has one. It allocates nothing. */
  public synchronized void keep(Throwable thrown) {
    if (first == null) {
      first = thrown;
    }
  }

  /** Throws what it has kept, if anything. */
  public void rethrow() {
    Throwable thrown = first;
    if (thrown instanceof Error error) {
      throw error;
    }
    if (thrown != null) {
      throw (RuntimeException) thrown;
    }
  }
}
