package io.jfabric.zerocopy;

import io.jfabric.Option;

/** The settings of {@link ZeroCopy}, which are set as every {@link Option} is. Immutable. */
public final class ZeroCopyOptions {
  /** Whether {@link Route#COPY} is used. */
  public static final Option<Boolean> COPY =
      Option.flag(
          "zerocopy.copy", "true", "Whether a transfer within one process is a plain copy.");

  /** Whether {@link Route#CROSS_MEMORY} is used. */
  public static final Option<Boolean> CROSS_MEMORY =
      Option.flag(
          "zerocopy.cross-memory",
          "true",
          "Whether a transfer between processes of one host tries cross-memory attach.");

  /** The bound on pooled memory for parcels. */
  public static final Option<Long> PARCEL_MEMORY =
      Option.size(
          "zerocopy.parcel-memory",
          0,
          Long.MAX_VALUE,
          "1G",
          "How much of the pool arriving parcels may take; others wait, and a larger one fails."
              + " Packs of small attachments that are sent may take as much again.");

  private ZeroCopyOptions() {}
}
