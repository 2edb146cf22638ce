package io.jfabric.testkit.internal;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.zip.CRC32C;

/**
 * The checked ranges that one operation reads or writes. A range whose registration was closed too
 * early may be unmapped, so it is left alone: that breach is recorded, and must not crash the test.
 */
record Memory(List<Part> parts) {
  static final Memory NONE = new Memory(List.of());

  /** One range inside its registration. */
  record Part(MemoryRegistration registration, long address, long length) {
    boolean isTouchable() {
      return length > 0 && !registration.closed;
    }

    ByteBuffer window(int bytes) {
      return registration.gpu != null
          ? registration.gpu.window(address, bytes)
          : registration.domain.host().window(address, bytes);
    }
  }

  long length() {
    long sum = 0;
    for (Part part : parts) {
      sum += part.length;
    }
    return sum;
  }

  void addUsers(int users) {
    for (Part part : parts) {
      part.registration.users += users;
    }
  }

  byte[] read() {
    byte[] bytes = new byte[(int) length()];
    int at = 0;
    for (Part part : parts) {
      if (part.isTouchable()) {
        part.window((int) part.length).get(0, bytes, at, (int) part.length);
      }
      at += (int) part.length;
    }
    return bytes;
  }

  /** Writes as much as fits. */
  void write(byte[] bytes) {
    int at = 0;
    for (Part part : parts) {
      int share = (int) Math.min(part.length, bytes.length - at);
      if (share > 0 && part.isTouchable()) {
        part.window(share).put(0, bytes, at, share);
      }
      at += share;
    }
  }

  long checksum() {
    CRC32C checksum = new CRC32C();
    for (Part part : parts) {
      if (part.isTouchable()) {
        checksum.update(part.window((int) part.length));
      }
    }
    return checksum.getValue();
  }
}
