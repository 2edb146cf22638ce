package io.jfabric.spark;

import io.jfabric.Region;
import io.jfabric.messaging.Service;
import io.jfabric.messaging.ServiceCall;
import io.jfabric.messaging.ServicePeer;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** Answers fetches by reading Spark's shuffle files into a bounded pool. Thread-safe. */
final class BlockServer implements ServiceCall.Handler {
  /** So many peers must stop taking their replies before the others have to wait. */
  private static final int SHARES = 4;

  /** If no buffer was free for so long, they have, and calls go to Spark's server instead. */
  private static final long STALL_NANOS = 2_000_000_000;

  private final Service service;
  private final Resolver resolver;
  private final ShuffleMetrics metrics;
  private final Executor readers;
  private final Semaphore room;
  private final int mostForOnePeer;
  private volatile long lastTaken = System.nanoTime();

  /** The last one used comes first, since the processor's cache may still have it. */
  private final Deque<Buffer> free = new ConcurrentLinkedDeque<>();

  /** The peers that are being served. Guarded by this. */
  private final Map<ServicePeer, Calls> peers = new HashMap<>();

  /** Any thread calls it. */
  interface Resolver {
    Extent find(Block block) throws IOException;
  }

  /** Where a block lies. */
  record Extent(Path file, long offset, long size) {}

  private record Buffer(Region region, ByteBuffer view) {}

  private static final class Calls {
    final ArrayDeque<ServiceCall> waiting = new ArrayDeque<>();
    int started;
  }

  BlockServer(
      Service service, Resolver resolver, long poolBytes, int threads, ShuffleMetrics metrics) {
    this.service = service;
    this.resolver = resolver;
    this.metrics = metrics;
    int buffers = (int) (poolBytes / Wire.MOST_REPLY);
    room = new Semaphore(buffers);
    mostForOnePeer = Math.max(1, buffers / SHARES);
    readers = Daemons.pool("server", threads);
  }

  @Override
  public synchronized void onCall(ServiceCall call) {
    Calls calls = peers.computeIfAbsent(call.sender(), peer -> new Calls());
    if (calls.started < mostForOnePeer) {
      calls.started++;
      readers.execute(() -> serve(call));
    } else {
      calls.waiting.add(call);
    }
  }

  private synchronized void ended(ServiceCall call) {
    peers.computeIfPresent(
        call.sender(),
        (peer, calls) -> {
          ServiceCall next = calls.waiting.poll();
          if (next != null) {
            readers.execute(() -> serve(next));
            return calls;
          }
          return --calls.started == 0 ? null : calls;
        });
  }

  private void serve(ServiceCall call) {
    if (!awaitRoom()) {
      ended(call);
      call.fail("Other executors have stopped taking their replies, which fill its pool.");
      return;
    }
    Buffer buffer = free.poll();
    try {
      if (call.isCancelled()) {
        throw new IOException("The call was cancelled.");
      }
      Wire.Request request = Wire.Request.read(call.payload());
      if (buffer == null) {
        Region region = service.allocate(Wire.MOST_REPLY);
        buffer = new Buffer(region, region.asByteBuffer());
      }
      reply(call, buffer, fill(buffer.view.clear(), request));
    } catch (Throwable failure) {
      // Also an Error, which would otherwise end the executor: the client asks Spark's server.
      if (buffer != null) {
        free.push(buffer);
      }
      room.release();
      ended(call);
      call.fail(failure.toString());
    }
  }

  private boolean awaitRoom() {
    try {
      while (!room.tryAcquire(lastTaken + STALL_NANOS - System.nanoTime(), TimeUnit.NANOSECONDS)) {
        if (System.nanoTime() - lastTaken >= STALL_NANOS) {
          return false;
        }
      }
    } catch (InterruptedException interrupted) {
      Thread.currentThread().interrupt();
      return false;
    }
    lastTaken = System.nanoTime();
    return true;
  }

  private void reply(ServiceCall call, Buffer buffer, int data) {
    var unused =
        call.reply(List.of(buffer.region.slice(0, buffer.view.position())))
            .whenComplete(
                (sent, failure) -> {
                  metrics.bytesServed.inc(failure == null ? data : 0);
                  free.push(buffer);
                  room.release();
                  ended(call);
                });
  }

  /** Writes a reply, and returns how much of it is data. */
  private int fill(ByteBuffer reply, Wire.Request request) throws IOException {
    long[] sizes = new long[request.blocks().size()];
    int count = 0;
    long skip = request.skip();
    while (count < sizes.length && reply.position() < Wire.MOST_DATA) {
      Extent block = resolver.find(request.blocks().get(count));
      if (skip > block.size()) {
        throw new IOException("A request starts beyond the end of its block.");
      }
      sizes[count++] = block.size();
      long length = Math.min(block.size() - skip, Wire.MOST_DATA - reply.position());
      read(block, skip, reply.limit(reply.position() + (int) length));
      reply.limit(reply.capacity());
      skip = 0;
    }
    int data = reply.position();
    Wire.putSizes(reply, sizes, count);
    return data;
  }

  private static void read(Extent block, long skip, ByteBuffer into) throws IOException {
    long shift = block.offset() + skip - into.position();
    try (FileChannel file = FileChannel.open(block.file())) {
      while (into.hasRemaining()) {
        if (file.read(into, shift + into.position()) < 0) {
          throw new EOFException(block.file() + " is shorter than its index says.");
        }
      }
    }
  }
}
