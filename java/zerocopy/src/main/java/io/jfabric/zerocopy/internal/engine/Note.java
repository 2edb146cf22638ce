package io.jfabric.zerocopy.internal.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.jfabric.messaging.internal.layers.Layers;
import io.jfabric.zerocopy.internal.local.Place;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/**
 * A message of the protocol. All but {@link Kind#ENDED} are requests, which an {@link Answer} ends.
 *
 * @param subject a ticket, a parcel's type, or the key of the destination's window
 * @param doors to the sender's memory
 */
@SuppressWarnings("ArrayRecordComponent") // Nothing compares notes, and the body is not shared.
record Note(Kind kind, Answer answer, long subject, Place place, List<Door> doors, byte[] body) {
  static final int TYPE = Layers.ZERO_COPY;

  private static final byte VERSION = 2;
  private static final int FIXED = 16 + Place.BYTES;

  /** The order is the wire's. */
  enum Kind {
    /** Asks an owner to put its source through the door. */
    PLEASE_PUT,
    /** Asks an owner to get into its destination through the door. */
    PLEASE_GET,
    /**
     * Tells an owner how the holder's own get or put ended, and through the door how long it was.
     */
    ENDED,
    PARCEL,
    /** Asks the sender of a {@link #PLEASE_PUT} to read the source by cross-memory attach. */
    PLEASE_READ
  }

  static Note of(Kind kind, Answer answer, long ticket, Door door) {
    return new Note(kind, answer, ticket, Place.HERE, List.of(door), new byte[0]);
  }

  static Note parse(byte[] bytes) {
    ByteBuffer in = ByteBuffer.wrap(bytes).order(LITTLE_ENDIAN);
    if (bytes.length < FIXED || in.get() != VERSION) {
      throw new IllegalArgumentException("It is cut short, or of another version.");
    }
    int kind = in.get();
    Answer answer = Answer.of(in.getShort());
    int count = in.getInt();
    long subject = in.getLong();
    Place place = Place.read(in);
    if (kind < 0
        || kind >= Kind.values().length
        || count < 0
        || count > in.remaining() / Door.BYTES
        || (count != 1 && Kind.values()[kind] != Kind.PARCEL)) {
      throw new IllegalArgumentException("It is of no known kind, or has a wrong count.");
    }
    List<Door> doors = Stream.generate(() -> Door.read(in)).limit(count).toList();
    byte[] body = Arrays.copyOfRange(bytes, in.position(), bytes.length);
    return new Note(Kind.values()[kind], answer, subject, place, doors, body);
  }

  @SuppressWarnings("EnumOrdinal") // A golden test pins the order.
  byte[] toBytes() {
    int size = Math.toIntExact(FIXED + (long) doors.size() * Door.BYTES + body.length);
    ByteBuffer out = ByteBuffer.allocate(size).order(LITTLE_ENDIAN);
    out.put(VERSION).put((byte) kind.ordinal()).putShort(answer.code());
    place.write(out.putInt(doors.size()).putLong(subject));
    doors.forEach(door -> door.write(out));
    return out.put(body).array();
  }
}
