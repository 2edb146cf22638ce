package io.jfabric.spi;

/** The submitting methods of a {@link Port}, so that an error can name the native call. */
public enum Call {
  SEND_TAGGED,
  SEND_MATCHED,
  RECEIVE_TAGGED,
  RECEIVE_PROBED,
  SEND_UNTAGGED,
  RECEIVE_UNTAGGED,
  SEND_ACTIVE,
  RECEIVE_ACTIVE,
  PUT,
  GET,
  ATOMIC,
  FLUSH,
  SEND_STREAM,
  RECEIVE_STREAM,
  /** Not a submit: the connection itself failed. */
  CONNECTION
}
