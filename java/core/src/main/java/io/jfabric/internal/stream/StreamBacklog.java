package io.jfabric.internal.stream;

import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.memory.NativeMemory;
import io.jfabric.internal.memory.WorkerMemory;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** A stream's unread pieces by offset, and their memory. Frames may come out of order. */
final class StreamBacklog {
  /** Small frames share blocks, so that the memory held stays near the bytes held. */
  private static final long BLOCK = 16 << 10;

  private final WorkerMemory buffers;
  private final NativeMemory raw;
  private final ArrayDeque<StreamPiece> spare = new ArrayDeque<>();
  private @Nullable StreamPiece first;
  private @Nullable StreamPiece last;
  private @Nullable MemorySlice spareBlock;

  StreamBacklog(WorkerMemory buffers) {
    this.buffers = buffers;
    raw = buffers.raw;
  }

  @Nullable StreamPiece first() {
    return first;
  }

  boolean overlaps(long offset, long length) {
    for (StreamPiece piece = first; piece != null; piece = piece.next) {
      if (piece.offset < offset + length && offset < piece.end()) {
        return true;
      }
    }
    return false;
  }

  /** Copies bytes in. */
  void store(long offset, long address, long length) {
    StreamPiece piece = last;
    if (piece == null || piece.end() != offset || piece.length + length > piece.capacity) {
      MemorySlice block =
          length <= BLOCK && spareBlock != null
              ? spareBlock
              : buffers.bounce(Math.max(BLOCK, length));
      spareBlock = block.equals(spareBlock) ? null : spareBlock;
      piece = insert(offset, 0);
      piece.block = block;
      piece.address = block.address();
      piece.capacity = Math.max(BLOCK, length);
      piece.ready = true;
    }
    raw.copy(address, piece.address + piece.length, length);
    piece.length += length;
  }

  /** Adds a piece that has no memory yet. */
  StreamPiece insert(long offset, long length) {
    StreamPiece piece = spare.isEmpty() ? new StreamPiece() : spare.pop();
    piece.offset = offset;
    piece.length = length;
    piece.consumed = 0;
    piece.capacity = 0;
    piece.ready = false;
    StreamPiece before = last != null && last.offset <= offset ? last : null;
    for (StreamPiece other = before == null ? first : null;
        other != null && other.offset <= offset;
        other = other.next) {
      before = other;
    }
    if (before == null) {
      piece.next = first;
      first = piece;
    } else {
      piece.next = before.next;
      before.next = piece;
    }
    if (piece.next == null) {
      last = piece;
    }
    return piece;
  }

  /** Drops the first piece. One whose fetch is under way is not reused, as that still names it. */
  void removeFirst(StreamPiece piece) {
    first = piece.next;
    if (first == null) {
      last = null;
    }
    piece.next = null;
    MemorySlice block = piece.block;
    piece.block = null;
    if (block != null && piece.capacity == BLOCK && spareBlock == null) {
      spareBlock = block;
    } else if (block != null) {
      block.lease().close();
    }
    if (piece.ready && spare.size() < StreamSender.MOST_CHUNKS) {
      spare.push(piece);
    }
  }

  /** Frees all memory. */
  void clear() {
    for (StreamPiece piece = first; piece != null; piece = first) {
      removeFirst(piece);
    }
    if (spareBlock != null) {
      spareBlock.lease().close();
      spareBlock = null;
    }
  }
}
