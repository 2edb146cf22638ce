package io.jfabric.internal.worker;

import io.jfabric.Endpoint;
import io.jfabric.internal.connection.Connection;
import io.jfabric.internal.connection.IncomingMessage;
import io.jfabric.internal.connection.Link;
import io.jfabric.internal.connection.Protocols;
import io.jfabric.internal.op.CompletionCallback;
import io.jfabric.internal.op.Driver;
import io.jfabric.internal.rma.Grants;
import io.jfabric.internal.rma.PackServer;
import io.jfabric.internal.rma.RmaOperations;
import io.jfabric.internal.stream.StreamImpl;
import org.jspecify.annotations.Nullable;

/** Wires the kinds of operation to one connection, and leads its link frames to them. */
final class EndpointProtocols implements Protocols {
  final RmaOperations rma;
  final Grants grants;
  final EndpointImpl endpoint;

  private final Engine engine;
  private final Connection connection;
  private @Nullable StreamImpl stream;
  private @Nullable PackServer packServer;

  @SuppressWarnings("NullAway") // The endpoint only keeps this.
  EndpointProtocols(Engine engine, Connection connection) {
    this.engine = engine;
    this.connection = connection;
    rma =
        new RmaOperations(
            engine.config,
            engine.port,
            engine.operations,
            engine.buffers,
            connection,
            engine.guard,
            engine.flushes,
            engine.packs);
    grants =
        new Grants(
            engine.config.limits,
            engine.port,
            engine.poller,
            engine.operations,
            engine.buffers,
            engine.quarantine,
            connection);
    connection.addListener(rma);
    connection.addListener(grants);
    engine.messages.attach(connection);
    endpoint = new EndpointImpl(engine, connection, this);
  }

  static EndpointProtocols of(Connection connection) {
    return (EndpointProtocols) connection.protocols;
  }

  /** The stream, which either side's first use makes. */
  StreamImpl stream() {
    if (stream == null) {
      stream =
          new StreamImpl(
              engine.config,
              engine.poller,
              engine.waiting,
              engine.operations,
              engine.buffers,
              engine.messages,
              connection);
    }
    return stream;
  }

  boolean hasStream() {
    return stream != null;
  }

  @Override
  public Endpoint endpoint() {
    return endpoint;
  }

  @Override
  public Driver frameDriver() {
    return engine.messages;
  }

  @Override
  public void receive(int type, long value, IncomingMessage frame) {
    switch (type) {
      case Link.STREAM_DATA, Link.STREAM_CREDIT, Link.STREAM_END ->
          stream().receive(type, value, frame);
      case Link.REVOKE -> rma.regions.revoked(value);
      case Link.RELEASED -> grants.released(value);
      case Link.PACKED_GET -> packServer().get(value, frame);
      case Link.PACKED_PUT -> packServer().put(value, frame);
      case Link.PACK_DONE, Link.PACK_DECLINED ->
          rma.lists().answered(value, type == Link.PACK_DONE, frame);
      case Link.TAG_REQUEST, Link.TAG_REPORT ->
          engine.credits.reported(connection, frame, type == Link.TAG_REQUEST, value);
      default -> {}
    }
  }

  @Override
  public void flushQuietly(boolean evenIfClean, @Nullable CompletionCallback callback) {
    rma.flushQuietly(evenIfClean, callback);
  }

  private PackServer packServer() {
    if (packServer == null) {
      packServer = new PackServer(engine.packs, grants, connection);
    }
    return packServer;
  }
}
