package io.jfabric.internal.control;

import io.jfabric.AccessDeniedException;
import io.jfabric.FabricException;
import io.jfabric.TimedOutException;
import io.jfabric.UnavailableException;
import io.jfabric.internal.format.Dialect;
import io.jfabric.internal.format.Fields;
import io.jfabric.internal.text.SocketAddresses;
import io.jfabric.internal.text.Text;
import io.jfabric.internal.text.Units;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.nio.channels.UnsupportedAddressTypeException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The connecting side of a handshake: HELLO, CHALLENGE, JOIN, WELCOME. Control thread only. */
final class ClientConnection extends ControlConnection {
  /** Ends the hello, so that a server of a text protocol answers instead of waiting for more. */
  private static final byte[] BLANK_LINE = {'\r', '\n', '\r', '\n'};

  private static final String ON_LOOPBACK =
      "'s fabric is on loopback, which no other host reaches. Set its option device to an interface on a network that joins the two.";

  private final long link;
  private final LocalWorker localWorker;
  private @Nullable SocketChannel socket;
  private InetSocketAddress target;
  private byte[] nonces = new byte[0];
  private long dialedAt;
  private boolean reached;
  private boolean joined;
  private boolean onHold;

  /** The address to bind to, if the application chose one. */
  @Nullable InetSocketAddress from;

  ClientConnection(
      ControlPlane plane,
      InetSocketAddress remote,
      long link,
      LocalWorker localWorker,
      Observer observer) {
    super(plane, remote);
    target = remote;
    this.link = link;
    this.localWorker = localWorker;
    observe(observer);
  }

  void dial(InetSocketAddress resolved) {
    if (hasEnded()) {
      return;
    }
    target = resolved;
    dialedAt = System.nanoTime();
    reached = false;
    joined = false;
    try {
      detach();
      SocketChannel opened = SocketChannel.open();
      socket = opened;
      attach(opened, SelectionKey.OP_CONNECT);
      if (from != null) {
        bind(opened, from);
      }
      if (!hasEnded() && opened.connect(resolved)) {
        connectable();
      }
    } catch (IOException failure) {
      broken(failure);
    } catch (UnsupportedAddressTypeException noIpv6) {
      broken(new IOException("this JVM has no IPv6", noIpv6));
    }
  }

  @Override
  void connectable() throws IOException {
    if (socket != null && socket.finishConnect()) {
      reached = true;
      connected(socket);
      if (localWorker.isOnLoopback() && isElsewhere(target.getAddress())) {
        fail(unavailable("this side" + ON_LOOPBACK));
        return;
      }
      nonces = plane.key.newNonce();
      Fields hello = new Fields().raw(nonces).number(plane.key.exists() ? 1 : 0, 1);
      send(
          Frame.HELLO.with(localWorker.address().dialect().write(hello).raw(BLANK_LINE).toBytes()));
    }
  }

  @Override
  void handshake(Frame kind, ByteBuffer in) throws IOException {
    if (kind == Frame.REFUSE) {
      fail(refusal(in));
    } else if (kind == Frame.CHALLENGE && !joined) {
      join(in);
    } else if ((kind == Frame.WELCOME || (kind == Frame.HOLD && !onHold)) && joined) {
      Introduction peer = plane.key.verify(kind, nonces, in);
      if (peer == null) {
        fail(denied("the listener could not prove that it has the key."));
      } else if (kind == Frame.HOLD) {
        onHold = true;
        joined = false;
        held();
      } else {
        establish(peer);
      }
    } else {
      broken(null);
    }
  }

  @Override
  int largestFrame() {
    return Frame.LARGEST;
  }

  @Override
  void broken(@Nullable IOException why) {
    if (why == null) {
      fail(unavailable("what answers there is not a jfabric listener. Check the port."));
      return;
    }
    if (onHold) {
      fail(unavailable("the listener went away, or no worker there accepted in time."));
      return;
    }
    if (reached && System.nanoTime() - dialedAt >= ControlListener.SQUATTER_NANOS) {
      // A crowded listener drops a slow handshake, and this process may only have been busy.
      dial(target);
      return;
    }
    String advice =
        reached
            ? "%s during the handshake. It is not a jfabric listener, or it is closing."
            : "%s. Check that a worker listens there, and that no firewall is in the way.";
    String reason = advice.formatted(Text.printable(String.valueOf(why.getMessage())));
    fail(new UnavailableException(cannot(reason), "", 0, why));
  }

  @Override
  void otherVersion(int version) {
    // A messenger's listener writes its address, which starts with JFMA.
    if (version == 'M') {
      fail(unavailable("a messenger listens there, not a worker. Use Messenger.connect."));
      return;
    }
    // The cause tells a messenger that dialling again is of no use.
    String why = "the listener " + Frame.otherVersion(version);
    fail(new UnavailableException(cannot(why), "", 0, new ProtocolException(why)));
  }

  @Override
  void tooSlow() {
    String silence =
        reached ? "the port accepted, but did not answer as jfabric" : "the host did not answer";
    if (onHold) {
      silence = "no worker behind the listener accepted";
    } else if (joined) {
      silence = "the listener is full, and made no room";
    }
    fail(
        new TimedOutException(
            cannot(
                "%s within %s. Check the address, or raise the option connect.timeout."
                    .formatted(silence, Units.duration(Duration.ofNanos(plane.handshakeNanos))))));
  }

  private void bind(SocketChannel opened, InetSocketAddress local) {
    try {
      opened.bind(local);
    } catch (IOException failure) {
      String why = "%s cannot be bound. Use a free port, or port 0, and an address of this host.";
      fail(
          new UnavailableException(
              cannot(why.formatted(SocketAddresses.format(local))), "", 0, failure));
    }
  }

  private void join(ByteBuffer challenge) throws IOException {
    nonces = new Fields().raw(nonces).raw(Fields.readRaw(challenge, SharedKey.NONCE)).toBytes();
    long listenerId = challenge.getLong();
    // The worker with the lower number hands out places, whichever side connects.
    int ordinal =
        localWorker.address().workerId() < listenerId
            ? localWorker.nextOrdinal(listenerId)
            : Introduction.NO_ORDINAL;
    Introduction self =
        new Introduction(link, ordinal, plane.livenessMillis(), localWorker.address());
    joined = true;
    send(plane.key.sign(Frame.JOIN, nonces, self));
  }

  private FabricException refusal(ByteBuffer in) {
    return switch (in.get()) {
      case Frame.OTHER_DIALECT ->
          unavailable(localWorker.address().dialect().mismatch(Dialect.read(in)));
      case Frame.WRONG_KEY -> denied("the listener has another key.");
      case Frame.NEEDS_KEY -> denied("the listener wants a key, and this side has none.");
      case Frame.HAS_NO_KEY -> denied("this side has a key, and the listener has none.");
      case Frame.FULL ->
          unavailable(
              "the listener is full. Try later, or raise its options listen.backlog, worker.max-endpoints and worker.max-unreceived.");
      case Frame.ON_LOOPBACK -> unavailable("the listener" + ON_LOOPBACK);
      case Frame.REJECTED -> unavailable("the application there rejected the connection.");
      default -> unavailable("the listener refused. Give both sides the same jfabric version.");
    };
  }

  private FabricException denied(String why) {
    return new AccessDeniedException(cannot(why + " Give both sides the same key-file."));
  }

  private FabricException unavailable(String why) {
    return new UnavailableException(cannot(why));
  }

  private String cannot(String why) {
    return "Cannot connect to " + peerName() + ": " + why;
  }
}
