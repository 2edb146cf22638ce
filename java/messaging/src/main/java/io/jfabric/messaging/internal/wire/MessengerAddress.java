package io.jfabric.messaging.internal.wire;

import io.jfabric.internal.support.Envelope;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/**
 * A messenger's address: who it is, its limits and its rails. Immutable.
 *
 * @param id random, and never 0
 * @param host equal for messengers that share a kernel and a network namespace
 * @param frameBytes the largest frame that it receives
 * @param window the credit that it gives each peer
 * @param railTimeoutMillis the silence after which it gives a rail up
 */
public record MessengerAddress(
    long id, long host, int frameBytes, int window, int railTimeoutMillis, List<Entry> rails) {
  /** The most bytes in an address, so that a greeting with it travels inline. */
  public static final int MAX_BYTES = 8000;

  /** The most rails, besides shared memory. */
  public static final int MAX_RAILS = 32;

  /** The most addresses of one rail. */
  public static final int MAX_ADDRESSES = 4;

  private static final Envelope ENVELOPE =
      new Envelope("JFMA", Wire.VERSION, "a messenger's address", "Messenger.address()");

  /**
   * The same fields on a listening socket. This version changes only with their layout, so that a
   * client of another release goes on to a rail's handshake, which tells the listener too.
   */
  private static final Envelope ANNOUNCEMENT =
      new Envelope(ENVELOPE.magic(), 1, ENVELOPE.what(), ENVELOPE.source());

  private static final int MAX_NAME = 48;
  private static final int LEAST_FRAME = 1024;

  /**
   * One rail. Immutable.
   *
   * @param network equal for rails that reach each other directly
   * @param addresses where its listener may be reached, best first
   */
  public record Entry(
      String transport,
      String device,
      String network,
      long mbitPerSecond,
      List<InetAddress> addresses,
      int port) {
    @Override
    public String toString() {
      return transport + " on " + device + " (" + network + ")";
    }
  }

  /** What messages call the messenger. */
  public String name() {
    String at = rails.isEmpty() ? "" : " at " + rails.get(0).addresses().get(0).getHostAddress();
    return "peer " + String.format("%08x", id >>> 32) + at;
  }

  /** The versioned, checksummed form. */
  public byte[] toBytes() {
    return ENVELOPE.seal(2 * MAX_BYTES, this::write);
  }

  /** What a listening socket writes to each client. */
  public byte[] toAnnouncement() {
    return ANNOUNCEMENT.seal(2 * MAX_BYTES, this::write);
  }

  private void write(ByteBuffer out) {
    out.put((byte) rails.size());
    out.putLong(id).putLong(host).putInt(frameBytes).putInt(window).putInt(railTimeoutMillis);
    for (Entry rail : rails) {
      putName(out, rail.transport());
      putName(out, rail.device());
      putName(out, rail.network());
      out.putInt((int) Math.min(rail.mbitPerSecond(), Integer.MAX_VALUE));
      out.putShort((short) rail.port()).put((byte) rail.addresses().size());
      for (InetAddress address : rail.addresses()) {
        out.put((byte) address.getAddress().length).put(address.getAddress());
      }
    }
  }

  /**
   * Reads {@link #toBytes} or {@link #toAnnouncement}.
   *
   * @throws IllegalArgumentException if the bytes are anything else
   */
  public static MessengerAddress parse(byte[] bytes) {
    Envelope envelope = versionOf(bytes) == ANNOUNCEMENT.version() ? ANNOUNCEMENT : ENVELOPE;
    return envelope.open(bytes, MessengerAddress::read);
  }

  /** The version that the bytes give, or -1 if they do not start as an address. */
  public static int versionOf(byte[] bytes) {
    int head = ENVELOPE.magic().length();
    return bytes.length > head
            && ENVELOPE.magic().equals(new String(bytes, 0, head, StandardCharsets.US_ASCII))
        ? bytes[head] & 0xff
        : -1;
  }

  private static MessengerAddress read(ByteBuffer in) {
    int count = in.get() & 0xff;
    long id = in.getLong();
    long host = in.getLong();
    int frameBytes = in.getInt();
    int window = in.getInt();
    int railTimeoutMillis = in.getInt();
    List<Entry> rails = new ArrayList<>();
    while (rails.size() < count) {
      String transport = getName(in);
      String device = getName(in);
      String network = getName(in);
      int mbit = in.getInt();
      int port = in.getShort() & 0xffff;
      List<InetAddress> addresses = new ArrayList<>();
      for (int left = in.get() & 0xff; left > 0; left--) {
        addresses.add(getAddress(in));
      }
      Envelope.require(mbit > 0 && !addresses.isEmpty());
      rails.add(new Entry(transport, device, network, mbit, List.copyOf(addresses), port));
    }
    Envelope.require(!in.hasRemaining() && id != 0 && railTimeoutMillis > 0);
    Envelope.require(frameBytes >= LEAST_FRAME && window / 2 > frameBytes);
    return new MessengerAddress(
        id, host, frameBytes, window, railTimeoutMillis, List.copyOf(rails));
  }

  private static void putName(ByteBuffer out, String name) {
    byte[] text = printable(name).getBytes(StandardCharsets.US_ASCII);
    int length = Math.min(text.length, MAX_NAME);
    out.put((byte) length).put(text, 0, length);
  }

  private static String getName(ByteBuffer in) {
    return printable(new String(getCounted(in), StandardCharsets.US_ASCII));
  }

  /** Names end up in logs and errors. */
  private static String printable(String name) {
    return name.replaceAll("[^ -~]", "?");
  }

  private static byte[] getCounted(ByteBuffer in) {
    byte[] bytes = new byte[in.get() & 0xff];
    in.get(bytes);
    return bytes;
  }

  private static InetAddress getAddress(ByteBuffer in) {
    try {
      return InetAddress.getByAddress(getCounted(in));
    } catch (UnknownHostException wrongLength) {
      throw new IllegalArgumentException(wrongLength);
    }
  }
}
