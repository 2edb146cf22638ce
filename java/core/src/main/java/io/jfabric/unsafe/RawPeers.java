package io.jfabric.unsafe;

import io.jfabric.Access;
import io.jfabric.Endpoint;
import io.jfabric.RemoteRegion;
import io.jfabric.Slice;
import io.jfabric.Worker;
import io.jfabric.internal.worker.RawAccess;

/**
 * Addresses and keys in the library's own form, for C and JUCX peers. UCX aborts the process on a
 * malformed one. Only the thread that owns the worker may call it. Arrays are copied.
 */
public final class RawPeers {
  private RawPeers() {}

  /** What {@code fi_getname} or {@code ucp_worker_get_address} gives. */
  public static byte[] addressOf(Worker worker) {
    return RawAccess.addressOf(worker);
  }

  /**
   * Connects to such an address. The endpoint speaks the library's protocol alone: no key,
   * heartbeat, grants or {@link Endpoint#stream}, and active messages only on UCX.
   */
  public static Endpoint connect(Worker worker, byte[] nativeAddress) {
    return RawAccess.connect(worker, nativeAddress);
  }

  /**
   * Opens a peer's memory.
   *
   * @param address what the library takes as remote address for the first byte
   * @param key what {@code ucp_rkey_pack} gives, or {@code fi_mr_key} as 8 little-endian bytes
   */
  public static RemoteRegion remoteRegion(
      Endpoint peer, long address, long length, byte[] key, Access access) {
    return RawAccess.remoteRegion(peer, address, length, key, access);
  }

  /** Gives out the key to a slice, for peers of one worker. */
  public static Exposure expose(Worker worker, Slice slice) {
    return RawAccess.expose(worker, slice);
  }

  /**
   * A key that was given out. It keeps the slice's memory from being reused until it or its worker
   * is closed. Only the thread that owns the worker may call it.
   */
  public interface Exposure extends AutoCloseable {
    /** What the peer passes as remote address for the slice's first byte. */
    long address();

    /** The key, as {@link RawPeers#remoteRegion} takes it. It may cover more than the slice. */
    byte[] key();

    /** Declares that no peer uses the key any more. Idempotent. */
    @Override
    void close();
  }
}
