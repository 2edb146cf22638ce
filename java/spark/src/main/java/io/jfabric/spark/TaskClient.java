package io.jfabric.spark;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import org.apache.spark.TaskContext;
import org.apache.spark.network.shuffle.BlockFetchingListener;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.network.shuffle.DownloadFileManager;
import org.apache.spark.network.shuffle.MergedBlocksMetaListener;
import org.apache.spark.network.shuffle.checksum.Cause;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/**
 * What one task's reader fetches through: the fabric, and Spark's own client for whatever that
 * cannot bring. When the task ends, it stops its fetches and frees their memory. Thread-safe.
 */
final class TaskClient extends BlockStoreClient implements TaskCompletionListener {
  final ShuffleMetrics metrics;

  private final BlockStoreClient stock;
  private final CompletableFuture<ExecutorFabric> fabric;
  private final long created = System.nanoTime();
  private final Set<Held> held = ConcurrentHashMap.newKeySet();
  private volatile boolean ended;

  /** Something that must not outlive the task. */
  interface Held {
    /** Idempotent. */
    void drop();
  }

  /** The arguments of {@link #fetchBlocks}. */
  record Order(
      String host,
      int port,
      String executor,
      List<String> names,
      BlockFetchingListener listener,
      @Nullable DownloadFileManager files) {}

  TaskClient(
      BlockStoreClient stock, CompletableFuture<ExecutorFabric> fabric, ShuffleMetrics metrics) {
    this.stock = stock;
    this.fabric = fabric;
    this.metrics = metrics;
  }

  /** Ties it to a task's end. */
  TaskClient within(TaskContext task) {
    task.addTaskCompletionListener(this);
    return this;
  }

  @Override
  public void fetchBlocks(
      String host,
      int port,
      String executor,
      String[] names,
      BlockFetchingListener listener,
      @Nullable DownloadFileManager files) {
    Order order = new Order(host, port, executor, Arrays.asList(names), listener, files);
    Fetch fetch;
    try {
      fetch = new Fetch(this, order, parse(names), links().acquire(executor, created));
    } catch (Obstacle why) {
      fallBack(order, 0, why);
      return;
    } catch (Exception failure) {
      // Spark's RPC throws checked exceptions that it does not declare.
      if (failure instanceof InterruptedException) {
        Thread.currentThread().interrupt();
      }
      fallBack(order, 0, new Obstacle(Obstacle.Kind.FAILURE, failure.toString()));
      return;
    }
    hold(fetch);
    fetch.start();
  }

  @Override
  public Cause diagnoseCorruption(
      String host,
      int port,
      String executor,
      int shuffle,
      long map,
      int partition,
      long checksum,
      String algorithm) {
    return stock.diagnoseCorruption(
        host, port, executor, shuffle, map, partition, checksum, algorithm);
  }

  @Override
  public void getMergedBlockMeta(
      String host,
      int port,
      int shuffle,
      int merge,
      int partition,
      MergedBlocksMetaListener listener) {
    stock.getMergedBlockMeta(host, port, shuffle, merge, partition, listener);
  }

  @Override
  public void onTaskCompletion(TaskContext task) {
    close();
  }

  @Override
  public void close() {
    ended = true;
    held.forEach(Held::drop);
  }

  void hold(Held thing) {
    held.add(thing);
    if (ended) {
      thing.drop();
    }
  }

  /** Whether it was still held. */
  boolean forget(Held thing) {
    return held.remove(thing);
  }

  /** Has Spark's client fetch an order's blocks from an index on. It may wait for a connection. */
  void fallBack(Order order, int from, Obstacle why) {
    if (ended) {
      return;
    }
    String[] missing = order.names.subList(from, order.names.size()).toArray(String[]::new);
    metrics.fellBack(why, missing.length);
    stock.fetchBlocks(order.host, order.port, order.executor, missing, order.listener, order.files);
  }

  private Links links() throws Obstacle, InterruptedException {
    try {
      return fabric.get().links();
    } catch (ExecutionException failed) {
      throw new Obstacle(Obstacle.Kind.NO_FABRIC, String.valueOf(failed.getCause()));
    } catch (CancellationException stopped) {
      throw new Obstacle(Obstacle.Kind.NO_FABRIC, "it is stopping");
    }
  }

  private static List<Block> parse(String[] names) throws Obstacle {
    List<Block> blocks = new ArrayList<>(names.length);
    for (String name : names) {
      Block block = Block.parse(name);
      if (block == null) {
        throw new Obstacle(Obstacle.Kind.MERGED, name);
      }
      blocks.add(block);
    }
    return blocks;
  }
}
