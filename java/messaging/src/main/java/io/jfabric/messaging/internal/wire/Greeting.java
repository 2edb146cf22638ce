package io.jfabric.messaging.internal.wire;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * The first active message in each direction of a new connection. Immutable.
 *
 * @param step {@link #HELLO} from the side that dialled, and another value in answer
 * @param rail the index of the sender's rail in its address
 * @param connection the number that frames to the sender must carry
 * @param session counts the sender's peers, so that a new start is never taken for a reconnection
 * @param yourId whom the sender means to reach
 * @param yourSession the receiver's session as the sender knows it, or 0
 */
public record Greeting(
    int step,
    int rail,
    int connection,
    long session,
    long yourId,
    long yourSession,
    MessengerAddress address) {
  public static final int HELLO = 0;
  public static final int WELCOME = 1;

  /** The receiver is not the one that was meant, or has ended that session. */
  public static final int GONE = 2;

  /** Both sides dialled these two rails at once, and the other connection stays. */
  public static final int CROSSED = 3;

  /** The receiver takes no new peer until it has received what ended ones left. */
  public static final int FULL = 4;

  private static final int HEADER = 32;

  /** The versioned form. */
  public byte[] toBytes() {
    byte[] tail = address.toBytes();
    return ByteBuffer.allocate(HEADER + tail.length)
        .order(ByteOrder.LITTLE_ENDIAN)
        .put((byte) Wire.VERSION)
        .put((byte) step)
        .putShort((short) rail)
        .putInt(connection)
        .putLong(session)
        .putLong(yourId)
        .putLong(yourSession)
        .put(tail)
        .array();
  }

  /**
   * Reads {@link #toBytes}.
   *
   * @throws IllegalArgumentException if the bytes are anything else
   */
  public static Greeting parse(byte[] bytes) {
    if (bytes.length < HEADER || bytes[0] != Wire.VERSION) {
      throw new IllegalArgumentException("It is no greeting of version " + Wire.VERSION + ".");
    }
    ByteBuffer in = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    MessengerAddress address =
        MessengerAddress.parse(Arrays.copyOfRange(bytes, HEADER, bytes.length));
    int step = in.get(1) & 0xff;
    int rail = in.getShort(2) & 0xffff;
    if (step > FULL || rail >= address.rails().size()) {
      throw new IllegalArgumentException("The greeting is damaged.");
    }
    return new Greeting(
        step, rail, in.getInt(4), in.getLong(8), in.getLong(16), in.getLong(24), address);
  }
}
