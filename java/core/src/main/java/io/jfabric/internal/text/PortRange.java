package io.jfabric.internal.text;

import io.jfabric.UnavailableException;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.SocketChannel;
import java.nio.channels.UnsupportedAddressTypeException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The TCP ports for listeners whose port the application does not name. Immutable.
 *
 * @param low 0 if the system chooses
 * @param source the setting that errors name
 */
public record PortRange(int low, int high, String source) {
  /** Leaves the choice to the system. */
  public static final PortRange ANY = new PortRange(0, 0, "");

  private static final int FIRST_UNPRIVILEGED = 1024;
  private static final Pattern FORM = Pattern.compile("(\\d{1,5})(?:-(\\d{1,5}))?");

  /** Opens a listener. */
  public interface Binder<T, E extends Exception> {
    /** Returns null if another socket has just taken the port. */
    @Nullable T bind(int port) throws E;
  }

  /** Reads a value of the option {@code ports}. */
  public static PortRange parse(String text) {
    if (text.isEmpty()) {
      return ANY;
    }
    Matcher parts = FORM.matcher(text);
    if (parts.matches()) {
      int low = Integer.parseInt(parts.group(1));
      int high = parts.group(2) == null ? low : Integer.parseInt(parts.group(2));
      if (low >= FIRST_UNPRIVILEGED && low <= high && high <= 0xffff) {
        return new PortRange(low, high, "the option ports");
      }
    }
    throw new IllegalArgumentException(
        Text.quote(text) + " is not a range of ports from 1024 to 65535. Write it as 9000-9019.");
  }

  public boolean isAny() {
    return low == 0;
  }

  /**
   * Gives the binder the free ports of an address in turn; the range is not {@link #ANY}. One
   * binder of the process runs at a time.
   *
   * @param reuses whether the binder sets {@code SO_REUSEADDR}
   * @throws UnavailableException if the range is used up
   */
  public <T, E extends Exception> T bind(InetAddress address, boolean reuses, Binder<T, E> binder)
      throws E {
    // At random, so that processes that start together rarely race for a port.
    int size = high - low + 1;
    int start = ThreadLocalRandom.current().nextInt(size);
    for (int turn = 0; turn < size; turn++) {
      int port = low + (start + turn) % size;
      // If no port at all can be bound, the binder's error tells why.
      synchronized (PortRange.class) {
        if (canBind(address, port, reuses) || !canBind(address, 0, reuses)) {
          T bound = binder.bind(port);
          if (bound != null) {
            return bound;
          }
        }
      }
    }
    throw usedUp(address);
  }

  private UnavailableException usedUp(InetAddress address) {
    return new UnavailableException(
        "The ports %s are used up on %s. Widen %s: each worker takes one, and so does each listener on port 0."
            .formatted(this, address.getHostAddress(), source));
  }

  @Override
  public String toString() {
    return low + "-" + high;
  }

  public static boolean canBind(InetAddress address, int port, boolean reuses) {
    try (SocketChannel probe = SocketChannel.open()) {
      probe.setOption(StandardSocketOptions.SO_REUSEADDR, reuses);
      probe.bind(new InetSocketAddress(address, port));
      return true;
    } catch (IOException | UnsupportedAddressTypeException failure) {
      return !(failure instanceof BindException);
    }
  }
}
