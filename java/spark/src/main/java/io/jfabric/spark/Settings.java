package io.jfabric.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.Transport;
import io.jfabric.UnavailableException;
import io.jfabric.messaging.MessengerOptions;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.apache.spark.SparkConf;
import org.jspecify.annotations.Nullable;

/** Turns Spark's settings into jfabric's. */
final class Settings {
  private static final String PREFIX = "spark.jfabric.";

  private static final List<String> ENCRYPTION =
      List.of(
          "spark.network.crypto.enabled",
          "spark.authenticate.enableSaslEncryption",
          "spark.network.sasl.serverAlwaysEncrypt",
          "spark.ssl.rpc.enabled");

  private Settings() {}

  /**
   * The options of an executor's services.
   *
   * @param host where Spark's own block server is reached
   * @param secret Spark's, if it authenticates
   * @throws UnavailableException if Spark encrypts its traffic
   */
  static Fabric.Builder options(SparkConf conf, String host, @Nullable String secret)
      throws IOException, GeneralSecurityException {
    for (String setting : ENCRYPTION) {
      if (conf.getBoolean(setting, false)) {
        throw new UnavailableException(setting + " is on, and the fabric does not encrypt.");
      }
    }
    Fabric.Builder options = Fabric.builder();
    for (var setting : conf.getAllWithPrefix(PREFIX)) {
      options.set(setting._1(), setting._2());
    }
    if (secret != null) {
      options.key(deriveKey(secret));
    }
    // Tasks have a use for every core.
    setDefault(conf, options, Option.WAIT_SPIN_TIME, Duration.ZERO);
    // Replies then share slabs, and none needs a mapping of its own.
    setDefault(conf, options, Option.POOL_SLAB_SIZE, 2L * Wire.MOST_REPLY);
    // Each task may ask every executor at once, and Spark bounds that.
    setDefault(conf, options, Option.LOOP_QUEUE, 1 << 20);
    if (isUnset(conf, options, Option.DEVICE) && isUnset(conf, options, MessengerOptions.RAILS)) {
      options.set(MessengerOptions.RAILS, defaultRails(options, InetAddress.getByName(host)));
    }
    return options;
  }

  /** How long a call may take: as long as Spark's own client would wait for a silent server. */
  static Duration deadline(SparkConf conf) {
    String general = conf.get("spark.network.timeout", "120s");
    long seconds = conf.getTimeAsSeconds("spark.shuffle.io.connectionTimeout", general);
    return seconds > 0 ? Duration.ofSeconds(seconds) : Duration.ofDays(365);
  }

  /** How many threads read files, as in Spark's own server. */
  static int serverThreads(SparkConf conf) {
    int threads = conf.getInt("spark.shuffle.io.serverThreads", 0);
    return threads > 0 ? threads : Math.min(8, Runtime.getRuntime().availableProcessors());
  }

  private static <T> void setDefault(
      SparkConf conf, Fabric.Builder options, Option<T> option, T value) {
    if (isUnset(conf, options, option)) {
      options.set(option, value);
    }
  }

  private static boolean isUnset(SparkConf conf, Fabric.Builder options, Option<?> option) {
    return !conf.contains(PREFIX + option.name())
        && options.option(option).equals(option.defaultValue());
  }

  /** The plugin opens no port on an Ethernet network that Spark itself keeps off. */
  private static String defaultRails(Fabric.Builder options, InetAddress host) throws IOException {
    if (host.isLoopbackAddress()) {
      return "lo";
    }
    if (NetworkInterface.getByInetAddress(host) == null) {
      return ""; // Behind address translation, it tells nothing of the devices.
    }
    Set<String> rails = new LinkedHashSet<>();
    rails.add(InetAddress.getByAddress(host.getAddress()).getHostAddress());
    for (Transport transport : options.transports()) {
      if (transport.isRdma() && transport.isAvailable()) {
        rails.add(transport.device());
      }
    }
    return String.join(",", rails);
  }

  /** A key for this use alone, so that neither handshake can serve as a proof in the other. */
  private static byte[] deriveKey(String secret) throws GeneralSecurityException {
    Mac mac = Mac.getInstance("HmacSHA256");
    mac.init(new SecretKeySpec("jfabric shuffle".getBytes(UTF_8), mac.getAlgorithm()));
    return mac.doFinal(secret.getBytes(UTF_8));
  }
}
