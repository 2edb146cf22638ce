package io.jfabric.benchmarks.netty;

import io.jfabric.Fabric;
import io.jfabric.netty.FabricByteBufAllocator;
import io.jfabric.netty.FabricIoHandler;
import io.jfabric.netty.FabricServerSocketChannel;
import io.jfabric.netty.FabricSocketChannel;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.ServerChannel;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;

/** What a Netty program changes to change its transport. */
record Kit(
    IoHandlerFactory loops,
    Class<? extends ServerChannel> server,
    Class<? extends Channel> client,
    ByteBufAllocator allocator) {

  /** For {@code nio}, {@code epoll} or a transport of jfabric's. */
  static Kit of(String transport) {
    if (transport.equals("nio")) {
      return new Kit(
          NioIoHandler.newFactory(),
          NioServerSocketChannel.class,
          NioSocketChannel.class,
          ByteBufAllocator.DEFAULT);
    }
    if (transport.equals("epoll")) {
      return new Kit(
          EpollIoHandler.newFactory(),
          EpollServerSocketChannel.class,
          EpollSocketChannel.class,
          ByteBufAllocator.DEFAULT);
    }
    Fabric fabric =
        Fabric.builder().transport(transport).device(transport.endsWith(":shm") ? "" : "lo").open();
    return new Kit(
        FabricIoHandler.newFactory(fabric),
        FabricServerSocketChannel.class,
        FabricSocketChannel.class,
        new FabricByteBufAllocator(fabric));
  }
}
