package io.jfabric;

/**
 * One peer's right to use a slice. It keeps the slice's memory from being reused until it is
 * revoked. Only the thread that owns the endpoint's worker may call it, except {@link #toBytes}.
 */
public interface Grant {
  /** The versioned, checksummed form that the holder passes to {@link Endpoint#remoteRegion}. */
  byte[] toBytes();

  /**
   * Takes the right back. The request is done when the holder's worker has finished its operations
   * on the slice and will start no more. If the holder is lost first, the request fails, and the
   * memory comes back once no late access can reach it. Calling it again gives the same request.
   */
  Request revoke();
}
