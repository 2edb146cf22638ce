package io.jfabric.internal.connection;

import org.jspecify.annotations.Nullable;

/** An active message as a transport found it. It is reused, and its addresses last for one poll. */
public final class IncomingMessage {
  public @Nullable Connection sender;
  public int id;
  public long header;
  public int headerLength;

  /** Where an inline payload is; for a rendezvous, the transport's handle. */
  public long data;

  public long length;

  /** Whether the payload waits at the sender, and has been neither fetched nor declined. */
  public boolean rendezvous;

  /** Where the ring's fetch finds the payload. */
  public long remote;

  /** What {@link Link#parse} has read; the type is {@link Link#NO_FRAME} for any other message. */
  int frameType;

  public long frameLink;
  public long frameValue;

  private byte[] key = new byte[0];

  public boolean isFrame() {
    return frameType != Link.NO_FRAME;
  }

  public byte[] key() {
    return key;
  }

  public byte[] keyOfLength(int bytes) {
    if (key.length != bytes) {
      key = new byte[bytes];
    }
    return key;
  }

  /** Takes over another arrival, with its duty to fetch or decline. */
  public void takeOver(IncomingMessage other) {
    if (sender != other.sender) {
      sender = other.sender;
    }
    id = other.id;
    header = other.header;
    headerLength = other.headerLength;
    data = other.data;
    length = other.length;
    rendezvous = other.rendezvous;
    if (rendezvous) {
      remote = other.remote;
      System.arraycopy(other.key, 0, keyOfLength(other.key.length), 0, other.key.length);
      other.rendezvous = false;
    }
  }
}
