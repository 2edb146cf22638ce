package io.jfabric.internal.format;

import io.jfabric.Access;
import io.jfabric.internal.support.Envelope;
import java.nio.ByteBuffer;

/**
 * The content of {@link io.jfabric.Grant#toBytes}. Nobody changes its array.
 *
 * @param link the number by which the holder knows the connection
 * @param id the grant's number on that connection
 * @param access what the holder may do
 * @param onGpu whether the memory is a GPU's
 * @param skew how far the first byte is from a multiple of 8; a remote address may be an offset
 * @param address the remote address of the first byte
 * @param length the size in bytes
 * @param key the library's key
 */
@SuppressWarnings("ArrayRecordComponent")
public record GrantTicket(
    long link,
    long id,
    Access access,
    boolean onGpu,
    int skew,
    long address,
    long length,
    byte[] key) {
  private static final Envelope ENVELOPE = new Envelope("JFG", 2, "a grant", "Grant.toBytes()");
  private static final int ON_GPU = 0x80;

  /**
   * Reads the serialized form.
   *
   * @throws IllegalArgumentException if it is damaged
   */
  public static GrantTicket parse(byte[] bytes) {
    return ENVELOPE.open(bytes, GrantTicket::read);
  }

  /** The serialized form. */
  public byte[] toBytes() {
    int rights =
        (onGpu ? ON_GPU : 0)
            | switch (access) {
              case READ -> 1;
              case WRITE -> 2;
              case READ_WRITE -> 3;
            };
    Fields body = new Fields().number(link, 8).number(id, 8).number(rights, 1).number(skew, 1);
    return ENVELOPE.seal(body.number(address, 8).number(length, 8).counted(key).toBytes());
  }

  private static GrantTicket read(ByteBuffer in) {
    long link = in.getLong();
    long id = in.getLong();
    int rights = in.get() & 0xff;
    GrantTicket ticket =
        new GrantTicket(
            link,
            id,
            accessOf(rights & ~ON_GPU),
            rights >= ON_GPU,
            in.get(),
            in.getLong(),
            in.getLong(),
            Fields.readCounted(in));
    Envelope.require(
        ticket.id >= 0 && (ticket.skew & ~7) == 0 && ticket.length >= 0 && ticket.key.length > 0);
    return ticket;
  }

  private static Access accessOf(int rights) {
    return switch (rights) {
      case 1 -> Access.READ;
      case 2 -> Access.WRITE;
      case 3 -> Access.READ_WRITE;
      default -> throw new IllegalArgumentException("rights " + rights);
    };
  }
}
