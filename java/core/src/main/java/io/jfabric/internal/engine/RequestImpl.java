package io.jfabric.internal.engine;

import io.jfabric.CancelledException;
import io.jfabric.FabricException;
import io.jfabric.MemoryType;
import io.jfabric.Request;
import io.jfabric.TimedOutException;
import io.jfabric.internal.events.Recorder;
import io.jfabric.internal.events.SlowOperationEvent;
import io.jfabric.internal.text.Units;
import io.jfabric.spi.Buffers;
import java.time.Duration;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The application's handle on an operation. As a runnable, it reports the operation's end. */
final class RequestImpl extends Bare implements Request, Runnable, BooleanSupplier {
  private final Engine engine;
  private final Guard guard;
  private final boolean reusable;

  /** With a callback, a request stays pending until that runs, so that it is not reused before. */
  private boolean pending;

  private boolean reportQueued;
  private boolean reported;
  private @Nullable Op op;
  private @Nullable Op holder;
  private @Nullable Consumer<? super Request> callback;
  private @Nullable Consumer<RequestImpl> observer;
  private @Nullable Object attachment;
  private @Nullable FabricException failure;

  private @Nullable Kind kind;
  private @Nullable EndpointImpl peer;
  private MemoryType memoryType = MemoryType.HOST;
  private long began;
  private long length;
  private long value;

  RequestImpl(Engine engine, boolean reusable) {
    this.engine = engine;
    guard = engine.guard;
    this.reusable = reusable;
  }

  /** Checks a request that the application wants to reuse. */
  static RequestImpl reusable(Engine engine, Request request) {
    if (!(Objects.requireNonNull(request, "request") instanceof RequestImpl own)
        || own.engine != engine) {
      throw new IllegalArgumentException(
          "The request is of another worker. Take one from newRequest() of " + engine.label + ".");
    }
    if (own.pending || own.reportQueued || !own.reusable) {
      throw own.notReusable();
    }
    return own;
  }

  void begin(Op started) {
    op = started;
    if (lease == null) {
      reset(started.kind, started.endpoint, started.memoryType);
      pending = true;
      length = 0;
      engine.counters.pending += started.kind.role == Kind.Role.MILESTONE ? 0 : 1;
    }
  }

  /** For an operation without a record. {@link #done} follows, or {@link #begin} if it gets one. */
  void beginBare(Kind what, @Nullable EndpointImpl to, MemoryType type) {
    reset(what, to, type);
    pending = true;
    length = 0;
    engine.counters.pending++;
  }

  Kind kind() {
    return Objects.requireNonNull(kind);
  }

  @Nullable EndpointImpl peer() {
    return peer;
  }

  /** For an operation that the library finished before the request heard of it. */
  void doneAtOnce(Kind what, EndpointImpl to, MemoryType type, long bytes, long sentTag) {
    reset(what, to, type);
    done(bytes, sentTag);
  }

  /** As {@link #doneAtOnce}, for an atomic operation. */
  void fetchedAtOnce(EndpointImpl from, int width, long old) {
    doneAtOnce(Kind.ATOMIC, from, MemoryType.HOST, width, 0);
    value = old;
  }

  /** An operation without a record has succeeded. */
  void done(long bytes, long sentTag) {
    length = bytes;
    tag = sentTag;
    value = 0;
    engine.counters.done++;
    conclude();
  }

  void finish(Op ended, @Nullable FabricException why) {
    op = null;
    failure = why;
    if (ended.abandoned && (ended.lease != null || ended.context instanceof Buffers)) {
      holder = ended;
    }
    length = why == null ? ended.length : ended.kind == Kind.STREAM_RECEIVE ? ended.done : 0;
    tag = ended.tag;
    value = ended.value;
    if (ended.kind.role != Kind.Role.MILESTONE) {
      Counters counters = engine.counters;
      counters.pending--;
      if (why == null) {
        counters.done++;
      } else if (why instanceof CancelledException) {
        counters.cancelled++;
      } else {
        counters.failed++;
      }
      if (ended.kind.role == Kind.Role.OUTGOING
          && engine.control.coarseNanos() - began >= engine.slowNanos) {
        recordSlow(ended);
      }
    }
    conclude();
  }

  void bufferReleased(Op released) {
    if (released.equals(holder)) {
      holder = null;
    }
  }

  /** Tells of the current operation's end once, before the application's callback may reuse it. */
  void observe(Consumer<RequestImpl> once) {
    if (pending) {
      observer = observer == null ? once : observer.andThen(once);
    } else {
      once.accept(this);
    }
  }

  boolean belongsTo(Engine owner) {
    return engine == owner;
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
  public boolean getAsBoolean() {
    return !pending;
  }

  @Override
  public State state() {
    guard.checkThread();
    return stateNow();
  }

  @Override
  public boolean isFinished() {
    guard.checkThread();
    return !pending;
  }

  @Override
  public Request await() {
    return await(engine.timeoutNanos);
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
    if (!hadEnded && !engine.waiting.until(this, nanos)) {
      throw new TimedOutException(
          "Timed out after %s, while the operation goes on: %s. Wait again, or cancel it."
              .formatted(Units.duration(Duration.ofNanos(nanos)), describe()));
    }
    if (failure != null) {
      throw failure;
    }
    if (hadEnded) {
      engine.progress.keepUp();
    }
    return this;
  }

  @Override
  public Request deadline(Duration fromNow) {
    long nanos = Units.nanos(fromNow);
    int entry = guard.tryEnter();
    try {
      Op op = entry == Guard.GONE ? null : record();
      if (op != null && op.cause == null) {
        if (op.kind == Kind.CLOSE || (op.endpoint != null && op.endpoint.life.isDown())) {
          engine.timers.scheduleByLatest(op, nanos);
        } else {
          engine.timers.schedule(op, nanos);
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
      Op op = entry == Guard.GONE ? null : record();
      if (op != null) {
        op.driver.cancel(op);
      }
    } finally {
      guard.exit(entry);
    }
  }

  @Override
  public Request onComplete(Consumer<? super Request> newCallback) {
    Objects.requireNonNull(newCallback, "callback");
    int entry = guard.tryEnterToGather();
    try {
      if (entry == Guard.GONE) {
        throw guard.closed();
      }
      callback = newCallback;
      if (kind != null && !pending && !reported) {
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
  public @Nullable FabricException failure() {
    guard.checkThread();
    return pending ? null : failure;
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

  /** The record of the operation in flight, which a bare receive gets now. */
  private @Nullable Op record() {
    engine.shortcut.recordPosted(this);
    return op;
  }

  private void reset(Kind what, @Nullable EndpointImpl to, MemoryType type) {
    // Unchanged references are not stored again, which spares the collector's write barrier.
    if (kind != what) {
      kind = what;
    }
    if (peer != to) {
      peer = to;
    }
    if (memoryType != type) {
      memoryType = type;
    }
    began = engine.control.coarseNanos();
    failure = null;
    holder = null;
    reported = false;
  }

  private void recordSlow(Op ended) {
    if (Recorder.isStarted()) {
      SlowOperationEvent.emit(
          engine.fabric.transport(),
          engine.name,
          peer == null ? "" : peer.name,
          ended.kind.words(),
          ended.length,
          engine.control.coarseNanos() - began,
          failure);
    }
  }

  private void conclude() {
    pending = callback != null || observer != null;
    if (pending) {
      queueReport();
    }
  }

  private void queueReport() {
    if (!reportQueued) {
      reportQueued = true;
      engine.callbacks.later(this);
    }
  }

  private State stateNow() {
    if (pending) {
      return State.PENDING;
    }
    if (failure != null) {
      return failure instanceof CancelledException ? State.CANCELLED : State.FAILED;
    }
    return kind == null ? State.IDLE : State.DONE;
  }

  private String account() {
    if (kind == null) {
      return "no operation, idle";
    }
    Op op = record();
    StringBuilder text = new StringBuilder(kind.words());
    text.append(", ").append(stateNow().name().toLowerCase(Locale.ROOT));
    text.append(", ").append(op == null ? length : op.length).append(" bytes");
    text.append(", ").append(memoryType.name().toLowerCase(Locale.ROOT)).append(" memory");
    text.append(", peer ").append(peer == null ? "any" : peer.name);
    text.append(", age ")
        .append(TimeUnit.NANOSECONDS.toMillis(engine.control.coarseNanos() - began));
    text.append(" ms");
    if (op != null && op.kind == Kind.RECEIVE) {
      text.append(", tag 0x").append(Long.toHexString(op.tag));
      text.append(op.mask == -1 ? "" : "/0x" + Long.toHexString(op.mask));
    }
    if (op != null && op.inLibrary()) {
      String own = engine.port.describeOperation(op.token).strip().replaceAll("\\s+", " ");
      text.append("; in ").append(engine.port.nativeCall(op.call));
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
