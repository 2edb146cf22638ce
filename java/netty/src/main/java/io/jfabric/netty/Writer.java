package io.jfabric.netty;

import io.jfabric.Transport;
import io.jfabric.netty.SharedWorker.Hold;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.CompositeByteBuf;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.DefaultFileRegion;
import io.netty.channel.FileRegion;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;
import java.util.ArrayList;
import java.util.List;

/** Moves a channel's flushed messages into its send buffer, by copying or by lending them. */
final class Writer implements ChannelOutboundBuffer.MessageProcessor {
  /**
   * Over TCP, a piece of its own costs more than copying so many bytes into a larger one. So does a
   * registration on any transport.
   */
  private static final int SMALLEST_REGISTERED = 256 << 10;

  private final Connection connection;
  private final Outbound outbound;
  private final DeferredWrites writes;
  private final RegionCheck check;
  private final int smallestLent;
  private final WritableByteChannel sink = new Sink();

  /** What is about to be copied. It is gathered first, so that its piece can be made to fit. */
  private final List<Part> toCopy = new ArrayList<>();

  /** In one pass: bytes that an earlier one took, that may be taken, and that are to be copied. */
  private long skip;

  private long room;
  private long expected;

  private record Part(ByteBuf bytes, int index, int length) {}

  /** Throws if a file is shorter than its region. */
  interface RegionCheck {
    void validate(DefaultFileRegion region, long position) throws IOException;
  }

  Writer(Connection connection, DeferredWrites writes, RegionCheck check) {
    this.writes = writes;
    this.connection = connection;
    this.check = check;
    outbound = connection.outbound;
    Transport transport = outbound.fabric().transport();
    smallestLent =
        transport.isRdma() || transport.isSharedMemory()
            ? FabricByteBufAllocator.SMALLEST_BLOCK
            : SMALLEST_REGISTERED;
  }

  /** Whether any of a buffer's memory may be sent from where it is. */
  static boolean mayLend(ByteBuf bytes) {
    return bytes.maxCapacity() >= FabricByteBufAllocator.SMALLEST_BLOCK
        && bytes.refCnt() > 0
        && (bytes instanceof CompositeByteBuf
            || RegisteredByteBuf.blockOf(bytes) != null
            || (bytes.readableBytes() >= SMALLEST_REGISTERED
                && Loan.isRegistrable(bytes)
                && (Loan.cannotGrow(bytes) || Loan.isUnshared(bytes))));
  }

  /**
   * Writes as much as the send buffer takes.
   *
   * @return whether it stopped only to let other channels have their turn
   */
  boolean write(ChannelOutboundBuffer queue, int capacity, int spins) throws Exception {
    for (int left = spins; left > 0; left--) {
      dequeue(queue);
      Object first = queue.current();
      if (first == null) {
        return false;
      }
      boolean moved =
          first instanceof FileRegion file
              ? write(queue, file, capacity)
              : takeBuffers(queue, capacity);
      if (!moved) {
        return false;
      }
    }
    return true;
  }

  @Override
  public boolean processMessage(Object message) {
    if (!(message instanceof ByteBuf bytes)) {
      return false;
    }
    int readable = bytes.readableBytes();
    int skipped = (int) Math.min(skip, readable);
    skip -= skipped;
    if (Outbound.staysWhole(readable - skipped, room, outbound.backlog() + expected)) {
      return false;
    }
    take(bytes, bytes, bytes.readerIndex() + skipped, readable - skipped);
    return room > 0;
  }

  /** Says whether anything moved. */
  private boolean takeBuffers(ChannelOutboundBuffer queue, int capacity) throws Exception {
    try (Hold held = connection.hold()) {
      measureRoom(capacity);
      long before = outbound.taken();
      skip = before - outbound.dequeued;
      expected = 0;
      queue.forEachFlushedMessage(this);
      copyParts();
      outbound.submit();
      return outbound.taken() > before;
    } finally {
      toCopy.clear();
    }
  }

  private void measureRoom(int capacity) throws IOException {
    try (Hold held = connection.hold()) {
      outbound.checkHealth();
      room = capacity - outbound.backlog();
    }
  }

  private void take(ByteBuf message, ByteBuf bytes, int index, int available) {
    int length = (int) Math.min(available, room);
    if (length <= 0) {
      return;
    }
    if (available >= smallestLent && bytes instanceof CompositeByteBuf composite) {
      for (ByteBuf part : composite.decompose(index, length)) {
        take(message, part, part.readerIndex(), part.readableBytes());
      }
      return;
    }
    int lent = isLent(message, bytes, available) ? lend(message, bytes, index, length) : 0;
    if (lent < length) {
      toCopy.add(new Part(bytes, index + lent, length - lent));
      expected += length - lent;
    }
    room -= length;
  }

  /** Whether nobody could grow a message was decided at its write, before anything retained it. */
  @SuppressWarnings("ReferenceEquality") // Buffers are equal by their content.
  private boolean isLent(ByteBuf message, ByteBuf bytes, int available) {
    if (available < smallestLent) {
      return false;
    }
    Block block = RegisteredByteBuf.blockOf(bytes);
    if (block != null) {
      return block.pool.fabric.equals(outbound.fabric());
    }
    return available >= SMALLEST_REGISTERED
        && connection.registers
        && Loan.isRegistrable(bytes)
        && (bytes == message || Loan.cannotGrow(bytes))
        && writes.retains(message);
  }

  /** Returns how much it could lend. */
  private int lend(ByteBuf message, ByteBuf bytes, int index, int length) {
    copyParts();
    Block block = RegisteredByteBuf.blockOf(bytes);
    int done = 0;
    while (done < length) {
      int size = Math.min(length - done, Outbound.LARGEST_PIECE);
      Loan loan =
          block == null
              ? Loan.register(outbound.fabric(), message, bytes, index + done, size)
              : Loan.ofBlock(block, bytes, index + done);
      if (loan == null) {
        break;
      }
      outbound.lend(loan, size);
      done += size;
    }
    return done;
  }

  private void copyParts() {
    for (Part part : toCopy) {
      if (part.bytes.nioBufferCount() == 1) {
        copy(part.bytes.internalNioBuffer(part.index, part.length));
      } else {
        for (ByteBuffer piece : part.bytes.nioBuffers(part.index, part.length)) {
          copy(piece);
        }
      }
    }
    toCopy.clear();
  }

  private void copy(ByteBuffer source) {
    int length = source.remaining();
    outbound.copy(source, expected);
    expected -= length;
  }

  /** Says whether anything moved. The region is the application's code, and runs unlocked. */
  private boolean write(ChannelOutboundBuffer queue, FileRegion file, int capacity)
      throws IOException {
    measureRoom(capacity);
    long position = file.transferred();
    if (position < file.count()) {
      if (room <= 0) {
        return false;
      }
      room = Math.min(room, Outbound.LARGEST_PIECE);
      expected = Math.min(room, file.count() - position);
      long moved = transfer(file);
      if (moved == 0 && file instanceof DefaultFileRegion plain) {
        check.validate(plain, position);
      }
      try (Hold held = connection.hold()) {
        outbound.dequeued = outbound.taken();
        outbound.submit();
      }
      queue.progress(moved);
    }
    // The listener of the progress may have closed the channel.
    if (file.transferred() >= file.count() && file.equals(queue.current())) {
      queue.remove();
    }
    return true;
  }

  /** The JDK moves a file in small steps, which should not each become a send. */
  private long transfer(FileRegion file) throws IOException {
    long moved = 0;
    for (long step = 1; step > 0 && room > 0 && file.transferred() < file.count(); moved += step) {
      step = Math.max(0, file.transferTo(sink, file.transferred()));
    }
    return moved;
  }

  /** Drops what was taken from the queue. Their listeners may write, or close the channel. */
  private void dequeue(ChannelOutboundBuffer queue) {
    while (queue.current() instanceof ByteBuf bytes) {
      int readable = bytes.readableBytes();
      int done = (int) Math.min(readable, outbound.taken() - outbound.dequeued);
      outbound.dequeued += done;
      if (done < readable) {
        if (done > 0) {
          bytes.skipBytes(done);
          queue.progress(done);
        }
        return;
      }
      if (done > 0) {
        queue.progress(done);
      }
      queue.remove();
    }
  }

  /** Where a file region writes. */
  private final class Sink implements WritableByteChannel {
    @Override
    public int write(ByteBuffer source) throws IOException {
      int length = (int) Math.min(source.remaining(), Math.max(0, room));
      try (Hold held = connection.hold()) {
        outbound.checkHealth();
        copy(source.slice(source.position(), length));
      }
      room -= length;
      source.position(source.position() + length);
      return length;
    }

    @Override
    public boolean isOpen() {
      return true;
    }

    @Override
    public void close() {}
  }
}
