package io.jfabric.netty;

import io.netty.channel.Channel;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.RecvByteBufAllocator;
import java.net.SocketAddress;
import org.jspecify.annotations.Nullable;

/** Lets a channel see its writes with their promises: Netty 4.2 has made its own method final. */
abstract class ForwardingUnsafe implements Channel.Unsafe {
  private final Channel.Unsafe target;

  ForwardingUnsafe(Channel.Unsafe target) {
    this.target = target;
  }

  @Override
  public void write(Object message, ChannelPromise promise) {
    target.write(message, promise);
  }

  @Override
  @SuppressWarnings("deprecation") // Netty's signature.
  public RecvByteBufAllocator.Handle recvBufAllocHandle() {
    return target.recvBufAllocHandle();
  }

  @Override
  public SocketAddress localAddress() {
    return target.localAddress();
  }

  @Override
  public SocketAddress remoteAddress() {
    return target.remoteAddress();
  }

  @Override
  public void register(EventLoop loop, ChannelPromise promise) {
    target.register(loop, promise);
  }

  @Override
  public void bind(SocketAddress local, ChannelPromise promise) {
    target.bind(local, promise);
  }

  @Override
  public void connect(SocketAddress remote, @Nullable SocketAddress local, ChannelPromise promise) {
    target.connect(remote, local, promise);
  }

  @Override
  public void disconnect(ChannelPromise promise) {
    target.disconnect(promise);
  }

  @Override
  public void close(ChannelPromise promise) {
    target.close(promise);
  }

  @Override
  public void closeForcibly() {
    target.closeForcibly();
  }

  @Override
  public void deregister(ChannelPromise promise) {
    target.deregister(promise);
  }

  @Override
  public void beginRead() {
    target.beginRead();
  }

  @Override
  public void flush() {
    target.flush();
  }

  @Override
  public ChannelPromise voidPromise() {
    return target.voidPromise();
  }

  @Override
  public ChannelOutboundBuffer outboundBuffer() {
    return target.outboundBuffer();
  }
}
