package io.jfabric.spark;

import com.codahale.metrics.Counter;
import io.jfabric.BackPressureException;
import io.jfabric.PeerLostException;
import io.jfabric.TimedOutException;
import io.jfabric.Transport;
import io.jfabric.messaging.CallFailedException;
import io.jfabric.messaging.Reply;
import io.jfabric.messaging.Service;
import io.jfabric.messaging.ServicePeer;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * An executor's connections to the others. One is made when it is needed, and dropped when it has
 * been unused for a while, so an idle executor has no heartbeats to wake for. A failed one stays as
 * long, and sends fetches straight to Spark's client. Thread-safe.
 */
final class Links {
  /** See {@link Directory#find}. */
  interface Finder {
    byte @Nullable [][] find(String executor, long notBefore);
  }

  /**
   * After so many connections in a row have failed, as behind a firewall, no fetch waits for a new
   * one. Those are still made, and the first that works ends this.
   */
  private static final int MOST_UNREACHED = 3;

  private final AtomicInteger unreached = new AtomicInteger();
  private final Service client;
  private final Finder directory;
  private final long idleNanos;
  private final Duration deadline;
  private final ShuffleMetrics metrics;

  /** Guarded by this, as is the state of each. */
  private final Map<String, Link> links = new HashMap<>();

  Links(
      Service client, Finder directory, Duration idle, Duration deadline, ShuffleMetrics metrics) {
    this.client = client;
    this.directory = directory;
    this.idleNanos = TimeUnit.NANOSECONDS.convert(idle);
    this.deadline = deadline;
    this.metrics = metrics;
  }

  /**
   * The link to an executor, which the caller releases. It may wait for the driver.
   *
   * @param knownSince when the caller had learned of the executor's blocks
   */
  Link acquire(String executor, long knownSince) throws Obstacle {
    synchronized (this) {
      Link link = links.get(executor);
      if (link != null) {
        return link.use();
      }
    }
    byte[][] addresses = directory.find(executor, knownSince);
    if (addresses == null) {
      throw new Obstacle(Obstacle.Kind.PEER_GONE, "executor " + executor);
    }
    if (addresses.length == 0) {
      throw new Obstacle(Obstacle.Kind.PEER_WITHOUT_FABRIC, "executor " + executor);
    }
    byte[] address = addresses[ThreadLocalRandom.current().nextInt(addresses.length)];
    synchronized (this) {
      return links.computeIfAbsent(executor, same -> new Link(executor, address)).use();
    }
  }

  /** The connection to one executor. */
  final class Link {
    private final String executor;
    private final ServicePeer peer;
    private final CompletableFuture<Counter> bytes;
    private @Nullable Obstacle broken;
    private int users;
    private long lastUsed = System.nanoTime();

    private Link(String executor, byte[] address) {
      this.executor = executor;
      peer = client.peer(address);
      bytes = peer.transports().whenComplete(this::onConnect).thenApply(metrics::bytesFetchedOver);
      metrics.connections.inc();
      expireIn(idleNanos);
    }

    CompletableFuture<Reply> call(Wire.Request request) {
      metrics.requests.inc();
      return peer.call(Wire.FETCH, request.toBytes(), deadline);
    }

    void count(long fetched) {
      metrics.bytesFetched.inc(fetched);
      var unused = bytes.thenAccept(counter -> counter.inc(fetched));
    }

    /** Says what a fetch's failure means. It breaks the link unless the next may well succeed. */
    Obstacle failed(Throwable why) {
      String text = "executor " + executor + ": " + why;
      Obstacle.Kind kind = Obstacle.Kind.FAILURE;
      if (why instanceof BackPressureException) {
        kind = Obstacle.Kind.NO_MEMORY;
      } else if (why instanceof CallFailedException) {
        kind = Obstacle.Kind.REFUSED;
      }
      Obstacle obstacle = new Obstacle(kind, text);
      if (why instanceof PeerLostException
          || why instanceof TimedOutException
          || bytes.isCompletedExceptionally()) {
        synchronized (Links.this) {
          end(obstacle);
        }
      }
      return obstacle;
    }

    void release() {
      synchronized (Links.this) {
        users--;
        lastUsed = System.nanoTime();
      }
    }

    private void onConnect(@Nullable List<Transport> rails, @Nullable Throwable failure) {
      if (failure == null) {
        unreached.set(0);
        FabricShuffleManager.LOG.info("Fetching from executor {} over {}.", executor, rails);
      } else {
        unreached.updateAndGet(count -> Math.min(MOST_UNREACHED, count + 1));
      }
    }

    private Link use() throws Obstacle {
      if (broken != null) {
        throw broken;
      }
      if (unreached.get() == MOST_UNREACHED
          && (!bytes.isDone() || bytes.isCompletedExceptionally())) {
        throw new Obstacle(Obstacle.Kind.FAILURE, "the last connections to executors have failed");
      }
      users++;
      return this;
    }

    private void end(Obstacle why) {
      if (broken == null) {
        broken = why;
        peer.close();
        metrics.connections.dec();
      }
    }

    private void expireIn(long nanos) {
      CompletableFuture.delayedExecutor(nanos, TimeUnit.NANOSECONDS, Runnable::run)
          .execute(this::expire);
    }

    private void expire() {
      synchronized (Links.this) {
        long left = users > 0 ? idleNanos : idleNanos - (System.nanoTime() - lastUsed);
        if (left > 0) {
          expireIn(left);
        } else {
          links.remove(executor);
          end(new Obstacle(Obstacle.Kind.FAILURE, "the connection was idle"));
        }
      }
    }
  }
}
