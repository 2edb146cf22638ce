package io.jfabric.messaging.internal.engine;

import io.jfabric.ActiveMessage;
import io.jfabric.Endpoint;
import io.jfabric.Fabric;
import io.jfabric.FabricException;
import io.jfabric.Listener;
import io.jfabric.Request;
import io.jfabric.Transport;
import io.jfabric.Worker;
import io.jfabric.internal.support.Completion;
import io.jfabric.messaging.Rail;
import io.jfabric.messaging.TrafficStats;
import io.jfabric.messaging.internal.engine.FramePool.Chunk;
import io.jfabric.messaging.internal.rails.Device;
import io.jfabric.messaging.internal.rails.Sysfs;
import io.jfabric.messaging.internal.wire.Greeting;
import io.jfabric.messaging.internal.wire.MessengerAddress;
import io.jfabric.messaging.internal.wire.Wire;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A rail: a fabric, and one worker with its listener and posted receives. All peers on the rail
 * share it, so it lasts as long as the messenger, whatever becomes of one of them.
 */
final class RailImpl implements Rail {
  private static final byte[] NO_HEADER = {};

  final int index;
  final Device device;
  final TrafficCounters counters = new TrafficCounters();
  final Worker worker;
  final Reclaimer reclaimer;
  final FrameReceives receives;

  private final Engine engine;
  private final Fabric fabric;
  private final int port;
  private final ArrayDeque<FrameSend> spareSends = new ArrayDeque<>();
  private int lastTag;
  private boolean shut;

  @SuppressWarnings("NullAway") // The parts use only what is set by then.
  RailImpl(Engine engine, int index, Device device, Fabric fabric) {
    this.engine = engine;
    this.index = index;
    this.device = device;
    this.fabric = fabric;
    worker = fabric.newWorker("messenger-" + device.name());
    reclaimer = new Reclaimer(engine, this);
    receives = new FrameReceives(engine, this);
    try {
      Listener listener = worker.listen(new InetSocketAddress(device.bind(), 0));
      port = listener.address().getPort();
      listener.onAccept(endpoint -> endpoint.onLost(lost -> engine.post(() -> drop(endpoint))));
      worker.onActiveMessage(Wire.GREETING_ID, this::onGreeting);
      receives.grow();
    } catch (RuntimeException failed) {
      worker.close();
      throw failed;
    }
  }

  void greet(Endpoint endpoint, Greeting greeting) {
    endpoint.sendActiveMessage(Wire.GREETING_ID, NO_HEADER, greeting.toBytes());
  }

  /**
   * See {@link RailConnection#transmit}. It keeps the buffer until the library has let go of it.
   */
  boolean send(
      NetworkConnection connection, Chunk chunk, long at, int length, long sequence, boolean now) {
    FrameSend send = spareSends.isEmpty() ? new FrameSend() : spareSends.pop();
    Request request = send.request;
    // The core's queue moves only when it is polled, and an exit would drop it.
    if (!connection.endpoint.trySend(request, chunk.on(this), at, length, Wire.FRAME_TAG)
        || (now && ((Completion) request).withdrawSend())) {
      spareSends.push(send);
      counters.stalls++;
      return false;
    }
    send.chunk = chunk.retain();
    send.sequence = sequence;
    send.connection = connection;
    counters.sent(length);
    return true;
  }

  int poll() {
    int work = worker.poll();
    if (work == 0) {
      receives.noteIdle();
    }
    return work;
  }

  boolean isShut() {
    return shut;
  }

  void close() {
    shut = true;
    worker.close();
  }

  MessengerAddress.Entry entry() {
    return device.entry(port);
  }

  /** A tag that no piece in flight has. */
  int nextTag() {
    lastTag = lastTag == Integer.MAX_VALUE ? 1 : lastTag + 1;
    return lastTag;
  }

  /** Whether pieces come as RDMA writes. A writer to shared memory could not be shut out. */
  boolean takesPuts() {
    Transport transport = device.transport();
    return switch (engine.limits.pieceMode) {
      case AUTO -> transport.isRdma();
      case PUT -> !transport.isSharedMemory();
      case SEND -> false;
    };
  }

  @Override
  public Fabric fabric() {
    return fabric;
  }

  @Override
  public String name() {
    return device.name();
  }

  @Override
  public String network() {
    return device.network();
  }

  @Override
  public long mbitPerSecond() {
    return device.mbitPerSecond();
  }

  @Override
  public Duration latency() {
    return Duration.ofNanos(device.latencyNanos());
  }

  @Override
  public TrafficStats stats() {
    engine.checkThread();
    return counters.snapshot();
  }

  @Override
  public Map<String, Long> deviceCounters() {
    return Sysfs.SYSTEM.counters(name());
  }

  @Override
  public String toString() {
    return device.transport().name() + " on " + name() + " (" + network() + ")";
  }

  private void drop(Endpoint endpoint) {
    if (endpoint.attachment() == null) {
      endpoint.abort();
    }
  }

  private void onGreeting(ActiveMessage message) {
    Endpoint sender = message.sender();
    if (sender != null && message.isInline()) {
      byte[] bytes = message.payload().toByteArray();
      engine.post(() -> engine.registry.onGreeting(this, sender, bytes));
    }
  }

  /** A reusable send of one frame. */
  private final class FrameSend implements Runnable, Reclaimer.Held {
    private final Request request = worker.newRequest();
    private @Nullable NetworkConnection connection;
    private @Nullable Chunk chunk;
    private long sequence;

    FrameSend() {
      request.onComplete(ended -> engine.post(this));
    }

    @Override
    public void run() {
      NetworkConnection by = Objects.requireNonNull(connection);
      connection = null;
      FabricException failure = request.failure();
      long sent = sequence;
      if (!releaseIfFree()) {
        reclaimer.add(this);
      }
      try {
        by.frameSent(failure == null && !by.isDead() ? sent : ReliableChannel.NO_SEQUENCE);
        if (failure != null) {
          by.fail(failure);
        }
      } catch (RuntimeException | Error thrown) {
        by.peer.drop(thrown);
      }
    }

    @Override
    public boolean releaseIfFree() {
      if (shut) {
        return true; // The pool's regions keep the memory for as long as the library needs it.
      }
      if (request.isBufferHeld()) {
        return false;
      }
      Objects.requireNonNull(chunk).release();
      chunk = null;
      spareSends.push(this);
      return true;
    }
  }
}
