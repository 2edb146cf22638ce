package io.jfabric.messaging.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.Slice;
import io.jfabric.messaging.internal.local.Ranges;
import io.jfabric.messaging.internal.wire.Kind;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Cuts a peer's stream messages to fit the reads that wait for them. */
final class StreamInbox {
  private final Session peer;
  private final ArrayDeque<Incoming> messages = new ArrayDeque<>();
  private final ArrayDeque<Read> reads = new ArrayDeque<>();

  private final class Read extends Op {
    private final boolean fills;
    private long claimed;
    private boolean begun;

    Read(Slice buffer, boolean fills) {
      super(StreamInbox.this.peer.engine, StreamInbox.this.peer, "stream receive");
      this.fills = fills;
      target = Ranges.of(buffer);
    }

    @Override
    boolean hasBegun() {
      return begun;
    }

    @Override
    boolean unqueue() {
      return reads.remove(this);
    }

    @Override
    void giveUp(FabricException why) {
      super.giveUp(why);
      if (begun) {
        StreamInbox.this.peer.breakStream();
      }
    }
  }

  StreamInbox(Session peer) {
    this.peer = peer;
  }

  Op read(Slice buffer, boolean fills) {
    if (Checks.writable(buffer).length() == 0) {
      throw new IllegalArgumentException(
          "The buffer is empty, so a length of 0 could not tell the end of the stream.");
    }
    peer.engine.checkRoom(reads.size(), "stream receives");
    Read read = new Read(buffer, fills);
    reads.add(read);
    advance();
    peer.serviceNow();
    failIfEnded();
    return read;
  }

  void add(Incoming message) {
    messages.add(message);
  }

  void advance() {
    while (!reads.isEmpty() && isReady(messages.peek())) {
      Read read = reads.element();
      Incoming message = messages.element();
      long room = read.target().length() - read.claimed;
      Incoming part = message.claim(Math.min(room, message.size - message.claimed));
      if (message.kind != Kind.END && message.claimed == message.size) {
        messages.remove();
      }
      part.receiver = read;
      part.endsRead =
          message.kind == Kind.END
              || part.size == room
              || (!read.fills && !isReady(messages.peek()));
      if (part.endsRead) {
        reads.remove();
      }
      if (!message.isAnnounced()) {
        part.staged = message.staged;
        part.arrived = part.size;
      }
      long offset = read.claimed;
      read.claimed += part.size;
      read.begun = true;
      peer.inbox.enqueue(part);
      part.landIn(read.target().part(offset, part.size));
    }
  }

  /** A part is in its buffer, as are all before it. */
  void landed(Incoming part) {
    Op read = Objects.requireNonNull(part.receiver);
    Incoming message = Objects.requireNonNull(part.whole);
    read.moved += part.size;
    message.read += part.size;
    if (message.kind != Kind.END && message.read == message.size) {
      peer.inbox.settle(message, 0);
    }
    if (part.endsRead) {
      read.end(null);
    }
  }

  /** Keeps what is whole, up to the first gap or the message with this id. */
  void peerEnded(long gap) {
    List<Incoming> whole =
        messages.stream().takeWhile(message -> message.isWhole() && message.id < gap).toList();
    messages.clear();
    messages.addAll(whole);
    failIfEnded();
  }

  private void failIfEnded() {
    while (peer.hasEnded() && !reads.isEmpty()) {
      reads.remove().end(peer.ending());
    }
  }

  private static boolean isReady(@Nullable Incoming message) {
    return message != null && (message.isAnnounced() || message.isWhole());
  }
}
