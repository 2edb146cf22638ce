package io.jfabric.tests.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.Transport;
import io.jfabric.collectives.internal.join.JoinSpec;
import io.jfabric.collectives.internal.join.Launcher;
import io.jfabric.internal.text.SocketAddresses;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.internal.rails.Discovery;
import io.jfabric.messaging.internal.rails.Sysfs;
import io.jfabric.testkit.MemoryNetwork;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** What people and launchers type. None of these looks a name up. */
final class Texts {
  private Texts() {}

  /** The first byte picks the option. */
  static Target option() {
    List<Option<?>> all = Option.all();
    List<byte[]> samples = new ArrayList<>();
    all.forEach(option -> samples.add(typed(option, shownDefault(option))));
    samples.add(typed(Option.POOL_LIMIT, "8388607.5 TiB"));
    samples.add(typed(Option.TIMEOUT, "2562047h"));
    samples.add(typed(Option.CLOSE_TIMEOUT, "0.001s"));
    return new Parser(
        samples,
        "Option [a-z.-]+: .*",
        input -> readsBack(all.get(Inputs.choice(input, all.size())), text(Inputs.rest(input))));
  }

  static Target socketAddress() {
    return new Parser(
        Inputs.texts("node2:7471", "[fd00::1%eth0]:65535", "192.0.2.1:0", ":1"),
        ".* host:port .*",
        input -> {
          InetSocketAddress address = SocketAddresses.parse(text(input));
          String shown = SocketAddresses.format(address);
          assertThat(shown).endsWith(":" + address.getPort()).doesNotContainPattern("\\p{Cc}");
          assertThatCode(() -> SocketAddresses.parse(shown)).doesNotThrowAnyException();
        });
  }

  /** A list of devices, then on a second line a table of speeds. */
  static Target rails() {
    Transport device;
    try (MemoryNetwork network = MemoryNetwork.create(1);
        Fabric fabric = network.builder().device("enp175s0f1np1").open()) {
      device = fabric.transport();
    }
    return new Parser(
        Inputs.texts("eth0, mlx*,e?h1,10.1.0.0/16,fd00::/8\ne*p*=25000,127.0.0.1/8 = 100,*=1"),
        "Option [a-z.-]+: .*",
        input -> {
          String[] lines = (text(input) + "\n").split("\n", 3);
          Map<Option<?>, String> typed =
              Map.of(MessengerOptions.RAILS, lines[0], MessengerOptions.RAILS_SPEED, lines[1]);
          Discovery.Options options =
              new Discovery.Options() {
                @Override
                public <T> T get(Option<T> option) {
                  return typed.containsKey(option)
                      ? option.parse(typed.get(option))
                      : option.defaultValue();
                }
              };
          Discovery discovery = new Discovery(options, Sysfs.SYSTEM, 1);
          assertThat(discovery.describe(device).mbitPerSecond()).isPositive();
        });
  }

  /** An environment, one variable a line, with Slurm's lists of hosts. */
  static Target launcher() {
    return new Parser(
        Inputs.texts(
            "RANK=1\nWORLD_SIZE=4\nMASTER_ADDR=::1\nMASTER_PORT=29500",
            "OMPI_COMM_WORLD_RANK=2\nOMPI_COMM_WORLD_SIZE=3\nOMPI_COMM_WORLD_LOCAL_SIZE=3\n"
                + "PMIX_SERVER_TMPDIR=/tmp/ompi\nPMIX_NAMESPACE=job@1",
            "SLURM_PROCID=5\nSLURM_STEP_NUM_TASKS=8\nSLURM_STEP_NODELIST=r[1,3]n[05-6].x,m1",
            "PMI_RANK=0\nPMI_SIZE=1",
            "JOB_COMPLETION_INDEX=3\nHOSTNAME=my-job-3"),
        ".*(rank|number|address).*",
        input -> {
          Map<String, String> environment = new HashMap<>();
          for (String line : text(input).split("\n", -1)) {
            String[] sides = line.split("=", 2);
            environment.put(sides[0], sides[sides.length - 1]);
          }
          int size = environment.containsKey("HOSTNAME") ? 4 : 0;
          JoinSpec seat = Launcher.spec(-1, size, "", environment);
          assertThat(seat.rank()).isBetween(0, seat.size() - 1);
        });
  }

  private static byte[] typed(Option<?> option, String text) {
    return Inputs.choosing(Option.all().indexOf(option), text.getBytes(UTF_8));
  }

  private static <T> String shownDefault(Option<T> option) {
    return option.format(option.defaultValue());
  }

  private static <T> void readsBack(Option<T> option, String text) {
    String shown = option.format(option.parse(text));
    assertThatCode(() -> option.parse(shown)).doesNotThrowAnyException();
    assertThat(option.format(option.parse(shown))).isEqualTo(shown);
  }

  private static String text(byte[] input) {
    return new String(input, UTF_8);
  }
}
