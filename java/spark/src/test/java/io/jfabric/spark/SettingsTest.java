package io.jfabric.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.AccessDeniedException;
import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.UnavailableException;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Service;
import java.time.Duration;
import org.apache.spark.SparkConf;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SettingsTest {
  private final SparkConf conf = new SparkConf(false);

  @Test
  void anyOptionCanBeSetAndWinsOverThePluginsDefaults() throws Exception {
    assertThat(options(null).option(Option.WAIT_SPIN_TIME)).isZero();
    assertThat(options(null).option(MessengerOptions.RAILS)).isEqualTo("lo");

    conf.set("spark.jfabric.wait.spin-time", "100us")
        .set("spark.jfabric.device", "eth7")
        .set("spark.jfabric.shuffle.pool", " 8m ");

    assertThat(options(null).option(Option.WAIT_SPIN_TIME)).isEqualTo(Duration.ofNanos(100_000));
    assertThat(options(null).option(MessengerOptions.RAILS)).isEmpty();
    assertThat(options(null).option(ShuffleOptions.POOL)).isEqualTo(8 << 20);
  }

  @Test
  void misspeltOptionIsNamedWithTheNearest() {
    conf.set("spark.jfabric.shufle.pool", "8m");

    assertThatIllegalArgumentException()
        .isThrownBy(() -> options(null))
        .withMessageContainingAll("shufle.pool", "shuffle.pool");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "spark.network.crypto.enabled",
        "spark.authenticate.enableSaslEncryption",
        "spark.network.sasl.serverAlwaysEncrypt",
        "spark.ssl.rpc.enabled"
      })
  void encryptionKeepsTheFabricClosed(String setting) {
    conf.set(setting, "TRUE");

    assertThatThrownBy(() -> options("secret"))
        .isInstanceOf(UnavailableException.class)
        .hasMessageContaining(setting);
  }

  @Test
  void onlyTheSameSecretConnects() throws Exception {
    try (Service server = Service.start(options("ours"));
        Service friend = Service.start(options("ours"));
        Service stranger = Service.start(options("theirs"))) {
      assertThat(friend.peer(server.address()).transports().join()).isNotEmpty();
      assertThatThrownBy(() -> stranger.peer(server.address()).transports().join())
          .hasCauseInstanceOf(AccessDeniedException.class);
    }
  }

  private Fabric.Builder options(String secret) throws Exception {
    return Settings.options(conf, "127.0.0.1", secret);
  }
}
