package io.jfabric.internal.engine;

import io.jfabric.ActiveMessage;
import io.jfabric.Capability;
import io.jfabric.Option;
import io.jfabric.Request;
import io.jfabric.internal.control.ControlPlane;
import io.jfabric.internal.format.WorkerAddress;
import io.jfabric.internal.memory.Lease;
import io.jfabric.internal.memory.Pinner;
import io.jfabric.internal.support.Timers;
import io.jfabric.internal.text.Text;
import io.jfabric.internal.text.Units;
import io.jfabric.spi.Port;
import java.util.ArrayDeque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** The parts of one worker, wired together. */
@SuppressWarnings("NullAway") // The parts keep this object, and use it only once it is whole.
final class Engine {
  private static final int SMALL_CHUNK = 16 << 10;

  final FabricImpl fabric;
  final String name;

  /** The name, safe to print. */
  final String label;

  final long timeoutNanos;
  final long closeNanos;
  final long livenessNanos;
  final long slowNanos;
  final Port port;
  final boolean bitwiseAtomics;
  final WorkerAddress address;
  final ControlPlane control;
  final Abilities abilities;
  final Borrowing borrowing;
  final Batch batch;
  final Guard guard;
  final Pinner pinner;
  final PinnedMemory pinned;

  /** Room for a header or an atomic operation's operands. */
  final Cells smallCells;

  /** What operations without memory pass to the library. */
  final Cells.Cell nothing;

  final Counters counters = new Counters();
  final Timers timers = new Timers();
  final Operations operations;
  final Shortcut shortcut;
  final Callbacks callbacks = new Callbacks(this);
  final Inbox inbox = new Inbox(this);
  final Progress progress = new Progress(this);
  final Waiting waiting;
  final Shutdown shutdown = new Shutdown(this);
  final Endpoints endpoints;
  final Quarantine quarantine;
  final ReceiveCredits credits;
  final Listeners listeners = new Listeners(this);
  final Driver parked = new Driver(this);
  final Sends sends = new Sends(this);
  final Receives receives = new Receives(this);
  final Probes probes = new Probes(this);

  /** For messages that the library has matched already, which wait behind no other receive. */
  final Lane claims = new Lane(this, true);

  final Carrier carrier;
  final Messages messages;
  final WorkerImpl worker = new WorkerImpl(this);

  /** What frees memory that may be in use until the port has closed. */
  final Set<Runnable> heldUntilClose = new LinkedHashSet<>();

  /** The memory of each grant whose holder was lost, and may still reach it. */
  final ArrayDeque<Lease> lostGrants = new ArrayDeque<>();

  private final InterruptibleSleep sleep;

  private Engine(FabricImpl fabric, String name, Port port, InterruptibleSleep sleep, Cells small) {
    this.fabric = fabric;
    this.name = name;
    this.port = port;
    this.sleep = sleep;
    smallCells = small;
    label = Text.quote(name);
    timeoutNanos = Units.nanos(fabric.option(Option.TIMEOUT));
    closeNanos = Units.nanos(fabric.option(Option.CLOSE_TIMEOUT));
    livenessNanos = Units.nanos(fabric.option(Option.LIVENESS_TIMEOUT));
    slowNanos = Units.nanos(fabric.option(Option.SLOW_OPERATION));
    address = fabric.addressOf(port);
    bitwiseAtomics = port.hasBitwiseAtomics();
    control = fabric.control;
    abilities = fabric.abilities;
    borrowing = fabric.borrowing;
    batch = new Batch(this);
    guard = new Guard(label, fabric.domain.host(), batch::submit);
    pinner = new Pinner(guard);
    pinned = new PinnedMemory(fabric.domain.host());
    nothing = smallCells.take();
    operations =
        new Operations(
            this,
            counters,
            fabric.option(Option.WORKER_MAX_OPERATIONS),
            fabric.option(Option.ENDPOINT_MAX_QUEUED));
    shortcut = new Shortcut(this);
    waiting = new Waiting(this, fabric, sleep);
    endpoints = new Endpoints(this);
    quarantine = new Quarantine(this);
    credits = new ReceiveCredits(this);
    messages = new Messages(this);
    carrier =
        abilities.traits.nativeActiveMessages() ? new NativeCarrier(this) : new RingCarrier(this);
  }

  /** Opens a worker that the calling thread owns, or leaves nothing behind. */
  static Engine open(FabricImpl fabric, String name) {
    int slots = fabric.option(Option.WORKER_MAX_OPERATIONS) + Operations.RESERVED_SLOTS;
    Port port = fabric.domain.openPort(Text.printable(name), slots);
    Cells small = new Cells(fabric.memory, ActiveMessage.MAX_HEADER, SMALL_CHUNK);
    InterruptibleSleep sleep = null;
    Engine engine = null;
    try {
      sleep = new InterruptibleSleep(fabric.domain.host().newSleeper());
      engine = new Engine(fabric, name, port, sleep, small);
      if (engine.abilities.has(Capability.AM)) {
        engine.carrier.open();
      }
      return engine;
    } catch (RuntimeException | Error failure) {
      port.close();
      small.close();
      if (engine != null) {
        engine.releaseMemory();
      } else if (sleep != null) {
        sleep.free();
      }
      throw failure;
    }
  }

  RequestImpl newRequest() {
    return new RequestImpl(this, true);
  }

  /** Turns the result of a reusing form into that of the plain form. */
  Request admitted(boolean admitted, Request request) {
    if (!admitted) {
      throw operations.backPressure();
    }
    return request;
  }

  /** After the port has closed. */
  void releaseMemory() {
    quarantine.close();
    List.copyOf(heldUntilClose).forEach(Runnable::run);
    heldUntilClose.clear();
    smallCells.close();
    sleep.free();
  }
}
