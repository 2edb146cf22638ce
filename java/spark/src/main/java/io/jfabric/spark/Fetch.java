package io.jfabric.spark;

import io.jfabric.Slice;
import io.jfabric.messaging.Reply;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.apache.spark.network.shuffle.DownloadFileManager;
import org.jspecify.annotations.Nullable;

/**
 * One of Spark's requests to one executor, as a series of calls. Blocks arrive in order, and each
 * goes to Spark once: from here, or after a failure from Spark's own client. Thread-safe.
 */
final class Fetch implements TaskClient.Held {
  /** Calls in flight within a large block. Otherwise only a reply tells where the next begins. */
  private static final int DEPTH = 4;

  /** For what the fabric's thread must not do: write a file, or connect Spark's client. */
  private static final Executor BLOCKING = Daemons.pool("client", 16);

  private final TaskClient client;
  private final TaskClient.Order order;
  private final List<Block> blocks;
  private final Links.Link link;
  private final ArrayDeque<Call> calls = new ArrayDeque<>();

  /** The first block that Spark does not have. The next four fields are about it. */
  private int current;

  private @Nullable Landing landing;
  private long size;
  private long received;
  private long asked;
  private boolean ended;

  private record Call(Wire.Request request, CompletableFuture<Reply> reply) {}

  Fetch(TaskClient client, TaskClient.Order order, List<Block> blocks, Links.Link link) {
    this.client = client;
    this.order = order;
    this.blocks = blocks;
    this.link = link;
  }

  synchronized void start() {
    try {
      goOn();
    } catch (RuntimeException | Error failure) {
      fail(failure);
    }
  }

  @Override
  public synchronized void drop() {
    if (ended) {
      return;
    }
    ended = true;
    client.forget(this);
    for (Call call : calls) {
      call.reply.cancel(false);
      var unused = call.reply.thenAccept(Reply::close);
    }
    if (landing != null) {
      landing.discard();
    }
    link.release();
  }

  private void goOn() {
    if (ended || current == blocks.size()) {
      drop();
      return;
    }
    if (calls.isEmpty()) {
      asked = received;
      ask();
    }
    while (landing != null && asked < size && calls.size() < DEPTH) {
      ask();
    }
    Executor thread = order.files() == null ? Runnable::run : BLOCKING;
    var unused = calls.getFirst().reply.whenCompleteAsync(this::onAnswer, thread);
  }

  private void ask() {
    boolean withinBlock = landing != null && size - asked >= Wire.MOST_DATA;
    int end = Math.min(blocks.size(), current + (withinBlock ? 1 : Wire.MOST_BLOCKS));
    Wire.Request request = new Wire.Request(asked, blocks.subList(current, end));
    calls.add(new Call(request, link.call(request)));
    asked += Wire.MOST_DATA;
  }

  private synchronized void onAnswer(@Nullable Reply reply, Throwable failure) {
    if (ended) {
      return;
    }
    if (reply == null) {
      fail(failure);
      return;
    }
    try {
      Wire.Request request = calls.removeFirst().request;
      take(SharedReply.of(reply, client), request);
      goOn();
    } catch (IOException | RuntimeException | Error thrown) {
      fail(thrown);
    }
  }

  private void take(SharedReply reply, Wire.Request request) throws IOException {
    try {
      Slice bytes = reply.bytes();
      long at = 0;
      for (long whole : Wire.sizes(bytes, request)) {
        if (landing == null) {
          DownloadFileManager files = order.files();
          landing = files == null ? new BlockInMemory() : new BlockOnDisk(files);
          size = whole;
        } else if (whole != size) {
          throw new IOException(order.names().get(current) + " has changed its size.");
        }
        long length = Math.min(size - received, Wire.MOST_DATA - at);
        landing.append(bytes.slice(at, length), reply);
        link.count(length);
        at += length;
        received += length;
        if (received == size) {
          client.metrics.blocksFetched.inc();
          landing.deliver(order.names().get(current), order.listener());
          landing = null;
          received = 0;
          current++;
        }
      }
    } finally {
      reply.release();
    }
  }

  private void fail(Throwable why) {
    Obstacle obstacle = link.failed(why);
    int from = current;
    drop();
    if (from < blocks.size()) {
      BLOCKING.execute(() -> client.fallBack(order, from, obstacle));
    }
  }
}
