package io.jfabric.internal.support;

import io.jfabric.TransferList;
import java.util.Arrays;

/** Finds and refuses ranges that share a byte. Thread-safe. */
public final class Overlaps {
  private Overlaps() {}

  /** Whether two ranges do, none of which is empty. It sorts both arrays. */
  public static boolean any(long[] starts, long[] ends) {
    Arrays.sort(starts);
    Arrays.sort(ends);
    // Ranges are disjoint if the n-th lowest end never passes the next lowest start.
    for (int index = 1; index < starts.length; index++) {
      if (starts[index] < ends[index - 1]) {
        return true;
      }
    }
    return false;
  }

  /** Refuses a list of which a get, or else a put, would write a byte twice. */
  public static void refuse(TransferList list, boolean get) {
    if (get ? list.overlapsLocally() : list.overlapsRemotely()) {
      throw new IllegalArgumentException(
          "Ranges of the list overlap in %s memory, which this operation would write in no certain order. Give each range a place of its own."
              .formatted(get ? "local" : "the peer's"));
    }
  }
}
