package io.jfabric.internal.rma;

import io.jfabric.internal.memory.NativeMemory;
import io.jfabric.spi.AtomicKind;
import io.jfabric.spi.Host;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * A peer's memory that the library has mapped into this process, where a put, get or atomic
 * operation needs no native call. It must be dropped before its key is released, which unmaps it.
 */
final class MappedMemory {
  /** A longer copy gains nothing from Java, and would keep the JVM from a safepoint for longer. */
  static final int LARGEST_COPY = 16 << 10;

  private static final VarHandle INTS =
      MethodHandles.byteBufferViewVarHandle(int[].class, ByteOrder.nativeOrder());
  private static final VarHandle LONGS =
      MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.nativeOrder());

  private final ByteBuffer bytes;

  MappedMemory(Host host, long address, int length) {
    bytes = host.window(address, length).order(ByteOrder.LITTLE_ENDIAN);
  }

  void put(NativeMemory raw, long source, int length, int at) {
    VarHandle.releaseFence();
    if (length == Long.BYTES) {
      bytes.putLong(at, raw.getLong(source));
    } else {
      raw.read(source, bytes, at, length);
    }
  }

  void get(NativeMemory raw, long target, int length, int at) {
    if (length == Long.BYTES) {
      raw.putLong(target, bytes.getLong(at));
    } else {
      raw.write(target, bytes, at, length);
    }
    VarHandle.acquireFence();
  }

  /** Returns the old value. */
  long atomicLong(AtomicKind kind, int at, long operand, long expected) {
    return switch (kind) {
      case ADD -> (long) LONGS.getAndAdd(bytes, at, operand);
      case AND -> (long) LONGS.getAndBitwiseAnd(bytes, at, operand);
      case OR -> (long) LONGS.getAndBitwiseOr(bytes, at, operand);
      case XOR -> (long) LONGS.getAndBitwiseXor(bytes, at, operand);
      case SWAP -> (long) LONGS.getAndSet(bytes, at, operand);
      case COMPARE_AND_SWAP -> (long) LONGS.compareAndExchange(bytes, at, expected, operand);
    };
  }

  /** Returns the old value. */
  int atomicInt(AtomicKind kind, int at, int operand, int expected) {
    return switch (kind) {
      case ADD -> (int) INTS.getAndAdd(bytes, at, operand);
      case AND -> (int) INTS.getAndBitwiseAnd(bytes, at, operand);
      case OR -> (int) INTS.getAndBitwiseOr(bytes, at, operand);
      case XOR -> (int) INTS.getAndBitwiseXor(bytes, at, operand);
      case SWAP -> (int) INTS.getAndSet(bytes, at, operand);
      case COMPARE_AND_SWAP -> (int) INTS.compareAndExchange(bytes, at, expected, operand);
    };
  }
}
