package io.jfabric.collectives.internal.engine;

import io.jfabric.Slice;
import io.jfabric.collectives.internal.data.Reducer;
import io.jfabric.collectives.internal.data.Shape;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.internal.layers.Layers;
import org.jspecify.annotations.Nullable;

/** The receiving end of a {@link Transfer}, which may reduce what arrives. */
final class Receive extends Transfer {
  private final @Nullable Reducer reducer;
  private final Shape operand;

  /** Where the messenger puts bytes that cannot land in their place. */
  private @Nullable Slice buffer;

  private boolean inFrames;
  private boolean whole;

  Receive(
      Segment segment, Link link, long key, @Nullable Reducer reducer, Shape operand, Shape data) {
    super(segment, link, key, data);
    this.reducer = reducer;
    this.operand = operand;
  }

  @Override
  boolean awaits(Frame frame, Link from) {
    return frame.key == key && frame.kind == Frame.Kind.DATA && from.equals(link) && begun;
  }

  @Override
  void take(Frame frame) {
    int sender = task.group.rankOf(link);
    if (frame.size != blockSize) {
      throw Fault.ofSizes(sender, frame.size, task.group.rank(), blockSize).raise();
    }
    long expected =
        Math.min(
            isEager() ? Long.MAX_VALUE : SharedStagingBuffer.SLOT, data.length() - frame.number);
    if (!inFrames
        || whole
        || frame.number < 0
        || frame.number % SharedStagingBuffer.SLOT != 0
        || frame.length != expected) {
      throw Fault.of(sender, Fault.DISAGREES).raise();
    }
    land(frame.memory(), frame.start, frame.number, frame.length);
    task.group.count(link, frame.length, frame.isInSlot() ? frame.length : 0);
    moved += frame.length;
    whole = moved >= data.length();
    link.freeSlot(frame);
  }

  @Override
  boolean move() {
    if (!begun) {
      begun = true;
      begin();
    }
    Operation receive = operation;
    if (receive == null || !isDone(receive)) {
      return whole;
    }
    if (receive.length() != data.length()) {
      throw Fault.of(task.group.rankOf(link), Fault.DISAGREES).raise();
    }
    if (buffer != null) {
      land(buffer, 0, 0, data.length());
    }
    task.group.count(link, data.length(), Layers.bytesCopied(receive));
    return true;
  }

  private void begin() {
    if (isEager()) {
      inFrames = true;
      task.replay(link, Frame.Kind.DATA, key);
      return;
    }
    Slice inPlace = reducer == null ? data.view() : null;
    inFrames =
        link.near && !(segment.direct && inPlace != null && link.copies) && link.hasStaging();
    if (!inFrames && link.peer.isOpen()) {
      Slice target = inPlace != null ? inPlace : segment.allocate(data.length());
      buffer = inPlace != null ? null : target;
      start(link.peer.receive(target, tag()));
    }
    if (link.near) {
      Frame ready = frame(Frame.Kind.READY);
      ready.flags = inFrames ? Frame.STAGED : 0;
      link.send(ready, task);
    }
  }

  private void land(Slice memory, long at, long offset, long length) {
    if (reducer == null) {
      data.copy(offset, length, memory, at, false);
    } else {
      reducer.reduce(memory, at, operand, data, offset, length, false);
    }
  }
}
