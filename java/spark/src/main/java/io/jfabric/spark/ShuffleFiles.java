package io.jfabric.spark;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.spark.network.buffer.FileSegmentManagedBuffer;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.storage.ShuffleBlockBatchId;
import org.jspecify.annotations.Nullable;
import scala.Option;

/**
 * Finds blocks in Spark's shuffle files. Opening a map's index costs more than reading a small
 * block, and every reducer needs it, so small indexes are cached. Thread-safe.
 */
final class ShuffleFiles implements BlockServer.Resolver {
  private static final int MOST_CACHED = 8 << 20;

  /** Beyond it, a cache that is too small for a stage would read more than it saves. */
  private static final int LARGEST_INDEX = 32 << 10;

  private static final int ENTRY_BYTES = 512;

  private final IndexShuffleBlockResolver spark;
  private final boolean mapIdsAreUnique;

  /** Guarded by this, as is {@link #cached}. */
  private final Map<Key, Index> indexes = new LinkedHashMap<>(16, 0.75f, true);

  private long cached;

  private record Key(int shuffle, long map) {}

  /** It has no offsets if they are too many. */
  private record Index(Path data, @Nullable LongBuffer offsets) {
    long bytes() {
      return ENTRY_BYTES + (offsets == null ? 0 : (long) offsets.capacity() * Long.BYTES);
    }
  }

  /** Unless each attempt at a map has an id of its own, a cached index could be another's. */
  ShuffleFiles(IndexShuffleBlockResolver spark, boolean mapIdsAreUnique) {
    this.spark = spark;
    this.mapIdsAreUnique = mapIdsAreUnique;
  }

  @Override
  public BlockServer.Extent find(Block block) throws IOException {
    Index index = mapIdsAreUnique ? index(new Key(block.shuffle(), block.map())) : null;
    if (index != null && index.offsets != null) {
      long start = index.offsets.get(block.startPartition());
      long end = index.offsets.get(block.endPartition());
      return new BlockServer.Extent(index.data, start, end - start);
    }
    ShuffleBlockBatchId id =
        new ShuffleBlockBatchId(
            block.shuffle(), block.map(), block.startPartition(), block.endPartition());
    var found = (FileSegmentManagedBuffer) spark.getBlockData(id, Option.empty());
    return new BlockServer.Extent(found.getFile().toPath(), found.getOffset(), found.size());
  }

  private Index index(Key key) throws IOException {
    synchronized (this) {
      Index known = indexes.get(key);
      if (known != null) {
        return known;
      }
    }
    Path file = spark.getIndexFile(key.shuffle, key.map, Option.empty()).toPath();
    LongBuffer offsets =
        Files.size(file) > LARGEST_INDEX
            ? null
            : ByteBuffer.wrap(Files.readAllBytes(file)).asLongBuffer();
    Index index = new Index(spark.getDataFile(key.shuffle, key.map).toPath(), offsets);
    keep(key, index);
    return index;
  }

  private synchronized void keep(Key key, Index index) {
    cached += indexes.putIfAbsent(key, index) == null ? index.bytes() : 0;
    for (Iterator<Index> oldest = indexes.values().iterator(); cached > MOST_CACHED; ) {
      cached -= oldest.next().bytes();
      oldest.remove();
    }
  }
}
