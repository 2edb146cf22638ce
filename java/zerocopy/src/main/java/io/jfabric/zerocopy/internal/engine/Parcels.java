package io.jfabric.zerocopy.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.MemoryType;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.internal.layers.Layers;
import io.jfabric.messaging.internal.local.ProcessLocation;
import io.jfabric.zerocopy.Parcel;
import io.jfabric.zerocopy.Transfer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Sends parcels, and fetches the attachments of those that arrive. */
final class Parcels {
  /** How many attachments or packs of a parcel are fetched at a time. */
  private static final int DEPTH = 16;

  /** The heap that a parcel takes besides its control message, roughly. */
  private static final int PARCEL_COST = 256;

  /** The least that one sender's unanswered parcels may take. */
  private static final long LEAST_BACKLOG = 64 << 20;

  private final Engine engine;
  private final Packer packer;
  private final long memoryLimit;
  private final Map<Long, Recipient> recipients = new HashMap<>();
  private final Set<Delivery> open = new LinkedHashSet<>();

  /** Those that wait for room in the pool. */
  private final Set<Delivery> waiting = new LinkedHashSet<>();

  private final Map<Peer, Backlog> backlogs = new HashMap<>();

  private long memoryInUse;

  private record Recipient(
      @Nullable Consumer<? super Parcel.Offer> placer, Consumer<? super Parcel> handler) {}

  /** Where bytes of a handle belong. */
  private record Target(Attachment source, Slice place) {}

  /** One sender's parcels that are not answered. The messenger's window no longer counts them. */
  private static final class Backlog {
    final Set<Delivery> deliveries = new LinkedHashSet<>();
    long bytes;
  }

  Parcels(Engine engine, long memoryLimit) {
    this.engine = engine;
    this.memoryLimit = memoryLimit;
    // Packs are only faster, so they leave most of a small pool to what cannot do without it.
    long poolLimit = engine.home.option(Option.POOL_LIMIT);
    packer =
        new Packer(engine, poolLimit == 0 ? memoryLimit : Math.min(memoryLimit, poolLimit / 4));
  }

  int pending() {
    return open.size();
  }

  void listen(
      long type,
      @Nullable Consumer<? super Parcel.Offer> placer,
      @Nullable Consumer<? super Parcel> handler) {
    if (handler == null) {
      recipients.remove(type);
    } else {
      recipients.put(type, new Recipient(placer, handler));
    }
  }

  Transfer send(Peer to, int type, byte[] body, List<? extends Slice> attachments) {
    Packer.Load load = packer.load(attachments);
    try {
      TransferImpl transfer =
          new TransferImpl(engine, attachments.stream().mapToLong(Slice::length).sum(), null)
              .byPeer();
      engine.ask(
          to,
          load.regions,
          null,
          handles ->
              new ControlMessage(
                  ControlMessage.Kind.PARCEL,
                  Status.NONE,
                  type,
                  ProcessLocation.HERE,
                  handles,
                  load.attachments(),
                  body),
          outcome -> {
            try {
              load.close();
            } finally {
              transfer.end(outcome);
            }
          });
      return transfer;
    } catch (RuntimeException | Error refused) {
      load.close();
      throw refused;
    }
  }

  void receive(Peer from, ControlMessage control, Consumer<Status> reply) {
    Recipient recipient = recipients.get(control.subject());
    if (recipient == null) {
      reply.accept(Status.NO_HANDLER);
      return;
    }
    Delivery delivery = new Delivery(from, control, reply, recipient.handler());
    Backlog backlog = backlogOf(from);
    boolean full = backlog.bytes > Math.max(memoryLimit, LEAST_BACKLOG);
    backlog.deliveries.add(delivery);
    backlog.bytes += delivery.controlBytes();
    open.add(delivery);
    Consumer<? super Parcel.Offer> placer = recipient.placer();
    if (full) {
      delivery.decline(Status.TOO_LARGE);
    } else if (placer != null) {
      if (!engine.asApplication(() -> placer.accept(delivery))) {
        delivery.decline(Status.REFUSED);
      }
    } else if (delivery.size > memoryLimit) {
      delivery.decline(Status.TOO_LARGE);
    } else {
      waiting.add(delivery);
      admit();
    }
  }

  void close() {
    recipients.clear();
    waiting.clear();
    List.copyOf(open).forEach(delivery -> delivery.decline(Status.REFUSED));
  }

  private Backlog backlogOf(Peer sender) {
    Backlog backlog = backlogs.get(sender);
    if (backlog == null) {
      backlog = new Backlog();
      Layers.onEnd(sender, why -> senderEnded(sender));
      backlogs.put(sender, backlog);
    }
    return backlog;
  }

  /** An offer that the application has may still be accepted, and then fails. */
  private void senderEnded(Peer sender) {
    Backlog backlog = backlogs.remove(sender);
    if (backlog != null) {
      for (Delivery delivery : backlog.deliveries) {
        waiting.remove(delivery);
        open.remove(delivery);
        delivery.reply.accept(Status.FAILED);
      }
      admit();
    }
  }

  private void admit() {
    while (!waiting.isEmpty()) {
      Delivery next = waiting.iterator().next();
      if (next.size > memoryLimit - memoryInUse) {
        return;
      }
      waiting.remove(next);
      engine.guarded(next.sender, next::landInPool);
    }
  }

  /** Pooled memory for a pack, unless that would pass the limit or a parcel that waits for it. */
  private @Nullable Region tryStage(long bytes) {
    if (!waiting.isEmpty() || bytes > memoryLimit - memoryInUse) {
      return null;
    }
    try {
      Region pack = engine.messenger.allocate(bytes);
      memoryInUse += bytes;
      return pack;
    } catch (FabricException | OutOfMemoryError full) {
      return null;
    }
  }

  /** Closes the pack. */
  private static Outcome unpack(Region pack, List<Target> members, Outcome fetched) {
    try (pack) {
      if (fetched.failure() == null) {
        for (Target each : members) {
          each.place.putBytes(0, pack, each.source.offset(), each.source.length());
        }
      }
      return fetched;
    } catch (RuntimeException closed) {
      return Outcome.thrown(closed);
    }
  }

  /** One parcel, from its offer to its handler. */
  private final class Delivery implements Parcel, Parcel.Offer {
    private final Peer sender;
    private final ControlMessage control;
    private final Consumer<Status> reply;
    private final Consumer<? super Parcel> handler;
    private final long size;
    private final List<Region> pooled = new ArrayList<>();

    /** What is still to be fetched, each in one piece: an attachment, or those of a pack. */
    private final ArrayDeque<List<Target>> due = new ArrayDeque<>();

    private List<Slice> buffers = List.of();
    private @Nullable FabricException failure;
    private boolean answered;
    private boolean placed;
    private boolean kept;
    private int inFlight;
    private int staged;
    private boolean fetching;

    Delivery(
        Peer sender,
        ControlMessage control,
        Consumer<Status> reply,
        Consumer<? super Parcel> handler) {
      this.sender = sender;
      this.control = control;
      this.reply = reply;
      this.handler = handler;
      size =
          control.handles().stream()
              .mapToLong(handle -> handle.length())
              .reduce(0, (a, b) -> a + b < 0 ? Long.MAX_VALUE : a + b);
    }

    void decline(Status why) {
      if (!answered) {
        markAnswered();
        open.remove(this);
        reply.accept(why);
      }
    }

    long controlBytes() {
      return PARCEL_COST + control.size();
    }

    void landInPool() {
      try {
        control.handles().forEach(handle -> pooled.add(engine.messenger.allocate(handle.length())));
      } catch (FabricException | OutOfMemoryError full) {
        close();
        decline(Status.TOO_LARGE);
        return;
      }
      memoryInUse += size;
      // A packed attachment stays where its pack lands.
      for (int handle = 0; handle < pooled.size(); handle++) {
        Region region = pooled.get(handle);
        due.add(List.of(new Target(new Attachment(handle, 0, region.length()), region)));
      }
      land(
          control.attachments().stream()
              .map(each -> pooled.get(each.handle()).slice(each.offset(), each.length()))
              .toList());
    }

    @Override
    public Peer sender() {
      return sender;
    }

    @Override
    public byte[] body() {
      return control.body().clone();
    }

    @Override
    public long[] lengths() {
      return control.attachments().stream().mapToLong(Attachment::length).toArray();
    }

    @Override
    public void accept(List<? extends Slice> chosen) {
      checkUnanswered();
      long[] lengths = lengths();
      if (chosen.size() != lengths.length) {
        throw new IllegalArgumentException(
            "The parcel has %s attachments, not %s.".formatted(lengths.length, chosen.size()));
      }
      List<Slice> cut = new ArrayList<>();
      for (Slice buffer : chosen) {
        long length = lengths[cut.size()];
        if (buffer.length() < length || buffer.isReadOnly()) {
          throw new IllegalArgumentException(
              "Attachment %s has %s bytes, and cannot land in %s."
                  .formatted(cut.size(), length, buffer));
        }
        if (buffer.memoryType() != MemoryType.HOST) {
          throw new IllegalArgumentException(
              "Attachment %s cannot land in %s memory. Accept it in host memory, and copy it."
                  .formatted(cut.size(), buffer.memoryType()));
        }
        cut.add(buffer.slice(0, length));
      }
      placed = true;
      Map<Integer, List<Target>> byHandle = new TreeMap<>();
      for (int index = 0; index < cut.size(); index++) {
        Attachment each = control.attachments().get(index);
        byHandle
            .computeIfAbsent(each.handle(), none -> new ArrayList<>())
            .add(new Target(each, cut.get(index)));
      }
      due.addAll(byHandle.values());
      land(List.copyOf(cut));
    }

    @Override
    public void reject() {
      checkUnanswered();
      decline(Status.REFUSED);
    }

    @Override
    public List<Slice> attachments() {
      if (failure != null) {
        throw failure;
      }
      return buffers;
    }

    @Override
    public @Nullable FabricException failure() {
      return failure;
    }

    @Override
    public Parcel keep() {
      kept = true;
      return this;
    }

    @Override
    public void close() {
      pooled.forEach(Region::close);
    }

    private void checkUnanswered() {
      engine.checkOpen();
      if (answered) {
        throw new IllegalStateException("The offer has been answered.");
      }
    }

    private void markAnswered() {
      answered = true;
      Backlog backlog = backlogs.get(sender);
      if (backlog != null && backlog.deliveries.remove(this)) {
        backlog.bytes -= controlBytes();
      }
    }

    private void land(List<Slice> places) {
      markAnswered();
      open.add(this);
      buffers = places;
      Countdown all = new Countdown(due.stream().mapToInt(List::size).sum() + 1, this::arrived);
      fetch(all);
      all.arrive(Outcome.done(engine.routeTo(control.location())));
    }

    /** A loop, since a local copy ends at once and any number of them may follow. */
    private void fetch(Countdown all) {
      if (fetching) {
        return;
      }
      fetching = true;
      boolean goesOn = true;
      while (goesOn && !due.isEmpty() && inFlight < DEPTH) {
        if (due.element().size() == 1) {
          Target next = due.remove().get(0);
          read(next.source, next.place, all, all::arrive);
        } else {
          goesOn = fetchPack(all);
        }
      }
      fetching = false;
    }

    /**
     * Fetches the next pack into the pool, and copies its attachments to their places. Without room
     * for that, each is fetched by itself.
     *
     * @return false if it must wait for the room of an earlier pack
     */
    private boolean fetchPack(Countdown all) {
      List<Target> members = due.element();
      int handle = members.get(0).source.handle();
      long length = control.handles().get(handle).length();
      Region pack = tryStage(length);
      if (pack == null && staged > 0) {
        return false;
      }
      due.remove();
      if (pack == null) {
        members.forEach(each -> due.push(List.of(each)));
        return true;
      }
      staged++;
      read(
          new Attachment(handle, 0, length),
          pack,
          all,
          fetched -> {
            Outcome outcome = unpack(pack, members, fetched);
            staged--;
            memoryInUse -= length;
            members.forEach(each -> all.arrive(outcome));
            admit();
          });
      return true;
    }

    private void read(Attachment source, Slice place, Countdown all, Consumer<Outcome> then) {
      inFlight++;
      engine.move(
          false,
          place,
          source.length(),
          sender,
          control.location(),
          control.handles().get(source.handle()),
          source.offset(),
          outcome -> {
            inFlight--;
            then.accept(outcome);
            fetch(all);
          });
    }

    private void arrived(Outcome outcome) {
      failure = outcome.failure();
      reply.accept(outcome.answer());
      engine.later(
          () -> {
            if (failure == null || placed) {
              engine.asApplication(() -> handler.accept(this));
            }
            if (!kept) {
              close();
            }
            open.remove(this);
            memoryInUse -= placed ? 0 : size;
            admit();
          });
    }
  }
}
