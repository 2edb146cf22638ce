package io.jfabric.zerocopy.internal.engine;

import io.jfabric.Access;
import io.jfabric.AccessDeniedException;
import io.jfabric.BackPressureException;
import io.jfabric.CancelledException;
import io.jfabric.Fabric;
import io.jfabric.FabricException;
import io.jfabric.MemoryType;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.TimedOutException;
import io.jfabric.internal.support.HostId;
import io.jfabric.internal.support.Reactor;
import io.jfabric.messaging.Message;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.internal.layers.Layers;
import io.jfabric.messaging.internal.local.LocalCopier;
import io.jfabric.messaging.internal.local.ProcessLocation;
import io.jfabric.zerocopy.Descriptor;
import io.jfabric.zerocopy.Parcel;
import io.jfabric.zerocopy.RemoteDescriptor;
import io.jfabric.zerocopy.Route;
import io.jfabric.zerocopy.Transfer;
import io.jfabric.zerocopy.ZeroCopy;
import io.jfabric.zerocopy.ZeroCopyOptions;
import java.lang.System.Logger.Level;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Chooses who moves a transfer's bytes and by which route, and speaks to the other side. */
public final class Engine implements ZeroCopy {
  static final System.Logger LOG = System.getLogger("io.jfabric.zerocopy");

  /** A messenger keeps its engine alive, through its handler. */
  private static final Map<Messenger, WeakReference<Engine>> ENGINES = new WeakHashMap<>();

  /** An answer may take as long as the application likes; only the peer's loss ends the wait. */
  private static final Duration PATIENCE = Duration.ofDays(3650);

  final Messenger messenger;
  final Reactor reactor;
  final Fabric home;
  final LocalCopier copier;
  final GrantTable grants = new GrantTable();

  /** Those that are registered. */
  final Set<DescriptorImpl> buffers = new LinkedHashSet<>();

  private final boolean copies;
  private final boolean attaches;
  private final Parcels parcels;
  private final Set<Operation> operations = new LinkedHashSet<>();

  /** The destinations that a source's owner was asked to fill, by their window's key. */
  private final Map<Long, Slice> destinations = new HashMap<>();

  private int steps;
  private boolean closed;

  @SuppressWarnings("NullAway") // The parcels keep this object, and use it only later.
  private Engine(Messenger messenger) {
    this.messenger = messenger;
    home = messenger.rails().get(0).fabric();
    reactor = Layers.reactorOf(messenger);
    reactor.owner().checkThread();
    copier = Layers.copierOf(messenger);
    copies = home.option(ZeroCopyOptions.COPY);
    attaches = home.option(ZeroCopyOptions.CROSS_MEMORY);
    parcels = new Parcels(this, home.option(ZeroCopyOptions.PARCEL_MEMORY));
    Layers.onMessage(messenger, ControlMessage.TYPE, this::onMessage);
  }

  /** See {@link ZeroCopy#of}. */
  public static synchronized ZeroCopy of(Messenger messenger) {
    WeakReference<Engine> known = ENGINES.get(messenger);
    Engine engine = known == null ? null : known.get();
    if (engine == null || engine.closed) {
      engine = new Engine(messenger);
      ENGINES.put(messenger, new WeakReference<>(engine));
    }
    return engine;
  }

  void checkThread() {
    reactor.owner().checkThread();
  }

  void checkOpen() {
    checkThread();
    if (closed) {
      throw new IllegalStateException("The ZeroCopy is closed.");
    }
  }

  /** The step counts as {@link #pending} until it runs. */
  void later(Runnable step) {
    reactor.later(
        () -> {
          steps--;
          step.run();
        });
    steps++;
  }

  /** Runs a step of a transfer. If it throws, the peer is dropped, so that it waits for nothing. */
  void guarded(Peer peer, Runnable step) {
    try {
      step.run();
    } catch (RuntimeException | Error thrown) {
      Layers.drop(peer, thrown);
    }
  }

  /** Runs the application's code, and logs what it throws; false if it threw. */
  boolean asApplication(Runnable code) {
    try {
      code.run();
      return true;
    } catch (RuntimeException | Error thrown) {
      LOG.log(Level.WARNING, "A callback of a transfer or a parcel threw.", thrown);
      return false;
    }
  }

  void pollUnlessPolling() {
    try {
      messenger.poll();
    } catch (IllegalStateException inHandler) {
      LOG.log(Level.TRACE, "The callbacks run when the handler has returned.", inHandler);
    }
  }

  /** The route that is worth trying towards a place. */
  Route routeTo(ProcessLocation location) {
    if (location.process() == ProcessLocation.HERE.process()) {
      return copies ? Route.COPY : Route.RAILS;
    }
    return attaches && location.isNeighbour() ? Route.CROSS_MEMORY : Route.RAILS;
  }

  private boolean read(ProcessLocation location, RemoteHandle handle, long offset, Slice target) {
    return routeTo(location) != Route.RAILS
        && copier.read(location.pid(), handle.remoteAddress(), offset, target);
  }

  void revokeAll(List<Export> exports, Runnable then) {
    steps++;
    Countdown all =
        new Countdown(
            exports.size() + 1,
            unused -> {
              steps--;
              then.run();
            });
    exports.forEach(export -> export.revoke(all::arrive));
    all.arrive();
  }

  /**
   * Moves bytes between the start of some memory and a handle, by the shortest route that works.
   */
  void move(
      boolean put,
      Slice memory,
      Peer peer,
      ProcessLocation location,
      RemoteHandle handle,
      Consumer<Outcome> then) {
    move(put, memory, put ? memory.length() : handle.length(), peer, location, handle, 0, then);
  }

  /** As the other form, for so many bytes at an offset in the handle's memory. */
  void move(
      boolean put,
      Slice memory,
      long length,
      Peer peer,
      ProcessLocation location,
      RemoteHandle handle,
      long offset,
      Consumer<Outcome> then) {
    Outcome now = null;
    try {
      Slice mine = memory.slice(0, length);
      if (put
          ? routeTo(location) == Route.COPY && copier.write(handle.remoteAddress(), offset, mine)
          : read(location, handle, offset, mine)) {
        now = Outcome.done(routeTo(location));
      } else {
        follow(
            peer,
            put ? peer.put(mine, handle.key(), offset) : peer.get(mine, handle.key(), offset),
            failure ->
                then.accept(failure == null ? Outcome.done(Route.RAILS) : Outcome.failed(failure)));
      }
    } catch (BackPressureException full) {
      later(
          () ->
              guarded(peer, () -> move(put, memory, length, peer, location, handle, offset, then)));
    } catch (RuntimeException | Error unusable) {
      now = Outcome.thrown(unusable);
    }
    if (now != null) {
      then.accept(now);
    }
  }

  /** Puts a source for a peer that has asked. On this host, the peer is asked back to read it. */
  void putFor(
      Peer peer,
      Slice source,
      ProcessLocation location,
      RemoteHandle handle,
      Consumer<Outcome> then) {
    Runnable put = () -> move(true, source, peer, location, handle, then);
    if (handle.remoteAddress().token() == 0 || routeTo(location) != Route.CROSS_MEMORY) {
      put.run();
      return;
    }
    try {
      ask(
          peer,
          List.of(source),
          null,
          handles ->
              ControlMessage.of(
                  ControlMessage.Kind.READ_REQUEST, Status.NONE, handle.key(), handles.get(0)),
          outcome -> {
            if (outcome.failure() == null) {
              then.accept(outcome);
            } else {
              put.run();
            }
          });
    } catch (RuntimeException | Error refused) {
      put.run();
    }
  }

  /**
   * Exports some memory, asks a peer to use it, and revokes it when it has answered.
   *
   * @param writer where the peer is, if it is asked to write
   */
  void ask(
      Peer peer,
      List<? extends Slice> memory,
      @Nullable ProcessLocation writer,
      Function<List<RemoteHandle>, ControlMessage> question,
      Consumer<Outcome> then) {
    List<Export> exports = new ArrayList<>();
    Region staging = null;
    Operation request;
    try {
      for (Slice each : memory) {
        exports.add(new Export(this, each, writer == null ? Access.READ : Access.WRITE));
      }
      // A writer must not make local copies that this side has turned off.
      boolean railsOnly = writer != null && routeTo(writer) == Route.RAILS;
      List<RemoteHandle> handles =
          exports.stream()
              .map(each -> railsOnly ? each.handle.withoutRemoteAddress() : each.handle)
              .toList();
      byte[] control = question.apply(handles).toBytes();
      staging = messenger.allocate((long) Status.BYTES + control.length);
      staging.putShort(0, Status.NONE.code());
      staging.putBytes(Status.BYTES, control);
      Slice text = staging.slice(Status.BYTES, control.length);
      request = peer.request(ControlMessage.TYPE, text, staging.slice(0, Status.BYTES), PATIENCE);
    } catch (RuntimeException | Error refused) {
      revokeAll(exports, staging == null ? () -> {} : staging::close);
      throw refused;
    }
    Region answer = staging;
    follow(
        peer,
        request,
        failure -> {
          try (answer) {
            exports.forEach(export -> destinations.remove(export.handle.key()));
            Outcome outcome =
                failure == null
                    ? Status.of(answer.getShort(0)).outcome(peer)
                    : Outcome.failed(failure);
            revokeAll(exports, () -> guarded(peer, () -> then.accept(outcome)));
          } catch (RuntimeException | Error thrown) {
            Layers.drop(peer, thrown);
            revokeAll(exports, () -> then.accept(Outcome.thrown(thrown)));
          }
        });
    if (writer != null) {
      destinations.put(exports.get(0).handle.key(), memory.get(0));
    }
  }

  @Override
  public Descriptor.Builder descriptor(ByteBuffer direct) {
    checkOpen();
    if (!direct.isDirect()) {
      throw new IllegalArgumentException(
          "A heap buffer cannot be described, since the collector moves it. Use a direct one.");
    }
    ByteBuffer own = direct.slice();
    return new DescriptorImpl.Settings(
        this, own.remaining(), own.isReadOnly(), false, () -> home.register(own));
  }

  @Override
  public Descriptor.Builder descriptor(Slice memory) {
    checkOpen();
    requireHost(memory);
    return new DescriptorImpl.Settings(
        this, memory.length(), memory.isReadOnly(), true, () -> home.register(memory));
  }

  @Override
  public Transfer get(Descriptor destination, RemoteDescriptor source) {
    return start(false, own(destination), RemoteDescriptorImpl.of(source));
  }

  @Override
  public Transfer put(Descriptor source, RemoteDescriptor destination) {
    return start(true, own(source), RemoteDescriptorImpl.of(destination));
  }

  @Override
  public Transfer send(Peer to, int type, byte[] body, List<? extends Slice> attachments) {
    checkOpen();
    attachments.forEach(Engine::requireHost);
    return parcels.send(to, type, body, attachments);
  }

  private static void requireHost(Slice memory) {
    if (memory.memoryType() != MemoryType.HOST) {
      throw new IllegalArgumentException(
          "A transfer takes host memory only. Use an Endpoint for " + memory.memoryType() + ".");
    }
  }

  @Override
  public void onParcel(int type, @Nullable Consumer<? super Parcel> handler) {
    checkOpen();
    parcels.listen(type, null, handler);
  }

  @Override
  public void onParcel(
      int type, Consumer<? super Parcel.Offer> placer, Consumer<? super Parcel> handler) {
    checkOpen();
    parcels.listen(
        type, Objects.requireNonNull(placer, "placer"), Objects.requireNonNull(handler, "handler"));
  }

  @Override
  public int pending() {
    checkThread();
    return operations.size() + steps + parcels.pending();
  }

  @Override
  public void close() {
    checkThread();
    if (!closed) {
      closed = true;
      grants.revokeAll(new CancelledException("The ZeroCopy was closed before a transfer."));
      List.copyOf(buffers).forEach(DescriptorImpl::close);
      parcels.close();
      List.copyOf(operations).forEach(operation -> operation.deadline(Duration.ZERO));
    }
  }

  private DescriptorImpl own(Descriptor descriptor) {
    if (!(Objects.requireNonNull(descriptor) instanceof DescriptorImpl buffer)
        || buffer.engine != this) {
      throw new IllegalArgumentException("The descriptor is of another ZeroCopy.");
    }
    buffer.checkOpen();
    return buffer;
  }

  private Transfer start(boolean put, DescriptorImpl mine, RemoteDescriptorImpl theirs) {
    long length = put ? mine.length() : theirs.length();
    check(put, mine, theirs, length);
    Peer owner = messenger.peer(theirs.owner());
    TransferImpl transfer = mine.newTransfer(length);
    Slice memory = mine.acquire();
    Consumer<Outcome> end =
        outcome -> {
          try {
            mine.release();
          } finally {
            transfer.end(outcome);
          }
        };
    // No process writes into another, so there the destination's owner reads.
    if (theirs.handle().isOpen()
        && theirs.holder() == HostId.digest(messenger.address())
        && !(put && routeTo(theirs.location()) == Route.CROSS_MEMORY)) {
      move(
          put,
          memory,
          owner,
          theirs.location(),
          theirs.handle(),
          outcome -> {
            tell(
                owner,
                () ->
                    ControlMessage.of(
                        ControlMessage.Kind.COMPLETED,
                        outcome.answer(),
                        theirs.grantId(),
                        RemoteHandle.closed(length)));
            end.accept(outcome);
          });
      return transfer;
    }
    ControlMessage.Kind kind =
        put ? ControlMessage.Kind.GET_REQUEST : ControlMessage.Kind.PUT_REQUEST;
    try {
      ask(
          owner,
          List.of(memory.slice(0, length)),
          put ? null : theirs.location(),
          handles -> ControlMessage.of(kind, Status.NONE, theirs.grantId(), handles.get(0)),
          end);
    } catch (RuntimeException | Error refused) {
      mine.release();
      throw refused;
    }
    return transfer.byPeer();
  }

  private static void check(
      boolean put, DescriptorImpl mine, RemoteDescriptorImpl theirs, long length) {
    long room = put ? theirs.length() : mine.length();
    if (!mine.registrable || !theirs.registrable()) {
      throw new IllegalArgumentException(
          "The %s is never registered, so it takes no transfer. Give it another Registration."
              .formatted(put == mine.registrable ? "destination" : "source"));
    }
    if (room < length) {
      throw new IllegalArgumentException(
          "The destination has %s bytes, and the source %s. Describe a larger one."
              .formatted(room, length));
    }
    if (!put && mine.readOnly) {
      throw new IllegalArgumentException("The destination is read-only.");
    }
    if (theirs.access() == (put ? Access.READ : Access.WRITE)) {
      throw new AccessDeniedException(
          "The descriptor was granted for %s, so it takes no %s."
              .formatted(theirs.access(), put ? "put" : "get"));
    }
  }

  private void follow(Peer peer, Operation operation, Consumer<@Nullable FabricException> then) {
    operations.add(operation);
    operation.onComplete(
        unused -> {
          operations.remove(operation);
          FabricException failure = operation.failure();
          FabricException why =
              closed && failure instanceof TimedOutException
                  ? new CancelledException("The ZeroCopy was closed during the transfer.")
                  : failure;
          guarded(peer, () -> then.accept(why));
        });
  }

  private void tell(Peer peer, Supplier<ControlMessage> control) {
    try {
      if (peer.isOpen()) {
        peer.sendMessage(ControlMessage.TYPE, control.get().toBytes());
      }
    } catch (BackPressureException full) {
      later(() -> tell(peer, control));
    } catch (RuntimeException | Error thrown) {
      Layers.drop(peer, thrown);
    }
  }

  private void onMessage(Message message) {
    Peer from = message.sender();
    ControlMessage control = ControlMessage.parse(message.payload().toByteArray());
    DescriptorImpl.Grant grant = grants.find(control.subject());
    if (control.kind() == ControlMessage.Kind.COMPLETED) {
      if (grant != null) {
        grant.ended(control.handles().get(0).length(), control.answer().outcome(from));
      }
      return;
    }
    if (control.kind() == ControlMessage.Kind.READ_REQUEST) {
      Slice destination = destinations.get(control.subject());
      RemoteHandle source = control.handles().get(0);
      boolean read =
          destination != null
              && destination.length() == source.length()
              && read(control.location(), source, 0, destination);
      message.reply((read ? Status.ATTACHED : Status.FAILED).toBytes());
      return;
    }
    Message request = message.keep();
    Consumer<Status> reply =
        answer -> {
          try (request) {
            if (from.isOpen() && request.expectsReply()) {
              request.reply(answer.toBytes());
            }
          } catch (RuntimeException | Error thrown) {
            Layers.drop(from, thrown);
          }
        };
    try {
      if (control.kind() == ControlMessage.Kind.PARCEL) {
        parcels.receive(from, control, reply);
      } else if (grant == null) {
        reply.accept(Status.REVOKED);
      } else {
        grant.serve(control, from, reply);
      }
    } catch (RuntimeException | Error thrown) {
      // The transfer may have begun, so a refusal would not end it on both sides.
      Layers.drop(from, thrown);
      request.close();
    }
  }
}
