package io.jfabric.zerocopy;

import io.jfabric.Access;
import io.jfabric.FabricException;
import io.jfabric.messaging.Peer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A buffer, its owner and a callback. It borrows the buffer until it is closed and its transfers
 * have ended. Only the thread that owns the messenger may call it.
 */
public interface Descriptor extends AutoCloseable {
  /** The size in bytes. */
  long length();

  /** Whether it holds a registration now. */
  boolean isRegistered();

  /**
   * Grants the buffer to a peer, in the form that {@link RemoteDescriptor#parse} reads. Anyone else
   * who gets these bytes may use them too, but then this side moves the data.
   *
   * <p>With {@link Deregistration#AFTER_TRANSFER} the bytes are good for one transfer, and the
   * callback runs exactly once for them: after that transfer, when the holder is lost or closed, or
   * when the descriptor is deregistered. With {@link Deregistration#BY_OWNER} they are good until
   * one of the last two, and it runs after each transfer.
   *
   * @param access {@link Access#READ} for a source, {@link Access#WRITE} for a destination
   */
  byte[] grant(Peer holder, Access access);

  /**
   * Takes all grants back, and releases the registration once no transfer uses it. A later use
   * registers again.
   */
  void deregister();

  /** Deregisters for good. Idempotent. */
  @Override
  void close();

  /** Collects a descriptor's settings. Only the thread that owns the messenger may call it. */
  interface Builder {
    /** Sets when the buffer is registered. */
    Builder registration(Registration mode);

    /** Sets when the registration ends; by default {@link Deregistration#AFTER_TRANSFER}. */
    Builder deregistration(Deregistration mode);

    /** Sets what the callback finds in {@link Transfer#reference}. */
    Builder reference(@Nullable Object reference);

    /**
     * Sets what runs, from a poll on this side, when a transfer has completed: a source may then be
     * reused, and a destination holds the data, unless there is a {@link Transfer#failure}.
     */
    Builder onTransfer(Consumer<? super Transfer> callback);

    /**
     * Makes the descriptor.
     *
     * @throws FabricException if it is to be registered at creation, and cannot be
     */
    Descriptor create();
  }
}
