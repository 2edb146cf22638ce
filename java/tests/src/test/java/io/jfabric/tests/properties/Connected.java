package io.jfabric.tests.properties;

import io.jfabric.Endpoint;
import io.jfabric.Request;
import io.jfabric.testkit.MemoryNetwork;
import io.jfabric.tests.harness.Polling;

/** The two ends of a connection on the network in memory, both driven by the test's thread. */
interface Connected {
  MemoryNetwork network();

  Endpoint a();

  Endpoint b();

  default Request finish(Request request) {
    Polling.until(request::isFinished, a().worker(), b().worker());
    return request;
  }

  /** Polls until nothing moves any more. */
  default void settle() {
    for (int quiet = 0; quiet < 50; quiet++) {
      if (a().worker().poll() + b().worker().poll() > 0 || !network().isIdle()) {
        quiet = 0;
      }
    }
  }
}
