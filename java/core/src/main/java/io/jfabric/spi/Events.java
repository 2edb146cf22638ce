package io.jfabric.spi;

/**
 * Receives what {@link Port#poll} found. The engine may call any method of the port but {@code
 * poll} and {@code close} from these. They do not throw.
 */
public interface Events {
  /** Stands for a sender that the library did not name. */
  long NO_PEER = -1;

  /** Stands for a sender that was disconnected after the library had taken its message in. */
  long ENDED_PEER = -2;

  /**
   * An operation whose submit returned {@link Status#PENDING} has ended, and the library no longer
   * uses its memory.
   *
   * @param status {@link Status#DONE} or an error
   * @param length the bytes received; for a truncated message its whole size, or 0 if unknown
   * @param tag the sender's tag, for a tagged receive
   */
  void completed(long token, int status, long length, long tag);

  /** The library gave up on a peer. Its handle stays valid until it is disconnected. */
  void peerFailed(long peer, int status);

  /**
   * A native active message arrived. Header and data stay readable until this poll returns.
   *
   * @param peer the handle that {@link Port#connect} gave or will give, {@link #NO_PEER} or {@link
   *     #ENDED_PEER}
   * @param data where the payload is; for a rendezvous, the handle that the engine passes once to
   *     {@link Port#receiveActive} or {@link Port#declineActive}, now or later
   */
  void activeMessage(
      long peer, int id, long header, int headerLength, long data, long length, boolean rendezvous);

  /**
   * A client reached a native listener. The engine passes {@code request} once to {@link
   * NativeListener#accept} or {@link NativeListener#reject}, in this call.
   *
   * @param listener the number given to {@link Port#listen}
   */
  void connectionRequested(int listener, long request);
}
