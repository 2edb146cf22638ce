package io.jfabric.collectives.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.Region;
import io.jfabric.collectives.internal.data.Shape;
import io.jfabric.collectives.internal.join.RankTable;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.internal.layers.Layers;
import io.jfabric.messaging.internal.local.ProcessLocation;
import io.jfabric.zerocopy.ZeroCopyOptions;
import java.lang.System.Logger.Level;
import java.util.ArrayDeque;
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
  final boolean sameHost;

  /** Whether the two may share memory. Both ends see the same, whether or not it then works. */
  final boolean near;

  /** Whether the messenger is asked to copy fragments straight from the other rank's memory. */
  final boolean copies;

  /** The frames that were given to the messenger. */
  long framesPosted;

  private final World world;

  private @Nullable Ring out;
  private @Nullable Ring in;
  private long ringName;
  private long theirRingName;
  private boolean connected;

  /** The staging buffer that this side reads, and the one that it writes. */
  private @Nullable Region staging;

  private @Nullable Region theirStaging;
  private boolean triedStaging;
  private boolean triedTheirStaging;

  /** A bit for each slot of theirs that may be written, and the tasks that wait for one. */
  private int freeSlots = (1 << SharedStagingBuffer.SLOTS) - 1;

  private final ArrayDeque<Task> waitingForSlot = new ArrayDeque<>(0);

  /** How it was lost, as the end of a sentence. */
  private @Nullable String loss;

  Link(World world, int rank, Peer peer) {
    this.world = world;
    this.rank = rank;
    this.peer = peer;
    RankTable table = world.rankTable;
    ProcessLocation location = table.location(rank);
    sameHost = table.host(rank) == table.host(world.rank);
    near = sameHost && location.host() == table.location(world.rank).host();
    boolean sameProcess = location.process() == ProcessLocation.HERE.process();
    copies =
        near
            && (sameProcess
                ? world.home.option(ZeroCopyOptions.COPY)
                : world.home.option(ZeroCopyOptions.CROSS_MEMORY) && location.isNeighbour());
  }

  void open() {
    Layers.onEnd(peer, this::onLost);
    if (copies) {
      Layers.copyFragments(peer, world.rankTable.location(rank).pid());
    }
    if (near) {
      try {
        long name = ThreadLocalRandom.current().nextLong() | 1;
        out = Ring.create(world.home, name);
        ringName = name;

      } catch (FabricException noRoom) {
        World.LOG.log(Level.DEBUG, "Frames to rank " + rank + " take the messenger.", noRoom);
      }
    }
    signal(Frame.Kind.HELLO, ringName);
  }

  @Nullable String loss() {
    return loss;
  }

  /** Lowers a limit on eager transfers to what the ring takes, where there may be one. */
  long eagerLimit(long limit) {
    return near ? Math.min(limit, Ring.MOST_BYTES - Frame.HEADER) : limit;
  }

  /** Whether the rank can be asked to stage what it sends. The first call makes the buffer. */
  boolean hasStaging() {
    if (!triedStaging && out != null) {
      triedStaging = true;
      try {
        staging = SharedStagingBuffer.create(world.home, ringName);
      } catch (FabricException noRoom) {
        World.LOG.log(Level.DEBUG, "Fragments from rank " + rank + " are not staged.", noRoom);
      }
    }
    return staging != null;
  }

  /**
   * Sends a range in a slot of the rank's staging buffer, or in the frame if that is out of reach.
   *
   * @return false if no slot is free; the task is stepped when one is
   */
  boolean sendStaged(Frame frame, Shape data, long from, long length, Task task) {
    if (!triedTheirStaging && in != null) {
      triedTheirStaging = true;
      try {
        theirStaging = SharedStagingBuffer.attach(world.home, theirRingName);
      } catch (FabricException unseen) {
        World.LOG.log(Level.DEBUG, "Fragments to rank " + rank + " take the messenger.", unseen);
      }
    }
    if (theirStaging == null) {
      frame.outgoing = data.range(from, length);
      send(frame, task);
      return true;
    }
    if (freeSlots == 0) {
      if (!waitingForSlot.contains(task)) {
        waitingForSlot.add(task);
      }
      return false;
    }
    frame.flags = Frame.STAGED;
    frame.slot = Integer.numberOfTrailingZeros(freeSlots);
    frame.detail = (int) length;
    data.copy(from, length, theirStaging, SharedStagingBuffer.offsetOf(frame.slot), true);
    int taken = 1 << frame.slot;
    send(frame, task);
    freeSlots &= ~taken;
    return true;
  }

  void onFree(int slot) {
    freeSlots |= slot < SharedStagingBuffer.SLOTS ? 1 << slot : 0;
    while (freeSlots != 0 && !waitingForSlot.isEmpty()) {
      waitingForSlot.remove().step();
    }
  }

  /** Points a frame at the slot that it names; false if there is no such slot. */
  boolean findSlot(Frame frame) {
    if (staging == null
        || frame.slot >= SharedStagingBuffer.SLOTS
        || Integer.compareUnsigned(frame.detail, SharedStagingBuffer.SLOT) > 0) {
      return false;
    }
    frame.pointAt(staging, SharedStagingBuffer.offsetOf(frame.slot), frame.detail);
    return true;
  }

  /** Gives a frame's slot back, if it still has one. */
  void freeSlot(Frame frame) {
    if (frame.isInSlot()) {
      frame.flags = 0;
      Frame free = new Frame().reset(Frame.Kind.FREE, 0, 0);
      free.slot = frame.slot;
      tellOrAbort(free);
    }
  }

  /** Sends a frame, or drops it if the rank is lost. A task lasts until it is on its way. */
  void send(Frame frame, @Nullable Task task) {
    if (!sendByRing(frame)) {
      post(frame, Frame.HEADER + frame.outgoing.length(), task);
    }
  }

  /** False, having sent nothing, if there is no ring or no room in it. */
  boolean sendByRing(Frame frame) {
    long bytes = Frame.HEADER + frame.outgoing.length();
    Ring ring = out;
    long at = ring == null ? Ring.NO_ROOM : ring.claim(bytes);
    frame.from = world.rank;
    if (ring == null || at == Ring.NO_ROOM) {
      return false;
    }
    frame.write(ring.memory, at);
    if (ring.publish(bytes)) {
      signal(Frame.Kind.DOORBELL, 0);
    }
    return true;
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
    if (theirRing != 0 && near && in == null && loss == null) {
      try {
        in = Ring.attach(world.home, theirRing);
        theirRingName = theirRing;
        world.watch(this);
      } catch (FabricException unseen) {
        World.LOG.log(Level.DEBUG, "Frames from rank " + rank + " take the messenger.", unseen);
      }
    }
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
    waitingForSlot.clear();
    if (staging != null) {
      SharedFile.delete(SharedStagingBuffer.name(ringName));
      staging.close();
      staging = null;
    }
    if (theirStaging != null) {
      theirStaging.close();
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
      if (near) {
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
