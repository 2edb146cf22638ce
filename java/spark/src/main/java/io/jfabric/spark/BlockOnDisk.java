package io.jfabric.spark;

import io.jfabric.Slice;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.apache.spark.network.shuffle.BlockFetchingListener;
import org.apache.spark.network.shuffle.DownloadFile;
import org.apache.spark.network.shuffle.DownloadFileManager;
import org.apache.spark.network.shuffle.DownloadFileWritableChannel;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;

/** A block of a request that Spark finds too large for memory. It goes to a file of Spark's. */
final class BlockOnDisk implements Landing {
  /** Nothing in it bears on reading the file as a stream. */
  private static final TransportConf DEFAULTS =
      new TransportConf("shuffle", MapConfigProvider.EMPTY);

  private static final int STEP = 64 << 10;

  private final DownloadFileManager files;
  private final DownloadFile file;
  private final DownloadFileWritableChannel channel;
  private final ByteBuffer step = ByteBuffer.allocate(STEP);

  BlockOnDisk(DownloadFileManager files) throws IOException {
    this.files = files;
    file = files.createTempFile(DEFAULTS);
    channel = file.openForWriting();
  }

  @Override
  public void append(Slice part, SharedReply reply) throws IOException {
    for (long at = 0; at < part.length(); at += STEP) {
      part.getBytes(at, step.clear().limit((int) Math.min(STEP, part.length() - at)));
      for (step.flip(); step.hasRemaining(); ) {
        channel.write(step);
      }
    }
  }

  @Override
  public void deliver(String name, BlockFetchingListener listener) throws IOException {
    listener.onBlockFetchSuccess(name, channel.closeAndRead());
    if (!files.registerTempFileToClean(file)) {
      file.delete();
    }
  }

  @Override
  public void discard() {
    try {
      channel.close();
    } catch (IOException failure) {
      FabricShuffleManager.LOG.debug("Closing {} failed.", file.path(), failure);
    }
    file.delete();
  }
}
