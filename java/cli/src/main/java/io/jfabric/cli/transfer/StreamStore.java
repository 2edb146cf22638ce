package io.jfabric.cli.transfer;

import io.jfabric.cli.files.Disk;
import io.jfabric.cli.files.Label;
import io.jfabric.cli.files.Output;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.zip.CRC32C;

/** A device or a pipe, which takes each block as it comes and cannot resume. */
final class StreamStore implements Store {
  private final Output output;
  private final FileChannel channel;
  private final CRC32C checksum = new CRC32C();
  private long length;

  StreamStore(Output output) throws IOException {
    this.output = output;
    channel = output.openStream();
  }

  @Override
  public Output output() {
    return output;
  }

  @Override
  public long length() {
    return length;
  }

  @Override
  public int checksum() {
    return (int) checksum.getValue();
  }

  @Override
  public void resume(Offer offer, ByteBuffer scratch, Runnable meanwhile) {}

  @Override
  public void append(ByteBuffer block) throws IOException {
    Disk.append(channel, block.rewind());
    checksum.update(block.rewind());
    length += block.limit();
  }

  /** The last close of a block device writes its cache out. */
  @Override
  public void finish(Label source, Runnable meanwhile) throws IOException {
    channel.close();
  }

  @Override
  public void discard() {}

  @Override
  public void close() throws IOException {
    channel.close();
  }
}
