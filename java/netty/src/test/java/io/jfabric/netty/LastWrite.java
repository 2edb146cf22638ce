package io.jfabric.netty;

import static io.netty.buffer.Unpooled.wrappedBuffer;

import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import java.util.concurrent.TimeUnit;

/** A process that writes, sees the write succeed, and then ends. */
final class LastWrite {
  static final int SIZE = 1 << 20;

  enum Ending {
    EXIT,
    EXIT_ON_THE_LOOP,
    CLOSE_AND_EXIT,
    SHUT_DOWN_AND_RETURN
  }

  private LastWrite() {}

  /** Takes the server's port, and an ending. */
  public static void main(String[] arguments) throws Exception {
    EventLoopGroup loops = new MultiThreadIoEventLoopGroup(1, FabricIoHandler.newFactory());
    Channel channel =
        new Bootstrap()
            .group(loops)
            .channel(FabricSocketChannel.class)
            .handler(new Probe())
            .connect(Stack.ANY_PORT.getAddress(), Integer.parseInt(arguments[0]))
            .sync()
            .channel();
    byte[] bytes = Probe.pattern(SIZE);
    for (int at = 0; at < SIZE; at += SIZE / 256) {
      channel.writeAndFlush(wrappedBuffer(bytes, at, SIZE / 256)).sync();
    }
    Ending ending = Ending.valueOf(arguments[1]);
    if (ending == Ending.CLOSE_AND_EXIT) {
      channel.close().sync();
    } else if (ending == Ending.SHUT_DOWN_AND_RETURN) {
      loops.shutdownGracefully(0, 10, TimeUnit.SECONDS).sync();
    }
    System.out.println("ending");
    if (ending == Ending.EXIT_ON_THE_LOOP) {
      loops.execute(() -> System.exit(0));
    } else if (ending != Ending.SHUT_DOWN_AND_RETURN) {
      System.exit(0);
    }
  }
}
