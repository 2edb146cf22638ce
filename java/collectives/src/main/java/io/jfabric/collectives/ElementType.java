package io.jfabric.collectives;

/** What the bytes of a {@link Layout} are in a reduction. All are little-endian. Immutable. */
public enum ElementType {
  /** Signed integers of 4 bytes. */
  INT(Integer.BYTES),
  /** Signed integers of 8 bytes. */
  LONG(Long.BYTES),
  /** IEEE 754 numbers of 4 bytes. */
  FLOAT(Float.BYTES),
  /** IEEE 754 numbers of 8 bytes. */
  DOUBLE(Double.BYTES);

  private final int bytes;

  ElementType(int bytes) {
    this.bytes = bytes;
  }

  /** The size of one element. */
  public int bytes() {
    return bytes;
  }
}
