package io.jfabric.tests.contract.peers;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Namespaces;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** A link named {@code wire} between two networks of a test's own. Call it only inside one. */
final class Wire {
  static final String FAR = "192.0.2.2";

  // The states of a socket, as /proc/net/tcp writes them.
  static final String ESTABLISHED = "01";
  static final String LISTENING = "0A";

  record Ports(int local, int remote) {}

  private Wire() {}

  /** Starts a JVM in a new network, at the far end of the link. */
  static Jvm toNewHost(Rig rig) throws IOException, InterruptedException {
    Jvm far = rig.newJvm(Namespaces.withNetwork(""));
    long farProcess = far.call(() -> ProcessHandle.current().pid());
    ip("link add name wire type veth peer name wire netns " + farProcess);
    ip("address add 192.0.2.1/24 dev wire");
    ip("link set wire up");
    far.run(
        () -> {
          ip("address add " + FAR + "/24 dev wire");
          ip("link set wire up");
          awaitCarrier("wire");
        });
    awaitCarrier("wire");
    return far;
  }

  static void awaitCarrier(String device) {
    Polling.until(
        () -> {
          try {
            return Files.readString(Path.of("/sys/class/net", device, "operstate"))
                .startsWith("up");
          } catch (IOException failed) {
            throw new UncheckedIOException(failed);
          }
        });
  }

  /** The TCP sockets of this network that are in one state. */
  static List<Ports> sockets(String state) throws IOException {
    return Files.readAllLines(Path.of("/proc/net/tcp")).stream()
        .map(line -> line.strip().split("[ :]+", -1))
        .filter(fields -> fields[5].equals(state))
        .map(fields -> new Ports(Integer.parseInt(fields[2], 16), Integer.parseInt(fields[4], 16)))
        .toList();
  }

  static void ip(String arguments) throws IOException, InterruptedException {
    Process ip =
        new ProcessBuilder(("ip " + arguments).split(" ", -1)).redirectErrorStream(true).start();
    String output = new String(ip.getInputStream().readAllBytes(), UTF_8);
    assertThat(ip.waitFor()).as("ip %s: %s", arguments, output).isZero();
  }
}
