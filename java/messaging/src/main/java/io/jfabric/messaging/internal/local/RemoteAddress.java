package io.jfabric.messaging.internal.local;

import java.nio.ByteBuffer;

/**
 * Where lent memory is in its process. Immutable.
 *
 * @param cell the address of 8 bytes that hold the token for as long as the loan lasts
 * @param token random, and 0 if there is no loan
 */
public record RemoteAddress(long address, long cell, long token) {
  /** The size of the stored form. */
  public static final int BYTES = 24;

  /** Of memory that is not lent. */
  public static final RemoteAddress NONE = new RemoteAddress(0, 0, 0);

  /** Reads the stored form. */
  public static RemoteAddress read(ByteBuffer in) {
    return new RemoteAddress(in.getLong(), in.getLong(), in.getLong());
  }

  /** Writes the stored form. */
  public void write(ByteBuffer out) {
    out.putLong(address).putLong(cell).putLong(token);
  }
}
