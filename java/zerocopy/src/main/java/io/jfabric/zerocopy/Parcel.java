package io.jfabric.zerocopy;

import io.jfabric.FabricException;
import io.jfabric.Slice;
import io.jfabric.messaging.Peer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A message with attachments, as its handler sees it when all have arrived. Parcels may overtake
 * each other. Buffers from the pool are released when the handler returns, unless it calls {@link
 * #keep}. Only the thread that owns the messenger may call it.
 */
public interface Parcel extends AutoCloseable {
  /** The peer that sent it. */
  Peer sender();

  /** The bytes that were sent with the attachments. */
  byte[] body();

  /**
   * The attachments, in order, each as long as it was sent.
   *
   * @throws FabricException the {@link #failure}
   */
  List<Slice> attachments();

  /**
   * Why the attachments did not arrive; null if they did. Only a parcel that was {@link
   * Offer#accept accepted} comes to its handler so, which frees the buffers that were chosen.
   */
  @Nullable FabricException failure();

  /** Keeps the pool's buffers until {@link #close}, and returns this parcel. */
  Parcel keep();

  /** Releases the pool's buffers. Idempotent. */
  @Override
  void close();

  /**
   * A parcel whose attachments wait at their sender. It is answered once, at any time, by the
   * thread that owns the messenger. It holds no memory.
   */
  interface Offer {
    /** The peer that sent it. */
    Peer sender();

    /** The bytes that were sent with the attachments. */
    byte[] body();

    /** The attachments' sizes. */
    long[] lengths();

    /**
     * Fetches each attachment into the start of a buffer, which is borrowed until the handler runs.
     *
     * @throws IllegalArgumentException if their number is wrong, or one is too small, read-only or
     *     not host memory; the offer stays open
     */
    void accept(List<? extends Slice> buffers);

    /** Fails the sender's transfer. The handler does not run. */
    void reject();
  }
}
