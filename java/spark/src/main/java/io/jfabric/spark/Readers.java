package io.jfabric.spark;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.shuffle.BlockStoreShuffleReader;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.storage.BlockManager;
import org.objenesis.ObjenesisHelper;

/**
 * Gives Spark's own reader another client, so that it still does all but the fetch, in the way of
 * whichever version runs.
 *
 * <p>The reader takes its client from the block manager, which has no way to set one. So it gets a
 * shallow copy of the block manager, and the real one stays as it is. A reader uses only fields
 * that are fixed by the time that tasks run.
 */
final class Readers {
  private static final List<Field> FIELDS =
      Arrays.stream(BlockManager.class.getDeclaredFields())
          .filter(field -> !Modifier.isStatic(field.getModifiers()))
          .map(Readers::opened)
          .toList();

  private Readers() {}

  /** If it throws, the reader is as it was. */
  static void replaceClient(ShuffleReader<?, ?> reader, UnaryOperator<BlockStoreClient> wrapper)
      throws ReflectiveOperationException {
    Field manager = opened(BlockStoreShuffleReader.class.getDeclaredField("blockManager"));
    Field client = opened(BlockManager.class.getDeclaredField("blockStoreClient"));
    BlockManager real = (BlockManager) manager.get(reader);
    BlockManager copy = ObjenesisHelper.newInstance(BlockManager.class);
    // Scala sets a lazy value and its flag under this lock.
    synchronized (real) {
      for (Field field : FIELDS) {
        field.set(copy, field.get(real));
      }
    }
    client.set(copy, wrapper.apply(real.blockStoreClient()));
    manager.set(reader, copy);
  }

  private static Field opened(Field field) {
    field.setAccessible(true);
    return field;
  }
}
