package io.jfabric.zerocopy.internal.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.jfabric.messaging.internal.layers.Layers;
import io.jfabric.messaging.internal.local.ProcessLocation;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * A message of the protocol. All but {@link Kind#COMPLETED} are requests, answered with a {@link
 * Status}.
 *
 * @param subject a grant, a parcel's type, or the key of the destination's window
 * @param handles to the sender's memory
 * @param lengths of a parcel's attachments, whose bytes the handles hold between them
 */
@SuppressWarnings("ArrayRecordComponent") // Nothing compares messages, and the body is not shared.
record ControlMessage(
    Kind kind,
    Status answer,
    long subject,
    ProcessLocation location,
    List<RemoteHandle> handles,
    long[] lengths,
    byte[] body) {
  static final int TYPE = Layers.ZERO_COPY;

  private static final byte VERSION = 2;
  private static final int FIXED = 16 + ProcessLocation.BYTES;

  /** The order is the wire's. */
  enum Kind {
    /** Asks an owner to put its source through the handle. */
    PUT_REQUEST,
    /** Asks an owner to get into its destination through the handle. */
    GET_REQUEST,
    /**
     * Tells an owner how the holder's own get or put completed, and by the handle's length how long
     * it was.
     */
    COMPLETED,
    PARCEL,
    /** Asks the sender of a {@link #PUT_REQUEST} to read the source by cross-memory attach. */
    READ_REQUEST
  }

  static ControlMessage of(Kind kind, Status answer, long grant, RemoteHandle handle) {
    return new ControlMessage(
        kind, answer, grant, ProcessLocation.HERE, List.of(handle), new long[0], new byte[0]);
  }

  static ControlMessage parse(byte[] bytes) {
    ByteBuffer in = ByteBuffer.wrap(bytes).order(LITTLE_ENDIAN);
    if (bytes.length < FIXED || in.get() != VERSION) {
      throw new IllegalArgumentException("It is cut short, or of another version.");
    }
    int kind = in.get();
    Status answer = Status.of(in.getShort());
    int count = in.getInt();
    long subject = in.getLong();
    ProcessLocation location = ProcessLocation.read(in);
    if (kind < 0
        || kind >= Kind.values().length
        || count < 0
        || count > in.remaining() / RemoteHandle.BYTES
        || (count != 1 && Kind.values()[kind] != Kind.PARCEL)) {
      throw new IllegalArgumentException("It is of no known kind, or has a wrong count.");
    }
    List<RemoteHandle> handles = Stream.generate(() -> RemoteHandle.read(in)).limit(count).toList();
    long[] lengths = Kind.values()[kind] == Kind.PARCEL ? readLengths(in, handles) : new long[0];
    byte[] body = Arrays.copyOfRange(bytes, in.position(), bytes.length);
    return new ControlMessage(
        Kind.values()[kind], answer, subject, location, handles, lengths, body);
  }

  @SuppressWarnings("EnumOrdinal") // A golden test pins the order.
  byte[] toBytes() {
    ByteBuffer out = ByteBuffer.allocate(Math.toIntExact(size())).order(LITTLE_ENDIAN);
    out.put(VERSION).put((byte) kind.ordinal()).putShort(answer.code());
    location.write(out.putInt(handles.size()).putLong(subject));
    handles.forEach(handle -> handle.write(out));
    if (kind == Kind.PARCEL) {
      out.putInt(lengths.length);
      LongStream.of(lengths).forEach(out::putLong);
    }
    return out.put(body).array();
  }

  long size() {
    long table = kind == Kind.PARCEL ? Integer.BYTES + (long) lengths.length * Long.BYTES : 0;
    return FIXED + (long) handles.size() * RemoteHandle.BYTES + table + body.length;
  }

  private static long[] readLengths(ByteBuffer in, List<RemoteHandle> handles) {
    int count = in.remaining() < Integer.BYTES ? -1 : in.getInt();
    if (count >= 0 && count <= in.remaining() / Long.BYTES) {
      long[] lengths = LongStream.generate(in::getLong).limit(count).toArray();
      long total = sum(LongStream.of(lengths));
      if (total >= 0 && total == sum(handles.stream().mapToLong(RemoteHandle::length))) {
        return lengths;
      }
    }
    throw new IllegalArgumentException("It has attachments that do not fit its handles.");
  }

  /** Negative if one is, or if they overflow. */
  private static long sum(LongStream lengths) {
    return lengths.reduce(0, (a, b) -> (a | b) < 0 ? -1 : a + b);
  }
}
