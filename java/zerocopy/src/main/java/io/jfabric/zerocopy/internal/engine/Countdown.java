package io.jfabric.zerocopy.internal.engine;

import io.jfabric.zerocopy.Route;
import java.util.function.Consumer;

/** Waits for several parts, and passes on the worst of their outcomes. */
final class Countdown {
  private final Consumer<Outcome> then;
  private int left;
  private Outcome worst = Outcome.done(Route.COPY);

  Countdown(int parts, Consumer<Outcome> then) {
    left = parts;
    this.then = then;
  }

  /** Waits for one more. */
  void add() {
    left++;
  }

  void arrive() {
    assert left > 0 : "more parts than were expected";
    if (--left == 0) {
      then.accept(worst);
    }
  }

  void arrive(Outcome outcome) {
    if (worst.failure() == null && (worst.route() != Route.RAILS || outcome.failure() != null)) {
      worst = outcome;
    }
    arrive();
  }
}
