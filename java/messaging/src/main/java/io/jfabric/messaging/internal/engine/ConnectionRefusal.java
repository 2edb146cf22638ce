package io.jfabric.messaging.internal.engine;

import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.SocketChannel;

/**
 * Tells a refusal from a host that is down. The JDK does that only by its text, which is in the
 * language of the C locale, so this provokes one to compare with. Thread-safe.
 */
final class ConnectionRefusal {
  private static final String ENGLISH = "Connection refused";

  private ConnectionRefusal() {}

  static boolean is(ConnectException failed) {
    String text = String.valueOf(failed.getMessage());
    return text.startsWith(ENGLISH) || text.startsWith(Translated.TEXT);
  }

  private static final class Translated {
    static final String TEXT = provoke();

    private static String provoke() {
      try (SocketChannel deaf = SocketChannel.open()) {
        deaf.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        SocketChannel.open(deaf.getLocalAddress()).close();
        return ENGLISH;
      } catch (ConnectException refused) {
        return String.valueOf(refused.getMessage()).split(":", 2)[0];
      } catch (IOException noLoopback) {
        return ENGLISH;
      }
    }
  }
}
