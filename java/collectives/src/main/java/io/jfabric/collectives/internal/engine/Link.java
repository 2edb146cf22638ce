package io.jfabric.collectives.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.Region;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.internal.layers.Layers;
import io.jfabric.zerocopy.Route;
import io.jfabric.zerocopy.internal.local.ProcessLocation;
import java.lang.System.Logger.Level;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * The way to one rank, for all groups on a messenger. Frames take the ring where they can, so they
 * may overtake each other; all that was sent is handled before the link counts as lost.
 */
final class Link {
  final int rank;
  final Peer peer;
  final ProcessLocation location;
  final boolean sameHost;

  /** Whether fragments are offered for the rank to copy. */
  boolean direct;

  /** Whether a pipeline's fragments are put on a shared staging buffer for the rank. */
  boolean sharesStaging;

  /** The frames that were given to the messenger. */
  long framesPosted;

  private final World world;
  private final boolean sharesMemory;
  private @Nullable Ring out;
  private @Nullable Ring in;
  private long ringName;
  private long theirRingName;
  private @Nullable SharedStagingBuffer sharedStaging;
  private @Nullable SharedStagingBuffer theirStaging;
  private boolean connected;
  private int lastStream;

  /** How it was lost, as the end of a sentence. */
  private @Nullable String loss;

  Link(World world, int rank, Peer peer) {
    this.world = world;
    this.rank = rank;
    this.peer = peer;
    location = world.rankTable.location(rank);
    sameHost = world.rankTable.host(rank) == world.rankTable.host(world.rank);
    sharesMemory =
        sameHost && location.host() == ProcessLocation.HERE.host() && world.tuning.sharedMemory;
    direct = sharesMemory && world.copier.routeTo(location) != Route.RAILS;
  }

  void open() {
    Layers.onEnd(peer, this::onLost);
    if (sharesMemory) {
      try {
        long name = ThreadLocalRandom.current().nextLong() | 1;
        out = Ring.create(world.home, name);
        ringName = name;
        sharesStaging = world.tuning.sharedStagingBytes > 0;
      } catch (FabricException noRoom) {
        World.LOG.log(Level.DEBUG, "Frames to rank " + rank + " take the messenger.", noRoom);
      }
    }
    signal(Frame.Kind.HELLO, ringName);
  }

  @Nullable String loss() {
    return loss;
  }

  /** A name for one broadcast's fragments. */
  int nextStream() {
    return ++lastStream;
  }

  /** The shelf for one broadcast, which gives it back; null if it is in use or there is none. */
  @Nullable SharedStagingBuffer takeSharedStaging(int stream, long bytes) {
    if (!sharesStaging || bytes > world.tuning.sharedStagingBytes) {
      return null;
    }
    try {
      sharedStaging =
          sharedStaging != null
              ? sharedStaging
              : SharedStagingBuffer.create(world.home, ringName, world.tuning.sharedStagingBytes);
      return sharedStaging.take(stream) ? sharedStaging : null;
    } catch (FabricException noRoom) {
      World.LOG.log(
          Level.DEBUG, "Fragments to rank " + rank + " take no shared staging buffer.", noRoom);
      sharesStaging = false;
      return null;
    }
  }

  /** Null if this side cannot read it. */
  @Nullable SharedStagingBuffer theirStaging() {
    if (theirStaging == null && in != null) {
      try {
        theirStaging = SharedStagingBuffer.attach(world.home, theirRingName);
      } catch (FabricException unseen) {
        World.LOG.log(Level.DEBUG, "Fragments from rank " + rank + " take the messenger.", unseen);
      }
    }
    return theirStaging;
  }

  /** Sends a frame, or drops it if the rank is lost. A task lasts until it is on its way. */
  void send(Frame frame, @Nullable Task task) {
    long bytes = Frame.HEADER + frame.outgoing.length();
    Ring ring = out;
    long at = ring == null ? Ring.NO_ROOM : ring.claim(bytes);
    frame.from = world.rank;
    if (ring == null || at == Ring.NO_ROOM) {
      post(frame, bytes, task);
    } else {
      frame.write(ring.memory, at);
      if (ring.publish(bytes)) {
        signal(Frame.Kind.DOORBELL, 0);
      }
    }
  }

  /** Sends a frame that the rank must not miss. If that fails, losing the connection tells it. */
  void tellOrAbort(Frame frame) {
    try {
      send(frame, null);
    } catch (RuntimeException | Error unsent) {
      Layers.drop(peer, unsent);
    }
  }

  /** Says that this rank leaves. It takes the messenger, to come after all that was sent there. */
  void sayGoodbye() {
    try {
      signal(Frame.Kind.BYE, 0);
    } catch (RuntimeException | Error unsent) {
      Layers.drop(peer, unsent);
    }
  }

  /** Sends a frame about the link itself. */
  private void signal(Frame.Kind kind, long size) {
    Frame frame = new Frame().reset(kind, 0, 0);
    frame.from = world.rank;
    frame.size = size;
    post(frame, Frame.HEADER, null);
  }

  void onHello(long theirRing) {
    if (theirRing != 0 && sharesMemory && in == null && loss == null) {
      try {
        in = Ring.attach(world.home, theirRing);
        theirRingName = theirRing;
        world.watch(this);
      } catch (FabricException unseen) {
        World.LOG.log(Level.DEBUG, "Frames from rank " + rank + " take the messenger.", unseen);
      }
    }
  }

  boolean hasRoomInRing(long bytes) {
    return out != null && out.claim(bytes) != Ring.NO_ROOM;
  }

  boolean hasRing() {
    return in != null;
  }

  boolean hasFrameInRing() {
    return in != null && in.peek() != 0;
  }

  /** Reads the ring's next frame, and leaves it there. */
  boolean peek(Frame frame) {
    return in != null && frame.read(in.memory, in.next(), in.peek());
  }

  void dropPeeked() {
    Objects.requireNonNull(in).consume();
  }

  /** Handles one frame from the ring; false if there is none. */
  boolean pollRing(Frame frame) {
    Ring ring = in;
    long bytes = ring == null ? 0 : ring.peek();
    if (ring == null || bytes == 0) {
      return false;
    }
    try {
      if (frame.read(ring.memory, ring.next(), bytes)) {
        world.deliver(frame, this);
      }
    } finally {
      ring.consume();
    }
    return true;
  }

  void setSleeping(boolean asleep) {
    if (in != null) {
      in.setSleeping(asleep);
    }
  }

  void lose(String how) {
    if (loss == null) {
      Frame frame = new Frame();
      boolean more = true;
      while (more) {
        more = pollRing(frame);
      }
      loss = how;
      release();
      world.onLoss(this);
    }
  }

  void release() {
    sharesStaging = false;
    if (sharedStaging != null) {
      SharedFile.delete(SharedStagingBuffer.name(ringName));
      sharedStaging.memory.close();
      sharedStaging = null;
    }
    if (theirStaging != null) {
      theirStaging.memory.close();
      theirStaging = null;
    }
    if (out != null) {
      SharedFile.delete(ringName);
      out.memory.close();
      out = null;
    }
    if (in != null) {
      // A rank that was killed has not deleted it.
      SharedFile.delete(SharedStagingBuffer.name(theirRingName));
      in.memory.close();
      in = null;
    }
  }

  private void post(Frame frame, long bytes, @Nullable Task task) {
    // The end of a peer that is not open is reported in a later poll.
    if (loss != null || !peer.isOpen()) {
      return;
    }
    framesPosted++;
    if (!trySend(frame, bytes)) {
      Region buffer = world.messenger.allocate(bytes);
      Operation send;
      try {
        frame.write(buffer, 0);
        send = peer.sendMessage(Frame.TYPE, buffer);
      } catch (RuntimeException | Error refused) {
        buffer.close();
        throw refused;
      }
      Runnable sent = () -> onSent(send, buffer, task);
      if (task == null) {
        send.onComplete(unused -> world.guard(sent));
      } else {
        task.hold(send, sent);
      }
    }
    // A rank that stops polling after its collective must not leave others waiting to connect.
    connected = connected || peer.connected().isFinished();
    if (!connected && task != null) {
      task.hold(peer.flush(), () -> {});
    }
  }

  /** A large frame fails here if the rank has no memory for it, and the rank knows nothing. */
  private void onSent(Operation send, Region buffer, @Nullable Task task) {
    buffer.close();
    FabricException failure = send.failure();
    if (failure == null || !peer.isOpen()) {
      return;
    }
    if (task == null) {
      Layers.drop(peer, failure);
    } else {
      task.onRefused(this, failure);
    }
  }

  private void onLost(FabricException lost) {
    try {
      lose("is lost: " + lost.getMessage());
      if (sharesMemory) {
        SharedFile.removeOrphans();
      }
    } catch (RuntimeException | Error thrown) {
      world.breakDown(thrown);
    }
  }

  private boolean trySend(Frame frame, long bytes) {
    if (bytes > world.scratch.length()) {
      return false;
    }
    frame.write(world.scratch, 0);
    return peer.trySendMessage(Frame.TYPE, world.scratch, 0, bytes);
  }
}
