package io.jfabric.netty;

import static io.netty.buffer.Unpooled.unreleasableBuffer;
import static io.netty.buffer.Unpooled.wrappedBuffer;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelProgressiveFuture;
import io.netty.channel.ChannelProgressiveFutureListener;
import io.netty.channel.ChannelPromise;
import io.netty.channel.socket.SocketChannel;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The application may change a buffer as soon as its write has completed, in whatever way. */
class BufferReuseTest {
  private static final String ONE = Stack.tcp().get(0);
  private static final int SIZE = 1 << 20;

  @ParameterizedTest
  @MethodSource(Stack.ALL)
  void bufferThatIsRefilledAfterEachWriteArrivesAsItWas(String transport) throws Exception {
    try (Stack stack = Stack.narrow(transport)) {
      Ends ends = Ends.connect(stack);
      ByteBuf bytes = stack.allocator.directBuffer(SIZE);
      List<Supplier<ByteBuf>> views =
          List.of(
              bytes::retain,
              bytes::retainedDuplicate,
              () -> unreleasableBuffer(bytes),
              () -> unreleasableBuffer(bytes).slice().asReadOnly(),
              () -> stack.allocator.compositeBuffer().addComponent(true, unreleasableBuffer(bytes)),
              () -> wrappedBuffer(bytes.nioBuffer()));
      ByteArrayOutputStream sent = new ByteArrayOutputStream();

      for (Supplier<ByteBuf> view : views) {
        byte[] content = Probe.pattern(SIZE - views.indexOf(view));
        sent.writeBytes(content);
        bytes.clear().writeBytes(content);
        ends.client().channel().writeAndFlush(view.get()).sync();
        bytes.setZero(0, SIZE);
      }

      assertThat(Arrays.mismatch(ends.server().await(sent.size()), sent.toByteArray()))
          .isEqualTo(-1);
      assertThat(bytes.release()).isTrue();
    }
  }

  @ParameterizedTest
  @MethodSource(Stack.ALL)
  void writeThatACloseCutsOffFailsOnlyWhenItsBufferIsFree(String transport) throws Exception {
    assertCutOffSafely(transport, Channel::close);
  }

  @Test
  void writeThatAHalfCloseCutsOffFailsOnlyWhenItsBufferIsFree() throws Exception {
    assertCutOffSafely(ONE, SocketChannel::shutdownOutput);
  }

  @Test
  void writeThatFitsTheSendBufferOutlivesTheCloseAndSucceeds() throws Exception {
    try (Stack stack = Stack.narrow(ONE)) {
      Ends ends = Ends.withDeafServer(stack);
      Channel client = ends.client().channel();
      byte[] sent = Probe.pattern(SIZE);
      ByteBuf bytes = stack.allocator.directBuffer(SIZE).writeBytes(sent);

      ChannelFuture write = client.writeAndFlush(bytes.retain());
      client.close().sync();
      assertThat(write.await(100, MILLISECONDS)).isFalse();
      assertThat(bytes.refCnt()).isEqualTo(2);
      ends.server().channel().config().setAutoRead(true);

      write.sync();
      assertThat(bytes.release()).isTrue();
      assertThat(ends.server().awaitEnd()).isEqualTo(sent);
    }
  }

  @ParameterizedTest
  @MethodSource(Stack.ALL)
  void resetFailsTheWritesInOrderAndGivesTheirBuffersBack(String transport) throws Exception {
    try (Stack stack = Stack.narrow(transport)) {
      Ends ends = Ends.withDeafServer(stack);
      Channel client = ends.client().channel();
      SocketChannel server = ends.server().channel();
      ByteBuf bytes = stack.allocator.directBuffer(SIZE).writeZero(SIZE);
      List<Integer> failed = new CopyOnWriteArrayList<>();
      ChannelFuture last = null;
      for (int i = 0; i < 8; i++) {
        int number = i;
        ChannelPromise promise = client.newPromise();
        promise.addListener(write -> failed.add(write.isSuccess() ? -1 : number));
        ByteBuf next = i % 2 == 0 ? bytes.retainedDuplicate() : wrappedBuffer(new byte[9]);
        last = client.writeAndFlush(next, promise);
      }

      server.config().setSoLinger(0);
      server.close();

      assertThat(last.await().cause()).isInstanceOf(IOException.class);
      client.eventLoop().submit(() -> {}).sync();
      assertThat(failed).containsExactly(0, 1, 2, 3, 4, 5, 6, 7);
      assertThat(stack.fabric.workerStats().quarantined()).isZero();
      assertThat(bytes.release()).isTrue();
    }
  }

  @Test
  void writeWithoutACopyCanBeCancelledAndWatched() throws Exception {
    try (Stack stack = new Stack(ONE)) {
      Ends ends = Ends.connect(stack);
      Channel client = ends.client().channel();
      ByteBuf bytes = stack.allocator.directBuffer(SIZE).writeZero(SIZE);
      List<Long> steps = new CopyOnWriteArrayList<>();
      ChannelPromise watched = client.newProgressivePromise();
      watched.addListener(
          new ChannelProgressiveFutureListener() {
            @Override
            public void operationProgressed(ChannelProgressiveFuture write, long done, long all) {
              steps.add(done);
            }

            @Override
            public void operationComplete(ChannelProgressiveFuture write) {}
          });

      assertThat(client.write(bytes.retainedDuplicate()).cancel(false)).isTrue();
      client.write(bytes.retainedDuplicate(), client.voidPromise());
      client.writeAndFlush(bytes.retainedDuplicate(), watched).sync();
      client.close();

      assertThat(steps).endsWith((long) SIZE);
      assertThat(ends.server().awaitEnd()).hasSize(2 * SIZE);
      assertThat(bytes.release()).isTrue();
    }
  }

  private static void assertCutOffSafely(
      String transport, Function<SocketChannel, ChannelFuture> cut) throws Exception {
    try (Stack stack = Stack.narrow(transport)) {
      Ends ends = Ends.withDeafServer(stack);
      SocketChannel client = ends.client().channel();
      byte[] sent = Probe.pattern(4 * SIZE);
      ByteBuf bytes = stack.allocator.directBuffer(sent.length).writeBytes(sent);

      ChannelFuture write = client.writeAndFlush(unreleasableBuffer(bytes));
      write.addListener(over -> bytes.setZero(0, sent.length));
      cut.apply(client).sync();
      ends.server().channel().config().setAutoRead(true);

      byte[] received = ends.server().awaitEnd();
      assertThat(Arrays.mismatch(received, sent)).isEqualTo(received.length).isPositive();
      assertThat(write.await().cause()).isInstanceOf(IOException.class);
      client.eventLoop().submit(() -> bytes.release()).sync();
    }
  }
}
