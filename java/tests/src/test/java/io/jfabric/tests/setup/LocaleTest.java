package io.jfabric.tests.setup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Setup;
import io.jfabric.tests.harness.Suite;
import java.nio.file.Path;

class LocaleTest {
  /** Turkish has a decimal comma, and a capital of i that is not I. Persian has its own digits. */
  @OnTransports(only = "ucx:tcp")
  void librariesAndMessagesIgnoreTheLocale(Rig rig) {
    Path folder = rig.newFolder();
    String locale = "tr_TR.ISO-8859-9";
    rig.start(
            new ProcessBuilder(
                "localedef", "-i", "tr_TR", "-f", "ISO-8859-9", folder + "/" + locale))
        .awaitSuccess();
    Jvm jvm =
        rig.newJvm(
            Launch.java()
                .flags("-Duser.language.format=fa", "-Duser.country.format=IR")
                .env("LOCPATH", folder.toString())
                .env("LC_ALL", locale)
                .env("UCX_TCP_KEEPINTVL", "2.5s")
                .env("FI_PROVIDER", "^sockets"));

    rig.runIn(
        jvm,
        there -> {
          assertThat(System.getProperty("user.language")).isEqualTo("tr");
          Pair pair = there.set(Option.COPY_LIMIT, 1000L).pair();
          pair.assertWorks();
          assertThat(pair.a().fabric().describe()).doesNotContainPattern("[\\p{Nd}&&[^0-9]]");
          assertThatThrownBy(() -> pair.a().zeros(8).slice(4, 77)).hasMessageContaining("77");
          assertThatThrownBy(() -> pair.a().endpoint().send(new byte[123_456], 1))
              .message()
              .doesNotContainPattern("[\\p{Nd}&&[^0-9]]");

          // libfabric makes the names of its variables by changing their case.
          assertThatThrownBy(Setup.of("ofi:sockets")::open).hasMessageContaining("ofi:sockets");
          Fabric.builder().transport("ofi:tcp").device(Suite.device()).open().close();
        });
  }
}
