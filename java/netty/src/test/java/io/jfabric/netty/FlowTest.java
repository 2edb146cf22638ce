package io.jfabric.netty;

import static io.netty.buffer.Unpooled.wrappedBuffer;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.jfabric.Option;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelOption;
import io.netty.channel.FixedRecvByteBufAllocator;
import io.netty.channel.WriteBufferWaterMark;
import io.netty.channel.socket.ChannelOutputShutdownEvent;
import io.netty.channel.socket.SocketChannel;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class FlowTest {
  private static final String ONE = Stack.tcp().get(0);

  @ParameterizedTest
  @MethodSource(Stack.ALL)
  void everyKindOfBufferArrivesAndCompletesInOrder(String transport) throws Exception {
    try (Stack stack = new Stack(transport)) {
      Ends ends = Ends.connect(stack);
      Channel client = ends.client().channel();
      byte[] sent = Probe.pattern(12 << 20);
      Random random = new Random(1);
      List<Integer> completed = new CopyOnWriteArrayList<>();

      int writes = 0;
      for (int at = 0, length; at < sent.length; at += length) {
        length = Math.min(sent.length - at, random.nextInt(1 << random.nextInt(21)));
        int number = writes++;
        client
            .write(anyKind(stack, random, sent, at, length))
            .addListener(write -> completed.add(write.isSuccess() ? number : -1));
        if (random.nextBoolean()) {
          client.flush();
        }
      }
      client.writeAndFlush(wrappedBuffer(new byte[0])).addListener(ChannelFutureListener.CLOSE);

      assertThat(ends.server().awaitEnd()).isEqualTo(sent);
      assertThat(completed).hasSize(writes).isSorted().doesNotContain(-1);
      assertThat(ends.server().failures).isEmpty();
    }
  }

  @Test
  void poolThatHasNoLargeReadBufferLosesNothing() throws Exception {
    // On libfabric, the workers' own buffers would not fit a pool of under 1 MiB.
    try (Stack stack =
        new Stack(
            Stack.options("ucx:tcp")
                .device("lo")
                .set(Option.POOL_SLAB_SIZE, 256L << 10)
                .set(Option.POOL_LIMIT, 1000L << 10))) {
      // With reads of the application's own size, the read buffers are the pool's.
      Ends ends =
          Ends.connect(
              stack
                  .server()
                  .childOption(
                      ChannelOption.RECVBUF_ALLOCATOR, new FixedRecvByteBufAllocator(64 << 10)),
              stack.client());
      int chunk = 100_000;
      byte[] sent = Probe.pattern(20 * chunk);

      for (int at = 0; at < sent.length; at += chunk) {
        ends.client().channel().writeAndFlush(wrappedBuffer(sent, at, chunk)).sync();
        ends.server().await(chunk);
      }

      assertThat(ends.server().await(0)).isEqualTo(sent);
      assertThat(ends.server().failures).isEmpty();
    }
  }

  @ParameterizedTest
  @MethodSource(Stack.TCP)
  void readerThatPausesMakesTheWriterUnwritableAndHoldsLittle(String transport) throws Exception {
    try (Stack stack = new Stack(transport)) {
      Ends ends = Ends.withDeafServer(stack);
      Channel client = ends.client().channel();
      byte[] sent = Probe.pattern(40 << 20);
      long mapped = stack.fabric.memoryStats().mappedBytes();

      ChannelFuture write = client.writeAndFlush(wrappedBuffer(sent));

      assertThat(write.await(300, MILLISECONDS)).isFalse();
      assertThat(stack.fabric.memoryStats().mappedBytes() - mapped).isLessThan(20 << 20);
      ends.server().channel().config().setAutoRead(true);
      assertThat(ends.server().await(sent.length)).isEqualTo(sent);
      write.sync();
      client.close();
      ends.client().awaitEnd();
      assertThat(ends.client().events).startsWith(false).endsWith(true).containsOnlyOnce(true);
    }
  }

  @ParameterizedTest
  @MethodSource(Stack.ALL)
  void whatWasWrittenArrivesAfterCloseAndShutdown(String transport) throws Exception {
    try (Stack stack = Stack.narrow(transport)) {
      Ends ends = Ends.withDeafServer(stack);
      byte[] sent = Probe.pattern(1 << 20);

      ends.client().channel().writeAndFlush(wrappedBuffer(sent)).sync();
      ends.client().channel().close().sync();
      stack.clients.shutdownGracefully(0, 0, MILLISECONDS);
      ends.server().channel().config().setAutoRead(true);

      assertThat(ends.server().awaitEnd()).isEqualTo(sent);
      assertThat(ends.server().failures).isEmpty();
    }
  }

  @ParameterizedTest
  @MethodSource(Stack.TCP)
  void closeThatCannotFinishInTimeIsAResetAndNotAnEnd(String transport) throws Exception {
    try (Stack stack = Stack.narrow(transport)) {
      Ends ends = Ends.withDeafServer(stack);
      SocketChannel client = ends.client().channel();
      SocketChannel server = ends.server().channel();
      byte[] sent = Probe.pattern(1 << 20);
      server.config().setAutoClose(false);

      client.config().setSoLinger(1);
      client.writeAndFlush(wrappedBuffer(sent)).sync();
      client.close().sync();
      Stack.writeUntilItFails(server);
      server.config().setAutoRead(true);

      assertThat(sent).startsWith(ends.server().awaitEnd());
      assertThat(ends.server().failures).singleElement().isInstanceOf(SocketException.class);
    }
  }

  @Test
  void failedWriteWithoutAutoCloseLeavesTheInputReadable() throws Exception {
    try (Stack stack = new Stack(ONE)) {
      Ends ends = Ends.withDeafServer(stack);
      SocketChannel server = ends.server().channel();
      server.config().setAutoClose(false);
      ends.client().channel().writeAndFlush(wrappedBuffer(Probe.pattern(100))).sync();
      ends.client().channel().close();

      assertThat(Stack.writeUntilItFails(server)).isInstanceOf(IOException.class);

      assertThat(server.isOpen()).isTrue();
      server.config().setAutoRead(true);
      assertThat(ends.server().awaitEnd()).isEqualTo(Probe.pattern(100));
      assertThat(ends.server().events).contains(ChannelOutputShutdownEvent.INSTANCE);
    }
  }

  @ParameterizedTest
  @MethodSource(Stack.TCP)
  void idleChannelGivesUpItsLargeReadBuffersAndReadsOn(String transport) throws Exception {
    try (Stack stack = new Stack(transport)) {
      Ends ends = Ends.connect(stack);
      byte[] sent = Probe.pattern(16 << 20);
      int half = sent.length / 2;

      for (int at = 0; at < sent.length; at += half) {
        ends.client().channel().writeAndFlush(wrappedBuffer(sent, at, half));
        assertThat(ends.server().await(half)).isEqualTo(Arrays.copyOf(sent, at + half));

        while (stack.fabric.describe().split("stream receive, pending, 2048 bytes").length != 3) {
          Thread.sleep(20);
        }
        assertThat(stack.fabric.memoryStats().openRegions()).isEqualTo(2);
      }
      assertThat(ends.server().failures).isEmpty();
    }
  }

  @Test
  void optionsOfBothKindsOfChannelAreKeptAndChecked() {
    for (Channel channel : List.of(new FabricSocketChannel(), new FabricServerSocketChannel())) {
      ChannelConfig config = channel.config();

      assertThat(config.setOption(ChannelOption.SO_RCVBUF, 77)).isTrue();
      assertThat(config.setOption(ChannelOption.WRITE_SPIN_COUNT, 3)).isTrue();
      assertThat(config.setOption(ChannelOption.SO_BROADCAST, true)).isFalse();

      assertThat(config.getOption(ChannelOption.SO_RCVBUF)).isEqualTo(77);
      assertThat(config.getOptions())
          .containsEntry(ChannelOption.SO_RCVBUF, 77)
          .containsEntry(ChannelOption.WRITE_SPIN_COUNT, 3)
          .doesNotContainKey(ChannelOption.SO_BROADCAST);
      assertThatIllegalArgumentException()
          .isThrownBy(() -> config.setOption(ChannelOption.SO_RCVBUF, 0));
    }
  }

  @Test
  void writeAfterShutdownOutputFailsAndLeavesWritabilityAlone() throws Exception {
    try (Stack stack = new Stack(ONE)) {
      Ends ends = Ends.connect(stack);
      SocketChannel client = ends.client().channel();
      client.config().setAllowHalfClosure(true);
      ends.server().channel().config().setAllowHalfClosure(true);
      client.config().setWriteBufferWaterMark(new WriteBufferWaterMark(2, 4));
      client.shutdownOutput().sync();

      Future<ChannelFuture> write =
          client.eventLoop().submit(() -> client.writeAndFlush(wrappedBuffer(Probe.pattern(6))));

      assertThat(write.get().await().cause()).isInstanceOf(IOException.class);
      assertThat(ends.client().events).containsExactly(ChannelOutputShutdownEvent.INSTANCE);
    }
  }

  @Test
  void bothSidesCloseWithFullBuffers() throws Exception {
    try (Stack stack = Stack.narrow(ONE)) {
      Ends ends =
          Ends.connect(
              stack.server().childOption(ChannelOption.AUTO_READ, false),
              stack.client().option(ChannelOption.AUTO_READ, false));

      for (Probe end : List.of(ends.client(), ends.server())) {
        end.channel().writeAndFlush(wrappedBuffer(Probe.pattern(1 << 20))).sync();
      }
      ends.client().channel().close().sync();
      ends.server().channel().close().sync();

      while (stack.fabric.memoryStats().openRegions() > 0) {
        Thread.sleep(5);
      }
    }
  }

  @Test
  void channelsTakeTurnsWhenTheWorkerHasFewOperations() throws Exception {
    try (Stack stack = new Stack(Stack.options(ONE).set(Option.WORKER_MAX_OPERATIONS, 12))) {
      List<Ends> all = new ArrayList<>();
      for (int i = 0; i < 8; i++) {
        all.add(Ends.connect(stack));
      }
      byte[] sent = Probe.pattern(3 << 20);

      for (Ends ends : all) {
        ends.client().channel().writeAndFlush(wrappedBuffer(sent));
      }

      for (Ends ends : all) {
        assertThat(ends.server().await(sent.length)).isEqualTo(sent);
      }
    }
  }

  @Test
  void inputThatIsShutDownIsDroppedAndDoesNotStallThePeer() throws Exception {
    try (Stack stack = Stack.narrow(ONE)) {
      Ends ends = Ends.connect(stack);

      ends.server().channel().shutdownInput().sync();
      ends.client().channel().writeAndFlush(wrappedBuffer(Probe.pattern(8 << 20))).sync();
      ends.server().channel().writeAndFlush(wrappedBuffer(Probe.pattern(5))).sync();

      assertThat(ends.client().await(5)).isEqualTo(Probe.pattern(5));
      assertThat(ends.server().await(0)).isEmpty();
    }
  }

  private static ByteBuf anyKind(Stack stack, Random random, byte[] bytes, int at, int length) {
    int half = length / 2;
    return switch (random.nextInt(6)) {
      case 0 -> wrappedBuffer(bytes, at, length);
      case 1 -> stack.allocator.directBuffer(length).writeBytes(bytes, at, length);
      case 2 ->
          stack
              .allocator
              .directBuffer(length + 7)
              .writeZero(7)
              .writeBytes(bytes, at, length)
              .slice(3, length + 4)
              .skipBytes(4);
      case 3 -> anyKind(stack, random, bytes, at, length).asReadOnly();
      case 4 -> stack.allocator.directBuffer(16 << 10).writeBytes(bytes, at, length);
      default ->
          stack
              .allocator
              .compositeBuffer()
              .addComponent(true, anyKind(stack, random, bytes, at, half))
              .addComponent(true, anyKind(stack, random, bytes, at + half, length - half));
    };
  }
}
