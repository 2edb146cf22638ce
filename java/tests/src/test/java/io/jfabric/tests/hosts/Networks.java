package io.jfabric.tests.hosts;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.messaging.Messenger;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.Namespaces;
import io.jfabric.tests.harness.Suite;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;

/** Builds and inspects a test's own network. Call all but {@link #with} only inside one. */
final class Networks {
  /** {@code nic NAME ADDRESS...} makes a veth whose other end is up and has no address. */
  private static final String FUNCTIONS =
      """
      PATH=$PATH:/usr/sbin:/sbin
      await() { until grep -q up /sys/class/net/$1/operstate; do sleep 0.02; done; }
      assign() {
        name=$1; shift
        for address; do
          case $address in *:*) flag=nodad;; *) flag=;; esac
          ip address add $address dev $name $flag
        done
      }
      nic() {
        ip link add name $1 type veth peer name $1-end
        ip link set dev $1-end up; ip link set dev $1 up; assign "$@"; await $1
      }
      bridge() {
        ip link add name $1 type bridge; nic $1-p
        ip link set dev $1-p master $1; ip link set dev $1 up; assign "$@"; await $1
      }
      """;

  private Networks() {}

  /** A JVM in a new network without RDMA devices, which a script has set up. */
  static Launch with(String script) {
    return Namespaces.withNetwork(
        "for rdma in /dev/infiniband /sys/class/infiniband*; do [ ! -d $rdma ] || mount -t tmpfs tmpfs $rdma; done\n"
            + FUNCTIONS
            + script);
  }

  static String run(String script) throws IOException, InterruptedException {
    Process shell =
        new ProcessBuilder("sh", "-ec", FUNCTIONS + script).redirectErrorStream(true).start();
    String output = new String(shell.getInputStream().readAllBytes(), UTF_8);
    assertThat(shell.waitFor()).as("%s: %s", script, output).isZero();
    return output;
  }

  /** Every listening TCP socket of the network. */
  static List<InetSocketAddress> listening() throws IOException, InterruptedException {
    List<InetSocketAddress> sockets = new ArrayList<>();
    for (String line : run("ss -Hltn").lines().toList()) {
      String local = line.split("\\s+", -1)[3];
      int colon = local.lastIndexOf(':');
      sockets.add(
          new InetSocketAddress(
              InetAddress.getByName(local.substring(0, colon).replace("*", "0.0.0.0")),
              Integer.parseInt(local.substring(colon + 1))));
    }
    return sockets;
  }

  static void pollUntil(BooleanSupplier condition, Messenger... messengers) {
    long end = System.nanoTime() + Suite.patience().toNanos();
    while (!condition.getAsBoolean()) {
      assertThat(System.nanoTime() - end).as("time left").isNegative();
      for (Messenger messenger : messengers) {
        messenger.waitForEvent(Duration.ofMillis(1));
      }
    }
  }
}
