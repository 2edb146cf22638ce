package io.jfabric.zerocopy.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.MemoryType;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.messaging.Peer;
import io.jfabric.zerocopy.Parcel;
import io.jfabric.zerocopy.Transfer;
import io.jfabric.zerocopy.internal.local.Place;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Sends parcels, and fetches the attachments of those that arrive. */
final class Parcels {
  /** How many attachments of a parcel are fetched at a time. */
  private static final int DEPTH = 16;

  private final Engine engine;
  private final long memoryLimit;
  private final Map<Long, Recipient> recipients = new HashMap<>();
  private final Set<Delivery> open = new LinkedHashSet<>();

  /** Those that wait for room in the pool. */
  private final ArrayDeque<Delivery> waiting = new ArrayDeque<>();

  private long memoryInUse;

  private record Recipient(
      @Nullable Consumer<? super Parcel.Offer> placer, Consumer<? super Parcel> handler) {}

  Parcels(Engine engine, long memoryLimit) {
    this.engine = engine;
    this.memoryLimit = memoryLimit;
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
    // Registering holds the memory, even if the application closes it during a read.
    List<Region> held = new ArrayList<>();
    try {
      attachments.forEach(each -> held.add(engine.home.register(each)));
      Move move = new Move(engine, held.stream().mapToLong(Slice::length).sum(), null).byPeer();
      engine.ask(
          to,
          held,
          null,
          doors -> new Note(Note.Kind.PARCEL, Answer.NONE, type, Place.HERE, doors, body),
          outcome -> {
            held.forEach(Region::close);
            move.end(outcome);
          });
      return move;
    } catch (RuntimeException refused) {
      held.forEach(Region::close);
      throw refused;
    }
  }

  void receive(Peer from, Note note, Consumer<Answer> reply) {
    Recipient recipient = recipients.get(note.subject());
    if (recipient == null) {
      reply.accept(Answer.NO_HANDLER);
      return;
    }
    Delivery delivery = new Delivery(from, note, reply, recipient.handler());
    open.add(delivery);
    Consumer<? super Parcel.Offer> placer = recipient.placer();
    if (placer != null) {
      if (!engine.asApplication(() -> placer.accept(delivery))) {
        delivery.decline(Answer.REFUSED);
      }
    } else if (delivery.size > memoryLimit) {
      delivery.decline(Answer.TOO_LARGE);
    } else {
      waiting.add(delivery);
      admit();
    }
  }

  void close() {
    recipients.clear();
    waiting.clear();
    List.copyOf(open).forEach(delivery -> delivery.decline(Answer.REFUSED));
  }

  private void admit() {
    while (!waiting.isEmpty() && waiting.element().size <= memoryLimit - memoryInUse) {
      waiting.remove().landInPool();
    }
  }

  /** One parcel, from its offer to its handler. */
  private final class Delivery implements Parcel, Parcel.Offer {
    private final Peer sender;
    private final Note note;
    private final Consumer<Answer> reply;
    private final Consumer<? super Parcel> handler;
    private final long size;
    private final List<Region> pooled = new ArrayList<>();
    private List<Slice> buffers = List.of();
    private @Nullable FabricException failure;
    private boolean answered;
    private boolean placed;
    private boolean kept;
    private int started;
    private int inFlight;
    private boolean fetching;

    Delivery(Peer sender, Note note, Consumer<Answer> reply, Consumer<? super Parcel> handler) {
      this.sender = sender;
      this.note = note;
      this.reply = reply;
      this.handler = handler;
      size = Arrays.stream(lengths()).reduce(0, (a, b) -> a + b < 0 ? Long.MAX_VALUE : a + b);
    }

    void decline(Answer why) {
      if (!answered) {
        answered = true;
        open.remove(this);
        reply.accept(why);
      }
    }

    void landInPool() {
      try {
        note.doors().forEach(door -> pooled.add(engine.messenger.allocate(door.length())));
      } catch (FabricException full) {
        close();
        decline(Answer.TOO_LARGE);
        return;
      }
      memoryInUse += size;
      land(List.copyOf(pooled));
    }

    @Override
    public Peer sender() {
      return sender;
    }

    @Override
    public byte[] body() {
      return note.body().clone();
    }

    @Override
    public long[] lengths() {
      return note.doors().stream().mapToLong(Door::length).toArray();
    }

    @Override
    public void accept(List<? extends Slice> chosen) {
      checkUnanswered();
      long[] lengths = lengths();
      if (chosen.size() != lengths.length) {
        throw new IllegalArgumentException(
            "The parcel has %d attachments, not %d.".formatted(lengths.length, chosen.size()));
      }
      List<Slice> cut = new ArrayList<>();
      for (Slice buffer : chosen) {
        long length = lengths[cut.size()];
        if (buffer.length() < length || buffer.isReadOnly()) {
          throw new IllegalArgumentException(
              "Attachment %d has %d bytes, and cannot land in %s."
                  .formatted(cut.size(), length, buffer));
        }
        if (buffer.memoryType() != MemoryType.HOST) {
          throw new IllegalArgumentException(
              "Attachment %d cannot land in %s memory. Accept it in host memory, and copy it."
                  .formatted(cut.size(), buffer.memoryType()));
        }
        cut.add(buffer.slice(0, length));
      }
      placed = true;
      land(List.copyOf(cut));
    }

    @Override
    public void reject() {
      checkUnanswered();
      decline(Answer.REFUSED);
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

    private void land(List<Slice> places) {
      answered = true;
      buffers = places;
      Countdown all = new Countdown(places.size() + 1, this::arrived);
      fetch(all);
      all.arrive(Outcome.done(engine.shortcuts.routeTo(note.place())));
    }

    /** A loop, since a shortcut ends at once and any number of them may follow. */
    private void fetch(Countdown all) {
      if (fetching) {
        return;
      }
      fetching = true;
      while (started < buffers.size() && inFlight < DEPTH) {
        int index = started++;
        inFlight++;
        engine.carry(
            false,
            buffers.get(index),
            sender,
            note.place(),
            note.doors().get(index),
            outcome -> {
              inFlight--;
              all.arrive(outcome);
              fetch(all);
            });
      }
      fetching = false;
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
