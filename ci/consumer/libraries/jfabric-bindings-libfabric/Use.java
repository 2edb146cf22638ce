// Also at run time: jfabric
package example;

import io.jfabric.bindings.libfabric.Libfabric;

/** Calls libfabric. */
public final class Use {
  private Use() {}

  public static void main(String[] args) {
    assert Libfabric.fi_version() >= Libfabric.FI_VERSION(1, 17);
  }
}
