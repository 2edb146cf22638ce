package io.jfabric.netty;

import static io.netty.buffer.Unpooled.unreleasableBuffer;
import static io.netty.buffer.Unpooled.wrappedBuffer;
import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Option;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.AbstractByteBufAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.CompositeByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.FixedRecvByteBufAllocator;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Large reads and writes that use the application's own buffers, whatever their allocator. */
class BulkTest {
  private static final String ONE = Stack.tcp().get(0);
  private static final int SIZE = 1 << 20;
  private static final byte[] CONTENT = Probe.pattern(SIZE);

  @ParameterizedTest
  @MethodSource(Stack.ALL)
  void echoIsSentFromTheMemoryThatItWasReceivedIn(String transport) throws Exception {
    try (Stack stack = new Stack(transport)) {
      for (ByteBufAllocator allocator : List.of(ByteBufAllocator.DEFAULT, stack.allocator)) {
        Tap tap = new Tap(stack.fabric);
        Ends ends =
            Ends.connect(
                new ServerBootstrap()
                    .group(stack.newGroup(1, tap.fabric))
                    .channel(FabricServerSocketChannel.class)
                    .childOption(ChannelOption.ALLOCATOR, allocator),
                stack.client());
        Channel server = ends.server().channel();
        Queue<Tap.Range> reads = new ConcurrentLinkedQueue<>();
        onRead(
            server,
            bytes -> {
              reads.add(new Tap.Range(bytes.memoryAddress(), bytes.readableBytes()));
              server.writeAndFlush(bytes);
            });
        BlockingQueue<ByteBuf> echoes = readsOf(ends.client().channel());

        // The read buffers grow first, and shrink again in a pause.
        while (reads.stream().noneMatch(read -> isUncopied(tap, read))) {
          ends.client().channel().writeAndFlush(wrappedBuffer(CONTENT, CONTENT));
          assertContentAndRelease(take(echoes, 2 * SIZE));
        }
        ends.client().channel().close().sync();
      }
    }
  }

  @ParameterizedTest
  @MethodSource(Stack.TCP)
  void readsThatAreRetainedHoldUpNothingAndOutliveTheFabric(String transport) throws Exception {
    try (Stack stack = new Stack(Stack.options(transport).set(Option.POOL_LIMIT, 32L << 20))) {
      Ends ends = Ends.connect(stack);
      BlockingQueue<ByteBuf> reads = readsOf(ends.server().channel());

      for (int i = 0; i < 48; i++) {
        ends.client().channel().writeAndFlush(wrappedBuffer(CONTENT));
      }
      List<ByteBuf> retained = take(reads, 48 * SIZE);
      stack.shutDownLoops();
      stack.fabric.close();

      assertThat(retained)
          .allMatch(bytes -> bytes.refCnt() == 1)
          .allMatch(bytes -> bytes.capacity() <= Math.max(64 << 10, 8 * bytes.readableBytes()));
      assertContentAndRelease(retained);
    }
  }

  @Test
  void readsKeepToTheSizeThatTheApplicationChose() throws Exception {
    try (Stack stack = new Stack(ONE)) {
      Ends ends =
          Ends.connect(
              stack
                  .server()
                  .childOption(
                      ChannelOption.RECVBUF_ALLOCATOR, new FixedRecvByteBufAllocator(50_000)),
              stack.client());
      BlockingQueue<ByteBuf> reads = readsOf(ends.server().channel());

      ends.client().channel().writeAndFlush(wrappedBuffer(CONTENT, CONTENT, CONTENT));

      List<ByteBuf> limited = take(reads, 3 * SIZE);
      assertThat(limited).allMatch(bytes -> bytes.readableBytes() <= 50_000);
      assertContentAndRelease(limited);
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {0, -1})
  void allocatorWithoutLargeBuffersLosesNothing(long limit) throws Exception {
    try (Stack stack = new Stack(ONE)) {
      Ends ends =
          Ends.connect(
              stack.server(), stack.client().option(ChannelOption.ALLOCATOR, new Counting(limit)));
      BlockingQueue<ByteBuf> reads = readsOf(ends.client().channel());

      ends.server().channel().writeAndFlush(wrappedBuffer(CONTENT, CONTENT, CONTENT));

      assertContentAndRelease(take(reads, 3 * SIZE));
      assertThat(ends.client().failures).isEmpty();
    }
  }

  @Test
  void loopsHoldLittleOfTheAllocatorsMemoryHoweverManyChannelsAreBusy() throws Exception {
    Counting allocator = new Counting(Long.MAX_VALUE);
    try (Stack stack = new Stack(ONE)) {
      List<Ends> all = new ArrayList<>();
      for (int i = 0; i < 24; i++) {
        all.add(
            Ends.connect(
                stack.server(), stack.client().option(ChannelOption.ALLOCATOR, allocator)));
      }

      for (Ends ends : all) {
        ends.server().channel().writeAndFlush(wrappedBuffer(CONTENT, CONTENT));
      }

      for (Ends ends : all) {
        ends.client().await(2 * SIZE);
      }
    }
    // And the one that the pipeline has.
    assertThat(allocator.peak).isBetween((long) SIZE, 33L * SIZE);
    assertThat(allocator.inUse()).isZero();
  }

  /** A copy would have been taken at the flush, before the last byte changes. */
  @ParameterizedTest
  @MethodSource(Stack.ALL)
  void directBufferIsSentFromWhereItIsAndCompletesOnlyThen(String transport) throws Exception {
    try (Stack stack = Stack.narrow(transport)) {
      Ends ends = Ends.withDeafServer(stack);
      Channel client = ends.client().channel();
      ByteBuf fixed = Unpooled.directBuffer(SIZE, SIZE).writeZero(SIZE);
      ByteBuf growable = client.alloc().directBuffer(SIZE / 2).writeZero(SIZE / 2);

      ChannelFuture first =
          client.write(wrappedBuffer(wrappedBuffer(new byte[8]), fixed.retainedSlice(8, SIZE - 8)));
      ChannelFuture second = client.writeAndFlush(growable);
      client.eventLoop().submit(() -> fixed.setByte(SIZE - 1, 42)).sync();
      client.eventLoop().submit(() -> growable.setByte(0, 43)).sync();
      assertThat(first.isDone() || second.isDone()).isFalse();
      ends.server().channel().config().setAutoRead(true);

      byte[] received = ends.server().await(SIZE + SIZE / 2);
      assertThat(Arrays.copyOfRange(received, SIZE - 2, SIZE + 2)).containsExactly(0, 42, 43, 0);
      second.sync();
      assertThat(first.isSuccess()).isTrue();
      assertThat(fixed.release()).isTrue();
    }
  }

  @Test
  void sliceOfABufferThatGrowsMeanwhileArrivesAsItWas() throws Exception {
    try (Stack stack = Stack.narrow(ONE)) {
      Ends ends = Ends.withDeafServer(stack);
      Channel client = ends.client().channel();
      ByteBuf log = Unpooled.directBuffer(SIZE).writeBytes(CONTENT);

      client.writeAndFlush(log.retainedSlice(0, SIZE / 2));
      client.writeAndFlush(unreleasableBuffer(log).slice(SIZE / 2, SIZE / 2)).sync();
      log.writeZero(SIZE).setZero(0, SIZE).release();
      ends.server().channel().config().setAutoRead(true);

      assertThat(Arrays.mismatch(ends.server().await(SIZE), CONTENT)).isEqualTo(-1);
    }
  }

  @Test
  void unreleasableBufferIsCopiedAndAComponentOutlivesItsComposite() throws Exception {
    try (Stack stack = Stack.narrow(ONE)) {
      Ends ends = Ends.withDeafServer(stack);
      Channel client = ends.client().channel();
      ByteBuf log = Unpooled.directBuffer(SIZE / 2).writeBytes(CONTENT, 0, SIZE / 2);
      ByteBuf part =
          Unpooled.directBuffer(SIZE / 2, SIZE / 2).writeBytes(CONTENT, SIZE / 2, SIZE / 2);
      CompositeByteBuf composite = Unpooled.compositeBuffer().addComponent(true, part);

      client.writeAndFlush(unreleasableBuffer(log)).sync();
      log.writeZero(SIZE).setZero(0, SIZE).release();
      ChannelFuture write = client.writeAndFlush(composite.retain());
      client.eventLoop().submit(() -> composite.removeComponent(0)).sync();
      assertThat(part.refCnt()).isPositive();
      ends.server().channel().config().setAutoRead(true);

      assertThat(Arrays.mismatch(ends.server().await(SIZE), CONTENT)).isEqualTo(-1);
      write.sync();
      assertThat(composite.release()).isTrue();
    }
  }

  @ParameterizedTest
  @MethodSource(Stack.ALL)
  void resetGivesADirectBufferBackBeforeItsWriteFails(String transport) throws Exception {
    try (Stack stack = Stack.narrow(transport)) {
      Ends ends = Ends.withDeafServer(stack);
      ByteBuf bytes = Unpooled.directBuffer(4 * SIZE, 4 * SIZE).writeZero(4 * SIZE);
      ChannelFuture write = ends.client().channel().writeAndFlush(bytes.retain());
      write.channel().eventLoop().submit(() -> {}).sync();

      ends.server().channel().config().setSoLinger(0);
      ends.server().channel().close();

      assertThat(write.await().cause()).isInstanceOf(IOException.class);
      assertThat(bytes.release()).isTrue();
    }
  }

  @Test
  void smallFramesAreNotSplitBetweenSends() throws Exception {
    try (Stack stack = new Stack(ONE)) {
      Tap tap = new Tap(stack.fabric);
      Ends ends =
          Ends.connect(
              stack.server(),
              new Bootstrap()
                  .group(stack.newGroup(1, tap.fabric))
                  .channel(FabricSocketChannel.class));
      int frame = 16_393;

      for (int i = 0; i < 300; i++) {
        ends.client().channel().write(wrappedBuffer(CONTENT, 0, frame));
      }
      ends.client().channel().flush();

      ends.server().await(300 * frame);
      assertThat(tap.sends).isNotEmpty().allMatch(send -> send.length() % frame == 0);
    }
  }

  private static boolean isUncopied(Tap tap, Tap.Range read) {
    return read.length() >= SIZE / 4
        && tap.sends.contains(read)
        && tap.receives.contains(new Tap.Range(read.address(), SIZE));
  }

  private static void onRead(Channel channel, Consumer<ByteBuf> reader)
      throws InterruptedException {
    ChannelHandler handler =
        new ChannelInboundHandlerAdapter() {
          @Override
          public void channelRead(ChannelHandlerContext context, Object bytes) {
            reader.accept((ByteBuf) bytes);
          }
        };
    channel.eventLoop().submit(() -> channel.pipeline().addFirst(handler)).sync();
  }

  private static BlockingQueue<ByteBuf> readsOf(Channel channel) throws InterruptedException {
    BlockingQueue<ByteBuf> reads = new LinkedBlockingQueue<>();
    onRead(channel, reads::add);
    return reads;
  }

  private static List<ByteBuf> take(BlockingQueue<ByteBuf> reads, int bytes)
      throws InterruptedException {
    List<ByteBuf> taken = new ArrayList<>();
    for (int left = bytes; left > 0; left -= taken.get(taken.size() - 1).readableBytes()) {
      taken.add(reads.take());
    }
    return taken;
  }

  private static void assertContentAndRelease(List<ByteBuf> reads) {
    ByteBuf all = wrappedBuffer(reads.toArray(ByteBuf[]::new));
    for (int at = 0; at < all.capacity(); at += SIZE) {
      assertThat(Arrays.mismatch(ByteBufUtil.getBytes(all, at, SIZE), CONTENT)).isEqualTo(-1);
    }
    all.release();
  }

  /** Counts and limits the memory in buffers that are larger than Netty's own reads. */
  private static final class Counting extends AbstractByteBufAllocator {
    private final List<ByteBuf> large = new ArrayList<>();
    private final long limit;
    volatile long peak;

    Counting(long limit) {
      super(true);
      this.limit = limit;
    }

    synchronized long inUse() {
      large.removeIf(bytes -> bytes.refCnt() == 0);
      return large.stream().mapToLong(ByteBuf::capacity).sum();
    }

    @Override
    public boolean isDirectBufferPooled() {
      return true;
    }

    @Override
    protected ByteBuf newHeapBuffer(int capacity, int most) {
      return Unpooled.buffer(capacity, most);
    }

    @Override
    protected synchronized ByteBuf newDirectBuffer(int capacity, int most) {
      if (capacity <= 64 << 10) {
        return Unpooled.directBuffer(capacity, most);
      }
      if (limit < 0) {
        throw new UnsupportedOperationException("on purpose");
      }
      if (inUse() + capacity > limit) {
        throw new OutOfMemoryError("on purpose");
      }
      ByteBuf bytes = Unpooled.directBuffer(capacity, most);
      large.add(bytes);
      peak = Math.max(peak, inUse());
      return bytes;
    }
  }
}
