package io.jfabric;

import java.net.InetSocketAddress;

/**
 * A peer that a {@link SharedListener} has admitted, and that waits for any worker of the same
 * fabric to {@link Worker#accept} it. It expires after {@link Option#CONNECT_TIMEOUT}. Any thread
 * may call it. It holds no memory of the application's.
 */
public interface ConnectionRequest {
  /** The peer's socket address. */
  InetSocketAddress remoteAddress();

  /** The socket address that the peer reached. */
  InetSocketAddress localAddress();

  /** Whether it still waits: it has no answer, has not expired, and its peer has not left. */
  boolean isPending();

  /** Turns the peer away, unless it was accepted. Idempotent. */
  void reject();
}
