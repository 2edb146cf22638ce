package io.jfabric.ucx;

import static io.jfabric.ucx.UcxMemory.handleOf;

import io.jfabric.UnavailableException;
import io.jfabric.bindings.ucx.datapath.UcxDatapath;
import io.jfabric.host.CompletionReader;
import io.jfabric.internal.text.PortRange;
import io.jfabric.internal.text.Text;
import io.jfabric.spi.AtomicKind;
import io.jfabric.spi.Buffers;
import io.jfabric.spi.Call;
import io.jfabric.spi.Events;
import io.jfabric.spi.Host;
import io.jfabric.spi.NativeListener;
import io.jfabric.spi.Port;
import io.jfabric.spi.Probed;
import io.jfabric.spi.Registration;
import io.jfabric.spi.RemoteKey;
import io.jfabric.spi.Status;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A UCP worker. One thread calls it at a time; it owns the native port. */
final class UcxPort implements Port {
  /** UCX takes one memory type for a whole list. */
  private static final int MIXED_MEMORY = Status.error(Status.FAILED, Library.INVALID_PARAMETER);

  /** Finds {@code tcp/lo} in UCX's {@code lane[0]: 1:tcp/lo.0 md[1] -> ...}. */
  private static final Pattern LANE = Pattern.compile("lane\\[\\d+]:\\h*\\d+:(\\S+)\\.\\d+\\h");

  private static final String QUEUE_BLOCKED =
      "this worker hears no peer, because a process has stopped in the middle of a write to its queue"
          + " in shared memory. Resume or kill that process; if that does not help, use a new worker";

  private final long port;
  private final Kind kind;
  private final PortRange ipPorts;
  private final Workarounds workarounds;
  private final boolean bitwiseAtomics;
  private final byte[] address;
  private final CompletionReader records;
  private final List<UcxListener> listeners = new ArrayList<>();

  UcxPort(
      Host host,
      long port,
      Kind kind,
      PortRange ipPorts,
      Workarounds workarounds,
      boolean bitwiseAtomics) {
    this.workarounds = workarounds;
    this.bitwiseAtomics = bitwiseAtomics;
    this.kind = kind;
    this.port = port;
    this.ipPorts = ipPorts;
    address =
        Library.bytes(
            "ucp_worker_get_address",
            (out, capacity) -> UcxDatapath.jf_ucx_port_address(port, out, capacity));
    records =
        new CompletionReader(
            host,
            UcxDatapath.jf_ucx_port_records(port),
            UcxDatapath.jf_ucx_port_record_capacity(port));
  }

  @Override
  public byte[] address() {
    return address.clone();
  }

  @Override
  public long connect(byte[] peerAddress) {
    if (peerAddress.length == 0) {
      throw new UnavailableException("Cannot connect to an empty address.");
    }
    long peer = UcxDatapath.jf_ucx_connect(port, peerAddress);
    if (peer < 0) {
      throw new UnavailableException(
          Library.explain("Cannot reach the peer", "ucp_ep_create", peer)
              + (kind == Kind.SHM
                  ? " It must be running, and share this side's user and its IPC and PID namespaces. Between containers, use ucx:tcp."
                  : " Check that it is running, and that both sides use the same transport and network."),
          "ucp_ep_create",
          Library.code(peer),
          null);
    }
    return peer;
  }

  @Override
  public long connect(InetSocketAddress listener) {
    return UcxListener.connect(port, listener);
  }

  @Override
  public NativeListener listen(InetSocketAddress local, int number) {
    workarounds.installForListener();
    return new UcxListener(port, local, ipPorts, number, listeners);
  }

  @Override
  public void disconnect(long peer) {
    UcxDatapath.jf_ucx_disconnect(port, peer);
  }

  @Override
  public int sever(long token, long peer) {
    return UcxDatapath.jf_ucx_sever(port, token, peer);
  }

  @Override
  public int poll(Events events) {
    int result = UcxDatapath.jf_ucx_poll(port);
    if (result == 0) {
      return 0;
    }
    int count = result & UcxDatapath.JF_UCX_POLL_RECORDS;
    records.report(count, events);
    if ((result & UcxDatapath.JF_UCX_POLL_CLIENTS) != 0) {
      for (UcxListener listener : List.copyOf(listeners)) {
        listener.reportClients(events);
      }
    }
    return Math.max(count, 1);
  }

  @Override
  public int arm() {
    return UcxDatapath.jf_ucx_arm(port);
  }

  @Override
  public int sendTagged(
      long token, long peer, long at, long length, Registration memory, long tag) {
    return UcxDatapath.jf_ucx_send_tagged(port, token, peer, at, length, handleOf(memory), tag);
  }

  @Override
  public int sendTagged(long token, long peer, Buffers parts, long tag) {
    if (isMixed(parts)) {
      return MIXED_MEMORY;
    }
    long memory = handleOf(parts.registrations[0]);
    return UcxDatapath.jf_ucx_send_parts(
        port, token, peer, parts.addresses, parts.lengths, parts.lengths.length, memory, tag);
  }

  @Override
  public int sendMatched(
      long token, long peer, long at, long length, Registration memory, long tag) {
    return UcxDatapath.jf_ucx_send_matched(port, token, peer, at, length, handleOf(memory), tag);
  }

  @Override
  public int receiveTagged(
      long token, long at, long length, Registration memory, long tag, long mask) {
    return UcxDatapath.jf_ucx_receive_tagged(port, token, at, length, handleOf(memory), tag, mask);
  }

  @Override
  public int receiveTagged(long token, Buffers parts, long tag, long mask) {
    if (isMixed(parts)) {
      return MIXED_MEMORY;
    }
    long memory = handleOf(parts.registrations[0]);
    return UcxDatapath.jf_ucx_receive_parts(
        port, token, parts.addresses, parts.lengths, parts.lengths.length, memory, tag, mask);
  }

  @Override
  public @Nullable Probed probe(long tag, long mask) {
    long message = UcxDatapath.jf_ucx_probe(port, tag, mask);
    return message == 0
        ? null
        : new Probed(
            message, UcxDatapath.jf_ucx_probed_tag(port), UcxDatapath.jf_ucx_probed_length(port));
  }

  @Override
  public int receiveProbed(long token, long handle, long at, long length, Registration memory) {
    return UcxDatapath.jf_ucx_receive_probed(port, token, handle, at, length, handleOf(memory));
  }

  @Override
  public void cancel(long token) {
    UcxDatapath.jf_ucx_cancel(port, token);
  }

  @Override
  public int sendActive(
      long token,
      long peer,
      int id,
      long header,
      int headerLength,
      long at,
      long length,
      Registration memory,
      boolean rendezvous) {
    return UcxDatapath.jf_ucx_send_active(
        port, token, peer, id, header, headerLength, at, length, handleOf(memory), rendezvous);
  }

  @Override
  public int receiveActive(long token, long data, long at, long length, Registration memory) {
    return UcxDatapath.jf_ucx_receive_active(port, token, data, at, length, handleOf(memory));
  }

  @Override
  public void declineActive(long data) {
    UcxDatapath.jf_ucx_decline_active(port, data);
  }

  @Override
  public RemoteKey exportKey(Registration memory, long at) {
    return new RemoteKey(at, ((UcxMemory) memory).packedKey());
  }

  @Override
  public long importKey(long peer, byte[] packed) {
    if (packed.length == 0) {
      throw new UnavailableException("Cannot use an empty key.");
    }
    long key = UcxDatapath.jf_ucx_key_import(port, peer, packed, packed.length);
    if (key < 0) {
      throw Library.failure("Cannot use the peer's key", "ucp_ep_rkey_unpack", key);
    }
    return key;
  }

  @Override
  public long localAddress(long key, long remote, long length) {
    return UcxDatapath.jf_ucx_key_local_address(key, remote, length);
  }

  @Override
  public void releaseKey(long key) {
    UcxDatapath.jf_ucx_key_release(port, key);
  }

  @Override
  public int put(
      long token, long peer, long at, long length, Registration memory, long remote, long key) {
    return UcxDatapath.jf_ucx_put(port, token, peer, at, length, handleOf(memory), remote, key);
  }

  @Override
  public int get(
      long token, long peer, long at, long length, Registration memory, long remote, long key) {
    return UcxDatapath.jf_ucx_get(port, token, peer, at, length, handleOf(memory), remote, key);
  }

  @Override
  @SuppressWarnings("EnumOrdinal") // rma.cpp has a table in the same order.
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
    return UcxDatapath.jf_ucx_atomic(
        port, token, peer, kind.ordinal(), width, scratch, remote, key);
  }

  @Override
  public boolean hasBitwiseAtomics() {
    return bitwiseAtomics;
  }

  @Override
  public int flush(long token, long peer) {
    return UcxDatapath.jf_ucx_flush(port, token, peer);
  }

  @Override
  public int sendStream(long token, long peer, long at, long length, Registration memory) {
    return UcxDatapath.jf_ucx_send_stream(port, token, peer, at, length, handleOf(memory));
  }

  @Override
  public int receiveStream(
      long token, long peer, long at, long length, Registration memory, boolean all) {
    return UcxDatapath.jf_ucx_receive_stream(port, token, peer, at, length, handleOf(memory), all);
  }

  @Override
  public String nativeCall(Call call) {
    return switch (call) {
      case SEND_TAGGED -> "ucp_tag_send_nbx";
      case SEND_MATCHED -> "ucp_tag_send_sync_nbx";
      case RECEIVE_TAGGED -> "ucp_tag_recv_nbx";
      case RECEIVE_PROBED -> "ucp_tag_msg_recv_nbx";
      case SEND_ACTIVE -> "ucp_am_send_nbx";
      case RECEIVE_ACTIVE -> "ucp_am_recv_data_nbx";
      case PUT -> "ucp_put_nbx";
      case GET -> "ucp_get_nbx";
      case ATOMIC -> "ucp_atomic_op_nbx";
      case FLUSH -> "ucp_ep_flush_nbx";
      case SEND_STREAM -> "ucp_stream_send_nbx";
      case RECEIVE_STREAM -> "ucp_stream_recv_nbx";
      case CONNECTION -> "ucp_worker_progress";
      case SEND_UNTAGGED, RECEIVE_UNTAGGED -> "";
    };
  }

  @Override
  public String errorText(int code) {
    return code == UcxDatapath.JF_UCX_QUEUE_BLOCKED ? QUEUE_BLOCKED : Library.statusText(code);
  }

  @Override
  public String describeOperation(long token) {
    String text =
        Library.text(
            "ucp_request_query",
            (out, capacity) -> UcxDatapath.jf_ucx_describe_operation(port, token, out, capacity));
    return text.contains("<no debug info>")
        ? ""
        : Text.printable(text.replaceAll("\\s+", " ").strip());
  }

  @Override
  public String describePeer(long peer) {
    String report =
        Library.text(
            "ucp_ep_print_info",
            (out, capacity) -> UcxDatapath.jf_ucx_describe_peer(peer, out, capacity));
    String lanes =
        LANE.matcher(report)
            .results()
            .map(lane -> Text.printable(lane.group(1)))
            .distinct()
            .collect(Collectors.joining(", "));
    return lanes.isEmpty() ? "no transport" : lanes;
  }

  @Override
  public void close() {
    List.copyOf(listeners).forEach(UcxListener::close);
    UcxDatapath.jf_ucx_port_close(port);
  }

  private static boolean isMixed(Buffers parts) {
    for (Registration part : parts.registrations) {
      if (((UcxMemory) part).type() != ((UcxMemory) parts.registrations[0]).type()) {
        return true;
      }
    }
    return false;
  }
}
