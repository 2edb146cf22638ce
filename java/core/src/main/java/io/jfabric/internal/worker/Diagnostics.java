package io.jfabric.internal.worker;

import io.jfabric.internal.text.Text;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Describes workers from any thread, by asking each to describe itself in its next poll. */
final class Diagnostics {
  private static final long PATIENCE_MILLIS = 500;

  private Diagnostics() {}

  static List<String> of(List<Engine> engines) {
    // All are asked before any is waited for.
    List<CompletableFuture<String>> answers = engines.stream().map(Diagnostics::ask).toList();
    return answers.stream().map(CompletableFuture::join).toList();
  }

  private static CompletableFuture<String> ask(Engine engine) {
    Thread thread = engine.guard.owner();
    String owner = "\n  thread: " + (thread == null ? "none" : Text.quote(thread.getName()));
    if (engine.guard.isOwner()) {
      return CompletableFuture.completedFuture(engine.worker.describe() + owner);
    }
    CompletableFuture<String> answer = new CompletableFuture<>();
    engine.poller.inbox.post(() -> answer.complete(engine.worker.describe() + owner));
    String silence =
        "%s did not poll within %s ms, and has %s endpoints and about %s pending requests%s"
            .formatted(
                engine.worker,
                PATIENCE_MILLIS,
                engine.connections.count(),
                engine.poller.counters.pending,
                owner);
    return answer.completeOnTimeout(silence, PATIENCE_MILLIS, TimeUnit.MILLISECONDS);
  }
}
