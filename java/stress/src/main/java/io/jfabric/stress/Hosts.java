package io.jfabric.stress;

import io.jfabric.host.NativeHost;
import io.jfabric.spi.Host;
import java.lang.reflect.Proxy;

/** The host that {@code -Dstress.membarrier=true|false} asks for. Thread-safe. */
final class Hosts {
  /** The real one, or one that has no {@code membarrier}. */
  static final Host CHOSEN =
      Boolean.getBoolean("stress.membarrier") ? withMembarrier() : withoutMembarrier();

  private Hosts() {}

  private static Host withMembarrier() {
    Host host = NativeHost.instance();
    if (!host.canFenceAllThreads()) {
      throw new IllegalStateException("This system does not allow membarrier.");
    }
    return host;
  }

  private static Host withoutMembarrier() {
    return (Host)
        Proxy.newProxyInstance(
            Host.class.getClassLoader(),
            new Class<?>[] {Host.class},
            (proxy, method, arguments) -> {
              if (method.getName().equals("canFenceAllThreads")) {
                return false;
              }
              throw new UnsupportedOperationException(method.getName());
            });
  }
}
