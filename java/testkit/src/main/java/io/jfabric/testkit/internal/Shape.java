package io.jfabric.testkit.internal;

import io.jfabric.Capability;
import java.util.Set;

/** The limits and habits of one network. Immutable. */
public record Shape(
    long seed,
    int maxDelayPolls,
    int retryPercent,
    int maxMessageBytes,
    long tagBits,
    int maxVectorParts,
    boolean nativeActiveMessages,
    boolean emulatedRma,
    boolean gpuMessagesOnly,
    Set<Capability> capabilities) {}
