package io.jfabric.netty;

import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.MessageSizeEstimator;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.ServerChannelRecvByteBufAllocator;
import io.netty.channel.WriteBufferWaterMark;
import io.netty.channel.socket.ServerSocketChannelConfig;
import io.netty.util.NetUtil;
import java.util.Map;

/** A server channel's options. Those of a socket are kept, with no effect. Thread-safe. */
final class ServerConfig extends BaseConfig implements ServerSocketChannelConfig {
  private static final Map<ChannelOption<?>, Object> DEFAULTS =
      Map.ofEntries(
          Map.entry(ChannelOption.SO_BACKLOG, NetUtil.SOMAXCONN),
          Map.entry(ChannelOption.SO_RCVBUF, Outbound.LARGEST_PIECE),
          Map.entry(ChannelOption.SO_REUSEADDR, true));

  ServerConfig(Channel channel, Runnable onAutoReadCleared) {
    super(channel, new ServerChannelRecvByteBufAllocator(), DEFAULTS, onAutoReadCleared);
  }

  @Override
  public int getBacklog() {
    return socketOption(ChannelOption.SO_BACKLOG);
  }

  @Override
  public ServerConfig setBacklog(int value) {
    setOption(ChannelOption.SO_BACKLOG, value);
    return this;
  }

  @Override
  public ServerConfig setReceiveBufferSize(int value) {
    setOption(ChannelOption.SO_RCVBUF, value);
    return this;
  }

  @Override
  public ServerConfig setReuseAddress(boolean value) {
    setOption(ChannelOption.SO_REUSEADDR, value);
    return this;
  }

  @Override
  public ServerConfig setPerformancePreferences(int connectionTime, int latency, int bandwidth) {
    return this;
  }

  @Override
  public ServerConfig setConnectTimeoutMillis(int value) {
    super.setConnectTimeoutMillis(value);
    return this;
  }

  @Override
  @Deprecated
  public ServerConfig setMaxMessagesPerRead(int value) {
    super.setMaxMessagesPerRead(value);
    return this;
  }

  @Override
  public ServerConfig setWriteSpinCount(int value) {
    super.setWriteSpinCount(value);
    return this;
  }

  @Override
  public ServerConfig setAllocator(ByteBufAllocator value) {
    super.setAllocator(value);
    return this;
  }

  @Override
  public ServerConfig setRecvByteBufAllocator(RecvByteBufAllocator value) {
    super.setRecvByteBufAllocator(value);
    return this;
  }

  @Override
  public ServerConfig setAutoRead(boolean value) {
    super.setAutoRead(value);
    return this;
  }

  @Override
  public ServerConfig setMessageSizeEstimator(MessageSizeEstimator value) {
    super.setMessageSizeEstimator(value);
    return this;
  }

  @Override
  public ServerConfig setWriteBufferWaterMark(WriteBufferWaterMark value) {
    super.setWriteBufferWaterMark(value);
    return this;
  }

  @Override
  @Deprecated
  public ServerConfig setWriteBufferHighWaterMark(int value) {
    super.setWriteBufferHighWaterMark(value);
    return this;
  }

  @Override
  @Deprecated
  public ServerConfig setWriteBufferLowWaterMark(int value) {
    super.setWriteBufferLowWaterMark(value);
    return this;
  }
}
