package io.jfabric.zerocopy.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.MemoryType;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.internal.layers.Layers;
import io.jfabric.messaging.internal.local.Packing;
import io.jfabric.messaging.internal.local.ProcessLocation;
import io.jfabric.messaging.internal.local.Ranges;
import io.jfabric.zerocopy.Parcel;
import io.jfabric.zerocopy.Transfer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Sends parcels, and fetches the attachments of those that arrive. Both sides take the attachments
 * end to end, the small ones first, and the sender lends them in pieces as the messenger cuts them:
 * a large attachment where it is, and small ones packed together.
 */
final class Parcels {
  /** How many attachments or packs of a parcel are fetched at a time. */
  private static final int DEPTH = 16;

  /** The heap that a parcel takes besides its control message, roughly. */
  private static final int PARCEL_COST = 256;

  /** The least that one sender's unanswered parcels may take. */
  private static final long LEAST_BACKLOG = 64 << 20;

  /** From here on, lending and fetching an attachment costs less than copying it. */
  private static final long LARGE = (32 << 10) + 1;

  private final Engine engine;
  private final Packing packing;
  private final long memoryLimit;
  private final Map<Long, Recipient> recipients = new HashMap<>();
  private final Set<Delivery> open = new LinkedHashSet<>();

  /** Those that wait for room in the pool. */
  private final Set<Delivery> waiting = new LinkedHashSet<>();

  private final Map<Peer, Backlog> backlogs = new HashMap<>();

  private long memoryInUse;

  private record Recipient(
      @Nullable Consumer<? super Parcel.Offer> placer, Consumer<? super Parcel> handler) {}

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
    long budget = poolLimit == 0 ? memoryLimit : Math.min(memoryLimit, poolLimit / 4);
    packing = new Packing(new Packing.Budget(budget), engine.home);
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
    long[] lengths = attachments.stream().mapToLong(Slice::length).toArray();
    Load load = new Load();
    try {
      load.hold(Ranges.of(smallFirst(attachments), UnaryOperator.identity()));
      TransferImpl transfer = new TransferImpl(engine, LongStream.of(lengths).sum(), null).byPeer();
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
                  lengths,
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

  private static long padded(long length) {
    return (length + Long.BYTES - 1) & -Long.BYTES;
  }

  private static List<Slice> smallFirst(List<? extends Slice> attachments) {
    List<Slice> ordered = new ArrayList<>(attachments);
    ordered.sort(Comparator.comparing(each -> each.length() >= LARGE));
    return ordered;
  }

  /** The bytes from an offset to the end of their range, and at most so many. */
  private static long restOfRange(Ranges ranges, long offset, long most) {
    return Ranges.cut(ranges.starts, offset, most, 0);
  }

  /** What one parcel lends: a region for each handle. */
  private final class Load {
    final List<Region> regions = new ArrayList<>();
    private long packed;

    void hold(Ranges all) {
      for (long offset = 0, length; offset < all.length(); offset += length) {
        length = Ranges.cut(all.starts, offset, all.length() - offset, LARGE);
        Region pack = all.contiguous(offset, length) == null ? packing.tryTake(length) : null;
        if (pack != null) {
          regions.add(pack);
          packed += length;
          all.gather(offset, pack, 0, length);
        } else {
          length = restOfRange(all, offset, length);
          // Registering holds the memory, even if the application closes it during a read.
          regions.add(engine.home.register(Objects.requireNonNull(all.contiguous(offset, length))));
        }
      }
    }

    /** Idempotent. */
    void close() {
      packing.giveBack(packed);
      packed = 0;
      regions.forEach(Region::close);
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

    /** What is fetched next: its handle, and its offset in that and in all attachments. */
    private int handle;

    private long inHandle;
    private long fetched;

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
      size = LongStream.of(control.lengths()).sum();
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

    /** The small attachments share a region, in which each starts at a multiple of 8. */
    void landInPool() {
      long[] lengths = control.lengths();
      long padded = LongStream.of(lengths).filter(each -> each < LARGE).map(Parcels::padded).sum();
      List<Slice> places = new ArrayList<>(lengths.length);
      try {
        pooled.add(engine.messenger.allocate(padded));
        long end = 0;
        for (long length : lengths) {
          if (length < LARGE) {
            places.add(pooled.get(0).slice(end, length));
            end += padded(length);
          } else {
            pooled.add(engine.messenger.allocate(length));
            places.add(pooled.get(pooled.size() - 1).slice(0, length));
          }
        }
      } catch (FabricException | OutOfMemoryError full) {
        close();
        decline(Status.TOO_LARGE);
        return;
      }
      memoryInUse += size;
      // Without padding, a pack lands where its attachments stay.
      boolean dense = pooled.stream().mapToLong(Region::length).sum() == size;
      land(List.copyOf(places), dense ? pooled : smallFirst(places));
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
      return control.lengths().clone();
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
      land(List.copyOf(cut), smallFirst(cut));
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

    private void land(List<Slice> places, List<? extends Slice> endToEnd) {
      markAnswered();
      open.add(this);
      buffers = places;
      Countdown all = new Countdown(1, this::arrived);
      fetch(Ranges.of(endToEnd, UnaryOperator.identity()), all);
      all.arrive(Outcome.done(engine.routeTo(control.location())));
    }

    /** A loop, since a local copy ends at once and any number of them may follow. */
    private void fetch(Ranges places, Countdown all) {
      if (fetching) {
        return;
      }
      fetching = true;
      try {
        boolean goesOn = true;
        while (goesOn && fetched < size && inFlight < DEPTH) {
          goesOn = fetchPiece(places, all);
        }
      } catch (IllegalStateException closed) {
        fetched = size;
        all.add();
        all.arrive(Outcome.thrown(closed));
      }
      fetching = false;
    }

    /**
     * Fetches the rest of a handle into its place, or through a pack into several. Without room for
     * that, each attachment is fetched by itself.
     *
     * @return false if it must wait for the room of an earlier pack
     */
    private boolean fetchPiece(Ranges places, Countdown all) {
      while (inHandle == control.handles().get(handle).length()) {
        handle++;
        inHandle = 0;
      }
      RemoteHandle source = control.handles().get(handle);
      long offset = fetched;
      long rest = source.length() - inHandle;
      boolean scattered = rest <= Ranges.MOST_PACKED && places.contiguous(offset, rest) == null;
      Region pack = scattered ? packing.tryTake(rest) : null;
      if (scattered && pack == null && staged > 0) {
        return false;
      }
      long length = pack != null ? rest : restOfRange(places, offset, rest);
      Slice target =
          pack != null ? pack : Objects.requireNonNull(places.contiguous(offset, length));
      long from = inHandle;
      inHandle += length;
      fetched += length;
      staged += pack != null ? 1 : 0;
      inFlight++;
      all.add();
      engine.move(
          false,
          target,
          length,
          sender,
          control.location(),
          source,
          from,
          moved -> {
            inFlight--;
            Outcome outcome = pack == null ? moved : unpack(pack, places, offset, moved);
            fetch(places, all);
            all.arrive(outcome);
          });
      return true;
    }

    /** Closes the pack. */
    private Outcome unpack(Region pack, Ranges places, long offset, Outcome moved) {
      staged--;
      packing.giveBack(pack.length());
      try (pack) {
        if (moved.failure() == null) {
          places.scatter(offset, pack, 0, pack.length());
        }
        return moved;
      } catch (RuntimeException closed) {
        return Outcome.thrown(closed);
      }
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
