package io.jfabric.zerocopy;

import io.jfabric.AccessDeniedException;
import io.jfabric.BackPressureException;
import io.jfabric.Slice;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.Peer;
import io.jfabric.zerocopy.internal.engine.Engine;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Descriptors and {@link Parcel}s on one messenger, whose polls drive them and run their callbacks.
 * Both sides of a transfer need one.
 *
 * <p>Only the thread that owns the messenger may call it and the objects that it makes. It borrows
 * the application's memory until the callback that says otherwise.
 */
public interface ZeroCopy extends AutoCloseable {
  /** The messenger's one instance, which the first call makes. */
  static ZeroCopy of(Messenger messenger) {
    return Engine.of(messenger);
  }

  /**
   * Starts a descriptor of the bytes between a direct buffer's position and limit. By default they
   * are registered {@link Registration#ON_FIRST_USE}.
   */
  Descriptor.Builder descriptor(ByteBuffer direct);

  /** Starts a descriptor of memory that is registered already: {@link Registration#POOLED}. */
  Descriptor.Builder descriptor(Slice memory);

  /**
   * Fills the start of a destination from a source. Both descriptors' callbacks follow.
   *
   * @throws IllegalArgumentException if the destination is too small or read-only, or either side
   *     is {@link Registration#NEVER} registered; nothing has moved, and no callback follows
   * @throws AccessDeniedException if the grant does not allow the direction
   * @throws BackPressureException if too much is pending towards the source's owner
   */
  Transfer get(Descriptor destination, RemoteDescriptor source);

  /** Writes a source to the start of a destination. It refuses what {@link #get} does. */
  Transfer put(Descriptor source, RemoteDescriptor destination);

  /**
   * Sends a copy of a body, and attachments that the receiver fetches from where they are; small
   * ones may be copied together first. The transfer is done, and they may be reused, when the
   * receiver has them all. It fails with an {@link AccessDeniedException} if the receiver has no
   * handler for the type, or refuses.
   */
  Transfer send(Peer to, int type, byte[] body, List<? extends Slice> attachments);

  /** Sets or removes the handler for parcels of a type. They land in the messenger's pool. */
  void onParcel(int type, @Nullable Consumer<? super Parcel> handler);

  /** Sets the handler for parcels of a type, and what is first asked where each should land. */
  void onParcel(int type, Consumer<? super Parcel.Offer> placer, Consumer<? super Parcel> handler);

  /** How many transfers, parcels and callbacks are under way on this side. */
  int pending();

  /**
   * Closes the descriptors, and cancels the transfers; their callbacks run in later polls. The
   * messenger stays open. Idempotent.
   */
  @Override
  void close();
}
