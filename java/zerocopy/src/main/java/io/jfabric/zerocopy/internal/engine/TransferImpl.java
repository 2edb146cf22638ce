package io.jfabric.zerocopy.internal.engine;

import io.jfabric.internal.support.OneShotCompletion;
import io.jfabric.zerocopy.Route;
import io.jfabric.zerocopy.Transfer;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** A transfer, as one side sees it. */
final class TransferImpl extends OneShotCompletion<Transfer> implements Transfer {
  private final Engine engine;
  private final @Nullable Object reference;

  private final long length;
  private boolean byPeer;
  private @Nullable Route route;
  private int callbacksDue;

  TransferImpl(Engine engine, long length, @Nullable Object reference) {
    super(engine.reactor);
    this.engine = engine;
    this.length = length;
    this.reference = reference;
  }

  TransferImpl byPeer() {
    byPeer = true;
    return this;
  }

  /** The first call decides the outcome. */
  void end(Outcome how) {
    if (pending) {
      route = how.route();
      complete(how.failure());
    }
  }

  @Override
  public @Nullable Route route() {
    return isFinished() ? route : null;
  }

  @Override
  public boolean isMovedByPeer() {
    return byPeer;
  }

  @Override
  public long length() {
    return route() == null ? 0 : length;
  }

  @Override
  public @Nullable Object reference() {
    return reference;
  }

  @Override
  public Transfer await(Duration timeout) {
    try {
      return super.await(timeout);
    } finally {
      if (isFinished() && callbacksDue > 0) {
        engine.pollUnlessPolling();
      }
    }
  }

  @Override
  protected void later(Runnable callback) {
    engine.later(
        () -> {
          callbacksDue--;
          engine.asApplication(callback);
        });
    callbacksDue++;
  }

  @Override
  protected String overdue(String time) {
    return "The transfer has not completed within %s, and goes on. Is the peer's messenger polled?"
        .formatted(time);
  }
}
