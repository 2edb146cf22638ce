package io.jfabric.zerocopy;

import io.jfabric.Option;

/** The settings of {@link ZeroCopy}, which are set as every {@link Option} is. Immutable. */
public final class ZeroCopyOptions {
  /** Whether {@link Route#COPY} is used. */
  public static final Option<Boolean> COPY =
      Option.flag(
          "zerocopy.copy",
          "true",
          "Whether a transfer within one process is done as a plain memory copy.");

  /** Whether {@link Route#CROSS_MEMORY} is used. */
  public static final Option<Boolean> CROSS_MEMORY =
      Option.flag(
          "zerocopy.cross-memory",
          "true",
          "Whether a transfer between two processes on one host tries to copy directly,"
              + " with Linux's cross-memory attach.");

  /** The bound on pooled memory for parcels. */
  public static final Option<Long> PARCEL_MEMORY =
      Option.size(
          "zerocopy.parcel-memory",
          0,
          Long.MAX_VALUE,
          "1G",
          "How much pooled memory arriving parcels may use. Beyond that, parcels wait, and"
              + " a single larger parcel fails. The same amount again may be used to pack small"
              + " attachments.");

  private ZeroCopyOptions() {}
}
