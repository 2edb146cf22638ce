// Also at run time: jfabric
package example;

import io.jfabric.Fabric;
import io.jfabric.collectives.Group;
import io.jfabric.collectives.Reduction;

/** Reduces in a group of one. */
public final class Use {
  private Use() {}

  public static void main(String[] args) {
    try (Group group = Group.join(Fabric.builder(), 0, 1, "127.0.0.1:7470")) {
      double[] sum = {42};
      group.allreduce(sum, Reduction.SUM);
      assert sum[0] == 42;
    }
  }
}
