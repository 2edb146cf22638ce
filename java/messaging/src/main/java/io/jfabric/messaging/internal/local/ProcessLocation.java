package io.jfabric.messaging.internal.local;

import io.jfabric.internal.support.HostId;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Where a JVM runs. Immutable.
 *
 * @param host equal in processes that share a kernel and its network namespace
 * @param process random for each JVM
 */
public record ProcessLocation(long host, long process, int pid) {
  /** The size of the stored form. */
  public static final int BYTES = 20;

  /** This JVM's. */
  public static final ProcessLocation HERE =
      new ProcessLocation(
          localHost(), new SecureRandom().nextLong(), (int) ProcessHandle.current().pid());

  /** Reads the stored form. */
  public static ProcessLocation read(ByteBuffer in) {
    return new ProcessLocation(in.getLong(), in.getLong(), in.getInt());
  }

  /** Writes the stored form. */
  public void write(ByteBuffer out) {
    out.putLong(host).putLong(process).putInt(pid);
  }

  /** Whether it is another process of this host, which cross-memory attach may reach. */
  public boolean isNeighbour() {
    return host == HERE.host && pid != HERE.pid;
  }

  /** The same process, on a host that it shares with nobody. */
  public ProcessLocation isolated() {
    return new ProcessLocation(ThreadLocalRandom.current().nextLong(), process, pid);
  }

  /** A host of its own is slower, but never wrong. */
  private static long localHost() {
    return HostId.LOCAL.isCertain() ? HostId.LOCAL.value() : new SecureRandom().nextLong();
  }
}
