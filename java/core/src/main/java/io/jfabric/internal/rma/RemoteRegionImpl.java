package io.jfabric.internal.rma;

import io.jfabric.Access;
import io.jfabric.AccessDeniedException;
import io.jfabric.RemoteRegion;
import io.jfabric.internal.connection.Connection;
import io.jfabric.internal.format.GrantTicket;
import io.jfabric.internal.poll.ThreadGuard;
import io.jfabric.spi.Host;
import io.jfabric.spi.Port;
import org.jspecify.annotations.Nullable;

/** A peer's memory, and the imported key, which lives as long as an operation may need it. */
final class RemoteRegionImpl implements RemoteRegion {
  final Connection connection;
  final long grantId;
  final long address;
  long key;
  boolean closed;

  /** Null unless all of it is mapped here, for as long as the key lives. */
  @Nullable MappedMemory mapped;

  private final Port port;
  private final ThreadGuard guard;
  private final RemoteRegions home;
  private final long length;
  private final Access access;
  private final int skew;
  private final boolean onGpu;
  private boolean hasKey;
  private boolean revoked;
  private int operations;

  RemoteRegionImpl(
      Host host,
      Port port,
      ThreadGuard guard,
      RemoteRegions home,
      Connection connection,
      GrantTicket ticket) {
    this.port = port;
    this.guard = guard;
    this.home = home;
    this.connection = connection;
    grantId = ticket.id();
    address = ticket.address();
    length = ticket.length();
    access = ticket.access();
    skew = ticket.skew();
    onGpu = ticket.onGpu();
    // Towards a lost peer operations fail through their requests, and need no key.
    if (!connection.isDown()) {
      key = port.importKey(connection.handle, ticket.key());
      hasKey = true;
      long local = length <= Integer.MAX_VALUE ? port.localAddress(key, address, length) : 0;
      if (local != 0 && local % Long.BYTES == skew) {
        mapped = new MappedMemory(host, local, (int) length);
      }
    }
  }

  void check(long offset, long bytes, Access needed) {
    if (closed) {
      throw new IllegalStateException("The remote region is closed. Open the grant again.");
    }
    checkNotRevoked();
    if (access != Access.READ_WRITE && access != needed) {
      throw new AccessDeniedException(
          "The grant allows %s, and this operation needs %s. Ask the peer for that."
              .formatted(access, needed));
    }
    if (offset < 0 || offset > length - bytes) {
      throw new IndexOutOfBoundsException(
          "%s bytes at offset %s are out of bounds for a remote region of %s bytes."
              .formatted(bytes, offset, length));
    }
  }

  void checkNotRevoked() {
    if (revoked) {
      throw revocation(connection);
    }
  }

  static AccessDeniedException revocation(Connection granter) {
    return new AccessDeniedException(
        "The peer " + granter.name + " has revoked this grant. Ask it for a new one.");
  }

  /** Whether jfabric at the peer can copy its bytes. */
  boolean isPackable() {
    return grantId != RemoteRegions.NO_GRANT && !onGpu;
  }

  void checkAtomic(long offset, int width) {
    if (onGpu) {
      // Where no NIC does it, the target's library would use its CPU.
      throw new UnsupportedOperationException(
          "An atomic operation cannot reach a GPU's memory. Keep the counter in host memory.");
    }
    if (((skew + offset) & (width - 1)) != 0) {
      throw new IllegalArgumentException(
          "An atomic operation needs %s aligned bytes, and offset %s of this remote region is %s past such a place."
              .formatted(width, offset, (skew + offset) % width));
    }
  }

  void operationBegan() {
    operations++;
  }

  void operationEnded() {
    operations--;
    assert operations >= 0;
    releaseKeyIfIdle();
  }

  void revoke() {
    revoked = true;
    releaseKeyIfIdle();
  }

  void releaseKey() {
    if (hasKey) {
      hasKey = false;
      mapped = null;
      port.releaseKey(key);
    }
  }

  @Override
  public long length() {
    return length;
  }

  @Override
  public Access access() {
    return access;
  }

  @Override
  public boolean isRevoked() {
    guard.checkThread();
    return revoked;
  }

  @Override
  public void close() {
    guard.runUnlessGone(
        () -> {
          closed = true;
          releaseKeyIfIdle();
        });
  }

  @Override
  public String toString() {
    return "RemoteRegion[" + length + " bytes, " + access + ", peer " + connection.name + "]";
  }

  private void releaseKeyIfIdle() {
    if (operations == 0 && (closed || revoked)) {
      releaseKey();
      home.forget(this);
    }
  }
}
