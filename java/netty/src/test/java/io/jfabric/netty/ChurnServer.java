package io.jfabric.netty;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.jfabric.Fabric;
import io.jfabric.MemoryStats;
import io.jfabric.WorkerStats;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler.Sharable;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Greets each client with large writes, with and without a copy, and then echoes. It answers each
 * line of its input with what it holds.
 */
@Sharable
final class ChurnServer extends ChannelInboundHandlerAdapter {
  /** Large enough to be sent without a copy on every transport. */
  static final int LENT = 256 << 10;

  static final int COPIED = 20_000;
  static final int GREETING = 2 * LENT + COPIED;

  private final Fabric fabric = Fabric.open();
  private final ByteBuf common =
      new FabricByteBufAllocator(fabric).directBuffer(LENT).writeZero(LENT);
  private final AtomicLong accepted = new AtomicLong();
  private final AtomicLong channels = new AtomicLong();
  private final AtomicLong writes = new AtomicLong();
  private final AtomicLong failedWrites = new AtomicLong();
  private final AtomicLong otherErrors = new AtomicLong();
  private volatile FabricByteBufAllocator allocator = new FabricByteBufAllocator(fabric);

  public static void main(String[] arguments) throws Exception {
    ChurnServer server = new ChurnServer();
    Channel listener =
        new ServerBootstrap()
            .group(new MultiThreadIoEventLoopGroup(2, FabricIoHandler.newFactory(server.fabric)))
            .channel(FabricServerSocketChannel.class)
            .childHandler(server)
            .bind(Stack.ANY_PORT)
            .sync()
            .channel();
    System.out.println("port " + ((InetSocketAddress) listener.localAddress()).getPort());
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      System.out.println("holds " + server.measure());
    }
    System.exit(0);
  }

  @Override
  public void channelActive(ChannelHandlerContext context) {
    accepted.incrementAndGet();
    channels.incrementAndGet();
    write(context, context.alloc().buffer(COPIED).writeZero(COPIED));
    write(context, common.retainedDuplicate());
    write(context, allocator.directBuffer(LENT).writeZero(LENT));
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) {
    write(context, (ByteBuf) message);
  }

  @Override
  public void channelWritabilityChanged(ChannelHandlerContext context) {
    context.channel().config().setAutoRead(context.channel().isWritable());
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    channels.decrementAndGet();
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    if (!(cause instanceof IOException) && otherErrors.incrementAndGet() == 1) {
      cause.printStackTrace();
    }
  }

  private void write(ChannelHandlerContext context, ByteBuf bytes) {
    writes.incrementAndGet();
    context
        .writeAndFlush(bytes)
        .addListener(
            write -> {
              writes.decrementAndGet();
              failedWrites.addAndGet(write.isSuccess() ? 0 : 1);
            });
  }

  private Map<String, Long> measure() throws IOException {
    // What an allocator keeps for reuse would hide a leak.
    FabricByteBufAllocator old = allocator;
    allocator = new FabricByteBufAllocator(fabric);
    old.close();
    System.gc();
    WorkerStats workers = fabric.workerStats();
    MemoryStats memory = fabric.memoryStats();
    Map<String, Long> held = new TreeMap<>();
    held.put("accepted", accepted.get());
    held.put("channels", channels.get());
    held.put("writes", writes.get());
    held.put("failedWrites", failedWrites.get());
    held.put("errors", otherErrors.get() + workers.callbackFailures());
    held.put("loans", common.refCnt() - 1L);
    held.put("endpoints", workers.endpoints());
    held.put("operations", workers.pending());
    held.put("quarantined", workers.quarantined());
    held.put("regions", memory.openRegions());
    held.put("heldBytes", memory.heldBytes());
    held.put("mapped", memory.mappedBytes());
    held.put("heap", ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed());
    held.put("descriptors", (long) new File("/proc/self/fd").list().length);
    held.put(
        "resident",
        Files.readAllLines(Path.of("/proc/self/smaps_rollup")).stream()
            .filter(line -> line.matches("Pss_(Anon|Shmem):.*"))
            .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")) << 10)
            .sum());
    return held;
  }
}
