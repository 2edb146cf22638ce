import io.jfabric.netty.FabricIoHandler;
import io.jfabric.netty.FabricServerSocketChannel;
import io.jfabric.netty.FabricSocketChannel;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import java.util.concurrent.TimeUnit;

/** {@code listen PORT} until it is ended, or {@code connect PORT}; on either release. */
public final class NettyPeer {
  private NettyPeer() {}

  public static void main(String[] args) throws InterruptedException {
    EventLoopGroup loops = new MultiThreadIoEventLoopGroup(1, FabricIoHandler.newFactory());
    int port = Integer.parseInt(args[1]);
    if (args[0].equals("listen")) {
      new ServerBootstrap()
          .group(loops)
          .channel(FabricServerSocketChannel.class)
          .childHandler(new ChannelInboundHandlerAdapter())
          .bind("127.0.0.1", port)
          .sync();
      System.out.println("Listening on port " + port);
      return;
    }
    try {
      new Bootstrap()
          .group(loops)
          .channel(FabricSocketChannel.class)
          .handler(new ChannelInboundHandlerAdapter())
          .connect("127.0.0.1", port)
          .sync();
    } finally {
      loops.shutdownGracefully(0, 10, TimeUnit.SECONDS);
    }
  }
}
