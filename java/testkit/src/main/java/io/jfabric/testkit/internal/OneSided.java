package io.jfabric.testkit.internal;

import io.jfabric.spi.Call;
import io.jfabric.spi.Status;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Objects;

/** What a put, a get or an atomic operation does at its target. */
final class OneSided {
  /** The operand, the expected value and the old value. */
  static final int SCRATCH_BYTES = 24;

  private static final int EXPECTED = 8;
  private static final int OLD = 16;

  private OneSided() {}

  /** Returns the status. Some real transports check nothing here, so a refusal is a breach too. */
  static int apply(Operation operation, Station target) {
    MemoryRegistration registration =
        target.wire.registrations.get(Objects.requireNonNull(operation.key).registration);
    String what = operation.call + " from " + operation.origin;
    if (registration == null || !registration.domain.equals(target.domain)) {
      target.require(false, what + " reached memory that is not registered any more");
      return Errors.DENIED;
    }
    long address = registration.address() + operation.remoteOffset;
    long length = operation.call == Call.ATOMIC ? operation.width : operation.memory.length();
    if (!target.require(registration.covers(address, length), what + " is outside its key's range")
        || !target.require(
            operation.call == Call.GET || registration.writable, what + " hit read-only memory")
        || !target.require(
            operation.call != Call.ATOMIC || address % length == 0, what + " is not aligned")
        || !target.require(
            operation.call != Call.ATOMIC || registration.gpu == null,
            what + " hit a GPU's memory")) {
      return Errors.DENIED;
    }
    Memory.Part part = new Memory.Part(registration, address, length);
    Memory remote = new Memory(List.of(part));
    switch (operation.call) {
      case PUT -> remote.write(operation.payload());
      case GET -> operation.memory.write(remote.read());
      default -> compute(operation, part.window(operation.width).order(ByteOrder.nativeOrder()));
    }
    return Status.DONE;
  }

  private static void compute(Operation operation, ByteBuffer cell) {
    int width = operation.width;
    ByteBuffer scratch = ByteBuffer.wrap(operation.payload()).order(ByteOrder.nativeOrder());
    long operand = load(scratch, 0, width);
    long old = load(cell, 0, width);
    long value =
        switch (operation.atomicKind) {
          case ADD -> old + operand;
          case AND -> old & operand;
          case OR -> old | operand;
          case XOR -> old ^ operand;
          case SWAP -> operand;
          case COMPARE_AND_SWAP -> {
            operation.origin.require(
                load(scratch, OLD, width) == operand,
                "a compare-and-swap lacks its new value in the field for the old one");
            yield old == load(scratch, EXPECTED, width) ? operand : old;
          }
        };
    store(cell, 0, width, value);
    if (operation.fetch) {
      store(scratch, OLD, width, old);
      operation.memory.write(scratch.array());
    }
  }

  private static long load(ByteBuffer buffer, int at, int width) {
    return width == Long.BYTES ? buffer.getLong(at) : buffer.getInt(at);
  }

  private static void store(ByteBuffer buffer, int at, int width, long value) {
    if (width == Long.BYTES) {
      buffer.putLong(at, value);
    } else {
      buffer.putInt(at, (int) value);
    }
  }
}
