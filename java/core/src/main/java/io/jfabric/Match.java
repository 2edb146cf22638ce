package io.jfabric;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Which messages a receive takes. It never filters by sender. Immutable and reusable; holds no
 * native memory.
 */
public final class Match {
  private static final Match ANY = new Match(0, 0, null);

  private final long tag;
  private final long mask;
  private final @Nullable Endpoint watched;

  private Match(long tag, long mask, @Nullable Endpoint watched) {
    this.tag = tag & mask;
    this.mask = mask;
    this.watched = watched;
  }

  /** Matches exactly this tag. */
  public static Match tag(long tag) {
    return new Match(tag, -1L, null);
  }

  /** Matches tags that equal {@code tag} in each bit that is set in {@code mask}. */
  public static Match tag(long tag, long mask) {
    return new Match(tag, mask, null);
  }

  /** Matches every tag. */
  public static Match any() {
    return ANY;
  }

  /** The same match, for a receive that fails when this peer is lost or its endpoint is closed. */
  public Match unlessLost(Endpoint peer) {
    return new Match(tag, mask, Objects.requireNonNull(peer, "peer"));
  }

  /** What the compared bits must equal; the other bits are 0. */
  public long tag() {
    return tag;
  }

  /** The bits that are compared. */
  public long mask() {
    return mask;
  }

  /** The endpoint given to {@link #unlessLost}, or null. */
  public @Nullable Endpoint watched() {
    return watched;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Match that
        && tag == that.tag
        && mask == that.mask
        && Objects.equals(watched, that.watched);
  }

  @Override
  public int hashCode() {
    return Objects.hash(tag, mask, watched);
  }

  @Override
  public String toString() {
    return "tag 0x" + Long.toHexString(tag) + (mask == -1L ? "" : "/0x" + Long.toHexString(mask));
  }
}
