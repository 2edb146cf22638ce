package io.jfabric.zerocopy.internal.engine;

import io.jfabric.Access;
import io.jfabric.internal.support.Envelope;
import io.jfabric.internal.text.Units;
import io.jfabric.messaging.internal.local.ProcessLocation;
import io.jfabric.zerocopy.RemoteDescriptor;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * What {@link io.jfabric.zerocopy.Descriptor#grant} tells the holder. Immutable.
 *
 * @param grantId the owner's name for this grant
 * @param holder a digest of the holder's address
 * @param owner the address of the owner's messenger
 */
@SuppressWarnings("ArrayRecordComponent") // Nothing compares them, and nobody changes the array.
public record RemoteDescriptorImpl(
    Access access,
    boolean registrable,
    long grantId,
    long holder,
    ProcessLocation location,
    RemoteHandle handle,
    byte[] owner)
    implements RemoteDescriptor {
  private static final Envelope ENVELOPE =
      new Envelope("JFZD", 1, "a descriptor", "Descriptor.grant");
  private static final int FIXED = 19 + ProcessLocation.BYTES + RemoteHandle.BYTES;
  private static final List<Access> RIGHTS = List.of(Access.READ, Access.WRITE, Access.READ_WRITE);

  static RemoteDescriptorImpl of(RemoteDescriptor descriptor) {
    return descriptor instanceof RemoteDescriptorImpl own ? own : parse(descriptor.toBytes());
  }

  /** See {@link RemoteDescriptor#parse}. */
  public static RemoteDescriptorImpl parse(byte[] bytes) {
    return ENVELOPE.open(bytes, RemoteDescriptorImpl::read);
  }

  @Override
  public byte[] toBytes() {
    return ENVELOPE.seal(FIXED + owner.length, this::write);
  }

  @Override
  public long length() {
    return handle.length();
  }

  @Override
  public String toString() {
    return "RemoteDescriptor[" + Units.size(length()) + ", " + access + "]";
  }

  private static RemoteDescriptorImpl read(ByteBuffer in) {
    int right = in.get();
    int registrable = in.getShort();
    Envelope.require(right >= 0 && right < RIGHTS.size() && (registrable & ~1) == 0);
    return new RemoteDescriptorImpl(
        RIGHTS.get(right),
        registrable == 1,
        in.getLong(),
        in.getLong(),
        ProcessLocation.read(in),
        RemoteHandle.read(in),
        rest(in));
  }

  private static byte[] rest(ByteBuffer in) {
    byte[] bytes = new byte[in.remaining()];
    in.get(bytes);
    return bytes;
  }

  private void write(ByteBuffer out) {
    out.put((byte) RIGHTS.indexOf(access)).putShort((short) (registrable ? 1 : 0));
    location.write(out.putLong(grantId).putLong(holder));
    handle.write(out);
    out.put(owner);
  }
}
