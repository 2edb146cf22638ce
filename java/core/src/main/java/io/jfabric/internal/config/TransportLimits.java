package io.jfabric.internal.config;

import io.jfabric.Capability;
import io.jfabric.Match;
import io.jfabric.Transport;
import io.jfabric.Workaround;
import io.jfabric.spi.Buffering;
import io.jfabric.spi.Call;
import io.jfabric.spi.Traits;
import java.util.EnumSet;
import java.util.List;

/** Refuses what a transport cannot do. Immutable. */
public final class TransportLimits {
  public final Traits traits;
  public final Buffering buffering;
  public final long maxMessageBytes;

  /** The native call that sends an active message or a link frame. */
  public final Call frameCall;

  private final String transport;
  private final EnumSet<Capability> capabilities = EnumSet.noneOf(Capability.class);
  private final List<Workaround> workarounds;
  private final long tagBits;

  /** Negative if there are no tagged messages. */
  private final long maxTaggedBytes;

  private final boolean masks;

  public TransportLimits(Transport transport, Traits traits) {
    this.transport = transport.name();
    this.traits = traits;
    buffering = traits.buffering();
    maxMessageBytes = traits.maxMessageBytes();
    frameCall = traits.nativeActiveMessages() ? Call.SEND_ACTIVE : Call.SEND_UNTAGGED;
    tagBits = traits.tagBits();
    capabilities.addAll(transport.capabilities());
    workarounds = transport.workarounds();
    maxTaggedBytes = has(Capability.TAG) ? maxMessageBytes : -1;
    masks = has(Capability.TAG_MASK);
  }

  public boolean has(Capability capability) {
    return capabilities.contains(capability);
  }

  public void require(Capability capability) {
    if (!has(capability)) {
      for (Workaround workaround : workarounds) {
        if (!workaround.isActive() && workaround.enables().contains(capability)) {
          throw new UnsupportedOperationException(
              "The transport %s lacks the capability %s without the workaround %s. %s"
                  .formatted(transport, capability, workaround.name(), workaround.offReason()));
        }
      }
      String able = transport.equals("ucx:tcp") ? "ofi:tcp" : "ucx:tcp";
      throw new UnsupportedOperationException(
          "The transport %s lacks the capability %s in the installed version. Use one that has it, such as %s."
              .formatted(transport, capability, able));
    }
  }

  public boolean allows(long length, long tag) {
    return length <= maxTaggedBytes && (tag & ~tagBits) == 0;
  }

  public void checkMessage(long length, long tag) {
    if (!allows(length, tag)) {
      checkTag(tag);
      checkLength(length);
    }
  }

  public void checkLength(long length) {
    if (length > maxMessageBytes) {
      throw new IllegalArgumentException(
          "A message on %s has at most %s bytes, not %s. Split it, or use put, get or a stream."
              .formatted(transport, maxMessageBytes, length));
    }
  }

  public void checkTag(long tag) {
    if (maxTaggedBytes < 0) {
      require(Capability.TAG);
    }
    if ((tag & ~tagBits) != 0) {
      throw new IllegalArgumentException(
          "A tag on %s may use the bits 0x%x, and 0x%x has others. Choose a smaller tag."
              .formatted(transport, tagBits, tag));
    }
  }

  /** Whether a receive needs neither {@link #checkMatch} nor a shorter length. */
  public boolean allows(Match match, long length) {
    return (masks || mask(match) == -1) && allows(length, match.tag());
  }

  public void checkMatch(Match match) {
    checkTag(match.tag());
    if (!masks && mask(match) != -1) {
      require(Capability.TAG_MASK);
    }
  }

  /** The mask for the library: bits that no tag has must match, as zeros. */
  public long mask(Match match) {
    return match.mask() | ~tagBits;
  }
}
