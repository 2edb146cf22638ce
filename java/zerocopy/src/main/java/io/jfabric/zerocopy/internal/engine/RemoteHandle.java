package io.jfabric.zerocopy.internal.engine;

import io.jfabric.messaging.internal.local.RemoteAddress;
import java.nio.ByteBuffer;

/**
 * The two ways to lent memory: a messenger's window, and an address for parties on the same host.
 *
 * @param key the window's, and 0 if the memory is not lent
 */
record RemoteHandle(long length, long key, RemoteAddress remoteAddress) {
  static final int BYTES = 16 + RemoteAddress.BYTES;

  static RemoteHandle closed(long length) {
    return new RemoteHandle(length, 0, RemoteAddress.NONE);
  }

  static RemoteHandle read(ByteBuffer in) {
    RemoteHandle handle = new RemoteHandle(in.getLong(), in.getLong(), RemoteAddress.read(in));
    if (handle.length < 0) {
      throw new IllegalArgumentException("It has a negative length.");
    }
    return handle;
  }

  void write(ByteBuffer out) {
    remoteAddress.write(out.putLong(length).putLong(key));
  }

  RemoteHandle withoutRemoteAddress() {
    return new RemoteHandle(length, key, RemoteAddress.NONE);
  }

  boolean isOpen() {
    return key != 0;
  }
}
