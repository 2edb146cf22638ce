package io.jfabric.testkit;

import io.jfabric.Capability;
import io.jfabric.Fabric;
import io.jfabric.testkit.internal.Device;
import io.jfabric.testkit.internal.GpuAllocation;
import io.jfabric.testkit.internal.Shape;
import io.jfabric.testkit.internal.Wire;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/**
 * A network inside this JVM, under the real engine and over real native memory. From its seed it
 * delays delivery, reorders completions and one-sided operations, asks for retries, and completes
 * operations at once or later. It fails on cue, and records every breach of the rules that a native
 * library relies on. The same seed and the same calls from one thread give the same run.
 *
 * <p>Any thread may call it. It owns no memory, and does not close the fabrics that use it.
 *
 * <p>Cues act on the data path. The control connection of an endpoint that was connected by host
 * and port is a real socket, and its heartbeats go on.
 */
public final class MemoryNetwork implements AutoCloseable {
  private final Wire wire;

  private MemoryNetwork(Shape shape) {
    wire = Wire.open(shape);
  }

  /** Makes a network with the defaults of {@link Setup}. */
  public static MemoryNetwork create(long seed) {
    return setup(seed).create();
  }

  /** Starts to describe a network. */
  public static Setup setup(long seed) {
    return new Setup(seed);
  }

  /**
   * The name under which {@link Fabric.Builder#transport} finds this network until it is closed.
   */
  public String transport() {
    return wire.transport();
  }

  /**
   * Starts to configure a fabric on this network. Each fabric gets a device of its own, unless it
   * names one; fabrics that name the same device share its cues.
   */
  public Fabric.Builder builder() {
    return Fabric.builder().transport(transport()).device("");
  }

  /**
   * Allocates zeroed memory on a simulated GPU. Any fabric of this network whose option {@code gpu}
   * is set can register it, with the type that the option names.
   */
  public GpuMemory allocateOnGpu(int bytes) {
    Setup.within("bytes", bytes, 1, Setup.MOST_MESSAGE_BYTES);
    synchronized (wire) {
      return new GpuAllocation(wire, bytes);
    }
  }

  /** Makes the fabric's next operation of this kind fail, without any effect. Calls add up. */
  public void failNext(Fabric fabric, Traffic kind) {
    synchronized (wire) {
      deviceOf(fabric).failNext(kind);
    }
  }

  /**
   * Lets the fabric's next operation of this kind happen, but keeps its completion back until
   * {@link #resume}. Calls add up.
   */
  public void withholdNext(Fabric fabric, Traffic kind) {
    synchronized (wire) {
      deviceOf(fabric).withholdNext(kind);
    }
  }

  /** Holds all traffic to and from the fabric until {@link #resume}, and reports no failure. */
  public void silence(Fabric fabric) {
    synchronized (wire) {
      deviceOf(fabric).silence();
    }
  }

  /** Asks the fabric to retry whatever it sends until {@link #resume}, so that its queues fill. */
  public void congest(Fabric fabric) {
    synchronized (wire) {
      deviceOf(fabric).congest();
    }
  }

  /** Ends a silence or congestion, hands out withheld completions and forgets unused cues. */
  public void resume(Fabric fabric) {
    synchronized (wire) {
      deviceOf(fabric).resume();
    }
  }

  /**
   * Breaks the connections between two fabrics until {@link #mend}: what is on its way is dropped,
   * and each side learns in a later poll that its peer is lost.
   */
  public void cut(Fabric one, Fabric other) {
    synchronized (wire) {
      wire.cut(deviceOf(one), deviceOf(other));
    }
  }

  /** Lets two fabrics connect again. Endpoints that were lost stay lost. */
  public void mend(Fabric one, Fabric other) {
    synchronized (wire) {
      wire.mend(deviceOf(one), deviceOf(other));
    }
  }

  /** Whether polling would neither deliver nor complete anything that the network holds. */
  public boolean isIdle() {
    synchronized (wire) {
      return wire.isIdle();
    }
  }

  /** How many operations of this kind the network has taken, retries not counted. */
  public long count(Traffic kind) {
    synchronized (wire) {
      return wire.count(kind);
    }
  }

  /**
   * The first hundred breaches, in order. An application causes one by writing to memory that a
   * send or put still uses, or by freeing GPU memory that is registered; any other is a fault in
   * jfabric.
   */
  public List<String> violations() {
    synchronized (wire) {
      return wire.violations();
    }
  }

  /**
   * Withdraws the transport's name. Close the fabrics first. Connections that still linger are cut.
   * Idempotent.
   *
   * @throws AssertionError with the seed, if there are {@link #violations} or a fabric is open
   */
  @Override
  public void close() {
    wire.endLingering();
    synchronized (wire) {
      if (wire.close() && !wire.violations().isEmpty()) {
        throw new AssertionError(this + " saw:\n  " + String.join("\n  ", wire.violations()));
      }
    }
  }

  /** The transport's name and the seed. */
  @Override
  public String toString() {
    return transport() + " (seed " + wire.shape().seed() + ")";
  }

  private Device deviceOf(Fabric fabric) {
    if (!fabric.transport().name().equals(transport())) {
      throw new IllegalArgumentException(
          "The fabric is on " + fabric.transport().name() + ", not on " + transport() + ".");
    }
    return wire.device(fabric.transport().device());
  }

  /** Describes a network. One thread uses it at a time; it holds no memory. */
  public static final class Setup {
    private static final int LEAST_MESSAGE_BYTES = 16 << 10;
    private static final int MOST_MESSAGE_BYTES = 1 << 30;

    private final long seed;
    private final Set<Capability> capabilities =
        EnumSet.complementOf(EnumSet.of(Capability.NATIVE_STREAM, Capability.NATIVE_LISTENER));
    private int maxDelayPolls = 4;
    private int retryPercent = 10;
    private int maxMessageBytes = MOST_MESSAGE_BYTES;
    private int tagBits = Long.SIZE;
    private int maxVectorParts = 4;
    private boolean nativeActiveMessages;
    private boolean emulatedRma;
    private boolean gpuMessagesOnly;

    private Setup(long seed) {
      this.seed = seed;
    }

    /** The most polls by which a delivery, and again a completion, is late; 4 by default. */
    public Setup maxDelayPolls(int polls) {
      maxDelayPolls = within("maxDelayPolls", polls, 0, 1_000_000);
      return this;
    }

    /** How many of a hundred submits are asked to try again; 10 by default. */
    public Setup retryPercent(int percent) {
      retryPercent = within("retryPercent", percent, 0, 99);
      return this;
    }

    /** The most that one message, put or get moves: from 16 KiB to 1 GiB, the default. */
    public Setup maxMessageBytes(int bytes) {
      maxMessageBytes = within("maxMessageBytes", bytes, LEAST_MESSAGE_BYTES, MOST_MESSAGE_BYTES);
      return this;
    }

    /** How many low bits a tag may use; 64 by default. */
    public Setup tagBits(int bits) {
      tagBits = within("tagBits", bits, 1, Long.SIZE);
      return this;
    }

    /** The longest scatter or gather list that needs no copy; 4 by default. */
    public Setup maxVectorParts(int parts) {
      maxVectorParts = within("maxVectorParts", parts, 1, 1024);
      return this;
    }

    /**
     * Whether the network has active messages and connections of its own, as UCX does. By default
     * it has neither, as libfabric, and jfabric builds them.
     */
    public Setup nativeActiveMessages(boolean present) {
      nativeActiveMessages = present;
      return this;
    }

    /** Whether a transfer list's short ranges travel packed, as over TCP; not by default. */
    public Setup emulatedRma(boolean emulated) {
      emulatedRma = emulated;
      return this;
    }

    /**
     * Whether puts, gets and lists refuse a GPU's memory, as in UCX before 1.21; not by default.
     */
    public Setup gpuMessagesOnly(boolean only) {
      gpuMessagesOnly = only;
      return this;
    }

    /**
     * Takes a capability away. By default only the native stream and listener are missing.
     *
     * @throws IllegalArgumentException for TAG, RMA, STREAM and AM, which every transport has
     */
    public Setup without(Capability capability) {
      switch (capability) {
        case TAG, RMA, STREAM, AM ->
            throw new IllegalArgumentException("Every transport has " + capability + ".");
        default -> capabilities.remove(capability);
      }
      return this;
    }

    /** Makes the network. */
    public MemoryNetwork create() {
      return new MemoryNetwork(
          new Shape(
              seed,
              maxDelayPolls,
              retryPercent,
              maxMessageBytes,
              -1L >>> (Long.SIZE - tagBits),
              maxVectorParts,
              nativeActiveMessages,
              emulatedRma,
              gpuMessagesOnly,
              Set.copyOf(capabilities)));
    }

    private static int within(String name, int value, int least, int most) {
      if (value < least || value > most) {
        throw new IllegalArgumentException(
            name + " is " + value + ", and must be from " + least + " to " + most + ".");
      }
      return value;
    }
  }
}
