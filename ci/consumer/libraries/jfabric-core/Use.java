package example;

import io.jfabric.Fabric;
import io.jfabric.UnavailableException;

/** The core alone has no backend, and its error says what to add. */
public final class Use {
  private Use() {}

  public static void main(String[] args) {
    try (Fabric fabric = Fabric.open()) {
      assert false : fabric.transport();
    } catch (UnavailableException expected) {
      assert expected.getMessage().contains("Depend on io.jfabric:jfabric") : expected;
    }
  }
}
