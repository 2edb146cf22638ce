package io.jfabric.zerocopy;

import io.jfabric.Access;
import io.jfabric.zerocopy.internal.engine.RemoteDescriptorImpl;

/** Another side's {@link Descriptor}, whose owner keeps the memory. Immutable. */
public interface RemoteDescriptor {
  /**
   * Reads what {@link Descriptor#grant} gave.
   *
   * @throws IllegalArgumentException if the bytes are damaged, or of another version
   */
  static RemoteDescriptor parse(byte[] bytes) {
    return RemoteDescriptorImpl.parse(bytes);
  }

  /** The size in bytes. */
  long length();

  /** What the owner allows. */
  Access access();

  /** The bytes again, to pass on. */
  byte[] toBytes();
}
