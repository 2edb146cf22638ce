package io.jfabric.zerocopy.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.zerocopy.Route;
import org.jspecify.annotations.Nullable;

/** The end of a transfer: it has either a route or a failure. */
record Outcome(@Nullable Route route, @Nullable FabricException failure) {
  static Outcome done(Route route) {
    return new Outcome(route, null);
  }

  static Outcome failed(FabricException failure) {
    return new Outcome(null, failure);
  }

  static Outcome thrown(Throwable cause) {
    return failed(
        cause instanceof FabricException known
            ? known
            : new FabricException(
                "The transfer failed: " + (cause instanceof Error ? cause : cause.getMessage()),
                "",
                0,
                cause));
  }

  Status answer() {
    return route == null ? Status.FAILED : Status.of(route);
  }
}
