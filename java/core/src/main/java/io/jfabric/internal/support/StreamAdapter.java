package io.jfabric.internal.support;

import io.jfabric.CancelledException;
import io.jfabric.FabricException;
import io.jfabric.TimedOutException;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;

/** Makes the JDK's streams of a blocking read and write. Only the stream's owner may call it. */
public abstract class StreamAdapter {
  /** Waits for at least one byte, unless the target is full; -1 at the end of the stream. */
  public abstract int read(ByteBuffer target) throws IOException;

  /** Writes all that remains. */
  public abstract int write(ByteBuffer source) throws IOException;

  protected abstract long available();

  protected void closeInput() {}

  protected abstract void closeOutput() throws IOException;

  public final InputStream input() {
    return new InputStream() {
      private final ByteBuffer one = ByteBuffer.allocate(1);

      @Override
      public int read() throws IOException {
        return StreamAdapter.this.read(one.clear()) < 0 ? -1 : one.get(0) & 0xff;
      }

      @Override
      public int read(byte[] bytes, int offset, int length) throws IOException {
        return StreamAdapter.this.read(ByteBuffer.wrap(bytes, offset, length));
      }

      @Override
      public int available() {
        return (int) Math.min(Integer.MAX_VALUE, StreamAdapter.this.available());
      }

      @Override
      public void close() {
        closeInput();
      }
    };
  }

  public final OutputStream output() {
    return new OutputStream() {
      @Override
      public void write(int value) throws IOException {
        write(new byte[] {(byte) value}, 0, 1);
      }

      @Override
      public void write(byte[] bytes, int offset, int length) throws IOException {
        StreamAdapter.this.write(ByteBuffer.wrap(bytes, offset, length));
      }

      @Override
      public void close() throws IOException {
        closeOutput();
      }
    };
  }

  /** What a socket would throw, after it has moved so many bytes. */
  protected static IOException asIoException(FabricException failure, int transferred) {
    boolean interrupted =
        failure instanceof CancelledException && Thread.currentThread().isInterrupted();
    if (!interrupted && !(failure instanceof TimedOutException)) {
      return new IOException(failure.getMessage(), failure);
    }
    InterruptedIOException early =
        interrupted
            ? new InterruptedIOException(failure.getMessage())
            : new SocketTimeoutException(failure.getMessage());
    early.bytesTransferred = transferred;
    early.initCause(failure);
    return early;
  }
}
