package io.jfabric.internal.format;

import io.jfabric.internal.text.Text;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * What must be equal for two workers to talk. Immutable.
 *
 * @param transport such as {@code ofi:tcp}
 * @param wireProtocol the library's protocol under that name, then a space before each setting that
 *     must agree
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
    if (words().get(0).equals(peer.words().get(0))) {
      return "the peer runs with %s and this side with %s. Set that alike on both."
          .formatted(peer.settingsBeyond(this), settingsBeyond(peer));
    }
    return "the peer's %s transport speaks %s and this side's %s. Give both the same library version and options."
        .formatted(transport, Text.printable(peer.wireProtocol), wireProtocol);
  }

  private List<String> words() {
    return List.of(wireProtocol.split(" ", -1));
  }

  private String settingsBeyond(Dialect other) {
    List<String> own = new ArrayList<>(words());
    own.removeAll(other.words());
    return own.isEmpty() ? "the default" : Text.printable(String.join(" ", own));
  }
}
