package io.jfabric.internal.tag;

import io.jfabric.Slice;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.memory.NativeMemory;
import io.jfabric.internal.memory.WorkerMemory;
import io.jfabric.internal.op.Operation;
import io.jfabric.spi.Buffers;
import java.util.ArrayList;
import java.util.List;

/** A checked scatter or gather list, without its empty parts. */
final class BufferList {
  final List<MemorySlice> slices = new ArrayList<>();
  final long length;

  BufferList(WorkerMemory buffers, List<? extends Slice> parts, boolean written) {
    long total = 0;
    for (Slice part : parts) {
      long size = MemorySlice.of(part).length();
      MemorySlice own = written ? buffers.target(part, 0, size) : buffers.source(part, 0, size);
      if (size > 0) {
        slices.add(own);
        total = Math.addExact(total, size);
      }
    }
    length = total;
  }

  /** Whether the library takes the list as it is. */
  boolean fits(int maxParts) {
    return slices.size() >= 2
        && slices.size() <= maxParts
        && slices.stream()
            .allMatch(
                part ->
                    !part.isTransient()
                        && part.lease().registration().allowsLists()
                        && part.memoryType() == slices.get(0).memoryType());
  }

  /** Retains every part, or none. */
  void retain() {
    WorkerMemory.retainAll(slices);
  }

  void release() {
    WorkerMemory.releaseAll(slices);
  }

  /** Makes the retained parts an operation's memory, until it completes. */
  void lendTo(Operation op) {
    op.length = length;
    op.context = toBuffers();
    op.callback = (completed, failure) -> release();
  }

  private Buffers toBuffers() {
    Buffers buffers = new Buffers(slices.size());
    for (int index = 0; index < slices.size(); index++) {
      MemorySlice part = slices.get(index);
      buffers.addresses[index] = part.address();
      buffers.lengths[index] = part.length();
      buffers.registrations[index] = part.lease().registration();
    }
    return buffers;
  }

  void requireHostMemory() {
    slices.forEach(
        part ->
            WorkerMemory.onHost(
                part, "A list that the transport cannot take whole", "a message for each part"));
  }

  void gather(MemorySlice into) {
    long offset = 0;
    for (MemorySlice part : slices) {
      into.putBytes(offset, part, 0, part.length());
      offset += part.length();
    }
  }

  /** The parts are retained. */
  void scatter(NativeMemory raw, long from, long bytes) {
    long offset = 0;
    for (MemorySlice part : slices) {
      long size = Math.min(part.length(), bytes - offset);
      raw.copy(from + offset, part.address(), size);
      offset += size;
    }
  }
}
