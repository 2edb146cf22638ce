package io.jfabric.internal.connection;

import io.jfabric.Endpoint;
import io.jfabric.internal.op.CompletionCallback;
import io.jfabric.internal.op.Driver;
import org.jspecify.annotations.Nullable;

/** What a connection needs of the kinds of operation that run on it. */
public interface Protocols {
  /** The application's handle. */
  Endpoint endpoint();

  /** The driver that sends link frames. */
  Driver frameDriver();

  /** Acts on a link frame that is not about the connection itself. */
  void receive(int type, long value, IncomingMessage frame);

  /** Flushes the writes that have started. It leaves failed ones for the application's flush. */
  void flushQuietly(boolean evenIfClean, @Nullable CompletionCallback callback);
}
