package io.jfabric.internal.control;

import io.jfabric.FabricException;
import io.jfabric.PeerLostException;
import io.jfabric.internal.support.Log;
import io.jfabric.internal.support.TcpServer;
import io.jfabric.internal.support.Timer;
import io.jfabric.internal.text.SocketAddresses;
import io.jfabric.internal.text.Text;
import io.jfabric.internal.text.Units;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.net.StandardSocketOptions;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One control connection: its frames, and its life after the handshake. Any thread may call the
 * public methods; the rest runs on the control thread.
 */
public abstract class ControlConnection extends Timer implements ControlPlane.Served {
  private static final int BEATS_PER_TIMEOUT = 5;
  private static final int READS_PER_TURN = 16;
  private static final byte[] HEARTBEAT = Frame.HEARTBEAT.with(new byte[0]);

  final ControlPlane plane;
  final InetSocketAddress remote;

  private final ByteBuffer head = ByteBuffer.allocate(Frame.HEAD).order(ByteOrder.LITTLE_ENDIAN);
  private @Nullable ByteBuffer body;
  private @Nullable SocketChannel channel;
  private @Nullable SelectionKey selection;
  private @Nullable Observer observer;

  /** Guarded by this, since a goodbye is written by the thread that closes. */
  private ByteBuffer unsent = ByteBuffer.allocate(0);

  private final long began = System.nanoTime();
  private long lastHeard;
  private long nextBeat;
  private long beatNanos;
  private volatile @Nullable InetSocketAddress local;
  private volatile boolean established;
  private volatile boolean peerHasStopped;
  private volatile boolean patient;
  private boolean peerReady;
  private boolean ended;

  /** Learns what happens to a connection, on the control thread. It must not block. */
  public interface Observer {
    /** A shared listener has let this side in, and looks for a worker. */
    default void held() {}

    /** The handshake has succeeded. */
    void established(Introduction peer);

    /** The peer's worker has told its library of this one, so data may flow. */
    void peerReady(int lastCut);

    /** The handshake failed, or the peer is gone. Nothing follows. */
    void ended(FabricException cause);
  }

  ControlConnection(ControlPlane plane, InetSocketAddress remote) {
    this.plane = plane;
    this.remote = remote;
  }

  /** The peer's socket address. */
  public InetSocketAddress remoteAddress() {
    return remote;
  }

  /** This side's socket address, once the socket is connected. */
  public @Nullable InetSocketAddress localAddress() {
    return local;
  }

  /** Whether the peer's process has died, or its worker has ended the connection. */
  public boolean peerHasStopped() {
    return peerHasStopped;
  }

  /** Outlasts a pause of the whole timeout, which starts up to one beat after the last. */
  public void bePatient() {
    patient = true;
  }

  /** Tells the peer that this side's library knows of it, and what it has cut before. */
  public void announceReady(int lastCut) {
    byte[] body = ByteBuffer.allocate(Integer.BYTES).putInt(Integer.reverseBytes(lastCut)).array();
    plane.execute(() -> sendOrWaitForRead(Frame.READY.with(lastCut == 0 ? new byte[0] : body)));
  }

  /** Closes; with a goodbye, the peer knows that all has arrived. */
  public void close(boolean goodbye) {
    if (goodbye && established) {
      // On this thread, since the process may exit before the control thread runs.
      sendOrWaitForRead(Frame.BYE.with(new byte[0]));
    }
    plane.execute(this::end);
  }

  /** Handles a frame of the handshake. */
  abstract void handshake(Frame kind, ByteBuffer in) throws IOException;

  /** The most bytes in the next frame. */
  abstract int largestFrame();

  /** The handshake broke off; {@code why} is null if the peer sent what is not this protocol. */
  abstract void broken(@Nullable IOException why);

  abstract void otherVersion(int version) throws IOException;

  abstract void tooSlow();

  void connectable() throws IOException {}

  /** Called once, when the socket is closed. */
  void closed() {}

  @Override
  public final void ready(SelectionKey selected) {
    try {
      if (selected.isConnectable()) {
        connectable();
      } else {
        if (selected.isWritable()) {
          send(new byte[0]);
        }
        read();
      }
    } catch (IOException failure) {
      brokenBy(failure);
    } catch (BufferUnderflowException | IllegalArgumentException malformed) {
      brokenBy(null);
    }
  }

  @Override
  public final void expire() {
    // If the rest throws, the next tick tries again.
    plane.timers.schedule(this, 0);
    long now = plane.clock.coarseNanos();
    long silenceLeft = plane.livenessNanos + (patient ? 2 * beatNanos : 0) - (now - lastHeard);
    if (!established) {
      tooSlow();
    } else if (silenceLeft < 0) {
      giveUp(
          "it sent no heartbeat for %s. If it was only paused, raise the option liveness.timeout."
              .formatted(Units.duration(Duration.ofNanos(plane.livenessNanos))));
    } else {
      if (now - nextBeat >= 0) {
        nextBeat = now + beatNanos;
        beat();
      }
      plane.timers.schedule(this, Math.min(silenceLeft, nextBeat - now));
    }
  }

  @Override
  public final void drop() {
    giveUp("this side dropped the control connection.");
  }

  /** Starts the handshake's time. */
  final void start() {
    plane.served.add(this);
    plane.timers.schedule(this, plane.handshakeNanos - age(System.nanoTime()));
  }

  final long age(long now) {
    return now - began;
  }

  final boolean hasEnded() {
    return ended;
  }

  final String peerName() {
    return SocketAddresses.format(remote);
  }

  final void observe(Observer newObserver) {
    observer = newObserver;
  }

  final synchronized void attach(SocketChannel socket, int interest) throws IOException {
    channel = socket;
    socket.configureBlocking(false).register(plane.selector, interest, this);
    selection = socket.keyFor(plane.selector);
    socket.setOption(StandardSocketOptions.TCP_NODELAY, true);
  }

  /** Closes the socket and forgets its bytes, so that another can be attached. */
  final synchronized void detach() throws IOException {
    head.clear();
    body = null;
    unsent = ByteBuffer.allocate(0);
    if (channel != null) {
      channel.close();
    }
  }

  final void connected(SocketChannel socket) throws IOException {
    local = (InetSocketAddress) socket.getLocalAddress();
  }

  /** Whether an address belongs to another host, or to another network namespace. */
  static boolean isElsewhere(InetAddress peer) throws SocketException {
    return !peer.isLoopbackAddress()
        && !peer.isAnyLocalAddress()
        && NetworkInterface.getByInetAddress(peer) == null;
  }

  final void held() {
    if (observer != null) {
      observer.held();
    }
  }

  final void establish(Introduction peer) {
    assert !established && !ended : "established twice, or after its end";
    long theirs = TimeUnit.MILLISECONDS.toNanos(Math.max(0, peer.livenessMillis()));
    beatNanos = Math.min(theirs, plane.livenessNanos) / BEATS_PER_TIMEOUT;
    plane.tickOftenEnoughFor(beatNanos);
    lastHeard = System.nanoTime();
    nextBeat = lastHeard + beatNanos;
    established = true;
    plane.timers.schedule(this, beatNanos);
    if (observer != null) {
      observer.established(peer);
    }
  }

  final synchronized void send(byte[] frame) throws IOException {
    if (channel == null || selection == null) {
      return;
    }
    unsent = ByteBuffer.allocate(unsent.remaining() + frame.length).put(unsent).put(frame).flip();
    channel.write(unsent);
    selection.interestOps(
        SelectionKey.OP_READ | (unsent.hasRemaining() ? SelectionKey.OP_WRITE : 0));
  }

  final void fail(FabricException cause) {
    if (!ended && observer != null) {
      observer.ended(cause);
    }
    end();
  }

  final synchronized void end() {
    if (ended) {
      return;
    }
    ended = true;
    plane.served.remove(this);
    plane.timers.cancel(this);
    TcpServer.closeQuietly(channel);
    channel = null;
    closed();
  }

  private synchronized void beat() {
    // A peer that reads nothing must not make this side hoard heartbeats.
    if (!unsent.hasRemaining()) {
      sendOrWaitForRead(HEARTBEAT);
    }
  }

  /** If writing fails, the next read does too, but first finds any goodbye that has arrived. */
  private void sendOrWaitForRead(byte[] frame) {
    try {
      send(frame);
    } catch (IOException gone) {
      Log.debug("Writing to " + peerName() + " failed.");
    }
  }

  private void read() throws IOException {
    for (int turn = 0; turn < READS_PER_TURN && channel != null; turn++) {
      ByteBuffer target = body == null ? head : body;
      if (target.hasRemaining() && channel.read(target) < 0) {
        throw new EOFException("it closed the connection");
      }
      if (head.position() >= 2 && head.getShort(0) != Frame.MAGIC) {
        brokenBy(null);
      } else if (target.hasRemaining()) {
        return;
      } else if (body == null) {
        readHead();
      } else {
        ByteBuffer whole = body.flip();
        body = null;
        handle(Frame.of(head.clear().get(3)), whole);
      }
    }
  }

  private void readHead() throws IOException {
    int length = head.getInt(4);
    if (head.get(2) != Frame.VERSION && !established) {
      otherVersion(head.get(2) & 0xff);
    } else if (length < 0 || length > largestFrame()) {
      brokenBy(null);
    } else if (length == 0) {
      handle(Frame.of(head.clear().get(3)), ByteBuffer.allocate(0));
    } else {
      body = ByteBuffer.allocate(length).order(ByteOrder.LITTLE_ENDIAN);
    }
  }

  private void handle(@Nullable Frame kind, ByteBuffer in) throws IOException {
    if (established) {
      // Kinds that a later version adds count as signs of life.
      lastHeard = System.nanoTime();
      if (kind == Frame.BYE) {
        fail(new PeerLostException("The peer " + peerName() + " closed its end.", true));
      } else if (kind == Frame.GIVE_UP) {
        lose(
            "it gave this side up. If this process was paused, raise the option liveness.timeout.");
      } else if (kind == Frame.READY && observer != null && !peerReady) {
        peerReady = true;
        observer.peerReady(in.remaining() < Integer.BYTES ? 0 : in.getInt());
      }
    } else if (kind == null) {
      broken(null);
    } else {
      handshake(kind, in);
    }
  }

  private void brokenBy(@Nullable IOException failure) {
    if (!established) {
      broken(failure);
    } else if (failure == null) {
      giveUp("it sent a damaged control frame.");
    } else {
      peerHasStopped = true;
      String how = " (" + Text.printable(String.valueOf(failure.getMessage())) + ")";
      lose(
          "it died or aborted the connection" + (failure instanceof EOFException ? "" : how) + ".");
    }
  }

  private void giveUp(String why) {
    if (established) {
      sendOrWaitForRead(Frame.GIVE_UP.with(new byte[0]));
    }
    lose(why);
  }

  private void lose(String why) {
    fail(new PeerLostException("The peer " + peerName() + " is lost: " + why, false));
  }
}
