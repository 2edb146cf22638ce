package io.jfabric.internal.format;

import io.jfabric.internal.support.Envelope;

/**
 * The content of {@link io.jfabric.Worker#address}. Nobody changes its array.
 *
 * @param workerId a random number that tells workers apart
 * @param dialect what a peer must speak
 * @param nativeAddress the library's own form
 */
@SuppressWarnings("ArrayRecordComponent")
public record WorkerAddress(long workerId, Dialect dialect, byte[] nativeAddress) {
  private static final Envelope ENVELOPE =
      new Envelope("JFA", 2, "a worker's address", "Worker.address()");

  /**
   * Reads the serialized form.
   *
   * @throws IllegalArgumentException if it is damaged
   */
  public static WorkerAddress parse(byte[] bytes) {
    return ENVELOPE.open(
        bytes, in -> new WorkerAddress(in.getLong(), Dialect.read(in), Fields.readCounted(in)));
  }

  /** The serialized form. */
  public byte[] toBytes() {
    Fields body = dialect.write(new Fields().number(workerId, 8)).counted(nativeAddress);
    return ENVELOPE.seal(body.toBytes());
  }
}
