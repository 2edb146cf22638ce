package io.jfabric.spi;

/**
 * What a library holds for tagged messages that no receive has matched. Immutable.
 *
 * @param overhead the bytes for each message, beside its payload
 * @param included the largest payload that fits in those bytes
 * @param eagerLimit the largest payload that is held; a larger one waits at its sender
 * @param capacity the most bytes, counted so, that the library holds without stalling
 */
public record Buffering(long overhead, long included, long eagerLimit, long capacity) {
  /** For a library that holds every payload beside its overhead. */
  public Buffering(long overhead, long eagerLimit, long capacity) {
    this(overhead, 0, eagerLimit, capacity);
  }

  /** The bytes that are held for one message. */
  public long cost(long length) {
    return length > included && length <= eagerLimit ? overhead + length : overhead;
  }
}
