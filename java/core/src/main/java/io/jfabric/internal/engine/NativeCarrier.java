package io.jfabric.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.support.Timer;
import io.jfabric.spi.Call;
import io.jfabric.spi.Events;
import io.jfabric.spi.Status;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The library's own active messages, with no bytes added. */
final class NativeCarrier extends Carrier {
  private final Arrival arrival = new Arrival();
  private final Driver fetcher;

  /** Handles of connections that ended since the last poll, whose messages may be in its batch. */
  private final Set<Long> justEnded = new HashSet<>();

  private final Timer forget =
      new Timer() {
        @Override
        public void expire() {
          justEnded.clear();
        }
      };

  NativeCarrier(Engine engine) {
    super(engine);
    fetcher = new Fetcher(engine);
  }

  @Override
  void open() {
    expect(Link.ID);
  }

  @Override
  void expect(int id) {
    engine.port.expectActive(id);
  }

  void arrived(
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
    EndpointImpl sender = engine.endpoints.byHandle(peer);
    boolean ended = sender == null && !justEnded.isEmpty() && justEnded.contains(peer);
    if (Link.isFrame(engine.pinned, arrival)) {
      sender = ended ? Link.existingAddressee(engine, arrival) : Link.addressee(engine, arrival);
      ended = false;
    } else if (sender != null && sender.peerWorkerId == engine.address.workerId()) {
      // Within one worker the library loops each endpoint back to itself, not to its other end.
      sender = engine.endpoints.byLink(sender.link.remoteId);
      ended = sender == null;
    }
    if (ended) {
      decline(arrival);
      return;
    }
    if (arrival.sender != sender) {
      arrival.sender = sender;
    }
    engine.messages.dispatch(arrival);
  }

  @Override
  void connectionEnded(EndpointImpl endpoint, boolean orderly) {
    if (endpoint.handle != Events.NO_PEER) {
      justEnded.add(endpoint.handle);
      engine.timers.schedule(forget, 0);
    }
  }

  @Override
  boolean isReady(EndpointImpl to, int headerLength) {
    return to.link.isKnown() && (headerLength == 0 || engine.smallCells.hasFree());
  }

  /** Sends an inline message that {@link #isReady} past the queue, now or with the batch. */
  void sendBare(
      boolean gathered,
      EndpointImpl to,
      RequestImpl request,
      int id,
      byte[] header,
      MemorySlice memory,
      long offset,
      long length) {
    engine.shortcut.begin(Kind.ACTIVE_MESSAGE_SEND, request, to, memory, offset, length, 0);
    request.id = id;
    request.headerLength = header.length;
    long headerAt = engine.nothing.address();
    if (header.length > 0) {
      request.header = engine.smallCells.take();
      headerAt = request.header.address();
      engine.pinned.write(headerAt, header, header.length);
    }
    if (gathered) {
      long lengthAndId = (long) header.length << Integer.SIZE | id;
      engine.batch.addSend(
          request, Call.SEND_ACTIVE, to.handle, memory.lease(), headerAt, lengthAndId);
      return;
    }
    int status =
        engine.port.sendActive(
            engine.operations.nextToken(),
            to.handle,
            id,
            headerAt,
            header.length,
            request.address,
            length,
            memory.lease().registration(),
            false);
    engine.shortcut.sent(request, status);
  }

  @Override
  int start(Op op, long token) {
    if (!prepare(op)) {
      return BLOCKED;
    }
    long header = engine.nothing.address();
    if (op.headerLength > 0) {
      header = op.cell(engine.smallCells).address();
      engine.pinned.write(header, op.header(), op.headerLength);
    }
    op.call = Call.SEND_ACTIVE;
    return engine.port.sendActive(
        token,
        op.peer().handle,
        op.id,
        header,
        op.headerLength,
        op.address,
        op.length,
        op.registration,
        op.rendezvous);
  }

  @Override
  Driver fetcher() {
    return fetcher;
  }

  @Override
  void startFetch(Op op, Arrival offer) {
    op.tracked = true;
    op.call = Call.RECEIVE_ACTIVE;
    engine.claims.submit(op);
  }

  @Override
  void drop(Arrival offer) {
    engine.port.declineActive(offer.data);
  }

  /** Its operations are tracked while the library's handle is unspent. */
  private static final class Fetcher extends Driver {
    Fetcher(Engine engine) {
      super(engine);
    }

    @Override
    int start(Op op, long token) {
      int status =
          engine.port.receiveActive(token, op.handle, op.address, op.length, op.registration);
      op.tracked = status == Status.AGAIN;
      return status;
    }

    @Override
    void ending(Op op, @Nullable FabricException failure) {
      if (op.tracked) {
        engine.port.declineActive(op.handle);
      }
    }
  }
}
