package io.jfabric.collectives;

import io.jfabric.FabricException;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A group cannot form, or a collective cannot finish, because of some ranks. Thread-safe. */
public final class GroupException extends FabricException {
  private static final long serialVersionUID = 1L;

  private final int[] ranks;

  /** A failure that is due to some ranks. */
  public GroupException(String message, int... ranks) {
    this(message, null, ranks);
  }

  /** A failure that is due to some ranks, with what was thrown if that happened on this one. */
  public GroupException(String message, @Nullable Throwable cause, int[] ranks) {
    super(message, "", 0, cause);
    this.ranks = ranks.clone();
  }

  /** The ranks that are missing, are lost, have failed or disagree with the others. */
  public List<Integer> ranks() {
    return Arrays.stream(ranks).boxed().toList();
  }
}
