package io.jfabric.messaging.internal.layers;

import io.jfabric.FabricException;
import io.jfabric.Slice;
import io.jfabric.internal.support.Reactor;
import io.jfabric.messaging.Message;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.internal.engine.Engine;
import io.jfabric.messaging.internal.engine.Session;
import io.jfabric.messaging.internal.local.LocalCopier;
import io.jfabric.messaging.internal.wire.MessengerAddress;
import io.jfabric.messaging.internal.wire.Wire;
import java.util.function.Consumer;

/** The message types of jfabric's own modules. Only a messenger's owner thread may pass it here. */
public final class Layers {
  /** The type of zero-copy transfers. */
  public static final int ZERO_COPY = Messenger.MAX_TYPE + 1;

  /** The type of groups. */
  public static final int GROUPS = ZERO_COPY + 1;

  private Layers() {}

  /** Adds what runs once, from a poll, however a peer ends: also when this side closes it. */
  public static void onEnd(Peer peer, Consumer<? super FabricException> callback) {
    ((Session) peer).onEnd(callback);
  }

  /**
   * Ends a peer because a layer's own code has thrown, which fails all that waits on both sides.
   */
  public static void drop(Peer peer, Throwable thrown) {
    ((Session) peer).drop(thrown);
  }

  /**
   * Sets the handler of one of these types. If it throws, an unanswered request fails, and any
   * other message {@link #drop drops} its sender.
   */
  public static void onMessage(Messenger messenger, int type, Message.Handler handler) {
    engineOf(messenger).setHandler(type, handler);
  }

  /** A messenger's thread check, callbacks and waits, for a layer's own completions. */
  public static Reactor reactorOf(Messenger messenger) {
    return engineOf(messenger);
  }

  /** A messenger's one way to lend memory within its host. */
  public static LocalCopier copierOf(Messenger messenger) {
    return engineOf(messenger).copier();
  }

  /**
   * Sends a collective's fragment, which is not empty, under a negative tag. Whatever its size, it
   * waits here for its receive, so it takes none of the peer's window.
   */
  public static Operation sendFragment(Peer peer, Slice fragment, long tag) {
    return ((Session) peer).sendFragment(fragment, tag);
  }

  /**
   * Has fragments move by the {@link LocalCopier}, if the peer asks for that too and it works. They
   * are read from that process alone.
   */
  public static void copyFragments(Peer peer, int pid) {
    ((Session) peer).copyFragments(pid);
  }

  /** The bytes of a receive that came by the {@link LocalCopier}. */
  public static long bytesCopied(Operation receive) {
    return Session.bytesCopied(receive);
  }

  /** Whether these bytes are what {@link Messenger#address} gives in another wire version. */
  public static boolean isOfAnotherRelease(byte[] address) {
    int version = MessengerAddress.versionOf(address);
    return version >= 0 && version != Wire.VERSION;
  }

  private static Engine engineOf(Messenger messenger) {
    if (!(messenger instanceof Engine engine)) {
      throw new IllegalArgumentException("Only a messenger that jfabric opened can be used here.");
    }
    return engine;
  }
}
