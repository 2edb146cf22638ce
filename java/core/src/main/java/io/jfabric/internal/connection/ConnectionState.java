package io.jfabric.internal.connection;

/**
 * Where a connection stands. It only ever moves down this list, and may skip any step.
 *
 * <pre>
 * CONNECTING -- handshake --&gt; OPEN -- close() --&gt; CLOSING -- confirmed ------------&gt; CLOSED
 *     |                        |                   |   '-- time is up --&gt; LINGERING --^
 *     '------------------------'-------------------'-- loss --&gt; FAILING --------------'
 * </pre>
 */
enum ConnectionState {
  CONNECTING,
  OPEN,
  /** The application has closed or aborted it, and its operations go on. */
  CLOSING,
  /**
   * The peer is lost, and nothing more is started. News comes over two paths, and what the peer
   * sent last may be on the slower, so the loss takes effect a moment later.
   */
  FAILING,
  /** It is down for the application, while what was reported done may still be on its way. */
  LINGERING,
  /** The library's connection is given up too. */
  CLOSED;

  boolean precedes(ConnectionState other) {
    return compareTo(other) < 0;
  }
}
