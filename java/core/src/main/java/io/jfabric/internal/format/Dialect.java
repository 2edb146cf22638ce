package io.jfabric.internal.format;

import io.jfabric.internal.text.Text;
import java.nio.ByteBuffer;

/**
 * What must be equal for two workers to talk. Immutable.
 *
 * @param transport such as {@code ofi:tcp}
 * @param wireProtocol the library's protocol under that name
 */
public record Dialect(String transport, String wireProtocol) {
  /** Reads what {@link #write} wrote. */
  public static Dialect read(ByteBuffer in) {
    return new Dialect(Fields.readText(in), Fields.readText(in));
  }

  /** Appends both names. */
  public Fields write(Fields out) {
    return out.text(transport).text(wireProtocol);
  }

  /** Whether a peer of that dialect can be reached. */
  public boolean speaks(Dialect peer) {
    return transport.equals(peer.transport) && wireProtocol.equals(peer.wireProtocol);
  }

  /** Says how a peer's dialect differs from this one, and what to do. */
  public String mismatch(Dialect peer) {
    if (!transport.equals(peer.transport)) {
      return "the peer uses the transport %s and this side %s. Set the option transport alike on both."
          .formatted(Text.printable(peer.transport), transport);
    }
    return "the peer's %s transport speaks %s and this side's %s. Give both the same library version and options."
        .formatted(transport, Text.printable(peer.wireProtocol), wireProtocol);
  }
}
