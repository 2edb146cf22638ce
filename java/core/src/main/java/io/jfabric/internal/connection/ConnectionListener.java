package io.jfabric.internal.connection;

import io.jfabric.FabricException;

/** How a kind of operation learns of a connection's end. No listener relies on another's turn. */
public interface ConnectionListener {
  /** The application will call the endpoint no more. It may be down already. */
  default void closedLocally() {}

  /** A graceful close has begun. */
  default void closing() {}

  /** Whether a graceful close must wait for this listener. */
  default boolean delaysClose() {
    return false;
  }

  /**
   * The connection is down for the application, whose operations are interrupted next.
   *
   * @param orderly whether both sides are done with each other's memory
   */
  default void down(FabricException cause, boolean orderly) {}

  /** All operations have been interrupted, and the library may still have some. */
  default void closed(FabricException cause, boolean orderly) {}

  /** The library's handle goes before the next poll, so keys can go even if they are in use. */
  default void disconnecting() {}
}
