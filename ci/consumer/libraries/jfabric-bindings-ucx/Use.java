// Also at run time: jfabric
package example;

import io.jfabric.bindings.ucx.Ucp;

/** Calls UCX. */
public final class Use {
  private Use() {}

  public static void main(String[] args) {
    assert Ucp.ucp_get_version_string().getString().startsWith("1.");
  }
}
