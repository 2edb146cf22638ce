package io.jfabric.tests.setup;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.bindings.boot.Boot;
import io.jfabric.bindings.boot.NativeBoot;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Rig;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

class EnvironmentTest {
  /** glibc fills what is freed with this byte, so a reader of a freed environment crashes. */
  @OnTransports(once = true)
  void variablesCanBeSetWhileAnotherThreadReads(Rig rig) {
    rig.newJvm(Launch.java().env("MALLOC_PERTURB_", "85"))
        .run(
            () -> {
              IntStream.range(0, 500).forEach(index -> Boot.setEnvIfUnset("EARLY" + index, ""));
              CompletableFuture<?> writer =
                  CompletableFuture.runAsync(
                      () ->
                          IntStream.range(0, 1500)
                              .forEach(index -> Boot.setEnvIfUnset("LATE" + index, "x")));
              while (!writer.isDone()) {
                // For a variable that is set, this is getenv alone.
                assertThat(NativeBoot.jf_setenv_if_unset("EARLY499", "")).isZero();
              }
              writer.join();
              assertThat(Boot.setEnvIfUnset("LATE0", "")).isFalse();
              assertThat(Boot.setEnvIfUnset("LATE1500", "")).isTrue();
            });
  }
}
