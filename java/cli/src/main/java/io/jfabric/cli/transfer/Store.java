package io.jfabric.cli.transfer;

import io.jfabric.cli.files.Label;
import io.jfabric.cli.files.Output;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;

/** Where a receiver puts the blocks. */
interface Store extends Closeable {
  static Store open(Output output) throws IOException {
    return output.isStream() ? new StreamStore(output) : new PartialFile(output);
  }

  Output output();

  /** The bytes that it has. */
  long length();

  /** The CRC-32C of those bytes. */
  int checksum();

  /** Keeps what it has of this offer from an earlier run, and sees that the rest has room. */
  void resume(Offer offer, ByteBuffer scratch, Runnable meanwhile) throws IOException;

  /** Adds the next block, from the buffer's start to its limit. */
  void append(ByteBuffer block) throws IOException;

  /** Puts the whole file in place. */
  void finish(Label source, Runnable meanwhile) throws IOException;

  /** Keeps nothing for a later run. */
  void discard() throws IOException;
}
