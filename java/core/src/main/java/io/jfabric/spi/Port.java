package io.jfabric.spi;

import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * The native side of one worker. One thread calls it at a time, not always the same one; only
 * {@link #address} is free of that rule.
 *
 * <p>A submit takes a token, and returns a {@link Status}. The token's low 32 bits are the slot,
 * which no other pending operation has; the rest is opaque and comes back with the completion. A
 * submit makes one JNI call, allocates nothing and does not throw. Its memory stays valid until
 * {@code DONE}, the completion or {@link #close}. Memory of length 0 still has an address and a
 * registration. A receive never returns {@code DONE}. The engine calls only what the transport's
 * capabilities and traits promise, with arguments that it has checked.
 */
public interface Port {
  /** The highest active-message id. */
  int MAX_ACTIVE_ID = 0xffff;

  /** The address in the library's own form, as a C program would get it. */
  byte[] address();

  /**
   * Makes a peer from its address, without waiting for it. The port's own address is allowed. Where
   * the library has one handle for an address, the same handle is returned and counted.
   *
   * @return any value but {@link Events#NO_PEER}
   * @throws io.jfabric.FabricException if the address is unusable or unreachable
   */
  long connect(byte[] address);

  /**
   * Lets go of a peer without waiting for it, after its keys were released. Data on its way still
   * arrives. Unless the handle has another user, nothing but small frames is pending towards it.
   */
  void disconnect(long peer);

  /**
   * Lets go of a handle's last user as {@link #disconnect} does, and cuts the connection. Whatever
   * the peer does, each pending operation towards it completes in bounded time, and a message whose
   * send failed is received whole or not at all. A later {@link #connect} makes a new connection.
   *
   * <p>It is a submit that is never refused, and completes when nothing that the peer has started
   * can reach memory through this port. A process that shares memory with this one may still reach
   * it directly. It fails if the library offers no way to cut a connection.
   */
  default int sever(long token, long peer) {
    disconnect(peer);
    return Status.DONE;
  }

  /** Names the last connection to this peer's worker that this side has cut; 0 if there is none. */
  default int lastCut(long peer) {
    return 0;
  }

  /** Takes the other side's {@link #lastCut}, so that no later {@link #connect} gets that one. */
  default void cutByPeer(long peer, int connection) {}

  /**
   * Makes progress, and reports what happened.
   *
   * @return 0 if there was nothing to do
   */
  int poll(Events events);

  /**
   * Prepares to sleep, after a poll that returned 0.
   *
   * @return a descriptor that becomes readable on the next event, {@link #BUSY} or {@link
   *     #NO_DESCRIPTOR}
   */
  int arm();

  /** From {@link #arm}: poll again instead of sleeping. */
  int BUSY = -1;

  /** From {@link #arm}: nothing would wake a sleeper, so back off for short times. */
  int NO_DESCRIPTOR = -2;

  /** Sends a tagged message. */
  int sendTagged(long token, long peer, long address, long length, Registration memory, long tag);

  /** Sends the parts as one tagged message. */
  int sendTagged(long token, long peer, Buffers parts, long tag);

  /** Sends a tagged message, and completes when the receiver has matched it. */
  int sendMatched(long token, long peer, long address, long length, Registration memory, long tag);

  /** Posts a tagged receive. A bit that is set in {@code mask} must match. */
  int receiveTagged(
      long token, long address, long length, Registration memory, long tag, long mask);

  /** Posts a tagged receive that fills the parts in order. */
  int receiveTagged(long token, Buffers parts, long tag, long mask);

  /** Takes the first message that matches out of matching. It may wait briefly for the library. */
  @Nullable Probed probe(long tag, long mask);

  /** Receives a probed message. The handle is spent unless the result is {@code AGAIN}. */
  int receiveProbed(long token, long handle, long address, long length, Registration memory);

  /**
   * Asks to cancel a pending tagged receive. Its completion says whether that worked. The receive
   * may already have ended, with its completion not yet reported.
   */
  void cancel(long token);

  /**
   * Asks a jfabric peer to drop the message of a pending tagged send, unless it is receiving it.
   * The send then completes. It may be asked again, and may have no effect.
   */
  default void withdraw(long token) {}

  /**
   * Sends an untagged message, where there are no native active messages. Messages to one peer
   * match in order, and are at most as long as every untagged receive.
   */
  default int sendUntagged(long token, long peer, long address, long length, Registration memory) {
    throw new UnsupportedOperationException("untagged messages");
  }

  /**
   * Posts an untagged receive. Up to {@link #UNTAGGED_RECEIVES} are pending at once, and pending
   * tagged receives must not crowd them out. One may complete empty without a message, if the port
   * has used it for a part of another.
   */
  default int receiveUntagged(long token, long address, long length, Registration memory) {
    throw new UnsupportedOperationException("untagged messages");
  }

  /** How many untagged receives the engine keeps posted. */
  int UNTAGGED_RECEIVES = 32;

  /**
   * Sends a native active message that names its sender. The header is in registered memory, and
   * stays valid as the payload does. Messages of every id up to {@link #MAX_ACTIVE_ID} are reported
   * to the receiver's {@link Events}, wanted or not.
   *
   * @param rendezvous whether the receiver must get it as a rendezvous, or must get it inline
   */
  default int sendActive(
      long token,
      long peer,
      int id,
      long header,
      int headerLength,
      long address,
      long length,
      Registration memory,
      boolean rendezvous) {
    throw new UnsupportedOperationException("native active messages");
  }

  /** Makes sure that active messages with this id are reported from now on. */
  default void expectActive(int id) {}

  /** Fetches a rendezvous payload into memory of exactly its length. */
  default int receiveActive(long token, long data, long address, long length, Registration memory) {
    throw new UnsupportedOperationException("native active messages");
  }

  /** Drops a rendezvous payload; its sender completes. */
  default void declineActive(long data) {
    throw new UnsupportedOperationException("native active messages");
  }

  /** The key with which a peer of this port reaches the byte at {@code address}. */
  RemoteKey exportKey(Registration memory, long address);

  /**
   * Makes a peer's key usable.
   *
   * @throws io.jfabric.FabricException if the library refuses it
   */
  long importKey(long peer, byte[] key);

  /**
   * Where this process sees {@code length} bytes of an imported key's memory, or 0 unless all of
   * them are mapped here. They stay mapped until {@link #releaseKey} or {@link #close}, whatever
   * the peer does. The CPU's atomic instructions on them are atomic with {@link #atomic}.
   */
  default long localAddress(long key, long remote, long length) {
    return 0;
  }

  /** Called once for an imported key, when no operation uses it, or just before a disconnect. */
  void releaseKey(long key);

  /** Writes to a peer. After its completion and a later {@link #flush}, the target has the data. */
  int put(
      long token, long peer, long address, long length, Registration memory, long remote, long key);

  /** Reads from a peer. */
  int get(
      long token, long peer, long address, long length, Registration memory, long remote, long key);

  /**
   * An atomic operation on 4 or 8 bytes. At {@code scratch} stand three 8-byte fields, each with
   * its value in native byte order at its start: the operand (for compare-and-swap the new value),
   * the expected value, and room for the old value. A fetching operation stores the old value there
   * before it ends; for compare-and-swap the engine has put the new value there too.
   */
  int atomic(
      long token,
      long peer,
      AtomicKind kind,
      int width,
      boolean fetch,
      long scratch,
      Registration memory,
      long remote,
      long key);

  /** Whether and, or and xor are right. If not, the engine builds them from compare-and-swap. */
  default boolean hasBitwiseAtomics() {
    return true;
  }

  /** Ends when all puts and atomics that have completed are visible at the peer. */
  int flush(long token, long peer);

  /** Writes to the library's own stream. */
  default int sendStream(long token, long peer, long address, long length, Registration memory) {
    throw new UnsupportedOperationException("native streams");
  }

  /**
   * Reads from the library's own stream: at least one byte, or {@code all}. As an exception to the
   * rule for receives, the backend reports an immediate result as a completion of the next poll.
   */
  default int receiveStream(
      long token, long peer, long address, long length, Registration memory, boolean all) {
    throw new UnsupportedOperationException("native streams");
  }

  /** Starts the library's own listener, which {@link Events} knows by {@code number}. */
  default NativeListener listen(InetSocketAddress address, int number) {
    throw new UnsupportedOperationException("native listeners");
  }

  /** Connects to the library's own listener, without waiting; returns the peer's handle. */
  default long connect(InetSocketAddress address) {
    throw new UnsupportedOperationException("native listeners");
  }

  /** The native function behind a call, such as {@code fi_tsend}. */
  String nativeCall(Call call);

  /** The library's words for {@link Status#code}. */
  String errorText(int code);

  /** The library's own account of a pending operation; empty if it gives none. */
  String describeOperation(long token);

  /** The transports and devices that carry a peer's data. */
  String describePeer(long peer);

  /**
   * Ends everything, within a bounded time: peers, keys, probed messages and rendezvous handles
   * that are left, and pending operations, which get no completion. Afterwards the library touches
   * none of their memory.
   */
  void close();
}
