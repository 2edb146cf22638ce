package io.jfabric.spark;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkEnv;
import org.apache.spark.rpc.RpcAddress;
import org.apache.spark.rpc.RpcCallContext;
import org.apache.spark.rpc.RpcEndpoint;
import org.apache.spark.rpc.RpcEndpointRef;
import org.apache.spark.rpc.RpcEnv;
import org.apache.spark.rpc.RpcTimeout;
import org.apache.spark.util.RpcUtils;
import org.jspecify.annotations.Nullable;
import scala.PartialFunction;
import scala.concurrent.duration.FiniteDuration;
import scala.reflect.ClassTag$;
import scala.runtime.AbstractPartialFunction;
import scala.runtime.BoxedUnit;

/**
 * An executor's copy of the driver's table of living executors and their fabric addresses.
 * Thread-safe.
 *
 * <p>Messages go by Spark's RPC, and so under its authentication. They hold only the JDK's classes,
 * since that RPC does not see those of {@code --jars}.
 */
final class Directory {
  private static final String ENDPOINT = "jfabric-shuffle-directory";

  /**
   * Stock Spark would not need the driver here, so a slow one must not hold up a fetch for long.
   */
  private static final RpcTimeout BRIEFLY =
      new RpcTimeout(new FiniteDuration(10, TimeUnit.SECONDS), "jfabric's directory");

  private final RpcEndpointRef driver;
  private Map<?, ?> table = Map.of();
  private long version;
  private long askedAt = System.nanoTime();
  private boolean asked;

  Directory(SparkEnv env) {
    driver = RpcUtils.makeDriverRef(ENDPOINT, env.conf(), env.rpcEnv());
  }

  /** On the driver: starts the table. */
  static void serve(RpcEnv rpc) {
    rpc.setupEndpoint(ENDPOINT, new Table(rpc));
  }

  /**
   * Enters an executor until it ends.
   *
   * @param addresses one for each of its server's threads; none if it has no fabric
   * @param obstacle why it has none
   */
  void enter(String executor, byte[][] addresses, String obstacle) {
    driver.askSync(List.of(executor, addresses, obstacle), ClassTag$.MODULE$.Any());
  }

  /**
   * An executor's addresses, or null if it has ended. It asks the driver only if the copy is older
   * than a {@link System#nanoTime}, and then gets the table only if that has changed.
   */
  synchronized byte @Nullable [][] find(String executor, long notBefore) {
    if (!asked || askedAt - notBefore < 0) {
      long now = System.nanoTime();
      try {
        if (driver.askSync(version, BRIEFLY, ClassTag$.MODULE$.Any()) instanceof List<?> changed) {
          version = (Long) changed.get(0);
          table = (Map<?, ?>) changed.get(1);
        }
      } finally {
        // After a failure too: the tasks that wait here go on with the old table.
        askedAt = now;
        asked = true;
      }
    }
    return (byte[][]) table.get(executor);
  }

  private static final class Table implements RpcEndpoint {
    private final RpcEnv rpc;
    private final Map<String, byte[][]> addresses = new HashMap<>();
    private final Map<RpcAddress, String> senders = new HashMap<>();
    private long version;
    private boolean warned;

    Table(RpcEnv rpc) {
      this.rpc = rpc;
    }

    @Override
    public RpcEnv rpcEnv() {
      return rpc;
    }

    @Override
    public PartialFunction<Object, BoxedUnit> receiveAndReply(RpcCallContext call) {
      return new AbstractPartialFunction<>() {
        @Override
        public boolean isDefinedAt(Object message) {
          return true;
        }

        @Override
        public BoxedUnit apply(Object message) {
          call.reply(answer(message, call.senderAddress()));
          return BoxedUnit.UNIT;
        }
      };
    }

    @Override
    public synchronized void onDisconnected(RpcAddress sender) {
      String executor = senders.remove(sender);
      if (executor != null) {
        addresses.remove(executor);
        version++;
      }
    }

    private synchronized Object answer(Object message, RpcAddress sender) {
      if (!(message instanceof List<?> entry)) {
        return Objects.equals(message, version) ? true : List.of(version, Map.copyOf(addresses));
      }
      String executor = (String) entry.get(0);
      byte[][] own = (byte[][]) entry.get(1);
      senders.put(sender, executor);
      addresses.put(executor, own);
      version++;
      if (own.length == 0 && !warned) {
        warned = true;
        FabricShuffleManager.LOG.warn(
            "Executor {} shuffles without the fabric, and others may: {}", executor, entry.get(2));
      }
      return true;
    }
  }
}
