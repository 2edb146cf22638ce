package io.jfabric.spi;

/** A range of memory that the library knows. Thread-safe. */
public interface Registration {
  /** The first byte. */
  long address();

  /** The size in bytes. */
  long length();

  /** Why no put or get may use it, at either end, and what to do; empty if they may. */
  default String whyNoRma() {
    return "";
  }

  /** Whether it may be a part of a scatter or gather list. */
  default boolean allowsLists() {
    return true;
  }

  /** Called once, when no operation uses it. It may come before or after a port's close. */
  void close();
}
