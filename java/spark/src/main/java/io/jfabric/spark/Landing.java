package io.jfabric.spark;

import io.jfabric.Slice;
import java.io.IOException;
import org.apache.spark.network.shuffle.BlockFetchingListener;

/** Where the parts of one block go as they arrive. One thread at a time calls it. */
interface Landing {
  /** Takes the next part, which lies in a reply. */
  void append(Slice part, SharedReply reply) throws IOException;

  /** Hands the whole block to Spark. */
  void deliver(String name, BlockFetchingListener listener) throws IOException;

  /** Gives up a block that was not delivered. */
  void discard();
}
