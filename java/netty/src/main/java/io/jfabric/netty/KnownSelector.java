package io.jfabric.netty;

import java.io.IOException;
import java.net.ProtocolFamily;
import java.nio.channels.DatagramChannel;
import java.nio.channels.Pipe;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.channels.spi.AbstractSelector;
import java.nio.channels.spi.SelectorProvider;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The system's provider, which also tells the selector that it opened last. Netty's handler does
 * not show its selector, and replaces one that fails. Thread-safe.
 */
final class KnownSelector extends SelectorProvider {
  private volatile @Nullable Selector selector;

  Selector selector() {
    return Objects.requireNonNull(selector, "No selector has been opened.");
  }

  @Override
  public AbstractSelector openSelector() throws IOException {
    AbstractSelector opened = provider().openSelector();
    selector = opened;
    return opened;
  }

  @Override
  public DatagramChannel openDatagramChannel() throws IOException {
    return provider().openDatagramChannel();
  }

  @Override
  public DatagramChannel openDatagramChannel(ProtocolFamily family) throws IOException {
    return provider().openDatagramChannel(family);
  }

  @Override
  public Pipe openPipe() throws IOException {
    return provider().openPipe();
  }

  @Override
  public ServerSocketChannel openServerSocketChannel() throws IOException {
    return provider().openServerSocketChannel();
  }

  @Override
  public SocketChannel openSocketChannel() throws IOException {
    return provider().openSocketChannel();
  }
}
