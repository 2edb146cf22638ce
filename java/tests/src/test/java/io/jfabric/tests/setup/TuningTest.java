package io.jfabric.tests.setup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.FabricException;
import io.jfabric.Listener;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Setup;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

class TuningTest {
  private static final Map<String, Map.Entry<String, String>> MUST_AGREE =
      Map.of(
          "ofi:tcp", Map.entry("FI_OFI_RXM_BUFFER_SIZE", "131072"),
          "ucx:tcp", Map.entry("UCX_TCP_RX_SEG_SIZE", "1m"),
          "ucx:shm", Map.entry("UCX_MM_FIFO_SIZE", "1024"));

  @OnTransports(only = {"ofi:tcp", "ucx:tcp", "ucx:shm"})
  void variableOfOneSideIsRefusedByNameAndWorksOnBoth(Rig rig) {
    Map.Entry<String, String> variable =
        MUST_AGREE.getOrDefault(rig.transport(), Map.entry("", ""));
    String named = "this side with " + variable.getKey() + "=" + variable.getValue();
    Jvm tuned = rig.newJvm(Launch.java().env(variable.getKey(), variable.getValue()));
    Listener listener = rig.worker().listen(Rig.ANY_PORT);
    String address = "127.0.0.1:" + listener.address().getPort();
    Setup setup = rig.setup();

    CompletableFuture<Boolean> refused =
        tuned.start(
            () -> {
              try (var fabric = setup.open()) {
                assertThatThrownBy(() -> fabric.newWorker().connect(address))
                    .isInstanceOf(FabricException.class)
                    .hasMessageContainingAll("the peer runs with the default", named);
              }
              return true;
            });
    Polling.until(refused::isDone, rig.worker());

    assertThat(refused.join()).isTrue();
    assertThat(listener.tryAccept()).isNull();
    rig.runIn(tuned, there -> there.pair().assertWorks());
  }
}
