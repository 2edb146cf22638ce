package io.jfabric.internal.am;

import io.jfabric.FabricException;
import io.jfabric.internal.connection.Connection;
import io.jfabric.internal.connection.ConnectionTable;
import io.jfabric.internal.connection.Connector;
import io.jfabric.internal.connection.IncomingMessage;
import io.jfabric.internal.connection.Link;
import io.jfabric.internal.memory.FixedBuffer;
import io.jfabric.internal.memory.NativeMemory;
import io.jfabric.internal.op.Driver;
import io.jfabric.internal.op.Failures;
import io.jfabric.internal.op.Kind;
import io.jfabric.internal.op.Operation;
import io.jfabric.internal.op.Operations;
import io.jfabric.internal.op.SendQueue;
import io.jfabric.internal.support.FixedBufferPool;
import io.jfabric.internal.support.Timers;
import io.jfabric.spi.Call;
import io.jfabric.spi.Port;
import java.util.concurrent.TimeUnit;

/**
 * Active messages for a library without them: the receiving half. It keeps buffers posted, and
 * hands each connection's frames on in their order, since receives complete in any.
 */
final class RingReceiver extends Driver {
  /** Keeps a library that refuses every receive from taking the whole poll. */
  private static final long REPOST_PAUSE = TimeUnit.MILLISECONDS.toNanos(1);

  private static final int MOST_EARLY = 1024;

  private final Port port;
  private final Timers timers;
  private final NativeMemory raw;
  private final ConnectionTable connections;
  private final Connector connector;
  private final RingTransport transport;
  private final FixedBufferPool<FixedBuffer> frames;
  private final SendQueue queue;
  private final IncomingMessage arrival = new IncomingMessage();

  RingReceiver(
      Port port,
      Timers timers,
      Operations operations,
      NativeMemory raw,
      ConnectionTable connections,
      Connector connector,
      RingTransport transport,
      FixedBufferPool<FixedBuffer> frames) {
    super(operations);
    this.port = port;
    this.timers = timers;
    this.raw = raw;
    this.connections = connections;
    this.connector = connector;
    this.transport = transport;
    this.frames = frames;
    queue = new SendQueue(operations, null);
  }

  void open() {
    for (int count = 0; count < Port.UNTAGGED_RECEIVES; count++) {
      Operation op = operations.begin(Kind.RING_RECEIVE, this, null, null);
      op.buffer(frames);
      op.call = Call.RECEIVE_UNTAGGED;
      queue.submit(op);
    }
  }

  void close(FabricException cause) {
    queue.fail(cause);
  }

  @Override
  public int start(Operation op, long token) {
    FixedBuffer buffer = op.buffer(frames);
    return port.receiveUntagged(token, buffer.address(), RingFrame.LARGEST, buffer.registration());
  }

  @Override
  public void succeeded(Operation op, long length, long tag) {
    take(op, (int) Math.min(length, RingFrame.LARGEST));
    queue.submit(op);
  }

  /** Such as half a frame from a peer that died. */
  @Override
  public void failed(Operation op, FabricException failure) {
    timers.schedule(op, REPOST_PAUSE);
  }

  @Override
  public void interrupt(Operation op, FabricException pauseOver) {
    queue.submit(op);
  }

  private void take(Operation receive, int length) {
    FixedBuffer buffer = receive.buffer(frames);
    long frame = buffer.address();
    if (length < RingFrame.HEAD || raw.getByte(frame) != RingFrame.VERSION) {
      return;
    }
    int type = raw.getByte(frame + RingFrame.TYPE_AT);
    Connection peer = connections.byLink(raw.getLong(frame + RingFrame.LINK_AT));
    if (peer == null && type == RingFrame.INLINE && parse(frame, length) && arrival.isFrame()) {
      peer = connector.addressee(arrival);
    }
    if (peer == null) {
      return;
    }
    RingWindow link = RingWindow.of(peer);
    int acknowledged = raw.getInt(frame + RingFrame.TAKEN_AT);
    if (acknowledged - link.sent > 0) {
      peer.markFailed(Failures.misbehaved(peer, "it acknowledged frames that were never sent"), 0);
      return;
    }
    if (acknowledged - link.acknowledged > 0) {
      link.acknowledged = acknowledged;
      peer.queue.resume();
    }
    if (type == RingFrame.FETCHED && length >= RingFrame.COOKIE_AT + Long.BYTES) {
      transport.fetched(link, raw.getLong(frame + RingFrame.COOKIE_AT));
    } else if (type == RingFrame.INLINE || type == RingFrame.OFFER) {
      int number = raw.getInt(frame + RingFrame.NUMBER_AT);
      if (number == link.taken) {
        deliverInOrder(peer, link, frame, length);
      } else if (number - link.taken > 0 && number - link.taken < MOST_EARLY) {
        // The frame keeps its buffer, and the receive takes another.
        receive.buffer = null;
        RingWindow.Early twin = link.early.put(number, new RingWindow.Early(buffer, length));
        if (twin != null) {
          twin.buffer().release();
          peer.markFailed(Failures.misbehaved(peer, "it sent a frame twice"), 0);
        }
        link.watchGap();
      } else {
        peer.markFailed(Failures.misbehaved(peer, "its frames are out of sequence"), 0);
      }
    }
  }

  private void deliverInOrder(Connection peer, RingWindow link, long frame, int length) {
    deliver(peer, link, frame, length);
    while (!link.early.isEmpty()) {
      RingWindow.Early next = link.early.remove(link.taken);
      if (next == null) {
        break;
      }
      deliver(peer, link, next.buffer().address(), next.length());
      next.buffer().release();
    }
    link.gapMoved();
    if (link.taken - link.told >= RingWindow.WINDOW / 2 && !link.creditQueued) {
      link.creditQueued = true;
      transport.notify(peer, RingFrame.CREDIT, 0);
    }
  }

  private void deliver(Connection peer, RingWindow link, long frame, int length) {
    link.taken++;
    if (parse(frame, length)) {
      arrival.sender = peer;
      transport.dispatcher.dispatch(arrival);
    } else {
      peer.markFailed(Failures.misbehaved(peer, "it sent a damaged frame"), 0);
    }
  }

  /** Fills the arrival, unless the frame's fields do not fit in it. */
  private boolean parse(long frame, int length) {
    if (!parseFields(frame, length)) {
      return false;
    }
    Link.parse(raw, arrival);
    return true;
  }

  private boolean parseFields(long frame, int length) {
    arrival.id = raw.getShort(frame + RingFrame.ID_AT);
    arrival.headerLength = raw.getShort(frame + RingFrame.HEADER_LENGTH_AT);
    arrival.rendezvous = raw.getByte(frame + RingFrame.TYPE_AT) == RingFrame.OFFER;
    if (!arrival.rendezvous) {
      int payloadAt = RingFrame.payloadAt(arrival.headerLength);
      arrival.header = frame + RingFrame.HEAD;
      arrival.data = frame + payloadAt;
      arrival.length = (long) length - payloadAt;
      return arrival.length >= 0;
    }
    int keyLength = raw.getShort(frame + RingFrame.KEY_LENGTH_AT);
    if (RingFrame.KEY_AT + keyLength + arrival.headerLength > length) {
      return false;
    }
    arrival.data = raw.getLong(frame + RingFrame.COOKIE_AT);
    arrival.length = raw.getLong(frame + RingFrame.LENGTH_AT);
    arrival.remote = raw.getLong(frame + RingFrame.REMOTE_AT);
    raw.read(frame + RingFrame.KEY_AT, arrival.keyOfLength(keyLength));
    arrival.header = frame + RingFrame.KEY_AT + keyLength;
    return arrival.length > 0;
  }
}
