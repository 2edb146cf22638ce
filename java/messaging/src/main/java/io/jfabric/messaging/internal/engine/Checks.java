package io.jfabric.messaging.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.MemoryType;
import io.jfabric.Slice;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.Reply;
import io.jfabric.messaging.internal.layers.Layers;
import java.util.List;

/** Refuses bad arguments at the call. Thread-safe. */
public final class Checks {
  private Checks() {}

  static Slice onHost(Slice memory) {
    if (memory.memoryType() != MemoryType.HOST) {
      throw new IllegalArgumentException(
          "A messenger takes host memory only. Use an Endpoint for " + memory.memoryType() + ".");
    }
    return memory;
  }

  /** Refuses memory that cannot be sent. */
  static Slice readable(Slice memory) {
    if (onHost(memory).length() > 0) {
      memory.getByte(0); // Throws if it is closed.
    }
    return memory;
  }

  /** Refuses memory that cannot be received into. */
  static Slice writable(Slice memory) {
    if (readable(memory).isReadOnly()) {
      throw new IllegalArgumentException("The memory is read-only, so nothing can land in it.");
    }
    return memory;
  }

  /** Refuses a type that is not an application's. */
  public static void checkType(int type) {
    typeUpTo(Messenger.MAX_TYPE, type);
  }

  /** Refuses a type that is neither an application's nor a layer's. */
  static int anyType(int type) {
    return typeUpTo(Layers.GROUPS, type);
  }

  /** Refuses more blocks than a reply may have. */
  public static List<? extends Slice> checkBlocks(List<? extends Slice> blocks) {
    if (blocks.size() > Reply.MAX_BLOCKS) {
      throw new IllegalArgumentException(
          "A reply has at most %s blocks, not %s. Ask for them in several calls."
              .formatted(Reply.MAX_BLOCKS, blocks.size()));
    }
    return blocks;
  }

  static FabricException unusableMemory(Op operation, RuntimeException cause) {
    return new FabricException(
        "The " + operation + " cannot use its memory: " + cause.getMessage(), "", 0, cause);
  }

  private static int typeUpTo(int highest, int type) {
    if (type < 0 || type > highest) {
      throw new IllegalArgumentException(
          "The type is %s, and must be from 0 to %s. Higher ones are jfabric's own."
              .formatted(type, Messenger.MAX_TYPE));
    }
    return type;
  }
}
