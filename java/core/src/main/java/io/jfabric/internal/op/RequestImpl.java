package io.jfabric.internal.op;

import io.jfabric.CancelledException;
import io.jfabric.FabricException;
import io.jfabric.MemoryType;
import io.jfabric.Request;
import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.events.Counters;
import io.jfabric.internal.events.SlowOperationEvent;
import io.jfabric.internal.memory.Lease;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.memory.Retainer;
import io.jfabric.internal.poll.Poller;
import io.jfabric.internal.poll.ThreadGuard;
import io.jfabric.internal.poll.Waiting;
import io.jfabric.internal.support.CoarseClock;
import io.jfabric.internal.support.Completion;
import io.jfabric.internal.support.Recorder;
import io.jfabric.internal.text.Units;
import io.jfabric.spi.Port;
import java.time.Duration;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The application's handle on an operation. As a runnable, it reports the completion. */
public final class RequestImpl extends Completion implements Request, Runnable {
  /** Made beforehand, since a request must also fail when the heap is full. */
  private static final Predicate<Lease> ANY = Objects::nonNull;

  private final WorkerConfig config;
  private final Port port;
  private final Poller poller;
  private final Waiting waiting;
  private final Operations operations;
  private final ThreadGuard guard;
  private final Counters counters;
  private final CoarseClock clock;
  private final boolean reusable;

  private boolean reportQueued;
  private boolean reported;

  /** The record of the operation, while it is in flight. */
  private @Nullable Operation op;

  /** Under which the last operation's memory was retained, unless that operation failed. */
  private Retainer.@Nullable Hold hold;

  private @Nullable Operation holder;
  private @Nullable Consumer<? super Request> callback;
  private @Nullable Consumer<RequestImpl> observer;
  private @Nullable Object attachment;

  private @Nullable Kind kind;
  private @Nullable Peer peer;
  private MemoryType memoryType = MemoryType.HOST;
  private long began;
  private long length;
  private long tag;
  private long value;

  RequestImpl(
      WorkerConfig config,
      Port port,
      Poller poller,
      Waiting waiting,
      Operations operations,
      boolean reusable) {
    super(poller.guard);
    this.config = config;
    this.port = port;
    this.poller = poller;
    this.waiting = waiting;
    this.operations = operations;
    guard = poller.guard;
    counters = poller.counters;
    clock = poller.clock;
    this.reusable = reusable;
  }

  /**
   * Retains a range for an operation that is like the last one: of the same kind, with the same
   * peer, and in the same region, which is used often. The last one's checks of these still hold,
   * so the caller may go straight to the library. {@link #repeated} or {@link Operations#adopt}
   * follows.
   *
   * @return null if anything differs
   */
  public Retainer.@Nullable Hold repeat(
      Kind what, @Nullable Peer with, MemorySlice memory, long offset, long bytes) {
    Retainer.Hold last = hold;
    return last != null
            && !pending
            && kind == what
            && peer == with
            && last.tryRetain(memory, offset, bytes)
        ? last
        : null;
  }

  /** The repeated call has completed at once. */
  public void repeated(long bytes, long sentTag) {
    began = clock.coarseNanos();
    reported = false;
    conclude(bytes, sentTag);
  }

  void beginRepeat(Operation started) {
    op = started;
    began = clock.coarseNanos();
    reported = false;
    pending = true;
    length = 0;
    counters.pending++;
  }

  /** Retains a checked range, and returns what {@link Retainer#retain} does. */
  public Retainer.@Nullable Hold retain(
      Retainer retainer, MemorySlice memory, long offset, long bytes) {
    Retainer.Hold last = hold;
    return last != null && last.tryRetain(memory, offset, bytes)
        ? last
        : retainer.retain(memory.lease());
  }

  void checkReusable() {
    if (pending || reportQueued || !reusable) {
      throw notReusable();
    }
  }

  void begin(Operation started) {
    assert op == null && !pending;
    op = started;
    reset(started.kind, started.peer, started.memoryType, started.hold);
    pending = true;
    length = 0;
    counters.pending += started.kind.role == Kind.Role.MILESTONE ? 0 : 1;
  }

  /** A draft has succeeded inside its first call. */
  void completeInCall(Operation draft, Retainer.@Nullable Hold under) {
    reset(draft.kind, draft.peer, draft.memoryType, under);
    value = draft.value;
    conclude(draft.length, draft.tag);
  }

  /** A receive has succeeded. */
  void succeed(long bytes, long sentTag) {
    op = null;
    value = 0;
    counters.pending--;
    conclude(bytes, sentTag);
  }

  /** An operation on host memory has succeeded without a native call, and so without a record. */
  public void completeInJava(
      Kind completed, Peer to, long bytes, long fetched, Retainer.@Nullable Hold under) {
    reset(completed, to, MemoryType.HOST, under);
    value = fetched;
    conclude(bytes, 0);
  }

  void complete(Operation ended, @Nullable FabricException why) {
    assert op == ended : "A request completes once.";
    op = null;
    if (why != null) {
      failure = why;
      hold = null;
      if (ended.abandoned && ended.holds(ANY)) {
        holder = ended;
      }
    }
    length = why == null ? ended.length : ended.kind == Kind.STREAM_RECEIVE ? ended.done : 0;
    tag = ended.tag;
    value = ended.value;
    if (ended.kind.role != Kind.Role.MILESTONE) {

      counters.pending--;
      if (why == null) {
        counters.done++;
      } else if (why instanceof CancelledException) {
        counters.cancelled++;
      } else {
        counters.failed++;
      }
      if (ended.kind.role == Kind.Role.OUTGOING
          && clock.coarseNanos() - began >= config.slowNanos) {
        recordSlow(ended);
      }
    }
    conclude();
  }

  public void bufferReleased(Operation released) {
    if (released.equals(holder)) {
      holder = null;
    }
  }

  /** Tells of the current operation's end once, before the application's callback may reuse it. */
  public void observe(Consumer<RequestImpl> once) {
    if (pending) {
      observer = observer == null ? once : observer.andThen(once);
    } else {
      once.accept(this);
    }
  }

  public boolean belongsTo(Operations owner) {
    return operations == owner;
  }

  @Override
  public void run() {
    reportQueued = false;
    pending = false;
    Consumer<RequestImpl> once = observer;
    if (once != null) {
      observer = null;
      once.accept(this);
    }
    if (callback != null && !reported) {
      reported = true;
      callback.accept(this);
    }
  }

  @Override
  public Request await() {
    return await(config.timeoutNanos);
  }

  @Override
  public Request await(Duration timeout) {
    return await(Units.nanos(timeout));
  }

  Request await(long nanos) {
    guard.checkThread();
    if (kind == null) {
      throw new IllegalStateException(
          "The request was never used, so it would never end. Pass it to a try method first.");
    }
    boolean hadEnded = !pending;
    awaitSuccess(nanos);
    if (hadEnded) {
      poller.keepUp();
    }
    return this;
  }

  @Override
  protected boolean pollFor(long nanos) {
    return waiting.until(this, nanos);
  }

  @Override
  protected String overdue(String time) {
    return "Timed out after %s, while the operation goes on: %s. Wait again, or cancel it."
        .formatted(time, describe());
  }

  @Override
  public Request deadline(Duration fromNow) {
    long nanos = Units.nanos(fromNow);
    int entry = guard.tryEnter();
    try {
      if (entry != ThreadGuard.GONE && op != null && op.cause == null) {
        if (op.kind == Kind.CLOSE || (op.peer != null && op.peer.endCause() != null)) {
          poller.timers.scheduleByLatest(op, nanos);
        } else {
          poller.timers.schedule(op, nanos);
        }
      }
      return this;
    } finally {
      guard.exit(entry);
    }
  }

  @Override
  public void cancel() {
    int entry = guard.tryEnter();
    try {
      if (entry != ThreadGuard.GONE && op != null) {
        op.driver.cancel(op);
      }
    } finally {
      guard.exit(entry);
    }
  }

  @Override
  public boolean withdrawSend() {
    int entry = guard.tryEnter();
    try {
      Operation send = op;
      if (entry == ThreadGuard.GONE || send == null || send.begun) {
        return false;
      }
      assert kind == Kind.SEND && send.queue != null && observer == null;
      send.request = null;
      operations.complete(send, null);
      op = null;
      kind = null;
      pending = false;
      counters.pending--;
      return true;
    } finally {
      guard.exit(entry);
    }
  }

  @Override
  public Request onComplete(Consumer<? super Request> newCallback) {
    Objects.requireNonNull(newCallback, "callback");
    int entry = guard.tryEnter();
    try {
      if (entry == ThreadGuard.GONE) {
        throw guard.closed();
      }
      callback = newCallback;
      if (kind != null && !pending && !reported) {
        hold = null; // It cannot be reused until then.
        queueReport();
      }
      return this;
    } finally {
      guard.exit(entry);
    }
  }

  @Override
  public Request attach(@Nullable Object newAttachment) {
    guard.checkThread();
    attachment = newAttachment;
    return this;
  }

  @Override
  public @Nullable Object attachment() {
    guard.checkThread();
    return attachment;
  }

  @Override
  public long length() {
    guard.checkThread();
    return length;
  }

  @Override
  public long tag() {
    guard.checkThread();
    return tag;
  }

  @Override
  public long value() {
    guard.checkThread();
    if (pending) {
      throw new IllegalStateException(
          "The operation is still in flight, and has fetched no value yet. Await it first.");
    }
    return value;
  }

  @Override
  public boolean isBufferHeld() {
    guard.checkThread();
    return holder != null && !pending;
  }

  @Override
  public String describe() {
    return guard.read(this::account);
  }

  @Override
  public String toString() {
    return "Request[" + (kind == null ? "" : kind.words() + ", ") + stateNow() + "]";
  }

  private void reset(
      Kind nextKind, @Nullable Peer nextPeer, MemoryType nextType, Retainer.@Nullable Hold under) {
    // Unchanged references are not stored again, which spares the collector's write barrier.
    if (kind != nextKind) {
      kind = nextKind;
    }
    if (peer != nextPeer) {
      peer = nextPeer;
    }
    if (memoryType != nextType) {
      memoryType = nextType;
    }
    if (hold != under) {
      hold = under;
    }
    began = clock.coarseNanos();
    if (failure != null) {
      failure = null;
      holder = null;
    }
    reported = false;
  }

  private void recordSlow(Operation ended) {
    if (Recorder.isStarted()) {
      SlowOperationEvent.emit(
          config.transport,
          config.name,
          peer == null ? "" : peer.name,
          ended.kind.words(),
          ended.length,
          clock.coarseNanos() - began,
          failure);
    }
  }

  private void conclude(long bytes, long sentTag) {
    length = bytes;
    tag = sentTag;
    counters.done++;
    conclude();
  }

  /** With a callback, a request stays pending until that runs, so that it is not reused before. */
  private void conclude() {
    pending = callback != null || observer != null;
    if (pending) {
      queueReport();
    }
  }

  private void queueReport() {
    if (!reportQueued) {
      reportQueued = true;
      poller.callbacks.later(this);
    }
  }

  @Override
  protected State stateNow() {
    return kind == null && !pending && failure == null ? State.IDLE : super.stateNow();
  }

  private String account() {
    if (kind == null) {
      return "no operation, idle";
    }

    StringBuilder text = new StringBuilder(kind.words());
    text.append(", ").append(stateNow().name().toLowerCase(Locale.ROOT));
    text.append(", ").append(op == null ? length : op.length).append(" bytes");
    text.append(", ").append(memoryType.name().toLowerCase(Locale.ROOT)).append(" memory");
    text.append(", peer ").append(peer == null ? "any" : peer.name);
    text.append(", age ").append(TimeUnit.NANOSECONDS.toMillis(clock.coarseNanos() - began));
    text.append(" ms");
    if (op != null && op.kind == Kind.RECEIVE) {
      text.append(", tag 0x").append(Long.toHexString(op.tag));
      text.append(op.mask == -1 ? "" : "/0x" + Long.toHexString(op.mask));
    }
    if (op != null && op.inLibrary()) {
      String own = port.describeOperation(op.token).strip().replaceAll("\\s+", " ");
      text.append("; in ").append(port.nativeCall(op.call));
      text.append(own.isEmpty() ? "" : ": " + own);
    } else if (op != null && op.queue != null) {
      text.append("; queued in jfabric");
    } else if (!pending && failure != null) {
      text.append(holder == null ? "; " : "; buffer still held; ").append(failure.getMessage());
    }
    return text.toString();
  }

  private IllegalStateException notReusable() {
    if (!reusable) {
      return new IllegalStateException(
          "This request cannot be reused. Take one from newRequest().");
    }
    return new IllegalStateException(
        "The request is still in flight, or its callback has not run. Poll until it is finished, or take another from newRequest().");
  }
}
