package io.jfabric.netty;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Holds the JVM's exit until a loop has sent what it had taken by then. It closes no channel, since
 * the application's own shutdown hooks may still use them.
 */
final class ExitFlush {
  final CompletableFuture<Void> done = new CompletableFuture<>();

  private @Nullable List<BooleanSupplier> awaited;

  /** Called before each poll, with the worker's lock. */
  void check(Collection<Connection> connections) {
    if (awaited == null) {
      awaited = new ArrayList<>(connections.stream().map(Connection::flushed).toList());
    }
    awaited.removeIf(BooleanSupplier::getAsBoolean);
    if (awaited.isEmpty()) {
      done.complete(null);
    }
  }
}
