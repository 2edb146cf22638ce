package io.jfabric.internal.engine;

import io.jfabric.internal.memory.Lease;
import org.jspecify.annotations.Nullable;

/** What a request keeps of its operation while that has no record; see {@link Shortcut}. */
abstract class Bare {
  /** The pinned memory; null unless the operation is bare. */
  @Nullable Lease lease;

  boolean standingPin;
  long token = Op.NO_TOKEN;
  long address;
  long room;
  long tag;
  long mask;

  /** For an active message. */
  int id;

  int headerLength;
  Cells.@Nullable Cell header;

  /** For a put, with the offset there. */
  @Nullable RemoteRegionImpl target;

  long targetOffset;
}
