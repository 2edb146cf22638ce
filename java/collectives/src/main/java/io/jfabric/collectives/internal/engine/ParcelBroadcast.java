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
    Schedule.Hop[] tree = group.broadcastHops(root);
    Task second =
        new Task(
            group.broadcast(Shape.parts(attachments), root, tree, group.world.tuning.algorithm));
    Task first;
    try {
      ByteBuffer head = ByteBuffer.allocate(size).order(LITTLE_ENDIAN);
      head.putLong(attachments.size());
      attachments.forEach(attachment -> head.putLong(attachment.length()));
      first =
          new Task(
              group.broadcast(Shape.array(head.put(body).array()), root, tree, Algorithm.AUTO));
    } catch (OutOfMemoryError full) {
      first = new Task(group.broadcast(Shape.EMPTY, root, tree, Algorithm.AUTO));
      first.failBy(full);
      second.failBy(full);
    }
    group.submit(first);
    return group.queue.add(second);
  }

  static Collective receive(
      GroupImpl group,
      int root,
      BiFunction<byte[], long[], ? extends List<? extends Slice>> placer) {
    ParcelBroadcast parcel = new ParcelBroadcast();
    Schedule.Hop[] tree = group.broadcastHops(root);
    Task first =
        new Task(new Broadcast(group, tree, root, Algorithm.AUTO, null).into(parcel::land));
    Broadcast attachments = new Broadcast(group, tree, root, Algorithm.AUTO, null);
    Task second = new Task(attachments);
    Runnable proceed =
        () -> {
          Fault fault = first.fault();
          try {
            if (fault != null) {
              second.fail(fault);
            } else if (!second.isCompleting()) {
              Shape places = parcel.place(placer);
              attachments.into(size -> places);
            }
          } catch (RuntimeException | Error thrown) {
            second.fail(Fault.of(group.rank(), "has no place for the parcel: " + thrown));
          }
          group.queue.advance();
        };
    first.onComplete(unused -> group.world.guard(proceed));
    group.submit(first);
    return group.queue.add(second);
  }

  private static int checkHead(long size) {
    if (size < Long.BYTES || size > Frame.MOST_PAYLOAD) {
      throw new IllegalArgumentException("A parcel's body takes up to 256 MiB.");
    }
    return (int) size;
  }

  private Shape land(long size) {
    head = new byte[checkHead(size)];
    return Shape.array(head);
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
