package io.jfabric.internal.am;

import io.jfabric.FabricException;
import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.connection.Connection;
import io.jfabric.internal.connection.ConnectionTable;
import io.jfabric.internal.connection.Connector;
import io.jfabric.internal.connection.IncomingMessage;
import io.jfabric.internal.connection.Link;
import io.jfabric.internal.connection.Quarantine;
import io.jfabric.internal.memory.WorkerMemory;
import io.jfabric.internal.op.Driver;
import io.jfabric.internal.op.Operation;
import io.jfabric.internal.op.Operations;
import io.jfabric.internal.poll.Poller;
import io.jfabric.spi.Call;
import io.jfabric.spi.Events;
import io.jfabric.spi.Port;
import io.jfabric.spi.Status;
import org.jspecify.annotations.Nullable;

/** The library's own active messages, with no bytes added. */
public final class NativeTransport extends ActiveMessageTransport {
  private final WorkerConfig config;
  private final Quarantine quarantine;
  private final ConnectionTable connections;
  private final Connector connector;
  private final IncomingMessage arrival = new IncomingMessage();
  private final Driver fetcher;

  public NativeTransport(
      WorkerConfig config,
      Port port,
      Poller poller,
      Operations operations,
      WorkerMemory buffers,
      ConnectionTable connections,
      Connector connector,
      Quarantine quarantine) {
    super(config, port, poller, operations, buffers);
    this.config = config;
    this.quarantine = quarantine;
    this.connections = connections;
    this.connector = connector;
    fetcher = new Fetcher();
  }

  @Override
  public void open() {
    expect(Link.ID);
  }

  @Override
  void expect(int id) {
    port.expectActive(id);
  }

  public void arrived(
      long peer,
      int id,
      long header,
      int headerLength,
      long data,
      long length,
      boolean rendezvous) {
    arrival.id = id;
    arrival.header = header;
    arrival.headerLength = headerLength;
    arrival.data = data;
    arrival.length = length;
    arrival.rendezvous = rendezvous;
    Link.parse(raw, arrival);
    Connection sender = connections.byHandle(peer);
    boolean ended = sender == null && (peer == Events.ENDED_PEER || quarantine.awaitsCut(peer));
    if (arrival.isFrame()) {
      sender = ended ? connections.byLink(arrival.frameLink) : connector.addressee(arrival);
    } else {
      if (sender != null && sender.peerWorkerId == config.address.workerId()) {
        // Within one worker the library loops each endpoint back to itself, not to its other end.
        sender = connections.byLink(sender.link.remoteId);
        ended = sender == null;
      }
      if (ended) {
        decline(arrival);
        return;
      }
    }
    if (arrival.sender != sender) {
      arrival.sender = sender;
    }
    dispatcher.dispatch(arrival);
  }

  @Override
  public int start(Operation op, long token) {
    if (!prepare(op)) {
      return BLOCKED;
    }
    long header = buffers.nothing.address();
    if (op.headerLength > 0) {
      header = op.buffer(buffers.headers).address();
      raw.write(header, op.header, op.headerLength);
    }

    return port.sendActive(
        token,
        Connection.of(op).handle,
        op.id,
        header,
        op.headerLength,
        op.address,
        op.length,
        op.registration,
        op.rendezvous);
  }

  @Override
  public Driver fetcher() {
    return fetcher;
  }

  @Override
  void startFetch(Operation op, IncomingMessage offer) {
    op.tracked = true;
    op.call = Call.RECEIVE_ACTIVE;
    operations.unordered.submit(op);
  }

  @Override
  void drop(IncomingMessage offer) {
    port.declineActive(offer.data);
  }

  /** Its operations are tracked while the library's handle is unspent. */
  private final class Fetcher extends Driver {
    Fetcher() {
      super(NativeTransport.this.operations);
    }

    @Override
    public int start(Operation op, long token) {
      int status = port.receiveActive(token, op.handle, op.address, op.length, op.registration);
      op.tracked = status == Status.AGAIN;
      return status;
    }

    @Override
    public void completing(Operation op, @Nullable FabricException failure) {
      if (op.tracked) {
        port.declineActive(op.handle);
      }
    }
  }
}
