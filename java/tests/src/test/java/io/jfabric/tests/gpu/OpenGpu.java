package io.jfabric.tests.gpu;

import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.UnavailableException;

/** Tells {@code ci/test-gpu} once why there is no GPU, before each test would. */
final class OpenGpu {
  private OpenGpu() {}

  public static void main(String[] arguments) {
    try (Fabric fabric = Fabric.builder().transport("ucx:shm").set(Option.GPU, "cuda:0").open()) {
      System.out.println("Opened cuda:0 with UCX " + fabric.transport().libraryVersion());
    } catch (UnavailableException unavailable) {
      System.err.println(unavailable.getMessage());
      System.exit(1);
    }
  }
}
