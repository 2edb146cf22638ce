package io.jfabric.messaging.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.internal.support.StreamAdapter;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.PeerStream;
import io.jfabric.messaging.internal.wire.Kind;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** A peer's stream, and its adapters. */
final class SessionStream implements PeerStream {
  private static final int ADAPTER_BUFFER = 128 << 10;

  private final Session peer;
  private @Nullable Operation end;

  SessionStream(Session peer) {
    this.peer = peer;
  }

  @Override
  public Operation send(Slice bytes) {
    peer.usable();
    if (end != null) {
      throw new IllegalStateException("The stream to " + peer + " was ended.");
    }
    Outgoing send = new Outgoing(peer, Kind.STREAM, "stream send").from(Checks.readable(bytes));
    if (send.size == 0) {
      send.end(null);
      return send;
    }
    return peer.submit(send);
  }

  @Override
  public Operation receive(Slice buffer) {
    peer.usable();
    return peer.inbox.stream.read(buffer, false);
  }

  @Override
  public Operation receiveAll(Slice buffer) {
    peer.usable();
    return peer.inbox.stream.read(buffer, true);
  }

  @Override
  public Operation end() {
    peer.engine.checkThread();
    if (end == null) {
      peer.usable();
      end = peer.submit(new Outgoing(peer, Kind.END, "end of the stream"));
    }
    return end;
  }

  @Override
  public InputStream asInputStream() {
    peer.usable();
    return new Adapter(peer.engine.allocate(ADAPTER_BUFFER)).input();
  }

  @Override
  public OutputStream asOutputStream() {
    peer.usable();
    return new Adapter(null).output();
  }

  /** A wait that ends early leaves its operation pending. So reads go through a buffer. */
  private final class Adapter extends StreamAdapter {
    private @Nullable Region buffer;
    private @Nullable Operation filling;
    private int position;
    private int limit;

    Adapter(@Nullable Region buffer) {
      this.buffer = buffer;
    }

    @Override
    public int read(ByteBuffer target) throws IOException {
      Region source = buffer;
      if (!target.hasRemaining()) {
        return 0;
      } else if (source == null) {
        throw new IOException("The input stream is closed.");
      }
      if (position == limit) {
        filling = filling == null ? receive(source) : filling;
        limit = (int) finish(filling, 0);
        position = 0;
        filling = null;
      }
      int count = Math.min(target.remaining(), limit - position);
      source.getBytes(position, target.array(), target.arrayOffset() + target.position(), count);
      target.position(target.position() + count);
      position += count;
      return count == 0 ? -1 : count;
    }

    @Override
    public int write(ByteBuffer source) throws IOException {
      if (end != null) {
        throw new IOException("The stream was ended.");
      }
      int written = 0;
      while (source.hasRemaining()) {
        peer.usable();
        byte[] part = new byte[Math.min(source.remaining(), ADAPTER_BUFFER)];
        source.get(part);
        written += part.length;
        finish(peer.submit(new Outgoing(peer, Kind.STREAM, "stream send").from(part)), written);
      }
      return written;
    }

    @Override
    protected long available() {
      return (long) limit - position;
    }

    @Override
    protected void closeInput() {
      Region unused = buffer;
      buffer = null;
      if (unused != null && filling != null && !filling.cancel()) {
        filling.onComplete(completed -> unused.close());
      } else if (unused != null) {
        unused.close();
      }
    }

    @Override
    protected void closeOutput() throws IOException {
      finish(end(), 0);
    }

    private static long finish(Operation operation, int transferred) throws IOException {
      try {
        return operation.await().length();
      } catch (FabricException failed) {
        throw operation.isFinished()
            ? new IOException(failed.getMessage(), failed)
            : asIoException(failed, transferred);
      }
    }
  }
}
