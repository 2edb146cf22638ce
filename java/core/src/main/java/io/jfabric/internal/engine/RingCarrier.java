package io.jfabric.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.spi.Call;
import io.jfabric.spi.Registration;
import io.jfabric.spi.RemoteKey;
import io.jfabric.spi.Status;
import org.jspecify.annotations.Nullable;

/**
 * Active messages for a library without them: the sending half. A small one is copied into an
 * untagged message. A large one is offered, and the receiver reads it from where it is.
 */
final class RingCarrier extends Carrier {
  private static final int CHUNK = 64 << 10;

  private final Cells frames;
  private final Ring ring;
  private final Fetcher fetcher;

  /** The last key that was given out, since most offers come from the same memory. */
  private @Nullable Registration exported;

  private RemoteKey exportedKey = new RemoteKey(0, new byte[0]);

  RingCarrier(Engine engine) {
    super(engine);
    frames = new Cells(engine.fabric.memory, RingFrame.LARGEST, CHUNK);
    engine.heldUntilClose.add(frames::close);
    ring = new Ring(engine, this, frames);
    fetcher = new Fetcher(engine);
  }

  @Override
  void open() {
    ring.open();
  }

  @Override
  void close(FabricException cause) {
    ring.close(cause);
  }

  /** Sends a frame that is not a message; its operation has the negated type as its id. */
  void notify(EndpointImpl peer, int type, long cookie) {
    if (!peer.life.isDown()) {
      Op op = engine.operations.begin(Kind.LINK_FRAME, this, null, peer);
      op.id = -type;
      op.handle = cookie;
      peer.lane.submitUrgent(op);
    }
  }

  /** The peer is done with an offered payload. */
  void fetched(RingLink link, long cookie) {
    Op op = link.offers.get(cookie);
    if (op != null) {
      link.offers.remove(cookie);
      takeBack(op);
    }
  }

  @Override
  int start(Op op, long token) {
    EndpointImpl peer = op.peer();
    RingLink link = RingLink.of(peer);
    boolean numbered = op.id >= 0;
    if (numbered
        && (!prepare(op)
            || (peer.lane.isOrdinary(op) && link.sent - link.acknowledged >= RingLink.WINDOW))) {
      return BLOCKED;
    }
    Cells.Cell cell = op.cell(frames);
    int length = write(op, cell.address(), link, link.sent);
    int status =
        engine.port.sendUntagged(token, peer.handle, cell.address(), length, cell.registration());
    noteIfSent(op, link, status);
    return status;
  }

  @Override
  boolean isReady(EndpointImpl to, int headerLength) {
    RingLink link = to.ring;
    return link != null
        && to.link.isKnown()
        && link.sent + link.gathered - link.acknowledged < RingLink.WINDOW;
  }

  /** Writes the frame of an inline message that {@link #isReady}, and leaves it to the batch. */
  void gather(Op op) {
    EndpointImpl peer = op.peer();
    Cells.Cell cell;
    try {
      cell = op.cell(frames);
    } catch (FabricException noMemory) {
      failed(op, noMemory);
      return;
    }
    RingLink link = RingLink.of(peer);
    int length = write(op, cell.address(), link, link.sent + link.gathered++);
    engine.batch.add(op, cell.address(), length, cell.registration(), 0, 0);
  }

  @Override
  void called(Op op, int status) {
    RingLink link = RingLink.of(op.peer());
    link.gathered--;
    noteIfSent(op, link, status);
  }

  @Override
  void succeeded(Op op, long length, long tag) {
    if (op.borrowers == 0) {
      engine.operations.end(op, null);
    } else if (op.cell != null) {
      op.cell.giveBack();
      op.cell = null;
    }
  }

  @Override
  void connectionEnded(EndpointImpl endpoint, boolean orderly) {
    RingLink link = endpoint.ring;
    if (link == null) {
      return;
    }
    link.dropEarly();
    engine.operations.forEach(
        op -> {
          if (op.endpoint == endpoint && op.driver == fetcher) {
            fetcher.releaseKey(op);
          } else if (op.endpoint == endpoint && op.driver == this && op.borrowers > 0) {
            if (orderly) {
              takeBack(op);
            } else {
              // A peer that still lives may be in mid-read.
              engine.quarantine.hold(endpoint, () -> takeBack(op));
            }
          }
        });
  }

  @Override
  Driver fetcher() {
    return fetcher;
  }

  @Override
  void startFetch(Op op, Arrival offer) {
    op.remote = offer.remote;
    op.call = Call.GET;
    try {
      op.key = engine.port.importKey(op.peer().handle, offer.key());
    } catch (FabricException refused) {
      engine.operations.end(op, refused);
      return;
    }
    op.tracked = true;
    op.peer().lane.submitUrgent(op);
  }

  @Override
  void drop(Arrival offer) {
    if (offer.sender != null) {
      notify(offer.sender, RingFrame.FETCHED, offer.data);
    }
  }

  private void noteIfSent(Op op, RingLink link, int status) {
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

  private void takeBack(Op op) {
    op.borrowers = 0;
    if (!op.inLibrary()) {
      engine.operations.end(op, op.cause);
    }
  }

  /** Returns the frame's length. */
  private int write(Op op, long frame, RingLink link, int number) {
    int length =
        op.id < 0
            ? writeNotice(op, frame)
            : op.rendezvous ? writeOffer(op, frame, link) : writeInline(op, frame);
    PinnedMemory pinned = engine.pinned;
    pinned.putLong(frame + RingFrame.LINK_AT, op.peer().link.remoteId);
    pinned.putInt(frame + RingFrame.NUMBER_AT, number);
    pinned.putInt(frame + RingFrame.TAKEN_AT, link.taken);
    op.call = Call.SEND_UNTAGGED;
    return length;
  }

  private int writeNotice(Op op, long frame) {
    engine.pinned.putLong(frame, RingFrame.firstWord(-op.id, 0, 0, 0));
    engine.pinned.putLong(frame + RingFrame.COOKIE_AT, op.handle);
    return RingFrame.COOKIE_AT + Long.BYTES;
  }

  private int writeInline(Op op, long frame) {
    PinnedMemory pinned = engine.pinned;
    int payloadAt = RingFrame.payloadAt(op.headerLength);
    pinned.putLong(frame, RingFrame.firstWord(RingFrame.INLINE, op.id, op.headerLength, 0));
    if (op.headerLength > 0) {
      // The padding would otherwise show this peer bytes that were meant for another.
      pinned.putLong(frame + payloadAt - Long.BYTES, 0);
      pinned.write(frame + RingFrame.HEAD, op.header(), op.headerLength);
    }
    pinned.copy(op.address, frame + payloadAt, op.length);
    return payloadAt + (int) op.length;
  }

  private int writeOffer(Op op, long frame, RingLink link) {
    Registration memory = op.registration;
    if (!memory.equals(exported)) {
      exportedKey = engine.port.exportKey(memory, memory.address());
      exported = memory;
    }
    byte[] key = exportedKey.key();
    PinnedMemory pinned = engine.pinned;
    pinned.putLong(frame, RingFrame.firstWord(RingFrame.OFFER, op.id, op.headerLength, key.length));
    pinned.putLong(frame + RingFrame.COOKIE_AT, link.nextCookie);
    pinned.putLong(frame + RingFrame.LENGTH_AT, op.length);
    pinned.putLong(
        frame + RingFrame.REMOTE_AT, exportedKey.address() + op.address - memory.address());
    pinned.write(frame + RingFrame.KEY_AT, key, key.length);
    pinned.write(frame + RingFrame.KEY_AT + key.length, op.header(), op.headerLength);
    return RingFrame.KEY_AT + key.length + op.headerLength;
  }

  /** Reads an offered payload. Its operations are tracked while they hold the key. */
  private final class Fetcher extends Driver {
    Fetcher(Engine engine) {
      super(engine);
    }

    @Override
    int start(Op op, long token) {
      op.piece = Math.min(op.length - op.done, engine.abilities.traits.maxMessageBytes());
      return engine.port.get(
          token,
          op.peer().handle,
          op.address + op.done,
          op.piece,
          op.registration,
          op.remote + op.done,
          op.key);
    }

    @Override
    void succeeded(Op op, long length, long tag) {
      op.done += op.piece;
      FabricException failure = op.abandoned ? op.cause : whyUnreadable(op.peer());
      if (failure != null || op.done == op.length) {
        engine.operations.end(op, failure);
      } else {
        op.peer().lane.submitUrgent(op);
      }
    }

    @Override
    void ending(Op op, @Nullable FabricException failure) {
      releaseKey(op);
      RingCarrier.this.notify(op.peer(), RingFrame.FETCHED, op.handle);
    }

    void releaseKey(Op op) {
      if (op.tracked) {
        op.tracked = false;
        engine.port.releaseKey(op.key);
      }
    }
  }
}
