package io.jfabric.messaging.internal.engine;

import io.jfabric.Atomic;
import io.jfabric.Slice;
import io.jfabric.TransferList;
import io.jfabric.internal.support.Overlaps;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.Reply;
import io.jfabric.messaging.internal.local.Ranges;
import io.jfabric.messaging.internal.wire.AtomicCode;
import io.jfabric.messaging.internal.wire.Kind;
import io.jfabric.messaging.internal.wire.Wire;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Checks the arguments of what is sent to a peer, and makes the {@link Outgoing} for each. */
abstract class PeerOperations implements Peer {
  /** The session, unless the calling thread may not use it or this side has closed it. */
  abstract Session usable();

  @Override
  public Operation sendMessage(int type, Slice message) {
    return message("send", 0, type).from(Checks.readable(message)).submit();
  }

  @Override
  public Operation sendMessage(int type, byte[] message) {
    return message("send", 0, type).from(message).submit();
  }

  @Override
  public Operation send(Slice message, long tag) {
    return tagged(message, tag, 0);
  }

  @Override
  public Operation sendMatched(Slice message, long tag) {
    return tagged(message, tag, Wire.WANTS_DONE);
  }

  @Override
  public Operation request(int type, Slice message, Slice reply, Duration deadline) {
    Objects.requireNonNull(deadline, "deadline");
    Outgoing send = message("request", Wire.WANTS_REPLY, type).from(Checks.readable(message));
    send.target = Ranges.of(Checks.writable(reply));
    return send.submit().deadline(deadline);
  }

  @Override
  public Operation call(int type, Slice message, Reply.@Nullable Placer placer, Duration deadline) {
    Objects.requireNonNull(deadline, "deadline");
    Outgoing call = new Call(usable(), type, placer).from(Checks.readable(message));
    return call.submit().deadline(deadline);
  }

  @Override
  public Operation call(int type, byte[] message, Duration deadline) {
    Objects.requireNonNull(deadline, "deadline");
    return new Call(usable(), type, null).from(message).submit().deadline(deadline);
  }

  @Override
  public Operation put(Slice source, long windowKey, long offset) {
    return outgoing(Kind.PUT, "put", Wire.WANTS_DONE, windowKey, offset)
        .from(Checks.readable(source))
        .submit();
  }

  @Override
  public Operation get(Slice target, long windowKey, long offset) {
    Outgoing send = outgoing(Kind.GET, "get", Wire.WANTS_REPLY, windowKey, offset);
    send.target = Ranges.of(Checks.writable(target));
    return send.submit();
  }

  @Override
  public Operation put(TransferList list, long windowKey) {
    return listedPut(list, windowKey).submit();
  }

  @Override
  public Operation get(TransferList list, long windowKey) {
    return listedGet(list, windowKey).submit();
  }

  @Override
  public Operation putAndNotify(TransferList list, long windowKey, long tag) {
    return notifying(listedPut(list, windowKey), tag);
  }

  @Override
  public Operation getAndNotify(TransferList list, long windowKey, long tag) {
    return notifying(listedGet(list, windowKey), tag);
  }

  @Override
  public Operation atomicLong(Atomic operation, long windowKey, long offset, long operand) {
    return atomic(AtomicCode.of(operation), windowKey, offset, operand, 0);
  }

  @Override
  public Operation compareAndSwapLong(long windowKey, long offset, long expected, long value) {
    return atomic(AtomicCode.COMPARE_AND_SWAP, windowKey, offset, value, expected);
  }

  @Override
  public Operation flush() {
    return outgoing(Kind.FLUSH, "flush", Wire.WANTS_DONE, 0, 0).submit();
  }

  private Outgoing outgoing(Kind kind, String name, int flags, long first, long second) {
    Outgoing send = new Outgoing(usable(), kind, name);
    send.flags = flags;
    send.first = first;
    send.second = second;
    return send;
  }

  private Outgoing message(String name, int flags, int type) {
    Outgoing send = outgoing(Kind.MESSAGE, name, flags, 0, 0);
    send.type = Checks.anyType(type);
    return send;
  }

  Operation tagged(Slice message, long tag, int flags) {
    Outgoing send = outgoing(Kind.TAGGED, "send", flags, tag, 0).from(Checks.readable(message));
    send.tag = tag;
    return send.submit();
  }

  private Operation atomic(int code, long key, long offset, long operand, long expected) {
    Outgoing send = outgoing(Kind.ATOMIC, "atomic operation", Wire.WANTS_DONE, key, offset);
    send.type = code;
    ByteBuffer operands = ByteBuffer.allocate(AtomicCode.PAYLOAD).order(ByteOrder.LITTLE_ENDIAN);
    return send.from(operands.putLong(operand).putLong(expected).array()).submit();
  }

  private Outgoing listedPut(TransferList list, long key) {
    Overlaps.refuse(list, false);
    Outgoing put = outgoing(Kind.PUT, "put", Wire.WANTS_DONE, key, 0);
    return listed(put.from(Ranges.of(list, Checks::readable)), list);
  }

  private Outgoing listedGet(TransferList list, long key) {
    Overlaps.refuse(list, true);
    Outgoing get = outgoing(Kind.GET, "get", Wire.WANTS_REPLY, key, 0);
    get.target = Ranges.of(list, Checks::writable);
    return listed(get, list);
  }

  private static Outgoing listed(Outgoing transfer, TransferList list) {
    long[] table = new long[2 * list.size()];
    for (int index = 0; index < list.size(); index++) {
      table[2 * index] = list.remoteOffset(index);
      table[2 * index + 1] = list.local(index).length();
    }
    transfer.to.outbox.admitList(transfer, list.size());
    return transfer.describedBy(table);
  }

  private static Operation notifying(Outgoing transfer, long tag) {
    Operation whole = Notification.after(transfer, tag);
    transfer.submit();
    return whole;
  }
}
