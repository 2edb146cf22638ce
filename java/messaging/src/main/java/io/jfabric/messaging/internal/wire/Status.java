package io.jfabric.messaging.internal.wire;

import io.jfabric.AccessDeniedException;
import io.jfabric.FabricException;
import org.jspecify.annotations.Nullable;

/** How a message completed at its receiver, as a {@link Kind#DONE} record says. Immutable. */
public enum Status {
  OK(""),
  NO_WINDOW("has no window with that key; it may have been revoked"),
  OUT_OF_BOUNDS("has a window that ends before the operation does"),
  FORBIDDEN("has a window that does not allow that access"),
  NO_HANDLER(
      "has no handler for that type. Set one there with Messenger.onMessage or Service.onCall"),
  HANDLER_FAILED("has a handler that threw; its log says what"),
  NO_MEMORY("has no room for the message. Raise its messenger.handler-limit, or use a tag"),
  MEMORY_GONE("cannot use the memory for it, which was closed or could not be registered"),
  NO_ZERO_COPY("takes no zero-copy transfers yet. Call ZeroCopy.of on its messenger first"),
  TOO_MANY_RANGES("still serves too many ranges of lists. Let some complete first"),
  FAILED("has answered with an error");

  private static final Status[] ALL = values();

  private final String words;

  Status(String words) {

    this.words = words;
  }

  /** Reads a record's type field. */
  public static Status of(int code) {
    if (code >= ALL.length) {
      throw new MalformedException("an unknown status " + code);
    }
    return ALL[code];
  }

  /** The value in a record's type field. */
  @SuppressWarnings("EnumOrdinal") // The order is the wire's.
  public int code() {
    return ordinal();
  }

  /** What the sender's operation fails with. */
  public @Nullable FabricException failure(String operation, String peer) {
    String message = "The " + operation + " was refused: " + peer + " " + words + ".";
    return switch (this) {
      case OK -> null;
      case NO_WINDOW, OUT_OF_BOUNDS, FORBIDDEN -> new AccessDeniedException(message);
      default -> new FabricException(message);
    };
  }
}
