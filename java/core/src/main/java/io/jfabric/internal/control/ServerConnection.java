package io.jfabric.internal.control;

import io.jfabric.UnavailableException;
import io.jfabric.internal.format.Dialect;
import io.jfabric.internal.format.Fields;
import io.jfabric.internal.format.WorkerAddress;
import io.jfabric.internal.support.Log;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The listening side of a handshake. Control thread only. */
final class ServerConnection extends ControlConnection {
  /** No number is lower, so a peer that is challenged with it takes no place among its own. */
  private static final long NO_WORKER = Long.MIN_VALUE;

  private final ControlListener listener;
  private long link = ThreadLocalRandom.current().nextLong();

  /** The worker that gets the peer; null until one has accepted it from a shared listener. */
  private @Nullable LocalWorker worker;

  private byte @Nullable [] nonces;

  /** What the peer said of itself, while it waits for room in the backlog. */
  private @Nullable Introduction queued;

  private volatile boolean closed;

  ServerConnection(ControlListener listener, InetSocketAddress remote) {
    super(listener.plane, remote);
    this.listener = listener;
    worker = listener.sharer == null ? listener.localWorker : null;
  }

  /** A worker has accepted this held peer. */
  void resume(LocalWorker accepting, long itsLink, Observer observer) {
    listener.forget(this);
    if (hasEnded() || nonces == null) {
      observer.ended(notAccepted("it went away, or waited longer than connect.timeout"));
      return;
    }
    worker = accepting;
    link = itsLink;
    observe(observer);
    try {
      sendChallenge(nonces);
    } catch (IOException failure) {
      broken(failure);
    }
  }

  /** The backlog has room for this queued peer. */
  void admit() {
    Introduction asked = Objects.requireNonNull(queued);
    byte[] both = Objects.requireNonNull(nonces);
    queued = null;
    try {
      if (listener.sharer != null) {
        hold(both, listener.sharer);
      } else {
        welcome(both, asked, listener.localWorker);
      }
    } catch (IOException failure) {
      broken(failure);
    }
  }

  void reject() {
    refuseOrDrop(Frame.REJECTED, "the application rejected it");
  }

  /** Any thread may call it. */
  boolean isClosed() {
    return closed;
  }

  @Override
  void handshake(Frame kind, ByteBuffer in) throws IOException {
    if (kind == Frame.HELLO && nonces == null) {
      challenge(in);
    } else if (kind == Frame.JOIN
        && nonces != null
        && queued == null
        && !listener.held.contains(this)) {
      join(nonces, in);
    } else {
      broken(null);
    }
  }

  @Override
  int largestFrame() {
    return nonces == null ? Frame.LARGEST_HELLO : Frame.LARGEST;
  }

  @Override
  void broken(@Nullable IOException why) {
    turnAway(why == null ? "it is not jfabric" : "it went away");
  }

  @Override
  void otherVersion(int version) throws IOException {
    listener.warnOfVersion(peerName(), version);
    refuse(Frame.OTHER_VERSION, "it speaks protocol version " + version);
  }

  @Override
  void tooSlow() {
    if (queued == null) {
      turnAway("its handshake took too long");
    } else {
      refuseOrDrop(Frame.FULL, "the backlog stayed full");
    }
  }

  @Override
  void closed() {
    closed = true;
    listener.forget(this);
  }

  private void challenge(ByteBuffer hello) throws IOException {
    byte[] theirs = Fields.readRaw(hello, SharedKey.NONCE);
    boolean hasKey = hello.get() != 0;
    WorkerAddress self = listener.localWorker.address();
    if (hasKey != plane.key.exists()) {
      refuse(hasKey ? Frame.HAS_NO_KEY : Frame.NEEDS_KEY, "only one side has a key");
    } else if (!self.dialect().speaks(Dialect.read(hello))) {
      refuse(Frame.OTHER_DIALECT, "it uses another transport");
    } else if (listener.localWorker.isOnLoopback() && isElsewhere(remote.getAddress())) {
      refuse(Frame.ON_LOOPBACK, "it is on another host, and this fabric on loopback");
    } else {
      sendChallenge(theirs);
    }
  }

  private void sendChallenge(byte[] earlierNonces) throws IOException {
    byte[] ours = plane.key.newNonce();
    long id = worker == null ? NO_WORKER : worker.address().workerId();
    nonces = new Fields().raw(earlierNonces).raw(ours).toBytes();
    send(Frame.CHALLENGE.with(new Fields().raw(ours).number(id, 8).toBytes()));
  }

  private void join(byte[] both, ByteBuffer join) throws IOException {
    Introduction asked = plane.key.verify(Frame.JOIN, both, join);
    LocalWorker localWorker = worker == null ? listener.localWorker : worker;
    if (asked == null) {
      refuse(Frame.WRONG_KEY, "it has another key");
    } else if (!localWorker.address().dialect().speaks(asked.address().dialect())) {
      refuse(Frame.OTHER_DIALECT, "it uses another transport");
    } else if (worker != null && listener.sharer != null) {
      welcome(both, asked, localWorker);
    } else if (listener.sharer == null && !localWorker.hasRoom()) {
      refuse(Frame.FULL, "the worker has too many endpoints or unreceived messages");
    } else {
      queued = asked;
      listener.enqueue(this);
    }
  }

  private void welcome(byte[] both, Introduction asked, LocalWorker localWorker)
      throws IOException {
    int ordinal =
        asked.ordinal() == Introduction.NO_ORDINAL
            ? localWorker.nextOrdinal(asked.address().workerId())
            : asked.ordinal();
    Introduction self =
        new Introduction(link, ordinal, plane.livenessMillis(), localWorker.address());
    send(plane.key.sign(Frame.WELCOME, both, self));
    if (listener.observer != null) {
      observe(listener.observer.joined(this, link));
    }
    establish(new Introduction(asked.link(), ordinal, asked.livenessMillis(), asked.address()));
  }

  private void hold(byte[] both, Consumer<? super HeldPeer> sharer) throws IOException {
    listener.held.add(this);
    Introduction self =
        new Introduction(
            0, Introduction.NO_ORDINAL, plane.livenessMillis(), listener.localWorker.address());
    send(plane.key.sign(Frame.HOLD, both, self));
    sharer.accept(new HeldPeer(this));
  }

  private void refuseOrDrop(int reason, String why) {
    try {
      refuse(reason, why);
    } catch (IOException failure) {
      broken(failure);
    }
  }

  private void refuse(int reason, String why) throws IOException {
    Fields body = new Fields().number(reason, 1);
    if (reason == Frame.OTHER_DIALECT) {
      listener.localWorker.address().dialect().write(body);
    }
    send(Frame.REFUSE.with(body.toBytes()));
    turnAway(why);
  }

  private void turnAway(String why) {
    // Not a warning: any stranger could fill the log.
    Log.debug("Turned " + peerName() + " away: " + why + ".");
    fail(notAccepted(why));
  }

  private UnavailableException notAccepted(String why) {
    return new UnavailableException("Cannot accept " + peerName() + ": " + why + ".");
  }
}
