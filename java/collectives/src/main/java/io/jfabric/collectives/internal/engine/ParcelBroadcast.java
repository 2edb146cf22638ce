package io.jfabric.collectives.internal.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.jfabric.Slice;
import io.jfabric.collectives.Algorithm;
import io.jfabric.collectives.Collective;
import io.jfabric.collectives.internal.data.Shape;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.stream.IntStream;

/**
 * A message with attachments, as two broadcasts: a head with the number of attachments, their sizes
 * and the body, and then the attachments.
 */
final class ParcelBroadcast {
  private byte[] head = {};

  private ParcelBroadcast() {}

  static Collective send(GroupImpl group, byte[] body, List<Slice> attachments) {
    int size = checkHead(Long.BYTES * (1L + attachments.size()) + body.length);
    int root = group.rank();
    Neighbours tree = group.neighbours(root);
    Broadcast second =
        group.broadcast(Shape.parts(attachments), root, tree, group.world.tuning.algorithm);
    Broadcast first;
    try {
      ByteBuffer head = ByteBuffer.allocate(size).order(LITTLE_ENDIAN);
      head.putLong(attachments.size());
      attachments.forEach(attachment -> head.putLong(attachment.length()));
      first = group.broadcast(Shape.bytes(head.put(body).array()), root, tree, Algorithm.AUTO);
    } catch (OutOfMemoryError full) {
      first = group.broadcast(Shape.EMPTY, root, tree, Algorithm.AUTO);
      first.failBy(full);
      second.failBy(full);
    }
    group.submit(first);
    return group.schedule.add(second);
  }

  static Collective receive(
      GroupImpl group,
      int root,
      BiFunction<byte[], long[], ? extends List<? extends Slice>> placer) {
    ParcelBroadcast parcel = new ParcelBroadcast();
    Neighbours tree = group.neighbours(root);
    Broadcast first = new Broadcast(group, tree, root, Algorithm.AUTO).into(parcel::land);
    Broadcast second = new Broadcast(group, tree, root, Algorithm.AUTO);
    Runnable proceed =
        () -> {
          Fault fault = first.fault();
          try {
            if (fault != null) {
              second.fail(fault);
            } else if (!second.isCompleting()) {
              Shape places = parcel.place(placer);
              second.into(size -> places);
            }
          } catch (RuntimeException | Error thrown) {
            second.fail(Fault.of(group.rank(), "has no place for the parcel: " + thrown));
          }
          group.schedule.advance();
        };
    first.onComplete(unused -> group.world.guard(proceed));
    group.submit(first);
    return group.schedule.add(second);
  }

  private static int checkHead(long size) {
    if (size < Long.BYTES || size > Frame.MOST_PAYLOAD) {
      throw new IllegalArgumentException("A parcel's body takes up to 256 MiB.");
    }
    return (int) size;
  }

  private Shape land(long size) {
    head = new byte[checkHead(size)];
    return Shape.bytes(head);
  }

  private Shape place(BiFunction<byte[], long[], ? extends List<? extends Slice>> placer) {
    ByteBuffer in = ByteBuffer.wrap(head).order(LITTLE_ENDIAN);
    long[] lengths = new long[(int) Objects.checkIndex(in.getLong(), head.length / Long.BYTES)];
    Arrays.setAll(lengths, index -> in.getLong());
    List<? extends Slice> buffers =
        placer.apply(Arrays.copyOfRange(head, in.position(), head.length), lengths.clone());
    if (buffers.size() != lengths.length) {
      throw new IllegalArgumentException(
          "It has %s attachments, not %s.".formatted(lengths.length, buffers.size()));
    }
    return Shape.parts(
        IntStream.range(0, lengths.length)
            .mapToObj(index -> buffers.get(index).slice(0, lengths[index]))
            .toList());
  }
}
