package io.jfabric.messaging;

import io.jfabric.FabricException;

/** The peer's handler has answered with an error. Thread-safe. */
public final class CallFailedException extends FabricException {
  private static final long serialVersionUID = 1L;

  private final String text;

  /** With a message that is safe to print, and the handler's own text. */
  public CallFailedException(String message, String text) {
    super(message);
    this.text = text;
  }

  /**
   * What the handler gave to {@link Message#fail}. It is the peer's, and may hold any character.
   */
  public String text() {
    return text;
  }
}
