package io.jfabric.messaging.internal.engine;

import io.jfabric.Access;
import io.jfabric.BackPressureException;
import io.jfabric.CancelledException;
import io.jfabric.Fabric;
import io.jfabric.FabricException;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.TimedOutException;
import io.jfabric.WaitStrategy;
import io.jfabric.Worker;
import io.jfabric.internal.support.Reactor;
import io.jfabric.internal.support.ThreadOwner;
import io.jfabric.internal.support.Timers;
import io.jfabric.internal.support.WaitLoop;
import io.jfabric.internal.text.PortRange;
import io.jfabric.internal.text.Units;
import io.jfabric.messaging.Message;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.Rail;
import io.jfabric.messaging.Window;
import io.jfabric.messaging.internal.local.LocalCopier;
import io.jfabric.messaging.internal.local.Packing;
import io.jfabric.messaging.internal.rails.Device;
import io.jfabric.messaging.internal.wire.MessengerAddress;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** A messenger: its rails, its shared parts, and the poll that drives them. */
public final class Engine implements Messenger, Reactor {
  /** The messenger's log. */
  public static final System.Logger LOG = System.getLogger("io.jfabric.messaging");

  private static final long LONGEST_TICK = 100_000_000;
  private static final long IDLE_TICK = 60_000_000_000L;

  /** They expire in a poll. */
  public final Timers deadlines = new Timers();

  final Limits limits;
  final Fabric home;
  final FramePool pool;
  final Scratch scratch;
  final List<RailImpl> rails = new ArrayList<>();
  final PeerRegistry registry;
  final Matcher matcher;
  final Handlers handlers;
  final Map<Long, WindowImpl> windows = new HashMap<>();
  final ArrayDeque<Session> toServe = new ArrayDeque<>();
  final ArrayDeque<Session> toRetry = new ArrayDeque<>();

  final List<Fabric> ownFabrics = new ArrayList<>();
  final long tickInterval;

  final Packing.Budget packingBudget;

  private final List<AddressServer> addressServers = new ArrayList<>();
  private final ArrayDeque<Runnable> events = new ArrayDeque<>();
  private final ArrayDeque<Runnable> callbacks = new ArrayDeque<>();
  private final ExitDrain owner = new ExitDrain(this);
  private final Waiting waiting = new Waiting();
  private volatile List<Worker> workers = List.of();

  private @Nullable LocalCopier copier;
  private long now = System.nanoTime();
  private long clock;
  private long turns;
  private long lastTick;
  private long nextTick;
  private int progress;
  private boolean polling;
  private boolean borrowed;
  private boolean wasBorrowed;
  private boolean closeAsked;
  private boolean closing;
  private boolean closed;

  @SuppressWarnings("NullAway") // The parts keep this object, and use it only later.
  Engine(Limits limits, Fabric home, int mostRails, long id) {
    this.limits = limits;
    this.home = home;
    tickInterval = Math.min(LONGEST_TICK, limits.railTimeout / 8);
    pool = new FramePool(home, limits, mostRails);
    scratch = new Scratch(pool, limits.frameBytes);
    registry = new PeerRegistry(this, id, Openers.RANDOM.nextInt());
    packingBudget = new Packing.Budget((long) limits.poolMax * limits.frameBytes);
    matcher = new Matcher(this);
    handlers = new Handlers(this);
  }

  void addRail(Device device, Fabric fabric) {
    try {
      rails.add(new RailImpl(this, rails.size(), device, fabric));
    } catch (RuntimeException failed) {
      pool.forget(rails.size());
      throw failed;
    }
    workers = rails.stream().map(rail -> rail.worker).toList();
    owner.watch(workers.get(workers.size() - 1));
    registry.updateAddress();
  }

  /** What lends memory within this host, and copies from the loans of others. */
  public LocalCopier copier() {
    copier = copier == null ? new LocalCopier(home) : copier;
    return copier;
  }

  void checkRoom(int pending, String what) {
    if (pending >= limits.maxPending) {
      throw noRoom(pending, what);
    }
  }

  BackPressureException noRoom(int pending, String what) {
    return new BackPressureException(
        "%s %s are pending (%s). Let some complete first."
            .formatted(pending, what, MessengerOptions.MAX_PENDING));
  }

  @Override
  public ThreadOwner owner() {
    return owner;
  }

  void checkThread() {
    owner.checkThread();
  }

  @Override
  public Duration timeout() {
    return limits.timeout;
  }

  void checkOpen() {
    checkThread();
    if (closed) {
      throw new IllegalStateException("The messenger is closed.");
    }
  }

  boolean isPolling() {
    return polling;
  }

  /** Whether {@link ExitDrain} takes this turn, in which no handler may run. */
  boolean isBorrowed() {
    return borrowed;
  }

  /** Whether it closes, or has closed. */
  public boolean isClosing() {
    return closing;
  }

  /** The system's clock, as the last poll read it. */
  long now() {
    return now;
  }

  /**
   * A clock that all but stands while the application does not poll. Failures are timed by it, so
   * that this side's own absence is not held against a peer.
   */
  long clock() {
    return clock;
  }

  /** How many polls have begun. */
  long turns() {
    return turns;
  }

  boolean confirmDrainedSince(long turn) {
    return rails.stream().allMatch(rail -> rail.receives.confirmDrainedSince(turn));
  }

  /** Asks for a tick no later than this reading of {@link #clock}. */
  void tickBy(long time) {
    nextTick = Math.min(nextTick, time);
  }

  /** The first peer has come. The time before it is not held against it. */
  void startTicking() {
    lastTick = clock;
    tickBy(clock + tickInterval);
  }

  /** Queues what a callback of the core has reported. */
  void post(Runnable event) {
    events.add(event);
  }

  @Override
  public void later(Runnable callback) {
    callbacks.add(callback);
  }

  /** Runs the application's code between polls, under the rules of a callback. */
  public void runAsCallback(Runnable code) {
    checkThread();
    polling = true;
    try {
      code.run();
    } finally {
      polling = false;
    }
  }

  void noteProgress() {
    progress++;
  }

  /** Runs those that wait, but not those that they add. */
  void runCallbacks() {
    for (int left = callbacks.size(); left > 0; left--) {
      progress++;
      try {
        callbacks.remove().run();
      } catch (RuntimeException | Error thrown) {
        LOG.log(Level.WARNING, "A callback of the messenger threw.", thrown);
      }
    }
  }

  @Override
  public boolean pollUntil(BooleanSupplier condition, long nanos) {
    checkPollable();
    return owner.await(waiting, condition, nanos);
  }

  /** Waits for peers that have started to close, and ends those that take too long. */
  void closePeers(List<Session> peers) {
    BooleanSupplier ended = () -> peers.stream().allMatch(Session::hasEnded);
    try {
      if (!ended.getAsBoolean()) {
        // Each peer ends its own close in time.
        pollUntil(ended, Units.nanos(limits.closeTimeout) + limits.livenessTimeout);
      }
    } catch (CancelledException interrupted) {
      LOG.log(Level.DEBUG, "A close was interrupted, and is forced.");
    } finally {
      peers.forEach(Session::forceClose);
    }
  }

  private int turn(boolean pollWorkers) {
    assert !polling : "a poll inside a poll";
    polling = true;
    progress = 0;
    turns++;
    try {
      if (wasBorrowed) {
        wasBorrowed = false;
        registry.peers().forEach(Session::readHeldFrames);
      }
      advance(pollWorkers);
      runCallbacks();
      servePeers();
      runCallbacks();
      owner.review();
      progress += events.size() + toServe.size() + callbacks.size();
    } catch (RuntimeException | Error thrown) {
      closeIfBroken(thrown);
      throw thrown;
    } finally {
      polling = false;
    }
    int work = progress;
    if (closeAsked) {
      closeAsked = false;
      close();
    }
    return work;
  }

  /** A turn without handlers and callbacks; false if the messenger has closed. */
  boolean turnAtExit() {
    if (closed) {
      return false;
    }
    boolean interrupted = polling;
    polling = true;
    borrowed = true;
    wasBorrowed = true;
    try {
      advance(true);
      registry.peers().forEach(peer -> peer.channel.acknowledgeSoon());
      servePeers();
      owner.review();
    } finally {
      borrowed = false;
      polling = interrupted;
    }
    return true;
  }

  private void advance(boolean pollWorkers) {
    for (int index = 0; index < rails.size(); index++) {
      RailImpl rail = rails.get(index);
      progress += pollWorkers ? rail.poll() : 0;
      rail.receives.repost();
    }
    long before = now;
    now = System.nanoTime();
    clock += Math.min(now - before, 2 * tickInterval);
    for (int left = events.size(); left > 0; left--) {
      progress++;
      events.remove().run();
    }
    deadlines.expire(now);
    if (clock >= nextTick) {
      tick();
    }
  }

  /** The core closes a worker whose own code has thrown. No operation would complete after that. */
  private void closeIfBroken(Throwable thrown) {
    if (workers.stream().anyMatch(Worker::isClosed)) {
      polling = false;
      registry.peers().forEach(peer -> peer.drop(thrown));
      close();
    }
  }

  private void servePeers() {
    for (int left = toRetry.size(); left > 0; left--) {
      Session peer = toRetry.remove();
      peer.waitsForRoom = false;
      peer.service(!borrowed);
    }
    for (int left = toServe.size(); left > 0; left--) {
      Session peer = toServe.remove();
      peer.queued = false;
      progress++;
      peer.service(!borrowed);
    }
  }

  private void tick() {
    long elapsed = clock - lastTick;
    lastTick = clock;
    List<Session> peers = registry.peers();
    boolean idle = peers.isEmpty() && rails.stream().allMatch(rail -> rail.reclaimer.isEmpty());
    nextTick = clock + (idle ? IDLE_TICK : tickInterval);
    for (RailImpl rail : rails) {
      rail.reclaimer.tick();
      rail.receives.tick(peers.size() > 1);
    }
    peers.forEach(peer -> peer.tick(elapsed));
  }

  /** A worker that lingers may still hold pieces, whose operations must not complete before. */
  private void awaitMemory() {
    long end = System.nanoTime() + 2 * limits.livenessTimeout;
    boolean interrupted = false;
    for (RailImpl rail : rails) {
      while (!rail.reclaimer.release() && end - System.nanoTime() > 0) {
        interrupted |= Thread.interrupted();
        LockSupport.parkNanos(1_000_000);
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private void checkPollable() {
    checkOpen();
    if (polling) {
      throw new IllegalStateException(
          "A handler or callback must not poll, wait or hand over. Use Operation.onComplete.");
    }
  }

  @Override
  public List<Rail> rails() {
    return List.copyOf(rails);
  }

  @Override
  public Region allocate(long bytes) {
    return home.allocate(bytes);
  }

  @Override
  public Region register(ByteBuffer direct) {
    return home.register(direct);
  }

  @Override
  public Region map(Path file, Access access) {
    return home.map(file, access);
  }

  @Override
  public Region map(Path file, Access access, long offset, long length) {
    return home.map(file, access, offset, length);
  }

  @Override
  public byte[] address() {
    checkOpen();
    return sharedAddress();
  }

  /** The {@link #address}, for any thread. */
  public byte[] sharedAddress() {
    return registry.address().toBytes();
  }

  @Override
  public InetSocketAddress listen(String address) {
    checkOpen();
    PortRange ports = PortRange.parse(home.option(Option.PORTS));
    AddressServer server = new AddressServer(address, ports, this::sharedAddress);
    addressServers.add(server);
    return server.address();
  }

  @Override
  public Peer connect(String address) {
    checkPollable();
    Duration timeout = limits.connectTimeout;
    long end = System.nanoTime() + Units.nanos(timeout);
    CompletableFuture<MessengerAddress> answer = AddressServer.ask(address, timeout);
    var unused = answer.whenComplete((found, failure) -> wakeWorkers());
    if (!pollUntil(answer::isDone, Units.nanos(timeout))) {
      throw AddressServer.noAnswer(address, timeout);
    }
    Session peer;
    try {
      peer = registry.dial(answer.join());
    } catch (CompletionException failed) {
      throw failed.getCause() instanceof FabricException cause ? cause : failed;
    }
    Operation connection = peer.connected();
    if (!pollUntil(connection::isFinished, end - System.nanoTime())) {
      TimedOutException late =
          new TimedOutException(
              "No rail reached %s within %s (%s). %s"
                  .formatted(
                      peer,
                      Option.TIMEOUT.format(timeout),
                      Option.CONNECT_TIMEOUT,
                      peer.routes.lastErrors()));
      peer.fail(late);
    }
    connection.await();
    return peer;
  }

  @Override
  public Peer peer(byte[] address) {
    return peer(MessengerAddress.parse(address));
  }

  /** The same, for an address that has been parsed. */
  public Session peer(MessengerAddress address) {
    checkOpen();
    return registry.dial(address);
  }

  @Override
  public List<Peer> peers() {
    checkThread();
    return List.copyOf(registry.peers());
  }

  @Override
  public void onPeer(@Nullable Consumer<? super Peer> callback) {
    checkOpen();
    registry.onPeer(callback);
  }

  @Override
  public void onMessage(int type, Message.@Nullable Handler handler) {
    Checks.checkType(type);
    setHandler(type, handler);
  }

  /** Sets where to look for the handler of a type that has none. */
  public void onOtherMessages(IntFunction<Message.@Nullable Handler> lookUp) {
    handlers.others = lookUp;
  }

  /** As {@link #onMessage}, for jfabric's own types too. */
  public void setHandler(int type, Message.@Nullable Handler handler) {
    checkOpen();
    handlers.set(type, handler);
  }

  @Override
  public Operation receive(Slice buffer, long tag, long mask) {
    checkOpen();
    return matcher.receive(null, buffer, tag, mask);
  }

  @Override
  public Window expose(Slice memory, Access access) {
    checkOpen();
    Slice checked =
        Objects.requireNonNull(access, "access") == Access.READ
            ? Checks.readable(memory)
            : Checks.writable(memory);
    long key;
    do {
      key = ThreadLocalRandom.current().nextLong();
    } while (key == 0 || windows.containsKey(key));
    WindowImpl window = new WindowImpl(this, key, checked, access);
    windows.put(key, window);
    return window;
  }

  @Override
  public int poll() {
    checkPollable();
    return turn(true);
  }

  @Override
  public boolean waitForEvent(Duration timeout) {
    return pollUntil(waiting, Units.nanos(timeout));
  }

  @Override
  public void wakeUp() {
    waiting.woken.set(true);
    wakeWorkers();
  }

  void wakeWorkers() {
    List<Worker> all = workers;
    if (!all.isEmpty()) {
      all.get(0).wakeUp();
    }
  }

  @Override
  public void handOver(Thread newOwner) {
    checkPollable();
    Objects.requireNonNull(newOwner, "newOwner");
    workers.forEach(worker -> worker.handOver(newOwner));
    owner.handOver(newOwner);
  }

  @Override
  public String describe() {
    checkThread();
    StringBuilder text = new StringBuilder(String.format("messenger %08x", registry.id >>> 32));
    for (RailImpl rail : rails) {
      text.append("\nrail ").append(rail).append(": ").append(rail.mbitPerSecond());
      text.append(" Mbit/s, ").append(rail.counters).append("; ");
      text.append(rail.reclaimer);
    }
    text.append('\n').append(pool).append('\n').append(matcher);
    registry.peers().forEach(peer -> text.append('\n').append(peer.describe()));
    return text.toString();
  }

  @Override
  public void close() {
    checkThread();
    if (closing) {
      return;
    }
    if (polling) {
      closeAsked = true;
      return;
    }
    closing = true;
    try {
      addressServers.forEach(AddressServer::close);
      List<Session> peers = registry.peers();
      peers.forEach(Session::startClose);
      closePeers(peers);
    } finally {
      closed = true;
      owner.closed();
      matcher.close(new CancelledException("The messenger was closed."));
      // First, since a worker lingers in the background only for regions that are closed.
      pool.close();
      rails.forEach(RailImpl::close);
      awaitMemory();
      polling = true;
      while (!callbacks.isEmpty()) {
        runCallbacks();
      }
      polling = false;
      events.clear();
      // The last callbacks may have made it grow again.
      pool.close();
      if (copier != null) {
        copier.close();
      }
      ownFabrics.forEach(Fabric::close);
    }
  }

  /**
   * Rests as soon as it is idle, in the workers' own wait, which spins, yields or sleeps. As a
   * condition, it says whether there was an event.
   */
  private final class Waiting extends WaitLoop implements BooleanSupplier {
    final AtomicBoolean woken = new AtomicBoolean();
    private boolean workersPolled;
    private int lastWork;

    Waiting() {
      super(WaitStrategy.SLEEP, 0);
    }

    @Override
    public int poll() {
      boolean pollWorkers = !workersPolled;
      workersPolled = false;
      lastWork = turn(pollWorkers);
      return lastWork;
    }

    @Override
    public boolean getAsBoolean() {
      return lastWork > 0 || closed || woken.getAndSet(false);
    }

    @Override
    public void refuseIfFutile() {
      checkOpen();
    }

    @Override
    public void rest(BooleanSupplier condition, long time, long idle, long atMost) {
      long nanos = Math.min(atMost, Math.min(nextTick - clock, deadlines.nanosToNext(time)));
      List<Worker> all = workers;
      Duration limit = Duration.ofNanos(nanos);
      try {
        workersPolled =
            nanos > 0
                && (all.size() == 1
                    ? all.get(0).waitForEvent(limit)
                    : Worker.waitForAny(all, limit));
      } catch (RuntimeException | Error thrown) {
        closeIfBroken(thrown);
        throw thrown;
      }
    }
  }
}
