package io.jfabric.internal.engine;

import io.jfabric.Capability;
import io.jfabric.Match;
import io.jfabric.Transport;
import io.jfabric.spi.Buffering;
import io.jfabric.spi.Traits;
import java.util.EnumSet;

/** Refuses what a transport cannot do. Immutable. */
final class Abilities {
  final Traits traits;
  final Buffering buffering;
  final long maxMessageBytes;

  private final String transport;
  private final EnumSet<Capability> capabilities = EnumSet.noneOf(Capability.class);
  private final long tagBits;
  private final boolean tagged;
  private final boolean masks;

  Abilities(Transport transport, Traits traits) {
    this.transport = transport.name();
    this.traits = traits;
    buffering = traits.buffering();
    maxMessageBytes = traits.maxMessageBytes();
    tagBits = traits.tagBits();
    capabilities.addAll(transport.capabilities());
    tagged = has(Capability.TAG);
    masks = has(Capability.TAG_MASK);
  }

  boolean has(Capability capability) {
    return capabilities.contains(capability);
  }

  void require(Capability capability) {
    if (!has(capability)) {
      String able = transport.equals("ucx:tcp") ? "ofi:tcp" : "ucx:tcp";
      throw new UnsupportedOperationException(
          "The transport %s lacks the capability %s in the installed version. Use one that has it, such as %s."
              .formatted(transport, capability, able));
    }
  }

  void checkMessage(long length, long tag) {
    checkTag(tag);
    checkLength(length);
  }

  void checkLength(long length) {
    if (length > maxMessageBytes) {
      throw new IllegalArgumentException(
          "A message on %s has at most %d bytes, not %d. Split it, or use put, get or a stream."
              .formatted(transport, maxMessageBytes, length));
    }
  }

  void checkTag(long tag) {
    if (!tagged) {
      require(Capability.TAG);
    }
    if ((tag & ~tagBits) != 0) {
      throw new IllegalArgumentException(
          "A tag on %s may use the bits 0x%x, and 0x%x has others. Choose a smaller tag."
              .formatted(transport, tagBits, tag));
    }
  }

  void checkMatch(Match match) {
    checkTag(match.tag());
    if (!masks && mask(match) != -1) {
      require(Capability.TAG_MASK);
    }
  }

  /** The mask for the library: bits that no tag has must match, as zeros. */
  long mask(Match match) {
    return match.mask() | ~tagBits;
  }
}
