package io.jfabric.spark;

import io.jfabric.Fabric;
import io.jfabric.TimedOutException;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Service;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.spark.SparkEnv;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;

/**
 * An executor's server and client. They are two services, so that an executor's connection to
 * another is not that one's to it: each side closes its own when it is idle.
 */
record ExecutorFabric(Service server, Service client, Links links) implements AutoCloseable {
  /** Opens both, and tells the driver their address or why there is none. */
  static void open(
      SparkEnv env,
      IndexShuffleBlockResolver files,
      ShuffleMetrics metrics,
      CompletableFuture<ExecutorFabric> result)
      throws IOException, GeneralSecurityException {
    Directory directory = new Directory(env);
    List<Service> opened = new ArrayList<>();
    try {
      String host = env.blockManager().blockManagerId().host();
      Fabric.Builder options =
          Settings.options(env.conf(), host, env.securityManager().getSecretKey());
      Service server = Service.start(options);
      opened.add(server);
      Service client = Service.start(options);
      opened.add(client);
      server.onCall(
          Wire.FETCH,
          new BlockServer(
              server,
              new ShuffleFiles(
                  files, !env.conf().getBoolean("spark.shuffle.useOldFetchProtocol", false)),
              options.option(ShuffleOptions.POOL),
              Settings.serverThreads(env.conf()),
              metrics));
      byte[][] addresses =
          Stream.generate(server::address)
              .limit(options.option(MessengerOptions.THREADS))
              .toArray(byte[][]::new);
      directory.enter(env.executorId(), addresses, "");

      Links links =
          new Links(
              client,
              directory::find,
              options.option(ShuffleOptions.IDLE_TIMEOUT),
              Settings.deadline(env.conf()),
              metrics);
      metrics.opened(client.transports());
      if (!result.complete(new ExecutorFabric(server, client, links))) {
        throw new TimedOutException("The fabric opened too late.");
      }
      FabricShuffleManager.LOG.info("Shuffle blocks go over {}.", client.transports());
    } catch (Throwable failure) {
      metrics.opened(List.of());
      opened.forEach(Service::close);
      directory.enter(env.executorId(), new byte[0][], failure.toString());
      throw failure;
    }
  }

  @Override
  public void close() {
    client.close();
    server.close();
  }
}
