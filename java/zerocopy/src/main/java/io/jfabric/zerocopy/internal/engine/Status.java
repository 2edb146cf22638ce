package io.jfabric.zerocopy.internal.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.jfabric.AccessDeniedException;
import io.jfabric.FabricException;
import io.jfabric.messaging.Peer;
import io.jfabric.zerocopy.Route;
import io.jfabric.zerocopy.ZeroCopyOptions;
import java.nio.ByteBuffer;

/**
 * How a transfer completed, as the side that moved the bytes tells the other. The order is the
 * wire's.
 */
enum Status {
  NONE,
  COPIED,
  ATTACHED,
  MOVED,
  FAILED,
  REVOKED,
  NO_HANDLER,
  REFUSED,
  TOO_LARGE;

  static final int BYTES = Short.BYTES;

  static Status of(int code) {
    return code >= 0 && code < values().length ? values()[code] : FAILED;
  }

  static Status of(Route route) {
    return switch (route) {
      case COPY -> COPIED;
      case CROSS_MEMORY -> ATTACHED;
      case RAILS -> MOVED;
    };
  }

  @SuppressWarnings("EnumOrdinal") // A golden test pins the order.
  short code() {
    return (short) ordinal();
  }

  byte[] toBytes() {
    return ByteBuffer.allocate(BYTES).order(LITTLE_ENDIAN).putShort(code()).array();
  }

  Outcome outcome(Peer from) {
    return switch (this) {
      case COPIED -> Outcome.done(Route.COPY);
      case ATTACHED -> Outcome.done(Route.CROSS_MEMORY);
      case MOVED -> Outcome.done(Route.RAILS);
      case NONE, FAILED ->
          Outcome.failed(new FabricException("The transfer failed at " + from + "."));
      case REVOKED -> denied(from, "has taken the grant back, or it is used up. Get a new one.");
      case NO_HANDLER -> denied(from, "has no handler for parcels of this type.");
      case REFUSED -> denied(from, "refused the parcel.");
      case TOO_LARGE ->
          denied(from, "has no room for the parcel (" + ZeroCopyOptions.PARCEL_MEMORY + ").");
    };
  }

  private static Outcome denied(Peer by, String why) {
    return Outcome.failed(new AccessDeniedException("The " + by + " " + why));
  }
}
