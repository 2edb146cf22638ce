package io.jfabric.netty;

import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.MessageSizeEstimator;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.WriteBufferWaterMark;
import io.netty.channel.socket.SocketChannelConfig;
import java.util.Map;

/**
 * A connection's options. Of a socket's, only SO_SNDBUF, SO_LINGER and ALLOW_HALF_CLOSURE have an
 * effect; the rest are kept so that an application which sets them runs unchanged. Thread-safe.
 */
final class SocketConfig extends BaseConfig implements SocketChannelConfig {
  private static final Map<ChannelOption<?>, Object> DEFAULTS =
      Map.ofEntries(
          Map.entry(ChannelOption.SO_SNDBUF, 2 << 20),
          Map.entry(ChannelOption.SO_RCVBUF, Outbound.LARGEST_PIECE),
          Map.entry(ChannelOption.SO_LINGER, -1),
          Map.entry(ChannelOption.ALLOW_HALF_CLOSURE, false),
          Map.entry(ChannelOption.TCP_NODELAY, true),
          Map.entry(ChannelOption.SO_KEEPALIVE, true),
          Map.entry(ChannelOption.SO_REUSEADDR, false),
          Map.entry(ChannelOption.IP_TOS, 0));

  private final RecvByteBufAllocator defaultReads = getRecvByteBufAllocator();

  SocketConfig(Channel channel, Runnable onAutoReadCleared) {
    super(channel, new AdaptiveRecvByteBufAllocator(), DEFAULTS, onAutoReadCleared);
  }

  /** Whether the application has chosen the buffers of reads, and so their sizes. */
  boolean limitsReads() {
    return !defaultReads.equals(getRecvByteBufAllocator());
  }

  @Override
  public int getSendBufferSize() {
    return socketOption(ChannelOption.SO_SNDBUF);
  }

  @Override
  public SocketConfig setSendBufferSize(int value) {
    setOption(ChannelOption.SO_SNDBUF, value);
    return this;
  }

  @Override
  public SocketConfig setReceiveBufferSize(int value) {
    setOption(ChannelOption.SO_RCVBUF, value);
    return this;
  }

  @Override
  public int getSoLinger() {
    return socketOption(ChannelOption.SO_LINGER);
  }

  @Override
  public SocketConfig setSoLinger(int value) {
    setOption(ChannelOption.SO_LINGER, value);
    return this;
  }

  @Override
  public boolean isAllowHalfClosure() {
    return socketOption(ChannelOption.ALLOW_HALF_CLOSURE);
  }

  @Override
  public SocketConfig setAllowHalfClosure(boolean value) {
    setOption(ChannelOption.ALLOW_HALF_CLOSURE, value);
    return this;
  }

  @Override
  public boolean isTcpNoDelay() {
    return socketOption(ChannelOption.TCP_NODELAY);
  }

  @Override
  public SocketConfig setTcpNoDelay(boolean value) {
    setOption(ChannelOption.TCP_NODELAY, value);
    return this;
  }

  @Override
  public boolean isKeepAlive() {
    return socketOption(ChannelOption.SO_KEEPALIVE);
  }

  @Override
  public SocketConfig setKeepAlive(boolean value) {
    setOption(ChannelOption.SO_KEEPALIVE, value);
    return this;
  }

  @Override
  public SocketConfig setReuseAddress(boolean value) {
    setOption(ChannelOption.SO_REUSEADDR, value);
    return this;
  }

  @Override
  public int getTrafficClass() {
    return socketOption(ChannelOption.IP_TOS);
  }

  @Override
  public SocketConfig setTrafficClass(int value) {
    setOption(ChannelOption.IP_TOS, value);
    return this;
  }

  @Override
  public SocketConfig setPerformancePreferences(int connectionTime, int latency, int bandwidth) {
    return this;
  }

  @Override
  public SocketConfig setConnectTimeoutMillis(int value) {
    super.setConnectTimeoutMillis(value);
    return this;
  }

  @Override
  @Deprecated
  public SocketConfig setMaxMessagesPerRead(int value) {
    super.setMaxMessagesPerRead(value);
    return this;
  }

  @Override
  public SocketConfig setWriteSpinCount(int value) {
    super.setWriteSpinCount(value);
    return this;
  }

  @Override
  public SocketConfig setAllocator(ByteBufAllocator value) {
    super.setAllocator(value);
    return this;
  }

  @Override
  public SocketConfig setRecvByteBufAllocator(RecvByteBufAllocator value) {
    super.setRecvByteBufAllocator(value);
    return this;
  }

  @Override
  public SocketConfig setAutoRead(boolean value) {
    super.setAutoRead(value);
    return this;
  }

  @Override
  public SocketConfig setMessageSizeEstimator(MessageSizeEstimator value) {
    super.setMessageSizeEstimator(value);
    return this;
  }

  @Override
  public SocketConfig setWriteBufferWaterMark(WriteBufferWaterMark value) {
    super.setWriteBufferWaterMark(value);
    return this;
  }

  @Override
  public SocketConfig setAutoClose(boolean value) {
    super.setAutoClose(value);
    return this;
  }
}
