package example;

import io.jfabric.Fabric;

/** One backend works without the other. */
public final class Use {
  private Use() {}

  public static void main(String[] args) {
    try (Fabric fabric = Fabric.open()) {
      fabric.newWorker().close();
      assert fabric.transport().name().equals("ofi:tcp") : fabric.transport();
    }
  }
}
