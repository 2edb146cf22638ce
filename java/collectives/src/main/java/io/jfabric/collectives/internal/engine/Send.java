package io.jfabric.collectives.internal.engine;

import io.jfabric.Slice;
import io.jfabric.collectives.internal.data.Shape;
import io.jfabric.messaging.internal.layers.Layers;
import java.util.Objects;

/** The sending end of a {@link Transfer}. */
final class Send extends Transfer {
  private boolean ready;
  private boolean staged;

  Send(Segment segment, Link link, long key, Shape data) {
    super(segment, link, key, data);
  }

  @Override
  boolean awaits(Frame frame, Link from) {
    return frame.key == key && frame.kind == Frame.Kind.READY && from.equals(link) && begun;
  }

  @Override
  void take(Frame frame) {
    if (frame.size != blockSize) {
      throw Fault.ofSizes(task.group.rank(), blockSize, task.group.rankOf(link), frame.size)
          .raise();
    }
    ready = true;
    staged = frame.has(Frame.STAGED);
  }

  @Override
  boolean move() {
    if (isEager()) {
      Frame frame = frame(Frame.Kind.DATA);
      frame.outgoing = data;
      link.send(frame, task);
      return true;
    }
    if (!begun) {
      begun = true;
      ready = !link.near;
      task.replay(link, Frame.Kind.READY, key);
    }
    if (!ready) {
      return false;
    }
    if (staged) {
      return fillSlots();
    }
    if (operation == null && link.peer.isOpen()) {
      start(Layers.sendFragment(link.peer, packed(), tag()));
    }
    return operation != null && isDone(operation);
  }

  private Slice packed() {
    Slice inPlace = data.view();
    Slice memory = Objects.requireNonNullElseGet(inPlace, () -> segment.allocate(data.length()));
    if (inPlace == null) {
      data.copy(0, data.length(), memory, 0, true);
    }
    return memory;
  }

  private boolean fillSlots() {
    while (moved < data.length()) {
      long bytes = Math.min(SharedStagingBuffer.SLOT, data.length() - moved);
      Frame frame = frame(Frame.Kind.DATA);
      frame.number = (int) moved;
      if (!link.sendStaged(frame, data, moved, bytes, task)) {
        return false;
      }
      moved += bytes;
    }
    return true;
  }
}
