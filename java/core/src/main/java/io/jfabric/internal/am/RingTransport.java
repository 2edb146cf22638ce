package io.jfabric.internal.am;

import io.jfabric.FabricException;
import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.connection.Connection;
import io.jfabric.internal.connection.ConnectionListener;
import io.jfabric.internal.connection.ConnectionTable;
import io.jfabric.internal.connection.Connector;
import io.jfabric.internal.connection.IncomingMessage;
import io.jfabric.internal.connection.Quarantine;
import io.jfabric.internal.memory.FixedBuffer;
import io.jfabric.internal.memory.WorkerMemory;
import io.jfabric.internal.op.Driver;
import io.jfabric.internal.op.Kind;
import io.jfabric.internal.op.Operation;
import io.jfabric.internal.op.Operations;
import io.jfabric.internal.poll.Poller;
import io.jfabric.internal.support.FixedBufferPool;
import io.jfabric.internal.support.Timers;
import io.jfabric.spi.Call;
import io.jfabric.spi.Port;
import io.jfabric.spi.Registration;
import io.jfabric.spi.RemoteKey;
import io.jfabric.spi.Status;
import org.jspecify.annotations.Nullable;

/**
 * Active messages for a library without them: the sending half. A small one is copied into an
 * untagged message. A large one is offered, and the receiver reads it from where it is.
 */
public final class RingTransport extends ActiveMessageTransport {
  private static final int CHUNK = 64 << 10;

  private final WorkerConfig config;
  private final Timers timers;
  private final Quarantine quarantine;
  private final FixedBufferPool<FixedBuffer> frames;
  private final RingReceiver ring;
  private final Fetcher fetcher;

  /** The last key that was given out, since most offers come from the same memory. */
  private @Nullable Registration exported;

  private RemoteKey exportedKey = new RemoteKey(0, new byte[0]);

  public RingTransport(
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
    timers = poller.timers;
    this.quarantine = quarantine;
    frames = buffers.newPool(RingFrame.LARGEST, CHUNK);
    ring = new RingReceiver(port, timers, operations, raw, connections, connector, this, frames);
    fetcher = new Fetcher();
  }

  @Override
  public void open() {
    ring.open();
  }

  @Override
  public void close(FabricException cause) {
    ring.close(cause);
  }

  /** Sends a frame that is not a message; its operation has the negated type as its id. */
  void notify(Connection peer, int type, long cookie) {
    if (!peer.isDown()) {
      Operation op =
          operations.begin(operations.draft(Kind.LINK_FRAME, this, peer, Call.SEND_UNTAGGED), null);
      op.id = -type;
      op.handle = cookie;
      peer.queue.submitUrgent(op);
    }
  }

  /** The peer is done with an offered payload. */
  void fetched(RingWindow link, long cookie) {
    Operation op = link.offers.get(cookie);
    if (op != null) {
      link.offers.remove(cookie);
      takeBack(op);
    }
  }

  @Override
  public int start(Operation op, long token) {
    Connection peer = Connection.of(op);
    RingWindow link = RingWindow.of(peer);
    boolean numbered = op.id >= 0;
    if (numbered
        && (!prepare(op)
            || (!peer.queue.isUrgent(op) && link.sent - link.acknowledged >= RingWindow.WINDOW))) {
      return BLOCKED;
    }
    FixedBuffer buffer = op.buffer(frames);
    int length = write(op, buffer.address(), link);
    int status =
        port.sendUntagged(token, peer.handle, buffer.address(), length, buffer.registration());
    noteIfSent(op, link, status);
    return status;
  }

  @Override
  public void completedInCall(Operation op) {
    op.tracked = false;
  }

  @Override
  public void succeeded(Operation op, long length, long tag) {
    if (op.borrowers == 0) {
      operations.complete(op, null);
    } else {
      op.releaseBuffer();
    }
  }

  @Override
  public void attach(Connection connection) {
    RingWindow window = new RingWindow(timers, connection, config.livenessNanos / 2);
    connection.messageState = window;
    connection.addListener(
        new ConnectionListener() {
          @Override
          public void closed(FabricException cause, boolean orderly) {
            window.dropEarly();
            connectionClosed(connection, orderly);
          }

          @Override
          public void disconnecting() {
            operations.forEach(
                connection,
                op -> {
                  if (op.driver == fetcher) {
                    fetcher.releaseKey(op);
                  }
                });
          }
        });
  }

  private void connectionClosed(Connection connection, boolean orderly) {
    operations.forEach(
        connection,
        op -> {
          if (op.driver == this && op.borrowers > 0) {
            if (orderly) {
              takeBack(op);
            } else {
              // A peer that still lives may be in mid-read.
              quarantine.hold(connection, () -> takeBack(op));
            }
          }
        });
  }

  @Override
  public Driver fetcher() {
    return fetcher;
  }

  @Override
  void startFetch(Operation op, IncomingMessage offer) {
    op.remote = offer.remote;
    op.call = Call.GET;
    try {
      op.key = port.importKey(Connection.of(op).handle, offer.key());
    } catch (FabricException refused) {
      operations.complete(op, refused);
      return;
    }
    op.tracked = true;
    Connection.of(op).queue.submitUrgent(op);
  }

  @Override
  void drop(IncomingMessage offer) {
    if (offer.sender != null) {
      notify(offer.sender, RingFrame.FETCHED, offer.data);
    }
  }

  private void noteIfSent(Operation op, RingWindow link, int status) {
    if (status != Status.DONE && status != Status.PENDING) {
      return;
    }
    link.told = link.taken;
    if (op.id == -RingFrame.CREDIT) {
      link.creditQueued = false;
    } else if (op.id >= 0) {
      link.sent++;
      op.tracked = true;
      if (op.rendezvous) {
        op.borrowers = 1;
        link.offers.put(link.nextCookie++, op);
      }
    }
  }

  private void takeBack(Operation op) {
    op.borrowers = 0;
    if (!op.inLibrary()) {
      operations.complete(op, op.cause);
    }
  }

  /** Returns the frame's length. */
  private int write(Operation op, long frame, RingWindow link) {
    int length =
        op.id < 0
            ? writeNotice(op, frame)
            : op.rendezvous ? writeOffer(op, frame, link) : writeInline(op, frame);
    raw.putLong(frame + RingFrame.LINK_AT, Connection.of(op).link.remoteId);
    raw.putInt(frame + RingFrame.NUMBER_AT, link.sent);
    raw.putInt(frame + RingFrame.TAKEN_AT, link.taken);

    return length;
  }

  private int writeNotice(Operation op, long frame) {
    raw.putLong(frame, RingFrame.firstWord(-op.id, 0, 0, 0));
    raw.putLong(frame + RingFrame.COOKIE_AT, op.handle);
    return RingFrame.COOKIE_AT + Long.BYTES;
  }

  private int writeInline(Operation op, long frame) {
    int payloadAt = RingFrame.payloadAt(op.headerLength);
    raw.putLong(frame, RingFrame.firstWord(RingFrame.INLINE, op.id, op.headerLength, 0));
    if (op.headerLength > 0) {
      // The padding would otherwise show this peer bytes that were meant for another.
      raw.putLong(frame + payloadAt - Long.BYTES, 0);
      raw.write(frame + RingFrame.HEAD, op.header, op.headerLength);
    }
    raw.copy(op.address, frame + payloadAt, op.length);
    return payloadAt + (int) op.length;
  }

  // A backend's registration may equal a closed one of the same range, whose key is dead.
  @SuppressWarnings("ReferenceEquality")
  private int writeOffer(Operation op, long frame, RingWindow link) {
    Registration memory = op.registration;
    if (memory != exported) {
      exportedKey = port.exportKey(memory, memory.address());
      exported = memory;
    }
    byte[] key = exportedKey.key();
    raw.putLong(frame, RingFrame.firstWord(RingFrame.OFFER, op.id, op.headerLength, key.length));
    raw.putLong(frame + RingFrame.COOKIE_AT, link.nextCookie);
    raw.putLong(frame + RingFrame.LENGTH_AT, op.length);
    raw.putLong(frame + RingFrame.REMOTE_AT, exportedKey.address() + op.address - memory.address());
    raw.write(frame + RingFrame.KEY_AT, key, key.length);
    raw.write(frame + RingFrame.KEY_AT + key.length, op.header, op.headerLength);
    return RingFrame.KEY_AT + key.length + op.headerLength;
  }

  /** Reads an offered payload. Its operations are tracked while they hold the key. */
  private final class Fetcher extends Driver {
    Fetcher() {
      super(RingTransport.this.operations);
    }

    @Override
    public int start(Operation op, long token) {
      op.piece = Math.min(op.length - op.done, limits.traits.maxMessageBytes());
      return port.get(
          token,
          Connection.of(op).handle,
          op.address + op.done,
          op.piece,
          op.registration,
          op.remote + op.done,
          op.key);
    }

    @Override
    public void succeeded(Operation op, long length, long tag) {
      op.done += op.piece;
      FabricException failure = op.abandoned ? op.cause : whyUnreadable(Connection.of(op));
      if (failure != null || op.done == op.length) {
        operations.complete(op, failure);
      } else {
        Connection.of(op).queue.submitUrgent(op);
      }
    }

    @Override
    public void completing(Operation op, @Nullable FabricException failure) {
      releaseKey(op);
      RingTransport.this.notify(Connection.of(op), RingFrame.FETCHED, op.handle);
    }

    void releaseKey(Operation op) {
      if (op.tracked) {
        op.tracked = false;
        port.releaseKey(op.key);
      }
    }
  }
}
