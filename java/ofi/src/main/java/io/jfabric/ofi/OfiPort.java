package io.jfabric.ofi;

import static io.jfabric.ofi.OfiMemory.handleOf;

import io.jfabric.FabricException;
import io.jfabric.bindings.libfabric.datapath.OfiDatapath;
import io.jfabric.host.CompletionReader;
import io.jfabric.internal.text.Text;
import io.jfabric.spi.AtomicKind;
import io.jfabric.spi.Buffers;
import io.jfabric.spi.Call;
import io.jfabric.spi.Events;
import io.jfabric.spi.Host;
import io.jfabric.spi.Port;
import io.jfabric.spi.Probed;
import io.jfabric.spi.Registration;
import io.jfabric.spi.RemoteKey;
import io.jfabric.spi.Status;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/** An endpoint with its queue and address vector. One thread calls it at a time; it owns them. */
final class OfiPort implements Port {
  private static final int PART_BYTES = 3 * Long.BYTES;
  private static final String QUEUE_BLOCKED =
      "this worker hears no peer, because a process has been in the middle of a write to its queue"
          + " for 10 s; resume or kill that process, or make a new worker";
  private static final VarHandle KEY =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  private final long port;
  private final String route;
  private final boolean sharedMemory;
  private final boolean virtualAddresses;
  private final byte[] ownAddress;
  private final CompletionReader completions;
  private final ByteBuffer list;

  OfiPort(Host host, long port, String route, boolean sharedMemory, boolean virtualAddresses) {
    this.port = port;
    this.route = route;
    this.sharedMemory = sharedMemory;
    this.virtualAddresses = virtualAddresses;
    ownAddress = Library.bytes((out, size) -> OfiDatapath.jf_ofi_port_address(port, out, size));
    completions =
        new CompletionReader(
            host,
            OfiDatapath.jf_ofi_port_records(port),
            OfiDatapath.jf_ofi_port_record_capacity(port));
    list =
        host.window(OfiDatapath.jf_ofi_port_parts(port), OfiDatapath.JF_OFI_MAX_PARTS * PART_BYTES);
  }

  @Override
  public byte[] address() {
    return ownAddress.clone();
  }

  @Override
  public long connect(byte[] address) {
    long peer = OfiDatapath.jf_ofi_connect(port, address, address.length);
    if (peer < 0) {
      NativeError error = NativeError.of(peer);
      throw error.unavailable(
          "Cannot reach the peer through " + route, connectAdvice(error.code()));
    }
    return peer;
  }

  @Override
  public void disconnect(long peer) {
    OfiDatapath.jf_ofi_disconnect(port, peer);
  }

  @Override
  public int sever(long token, long peer) {
    return OfiDatapath.jf_ofi_sever(port, token, peer);
  }

  @Override
  public int lastCut(long peer) {
    return OfiDatapath.jf_ofi_last_cut(peer);
  }

  @Override
  public void cutByPeer(long peer, int connection) {
    OfiDatapath.jf_ofi_cut_by_peer(port, peer, connection);
  }

  @Override
  public int poll(Events events) {
    int count = OfiDatapath.jf_ofi_poll(port);
    if (count > 0) {
      completions.report(count, events);
    }
    return Math.abs(count);
  }

  @Override
  public int arm() {
    return OfiDatapath.jf_ofi_arm(port);
  }

  @Override
  public int sendTagged(
      long token, long peer, long address, long length, Registration memory, long tag) {
    return OfiDatapath.jf_ofi_send_tagged(
        port, token, peer, address, length, handleOf(memory), tag);
  }

  @Override
  public int sendTagged(long token, long peer, Buffers parts, long tag) {
    return OfiDatapath.jf_ofi_send_parts(port, token, peer, stage(parts), tag);
  }

  @Override
  public int sendMatched(
      long token, long peer, long address, long length, Registration memory, long tag) {
    throw new UnsupportedOperationException("matched sends");
  }

  @Override
  public int receiveTagged(
      long token, long address, long length, Registration memory, long tag, long mask) {
    return OfiDatapath.jf_ofi_receive_tagged(
        port, token, address, length, handleOf(memory), tag, mask);
  }

  @Override
  public int receiveTagged(long token, Buffers parts, long tag, long mask) {
    return OfiDatapath.jf_ofi_receive_parts(port, token, stage(parts), tag, mask);
  }

  @Override
  public @Nullable Probed probe(long tag, long mask) {
    long message = OfiDatapath.jf_ofi_probe(port, tag, mask);
    return message == 0
        ? null
        : new Probed(
            message,
            OfiDatapath.jf_ofi_probed_tag(message),
            OfiDatapath.jf_ofi_probed_length(message));
  }

  @Override
  public int receiveProbed(
      long token, long handle, long address, long length, Registration memory) {
    return OfiDatapath.jf_ofi_receive_probed(
        port, token, handle, address, length, handleOf(memory));
  }

  @Override
  public void cancel(long token) {
    OfiDatapath.jf_ofi_cancel(port, token);
  }

  @Override
  public void withdraw(long token) {
    OfiDatapath.jf_ofi_withdraw(port, token);
  }

  @Override
  public int sendUntagged(long token, long peer, long address, long length, Registration memory) {
    return OfiDatapath.jf_ofi_send_untagged(port, token, peer, address, length, handleOf(memory));
  }

  @Override
  public int receiveUntagged(long token, long address, long length, Registration memory) {
    return OfiDatapath.jf_ofi_receive_untagged(port, token, address, length, handleOf(memory));
  }

  @Override
  public RemoteKey exportKey(Registration memory, long address) {
    long key = OfiDatapath.jf_ofi_memory_key(port, handleOf(memory));
    return new RemoteKey(
        virtualAddresses ? address : address - memory.address(),
        ByteBuffer.allocate(Long.BYTES).order(ByteOrder.LITTLE_ENDIAN).putLong(key).array());
  }

  @Override
  public long importKey(long peer, byte[] key) {
    if (key.length != Long.BYTES) {
      throw new FabricException(
          "A libfabric key has 8 bytes, not "
              + key.length
              + ". Pass the value of fi_mr_key in little-endian order.");
    }
    return (long) KEY.get(key, 0);
  }

  @Override
  public void releaseKey(long key) {
    // A key is only a number.
  }

  @Override
  public int put(
      long token,
      long peer,
      long address,
      long length,
      Registration memory,
      long remote,
      long key) {
    return OfiDatapath.jf_ofi_put(
        port, token, peer, address, length, handleOf(memory), remote, key);
  }

  @Override
  public int get(
      long token,
      long peer,
      long address,
      long length,
      Registration memory,
      long remote,
      long key) {
    return OfiDatapath.jf_ofi_get(
        port, token, peer, address, length, handleOf(memory), remote, key);
  }

  @Override
  @SuppressWarnings("EnumOrdinal") // The native side knows the order.
  public int atomic(
      long token,
      long peer,
      AtomicKind kind,
      int width,
      boolean fetch,
      long scratch,
      Registration memory,
      long remote,
      long key) {
    return OfiDatapath.jf_ofi_atomic(
        port, token, peer, kind.ordinal(), width, scratch, handleOf(memory), remote, key);
  }

  @Override
  public int flush(long token, long peer) {
    // Puts and atomics complete only when the target has them.
    return Status.DONE;
  }

  @Override
  public String nativeCall(Call call) {
    return switch (call) {
      case SEND_TAGGED, SEND_MATCHED -> "fi_tsend";
      case RECEIVE_TAGGED, RECEIVE_PROBED -> "fi_trecv";
      case SEND_UNTAGGED, SEND_ACTIVE, SEND_STREAM -> "fi_send";
      case RECEIVE_UNTAGGED, RECEIVE_ACTIVE, RECEIVE_STREAM -> "fi_recv";
      case PUT, FLUSH -> "fi_write";
      case GET -> "fi_read";
      case ATOMIC -> "fi_fetch_atomic";
      case CONNECTION -> "fi_cq_readerr";
    };
  }

  @Override
  public String errorText(int code) {
    return sharedMemory && code == NativeError.DEADLOCK ? QUEUE_BLOCKED : Library.errorText(code);
  }

  @Override
  public String describeOperation(long token) {
    return "";
  }

  @Override
  public String describePeer(long peer) {
    String address =
        Library.text((out, size) -> OfiDatapath.jf_ofi_describe_peer(port, peer, out, size));
    return route + " to " + Text.printable(address);
  }

  @Override
  public void close() {
    OfiDatapath.jf_ofi_port_close(port);
  }

  /** Writes a list where the native side reads it, and gives its length. */
  private int stage(Buffers parts) {
    int count = parts.addresses.length;
    for (int part = 0; part < count; part++) {
      int at = part * PART_BYTES;
      list.putLong(at, parts.addresses[part]);
      list.putLong(at + Long.BYTES, parts.lengths[part]);
      list.putLong(at + 2 * Long.BYTES, handleOf(parts.registrations[part]));
    }
    return count;
  }

  private String connectAdvice(int code) {
    if (sharedMemory && code == NativeError.NO_SPACE) {
      return "A worker on shared memory can have "
          + OfiDatapath.JF_OFI_MAX_SEGMENT_PEERS
          + " peers at once, and this one or the peer has as many. Close endpoints, spread them over"
          + " more workers, or use ofi:tcp.";
    }
    if (sharedMemory && code == NativeError.DEADLOCK) {
      return "The cause: " + QUEUE_BLOCKED + ".";
    }
    if (code == NativeError.TOO_MANY_FILES) {
      return "Raise the limit on open files with `ulimit -n`.";
    }
    if (sharedMemory && code != NativeError.INVALID) {
      return "Its worker must be open, belong to this user, share this /dev/shm and run the same"
          + " versions of libfabric and jfabric. Between hosts, use ofi:tcp.";
    }
    if (code == NativeError.NO_SPACE) {
      return "A worker on ofi:sockets can make FI_SOCKETS_DEF_CONN_MAP_SZ connections in its life."
          + " Make a new worker, or use ofi:tcp.";
    }
    return "The address must be what fi_getname gives for the same provider and address family.";
  }
}
